//! The leading eigenvectors of a symmetric matrix, by Lanczos's method.

use ndarray::Array2;
use rand::RngExt;

use super::{add_scaled, bands, dot, normalise, rotate};
use crate::random::stream;
use crate::{Control, Result, parallel};

/// Lanczos steps for each eigenvector wanted. A matrix with no more rows is solved exactly.
const STEPS_EACH: usize = 5;
/// A new direction shorter than this share of the largest so far is rounding error.
const EXHAUSTED: f32 = 1e-6;

/// The `count` largest eigenvalues of a symmetric matrix, largest first, with their vectors.
pub fn leading_eigenvectors(
    matrix: &Array2<f32>,
    count: usize,
    control: &Control,
) -> Result<Vec<(f32, Vec<f32>)>> {
    let (size, mut random) = (matrix.nrows(), stream(0, 0));
    let cells = matrix.as_slice().expect("the matrix is in row order");
    let mut basis: Vec<Vec<f32>> = Vec::new();
    let (mut diagonal, mut beside) = (Vec::new(), Vec::new());
    let (mut next, mut largest) = (vec![0.0; size], 0f32);
    for _ in 0..size.min(STEPS_EACH * count) {
        let mut length = orthonormalise(&mut next, &basis);
        if length <= EXHAUSTED * largest {
            next.fill_with(|| random.random::<f32>() - 0.5);
            orthonormalise(&mut next, &basis);
            length = 0.0;
        }
        let image = parallel::try_map(bands(size), control, |band| {
            band.map(|row| dot(&cells[row * size..][..size], &next)).collect::<Vec<_>>()
        })?
        .concat();
        largest = largest.max(dot(&image, &image).sqrt());
        diagonal.push(f64::from(dot(&image, &next)));
        beside.push(f64::from(length));
        basis.push(std::mem::replace(&mut next, image));
    }
    beside.rotate_left(1);
    diagonalise(&mut diagonal, &mut beside, &mut basis);
    let mut pairs: Vec<_> = diagonal.into_iter().map(|value| value as f32).zip(basis).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.truncate(count);
    Ok(pairs)
}

/// Gram-Schmidt, twice over, which leaves only rounding error. Returns the length that remained.
fn orthonormalise(vector: &mut [f32], basis: &[Vec<f32>]) -> f32 {
    for other in basis.iter().chain(basis) {
        add_scaled(vector, -dot(vector, other), other);
    }
    normalise(vector)
}

/// QL with implicit shifts on a tridiagonal matrix, whose rotations turn `basis` into eigenvectors.
///
/// `beside[k]` links lines `k` and `k + 1`, and the last is zero.
fn diagonalise(diagonal: &mut [f64], beside: &mut [f64], basis: &mut [Vec<f32>]) {
    // Convergence is cubic: two or three sweeps settle an eigenvalue.
    const MAX_SWEEPS: usize = 30;
    let negligible = 1e-9 * diagonal.iter().fold(0f64, |largest, x| largest.max(x.abs()));
    for first in 0..diagonal.len() {
        for _ in 0..MAX_SWEEPS {
            let last = (first..beside.len()).find(|&k| beside[k].abs() <= negligible);
            let Some(last) = last.filter(|&last| last > first) else { break };
            // Wilkinson's shift: the eigenvalue of the leading 2 x 2 block nearer to its corner.
            let gap = (diagonal[first + 1] - diagonal[first]) / (2.0 * beside[first]);
            let shift = diagonal[first] - beside[first] / (gap + gap.hypot(1.0).copysign(gap));
            let (mut pivot, mut sin, mut cos, mut moved) = (diagonal[last] - shift, 1.0, 1.0, 0.0);
            for k in (first..last).rev() {
                let (bulge, link) = (sin * beside[k], cos * beside[k]);
                let radius = (bulge * bulge + pivot * pivot).sqrt().max(f64::MIN_POSITIVE);
                (beside[k + 1], sin, cos) = (radius, bulge / radius, pivot / radius);
                let lower = diagonal[k + 1] - moved;
                let turned = (diagonal[k] - lower) * sin + 2.0 * cos * link;
                moved = sin * turned;
                (diagonal[k + 1], pivot) = (lower + moved, cos * turned - link);
                let (above, below) = basis.split_at_mut(k + 1);
                rotate(&mut above[k], &mut below[0], -sin as f32, cos as f32);
            }
            diagonal[first] -= moved;
            (beside[first], beside[last]) = (pivot, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::gram;

    #[test]
    fn eigenvectors_are_orthonormal_and_satisfy_the_definition() {
        let (control, mut random) = (Control::default(), stream(1, 0));
        let noise = Array2::from_shape_fn((520, 40), |_| random.random::<f32>() - 0.5);
        // Equal blocks have a repeated eigenvalue, which one Lanczos sequence cannot reveal.
        let blocks = Array2::from_shape_fn((30, 9), |(i, j)| f32::from(i / 10 == j / 3));
        for (lines, third) in [(noise, None), (blocks, Some(30.0))] {
            let matrix = gram(lines.view(), &control).unwrap();
            assert!((&matrix - &lines.dot(&lines.t())).iter().all(|error| error.abs() < 1e-4));
            let pairs = leading_eigenvectors(&matrix, 12, &control).unwrap();
            assert!(third.is_none_or(|third| (pairs[2].0 - third).abs() < 1e-3));
            for (k, (value, vector)) in pairs.iter().enumerate() {
                let image = matrix.dot(&ndarray::aview1(vector));
                assert!(image.iter().zip(vector).all(|(a, x)| (a - value * x).abs() < 1e-3));
                for (l, (_, other)) in pairs.iter().enumerate() {
                    assert!((dot(vector, other) - f32::from(k == l)).abs() < 1e-4);
                }
            }
        }
    }
}
