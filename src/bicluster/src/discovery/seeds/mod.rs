//! Where to look. Modules start from factors of the matrix, classes of its columns and clusters of
//! its rows; coherent patterns start from pairs of lines.

pub mod classes;
pub mod clusters;
pub mod pairs;
pub mod spectrum;
