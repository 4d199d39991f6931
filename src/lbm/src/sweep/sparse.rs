//! The two products of a sweep, on a panel of rows that list their non-zero features.
//!
//! Weights and sums hold one padded line of clusters per feature.

use std::ops::{AddAssign, Mul};

use matrix::{simd, vectorised};
use pulp::{Simd, WithSimd};

use crate::shares::{SPREAD, Shares, padded};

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

/// The length of a line of weights. Short lines keep more features in the nearest cache.
pub fn weights_line(clusters: usize) -> usize {
    if clusters <= 8 { sums_line(clusters) } else { padded(clusters) }
}

/// The length of a line of sums.
pub fn sums_line(clusters: usize) -> usize {
    if clusters <= 4 { 4 } else { clusters.next_multiple_of(8) }
}

/// `scores[i] += sum of value * weights[feature]` over the entries of row `i`.
///
/// With `assigned_only`, just the cluster that each row is in is sure of its score.
pub fn score(
    entries: Entries<'_>,
    weights: &[f32],
    clusters: usize,
    assigned_only: bool,
    shares: &mut Shares,
) {
    match weights_line(clusters) {
        4 => vectorised!(score_short::<4>(entries, weights, shares)),
        8 => vectorised!(score_short::<8>(entries, weights, shares)),
        _ if assigned_only => score_assigned(entries, weights, shares),
        _ => simd::arch().dispatch(Score { entries, weights, shares }),
    }
}

#[inline(always)]
fn score_short<const N: usize>(entries: Entries<'_>, weights: &[f32], shares: &mut Shares) {
    let weights = weights.as_chunks::<N>().0;
    for (row, scores) in shares.scores.chunks_exact_mut(shares.stride).enumerate() {
        // Entries take turns at two sums, since each addition waits for the one before it.
        let (mut totals, mut others) = ([0.0; N], [0.0; N]);
        for (feature, value) in entries.row(row) {
            (totals, others) = (others, add_scaled(totals, value, weights[feature]));
        }
        let scores = &mut scores.as_chunks_mut::<N>().0[0];
        *scores = add_scaled(*scores, 1.0, add_scaled(totals, 1.0, others));
    }
}

/// `totals + scale * terms`, on whole arrays so that it compiles to vector instructions.
#[inline(always)]
fn add_scaled<T, const N: usize>(mut totals: [T; N], scale: T, terms: [T; N]) -> [T; N]
where
    T: Copy + AddAssign + Mul<Output = T>,
{
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += scale * term);
    totals
}

struct Score<'a> {
    entries: Entries<'a>,
    weights: &'a [f32],
    shares: &'a mut Shares,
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
            // Two sums, as in `score_short`.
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

fn score_assigned(entries: Entries<'_>, weights: &[f32], shares: &mut Shares) {
    for (row, &label) in shares.labels.iter().enumerate() {
        let weights = &weights[label as usize..];
        let products =
            entries.row(row).map(|(feature, value)| value * weights[feature * shares.stride]);
        shares.scores[row * shares.stride + label as usize] += products.sum::<f32>();
    }
}

/// `sums[feature, k] += value * (row i's weight in cluster k)` over the entries of each row.
pub fn scatter(entries: Entries<'_>, shares: &Shares, clusters: usize, sums: &mut [f64]) {
    match sums_line(clusters) {
        4 => vectorised!(scatter_pieces::<4>(entries, shares, 1, sums)),
        8 => vectorised!(scatter_pieces::<8>(entries, shares, 1, sums)),
        line => vectorised!(scatter_pieces::<8>(entries, shares, line / 8, sums)),
    }
}

/// [`scatter`] for lines of so many `pieces` of `N` clusters.
#[inline(always)]
fn scatter_pieces<const N: usize>(
    entries: Entries<'_>,
    shares: &Shares,
    pieces: usize,
    sums: &mut [f64],
) {
    let (sums, mut held) = (sums.as_chunks_mut::<N>().0, vec![(0, [0.0; N]); pieces]);
    for (row, (&label, &weight)) in shares.labels.iter().zip(&shares.weights).enumerate() {
        let weight = f64::from(weight);
        if label != SPREAD {
            let (piece, lane) = (label as usize / N, label as usize % N);
            for (feature, value) in entries.row(row) {
                sums[feature * pieces + piece][lane] += weight * f64::from(value);
            }
            continue;
        }
        // Only the pieces that hold a share are touched.
        let mut count = 0;
        for (piece, shares) in shares.scores_of(row).as_chunks::<N>().0[..pieces].iter().enumerate()
        {
            let mut weighted = [0.0; N];
            weighted.iter_mut().zip(shares).for_each(|(w, &share)| *w = weight * f64::from(share));
            held[count] = (piece, weighted);
            count += usize::from(shares.iter().fold(0, |bits, share| bits | share.to_bits()) != 0);
        }
        match held[..count] {
            [only] => add_pieces(entries.row(row), &[only], pieces, sums),
            [first, second] => add_pieces(entries.row(row), &[first, second], pieces, sums),
            ref all => add_pieces(entries.row(row), all, pieces, sums),
        }
    }
}

#[inline(always)]
fn add_pieces<const N: usize>(
    entries: impl Iterator<Item = (usize, f32)>,
    held: &[(usize, [f64; N])],
    pieces: usize,
    sums: &mut [[f64; N]],
) {
    for (feature, value) in entries {
        for &(piece, shares) in held {
            let sums = &mut sums[feature * pieces + piece];
            *sums = add_scaled(*sums, value.into(), shares);
        }
    }
}
