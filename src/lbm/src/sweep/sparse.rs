//! The two products of a sweep, on a panel of rows that list their non-zero features.
//!
//! Weights and sums hold one padded line of clusters per feature.

use pulp::{Simd, WithSimd};

use crate::shares::{SPREAD, Shares};

/// Row `i` has `values[e]` at feature `features[e]`, for `e` in `offsets[i]..offsets[i + 1]`.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub offsets: &'a [usize],
    pub features: &'a [u32],
    pub values: &'a [f32],
}

impl Entries<'_> {
    #[inline(always)]
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let entries = self.offsets[row]..self.offsets[row + 1];
        let features = self.features[entries.clone()].iter().map(|&feature| feature as usize);
        features.zip(self.values[entries].iter().copied())
    }
}

/// `scores[i] += sum of value * weights[feature]` over the entries of row `i`.
pub struct Score<'a> {
    pub entries: Entries<'a>,
    pub weights: &'a [f32],
    pub shares: &'a mut Shares,
}

impl WithSimd for Score<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (vectors, mut at) = (self.shares.stride / S::F32_LANES, 0);
        while at < vectors {
            at += match vectors - at {
                8.. => self.strip::<S, 8>(simd, at),
                4.. => self.strip::<S, 4>(simd, at),
                3 => self.strip::<S, 3>(simd, at),
                2 => self.strip::<S, 2>(simd, at),
                _ => self.strip::<S, 1>(simd, at),
            };
        }
    }
}

impl Score<'_> {
    #[inline(always)]
    fn strip<S: Simd, const N: usize>(&mut self, simd: S, at: usize) -> usize {
        let vectors = self.shares.stride / S::F32_LANES;
        let weights = S::as_simd_f32s(self.weights).0;
        let scores = S::as_mut_simd_f32s(&mut self.shares.scores).0;
        for (row, scores) in scores.chunks_exact_mut(vectors).enumerate() {
            // Entries take turns at two sums, since each addition waits for the one before it.
            let (mut totals, mut others) = ([simd.splat_f32s(0.0); N], [simd.splat_f32s(0.0); N]);
            for (feature, value) in self.entries.row(row) {
                for (total, &w) in totals.iter_mut().zip(&weights[feature * vectors + at..][..N]) {
                    *total = simd.mul_add_e_f32s(simd.splat_f32s(value), w, *total);
                }
                if N <= 2 {
                    (totals, others) = (others, totals);
                }
            }
            for ((score, total), other) in scores[at..][..N].iter_mut().zip(totals).zip(others) {
                *score = simd.add_f32s(*score, simd.add_f32s(total, other));
            }
        }
        N
    }
}

/// [`Score`] for only the cluster that each row is in.
pub fn score_own(entries: Entries<'_>, weights: &[f32], shares: &mut Shares) {
    for (row, &label) in shares.labels.iter().enumerate() {
        let weights = &weights[label as usize..];
        let products =
            entries.row(row).map(|(feature, value)| value * weights[feature * shares.stride]);
        shares.scores[row * shares.stride + label as usize] += products.sum::<f32>();
    }
}

/// The clusters in one double-precision cache line.
pub const LINE: usize = 8;

/// `sums[feature, k] += value * (row i's weight in cluster k)` over the entries of each row.
pub struct Scatter<'a> {
    pub entries: Entries<'a>,
    pub shares: &'a Shares,
    /// Lines per feature.
    pub lines: usize,
    pub sums: &'a mut [f64],
}

impl WithSimd for Scatter<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { entries, shares, lines, sums } = self;
        let (sums, mut own) = (sums.as_chunks_mut::<LINE>().0, vec![(0, [0.0; LINE]); lines]);
        for (row, (&label, &weight)) in shares.labels.iter().zip(&shares.weights).enumerate() {
            let weight = f64::from(weight);
            if label != SPREAD {
                let (line, lane) = (label as usize / LINE, label as usize % LINE);
                for (feature, value) in entries.row(row) {
                    sums[feature * lines + line][lane] += weight * f64::from(value);
                }
                continue;
            }
            // Only the lines that hold a share are touched.
            let mut active = 0;
            for (line, shares) in
                shares.scores_of(row).as_chunks::<LINE>().0[..lines].iter().enumerate()
            {
                let mut weighted = [0.0; LINE];
                weighted
                    .iter_mut()
                    .zip(shares)
                    .for_each(|(w, &share)| *w = weight * f64::from(share));
                own[active] = (line, weighted);
                active +=
                    usize::from(shares.iter().fold(0, |bits, share| bits | share.to_bits()) != 0);
            }
            match own[..active] {
                [only] => add_lines(simd, entries.row(row), &[only], lines, sums),
                [first, second] => add_lines(simd, entries.row(row), &[first, second], lines, sums),
                ref all => add_lines(simd, entries.row(row), all, lines, sums),
            }
        }
    }
}

#[inline(always)]
fn add_lines<S: Simd>(
    simd: S,
    entries: impl Iterator<Item = (usize, f32)>,
    own: &[(usize, [f64; LINE])],
    lines: usize,
    sums: &mut [[f64; LINE]],
) {
    for (feature, value) in entries {
        for (line, shares) in own {
            let sums = S::as_mut_simd_f64s(&mut sums[feature * lines + line]).0;
            for (sum, &share) in sums.iter_mut().zip(S::as_simd_f64s(shares).0) {
                *sum = simd.mul_add_e_f64s(simd.splat_f64s(value.into()), share, *sum);
            }
        }
    }
}
