//! Factor analysis: which eigenvalues chance reaches, and the rotation to simple structure.

use matrix::algebra::rotate;
use matrix::simd::{sum, sum_pairs};
use matrix::{Control, vectorised};

/// Varimax stops once no pair turns by this many radians, or after so many sweeps.
const SETTLED: f32 = 2e-3;
const MAX_SWEEPS: usize = 50;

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
