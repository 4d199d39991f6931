//! Seeds. On two columns of a bicluster, its rows all differ by the same amount: so look, in each
//! pair of columns, for a window of differences that holds more rows than chance would put there.

use matrix::random::{Generator, stream};
use matrix::{Control, Result, parallel, vectorised};
use rand::RngExt;

use super::background::Background;
use super::pattern::{Feature, Pattern};
use crate::grid::Axis;
use crate::vector::{greater, if_specified, lesser, nearest, sum, sum_pairs};

/// Standardised differences are squashed to within this of zero.
const REACH: f32 = 4.0;
const COARSEST: usize = 16;
/// The resolution at which the differences' usual distribution is estimated.
const POOLED_BINS: usize = 64;
/// A window is this many bins wide.
const WINDOW: usize = 3;
pub const MAX_SEEDS: usize = 2048;

#[derive(Clone, Copy)]
pub struct Seed {
    strength: f32,
    /// The axis of the lines that the window holds; the pair lies on the other.
    pub axis: Axis,
    pub pair: [usize; 2],
    /// The centre and width of the window, beyond the pair's difference in level.
    pub difference: f32,
    pub width: f32,
    excess: f32,
}

impl Seed {
    pub fn pattern(&self, background: &Background) -> Pattern {
        let level = &background.effects.level[self.axis.other()];
        let feature = |index: usize, half: f32| Feature {
            index,
            sign: 1.0,
            offset: level[index] + half * self.difference,
        };
        let features = vec![feature(self.pair[0], 0.5), feature(self.pair[1], -0.5)];
        let share = (self.excess / background.shape()[self.axis] as f32).clamp(1e-6, 0.9);
        Pattern::new(
            self.axis,
            features,
            (self.width / 4.0).max(background.min_noise()),
            0.9,
            share,
        )
    }
}

/// The strongest seeds among at most `budget` pairs of crossings of `axis`, strongest first.
pub fn find(
    background: &Background,
    axis: Axis,
    budget: usize,
    random: &mut Generator,
    control: &Control,
) -> Result<Vec<Seed>> {
    let scan = Scan::new(background, axis, random);
    let width = scan.strips.len();
    // Each crossing meets the one `shift` places on, for some or all of the possible shifts.
    let count = (budget / width).clamp(1, (width / 2).max(1));
    let shifts: Vec<_> = rand::seq::index::sample(random, (width / 2).max(1), count)
        .iter()
        .map(|shift| shift + 1)
        .collect();
    let per_pair = (MAX_SEEDS / 2 / (width * count)).clamp(1, 6);
    let best_of = |firsts: std::ops::Range<usize>| {
        let (mut seeds, mut counter) = (Vec::new(), Counter::new(&scan));
        for first in firsts {
            let seconds = shifts.iter().filter(|&&shift| 2 * shift < width || first < shift);
            for shift in seconds.take_while(|_| control.check().is_ok()) {
                vectorised!(counter.search([first, (first + shift) % width], per_pair, &mut seeds));
            }
            if control.out_of_time() {
                break;
            }
        }
        strongest(seeds)
    };
    let seeds = parallel::map_reduce(0..width, width.div_ceil(32), &best_of, &|a, b| {
        strongest([a, b].concat())
    });
    control.check().map(|()| seeds)
}

fn strongest(mut seeds: Vec<Seed>) -> Vec<Seed> {
    let order = |a: &Seed, b: &Seed| b.strength.total_cmp(&a.strength);
    if seeds.len() > MAX_SEEDS {
        seeds.select_nth_unstable_by(MAX_SEEDS, order);
        seeds.truncate(MAX_SEEDS);
    }
    seeds.sort_by(order);
    seeds
}

struct Scan {
    axis: Axis,
    /// For each crossing, its unexplained residuals, and their robust variance.
    strips: Vec<Vec<f32>>,
    variances: Vec<f32>,
    bins: usize,
    /// For each resolution from the finest, the root of the share expected in each window.
    expected: Vec<Vec<f32>>,
}

impl Scan {
    fn new(background: &Background, axis: Axis, random: &mut Generator) -> Self {
        let (shape, effects, across) = (background.shape(), &background.effects, axis.other());
        let key: u64 = random.random();
        let strips = parallel::map(0..shape[across], |crossing| {
            let cells = background.unexplained.line(across, crossing);
            let mut strip: Vec<_> =
                cells.iter().map(|x| x - effects.level[across][crossing]).collect();
            if let Some(ties) = &background.ties {
                // Dither keeps a lattice from beating with the bins; very common values show nothing.
                let mut random = stream(key, crossing as u64);
                for (x, &ceiling) in strip.iter_mut().zip(ties.ceiling.line(across, crossing)) {
                    let dither = 0.7 * background.resolution * (random.random::<f32>() - 0.5);
                    *x = if ceiling < 0.7 { f32::NAN } else { *x + dither };
                }
            }
            strip
        });
        let usual =
            effects.spread[axis].iter().map(|spread| spread.ln()).sum::<f32>() / shape[axis] as f32;
        let variances =
            effects.spread[across].iter().map(|spread| (spread * usual.exp()).powi(2)).collect();
        let bins = shape[axis].next_power_of_two().clamp(128, 2048);
        let mut scan = Self { axis, strips, variances, bins, expected: Vec::new() };
        scan.expected = scan.pool(random);
        scan
    }

    /// The distribution of differences, from random pairs.
    fn pool(&self, random: &mut Generator) -> Vec<Vec<f32>> {
        let (mut counter, mut pooled) = (Counter::new(self), [0.5; POOLED_BINS]);
        let (width, merged) = (self.strips.len(), self.bins / POOLED_BINS);
        for _ in 0..(2 * width).clamp(32, 128) {
            let first = random.random_range(0..width);
            vectorised!(
                counter.count([first, (first + random.random_range(1..width.max(2))) % width])
            );
            for (at, counts) in counter.counts[..self.bins].chunks(merged).enumerate() {
                let count = counts.iter().sum::<u32>() as f32;
                pooled[at] += count;
                pooled[POOLED_BINS - 1 - at] += count;
            }
        }
        let total = pooled.iter().sum::<f32>() * merged as f32;
        let mut shares: Vec<_> = (0..self.bins).map(|bin| pooled[bin / merged] / total).collect();
        let mut expected = Vec::new();
        while shares.len() >= COARSEST {
            expected.push(
                shares.windows(WINDOW).map(|window| window.iter().sum::<f32>().sqrt()).collect(),
            );
            shares = shares.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        }
        expected
    }
}

/// The histogram of one pair at a time.
struct Counter<'a> {
    scan: &'a Scan,
    positions: Vec<u16>,
    /// One count for each bin, and one for missing differences.
    counts: Vec<u32>,
    /// The counts at each resolution, and the strength of each window there.
    levels: Vec<Vec<f32>>,
    strengths: Vec<Vec<f32>>,
}

impl<'a> Counter<'a> {
    fn new(scan: &'a Scan) -> Self {
        Self {
            scan,
            positions: vec![0; scan.strips[0].len()],
            counts: vec![0; scan.bins + 1],
            levels: scan
                .expected
                .iter()
                .map(|windows| vec![0.0; windows.len() + WINDOW - 1])
                .collect(),
            strengths: scan.expected.clone(),
        }
    }

    /// Counts a pair's differences, and returns the scale by which they were standardised.
    #[inline(always)]
    fn count(&mut self, pair: [usize; 2]) -> f32 {
        let (a, b) = (&self.scan.strips[pair[0]], &self.scan.strips[pair[1]]);
        let scale = self.scale(pair);
        let (precision, bins) = (1.0 / scale, self.scan.bins as f32);
        for ((position, a), b) in self.positions.iter_mut().zip(a).zip(b) {
            let z = (a - b) * precision;
            let squashed = z / (REACH * REACH + z * z).sqrt();
            let bin = (squashed + 1.0) * (0.4999 * bins) - 0.49;
            *position = nearest(lesser(bin, bins)) as u16;
        }
        self.counts.fill(0);
        self.positions.iter().for_each(|&position| self.counts[usize::from(position)] += 1);
        scale
    }

    /// The spread of a pair's differences: that of independent crossings, unless they clearly correlate.
    #[inline(always)]
    fn scale(&self, pair: [usize; 2]) -> f32 {
        let head = |crossing: usize| &self.scan.strips[crossing][..self.positions.len().min(1024)];
        let (a, b) = (head(pair[0]), head(pair[1]));
        let variance = self.scan.variances[pair[0]] + self.scan.variances[pair[1]];
        let clipped = |x: f32| if_specified(x, lesser(x * x, 4.0 * variance));
        let (apart, together) =
            (sum_pairs(a, b, |a, b| clipped(a - b)), sum_pairs(a, b, |a, b| clipped(a + b)));
        let correlation = (together - apart) / (together + apart + f32::MIN_POSITIVE);
        let clear = greater(correlation.abs() - 3.0 / (a.len() as f32).sqrt(), 0.0);
        (variance * (1.0 - lesser(1.1 * clear, 0.95).copysign(correlation))).sqrt()
    }

    /// Adds to `seeds` a pair's strongest windows that do not overlap.
    #[inline(always)]
    fn search(&mut self, pair: [usize; 2], wanted: usize, seeds: &mut Vec<Seed>) {
        let scale = self.count(pair);
        let root = ((self.positions.len() as u32 - self.counts[self.scan.bins]) as f32).sqrt();
        self.levels[0]
            .iter_mut()
            .zip(&self.counts)
            .for_each(|(level, &count)| *level = count as i32 as f32);
        for (depth, (strengths, expected)) in
            self.strengths.iter_mut().zip(&self.scan.expected).enumerate()
        {
            if let [.., finer, level] = &mut self.levels[..=depth] {
                level
                    .iter_mut()
                    .zip(finer.as_chunks::<2>().0)
                    .for_each(|(count, [a, b])| *count = a + b);
            }
            // About the Poisson log-likelihood ratio, less the cost of naming the window.
            let (level, cost) =
                (&self.levels[depth], 0.7 * (self.scan.expected.len() - depth) as f32);
            let counts = level.iter().zip(&level[1..]).zip(&level[2..]);
            for ((strength, expected), ((a, b), c)) in
                strengths.iter_mut().zip(expected).zip(counts)
            {
                let surplus = greater((a + b + c - 0.5).sqrt() - root * expected, 0.0);
                *strength = 2.0 * surplus * surplus - cost;
            }
        }
        for remaining in (0..wanted).rev() {
            let mut best = (f32::MIN, 0);
            for (depth, strengths) in self.strengths.iter().enumerate() {
                let strength = crate::vector::largest(strengths);
                best = if strength > best.0 { (strength, depth) } else { best };
            }
            let (strength, depth) = best;
            let at = self.strengths[depth].iter().position(|&s| s == strength).unwrap_or(0);
            let (level, expected) = (&self.levels[depth], root * self.scan.expected[depth][at]);
            let excess = sum(&level[at..at + WINDOW], |count| count) - expected * expected;
            if excess < 1.5 || strength == f32::MIN {
                return;
            }
            let [low, high] = [at, at + WINDOW].map(|edge| {
                let squashed = (2.0 * edge as f32 / level.len() as f32 - 1.0).clamp(-0.98, 0.98);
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
            for (other, strengths) in
                self.strengths.iter_mut().enumerate().filter(|_| remaining > 0)
            {
                let centre = ((2 * at + WINDOW) << depth >> 1 >> other).min(strengths.len() - 1);
                let reach = (WINDOW << depth >> 1 >> other).max(1);
                let end = strengths.len().min(centre + reach);
                strengths[centre.saturating_sub(reach + 1)..end].fill(f32::MIN);
            }
        }
    }
}
