//! Dense linear algebra in single precision, with the same result on any number of threads.

mod eigen;

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};

pub use eigen::leading_eigenvectors;

use crate::simd::sum_pairs;
use crate::{Control, Result, memory, parallel, vectorised};

/// The side of the tiles into which a product is cut for the threads.
const TILE: usize = 512;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorised!(sum_pairs(a, b, |x, y| x * y))
}

/// `total += factor * values`.
pub fn add_scaled(total: &mut [f32], factor: f32, values: &[f32]) {
    vectorised!(total.iter_mut().zip(values).for_each(|(total, x)| *total += factor * x));
}

/// Scales a vector to unit length, unless it is zero, and returns the length that it had.
pub fn normalise(values: &mut [f32]) -> f32 {
    let length = dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|x| *x /= length);
    }
    length
}

/// Turns two vectors in their plane: `(a, b)` becomes `(cos a + sin b, cos b - sin a)`.
pub fn rotate(a: &mut [f32], b: &mut [f32], sin: f32, cos: f32) {
    vectorised!(for (a, b) in a.iter_mut().zip(b) {
        (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
    });
}

/// Consecutive ranges of at most [`TILE`] lines.
pub fn bands(length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..length).step_by(TILE).map(move |first| first..length.min(first + TILE))
}

/// `sum_k weights[k] * lines[k]` for each vector of weights, where `lines` are the matrix's rows.
pub fn combine(
    weights: &[impl AsRef<[f32]> + Sync],
    lines: ArrayView2<'_, f32>,
    control: &Control,
) -> Result<Vec<Vec<f32>>> {
    memory::ensure_room(4 * weights.len() * (lines.nrows() + 2 * lines.ncols()))?;
    let stacked =
        Array2::from_shape_fn((weights.len(), lines.nrows()), |(k, i)| weights[k].as_ref()[i]);
    let tiles = parallel::try_map(bands(lines.ncols()), control, |band| {
        stacked.dot(&lines.slice(s![.., band]))
    })?;
    let joined = |k| tiles.iter().flat_map(|tile| tile.row(k)).copied().collect();
    Ok((0..weights.len()).map(joined).collect())
}

/// The inner products of a matrix's rows. Those that are due once time has run out stay zero.
pub fn gram(lines: ArrayView2<'_, f32>, control: &Control) -> Result<Array2<f32>> {
    let length = lines.nrows();
    memory::ensure_room(6 * length * length)?;
    let pairs = bands(length).flat_map(|a| bands(a.end).map(move |b| (a.clone(), b)));
    let tiles = parallel::try_map(pairs, control, |(a, b)| {
        let (left, right) = (lines.slice(s![a.clone(), ..]), lines.slice(s![b.clone(), ..]));
        (!control.out_of_time()).then(|| (left.dot(&right.t()), a, b))
    })?;
    let mut gram = Array2::zeros((length, length));
    for (tile, a, b) in tiles.into_iter().flatten() {
        gram.slice_mut(s![a.clone(), b.clone()]).assign(&tile);
        gram.slice_mut(s![b, a]).assign(&tile.t());
    }
    Ok(gram)
}
