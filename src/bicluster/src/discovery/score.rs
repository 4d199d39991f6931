//! How far a pattern's evidence exceeds the cost of describing it, in nats.

use super::background::Background;
use super::pattern::Pattern;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use matrix::simd::Lanes;

/// The evidence that each cell forfeits, against whatever the background gets slightly wrong.
pub const HANDICAP: f32 = 0.08;

/// The log Bayes factor of a bicluster against the background.
pub fn score(background: &Background, members: &PerAxis<Members>) -> f64 {
    let pattern = Pattern::of_members(background, members);
    let (lines, cells) = (members[pattern.axis].count(), pattern.surprises(&background.values));
    let evidence = pattern.likely_lines().map(|line| pattern.lines.evidence[line].max(-1e4)).sum();
    // Plainer rivals, in which each row or each column is normal with its own mean and variance,
    // expose patterns that only mend the background's fit to some odd lines.
    let levels: f32 = pattern.likely_lines().map(|line| pattern.level_evidence_of(line)).sum();
    let against_plain = |axis| {
        levels
            + cells
                .iter()
                .map(|&(cell, own)| background.plain_surprise(axis, cell) - own)
                .sum::<f32>()
    };
    let evidence = Axis::BOTH.map(against_plain).into_iter().fold(evidence, f32::min);
    let naming = naming_cost(background.shape()[pattern.axis], lines);
    let cost = pattern.cost(background, lines as f32, cells.len() as f32);
    (evidence - naming - cost - HANDICAP * cells.len() as f32).into()
}

/// The cost of saying how many of `length` lines are members, and which.
fn naming_cost(length: usize, count: usize) -> f32 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    let choice = log_factorial(length) - log_factorial(count) - log_factorial(length - count);
    (choice + (count.max(1) as f64).ln()) as f32
}

impl Pattern {
    /// Like [`score`], but without the handicap and summed over all memberships, from
    /// the mixture's log-likelihood ratio.
    pub fn merit(&self, background: &Background, ratio: f32) -> f32 {
        ratio - self.cost(background, self.members, self.cells) - 0.5 * self.members.max(1.0).ln()
    }

    /// About what one more feature adds to the cost.
    pub fn feature_cost(&self, background: &Background) -> f32 {
        let width = self.features.len();
        let choice = (background.shape()[self.axis.other()] - width).max(1) as f32 / width as f32;
        choice.ln() + 0.5 * (self.members / self.noise.powi(2)).ln_1p()
    }

    /// What it costs to state the features, their signs and offsets, and the spreads.
    fn cost(&self, background: &Background, members: f32, cells: f32) -> f32 {
        let (across, width) = (self.axis.other(), self.features.len().max(1) as f32);
        let levels = &background.effects.level[across];
        let departures = || self.features.iter().map(|f| f.offset - f.sign * levels[f.index]);
        let mean = departures().sum::<f32>() / width;
        let variance = departures().map(|offset| (offset - mean).powi(2)).sum::<f32>() / width;
        // Occam's factor for a normal mean, given the variances of its prior and of one member.
        let occam =
            |prior: f32, noise: f32| 0.5 * (std::f32::consts::E * members * prior / noise).ln_1p();
        let sign = if background.allows_signs(across) { std::f32::consts::LN_2 } else { 0.0 };
        naming_cost(background.shape()[across], self.features.len())
            + (width - 1.0) * (sign + occam(variance, self.noise.powi(2)))
            + occam(mean * mean, self.level_spread.powi(2) + self.noise.powi(2) / width)
            + 0.5 * cells.ln_1p()
    }

    fn level_evidence_of(&self, line: usize) -> f32 {
        let [mean, count] =
            [&self.lines.mean, &self.lines.count].map(|of| Lanes::splat(pulp::Scalar, of[line]));
        self.level_evidence(mean, count).values[0]
    }
}
