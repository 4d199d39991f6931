//! A bicluster's score: the log-likelihood ratio of its cells against the background, less the cost
//! of saying which they are. Both are in nats.

use std::f32::consts::{E, LN_2};

use matrix::algebra::{add_scaled, dot, normalise};

use super::background::Background;
use super::background::density::Cells;
use super::background::ranks::{OCTAVES, Ranks};
use super::patterns::model::Pattern;
use crate::state::grid::Axis;
use crate::state::members::Members;
use crate::statistics::{ROUNDING, mean, median, naming_cost, variance};

/// The least score of a significant bicluster.
pub const SIGNIFICANT: f32 = 3.0;
/// The most rows from which a summary of many is estimated.
pub const SAMPLE: usize = 200;

/// About the probability that a bicluster of this score is significant again in as many new
/// columns. The scale of 30 nats was measured on halves of tumour cohorts.
pub fn recurrence(score: f32) -> f32 {
    -(-score / 30.0).exp_m1()
}

/// What the signed scores of some rows have in common.
pub struct Agreement {
    pub total: Vec<f32>,
    pub rows: f32,
    /// The mean product of a row with itself, and with another.
    pub square: f32,
    pub product: f32,
}

impl Agreement {
    pub fn new(scores: impl Iterator<Item = Vec<f32>>) -> Self {
        let (mut total, mut squares, mut rows) = (Vec::new(), 0.0, 0f32);
        for row in scores {
            total.resize(row.len(), 0.0);
            add_scaled(&mut total, 1.0, &row);
            (squares, rows) = (squares + dot(&row, &row), rows + 1.0);
        }
        let product = (dot(&total, &total) - squares) / (rows * (rows - 1.0)).max(1.0);
        Self { total, rows, square: squares / rows, product }
    }

    /// The evidence that `k` rows share a normal activity, which is integrated out. At the mean
    /// correlation `r = product / square`, it is `-f / 2 ((k - 1) ln(1 - r) + ln(1 + (k - 1) r))`.
    pub fn evidence(&self, freedom: f32, square: f32) -> f32 {
        let (others, r) = (self.rows - 1.0, (self.product / square).clamp(0.0, 0.99));
        -0.5 * freedom * (others * (-r).ln_1p() + (others * r).ln_1p())
    }
}

/// The unit activities of some modules, and for each row the modules that hold it. Further modules
/// are scored on what these leave of their rows.
pub struct Explained<'a> {
    background: &'a Background,
    activities: Vec<Vec<f32>>,
    pub holders: Vec<Vec<usize>>,
}

impl<'a> Explained<'a> {
    pub fn new(background: &'a Background) -> Self {
        let holders = vec![Vec::new(); background.shape[Axis::Rows]];
        Self { background, activities: Vec::new(), holders }
    }

    pub fn add(&mut self, rows: &Members) {
        let scores = rows.iter().map(|row| self.background.ranks.row(row, rows.sign(row)));
        let mut activity = Agreement::new(scores).total;
        normalise(&mut activity);
        rows.iter().for_each(|row| self.holders[row].push(self.activities.len()));
        self.activities.push(activity);
    }

    /// What the modules that hold them leave of some signed rows.
    pub fn rest(&self, rows: impl Iterator<Item = (usize, f32)>) -> Rest {
        let (mut parts, mut taken, mut is_held) = (vec![0.0; self.activities.len()], 0.0, false);
        let agreement = Agreement::new(rows.map(|(row, sign)| {
            let mut scores = self.background.ranks.row(row, sign);
            for &module in &self.holders[row] {
                let part = dot(&scores, &self.activities[module]);
                add_scaled(&mut scores, -part, &self.activities[module]);
                parts[module] += part;
                taken += part * part;
                is_held = true;
            }
            scores
        }));
        // Ties and a small number of orders keep scores below unit variance. No activity explains
        // that slack, and each takes a degree of freedom.
        let whole = agreement.square + taken / agreement.rows;
        let slack = (self.background.full_square() - whole).max(ROUNDING * whole);
        let freedom = self.background.effective_freedom() - f32::from(is_held);
        let square = if is_held { agreement.square + slack } else { self.background.full_square() };
        Rest { evidence: agreement.evidence(freedom, square), parts }
    }

    /// The variance of the sum of these parts of the activities.
    pub fn variance_of(&self, parts: &[f32]) -> f32 {
        let mut total = vec![0.0; self.background.shape[Axis::Columns]];
        parts.iter().zip(&self.activities).for_each(|(&part, of)| add_scaled(&mut total, part, of));
        dot(&total, &total)
    }

    /// The score of rows that follow one more activity. Twins count once.
    pub fn score(&self, rows: &Members) -> f32 {
        let twins = &self.background.twins;
        let repeats = |row: usize| twins[row].is_some_and(|twin| rows.contains(twin));
        let distinct: Vec<usize> = rows.iter().filter(|&row| !repeats(row)).collect();
        let inverted = distinct.iter().filter(|&&row| rows.is_inverted(row)).count();
        let signs = naming_cost(distinct.len(), inverted.min(distinct.len() - inverted));
        let cost = row_cost(self.background, &distinct) + signs;
        self.rest(distinct.iter().map(|&row| (row, rows.sign(row)))).evidence - cost
    }
}

pub struct Rest {
    /// The evidence that the rows still share an activity.
    pub evidence: f32,
    /// How much of each module's activity they had in all.
    pub parts: Vec<f32>,
}

/// The cost of naming rows among all, or within each octave of variance if that is cheaper, as it
/// is for the rows that vary most. Each octave's count costs about half a nat more.
pub fn row_cost(background: &Background, rows: &[usize]) -> f32 {
    let Ranks { octaves, octave_sizes, .. } = &background.ranks;
    let mut counts = [0; OCTAVES];
    rows.iter().for_each(|&row| counts[usize::from(octaves[row])] += 1);
    let occupied = octave_sizes.iter().zip(counts).filter(|&(&all, _)| all > 0);
    let within = occupied.map(|(&all, count)| naming_cost(all, count) + 0.5).sum();
    naming_cost(octaves.len(), rows.len()).min(within) + LN_2
}

/// The score of a pattern's rows. Similar samples agree in every row, so each cell forfeits what the
/// usual row gains from being quieter on these columns than on all.
pub fn pattern(pattern: &Pattern, rows: &Members, cells: &Cells) -> f32 {
    let (height, features) = (cells.shape()[Axis::Rows], pattern.features.iter());
    let columns = || features.clone().map(|feature| feature.index);
    let of_row = |row| {
        let peaks: f32 = columns().map(|column| cells.peaks[(row, column)]).sum();
        pattern.lines.evidence[row].max(-1e4) - peaks
    };
    let evidence: f32 = rows.iter().map(of_row).sum();
    let quietness = |row| {
        let x = cells.values.line(Axis::Rows, row);
        let around = |slope| variance(features.clone().map(|f| x[f.index] - slope * f.profile));
        around(0.0).min(around(1.0)).max(cells.min_noise.powi(2)) / variance(x.iter().copied())
    };
    let others = (0..height).step_by(height.div_ceil(SAMPLE)).filter(|&row| !rows.contains(row));
    // The median of a sample's variance is about this share of the true one (Wilson and Hilferty).
    let freedom = features.len() as f32 - 1.0;
    let expected = freedom / (freedom + 1.0) * (1.0 - 2.0 / (9.0 * freedom)).powi(3);
    let usual_gain = -0.5 * freedom * (median(others.map(quietness)) / expected).min(1.0).ln();
    let cost = naming_cost(height, rows.count()) + pattern_cost(pattern, cells);
    let weight = mean(columns().map(|column| cells.design_effects[column].recip()));
    (evidence - usual_gain * rows.count() as f32) * weight - cost
}

/// What it costs to state a pattern's features, profile, level and noise.
pub fn pattern_cost(pattern: &Pattern, cells: &Cells) -> f32 {
    let (width, members) = (pattern.features.len() as f32, pattern.members);
    // Occam's factor for a normal mean, given the variances of its prior and of one member.
    let occam = |prior: f32, noise: f32| 0.5 * (E * members * prior / noise).ln_1p();
    naming_cost(cells.shape()[pattern.axis.other()], pattern.features.len())
        + (width - 1.0) * occam(pattern.profile_variance(), pattern.noise)
        + occam(pattern.level.powi(2), pattern.level_variance + pattern.noise / width)
        + 0.5 * (members * width).ln_1p()
}
