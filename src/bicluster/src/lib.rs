//! Overlapping biclusters: FLOC and Cheng-Church.

mod biclustering;
mod cheng_church;
mod constraints;
mod deletion;
mod discovery;
mod floc;
mod grid;
mod members;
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
