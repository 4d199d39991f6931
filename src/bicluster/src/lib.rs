//! Overlapping biclusters: FLOC and Cheng-Church.

mod discovery;
mod search;
mod state;
mod threshold;

pub use search::{Found, Settings, Start, floc};
pub use state::bicluster::{Action, Bicluster, Kind};
pub use state::constraints::Constraints;
pub use state::grid::{Axis, Grid, PerAxis, Table};
pub use state::members::Members;
pub use state::sums::Measures;
pub use threshold::cheng_church::{cheng_church, usual_max_residue};
pub use threshold::iterations::{Order, gain};

/// Maps items in parallel, and stops at an interruption.
fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    control: &matrix::Control,
    map: impl Fn(I) -> T + Sync + Send,
) -> matrix::Result<Vec<T>> {
    let mapped = matrix::parallel::map(items, |item| control.check().ok().map(|()| map(item)));
    control.check().map(|()| mapped.into_iter().flatten().collect())
}
