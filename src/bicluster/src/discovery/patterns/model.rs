//! A coherent pattern as a mixture of member lines and background, fitted by EM.
//!
//! On the pattern's crossings, a member's cell is `level + slope * profile + noise`. Its level is
//! normal around the pattern's and its slope around one, or both around their negatives if it is
//! inverted. Both are integrated out, so a pattern pays for scales and signs only if it uses them.

use std::f32::consts::TAU;

use matrix::simd::{LANES, Lanes, Simd, with_simd};

use crate::discovery::background::density::Cells;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;

/// The evidence of a line that cannot be a member.
const NEVER: f32 = -1e9;
/// Log odds of membership below this count as none.
const NEGLIGIBLE: f32 = -10.0;

/// What a pattern allows of its members beyond levels of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Freedom {
    Levels,
    Scales,
    ScalesAndSigns,
}

impl Freedom {
    pub fn new(inverted_rows: bool) -> Self {
        if inverted_rows { Self::ScalesAndSigns } else { Self::Scales }
    }
}

/// A crossing of the pattern, and its profile there.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub index: usize,
    pub profile: f32,
}

/// What is known of each line, padded to whole panels.
#[derive(Clone)]
pub struct Lines {
    /// The log-likelihood ratio of membership, and its probability.
    pub evidence: Vec<f32>,
    pub weight: Vec<f32>,
    pub sign: Vec<f32>,
    /// Its level and slope if it is a member, and its number of specified cells.
    pub level: Vec<f32>,
    pub slope: Vec<f32>,
    pub count: Vec<f32>,
}

#[derive(Clone)]
pub struct Pattern {
    /// The axis of the lines; features lie on the other.
    pub axis: Axis,
    pub freedom: Freedom,
    pub features: Vec<Feature>,
    pub level: f32,
    /// The variances of the noise, and of the members' levels and slopes.
    pub noise: f32,
    pub level_variance: f32,
    pub slope_variance: f32,
    /// The expected number of members, and the share of them that are inverted.
    pub members: f32,
    pub inverted_share: f32,
    pub lines: Lines,
}

impl Pattern {
    pub fn new(
        cells: &Cells,
        axis: Axis,
        features: Vec<Feature>,
        noise: f32,
        members: f32,
    ) -> Self {
        let all = |value| vec![value; cells.shape()[axis].next_multiple_of(LANES)];
        let [evidence, weight, level, count, sign, slope] = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0].map(all);
        let lines = Lines { evidence, weight, sign, level, slope, count };
        let (level, level_variance, slope_variance, inverted_share) = (0.0, 1.0, 0.0, 0.0);
        let (freedom, noise) = (Freedom::Levels, noise.max(cells.min_noise.powi(2)));
        Self {
            axis,
            freedom,
            features,
            level,
            noise,
            level_variance,
            slope_variance,
            members,
            inverted_share,
            lines,
        }
    }

    /// The fit to given rows and columns.
    pub fn of_members(cells: &Cells, members: &PerAxis<Members>, freedom: Freedom) -> Self {
        let features = members[Axis::Columns].iter().map(|index| Feature { index, profile: 0.0 });
        let mut pattern =
            Self { freedom, ..Self::new(cells, Axis::Rows, features.collect(), 1.0, 1.0) };
        for turn in 0..8 {
            pattern.lines.weight.fill(0.0);
            for row in members[Axis::Rows].iter() {
                pattern.lines.weight[row] = 1.0;
                if turn == 0 {
                    pattern.lines.sign[row] = members[Axis::Rows].sign(row);
                    pattern.lines.slope[row] = pattern.lines.sign[row];
                }
            }
            pattern.maximise(cells);
            if turn == 0 {
                // So far the levels were taken for zero.
                pattern.level_variance = pattern.noise;
            }
            with_simd!(simd => pattern.expect(simd, cells));
        }
        pattern
    }

    /// The lines that are more likely in than out, with the features.
    pub fn likely_members(&self, shape: PerAxis<usize>) -> PerAxis<Members> {
        let likely = (0..shape[self.axis]).filter(|&line| self.lines.weight[line] > 0.5);
        let lines = Members::signed(
            shape[self.axis],
            likely.map(|line| (line, self.lines.sign[line] < 0.0)),
        );
        let crossings =
            Members::new(shape[self.axis.other()], self.features.iter().map(|f| f.index));
        PerAxis::along(self.axis, lines, crossings)
    }

    /// The log density of the noise at zero.
    pub fn peak(&self) -> f32 {
        -0.5 * (self.noise * TAU).ln()
    }

    pub fn log_odds(&self, cells: &Cells) -> f32 {
        (self.members.max(1.0) / (cells.shape()[self.axis] as f32 + 1.0 - self.members).max(1.0))
            .ln()
    }

    /// Runs at most `steps` of EM, and returns the mixture's log-likelihood ratio.
    pub fn fit(&mut self, cells: &Cells, steps: usize) -> f32 {
        let mut ratio = with_simd!(simd => self.expect(simd, cells));
        for _ in 0..steps {
            self.maximise(cells);
            let earlier =
                std::mem::replace(&mut ratio, with_simd!(simd => self.expect(simd, cells)));
            if ratio - earlier < 0.3 + 2e-3 * ratio.abs() {
                break;
            }
        }
        ratio
    }

    /// The E-step: every line's evidence, weight, sign, level and slope.
    #[inline(always)]
    fn expect<S: Simd>(&mut self, simd: S, cells: &Cells) -> f32 {
        let (length, prior, zero) =
            (cells.shape()[self.axis], self.log_odds(cells), Lanes::splat(simd, 0.0));
        let (peak, lane) = (self.peak(), zero.like(std::array::from_fn(|l| l as f32)));
        let sign_odds = (self.inverted_share / (1.0 - self.inverted_share)).ln().max(NEVER);
        let (upright, mut ratio) = ((-self.inverted_share).ln_1p(), zero);
        for first in (0..length).step_by(LANES) {
            let [mut count, mut mean, mut middle, mut energy, mut product, mut evidence] =
                [zero; 6];
            for feature in &self.features {
                let x = zero.like(cells.values.lanes(self.axis, first, feature.index));
                count += x.if_specified(1.0);
                mean += x.if_specified(x);
                middle += x.if_specified(feature.profile);
                energy += x.if_specified(feature.profile * feature.profile);
                product += x.if_specified(x * feature.profile);
            }
            // Least squares: `mean + fitted * (profile - middle)`, where that bracket has `energy`.
            let each = 1.0 / count.at_least(1.0);
            (mean, middle) = (mean * each, middle * each);
            energy = (energy - count * middle.squared()).at_least(1e-3 * self.noise);
            let (fitted, curvature) =
                ((product - count * mean * middle) / energy, 0.5 / self.noise);
            for feature in &self.features {
                let x = zero.like(cells.values.lanes(self.axis, first, feature.index));
                let residual = x - mean - fitted * (feature.profile - middle);
                let surprise = zero.like(cells.surprises.lanes(self.axis, first, feature.index));
                evidence += x.if_specified(surprise - residual.squared() * curvature);
            }
            // The precisions of the fitted level and slope around the pattern's.
            let level_precision = count / (count * self.level_variance + self.noise);
            let slope_precision = energy / (energy * self.slope_variance + self.noise);
            let usual = middle + self.level;
            let mirrored =
                sign_odds - 2.0 * (level_precision * mean * usual + slope_precision * fitted);
            let sign = mirrored.if_above(0.0, -1.0, 1.0);
            let (level_gap, slope_gap) = (mean - sign * usual, fitted - sign);
            let occam =
                (level_precision * each * self.noise * (slope_precision / energy * self.noise))
                    .ln();
            evidence += count * peak + upright + mirrored.if_above(0.0, sign_odds, 0.0);
            evidence += 0.5
                * (occam
                    - level_precision * level_gap.squared()
                    - slope_precision * slope_gap.squared());
            evidence = lane.if_above(
                (length - first) as f32 - 0.5,
                NEVER,
                count.if_above(1.5, evidence, NEVER),
            );
            let log_odds = evidence + prior;
            let odds = log_odds.if_above(NEGLIGIBLE, log_odds.exp(), 0.0);
            ratio += log_odds.if_above(20.0, log_odds, (1.0 + odds).ln());
            // Least squares is unbiased for the M-step, but a slope that the data cannot fix is shrunk.
            let slope = sign + slope_gap * slope_precision * self.slope_variance;
            evidence.store(&mut self.lines.evidence, first);
            (odds / (1.0 + odds)).store(&mut self.lines.weight, first);
            sign.store(&mut self.lines.sign, first);
            (mean - slope * middle).store(&mut self.lines.level, first);
            slope.store(&mut self.lines.slope, first);
            count.store(&mut self.lines.count, first);
        }
        ratio.total() - length as f32 * prior.exp().ln_1p()
    }

    /// What the pattern leaves of a panel's cells at a feature.
    #[inline(always)]
    pub fn residuals<S: Simd>(
        &self,
        simd: S,
        cells: &Cells,
        first: usize,
        feature: &Feature,
    ) -> Lanes<S> {
        let x = Lanes::new(simd, cells.values.lanes(self.axis, first, feature.index));
        x - Lanes::load(simd, &self.lines.level, first)
            - Lanes::load(simd, &self.lines.slope, first) * feature.profile
    }

    /// The M-step: weighted least squares for the profile, and the variances that remain.
    fn maximise(&mut self, cells: &Cells) {
        let (totals, moments) = with_simd!(simd => self.moments(simd, cells));
        self.members = totals[0].max(1e-3);
        let [_, level, level_square, slope, slope_square, count, upright] =
            totals.map(|total| total / self.members);
        let (width, mut misfit) = (self.features.len().max(1) as f32, 0.0);
        for (feature, [energy, product, square]) in self.features.iter_mut().zip(moments) {
            let shift = product / energy.max(1e-6);
            feature.profile += shift;
            misfit += square - shift * product;
        }
        // The profile is kept centred, and at the scale at which the mean slope is one.
        let centre = self.features.iter().map(|feature| feature.profile).sum::<f32>() / width;
        self.features
            .iter_mut()
            .for_each(|feature| feature.profile = (feature.profile - centre) * slope);
        let energy = self.features.iter().map(|feature| feature.profile.powi(2)).sum::<f32>();
        let fitted_slopes =
            energy * self.slope_variance / (energy * self.slope_variance + self.noise);
        let freedom = self.members * (count - 1.0 - fitted_slopes);
        let noise = misfit / (freedom - width + 1.0).max(0.5 * freedom).max(1e-3);
        self.noise = noise.max(cells.min_noise.powi(2));
        let blur = self.noise / width;
        self.level = level + centre * slope;
        self.level_variance = (level_square - level * level - blur).max(0.2 * blur);
        if self.freedom != Freedom::Levels {
            // Slopes were shrunk by `fitted_slopes`; the first step has no estimate, and starts wide.
            let (spread, blur) =
                (slope_square / (slope * slope) - 1.0, self.noise / energy.max(1e-12));
            let variance = if self.slope_variance > 0.0 {
                spread / fitted_slopes.powi(2) - blur
            } else {
                0.25
            };
            self.slope_variance = variance.max(0.05 * blur.min(1.0)).min(1.0);
        }
        if self.freedom == Freedom::ScalesAndSigns {
            self.inverted_share =
                (0.5 * (1.0 - upright) * self.members + 0.5) / (self.members + 1.0);
        }
    }

    /// Weighted totals. Over lines: of 1, signed level and its square, signed slope and its square,
    /// count and sign. Over each feature's cells: of slope squared, slope times residual, and its square.
    #[inline(always)]
    fn moments<S: Simd>(&self, simd: S, cells: &Cells) -> ([f32; 7], Vec<[f32; 3]>) {
        let (lines, zero) = (&self.lines, Lanes::splat(simd, 0.0));
        let (mut of_lines, mut of_features) = ([zero; 7], vec![[zero; 3]; self.features.len()]);
        for first in (0..cells.shape()[self.axis]).step_by(LANES) {
            let [weight, sign, level, slope, count] =
                [&lines.weight, &lines.sign, &lines.level, &lines.slope, &lines.count]
                    .map(|all| Lanes::load(simd, all, first));
            if weight.is_zero() {
                continue;
            }
            let terms = [
                zero + 1.0,
                sign * level,
                level.squared(),
                sign * slope,
                slope.squared(),
                count,
                sign,
            ];
            for (total, term) in of_lines.iter_mut().zip(terms) {
                *total += weight.if_above(0.0, weight * term, 0.0);
            }
            for (feature, [energy, product, square]) in self.features.iter().zip(&mut of_features) {
                let residual = self.residuals(simd, cells, first, feature);
                *energy += residual.if_specified(weight * slope.squared());
                *product += residual.if_specified(weight * slope * residual);
                *square += residual.if_specified(weight * residual * residual);
            }
        }
        (
            of_lines.map(Lanes::total),
            of_features.iter().map(|sums| sums.map(Lanes::total)).collect(),
        )
    }
}
