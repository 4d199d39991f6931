//! From scores to memberships, for rows and columns alike.

use aligned_vec::{AVec, ConstAlign};
use matrix::random::stream;
use matrix::{simd, vectorised};
use pulp::{Simd, WithSimd};
use rand::RngExt;

/// A vector that starts on a cache line.
pub(crate) type Aligned<T> = AVec<T, ConstAlign<64>>;

pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Aligned<T> {
    let mut zeros = Aligned::with_capacity(64, len);
    zeros.resize(len, T::default());
    zeros
}

/// Single-precision rows are padded to whole vectors of the widest kind.
pub(crate) fn padded(len: usize) -> usize {
    len.next_multiple_of(16)
}

/// The label of an item whose membership is spread over several clusters.
pub(crate) const SPREAD: u32 = u32::MAX;

/// A score this far below the best has a share that single precision cannot add to 1.
const NEGLIGIBLE: f32 = -16.7;

/// The memberships of a few items.
///
/// Item `i` counts `weights[i]` times in cluster `labels[i]` or, if that is [`SPREAD`], in every
/// cluster by the shares that have replaced its scores.
pub(crate) struct Shares {
    pub labels: Vec<u32>,
    pub weights: Vec<f32>,
    pub scores: Aligned<f32>,
    pub stride: usize,
}

impl Shares {
    pub fn new() -> Self {
        Self { labels: Vec::new(), weights: Vec::new(), scores: zeros(0), stride: 16 }
    }

    /// Puts `items` items in cluster 0, with weight 1.
    pub fn reset(&mut self, items: usize) {
        self.labels.clear();
        self.labels.resize(items, 0);
        self.weights.clear();
        self.weights.resize(items, 1.0);
    }

    /// Sets each item's scores to `bias`, with padding that never wins.
    pub fn start_scores(&mut self, bias: &[f64]) {
        self.stride = padded(bias.len());
        self.scores.resize(self.labels.len() * self.stride, 0.0);
        let (first, rest) = self.scores.split_at_mut(self.stride);
        first.fill(f32::MIN);
        first.iter_mut().zip(bias).for_each(|(score, &bias)| *score = bias as f32);
        let (first, rest) = (first.as_chunks::<16>().0, rest.as_chunks_mut::<16>().0);
        vectorised!(rest.iter_mut().zip(first.iter().cycle()).for_each(|(to, from)| *to = *from));
    }

    #[inline(always)]
    pub fn scores_of(&self, item: usize) -> &[f32] {
        &self.scores[item * self.stride..][..self.stride]
    }

    /// Calls `visit` with each cluster in which the item has a weight, and that weight.
    #[inline(always)]
    pub fn for_each_share(&self, item: usize, mut visit: impl FnMut(usize, f32)) {
        match (self.labels[item], self.weights[item]) {
            (SPREAD, weight) => {
                let shares = self.scores_of(item).iter().enumerate();
                shares.filter(|(_, share)| **share > 0.0).for_each(|(k, s)| visit(k, s * weight));
            }
            (label, weight) => visit(label as usize, weight),
        }
    }

    /// Writes the memberships into a line of `clusters` zeros for each item.
    pub fn write(&self, out: &mut [f64], clusters: usize) {
        vectorised!(for (item, out) in out.chunks_exact_mut(clusters).enumerate() {
            match self.labels[item] {
                SPREAD => {
                    out.iter_mut().zip(self.scores_of(item)).for_each(|(o, &s)| *o = s.into())
                }
                label => out[label as usize] = 1.0,
            }
        });
    }

    pub fn pick_best(&mut self) {
        simd::arch().dispatch(PickBest(self));
    }

    /// Turns scores into their softmax, and returns the weighted total of the entropies.
    pub fn soften(&mut self) -> f64 {
        simd::arch().dispatch(Soften(self))
    }

    /// Draws each label from the softmax, keyed by the item's number from `first`.
    pub fn draw(&mut self, seed: u64, first: usize) {
        self.soften();
        for item in 0..self.labels.len() {
            if self.labels[item] == SPREAD {
                let mut rest: f32 = stream(seed, (first + item) as u64).random();
                let mut drawn = 0;
                self.for_each_share(item, |cluster, share| {
                    if rest >= 0.0 {
                        (drawn, rest) = (cluster, rest - share);
                    }
                });
                self.labels[item] = drawn as u32;
            }
        }
    }
}

#[inline(always)]
fn highest<S: Simd>(simd: S, scores: &[S::f32s]) -> S::f32s {
    let mut highest = scores[0];
    for &scores in &scores[1..] {
        highest = simd.max_f32s(highest, scores);
    }
    simd.splat_f32s(simd.reduce_max_f32s(highest))
}

/// Where `value` first stands. pulp 0.22's `first_true` counts from the wrong end on AVX-512.
#[inline(always)]
fn position<S: Simd>(simd: S, scores: &[S::f32s], value: S::f32s) -> u32 {
    let lanes: [f32; 16] = std::array::from_fn(|lane| lane as f32);
    let (mut positions, mut first) = (S::as_simd_f32s(&lanes).0[0], simd.splat_f32s(f32::MAX));
    for &scores in scores {
        let found = simd.equal_f32s(scores, value);
        first = simd.select_f32s(found, simd.min_f32s(first, positions), first);
        positions = simd.add_f32s(positions, simd.splat_f32s(S::F32_LANES as f32));
    }
    // Scores that are not numbers equal nothing.
    Some(simd.reduce_min_f32s(first)).filter(|&first| first < f32::MAX).unwrap_or(0.0) as u32
}

struct PickBest<'a>(&'a mut Shares);

impl WithSimd for PickBest<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Shares { labels, scores, stride, .. } = self.0;
        for (label, scores) in labels.iter_mut().zip(scores.chunks_exact(*stride)) {
            let scores = S::as_simd_f32s(scores).0;
            *label = position(simd, scores, highest(simd, scores));
        }
    }
}

struct Soften<'a>(&'a mut Shares);

impl WithSimd for Soften<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Shares { labels, weights, scores, stride } = self.0;
        let (zero, negligible) = (simd.splat_f32s(0.0), simd.splat_f32s(NEGLIGIBLE));
        let mut entropy = 0.0;
        for (item, scores) in scores.chunks_exact_mut(*stride).enumerate() {
            let scores = S::as_mut_simd_f32s(scores).0;
            let highest = highest(simd, scores);
            let best = position(simd, scores, highest);
            let (mut total, mut moment) = (zero, zero);
            for score in scores.iter_mut() {
                let gap = simd.max_f32s(simd.sub_f32s(*score, highest), negligible);
                *score =
                    simd.select_f32s(simd.greater_than_f32s(gap, negligible), exp(simd, gap), zero);
                total = simd.add_f32s(total, *score);
                moment = simd.mul_add_e_f32s(*score, gap, moment);
            }
            let total = simd.reduce_sum_f32s(total);
            if total <= 1.0 {
                labels[item] = best;
                continue;
            }
            labels[item] = SPREAD;
            let inverse = total.recip();
            for score in scores.iter_mut() {
                *score = simd.mul_f32s(*score, simd.splat_f32s(inverse));
            }
            let own = total.ln() - simd.reduce_sum_f32s(moment) * inverse;
            entropy += f64::from(weights[item] * own);
        }
        entropy
    }
}

/// `e^x` to single precision for `x` in `[-80, 0]`, as `2^n e^r` with `|r| <= ln(2) / 2`.
#[inline(always)]
fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    use std::f32::consts::{LN_2, LOG2_E};
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
    let rounder = simd.splat_f32s(12_582_912.0 + 127.0);
    let rounded = simd.mul_add_e_f32s(x, simd.splat_f32s(LOG2_E), rounder);
    let r = simd.mul_add_e_f32s(simd.sub_f32s(rounded, rounder), simd.splat_f32s(-LN_2), x);
    let mut series = simd.splat_f32s(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = simd.mul_add_e_f32s(series, r, simd.splat_f32s(coefficient));
    }
    let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(23));
    simd.mul_f32s(series, simd.transmute_f32s_u32s(power))
}
