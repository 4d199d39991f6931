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

use matrix::random::stream;
use matrix::{Control, Result};

use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::spectrum::Spectrum;
use background::Background;
use background::density::Cells;
use modules::{Modules, Seed, activity};
use patterns::Patterns;
use patterns::model::Pattern;
use score::Explained;
use seeds::clusters::clusters;

/// Patterns take five times the memory of modules, and are not sought in more cells than this.
const MAX_PATTERN_CELLS: usize = 25_000_000;
/// The most factors from which modules start.
pub const MAX_FACTORS: usize = 64;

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

/// Every significant module and pattern that the seeds or `starts` lead to, in order of claim.
pub fn candidates(
    background: &mut Background,
    constraints: &Constraints,
    starts: Option<&[PerAxis<Members>]>,
    seed: u64,
    control: &Control,
) -> Result<Vec<Candidate>> {
    let mut modules = find_modules(background, constraints, starts, control)?;
    if background.shape.area() > MAX_PATTERN_CELLS || control.out_of_time() {
        return Ok(modules);
    }
    let cells = Cells::new(background, constraints.inverted_rows, control)?;
    let mut search = Patterns { cells: &cells, control, finds: Vec::new() };
    let of_start = |_: &_, start: &_| Some(Pattern::of_members(&cells, start));
    match starts {
        None => search.search_pairs(&modules, &mut stream(seed, 0))?,
        Some(starts) => search.grow_until_stale(starts, u32::MAX as usize, of_start)?,
    }
    search.search_modules(&modules)?;
    let patterns = selection::distinct_patterns(search.local().cloned().collect(), background);
    if !patterns.is_empty() {
        // A pattern correlates its rows a little, so a module has to hold without those cells.
        let mut rest = background.clone();
        patterns.iter().for_each(|pattern| rest.hide(&pattern.members));
        rest.ranks.calibrate(&background.lengths, control)?;
        let (with, without) = (Explained::new(background), Explained::new(&rest));
        modules.retain(|Candidate { members: PerAxis([rows, _]), score, .. }| {
            2.0 * (with.score(rows) - without.score(rows)) < *score
        });
    }
    Ok([patterns, modules].concat())
}

fn find_modules(
    background: &mut Background,
    constraints: &Constraints,
    starts: Option<&[PerAxis<Members>]>,
    control: &Control,
) -> Result<Vec<Candidate>> {
    if let Some(starts) = starts {
        let activities = starts.iter().map(|start| activity(background, &start[Axis::Rows]));
        let seed = |activity| Seed { source: Source::Factor, activity, loadings: None };
        let seeds = activities.map(seed).collect();
        let given = &Explained::new(background);
        return Modules { background, constraints, control, given }.grow(seeds, Vec::new());
    }
    let spectrum =
        Spectrum::new(background.rows(), background.ranks.freedom, MAX_FACTORS, control)?;
    let clusters = clusters(background, &spectrum, control)?;
    for mut twins in clusters.twins {
        twins.sort_by(|&a, &b| background.lengths[b].total_cmp(&background.lengths[a]));
        twins[1..].iter().for_each(|&row| background.twins[row] = Some(twins[0]));
    }
    let given = &Explained::new(background);
    let modules = Modules { background, constraints, control, given };
    modules.grow(modules.seeds(&spectrum)?, clusters.groups)
}
