//! A coherent pattern as a mixture of member lines and background, fitted by EM.
//!
//! On the pattern's crossings, a member's cell is `level + slope * profile + noise`. Its level is
//! normal around the pattern's and its slope around one, or both around their negatives if it is
//! inverted. Both are integrated out, so a pattern pays for scales and signs only if it uses them.

use std::f32::consts::TAU;

use matrix::simd::{LANES, Lanes, Simd, sum, with_simd};

use crate::discovery::background::density::Cells;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{mean, variance};

/// The evidence of a line that cannot be a member.
const NEVER: f32 = -1e9;
/// Log odds of membership below this count as none.
const NEGLIGIBLE: f32 = -10.0;

/// The variance of the slopes before there is an estimate.
const WIDE_SLOPES: f32 = 0.25;
/// The steps of EM that fit given members.
const TURNS: usize = 8;

/// A crossing of the pattern, and its profile there.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub index: usize,
    pub profile: f32,
}

/// What is known of each line, padded to whole panels.
#[derive(Clone, Default)]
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

#[derive(Clone, Default)]
pub struct Pattern {
    /// The axis of the lines; features lie on the other.
    pub axis: Axis,
    /// Whether members may have slopes of their own, and signs if the search allows them.
    pub is_free: bool,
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
    /// A seed on these features, whose lines all have slope one.
    pub fn new(cells: &Cells, axis: Axis, features: Vec<Feature>) -> Self {
        let all = |value| vec![value; cells.shape()[axis].next_multiple_of(LANES)];
        let [evidence, weight, level, count, sign, slope] = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0].map(all);
        let lines = Lines { evidence, weight, sign, level, slope, count };
        Self { axis, features, lines, noise: 1.0, level_variance: 1.0, ..Self::default() }
    }

    /// The fit to given rows and columns.
    pub fn of_members(cells: &Cells, PerAxis([rows, columns]): &PerAxis<Members>) -> Self {
        let features = columns.iter().map(|index| Feature { index, profile: 0.0 }).collect();
        let mut pattern = Self { is_free: true, ..Self::new(cells, Axis::Rows, features) };
        rows.iter().for_each(|row| pattern.lines.sign[row] = rows.sign(row));
        pattern.lines.slope = pattern.lines.sign.clone();
        for turn in 0..TURNS {
            pattern.lines.weight.fill(0.0);
            rows.iter().for_each(|row| pattern.lines.weight[row] = 1.0);
            pattern.maximise(cells);
            if turn == 0 {
                // So far the levels were taken for zero, and their spread for noise.
                pattern.level_variance = pattern.noise;
            }
            with_simd!(simd => pattern.expect(simd, cells));
        }
        pattern
    }

    /// The lines that are more likely in than out, with the features.
    pub fn likely_members(&self, shape: PerAxis<usize>) -> PerAxis<Members> {
        let likely = (0..shape[self.axis]).filter(|&line| self.lines.weight[line] > 0.5);
        let signed = likely.map(|line| (line, self.lines.sign[line] < 0.0));
        let crossings = self.features.iter().map(|feature| feature.index);
        let crossings = Members::new(shape[self.axis.other()], crossings);
        PerAxis::along(self.axis, Members::signed(shape[self.axis], signed), crossings)
    }

    pub fn profile_variance(&self) -> f32 {
        variance(self.features.iter().map(|feature| feature.profile))
    }

    /// The log density of the noise at zero.
    pub fn peak(&self) -> f32 {
        -0.5 * (self.noise * TAU).ln()
    }

    pub fn log_odds(&self, cells: &Cells) -> f32 {
        let others = cells.shape()[self.axis] as f32 + 1.0 - self.members;
        (self.members.max(1.0) / others.max(1.0)).ln()
    }

    /// Runs at most `steps` of EM, and returns the mixture's log-likelihood ratio.
    pub fn fit(&mut self, cells: &Cells, steps: usize) -> f32 {
        let mut ratio = with_simd!(simd => self.expect(simd, cells));
        for _ in 0..steps {
            self.maximise(cells);
            let earlier = ratio;
            ratio = with_simd!(simd => self.expect(simd, cells));
            if ratio - earlier < 0.3 + 2e-3 * ratio.abs() {
                break;
            }
        }
        ratio
    }

    /// The E-step: every line's evidence, weight, sign, level and slope.
    #[inline(always)]
    fn expect<S: Simd>(&mut self, simd: S, cells: &Cells) -> f32 {
        let (length, prior) = (cells.shape()[self.axis], self.log_odds(cells));
        let (zero, peak, noise) = (Lanes::splat(simd, 0.0), self.peak(), self.noise);
        let lane = zero.like(std::array::from_fn(|l| l as f32));
        let sign_odds = (self.inverted_share / (1.0 - self.inverted_share)).ln().max(NEVER);
        let (upright, mut ratio) = ((-self.inverted_share).ln_1p(), zero);
        for first in (0..length).step_by(LANES) {
            let [mut count, mut mean, mut middle, mut energy, mut product] = [zero; 5];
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
            energy = (energy - count * middle.squared()).at_least(1e-3 * noise);
            let (fitted, mut evidence) = ((product - count * mean * middle) / energy, count * peak);
            for feature in &self.features {
                let x = zero.like(cells.values.lanes(self.axis, first, feature.index));
                let residual = x - mean - fitted * (feature.profile - middle);
                let surprise = zero.like(cells.surprises.lanes(self.axis, first, feature.index));
                evidence += x.if_specified(surprise - residual.squared() * (0.5 / noise));
            }
            // The precisions of the fitted level and slope around the pattern's.
            let of_level = count / (count * self.level_variance + noise);
            let of_slope = energy / (energy * self.slope_variance + noise);
            let usual = middle + self.level;
            let mirrored = sign_odds - 2.0 * (of_level * mean * usual + of_slope * fitted);
            let sign = mirrored.if_above(0.0, -1.0, 1.0);
            let (level_gap, slope_gap) = (mean - sign * usual, fitted - sign);
            let occam = (of_level * each * noise * (of_slope / energy * noise)).ln();
            let misfit = of_level * level_gap.squared() + of_slope * slope_gap.squared();
            evidence += 0.5 * (occam - misfit) + upright + mirrored.if_above(0.0, sign_odds, 0.0);
            evidence = count.if_above(1.5, evidence, NEVER);
            evidence = lane.if_above((length - first) as f32 - 0.5, NEVER, evidence);
            let log_odds = evidence + prior;
            let odds = log_odds.if_above(NEGLIGIBLE, log_odds.exp(), 0.0);
            ratio += log_odds.if_above(20.0, log_odds, (1.0 + odds).ln());
            let slope = sign + slope_gap * of_slope * self.slope_variance;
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
    pub fn left<S: Simd>(&self, simd: S, cells: &Cells, first: usize, at: &Feature) -> Lanes<S> {
        let slope = Lanes::load(simd, &self.lines.slope, first);
        let fit = Lanes::load(simd, &self.lines.level, first) + slope * at.profile;
        fit.like(cells.values.lanes(self.axis, first, at.index)) - fit
    }

    /// The M-step: weighted least squares for the profile, and the variances that remain.
    fn maximise(&mut self, cells: &Cells) {
        let (members, totals, moments) = with_simd!(simd => self.moments(simd, cells));
        let [level, level_square, slope, slope_square, count, sign] = totals.map(|x| x / members);
        let (width, mut misfit) = (self.features.len().max(1) as f32, 0.0);
        for (feature, [energy, product, square]) in self.features.iter_mut().zip(moments) {
            let shift = product / energy.max(1e-6);
            feature.profile += shift;
            misfit += square - shift * product;
        }
        // The profile is kept centred, and at the scale at which the mean slope is one.
        let centre = mean(self.features.iter().map(|feature| feature.profile));
        self.features.iter_mut().for_each(|f| f.profile = (f.profile - centre) * slope);
        let energy = (width * self.profile_variance()).max(1e-12);
        let kept = energy * self.slope_variance / (energy * self.slope_variance + self.noise);
        let freedom = members * (count - 1.0 - kept);
        let noise = misfit / (freedom - width + 1.0).max(0.5 * freedom).max(1e-3);
        self.noise = noise.max(cells.min_noise.powi(2));
        (self.members, self.level) = (members, level + centre * slope);
        // Fitted levels and slopes vary by their errors too, and the slopes were shrunk by `kept`.
        let (level_error, slope_error) = (self.noise / width, self.noise / energy);
        self.level_variance = (level_square - level * level - level_error).max(0.2 * level_error);
        if self.is_free {
            let seen = (slope_square / (slope * slope) - 1.0) / (kept * kept) - slope_error;
            let variance = if self.slope_variance > 0.0 { seen } else { WIDE_SLOPES };
            self.slope_variance = variance.max(0.05 * slope_error.min(1.0)).min(1.0);
        }
        if self.is_free && cells.inverted_rows {
            self.inverted_share = (0.5 * (1.0 - sign) * members + 0.5) / (members + 1.0);
        }
    }

    /// The lines' total weight; weighted totals of their signed level and its square, signed slope
    /// and its square, count and sign; and for each feature, of the products of slope and residual.
    #[inline(always)]
    fn moments<S: Simd>(&self, simd: S, cells: &Cells) -> (f32, [f32; 6], Vec<[f32; 3]>) {
        let (lines, zero) = (&self.lines, Lanes::splat(simd, 0.0));
        let (mut totals, mut moments) = ([zero; 6], vec![[zero; 3]; self.features.len()]);
        for first in (0..cells.shape()[self.axis]).step_by(LANES) {
            let load = |all| Lanes::load(simd, all, first);
            let (weight, sign, count) =
                (load(&lines.weight), load(&lines.sign), load(&lines.count));
            if weight.is_zero() {
                continue;
            }
            let (level, slope) = (load(&lines.level), load(&lines.slope));
            let terms = [sign * level, level.squared(), sign * slope, slope.squared(), count, sign];
            for (total, term) in totals.iter_mut().zip(terms) {
                *total += weight.if_above(0.0, weight * term, 0.0);
            }
            for (feature, [energy, product, square]) in self.features.iter().zip(&mut moments) {
                let residual = self.left(simd, cells, first, feature);
                *energy += residual.if_specified(weight * slope.squared());
                *product += residual.if_specified(weight * slope * residual);
                *square += residual.if_specified(weight * residual * residual);
            }
        }
        let moments = moments.iter().map(|sums| sums.map(Lanes::total)).collect();
        (sum(&lines.weight, |weight| weight).max(1e-3), totals.map(Lanes::total), moments)
    }
}
