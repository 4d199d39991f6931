//! The masked matrix and the groundwork that every model shares.

pub mod algebra;
mod control;
mod error;
pub mod memory;
pub mod parallel;
pub mod random;
pub mod simd;
mod view;

pub use control::Control;
pub use error::{Error, Result};
pub use view::{Dense, Indices, Matrix, Sparse, StoredRows};

#[cfg(test)]
mod tests;
