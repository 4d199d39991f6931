//! The latent block model, for any number of tables that share their rows.
//!
//! Axis 0 is the rows and axis `1 + t` the columns of table `t`. The data is reached only through
//! a [`Source`], which sweeps the rows under a [`Rule`] and returns [`Totals`] by column. The
//! [`Engine`]'s steps turn one [`State`] into another; the caller strings them into a search.

mod adjust;
mod by_column;
mod check;
mod columns;
mod curves;
mod engine;
pub mod family;
mod greedy;
mod known;
mod merge;
mod model;
pub mod network;
mod posteriors;
mod profile;
mod refine;
mod residuals;
mod rule;
mod sample;
mod shares;
mod split;
mod sweep;
mod table;

pub use adjust::{Batches, Cells, Factors, Step};
pub use by_column::ByColumn;
pub use curves::Curves;
pub use engine::{Engine, State};
pub use known::Known;
pub use merge::Merge;
pub use model::{Blocks, Model, pooled};
pub use posteriors::Posteriors;
pub use profile::{Profile, levels};
pub use refine::Effort;
pub use residuals::Means;
pub use rule::{Linear, Rule, Stage};
pub use sample::{Draw, Sampler};
pub use split::Split;
pub use sweep::{Audit, Shard, Source, Totals};
pub use table::{ColumnMaps, Coverage, Table};

#[cfg(test)]
mod tests;
