//! The two products of a sweep, on a panel of dense rows.
//!
//! A row is `length` features. Weights and sums hold one such row per cluster.

use matrix::algebra::dot;
use pulp::{Simd, WithSimd};

use crate::shares::Shares;

/// `scores[i, k] += features[i] . weights[k]`, in tiles of rows by clusters that fill the registers.
pub struct Score<'a> {
    pub features: &'a [f32],
    pub weights: &'a [f32],
    pub length: usize,
    pub shares: &'a mut Shares,
}

/// The features that one tile reads at a time, so that its rows stay in the first-level cache.
const SPAN: usize = 1024;

impl WithSimd for Score<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, clusters) = (self.shares.labels.len(), self.weights.len() / self.length);
        for start in (0..self.length).step_by(SPAN) {
            for row in (0..rows).step_by(3) {
                for cluster in (0..clusters).step_by(4) {
                    match clusters - cluster {
                        1 => self.tile::<S, 1>(simd, start, row, cluster),
                        2 => self.tile::<S, 2>(simd, start, row, cluster),
                        _ => self.tile::<S, 4>(simd, start, row, cluster),
                    }
                }
            }
        }
    }
}

impl Score<'_> {
    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&mut self, simd: S, start: usize, row: usize, cluster: usize) {
        let (rows, clusters) = (self.shares.labels.len(), self.weights.len() / self.length);
        let vectors = SPAN.min(self.length - start) / S::F32_LANES;
        // A tile that overhangs repeats the last line, and drops the result.
        let mut x: [&[S::f32s]; 3] = [&[]; 3];
        for (i, x) in x.iter_mut().enumerate() {
            let line = &self.features[(row + i).min(rows - 1) * self.length + start..];
            *x = &S::as_simd_f32s(line).0[..vectors];
        }
        let mut w: [&[S::f32s]; N] = [&[]; N];
        for (k, w) in w.iter_mut().enumerate() {
            let line = &self.weights[(cluster + k).min(clusters - 1) * self.length + start..];
            *w = &S::as_simd_f32s(line).0[..vectors];
        }
        let mut dots = [[simd.splat_f32s(0.0); N]; 3];
        for at in 0..vectors {
            for (dots, x) in dots.iter_mut().zip(x) {
                for (dot, w) in dots.iter_mut().zip(w) {
                    *dot = simd.mul_add_e_f32s(x[at], w[at], *dot);
                }
            }
        }
        let mut sums = [[0.0; N]; 3];
        for (sum, &dot) in sums.as_flattened_mut().iter_mut().zip(dots.as_flattened()) {
            *sum = simd.reduce_sum_f32s(dot);
        }
        for (i, sums) in (row..rows).zip(sums) {
            let scores = &mut self.shares.scores[i * self.shares.stride..][cluster..clusters];
            scores.iter_mut().zip(sums).for_each(|(score, sum)| *score += sum);
        }
    }

    /// Only the score of the cluster that each row is in.
    pub fn assigned(self) {
        let Self { features, weights, length, shares } = self;
        let rows = features.chunks_exact(length).zip(shares.scores.chunks_exact_mut(shares.stride));
        for ((features, scores), &label) in rows.zip(&shares.labels) {
            scores[label as usize] += dot(features, &weights[label as usize * length..][..length]);
        }
    }
}

/// `sums[k] += sum of weight * features[i]` over the `(i, weight)` in `members[k]`.
pub struct Gather<'a> {
    pub features: &'a [f32],
    pub length: usize,
    pub members: &'a [Vec<(usize, f32)>],
    pub sums: &'a mut [f64],
}

impl WithSimd for Gather<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (vectors, mut at) = (self.length / S::F32_LANES, 0);
        while at < vectors {
            at += match vectors - at {
                8.. => self.strip::<S, 8>(simd, at),
                4.. => self.strip::<S, 4>(simd, at),
                _ => self.strip::<S, 1>(simd, at),
            };
        }
    }
}

impl Gather<'_> {
    #[inline(always)]
    fn strip<S: Simd, const N: usize>(&mut self, simd: S, at: usize) -> usize {
        let (features, vectors) = (S::as_simd_f32s(self.features).0, self.length / S::F32_LANES);
        for (members, sums) in self.members.iter().zip(self.sums.chunks_exact_mut(self.length)) {
            if members.is_empty() {
                continue;
            }
            let mut totals = [simd.splat_f32s(0.0); N];
            for &(row, weight) in members {
                for (total, &x) in totals.iter_mut().zip(&features[row * vectors + at..][..N]) {
                    *total = simd.mul_add_e_f32s(simd.splat_f32s(weight), x, *total);
                }
            }
            let totals: &[f32] = pulp::bytemuck::cast_slice(&totals);
            let sums = &mut sums[at * S::F32_LANES..][..totals.len()];
            sums.iter_mut().zip(totals).for_each(|(sum, &total)| *sum += f64::from(total));
        }
        N
    }
}
