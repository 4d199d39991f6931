//! A bicluster's score: the log-likelihood ratio of its cells against the background, less the cost
//! of saying which they are. Both are in nats.

use std::f32::consts::{E, LN_2};

use matrix::algebra::{add_scaled, dot};

use super::background::Background;
use super::background::density::Cells;
use super::patterns::model::Pattern;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{mean, median, robust_spread, variance};

/// The least score of a significant bicluster.
pub const SIGNIFICANT: f32 = 3.0;

/// The log of the number of ways to choose `count` of `length`.
pub fn choices(length: usize, count: usize) -> f32 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    (log_factorial(length) - log_factorial(count) - log_factorial(length - count)) as f32
}

/// The cost of saying how many of `length` lines are members, and which.
pub fn naming_cost(length: usize, count: usize) -> f32 {
    choices(length, count) + (count as f32).ln_1p()
}

/// What the signed scores of some rows have in common.
pub struct Agreement {
    pub total: Vec<f32>,
    /// The sums of their squares, and of the products of different rows.
    pub squares: f32,
    pub products: f32,
    pub rows: usize,
}

impl Agreement {
    pub fn new(scores: impl Iterator<Item = Vec<f32>>) -> Self {
        let (mut total, mut squares, mut rows) = (Vec::new(), 0.0, 0);
        for row in scores {
            total.resize(row.len(), 0.0);
            add_scaled(&mut total, 1.0, &row);
            (squares, rows) = (squares + dot(&row, &row), rows + 1);
        }
        Self { products: dot(&total, &total) - squares, total, squares, rows }
    }

    /// The mean product of two different rows.
    pub fn covariance(&self) -> f32 {
        self.products / (self.rows * self.rows.saturating_sub(1)).max(1) as f32
    }

    /// The evidence that `k` rows of unit `variance` share a normal activity, which is integrated
    /// out: `-f / 2 ((k - 1) ln(1 - r) + ln(1 + (k - 1) r))`, at mean correlation `r`.
    pub fn evidence(&self, freedom: f32, variance: f32) -> f32 {
        let (others, r) =
            (self.rows as f32 - 1.0, (self.covariance() / (freedom * variance)).max(0.0).min(0.99));
        -0.5 * freedom * (others * (-r).ln_1p() + (others * r).ln_1p())
    }
}

/// The score of rows that follow one activity. Twins count once.
pub fn module(background: &Background, rows: &Members) -> f32 {
    let repeats = |row: usize| background.twins[row].is_some_and(|twin| rows.contains(twin));
    let distinct: Vec<usize> = rows.iter().filter(|&row| !repeats(row)).collect();
    let agreement =
        Agreement::new(distinct.iter().map(|&row| background.ranks.row(row, rows.sign(row))));
    let inverted = distinct.iter().filter(|&&row| rows.is_inverted(row)).count();
    agreement.evidence(background.ranks.freedom, 1.0)
        - row_cost(background, &distinct)
        - naming_cost(distinct.len(), inverted)
}

/// The cost of naming rows among all, or within each octave of variance if that is cheaper, as it
/// is for the rows that vary most.
pub fn row_cost(background: &Background, rows: &[usize]) -> f32 {
    let octaves = &background.ranks.octaves;
    let mut counts = [[0; 2]; usize::BITS as usize];
    octaves.iter().for_each(|&octave| counts[usize::from(octave)][0] += 1);
    rows.iter().for_each(|&row| counts[usize::from(octaves[row])][1] += 1);
    let within = counts
        .iter()
        .filter(|[all, _]| *all > 0)
        .map(|&[all, count]| naming_cost(all, count) + 0.5);
    naming_cost(octaves.len(), rows.len()).min(within.sum()) + LN_2
}

/// The score of a pattern's members. Neighbouring samples may agree in every row, so each cell
/// forfeits what the usual row gains from a level of its own on these columns.
pub fn pattern(pattern: &Pattern, members: &PerAxis<Members>, cells: &Cells) -> f32 {
    let (rows, height) = (&members[Axis::Rows], cells.shape()[Axis::Rows]);
    let evidence: f32 = rows.iter().map(|row| pattern.lines.evidence[row].max(-1e4)).sum();
    let log_quietness = |row| {
        let values = cells.values.line(Axis::Rows, row);
        let around = |slope: f32| {
            variance(pattern.features.iter().map(|f| values[f.index] - slope * f.profile))
        };
        (around(0.0).min(around(1.0)).max(cells.min_noise.powi(2))
            / variance(values.iter().copied()))
        .ln()
    };
    let sample = (0..height).step_by(height.div_ceil(1000)).filter(|&row| !rows.contains(row));
    // The median of a sample's variance is about this share of the true one (Wilson and Hilferty).
    let freedom = pattern.features.len() as f32 - 1.0;
    let expected = (freedom / (freedom + 1.0) * (1.0 - 2.0 / (9.0 * freedom)).powi(3)).ln();
    let quietness = (median(sample.map(log_quietness)) - expected).min(0.0);
    evidence + 0.5 * quietness * freedom * rows.count() as f32
        - naming_cost(height, rows.count())
        - pattern_cost(pattern, cells)
}

/// What it costs to state a pattern's features, profile, level and noise.
pub fn pattern_cost(pattern: &Pattern, cells: &Cells) -> f32 {
    let (width, members) = (pattern.features.len() as f32, pattern.members);
    // Occam's factor for a normal mean, given the variances of its prior and of one member.
    let occam = |prior: f32, noise: f32| 0.5 * (E * members * prior / noise).ln_1p();
    naming_cost(cells.shape()[pattern.axis.other()], pattern.features.len())
        + (width - 1.0) * occam(variance(pattern.features.iter().map(|f| f.profile)), pattern.noise)
        + occam(pattern.level.powi(2), pattern.level_variance + pattern.noise / width)
        + 0.5 * (members * width).ln_1p()
}

/// Whether a pattern describes its rows better than a module, which would have the same noise in
/// every column and an activity beyond the pattern's columns too.
pub fn is_local(pattern: &Pattern, members: &PerAxis<Members>, cells: &Cells) -> bool {
    let (rows, width) = (&members[Axis::Rows], cells.shape()[Axis::Columns]);
    let outside: Vec<usize> = (0..width).filter(|&j| !members[Axis::Columns].contains(j)).collect();
    let signed = |row| outside.iter().map(move |&j| rows.sign(row) * cells.values.get((row, j)));
    let block: Vec<Vec<f32>> = rows.iter().map(|row| signed(row).collect()).collect();
    let column = |at: usize| block.iter().map(move |row| row[at]);
    let (count, inside) = (rows.count() as f32, pattern.features.len() as f32);
    let noise = median((0..outside.len()).map(|at| variance(column(at)))) * count / (count - 1.0);
    let ratio = (noise / pattern.noise).max(1.0);
    let gain = 0.5 * (count - 1.0) * (inside - 1.0) * (ratio.ln() - 1.0 + 1.0 / ratio);
    let means: Vec<f32> = (0..outside.len()).map(|at| mean(column(at))).collect();
    let usual = median(means.iter().copied());
    let relation = robust_spread(means.iter().map(|mean| mean - usual)).powi(2) * count / noise;
    let flat = variance(pattern.features.iter().map(|f| f.profile)) < pattern.noise;
    let shifted = (pattern.level - usual).powi(2) > 2.0 * noise;
    let relation = relation.max(1.0);
    let beyond = 0.37 * 0.5 * outside.len() as f32 * (relation - 1.0 - relation.ln());
    inside > 2.0
        && 4 * rows.count() <= 3 * cells.shape()[Axis::Rows]
        && !(flat && shifted)
        && 6 * outside.len() >= width
        && ratio > 2.5
        && gain > choices(width, outside.len())
        && beyond < 0.2 * gain
}
