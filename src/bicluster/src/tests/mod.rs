//! The parts of the search without a threshold, each against its definition.

mod background;
mod patterns;
mod seeds;
mod statistics;

use matrix::random::stream;
use matrix::{Control, Matrix};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::discovery::background::Background;
use crate::state::grid::PerAxis;
use crate::state::members::Members;

pub fn noise(shape: (usize, usize), seed: u64) -> Array2<f64> {
    let mut random = stream(seed, 0);
    Array2::from_shape_fn(shape, |_| random.sample(StandardNormal))
}

fn background_of(cells: &Array2<f64>) -> Background {
    Background::fit(&Matrix::dense(cells.view()), None, &Control::default()).unwrap()
}

/// The first `size` rows and columns of a matrix.
fn corner(cells: &Array2<f64>, size: [usize; 2]) -> PerAxis<Members> {
    PerAxis([Members::new(cells.nrows(), 0..size[0]), Members::new(cells.ncols(), 0..size[1])])
}
