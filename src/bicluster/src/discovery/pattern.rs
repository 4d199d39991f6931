//! A bicluster as a statistical model.
//!
//! A member line's cell is the line's level, plus the crossing's offset, plus normal noise. Levels
//! are normal and integrated out. Every other cell follows the background.

use std::f32::consts::TAU;

use super::background::Background;
use super::correlation::log_copula;
use crate::state::grid::{Axis, Grid, LANES, PerAxis};
use crate::state::members::Members;
use matrix::simd::with_simd;

/// A crossing of the pattern: `sign * cell - offset` is a member's level plus noise.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub index: usize,
    pub sign: f32,
    pub offset: f32,
}

/// What is known of each line, padded to whole panels.
#[derive(Clone, Default)]
pub struct Lines {
    /// The log-likelihood ratio of membership.
    pub evidence: Vec<f32>,
    /// The probability of membership.
    pub weight: Vec<f32>,
    pub sign: Vec<f32>,
    /// The mean distance from the offsets, and the number of cells in that mean.
    pub mean: Vec<f32>,
    pub count: Vec<f32>,
}

#[derive(Clone)]
pub struct Pattern {
    /// The axis of the lines; features lie on the other.
    pub axis: Axis,
    pub features: Vec<Feature>,
    /// The standard deviations of the noise and of the members' levels.
    pub noise: f32,
    pub level_spread: f32,
    /// The share of lines that are members, and of members that are inverted.
    pub share: f32,
    pub inverted_share: f32,
    pub lines: Lines,
    /// The expected numbers of member lines and of their specified cells.
    pub members: f32,
    pub cells: f32,
}

impl Pattern {
    pub fn new(
        background: &Background,
        axis: Axis,
        features: Vec<Feature>,
        noise: f32,
        share: f32,
    ) -> Self {
        let all = |value| vec![value; background.shape()[axis].next_multiple_of(LANES)];
        let lines = Lines {
            evidence: all(0.0),
            weight: all(0.0),
            sign: all(1.0),
            mean: all(0.0),
            count: all(0.0),
        };
        Self {
            axis,
            features,
            noise,
            level_spread: 0.9,
            share,
            inverted_share: 0.2,
            lines,
            members: 0.0,
            cells: 0.0,
        }
    }

    /// The least-squares fit to given members, whose weights are one.
    pub fn of_members(background: &Background, members: &PerAxis<Members>) -> Self {
        let axis = background.shape().longer();
        let sign = |axis: Axis, line| if members[axis].is_inverted(line) { -1.0 } else { 1.0 };
        let feature = |index| Feature { index, sign: sign(axis.other(), index), offset: 0.0 };
        let mut pattern = Self::new(
            background,
            axis,
            members[axis.other()].iter().map(feature).collect(),
            1.0,
            0.5,
        );
        for line in members[axis].iter() {
            (pattern.lines.weight[line], pattern.lines.sign[line]) = (1.0, sign(axis, line));
        }
        let copula = pattern.copula(background);
        // With gaps, levels and offsets settle only after a few turns.
        for turn in 0..5 {
            if turn > 0 {
                pattern.maximise(background);
            }
            with_simd!(simd => pattern.weigh_members(simd, background, copula.as_deref()));
        }
        pattern
    }

    /// The lines that are more likely in than out, with the features.
    pub fn likely_members(&self, shape: PerAxis<usize>) -> PerAxis<Members> {
        let lines = self.likely_lines().map(|line| (line, self.lines.sign[line] < 0.0));
        let features = self.features.iter().map(|feature| (feature.index, feature.sign < 0.0));
        let crossings = Members::signed(shape[self.axis.other()], features);
        PerAxis::along(self.axis, Members::signed(shape[self.axis], lines), crossings)
    }

    pub fn likely_lines(&self) -> impl Iterator<Item = usize> + '_ {
        self.lines.weight.iter().zip(0..).filter(|(weight, _)| **weight > 0.5).map(|(_, line)| line)
    }

    /// The log density of the noise at zero.
    pub fn peak(&self) -> f32 {
        -(self.noise * TAU.sqrt()).ln()
    }

    /// The posterior mean of a member's level.
    pub fn level(&self, line: usize) -> f32 {
        let signal = self.lines.count[line] * self.level_spread.powi(2);
        self.lines.mean[line] * signal / (signal + self.noise.powi(2))
    }

    /// What the correlation between the features adds to each line's density in the background.
    pub fn copula(&self, background: &Background) -> Option<Vec<f32>> {
        let shape = background.shape();
        if self.axis != shape.longer() {
            return None;
        }
        let scores: Vec<_> =
            self.features.iter().map(|f| &background.normal_scores[f.index][..]).collect();
        log_copula(&scores, &self.lines.weight, shape[self.axis])
    }

    /// Each specified cell of the likely lines, with its surprise given the line's level.
    pub fn surprises(&self, values: &Grid<f32>) -> Vec<((usize, usize), f32)> {
        let (peak, curvature, mut cells) = (self.peak(), 0.5 / self.noise.powi(2), Vec::new());
        for line in self.likely_lines() {
            for feature in &self.features {
                let x = self.lines.sign[line]
                    * feature.sign
                    * values.line(self.axis, line)[feature.index];
                let residual = x - feature.offset - self.lines.mean[line];
                if !x.is_nan() {
                    cells.push((
                        self.axis.cell(line, feature.index),
                        curvature * residual * residual - peak,
                    ));
                }
            }
        }
        cells
    }
}
