//! The biclusters that are really there: those that explain their cells far better than the
//! background does, even after paying for the choice of their rows and columns.
//!
//! [`modules`] correlate over all the columns, and [`patterns`] agree on some only. Both grow from
//! [`seeds`], are scored against one [`background`], and pass through one [`selection`].

pub mod background;
pub mod modules;
pub mod patterns;
pub mod score;
pub mod seeds;
pub mod selection;

use matrix::parallel::try_map;
use matrix::random::stream;
use matrix::{Control, Result};

use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use background::Background;
use background::density::Cells;
use modules::Modules;
use patterns::Patterns;
use seeds::clusters::clusters;
use seeds::spectrum::Spectrum;

/// Patterns take five times the memory of modules, and are not sought in more cells than this.
const MAX_PATTERN_CELLS: usize = 25_000_000;

/// Where a candidate came from. The more specific kinds come first, and have the first claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Pattern,
    Factor,
    Class,
    /// A rotation that leaves out this many of the factors.
    Programme(usize),
    Cluster,
}

#[derive(Clone)]
pub struct Candidate {
    pub members: PerAxis<Members>,
    pub score: f32,
    pub source: Source,
}

/// Every module and pattern that the seeds lead to, or `starts` if there are any, in order of claim.
pub fn candidates(
    background: &mut Background,
    constraints: &Constraints,
    starts: Option<&[PerAxis<Members>]>,
    seed: u64,
    control: &Control,
) -> Result<Vec<Candidate>> {
    let mut modules = match starts {
        None => find_modules(background, constraints, control)?,
        Some(starts) => {
            let activities =
                starts.iter().map(|start| modules::activity(background, &start[Axis::Rows]));
            Modules { background, constraints, control }.of_seeds(
                vec![Source::Factor; starts.len()],
                None,
                activities.collect(),
            )?
        }
    };
    modules.sort_by(|a, b| a.source.cmp(&b.source).then(b.score.total_cmp(&a.score)));
    if background.shape.area() > MAX_PATTERN_CELLS || control.out_of_time() {
        return Ok(modules);
    }
    let cells = Cells::new(background, control)?;
    let mut search = Patterns::new(&cells, constraints.inverted_rows, control);
    match starts {
        None => search.search_pairs(&mut stream(seed, 0))?,
        Some(starts) => search.search_starts(starts)?,
    }
    search.search_modules(&modules)?;
    let mut patterns = selection::distinct_patterns(search.local(), background.shape);
    for Candidate { members, .. } in &mut patterns {
        for (row, twin) in background.twins.iter().enumerate() {
            if let Some(twin) = twin.filter(|&twin| members[Axis::Rows].contains(twin)) {
                let inverted = members[Axis::Rows].is_inverted(twin);
                members[Axis::Rows].insert(row, inverted);
            }
        }
    }
    if !patterns.is_empty() {
        // A pattern correlates its rows a little, so a module has to hold without those cells.
        let mut rest = background.clone();
        patterns.iter().for_each(|pattern| rest.hide(&pattern.members));
        rest.ranks.calibrate(&background.lengths);
        let holds = |module: Candidate| {
            (2.0 * score::module(&rest, &module.members[Axis::Rows]) > module.score)
                .then_some(module)
        };
        modules = try_map(modules, control, holds)?.into_iter().flatten().collect();
    }
    Ok([patterns, modules].concat())
}

fn find_modules(
    background: &mut Background,
    constraints: &Constraints,
    control: &Control,
) -> Result<Vec<Candidate>> {
    let spectrum = Spectrum::new(background, control)?;
    let clusters = clusters(background, &spectrum, control)?;
    for mut twins in clusters.twins {
        twins.sort_by(|&a, &b| background.lengths[b].total_cmp(&background.lengths[a]));
        twins[1..].iter().for_each(|&row| background.twins[row] = Some(twins[0]));
    }
    let modules = Modules { background, constraints, control };
    let a = modules.of_factors(&spectrum)?;
    let b = modules.of_classes(&spectrum)?;
    Ok([a, b, modules.of_clusters(clusters.groups)?].concat())
}
