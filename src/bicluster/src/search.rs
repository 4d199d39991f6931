//! From settings to valid biclusters: which search runs, and what happens if it falls short.

use matrix::random::stream;
use matrix::{Control, Result};

use crate::biclustering::Biclustering;
use crate::constraints::Constraints;
use crate::discovery::Discovery;
use crate::floc::{self, Order};
use crate::grid::{Axis, PerAxis, Table};
use crate::members::Members;
use crate::packing::pack;
use crate::repair::Means;
use crate::state::Bicluster;
use crate::sums::Measures;
use crate::try_map;

/// How many biclusters a threshold search looks for unless it is told.
const USUAL_COUNT: usize = 10;

const MAX_COUNT: usize = 1000;

/// How many random seeds a search for significant biclusters grows.
const RANDOM_STARTS: usize = 100;

/// Fresh seeds tried for one bicluster before its constraints are declared unmet.
const ATTEMPTS: usize = 30;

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
            let seed =
                |_| floc::random_seed(table, &constraints, *share, &mut random).members().clone();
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

/// The paper's task: the largest biclusters within `max_residue`.
fn largest<'a>(
    table: &'a Table,
    discovery: &Discovery<'_, '_>,
    settings: &Settings,
    control: &Control,
) -> Result<Biclustering<'a>> {
    let (constraints, count) = (settings.constraints, settings.count.unwrap_or(USUAL_COUNT));
    let (mut random, mut order) = (stream(settings.seed, 0), stream(settings.seed, 1));
    let share = if let Start::Random(share) = settings.start { share } else { None };
    let mut fresh = || floc::random_seed(table, &constraints, share, &mut random);
    let mut iterate_from = |seeds, fresh: &mut _| -> Result<Vec<_>> {
        let mut state = admit(table, constraints.of_shape(), seeds, fresh, settings, control)?;
        state.constraints = constraints;
        floc::iterate(&mut state, settings.order, &mut order, control)?;
        Ok(state.biclusters().to_vec())
    };
    let candidates = match &settings.start {
        Start::Auto => {
            pack(table, constraints, count, &discovery.leads(&mut order)?, settings.seed, control)?
        }
        Start::Random(_) => iterate_from((0..count).map(|_| fresh()).collect(), &mut fresh)?,
        Start::Given(seeds) => iterate_from(
            try_map(seeds, control, |seed| Bicluster::new(table, seed.clone()))?,
            &mut fresh,
        )?,
    };
    let mut state = admit(table, constraints, candidates, &mut fresh, settings, control)?;
    for at in 0..state.count() {
        state.fill(at, control)?;
    }
    state.cover(control)?;
    floc::iterate(&mut state, settings.order, &mut order, control)?;
    Ok(state)
}

/// Repairs each candidate in turn against those before it, with fresh ones in place of failures.
fn admit<'a>(
    table: &'a Table,
    constraints: Constraints,
    candidates: Vec<Bicluster<'a>>,
    fresh: &mut impl FnMut() -> Bicluster<'a>,
    settings: &Settings,
    control: &Control,
) -> Result<Biclustering<'a>> {
    let wanted = candidates.len();
    let uncovered = constraints.without_coverage();
    let mut state = Biclustering::new(table, uncovered);
    for mut candidate in candidates {
        for attempt in 0.. {
            let at = state.push(candidate);
            if state.repair(at, Means::Any, control)? {
                break;
            }
            let broken = state.broken(at);
            state.remove(at);
            if control.out_of_time() || (attempt == ATTEMPTS && settings.count.is_none() && at > 0)
            {
                break;
            } else if attempt == ATTEMPTS {
                return Err(
                    constraints.unmet(&format!("found {at} of {wanted} biclusters"), &broken)
                );
            }
            candidate = fresh();
        }
    }
    state.constraints = constraints;
    Ok(state)
}
