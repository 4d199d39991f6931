//! Factor analysis: which eigenvalues chance reaches, the rotation to simple structure, and the
//! fit of sparse factors.

use matrix::algebra::{add_scaled, combine, dot, rotate};
use matrix::simd::{sum, sum_pairs};
use matrix::{Control, Result, parallel, vectorised};
use ndarray::ArrayView2;

/// Varimax stops once no pair turns by this many radians, or after so many sweeps.
const SETTLED: f32 = 2e-3;
const MAX_SWEEPS: usize = 50;
/// The rounds of a sparse fit. More gained nothing on simulated factors, and let real ones merge.
const SPARSE_ROUNDS: usize = 2;

/// The largest eigenvalue of independent rows with these variances `d` and `freedom` columns:
/// the least of `freedom / t + sum_i d_i / (1 - t d_i)` (Silverstein and Choi 1995).
pub fn edge(variances: &[f32], freedom: f32) -> f32 {
    const TRIALS: usize = 64;
    let largest = variances.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let bound = |trial| {
        let t = trial as f32 / TRIALS as f32 / largest;
        freedom / t + vectorised!(sum(variances, |d| d / (1.0 - t * d)))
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

/// Refits factors of `rows` as if only the loadings whose `standings` reach one were real, by alternating least
/// squares. The factors are then free to correlate, and a row's loading on one is no longer blurred
/// by its chance loadings on the others.
pub fn refit_sparse(
    rows: ArrayView2<'_, f32>,
    loadings: &mut Vec<Vec<f32>>,
    activities: &mut Vec<Vec<f32>>,
    standings: impl Fn(&[f32]) -> Vec<f32> + Sync,
    control: &Control,
) -> Result<()> {
    for _ in (0..SPARSE_ROUNDS).take_while(|_| !control.out_of_time()) {
        let sparse = parallel::try_map(&*loadings, control, |loadings| {
            let kept = |(&x, standing): (_, f32)| if standing.abs() >= 1.0 { x } else { 0.0 };
            loadings.iter().zip(standings(loadings)).map(kept).collect()
        })?;
        *activities = regress(rows, &sparse, activities, control)?;
        *loadings = regress(rows.t(), activities, &sparse, control)?;
    }
    Ok(())
}

/// For `lines = sum_k known[k] x current[k]`, each `current[k]` again by least squares, given the
/// others.
fn regress(
    lines: ArrayView2<'_, f32>,
    known: &[Vec<f32>],
    current: &[Vec<f32>],
    control: &Control,
) -> Result<Vec<Vec<f32>>> {
    let products = combine(known, lines, control)?;
    parallel::try_map(products.into_iter().enumerate(), control, |(k, mut fitted)| {
        for other in (0..known.len()).filter(|&other| other != k) {
            add_scaled(&mut fitted, -dot(&known[k], &known[other]), &current[other]);
        }
        let energy = dot(&known[k], &known[k]).max(f32::MIN_POSITIVE);
        fitted.iter().map(|x| x / energy).collect()
    })
}
