//! A bicluster as a statistical model, fitted by EM.
//!
//! A member line's cell is the line's level, plus the crossing's offset, plus normal noise. Levels
//! are normal and integrated out. Every other cell follows the background.

use std::f32::consts::TAU;

use matrix::vectorised;

use super::background::Background;
use super::correlation::log_copula;
use crate::grid::{Axis, LANES, PerAxis};
use crate::members::Members;
use crate::vector::{exp, greater, if_specified, lanes, ln, softplus, sum, sum_pairs, total};

/// The evidence that each cell forfeits, against whatever the background gets slightly wrong.
const HANDICAP: f32 = 0.08;
/// The evidence of a line that cannot be a member.
const NEVER: f32 = -1e9;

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
}

#[derive(Clone, Copy)]
struct Panel {
    evidence: [f32; LANES],
    mean: [f32; LANES],
    count: [f32; LANES],
}

#[inline(always)]
pub fn panel(values: &[f32], first: usize) -> [f32; LANES] {
    *values[first..].first_chunk().expect("lines are padded")
}

/// The cost in nats of saying how many of `length` lines are members, and which.
fn naming_cost(length: usize, count: usize) -> f32 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    let choice = log_factorial(length) - log_factorial(count) - log_factorial(length - count);
    (choice + (count.max(1) as f64).ln()) as f32
}

impl Pattern {
    pub fn new(
        axis: Axis,
        features: Vec<Feature>,
        noise: f32,
        level_spread: f32,
        share: f32,
    ) -> Self {
        Self {
            axis,
            features,
            noise,
            level_spread,
            share,
            inverted_share: 0.2,
            lines: Lines::default(),
        }
    }

    /// The least-squares fit to given members, whose weights are one.
    pub fn of_members(background: &Background, members: &PerAxis<Members>) -> Self {
        let axis = background.shape().longer();
        let sign = |axis: Axis, line| if members[axis].is_inverted(line) { -1.0 } else { 1.0 };
        let feature = |index| Feature { index, sign: sign(axis.other(), index), offset: 0.0 };
        let features = members[axis.other()].iter().map(feature).collect();
        let mut pattern = Self::new(axis, features, 1.0, 1.0, 0.5);
        let padded = background.shape()[axis].next_multiple_of(LANES);
        pattern.lines.weight =
            (0..padded).map(|line| f32::from(members[axis].contains(line))).collect();
        pattern.lines.sign = (0..padded).map(|line| sign(axis, line)).collect();
        // With gaps, levels and offsets settle only after a few turns.
        for _ in 0..4 {
            vectorised!(pattern.weigh(background, None, false));
            vectorised!(pattern.maximise(background));
        }
        let copula = pattern.copula(background);
        vectorised!(pattern.weigh(background, copula.as_deref(), false));
        pattern
    }

    /// The lines that are more likely in than out, with the features.
    pub fn members(&self, shape: PerAxis<usize>) -> PerAxis<Members> {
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

    fn copula(&self, background: &Background) -> Option<Vec<f32>> {
        let shape = background.shape();
        if self.axis != shape.longer() || self.lines.weight.is_empty() {
            return None;
        }
        let scores: Vec<_> =
            self.features.iter().map(|f| &background.normal_scores[f.index][..]).collect();
        log_copula(&scores, &self.lines.weight, shape[self.axis])
    }

    /// Runs at most `steps` of EM, and returns the log marginal likelihood ratio of the mixture.
    pub fn fit(&mut self, background: &Background, steps: usize) -> f32 {
        let copula = self.copula(background);
        let mut ratio = vectorised!(self.expect(background, copula.as_deref()));
        for _ in 0..steps {
            vectorised!(self.maximise(background));
            let earlier = std::mem::replace(
                &mut ratio,
                vectorised!(self.expect(background, copula.as_deref())),
            );
            if ratio - earlier < 0.2 + 1e-3 * ratio.abs() {
                break;
            }
        }
        let members = sum(&self.lines.weight, |weight| weight);
        let cells =
            sum_pairs(&self.lines.weight, &self.lines.count, |weight, count| weight * count);
        ratio - self.cost(background, members, cells) - 0.5 * members.max(1.0).ln()
    }

    /// The log Bayes factor of the likely lines, on the features, against the background.
    pub fn score(&self, background: &Background) -> f32 {
        let over_members =
            |values: &[f32]| self.likely_lines().map(|line| values[line].max(-1e4)).sum::<f32>();
        let members = self.likely_lines().count();
        over_members(&self.lines.evidence)
            - naming_cost(background.shape()[self.axis], members)
            - self.cost(background, members as f32, over_members(&self.lines.count))
    }

    /// What it costs to state the features, their offsets and the two spreads.
    fn cost(&self, background: &Background, members: f32, cells: f32) -> f32 {
        let (across, width) = (self.axis.other(), self.features.len().max(1) as f32);
        let departures = || {
            self.features
                .iter()
                .map(|f| f.offset - f.sign * background.effects.level[across][f.index])
        };
        let mean = departures().sum::<f32>() / width;
        let variance = departures().map(|offset| (offset - mean).powi(2)).sum::<f32>() / width;
        let occam = |prior: f32, noise: f32| 0.5 * (1.0 + 2.7 * members * prior / noise).ln();
        let signs = if self.signs_on(background, across) { 0.7 * (width - 1.0) } else { 0.0 };
        naming_cost(background.shape()[across], self.features.len())
            + signs
            + (width - 1.0) * occam(variance, self.noise.powi(2))
            + occam(mean * mean, self.level_spread.powi(2) + self.noise.powi(2) / width)
            + 0.5 * (1.0 + cells).ln()
            + HANDICAP * cells
    }

    /// About what one more feature adds to the cost.
    pub fn feature_cost(&self, background: &Background) -> f32 {
        let (members, width) = (sum(&self.lines.weight, |weight| weight), self.features.len());
        let spare = background.shape()[self.axis.other()] - width;
        (spare.max(1) as f32 / width as f32).ln()
            + 0.5 * (1.0 + members / self.noise.powi(2)).ln()
            + HANDICAP * members
    }

    pub fn signs_on(&self, background: &Background, axis: Axis) -> bool {
        background.inverted_rows && axis == Axis::Rows
    }

    /// The E-step. Returns the mixture's log-likelihood ratio.
    #[inline(always)]
    fn expect(&mut self, background: &Background, copula: Option<&[f32]>) -> f32 {
        self.weigh(background, copula, true);
        let prior = self.log_odds();
        self.lines.weight.resize(self.lines.evidence.len(), 0.0);
        for (weight, evidence) in self.lines.weight.iter_mut().zip(&self.lines.evidence) {
            let odds = prior + evidence;
            *weight = if odds < -12.0 { 0.0 } else { 1.0 / (1.0 + exp(-odds)) };
        }
        let lines = background.shape()[self.axis] as f32;
        sum(
            &self.lines.evidence,
            #[inline(always)]
            |evidence| softplus(prior + evidence),
        ) + lines * (-self.share).ln_1p()
    }

    fn log_odds(&self) -> f32 {
        (self.share / (1.0 - self.share)).ln()
    }

    /// Finds each line's evidence, under its present sign or, with `resign`, the better one.
    #[inline(always)]
    fn weigh(&mut self, background: &Background, copula: Option<&[f32]>, resign: bool) {
        let length = background.shape()[self.axis];
        let signed = self.signs_on(background, self.axis);
        let mut lines = std::mem::take(&mut self.lines);
        lines.sign.resize(length.next_multiple_of(LANES), 1.0);
        for values in [&mut lines.evidence, &mut lines.mean, &mut lines.count] {
            values.resize(lines.sign.len(), 0.0);
        }
        let sign_priors = if signed {
            [(-self.inverted_share).ln_1p(), self.inverted_share.ln()]
        } else {
            [0.0; 2]
        };
        for first in (0..length).step_by(LANES) {
            let mut signs = panel(&lines.sign, first);
            let mut best = self.weigh_panel(background, first, signs, sign_priors);
            if signed && resign {
                let mirror = self.weigh_panel(background, first, lanes(|l| -signs[l]), sign_priors);
                let flip = lanes(|l| mirror.evidence[l] > best.evidence[l]);
                signs = lanes(|l| if flip[l] { -signs[l] } else { signs[l] });
                best.mean = lanes(|l| if flip[l] { mirror.mean[l] } else { best.mean[l] });
                best.evidence = lanes(|l| greater(mirror.evidence[l], best.evidence[l]));
            }
            let at = first..first + LANES;
            lines.sign[at.clone()].copy_from_slice(&signs);
            lines.evidence[at.clone()].copy_from_slice(&best.evidence);
            lines.mean[at.clone()].copy_from_slice(&best.mean);
            lines.count[at].copy_from_slice(&best.count);
        }
        lines
            .evidence
            .iter_mut()
            .zip(copula.unwrap_or_default())
            .for_each(|(evidence, c)| *evidence -= c);
        lines.evidence[length..].fill(NEVER);
        self.lines = lines;
    }

    #[inline(always)]
    fn weigh_panel(
        &self,
        background: &Background,
        first: usize,
        signs: [f32; LANES],
        sign_priors: [f32; 2],
    ) -> Panel {
        let [mut count, mut mean, mut evidence] = [[0.0; LANES]; 3];
        for feature in &self.features {
            let x = background.values.lanes(self.axis, first, feature.index);
            count = lanes(|l| count[l] + if_specified(x[l], 1.0));
            mean = lanes(|l| {
                mean[l] + if_specified(x[l], signs[l] * feature.sign * x[l] - feature.offset)
            });
        }
        mean = lanes(|l| mean[l] / greater(count[l], 1.0));
        let (peak, variance) = (-ln(self.noise * TAU.sqrt()), self.noise * self.noise);
        let curvature = 0.5 / variance;
        for feature in &self.features {
            let x = background.values.lanes(self.axis, first, feature.index);
            let best = background.best_evidence(self.axis, first, feature.index, peak);
            for l in 0..LANES {
                let residual = signs[l] * feature.sign * x[l] - feature.offset - mean[l];
                evidence[l] += if_specified(x[l], best[l] - curvature * residual * residual);
            }
        }
        for l in 0..LANES {
            let prior = if signs[l] > 0.0 { sign_priors[0] } else { sign_priors[1] };
            let full = evidence[l] + prior + self.level_evidence(mean[l], count[l]);
            evidence[l] = if count[l] < 2.0 { NEVER } else { full };
        }
        Panel { evidence, mean, count }
    }

    /// What integrating out the level adds to the evidence of a line.
    #[inline(always)]
    fn level_evidence(&self, mean: f32, count: f32) -> f32 {
        let variance = self.noise * self.noise;
        let widened = variance + count * self.level_spread * self.level_spread;
        -0.5 * (count * mean * mean / widened + ln(widened / variance))
    }

    /// The M-step.
    #[inline(always)]
    fn maximise(&mut self, background: &Background) {
        let (lines, length) = (&self.lines, background.shape()[self.axis]);
        let members = sum(&lines.weight, |weight| weight).max(1e-3);
        let centre = sum_pairs(&lines.weight, &lines.mean, |weight, mean| weight * mean) / members;
        let scatter = sum_pairs(&lines.weight, &lines.mean, |weight, mean| {
            weight * (mean - centre) * (mean - centre)
        });
        let freedom = sum_pairs(&lines.weight, &lines.count, |weight, count| {
            weight * greater(count - 1.0, 0.0)
        });
        let inverted =
            sum_pairs(&lines.weight, &lines.sign, |weight, sign| weight * greater(-sign, 0.0));
        let mut moments = vec![[[0.0; LANES]; 3]; self.features.len()];
        for first in (0..length).step_by(LANES) {
            let [weight, sign, mean] =
                [panel(&lines.weight, first), panel(&lines.sign, first), panel(&lines.mean, first)];
            if weight == [0.0; LANES] {
                continue;
            }
            for (feature, moments) in self.features.iter().zip(&mut moments) {
                let x = background.values.lanes(self.axis, first, feature.index);
                let residual = lanes(|l| {
                    if_specified(x[l], sign[l] * feature.sign * x[l] - feature.offset - mean[l])
                });
                let [count, sum, square] = *moments;
                *moments = [
                    lanes(|l| count[l] + if_specified(x[l], weight[l])),
                    lanes(|l| sum[l] + weight[l] * residual[l]),
                    lanes(|l| square[l] + weight[l] * residual[l] * residual[l]),
                ];
            }
        }
        let mut misfit = 0.0;
        for (feature, [count, sum, square]) in self.features.iter_mut().zip(moments) {
            let shift = total(sum) / total(count).max(1e-6);
            feature.offset += shift + centre;
            misfit += total(square) - shift * total(sum);
        }
        let width = self.features.len().max(1) as f32;
        let variance = misfit.max(0.0) / (freedom - (width - 1.0)).max(0.5 * freedom).max(1e-3);
        self.noise = variance.sqrt().max(background.min_noise());
        let blur = self.noise.powi(2) / width;
        self.level_spread = (scatter / members - blur).max(0.2 * blur).sqrt();
        self.share = members.max(1.0) / (length + 1) as f32;
        self.inverted_share = (inverted + 0.5) / (members + 1.0);
    }

    /// For each feature, how much the mixture's log-likelihood would fall without it.
    pub fn contributions(&self, background: &Background) -> Vec<f32> {
        let (lines, prior, peak) = (&self.lines, self.log_odds(), self.peak());
        let curvature = 0.5 / self.noise.powi(2);
        let mut losses = vec![[0.0; LANES]; self.features.len()];
        vectorised!(for first in (0..background.shape()[self.axis]).step_by(LANES) {
            let [evidence, sign] = [panel(&lines.evidence, first), panel(&lines.sign, first)];
            let [mean, count] = [panel(&lines.mean, first), panel(&lines.count, first)];
            let with = lanes(
                #[inline(always)]
                |l| softplus(prior + evidence[l]),
            );
            let rest = lanes(
                #[inline(always)]
                |l| prior + evidence[l] - self.level_evidence(mean[l], count[l]),
            );
            for (feature, loss) in self.features.iter().zip(&mut losses) {
                let x = background.values.lanes(self.axis, first, feature.index);
                let best = background.best_evidence(self.axis, first, feature.index, peak);
                for l in 0..LANES {
                    let residual = sign[l] * feature.sign * x[l] - feature.offset - mean[l];
                    let others = greater(count[l] - 1.0, 1.0);
                    let own = best[l] - curvature * residual * residual * count[l] / others;
                    let without =
                        rest[l] - own + self.level_evidence(mean[l] - residual / others, others);
                    // Far from the pattern, the subtraction is all rounding error.
                    let without = if evidence[l] < -1e6 { NEVER } else { without };
                    loss[l] += if_specified(x[l], with[l] - softplus(without));
                }
            }
        });
        losses.into_iter().map(total).collect()
    }

    /// Credits the likely cells to this pattern, so that they are no evidence for another.
    pub fn claim(&self, background: &mut Background) {
        let (peak, curvature) = (self.peak(), 0.5 / self.noise.powi(2));
        for line in self.likely_lines() {
            for feature in &self.features {
                let cell = self.axis.cell(line, feature.index);
                let x = self.lines.sign[line] * feature.sign * background.values.get(cell);
                let residual = x - feature.offset - self.lines.mean[line];
                if !x.is_nan() {
                    background.explain(cell, curvature * residual * residual - peak);
                }
            }
        }
    }
}
