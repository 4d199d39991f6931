//! Correlated samples. Replicates agree on every row, which is no sign of a bicluster, so the
//! background gets a Gaussian copula over a bicluster's crossings.

use matrix::vectorised;

use crate::state::grid::LANES;
use matrix::simd::{Lanes, with_simd};
use matrix::simd::{sum, sum_pairs};

/// The most lines from which correlations are estimated.
const SAMPLE: usize = 2048;
/// Members are left out of the estimate unless they are more than this share of the lines.
const MAX_LEFT_OUT: f32 = 0.6;
/// Keeps the correlation matrix invertible.
const MIN_SHRINKAGE: f32 = 0.02;

/// Each line's log copula density, or `None` if the correlations are within chance.
///
/// `scores` holds the normal scores at each crossing, and `weights` the lines' memberships.
pub fn log_copula(scores: &[&[f32]], weights: &[f32], lines: usize) -> Option<Vec<f32>> {
    let factor = cholesky(vectorised!(correlations(scores, weights, lines))?);
    let log_determinant: f32 = factor.iter().map(|row| row[row.len() - 1].ln()).sum();
    let mut densities = vec![0.0; weights.len()];
    with_simd!(simd => {
        let mut whitened = vec![Lanes::splat(simd, 0.0); scores.len()];
        for first in (0..lines).step_by(LANES) {
            let mut squares = Lanes::splat(simd, 0.0);
            for (j, row) in factor.iter().enumerate() {
                let z = Lanes::load(simd, scores[j], first);
                let mut rest = z;
                for (&earlier, &entry) in whitened[..j].iter().zip(row) {
                    rest = rest - earlier * entry;
                }
                whitened[j] = rest / row[j];
                squares += z.squared() - whitened[j].squared();
            }
            // A line that defies the correlations is no evidence for a bicluster on that account.
            (squares * 0.5 - log_determinant).at_least(0.0).store(&mut densities, first);
        }
    });
    Some(densities)
}

/// The lower triangle of the correlations among outsiders, shrunk as far as chance explains them.
#[inline(always)]
fn correlations(scores: &[&[f32]], weights: &[f32], lines: usize) -> Option<Vec<Vec<f32>>> {
    let step = lines.div_ceil(SAMPLE) * LANES;
    let sample = |values: &[f32]| {
        let mut sample = Vec::with_capacity(SAMPLE + LANES);
        (0..lines)
            .step_by(step)
            .for_each(|first| sample.extend_from_slice(&values[first..lines.min(first + LANES)]));
        sample
    };
    let mut outside = sample(weights);
    let left_out =
        if sum(&outside, |w| w) < MAX_LEFT_OUT * outside.len() as f32 { 1.0 } else { 0.0 };
    outside.iter_mut().for_each(|w| *w = if left_out * *w > 0.5 { 0.0 } else { 1.0 });
    let count = sum(&outside, |w| w).max(1.0);
    let (mut units, mut triangle) = (Vec::<Vec<f32>>::new(), Vec::new());
    for scores in scores {
        let mut unit = sample(scores);
        let mean = sum_pairs(&unit, &outside, |z, w| z * w) / count;
        unit.iter_mut().zip(&outside).for_each(|(z, w)| *z = (*z - mean) * w);
        let scale = 1.0 / sum(&unit, |z| z * z).sqrt().max(1e-10);
        unit.iter_mut().for_each(|z| *z *= scale);
        let mut row = Vec::with_capacity(units.len() + 1);
        for earlier in &units {
            row.push(sum_pairs(earlier, &unit, |a, b| a * b));
        }
        triangle.push(row);
        units.push(unit);
    }
    let pairs = (scores.len() * scores.len().saturating_sub(1) / 2) as f32;
    // Taking out each line's level makes its residuals correlate negatively; that is no news.
    let induced = (triangle.iter().flatten().sum::<f32>() / pairs).min(0.0);
    let energy: f32 = triangle.iter().flatten().map(|r| (r - induced).powi(2)).sum();
    let chance = (pairs + 4.0 * pairs.sqrt()) / count;
    let kept = (1.0 - (chance / energy).max(MIN_SHRINKAGE)) / (1.0 - induced);
    for row in &mut triangle {
        row.iter_mut().for_each(|r| *r = kept * (*r - induced));
        row.push(1.0);
    }
    (energy > chance).then_some(triangle)
}

fn cholesky(mut triangle: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    vectorised!(for i in 0..triangle.len() {
        let (done, rest) = triangle.split_at_mut(i);
        let row = &mut rest[0];
        for (j, earlier) in done.iter().enumerate() {
            row[j] = (row[j] - sum_pairs(&row[..j], &earlier[..j], |a, b| a * b)) / earlier[j];
        }
        row[i] = (row[i] - sum(&row[..i], |x| x * x)).max(MIN_SHRINKAGE / 2.0).sqrt();
    });
    triangle
}
