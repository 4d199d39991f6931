//! Biclusters as every search holds them: members, running sums and constraints.

pub mod bicluster;
pub mod biclustering;
pub mod constraints;
pub mod grid;
pub mod members;
pub mod repair;
pub mod sums;
