//! Where to look. Modules start from the spectrum and from [`clusters`] of rows; coherent
//! patterns start from [`pairs`] of lines.

pub mod clusters;
pub mod pairs;
