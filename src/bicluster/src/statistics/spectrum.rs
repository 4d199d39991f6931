//! The singular vectors of a matrix that stand above chance.

use matrix::algebra::{combine, dot, gram, leading_eigenvectors, normalise};
use matrix::{Control, Result};
use ndarray::{Array2, ArrayView2};

use super::factors::edge;

/// The largest eigenvalue of noise lies within about this factor of its limit.
const EDGE_MARGIN: f32 = 1.02;
/// Eigenvalues below this share of the largest are rounding error.
const ROUNDING: f32 = 1e-5;

pub struct Spectrum {
    /// The squared singular values above chance, largest first, and the first that is not.
    pub values: Vec<f32>,
    pub floor: f32,
    /// Their unit vectors over the rows and over the columns.
    pub loadings: Vec<Vec<f32>>,
    pub activities: Vec<Vec<f32>>,
}

impl Spectrum {
    /// At most `most` factors of centred `rows`, each of which has `freedom` degrees of freedom.
    pub fn new(
        rows: ArrayView2<'_, f32>,
        freedom: f32,
        most: usize,
        control: &Control,
    ) -> Result<Self> {
        let wide = rows.ncols() > rows.nrows();
        let lines = if wide { rows } else { rows.reversed_axes() };
        let products = gram(lines, control)?;
        let most = most.min(lines.nrows() / 2);
        let (mut values, short): (Vec<_>, Vec<_>) =
            leading_eigenvectors(&products, most + 1, control)?.into_iter().unzip();
        let mut long = combine(&short, lines, control)?;
        long.iter_mut().for_each(|vector| _ = normalise(vector));
        let (mut loadings, mut activities) = if wide { (short, long) } else { (long, short) };
        let cells = rows.to_slice().expect("the matrix is in row order");
        let energies = cells.chunks(rows.ncols()).map(|row| dot(row, row)).collect();
        let count = count_factors(energies, freedom, &values[..most], &loadings);
        let floor = values[count].max(ROUNDING * values[0]);
        values.truncate(count);
        loadings.truncate(count);
        activities.truncate(count);
        Ok(Self { values, floor, loadings, activities })
    }

    /// Each column's place among the factors, which count by the root of their singular values so
    /// that a weak one can still set a small class apart.
    pub fn column_points(&self) -> Array2<f32> {
        let weights: Vec<f32> = self.values.iter().map(|value| value.powf(0.25)).collect();
        let shape = (self.activities.first().map_or(0, Vec::len), weights.len());
        Array2::from_shape_fn(shape, |(j, k)| self.activities[k][j] * weights[k])
    }
}

/// How many eigenvalues pass what the rows would reach in a random order. Factors inflate the rows'
/// variances, so the edge is found again without them (Dobriban and Owen 2019).
fn count_factors(
    mut energies: Vec<f32>,
    freedom: f32,
    values: &[f32],
    loadings: &[Vec<f32>],
) -> usize {
    let mut count = 0;
    loop {
        let freedom = (freedom - count as f32).max(1.0);
        let share = freedom * (1.0 - count as f32 / energies.len() as f32);
        let variances: Vec<f32> = energies.iter().map(|energy| energy.max(0.0) / share).collect();
        let least = EDGE_MARGIN * edge(&variances, freedom);
        let passing = values.partition_point(|&value| value > least.max(ROUNDING * values[0]));
        if passing <= count {
            return count;
        }
        for (value, loading) in values.iter().zip(loadings).take(passing).skip(count) {
            energies.iter_mut().zip(loading).for_each(|(energy, l)| *energy -= value * l * l);
        }
        count = passing;
    }
}
