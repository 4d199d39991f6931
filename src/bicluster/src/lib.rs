//! Overlapping biclusters: FLOC and Cheng-Church.

mod biclustering;
mod cheng_church;
mod constraints;
mod deletion;
mod discovery;
mod floc;
mod grid;
mod knapsack;
mod lanes;
mod members;
mod packing;
mod repair;
mod search;
mod state;
mod sums;
mod vector;

pub use cheng_church::{cheng_church, usual_max_residue};
pub use constraints::Constraints;
pub use floc::{Order, gain};
pub use grid::{Axis, Grid, PerAxis, Table};
pub use members::Members;
pub use search::{Found, Settings, Start, floc};
pub use state::{Action, Bicluster, Kind};
pub use sums::Measures;

/// Maps items in parallel, and stops at an interruption.
fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    control: &matrix::Control,
    map: impl Fn(I) -> T + Sync + Send,
) -> matrix::Result<Vec<T>> {
    let mapped = matrix::parallel::map(items, |item| control.check().ok().map(|()| map(item)));
    control.check().map(|()| mapped.into_iter().flatten().collect())
}
