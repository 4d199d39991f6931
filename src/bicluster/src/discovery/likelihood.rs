//! EM for the mixture of a pattern's members and the background.

use super::background::Background;
use super::pattern::{Feature, Pattern};
use crate::state::grid::LANES;
use matrix::simd::{Lanes, Simd, with_simd};

/// The evidence of a line that cannot be a member.
const NEVER: f32 = -1e9;
/// Log odds of membership below this count as none.
const NEGLIGIBLE: f32 = -10.0;

/// A panel of lines, as the pattern sees them under given signs.
#[derive(Clone, Copy)]
struct Panel<S> {
    evidence: Lanes<S>,
    sign: Lanes<S>,
    mean: Lanes<S>,
    count: Lanes<S>,
}

impl Pattern {
    /// Runs at most `steps` of EM, and returns the mixture's log-likelihood ratio.
    pub fn fit(&mut self, background: &Background, steps: usize) -> f32 {
        let copula = self.copula(background);
        let mut ratio = f32::MIN;
        for step in 0..=steps {
            if step > 0 {
                self.maximise(background);
            }
            let earlier = ratio;
            ratio = with_simd!(simd => self.expect(simd, background, copula.as_deref()));
            if ratio - earlier < 0.3 + 2e-3 * ratio.abs() {
                break;
            }
        }
        ratio
    }

    fn log_odds(&self) -> f32 {
        (self.share / (1.0 - self.share)).ln()
    }

    #[inline(always)]
    fn expect<S: Simd>(&mut self, simd: S, background: &Background, copula: Option<&[f32]>) -> f32 {
        let (length, prior, priors) =
            (background.shape()[self.axis], self.log_odds(), self.sign_priors(background));
        let [mut ratio, mut members, mut cells] = [Lanes::splat(simd, 0.0); 3];
        for first in (0..length).step_by(LANES) {
            let mut panel = self.weigh(background, first, Lanes::splat(simd, 1.0), priors);
            if background.allows_signs(self.axis) {
                let mirror = self.weigh(background, first, -panel.sign, priors);
                panel.sign = mirror.evidence.if_above(panel.evidence, mirror.sign, panel.sign);
                panel.mean = mirror.evidence.if_above(panel.evidence, mirror.mean, panel.mean);
                panel.evidence = panel.evidence.at_least(mirror.evidence);
            }
            let log_odds = self.record(simd, panel, first, length, copula) + prior;
            let odds = log_odds.if_above(NEGLIGIBLE, log_odds.exp(), 0.0);
            let weight = odds / (1.0 + odds);
            weight.store(&mut self.lines.weight, first);
            ratio += log_odds.if_above(20.0, log_odds, (1.0 + odds).ln());
            members += weight;
            cells += weight * panel.count;
        }
        (self.members, self.cells) = (members.total(), cells.total());
        ratio.total() + length as f32 * (-self.share).ln_1p()
    }

    /// Finds the evidence of the lines that have weight, under their present signs.
    #[inline(always)]
    pub fn weigh_members<S: Simd>(
        &mut self,
        simd: S,
        background: &Background,
        copula: Option<&[f32]>,
    ) {
        let (length, priors) = (background.shape()[self.axis], self.sign_priors(background));
        for first in (0..length).step_by(LANES) {
            if self.lines.weight[first..first + LANES] != [0.0; LANES] {
                let panel = self.weigh(
                    background,
                    first,
                    Lanes::load(simd, &self.lines.sign, first),
                    priors,
                );
                self.record(simd, panel, first, length, copula);
            }
        }
    }

    /// Stores a panel, and returns its evidence net of the copula.
    #[inline(always)]
    fn record<S: Simd>(
        &mut self,
        simd: S,
        panel: Panel<S>,
        first: usize,
        length: usize,
        copula: Option<&[f32]>,
    ) -> Lanes<S> {
        let mut evidence = panel.evidence;
        if let Some(copula) = copula {
            evidence = evidence - Lanes::load(simd, copula, first);
        }
        let lane = Lanes::new(simd, std::array::from_fn(|l| l as f32));
        evidence = lane.if_above((length - first).min(LANES) as f32 - 0.5, NEVER, evidence);
        evidence.store(&mut self.lines.evidence, first);
        panel.sign.store(&mut self.lines.sign, first);
        panel.mean.store(&mut self.lines.mean, first);
        panel.count.store(&mut self.lines.count, first);
        evidence
    }

    /// The peak log density of the noise, and the log priors of an upright and an inverted line.
    fn sign_priors(&self, background: &Background) -> [f32; 3] {
        let inverted = if background.allows_signs(self.axis) { self.inverted_share } else { 0.0 };
        [self.peak(), (-inverted).ln_1p(), inverted.ln()]
    }

    /// Each line's `sign * cell - offset`, which is NaN where the cell is missing.
    #[inline(always)]
    fn distance<S: Simd>(
        &self,
        background: &Background,
        first: usize,
        feature: &Feature,
        sign: Lanes<S>,
    ) -> Lanes<S> {
        sign * feature.sign * sign.like(background.values.lanes(self.axis, first, feature.index))
            - feature.offset
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        background: &Background,
        first: usize,
        sign: Lanes<S>,
        [peak, upright, inverted]: [f32; 3],
    ) -> Panel<S> {
        let [mut count, mut total, mut evidence] = [sign * 0.0; 3];
        for feature in &self.features {
            let distance = self.distance(background, first, feature, sign);
            count += distance.if_specified(1.0);
            total += distance.if_specified(distance);
        }
        let (mean, curvature) = (total / count.at_least(1.0), 0.5 / (self.noise * self.noise));
        for feature in &self.features {
            let residual = self.distance(background, first, feature, sign) - mean;
            let best = background.best_evidence(sign.simd, self.axis, first, feature.index, peak);
            evidence += residual.if_specified(best - residual.squared() * curvature);
        }
        evidence += sign.if_above(0.0, upright, inverted) + self.level_evidence(mean, count);
        Panel { evidence: count.if_above(1.5, evidence, NEVER), sign, mean, count }
    }

    /// What integrating out the level adds to the evidence of a line.
    #[inline(always)]
    pub fn level_evidence<S: Simd>(&self, mean: Lanes<S>, count: Lanes<S>) -> Lanes<S> {
        let precision = 1.0 / (self.noise * self.noise);
        let widening = 1.0 + count * (self.level_spread * self.level_spread * precision);
        (count * mean.squared() * precision / widening + widening.ln()) * -0.5
    }

    /// The M-step: weighted least squares for the offsets, and the spreads that remain.
    pub fn maximise(&mut self, background: &Background) {
        let ([members, centre, square, cells, inverted], moments) =
            with_simd!(simd => self.moments(simd, background));
        let (members, mut misfit) = (members.max(1e-3), 0.0);
        for (feature, [count, sum, square]) in self.features.iter_mut().zip(moments) {
            let shift = sum / count.max(1e-6);
            feature.offset += shift + centre / members;
            misfit += square - shift * sum;
        }
        let (width, freedom) = (self.features.len().max(1) as f32, cells - members);
        let variance = misfit.max(0.0) / (freedom - (width - 1.0)).max(0.5 * freedom).max(1e-3);
        self.noise = variance.sqrt().max(background.min_noise());
        let blur = self.noise.powi(2) / width;
        self.level_spread =
            (square / members - (centre / members).powi(2) - blur).max(0.2 * blur).sqrt();
        self.share = members.max(1.0) / (background.shape()[self.axis] + 1) as f32;
        self.inverted_share = (inverted + 0.5) / (members + 1.0);
    }

    /// Weighted totals: over lines of 1, mean, mean squared, count and being inverted; and over
    /// each feature's cells of 1, residual and residual squared.
    #[inline(always)]
    fn moments<S: Simd>(&self, simd: S, background: &Background) -> ([f32; 5], Vec<[f32; 3]>) {
        let (lines, zero) = (&self.lines, Lanes::splat(simd, 0.0));
        let (mut of_lines, mut of_features) = ([zero; 5], vec![[zero; 3]; self.features.len()]);
        for first in (0..background.shape()[self.axis]).step_by(LANES) {
            let weight = Lanes::load(simd, &lines.weight, first);
            if weight.is_zero() {
                continue;
            }
            let (sign, mean) =
                (Lanes::load(simd, &lines.sign, first), Lanes::load(simd, &lines.mean, first));
            let terms = [
                zero + 1.0,
                mean,
                mean.squared(),
                Lanes::load(simd, &lines.count, first),
                sign.if_above(0.0, 0.0, 1.0),
            ];
            for (total, term) in of_lines.iter_mut().zip(terms) {
                *total += weight * term;
            }
            for (feature, [count, sum, square]) in self.features.iter().zip(&mut of_features) {
                let residual = self.distance(background, first, feature, sign) - mean;
                *count += residual.if_specified(weight);
                *sum += residual.if_specified(weight * residual);
                *square += residual.if_specified(weight * residual.squared());
            }
        }
        (
            of_lines.map(Lanes::total),
            of_features.iter().map(|sums| sums.map(Lanes::total)).collect(),
        )
    }

    /// For each feature, how much the mixture's log-likelihood would fall without it.
    #[inline(always)]
    pub fn contributions<S: Simd>(&self, simd: S, background: &Background) -> Vec<f32> {
        let (lines, prior, peak) = (&self.lines, self.log_odds(), self.peak());
        let mut losses = vec![Lanes::splat(simd, 0.0); self.features.len()];
        for first in (0..background.shape()[self.axis]).step_by(LANES) {
            let (sign, mean) =
                (Lanes::load(simd, &lines.sign, first), Lanes::load(simd, &lines.mean, first));
            let (log_odds, count) = (
                Lanes::load(simd, &lines.evidence, first) + prior,
                Lanes::load(simd, &lines.count, first),
            );
            // Far from the pattern, a difference of evidence is all rounding error.
            let with = log_odds.if_above(-1e6, log_odds, NEVER);
            let (present, per_other) = (with.softplus(), 1.0 / (count - 1.0).at_least(1.0));
            let curvature = count * per_other * (0.5 / self.noise.powi(2));
            for (feature, loss) in self.features.iter().zip(&mut losses) {
                let residual = self.distance(background, first, feature, sign) - mean;
                let best = background.best_evidence(simd, self.axis, first, feature.index, peak);
                let without =
                    log_odds.if_above(-1e6, with - best + residual.squared() * curvature, NEVER);
                *loss += residual.if_specified(present - (without + per_other * 0.5).softplus());
            }
        }
        losses.into_iter().map(Lanes::total).collect()
    }
}
