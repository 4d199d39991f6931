//! From scores to memberships, for rows and columns alike.

use aligned_vec::{AVec, ConstAlign};
use matrix::random::stream;
use matrix::simd::{self, exp};
use matrix::{memory, vectorised};
use pulp::{Simd, WithSimd};
use rand::RngExt;

use crate::columns::Pick;
use crate::known::entropy;

/// A vector that starts on a cache line.
pub(crate) type Aligned<T> = AVec<T, ConstAlign<64>>;

pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Aligned<T> {
    let mut zeros = Aligned::with_capacity(64, len);
    memory::prefer_huge_pages(zeros.as_ptr(), len);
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
    /// Whether some item has had no finite score. It was put in cluster 0.
    pub overflowed: bool,
}

impl Shares {
    pub fn new() -> Self {
        Self {
            labels: Vec::new(),
            weights: Vec::new(),
            scores: zeros(0),
            stride: 16,
            overflowed: false,
        }
    }

    /// Puts `items` items in cluster 0, with weight 1.
    pub fn reset(&mut self, items: usize) {
        self.labels.clear();
        self.labels.resize(items, 0);
        self.weights.clear();
        self.weights.resize(items, 1.0);
    }

    /// The same items, with scores of zero.
    pub fn unscored(&self) -> Self {
        let (labels, weights) = (self.labels.clone(), self.weights.clone());
        Self { labels, weights, scores: zeros(self.scores.len()), ..*self }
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

    /// Gives these items these labels and this weight, and returns the entropy that they had.
    pub fn pin(&mut self, known: impl Iterator<Item = (usize, u32)>, weight: f32) -> f64 {
        let mut lost = 0.0;
        for (item, label) in known {
            if std::mem::replace(&mut self.labels[item], label) == SPREAD {
                let shares = self.scores_of(item).iter().map(|&share| share.into());
                lost += f64::from(self.weights[item]) * entropy(shares);
            }
            self.weights[item] = weight;
        }
        lost
    }

    /// Turns scores into memberships, for items numbered from `first`, and returns their entropy.
    pub fn assign(&mut self, pick: Pick, first: usize) -> f64 {
        match pick {
            Pick::Best => self.pick_best(),
            Pick::Draw(seed) => self.draw(seed, first),
            Pick::Soft => return self.soften(),
        }
        0.0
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

/// The highest score in every lane, unless it is infinite, not a number, or the padding's.
#[inline(always)]
fn highest<S: Simd>(simd: S, scores: &[S::f32s]) -> Option<S::f32s> {
    let mut highest = scores[0];
    for &scores in &scores[1..] {
        highest = simd.max_f32s(highest, scores);
    }
    let highest = simd.reduce_max_f32s(highest);
    if highest.abs() < f32::MAX { Some(simd.splat_f32s(highest)) } else { None }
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
    simd.reduce_min_f32s(first) as u32
}

struct PickBest<'a>(&'a mut Shares);

impl WithSimd for PickBest<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Shares { labels, scores, stride, overflowed, .. } = self.0;
        for (label, scores) in labels.iter_mut().zip(scores.chunks_exact(*stride)) {
            let scores = S::as_simd_f32s(scores).0;
            let Some(highest) = highest(simd, scores) else {
                (*label, *overflowed) = (0, true);
                continue;
            };
            *label = position(simd, scores, highest);
        }
    }
}

struct Soften<'a>(&'a mut Shares);

impl WithSimd for Soften<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Shares { labels, weights, scores, stride, overflowed } = self.0;
        let (zero, negligible) = (simd.splat_f32s(0.0), simd.splat_f32s(NEGLIGIBLE));
        // Each step is a loop over all the items, whose reductions can then overlap.
        for scores in scores.chunks_exact_mut(*stride) {
            let scores = S::as_mut_simd_f32s(scores).0;
            let Some(highest) = highest(simd, scores) else {
                scores.fill(negligible);
                pulp::bytemuck::cast_slice_mut::<_, f32>(scores)[0] = 0.0;
                *overflowed = true;
                continue;
            };
            for score in scores {
                *score = simd.max_f32s(simd.sub_f32s(*score, highest), negligible);
            }
        }
        let mut sums = vec![[0.0; 2]; labels.len()];
        for (sums, gaps) in sums.iter_mut().zip(scores.chunks_exact_mut(*stride)) {
            let (mut total, mut moment) = (zero, zero);
            for place in S::as_mut_simd_f32s(gaps).0 {
                let gap = *place;
                *place =
                    simd.select_f32s(simd.greater_than_f32s(gap, negligible), exp(simd, gap), zero);
                total = simd.add_f32s(total, *place);
                moment = simd.mul_add_e_f32s(*place, gap, moment);
            }
            *sums = [simd.reduce_sum_f32s(total), simd.reduce_sum_f32s(moment)];
        }
        let mut entropy = 0.0;
        for (item, (shares, [total, moment])) in
            scores.chunks_exact_mut(*stride).zip(sums).enumerate()
        {
            let shares = S::as_mut_simd_f32s(shares).0;
            if total <= 1.0 {
                labels[item] = position(simd, shares, simd.splat_f32s(1.0));
                continue;
            }
            labels[item] = SPREAD;
            let inverse = total.recip();
            for share in shares {
                *share = simd.mul_f32s(*share, simd.splat_f32s(inverse));
            }
            entropy += f64::from(weights[item] * (total.ln() - moment * inverse));
        }
        entropy
    }
}
