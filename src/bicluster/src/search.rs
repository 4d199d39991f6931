//! From settings to valid biclusters: which search runs, and what happens if it falls short.

use matrix::random::stream;
use matrix::{Control, Result};

use crate::discovery::Discovery;
use crate::state::bicluster::Bicluster;
use crate::state::biclustering::Biclustering;
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Table};
use crate::state::members::Members;
use crate::state::sums::Measures;
use crate::threshold::iterations::{self, Order};
use crate::threshold::largest;
use crate::try_map;

const MAX_COUNT: usize = 1000;

/// How many random seeds a search for significant biclusters grows.
const RANDOM_STARTS: usize = 100;

pub enum Start {
    Auto,
    /// The paper's seeds, holding this share of the lines; `None` mixes sizes.
    Random(Option<f64>),
    Given(Vec<PerAxis<Members>>),
}

pub struct Settings {
    pub count: Option<usize>,
    /// An infinite `max_residue` asks for the significant biclusters.
    pub constraints: Constraints,
    pub start: Start,
    pub order: Order,
    pub seed: u64,
}

/// A bicluster as it is reported.
pub struct Found {
    pub members: PerAxis<Members>,
    pub measures: Measures,
    /// The log Bayes factor against the background.
    pub score: f64,
}

impl Found {
    pub fn new(bicluster: &Bicluster<'_>, score: f64) -> Self {
        let mut members = bicluster.members().clone();
        members[Axis::Rows].prefer_upright();
        Self {
            measures: Bicluster::new(bicluster.table, members.clone()).measures(),
            members,
            score,
        }
    }
}

/// Runs FLOC. Biclusters come strongest first, or largest first under a threshold.
pub fn floc(table: &Table, settings: &Settings, control: &Control) -> Result<Vec<Found>> {
    settings.constraints.check(table.shape)?;
    if settings.constraints.max_residue.is_infinite() {
        return significant(table, settings, control);
    }
    let discovery = Discovery::new(table, settings.constraints, control)?;
    let state = largest(table, &discovery, settings, control)?;
    let mut found = try_map(state.biclusters(), control, |b| Found::new(b, discovery.score(b)))?;
    found.sort_by(|a, b| b.measures.volume.total_cmp(&a.measures.volume));
    Ok(found)
}

/// The biclusters that stand out from the background.
fn significant(table: &Table, settings: &Settings, control: &Control) -> Result<Vec<Found>> {
    let (constraints, mut random) = (settings.constraints, stream(settings.seed, 0));
    let most = settings.count.unwrap_or(MAX_COUNT);
    let mut discovery = Discovery::new(table, constraints, control)?;
    match &settings.start {
        Start::Auto => discovery.run(most, &mut random)?,
        Start::Given(starts) => discovery.run_from(starts)?,
        Start::Random(share) => {
            let seed = |_| {
                iterations::random_seed(table, &constraints, *share, &mut random).members().clone()
            };
            discovery.run_from(
                &(0..RANDOM_STARTS.max(settings.count.unwrap_or(0))).map(seed).collect::<Vec<_>>(),
            )?;
        }
    }
    let mut ranked = discovery.finish()?;
    ranked.truncate(most);
    let mut kept = Biclustering::new(table, constraints);
    ranked.iter().for_each(|(_, bicluster)| _ = kept.push(bicluster.clone()));
    kept.cover(control)?;
    Ok(kept
        .biclusters()
        .iter()
        .zip(ranked)
        .map(|(bicluster, (score, _))| Found::new(bicluster, score))
        .collect())
}
