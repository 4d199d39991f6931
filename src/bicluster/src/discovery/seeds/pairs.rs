//! On two columns of a coherent pattern, its rows all differ by about the same amount. So look, in
//! each pair of columns, for a window of differences that holds more rows than other pairs put there.
//!
//! Histograms are stacked as in a binary heap: the one of `b` bins lies at `b..2 b`, for every power
//! of two from [`LANES`] up. A window has the position of its first bin.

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
/// The lines that the usual size of a difference counts for, beside a pair's own.
const PRIOR_LINES: f32 = 200.0;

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
    usual_size: f32,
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
    let (scan, width) = (Scan::new(values, axis), values.shape[axis.other()]);
    // Each crossing meets the one `shift` places on, for some or all of the possible shifts.
    let shifts = sample(random, width / 2, partners.min(width / 2)).into_vec();
    let wanted = (MAX_SEEDS / (width * shifts.len()).max(1)).clamp(1, 6);
    let found = parallel::try_map(0..width, control, |first| {
        let (mut pairs, mut stack) = (Vec::new(), vec![0.0; 2 * scan.bins + WINDOW]);
        let shifts = shifts
            .iter()
            .map(|shift| shift + 1)
            .filter(|&shift| 2 * shift < width || first < shift);
        for shift in shifts.take_while(|_| !control.out_of_time()) {
            let crossings = [first, (first + shift) % width];
            with_simd!(simd => scan.search(simd, crossings, wanted, &mut stack, &mut pairs));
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
        let usual_size = mean(usual.iter().flat_map(sizes)).max(f32::MIN_POSITIVE);
        let bins = length.next_power_of_two().clamp(POOLED_BINS, 2048);
        let mut scan = Self { axis, strips, usual_size, bins, expected: Vec::new() };
        let (mut stack, mut pooled) = (vec![0.0; 2 * bins + WINDOW], [0.5; POOLED_BINS]);
        for crossings in usual {
            with_simd!(simd => scan.count(simd, crossings, &mut stack));
            for (at, count) in stack[POOLED_BINS..2 * POOLED_BINS].iter().enumerate() {
                pooled[at] += count;
                pooled[POOLED_BINS - 1 - at] += count;
            }
        }
        let (merged, total) = ((bins / POOLED_BINS) as f32, pooled.iter().sum::<f32>());
        for (bin, share) in stack[bins..2 * bins].iter_mut().enumerate() {
            let at = ((bin as f32 + 0.5) / merged - 0.5).clamp(0.0, POOLED_BINS as f32 - 1.001);
            let (left, right) = (pooled[at as usize], pooled[at as usize + 1]);
            *share = (left + (right - left) * at.fract()) / (total * merged);
        }
        coarsen(&mut stack, bins);
        let is_window = |at: usize| at >= LANES && at.ilog2() == (at + WINDOW - 1).ilog2();
        let root = |at| {
            if is_window(at) {
                stack[at..at + WINDOW].iter().sum::<f32>().sqrt()
            } else {
                f32::INFINITY
            }
        };
        scan.expected = (0..2 * bins).map(root).collect();
        scan
    }

    /// Stacks the histograms of a pair's differences. Returns their scale and their number.
    #[inline(always)]
    fn count<S: Simd>(&self, simd: S, crossings: [usize; 2], stack: &mut [f32]) -> (f32, f32) {
        let [a, b] = crossings.map(|crossing| self.strips[crossing].as_chunks().0);
        let [mut sizes, mut lines] = [Lanes::splat(simd, 0.0); 2];
        for (a, b) in a.iter().zip(b) {
            let difference = Lanes::new(simd, *a) - Lanes::new(simd, *b);
            sizes += difference.if_specified(difference.at_least(-difference));
            lines += difference.if_specified(1.0);
        }
        let lines = lines.total();
        let scale = REACH * (sizes.total() + PRIOR_LINES * self.usual_size) / (lines + PRIOR_LINES);
        // One more count takes the missing differences.
        let (mut counts, bins) = ([0i32; 2049], self.bins as f32);
        for (a, b) in a.chunks(8).zip(b.chunks(8)) {
            let mut positions = [[0; LANES]; 8];
            for ((positions, a), b) in positions.iter_mut().zip(a).zip(b) {
                let difference = Lanes::new(simd, *a) - Lanes::new(simd, *b);
                let squashed = difference / (difference.squared() + scale * scale).sqrt();
                *positions =
                    (((squashed + 1.0) * (0.4999 * bins) - 0.49).at_most(bins) + ROUNDER).rounded();
            }
            positions[..a.len()].as_flattened().iter().for_each(|&at| counts[usize::from(at)] += 1);
        }
        stack[self.bins..2 * self.bins]
            .iter_mut()
            .zip(&counts)
            .for_each(|(total, &count)| *total = count as f32);
        coarsen(stack, self.bins);
        (scale, lines)
    }

    /// Adds a pair's `wanted` strongest windows that do not overlap.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        crossings: [usize; 2],
        wanted: usize,
        stack: &mut [f32],
        pairs: &mut Vec<Pair>,
    ) {
        let (scale, lines) = self.count(simd, crossings, stack);
        for _ in 0..wanted {
            let (strength, at) = self.strongest(simd, stack, lines.sqrt());
            let excess =
                stack[at..at + WINDOW].iter().sum::<f32>() - lines * self.expected[at].powi(2);
            if excess < 1.5 || excess.is_nan() {
                return;
            }
            let resolution = 1 << at.ilog2();
            let edges =
                [at, at + WINDOW].map(|edge| (edge - resolution) as f32 / resolution as f32);
            let [low, high] = edges.map(|edge| {
                let squashed = (2.0 * edge - 1.0).clamp(-0.98, 0.98);
                scale * squashed / (1.0 - squashed * squashed).sqrt()
            });
            let (difference, width) = (low.midpoint(high), high - low);
            pairs.push(Pair { strength, axis: self.axis, crossings, difference, width, excess });
            if wanted > 1 {
                let [first, end] = edges.map(|edge| self.bins + (edge * self.bins as f32) as usize);
                stack[first..end].fill(0.0);
                coarsen(stack, self.bins);
            }
        }
    }

    /// The window with the highest Poisson log-likelihood ratio, about `2 (root count - root
    /// expected)^2`, less `ln 2` for each doubling of the number of windows.
    #[inline(always)]
    fn strongest<S: Simd>(&self, simd: S, stack: &[f32], root: f32) -> (f32, usize) {
        let (mut best, mut place) = (Lanes::splat(simd, f32::MIN), Lanes::splat(simd, 0.0));
        for first in (LANES..2 * self.bins).step_by(LANES) {
            let count = Lanes::load(simd, stack, first)
                + Lanes::load(simd, stack, first + 1)
                + Lanes::load(simd, stack, first + 2);
            let surplus = (count - 0.5).sqrt() - Lanes::load(simd, &self.expected, first) * root;
            let strength = surplus.at_least(0.0).squared() * 2.0
                - std::f32::consts::LN_2 * first.ilog2() as f32;
            (best, place) = (strength.at_least(best), strength.if_above(best, first as f32, place));
        }
        let lane =
            (1..LANES).fold(0, |lane, l| if best.values[l] > best.values[lane] { l } else { lane });
        (best.values[lane], place.values[lane] as usize + lane)
    }
}
