//! The singular vectors that stand above chance, and their rotation to sparse factors.

use matrix::algebra::{combine, gram, leading_eigenvectors, normalise, rotate};
use matrix::simd::sum_pairs;
use matrix::{Control, Result, vectorised};
use ndarray::Array2;

use crate::discovery::background::Background;
use crate::state::grid::Axis;

const MAX_FACTORS: usize = 64;
/// The largest eigenvalue of noise lies within about this factor of its limit.
const EDGE_MARGIN: f32 = 1.02;
/// Eigenvalues below this share of the largest are rounding error.
const ROUNDING: f32 = 1e-5;
/// Varimax stops once no pair turns by this many radians, or after so many sweeps.
const SETTLED: f32 = 2e-3;
const MAX_SWEEPS: usize = 50;

pub struct Spectrum {
    /// The squared singular values above chance, largest first, and the first that is not.
    pub values: Vec<f32>,
    pub floor: f32,
    /// Their unit vectors over the rows and over the columns.
    pub loadings: Vec<Vec<f32>>,
    pub activities: Vec<Vec<f32>>,
    /// The inner products of the rows, if they are fewer than the columns.
    pub row_products: Option<Array2<f32>>,
}

impl Spectrum {
    pub fn new(background: &Background, control: &Control) -> Result<Self> {
        let wide = background.shape.longer() == Axis::Columns;
        let lines = if wide { background.rows() } else { background.rows().reversed_axes() };
        let products = gram(lines, control)?;
        let most = MAX_FACTORS.min(lines.nrows() / 2);
        let (mut values, short): (Vec<_>, Vec<_>) =
            leading_eigenvectors(&products, most + 1, control)?.into_iter().unzip();
        let mut long = combine(&short, lines, control)?;
        long.iter_mut().for_each(|vector| _ = normalise(vector));
        let (mut loadings, mut activities) = if wide { (short, long) } else { (long, short) };
        let count = count_factors(background, &values[..most], &loadings);
        let floor = values[count].max(ROUNDING * values[0]);
        values.truncate(count);
        loadings.truncate(count);
        activities.truncate(count);
        Ok(Self { values, floor, loadings, activities, row_products: wide.then_some(products) })
    }
}

/// How many eigenvalues pass what the rows would reach in a random order. Factors inflate the rows'
/// variances, so the edge is found again without them (Dobriban and Owen 2019).
fn count_factors(background: &Background, values: &[f32], loadings: &[Vec<f32>]) -> usize {
    let mut energies: Vec<f32> = background.lengths.iter().map(|length| length * length).collect();
    let mut count = 0;
    loop {
        let freedom = (background.ranks.freedom - count as f32).max(1.0);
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

/// The largest eigenvalue of independent rows with these variances `d` and `freedom` columns:
/// the least of `freedom / t + sum_i d_i / (1 - t d_i)` (Silverstein and Choi 1995).
pub fn edge(variances: &[f32], freedom: f32) -> f32 {
    const TRIALS: usize = 64;
    let largest = variances.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let bound = |trial| {
        let t = trial as f32 / TRIALS as f32 / largest;
        freedom / t + vectorised!(matrix::simd::sum(variances, |d| d / (1.0 - t * d)))
    };
    (1..TRIALS).map(bound).fold(f32::INFINITY, f32::min)
}

/// Turns orthonormal vectors, a pair at a time, until their fourth powers have the largest sum
/// (Kaiser 1958). Each then has a few large entries, and the rest near zero.
pub fn varimax(vectors: &mut [Vec<f32>], control: &Control) {
    for _ in (0..MAX_SWEEPS).take_while(|_| control.check().is_ok() && !control.out_of_time()) {
        let mut largest = 0f32;
        for second in 1..vectors.len() {
            let (earlier, later) = vectors.split_at_mut(second);
            for first in earlier {
                // The real and imaginary parts of the sum of (x + iy)^4.
                let (real, imaginary) = vectorised!((
                    sum_pairs(first, &later[0], |x, y| (x * x - y * y).powi(2)
                        - (2.0 * x * y).powi(2)),
                    sum_pairs(first, &later[0], |x, y| 4.0 * x * y * (x * x - y * y)),
                ));
                let angle = imaginary.atan2(real) / 4.0;
                rotate(first, &mut later[0], angle.sin(), angle.cos());
                largest = largest.max(angle.abs());
            }
        }
        if largest < SETTLED {
            break;
        }
    }
}
