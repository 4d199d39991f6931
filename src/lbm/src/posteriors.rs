//! Normal posteriors of many vectors that share a prior, and are each seen with their own precision.

use matrix::{Control, Result, ensure, parallel, vectorised};
use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

use crate::by_column::add_scaled;

pub struct Posteriors {
    /// By vector and coordinate.
    pub means: Array2<f64>,
    pub variances: Array2<f64>,
    /// The sum of the vectors' covariances.
    pub covariances: Array2<f64>,
}

impl Posteriors {
    /// Vector `i` has covariance `C = (prior + diag(precisions[i]))^-1` and mean `C evidence[i]`.
    pub fn new(
        prior: ArrayView2<'_, f64>,
        precisions: ArrayView2<'_, f64>,
        evidence: ArrayView2<'_, f64>,
        control: &Control,
    ) -> Result<Self> {
        let (count, size) = precisions.dim();
        let fits = prior.dim() == (size, size) && evidence.dim() == (count, size) && size > 0;
        ensure!(fits, "the evidence does not fit the prior");
        let of_some = |some: std::ops::Range<usize>| {
            let [mut means, mut variances] = [(); 2].map(|()| Array2::zeros((some.len(), size)));
            let mut covariances = Array2::zeros((size, size));
            // Lines are padded to whole vectors.
            let mut padded = Array2::zeros((size, size.next_multiple_of(8)));
            for (at, i) in some.enumerate() {
                control.check()?;
                let mut precision = padded.slice_mut(s![.., ..size]);
                precision.assign(&prior);
                precision.diag_mut().scaled_add(1.0, &precisions.row(i));
                invert(padded.as_slice_mut().expect("standard layout"), size);
                let covariance = padded.slice(s![.., ..size]);
                means.row_mut(at).assign(&covariance.dot(&evidence.row(i)));
                variances.row_mut(at).assign(&covariance.diag());
                covariances += &covariance;
            }
            Ok(Self { means, variances, covariances })
        };
        let grain = (count / 64).max(32);
        parallel::map_reduce(0..count, grain, &of_some, &|a: Result<Self>, b| Ok(a?.joined(&b?)))
    }

    fn joined(self, other: &Self) -> Self {
        Self {
            means: concatenate![Axis(0), self.means, other.means],
            variances: concatenate![Axis(0), self.variances, other.variances],
            covariances: self.covariances + &other.covariances,
        }
    }
}

/// Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting.
fn invert(matrix: &mut [f64], size: usize) {
    let length = matrix.len() / size;
    let mut pivot = vec![0.0; length];
    vectorised!(for k in 0..size {
        let line = &matrix[k * length..][..length];
        let inverse = line[k].recip();
        pivot.iter_mut().zip(line).for_each(|(to, x)| *to = x * inverse);
        for line in matrix.chunks_exact_mut(length) {
            let factor = -line[k];
            for (to, from) in line.as_chunks_mut::<8>().0.iter_mut().zip(pivot.as_chunks::<8>().0) {
                let mut sums = *to;
                add_scaled(&mut sums, factor, from);
                *to = sums;
            }
            line[k] = factor * inverse;
        }
        pivot[k] = inverse;
        matrix[k * length..][..length].copy_from_slice(&pivot);
    });
}

#[test]
fn posteriors_solve_their_equations() {
    let wave = |(i, j): (usize, usize)| ((7 * i + 3 * j * j) as f64).sin();
    let factor = Array2::from_shape_fn((11, 11), wave);
    let prior = factor.dot(&factor.t()) + Array2::<f64>::eye(11);
    let evidence = Array2::from_shape_fn((70, 11), wave);
    let precisions = evidence.mapv(|x| x.max(0.0));
    let found =
        Posteriors::new(prior.view(), precisions.view(), evidence.view(), &Control::default());
    let Posteriors { means, variances, covariances } = found.unwrap();
    let close = |a: Array2<f64>, b: Array2<f64>| (a - b).iter().all(|gap| gap.abs() < 1e-10);
    assert!(close(means.dot(&prior) + &means * &precisions, evidence));
    // The trace of C (prior + diag(precisions)) is the size, for each vector.
    let trace = (&covariances * &prior).sum() + (variances * precisions).sum();
    approx::assert_relative_eq!(trace, 70.0 * 11.0, max_relative = 1e-12);
}
