//! Factor analysis: which eigenvalues chance reaches, the rotation to simple structure, and the
//! fit of sparse factors.

use matrix::algebra::{add_scaled, combine, dot, normalise, rotate};
use matrix::simd::{Lanes, Simd, sum, with_simd};
use matrix::{Control, Result, parallel, vectorised};
use ndarray::ArrayView2;

use super::ROUNDING;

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
                let angle = with_simd!(simd => best_turn(simd, first, &later[0]));
                rotate(first, &mut later[0], angle.sin(), angle.cos());
                largest = largest.max(angle.abs());
            }
        }
        if largest < SETTLED {
            break;
        }
    }
}

/// Lets orthonormal factors correlate, as promax does: each becomes the projection of its own cube
/// on their span. Each comes with its dual, whose product with a row is the row's loading on it.
pub fn promax(factors: &[Vec<f32>]) -> Vec<[Vec<f32>; 2]> {
    let sharpened = |factor: &Vec<f32>| {
        let cube: Vec<f32> = factor.iter().map(|x| x.powi(3)).collect();
        let mut sharp = vec![0.0; cube.len()];
        factors.iter().for_each(|axis| add_scaled(&mut sharp, dot(&cube, axis), axis));
        normalise(&mut sharp);
        sharp
    };
    let oblique: Vec<Vec<f32>> = factors.iter().map(sharpened).collect();
    let with_dual = |own: usize| {
        // Gram-Schmidt with this factor last leaves the part of it that no other has.
        let mut basis = oblique.clone();
        basis.swap(own, oblique.len() - 1);
        for at in 1..basis.len() {
            let (done, rest) = basis.split_at_mut(at);
            for axis in done {
                let part = dot(&rest[0], axis);
                add_scaled(&mut rest[0], -part, axis);
            }
            normalise(&mut rest[0]);
        }
        let unique = &basis[oblique.len() - 1];
        let share = dot(unique, &oblique[own]).max(ROUNDING);
        [oblique[own].clone(), unique.iter().map(|x| x / share).collect()]
    };
    (0..oblique.len()).map(with_dual).collect()
}

/// A quarter of the argument of the sum of `(x + iy)^4`.
#[inline(always)]
fn best_turn<S: Simd>(simd: S, xs: &[f32], ys: &[f32]) -> f32 {
    let ((xs, x_rest), (ys, y_rest)) = (xs.as_chunks(), ys.as_chunks());
    let padded = |rest: &[f32]| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
    let [mut real, mut imaginary] = [Lanes::splat(simd, 0.0); 2];
    for (x, y) in xs.iter().zip(ys).chain([(&padded(x_rest), &padded(y_rest))]) {
        let (x, y) = (Lanes::new(simd, *x), Lanes::new(simd, *y));
        let (u, v) = (x.squared() - y.squared(), x * y * 2.0);
        real += u.squared() - v.squared();
        imaginary += u * v;
    }
    (2.0 * imaginary.total()).atan2(real.total()) / 4.0
}

/// Refits factors of `rows` as if only the loadings whose `standings` reach one were real, by
/// alternating least squares. The factors are then free to correlate, and a row's loading on one is
/// no longer blurred by its chance loadings on the others.
///
/// Each of `rows` has been divided by the root of its norm, which hides a modest loading in a row
/// that has strong ones too. The loadings returned are over the root of its residual's norm instead.
pub fn refit_sparse(
    rows: ArrayView2<'_, f32>,
    loadings: &mut Vec<Vec<f32>>,
    activities: &mut Vec<Vec<f32>>,
    standings: impl Fn(&[f32]) -> Vec<f32> + Sync,
    control: &Control,
) -> Result<()> {
    let thinned = |loadings: &[Vec<f32>]| -> Result<Vec<Vec<f32>>> {
        parallel::try_map(loadings, control, |loadings| {
            let kept = |(&x, standing): (_, f32)| if standing.abs() >= 1.0 { x } else { 0.0 };
            loadings.iter().zip(standings(loadings)).map(kept).collect()
        })
    };
    for _ in (0..SPARSE_ROUNDS).take_while(|_| !control.out_of_time()) {
        let sparse = thinned(loadings)?;
        *activities = regress(rows, &sparse, activities, control)?;
        *loadings = regress(rows.t(), activities, &sparse, control)?;
    }
    let sparse = thinned(loadings)?;
    let gains = parallel::try_map(0..rows.nrows(), control, |row| {
        let mut residual = rows.row(row).to_vec();
        let whole = dot(&residual, &residual).max(f32::MIN_POSITIVE);
        for (loadings, activity) in sparse.iter().zip(&*activities).filter(|f| f.0[row] != 0.0) {
            add_scaled(&mut residual, -loadings[row], activity);
        }
        (dot(&residual, &residual) / whole).max(ROUNDING).sqrt().sqrt().recip()
    })?;
    for loadings in loadings {
        loadings.iter_mut().zip(&gains).for_each(|(loading, gain)| *loading *= gain);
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
