//! Overlapping biclusters: FLOC and Cheng-Church.

mod description;
mod discovery;
mod search;
mod state;
mod statistics;
#[cfg(test)]
mod tests;
mod threshold;

pub use description::Character;
pub use search::{Found, Outcome, Settings, Start, cheng_church, floc, given, measure};
pub use state::bicluster::{Action, Bicluster, Kind};
pub use state::constraints::Constraints;
pub use state::grid::{Axis, Grid, PerAxis, Values};
pub use state::members::Members;
pub use state::sums::Measures;
pub use threshold::iterations::{Order, gain};
