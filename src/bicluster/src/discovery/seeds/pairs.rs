//! On two columns of a coherent pattern, its rows all differ by about the same amount. So look, in
//! each pair of columns, for a window of differences that holds unusually many rows.
//!
//! Histograms are stacked as in a binary heap: the one of `b` bins lies at `b..2 b`, for every
//! power of two from [`LANES`] up. A window has the position of its first bin.

use std::f32::consts::LN_2;

use matrix::random::Generator;
use matrix::simd::{LANES, Lanes, ROUNDER, Simd, with_simd};
use matrix::{Control, Result, parallel};
use rand::seq::index::sample;

use crate::state::grid::{Axis, Grid};
use crate::statistics::{keep_best, mean};

pub const MAX_SEEDS: usize = 1024;
/// Differences are squashed into `(-1, 1)`, at a scale of this many times their mean size.
const REACH: f32 = 5.0;
/// The resolution at which the differences' usual distribution is estimated.
const POOLED_BINS: usize = 64;
/// A window is this many bins wide.
const WINDOW: usize = 3;

#[derive(Clone, Copy)]
pub struct Pair {
    pub strength: f32,
    /// The axis of the lines that the window holds; `crossings` lie on the other.
    pub axis: Axis,
    pub crossings: [usize; 2],
    /// The centre and width of the window, and the lines that it holds beyond those expected.
    pub difference: f32,
    pub width: f32,
    pub excess: f32,
}

struct Scan {
    axis: Axis,
    /// Each crossing's values, padded with NaN.
    strips: Vec<Vec<f32>>,
    /// The scale at which differences are squashed.
    scale: f32,
    bins: usize,
    /// The root of the share of lines expected in each window.
    expected: Vec<f32>,
}

/// The strongest windows along `axis`, strongest first. Each crossing meets at most twice
/// `partners` others.
pub fn pairs(
    values: &Grid<f32>,
    axis: Axis,
    partners: usize,
    random: &mut Generator,
    control: &Control,
) -> Result<Vec<Pair>> {
    if partners == 0 {
        return Ok(Vec::new());
    }
    let (scan, width) = (Scan::new(values, axis), values.shape[axis.other()]);
    // Each crossing meets the one `shift` places on, for some or all of the possible shifts.
    let shifts = sample(random, width / 2, partners.min(width / 2)).into_vec();
    let found = parallel::try_map(0..width, control, |first| {
        let shifts = if control.out_of_time() { &[] } else { &shifts[..] };
        let (mut pairs, mut histogram) = (Vec::new(), Histogram::new(&scan));
        for shift in shifts.iter().map(|shift| shift + 1) {
            if 2 * shift < width || first < shift {
                let crossings = [first, (first + shift) % width];
                pairs.extend(with_simd!(simd => histogram.search(simd, crossings)));
            }
        }
        pairs
    })?;
    let mut pairs = found.concat();
    keep_best(&mut pairs, MAX_SEEDS, |pair| pair.strength);
    Ok(pairs)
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
    fn new(values: &Grid<f32>, axis: Axis) -> Self {
        let (length, width) = (values.shape[axis], values.shape[axis.other()]);
        let strips = parallel::map(0..width, |crossing| {
            let mut strip = values.line(axis.other(), crossing).to_vec();
            strip.resize(length.next_multiple_of(LANES), f32::NAN);
            strip
        });
        let usual: Vec<_> =
            (0..width.min(128)).map(|first| [first, (first + width.div_ceil(2)) % width]).collect();
        let sizes =
            |&[a, b]: &[usize; 2]| strips[a].iter().zip(&strips[b]).map(|(a, b)| (a - b).abs());
        let scale = REACH * mean(usual.iter().flat_map(sizes)).max(f32::MIN_POSITIVE);
        let bins = length.next_power_of_two().clamp(POOLED_BINS, 2048);
        let mut scan = Self { axis, strips, scale, bins, expected: Vec::new() };
        let (mut histogram, mut pooled) = (Histogram::new(&scan), [0.5; POOLED_BINS]);
        for crossings in usual {
            with_simd!(simd => histogram.count(simd, crossings));
            for (at, count) in histogram.stack[POOLED_BINS..2 * POOLED_BINS].iter().enumerate() {
                pooled[at] += count;
                pooled[POOLED_BINS - 1 - at] += count;
            }
        }
        let mut stack = histogram.stack;
        let (merged, total) = ((bins / POOLED_BINS) as f32, pooled.iter().sum::<f32>());
        for (bin, share) in stack[bins..2 * bins].iter_mut().enumerate() {
            let at = ((bin as f32 + 0.5) / merged - 0.5).clamp(0.0, POOLED_BINS as f32 - 1.001);
            let (left, right) = (pooled[at as usize], pooled[at as usize + 1]);
            *share = (left + (right - left) * at.fract()) / (total * merged);
        }
        coarsen(&mut stack, bins);
        let root = |at: usize| match at >= LANES && at.ilog2() == (at + WINDOW - 1).ilog2() {
            true => stack[at..at + WINDOW].iter().sum::<f32>().sqrt(),
            false => f32::INFINITY,
        };
        scan.expected = (0..2 * bins).map(root).collect();
        scan
    }
}

struct Histogram<'a> {
    scan: &'a Scan,
    positions: Vec<[u16; LANES]>,
    /// One count for each of the finest bins, and one for missing differences.
    counts: Vec<i32>,
    stack: Vec<f32>,
}

impl<'a> Histogram<'a> {
    fn new(scan: &'a Scan) -> Self {
        let (counts, stack) = (vec![0; scan.bins + 1], vec![0.0; 2 * scan.bins + WINDOW]);
        Self { scan, positions: vec![[0; LANES]; scan.strips[0].len() / LANES], counts, stack }
    }

    /// Stacks the histograms of a pair's differences. Returns their number.
    #[inline(always)]
    fn count<S: Simd>(&mut self, simd: S, crossings: [usize; 2]) -> f32 {
        let &Scan { scale, bins, ref strips, .. } = self.scan;
        let [a, b] = crossings.map(|crossing| strips[crossing].as_chunks().0);
        for ((positions, a), b) in self.positions.iter_mut().zip(a).zip(b) {
            let difference = Lanes::new(simd, *a) - Lanes::new(simd, *b);
            let squashed = difference / (difference.squared() + scale * scale).sqrt();
            let bin = (squashed + 1.0) * (0.4999 * bins as f32) - 0.49;
            *positions = (bin.at_most(bins as f32) + ROUNDER).rounded();
        }
        self.counts.fill(0);
        self.positions.as_flattened().iter().for_each(|&at| self.counts[usize::from(at)] += 1);
        let finest = self.stack[bins..2 * bins].iter_mut();
        finest.zip(&self.counts).for_each(|(total, &count)| *total = count as f32);
        coarsen(&mut self.stack, bins);
        (self.positions.as_flattened().len() - self.counts[bins] as usize) as f32
    }

    /// A pair's strongest window, if it holds a few more lines than expected.
    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, crossings: [usize; 2]) -> Option<Pair> {
        let (lines, &Scan { axis, scale, .. }) = (self.count(simd, crossings), self.scan);
        let (strength, at) = self.strongest(simd, lines.sqrt());
        let count = self.stack[at..at + WINDOW].iter().sum::<f32>();
        let excess = count - lines * self.scan.expected[at].powi(2);
        let [low, high] = [at, at + WINDOW].map(|edge| {
            let squashed = (2.0 * edge as f32 / (1 << at.ilog2()) as f32 - 3.0).clamp(-0.98, 0.98);
            scale * squashed / (1.0 - squashed * squashed).sqrt()
        });
        let (difference, width) = (low.midpoint(high), high - low);
        (excess >= 1.5).then_some(Pair { strength, axis, crossings, difference, width, excess })
    }

    /// The window with the highest Poisson log-likelihood ratio, about `2 (root count - root
    /// expected)^2`, less `ln 2` for each doubling of the number of windows.
    #[inline(always)]
    fn strongest<S: Simd>(&self, simd: S, root: f32) -> (f32, usize) {
        let (mut best, mut place) = (Lanes::splat(simd, f32::MIN), Lanes::splat(simd, 0.0));
        for first in (LANES..2 * self.scan.bins).step_by(LANES) {
            let mut count = Lanes::splat(simd, -0.5);
            for bin in first..first + WINDOW {
                count += Lanes::load(simd, &self.stack, bin);
            }
            let surplus = count.sqrt() - Lanes::load(simd, &self.scan.expected, first) * root;
            let strength = surplus.at_least(0.0).squared() * 2.0 - LN_2 * first.ilog2() as f32;
            (best, place) = (strength.at_least(best), strength.if_above(best, first as f32, place));
        }
        let lane = (1..LANES).fold(0, |a, b| if best.values[b] > best.values[a] { b } else { a });
        (best.values[lane], place.values[lane] as usize + lane)
    }
}
