//! Delimited text as numbers and names, read and written in parallel.
//!
//! `csv` splits the fields and `fast_float2` converts them. The caller decides what the header
//! and the columns are, and words every message about their content.

mod cells;
mod names;
mod records;
mod table;
mod writer;

pub use cells::Spelling;
pub use names::{List, Names};
pub use records::{Dialect, Row, head};
pub use table::{Body, Layout, Words, read};
pub use writer::{Column, write};
