//! The histogram of two crossings' differences, and its crowded windows at every resolution.

use matrix::parallel;
use matrix::random::Generator;
use rand::RngExt;

use super::background::Background;
use super::seeds::Seed;
use crate::state::grid::{Axis, LANES};
use matrix::simd::{Lanes, ROUNDER, Simd, with_simd};

/// Standardised differences are squashed to within this of zero.
const REACH: f32 = 4.0;
/// The resolution at which the differences' usual distribution is estimated.
const POOLED_BINS: usize = 64;
/// A window is this many bins wide.
const WINDOW: usize = 3;
/// The lines on which a pair is screened for correlation.
const HEAD: usize = 512;

/// What the histograms of all pairs share.
///
/// Histograms are stacked as in a binary heap: the one of `b` bins lies at `b..2 b`, for every
/// power of two from [`LANES`] to `bins`. A window has the position of its first bin.
pub struct Scan {
    axis: Axis,
    /// For each crossing, its ordinary residuals, padded with NaN, and their robust variance.
    strips: Vec<Vec<f32>>,
    variances: Vec<f32>,
    bins: usize,
    /// The root of the share expected in each window.
    expected: Vec<f32>,
}

/// Fills the coarser histograms of a stack from its finest.
#[inline(always)]
fn coarsen(stack: &mut [f32], mut bins: usize) {
    while bins > LANES {
        let (coarse, fine) = stack.split_at_mut(bins);
        for (count, [a, b]) in coarse[bins / 2..].iter_mut().zip(fine.as_chunks().0) {
            *count = a + b;
        }
        bins /= 2;
    }
}

impl Scan {
    pub fn new(background: &Background, axis: Axis, random: &mut Generator) -> Self {
        let (shape, effects, across) = (background.shape(), &background.effects, axis.other());
        let strips = parallel::map(0..shape[across], |crossing| {
            let (cells, level) =
                (background.ordinary.line(across, crossing), effects.level[across][crossing]);
            let mut strip = vec![f32::NAN; cells.len().next_multiple_of(LANES)];
            strip.iter_mut().zip(cells).for_each(|(residual, x)| *residual = x - level);
            strip
        });
        let usual =
            effects.spread[axis].iter().map(|spread| spread.ln()).sum::<f32>() / shape[axis] as f32;
        let variances =
            effects.spread[across].iter().map(|spread| (spread * usual.exp()).powi(2)).collect();
        let bins = shape[axis].next_power_of_two().clamp(POOLED_BINS, 2048);
        let mut scan = Self { axis, strips, variances, bins, expected: Vec::new() };
        scan.expected = scan.pool(random);
        scan
    }

    /// What to expect of each window, from random pairs.
    fn pool(&self, random: &mut Generator) -> Vec<f32> {
        let (mut histogram, mut pooled) = (Histogram::new(self), [0.5; POOLED_BINS]);
        let (width, merged) = (self.strips.len(), self.bins / POOLED_BINS);
        for _ in 0..(2 * width).clamp(32, 128) {
            let first = random.random_range(0..width);
            let pair = [first, (first + random.random_range(1..width.max(2))) % width];
            with_simd!(simd => histogram.count(simd, pair));
            for (at, counts) in histogram.counts[..self.bins].chunks(merged).enumerate() {
                let count = counts.iter().sum::<i32>() as f32;
                pooled[at] += count;
                pooled[POOLED_BINS - 1 - at] += count;
            }
        }
        let total = pooled.iter().sum::<f32>() * merged as f32;
        let mut shares = vec![0.0; self.bins];
        shares.extend((0..self.bins).map(|bin| {
            let at =
                ((bin as f32 + 0.5) / merged as f32 - 0.5).clamp(0.0, POOLED_BINS as f32 - 1.001);
            (pooled[at as usize] * (1.0 - at.fract()) + pooled[at as usize + 1] * at.fract())
                / total
        }));
        coarsen(&mut shares, self.bins);
        let root = |at: usize| match at >= LANES && at.ilog2() == (at + WINDOW - 1).ilog2() {
            true => shares[at..at + WINDOW].iter().sum::<f32>().sqrt(),
            false => f32::INFINITY,
        };
        (0..2 * self.bins).map(root).collect()
    }

    /// The spread of a pair's differences: that of independent crossings, unless they clearly correlate.
    #[inline(always)]
    fn scale<S: Simd>(&self, simd: S, pair: [usize; 2]) -> f32 {
        let (variance, length) =
            (self.variances[pair[0]] + self.variances[pair[1]], self.strips[0].len());
        let mut correlation = self.clear_correlation(simd, pair, variance, length.min(HEAD));
        if correlation != 0.0 && length > HEAD {
            correlation = self.clear_correlation(simd, pair, variance, length);
        }
        (variance * (1.0 - (1.2 * correlation).clamp(-0.95, 0.95))).sqrt()
    }

    /// A robust correlation over the first lines, less what chance could explain.
    #[inline(always)]
    fn clear_correlation<S: Simd>(
        &self,
        simd: S,
        pair: [usize; 2],
        variance: f32,
        length: usize,
    ) -> f32 {
        let (a, b) = (&self.strips[pair[0]], &self.strips[pair[1]]);
        let [mut product, mut both] = [Lanes::splat(simd, 0.0); 2];
        for first in (0..length).step_by(LANES) {
            let (a, b) = (Lanes::load(simd, a, first), Lanes::load(simd, b, first));
            let (apart, together) = (
                (a - b).squared().at_most(4.0 * variance),
                (a + b).squared().at_most(4.0 * variance),
            );
            product += together - apart;
            both += (a + b).if_specified(together + apart);
        }
        let correlation = product.total() / (both.total() + f32::MIN_POSITIVE);
        (correlation.abs() - 3.0 / (length as f32).sqrt()).max(0.0).copysign(correlation)
    }
}

pub struct Histogram<'a> {
    scan: &'a Scan,
    positions: Vec<[u16; LANES]>,
    /// One count for each of the finest bins, and one for missing differences.
    counts: Vec<i32>,
    stack: Vec<f32>,
    strengths: Vec<f32>,
}

impl<'a> Histogram<'a> {
    pub fn new(scan: &'a Scan) -> Self {
        Self {
            scan,
            positions: vec![[0; LANES]; scan.strips[0].len() / LANES],
            counts: vec![0; scan.bins + 1],
            stack: vec![0.0; 2 * scan.bins + WINDOW],
            strengths: vec![f32::MIN; 2 * scan.bins],
        }
    }

    /// Counts a pair's differences, and returns the scale by which they were standardised.
    #[inline(always)]
    fn count<S: Simd>(&mut self, simd: S, pair: [usize; 2]) -> f32 {
        let [a, b] = pair.map(|crossing| self.scan.strips[crossing].as_chunks().0);
        let (scale, bins) = (self.scan.scale(simd, pair), self.scan.bins as f32);
        for ((positions, a), b) in self.positions.iter_mut().zip(a).zip(b) {
            let difference = Lanes::new(simd, *a) - Lanes::new(simd, *b);
            let squashed = difference / (difference.squared() + (REACH * scale).powi(2)).sqrt();
            let bin = (squashed + 1.0) * (0.4999 * bins) - 0.49;
            *positions = (bin.at_most(bins) + ROUNDER).rounded();
        }
        self.counts.fill(0);
        self.positions
            .as_flattened()
            .iter()
            .for_each(|&position| self.counts[usize::from(position)] += 1);
        scale
    }

    /// Adds to `seeds` a pair's `wanted` strongest windows that do not overlap.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        pair: [usize; 2],
        wanted: usize,
        seeds: &mut Vec<Seed>,
    ) {
        let (scale, bins) = (self.count(simd, pair), self.scan.bins);
        let root = ((self.positions.len() * LANES) as f32 - self.counts[bins] as f32).sqrt();
        self.stack[bins..2 * bins]
            .iter_mut()
            .zip(&self.counts)
            .for_each(|(total, &count)| *total = count as f32);
        coarsen(&mut self.stack, bins);
        for first in (LANES..2 * bins).step_by(LANES) {
            let count = Lanes::load(simd, &self.stack, first)
                + Lanes::load(simd, &self.stack, first + 1)
                + Lanes::load(simd, &self.stack, first + 2);
            let surplus = ((count - 0.5).sqrt()
                - Lanes::load(simd, &self.scan.expected, first) * root)
                .at_least(0.0);
            // About the Poisson log-likelihood ratio, less the cost of naming the window.
            (surplus.squared() * 2.0 - 0.7 * first.ilog2() as f32)
                .store(&mut self.strengths, first);
        }
        for remaining in (0..wanted).rev() {
            let (strength, at) = self.strongest(simd);
            let excess = self.stack[at..at + WINDOW].iter().sum::<f32>()
                - (root * self.scan.expected[at]).powi(2);
            if strength == f32::MIN || excess < 1.5 || excess.is_nan() {
                return;
            }
            let resolution = 1 << at.ilog2();
            let edges =
                [at, at + WINDOW].map(|edge| (edge - resolution) as f32 / resolution as f32);
            let [low, high] = edges.map(|edge| {
                let squashed = (2.0 * edge - 1.0).clamp(-0.98, 0.98);
                scale * REACH * squashed / (1.0 - squashed * squashed).sqrt()
            });
            seeds.push(Seed {
                strength,
                axis: self.scan.axis,
                pair,
                difference: low.midpoint(high),
                width: high - low,
                excess,
            });
            if remaining > 0 {
                self.rule_out(edges);
            }
        }
    }

    #[inline(always)]
    fn strongest<S: Simd>(&self, simd: S) -> (f32, usize) {
        let (mut best, mut place) = (Lanes::splat(simd, f32::MIN), Lanes::splat(simd, 0.0));
        for first in (LANES..self.strengths.len()).step_by(LANES) {
            let strength = Lanes::load(simd, &self.strengths, first);
            (best, place) = (strength.at_least(best), strength.if_above(best, first as f32, place));
        }
        let lane =
            (1..LANES).fold(0, |lane, l| if best.values[l] > best.values[lane] { l } else { lane });
        (best.values[lane], place.values[lane] as usize + lane)
    }

    /// Rules out the windows, at every resolution, whose middle bin touches a range.
    fn rule_out(&mut self, edges: [f32; 2]) {
        for resolution in (LANES.ilog2()..=self.scan.bins.ilog2()).map(|power| 1 << power) {
            let [low, high] = edges.map(|edge| (edge * resolution as f32) as usize);
            self.strengths[resolution..][low.saturating_sub(1)..high.min(resolution)]
                .fill(f32::MIN);
        }
    }
}
