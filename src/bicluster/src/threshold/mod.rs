//! The searches of the papers, for the largest biclusters within a mean squared residue.

pub mod cheng_church;
mod deletion;
pub mod iterations;
mod knapsack;
mod packing;

use matrix::random::stream;
use matrix::{Control, Result};

use crate::search::{Settings, Start};
use crate::state::bicluster::Bicluster;
use crate::state::biclustering::Biclustering;
use crate::state::constraints::Constraints;
use crate::state::grid::{PerAxis, Values};
use crate::state::members::Members;
use crate::state::repair::Means;
use matrix::parallel::try_map;
use packing::pack;

/// How many biclusters a threshold search looks for unless it is told.
const USUAL_COUNT: usize = 10;

/// Fresh seeds tried for one bicluster before its constraints are declared unmet.
const ATTEMPTS: usize = 30;

/// The paper's task: the largest biclusters within `max_residue`.
pub fn largest<'a>(
    table: &'a Values,
    leads: impl FnOnce() -> Result<Vec<PerAxis<Members>>>,
    constraints: Constraints,
    settings: &Settings,
    control: &Control,
) -> Result<Biclustering<'a>> {
    let count = settings.count.unwrap_or(USUAL_COUNT);
    let mut random = stream(settings.seed, 0);
    let share = if let Start::Random(share) = settings.start { share } else { None };
    let mut fresh = || {
        Bicluster::new(
            table,
            iterations::random_members(table.shape, &constraints, share, &mut random),
        )
    };
    let iterate_from = |seeds, fresh: &mut _| -> Result<Vec<_>> {
        let mut state = admit(table, constraints.of_shape(), seeds, fresh, settings, control)?;
        state.constraints = constraints;
        iterations::iterate(&mut state, settings.order, &mut stream(settings.seed, 1), control)?;
        Ok(state.biclusters().to_vec())
    };
    let candidates = match &settings.start {
        Start::Auto => pack(table, constraints, count, &leads()?, settings.seed, control)?,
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
    Ok(state)
}

/// Repairs each candidate in turn against those before it, with fresh ones in place of failures.
fn admit<'a>(
    table: &'a Values,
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
