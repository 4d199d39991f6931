//! Growing a pattern from a seed, by the features that most raise its likelihood.

use matrix::{Control, vectorised};

use super::background::Background;
use super::pattern::{Feature, Pattern};
use crate::grid::LANES;
use crate::vector::{exp, greater, if_specified, lanes, lesser, ln, sum};

/// A seed may take features that do not pay yet until it has this many.
const PROBATION: usize = 6;
/// The biweight kernel with this half-width has unit variance.
const HALF_WIDTH: f32 = 2.65;
/// No line is trusted so far that it alone can veto a feature.
const MAX_WEIGHT: f32 = 0.9;
const MAX_STEPS: usize = 60;

#[derive(Clone)]
pub struct Candidate {
    pub pattern: Pattern,
    /// The log marginal likelihood ratio.
    pub merit: f32,
}

impl Candidate {
    pub fn fit(mut pattern: Pattern, background: &Background, steps: usize) -> Self {
        Self { merit: pattern.fit(background, steps), pattern }
    }

    fn with(&self, features: Vec<Feature>, background: &Background) -> Self {
        let steps = if self.merit > 0.0 { 8 } else { 3 };
        Self::fit(Pattern { features, ..self.pattern.clone() }, background, steps)
    }

    /// Adds and drops features until neither pays.
    pub fn grow(mut self, background: &Background, control: &Control) -> Self {
        let mut setbacks = 0;
        for _ in 0..MAX_STEPS {
            if control.check().is_err() || control.out_of_time() {
                break;
            }
            let mut changed = false;
            if let Some(wider) = self.widened(background) {
                let young = self.merit < 0.0 && self.pattern.features.len() < PROBATION;
                setbacks += usize::from(wider.merit <= self.merit);
                if wider.merit > self.merit || (young && setbacks < 2) {
                    (self, changed) = (wider, true);
                }
            }
            if (self.merit > 0.0 || self.pattern.features.len() > 3)
                && let Some(narrower) = self.narrowed(background, !changed && self.merit > 0.0)
            {
                (self, changed) = (narrower, true);
            }
            if !changed {
                break;
            }
        }
        self
    }

    /// With every feature that seems to pay or, failing that, the most promising one.
    fn widened(&self, background: &Background) -> Option<Self> {
        let (pattern, offers) = (&self.pattern, offers(&self.pattern, background));
        let cost = pattern.feature_cost(background);
        let best = offers.first()?.0;
        if self.merit > 0.0 && best < 0.0 {
            return None;
        }
        let most = if self.merit > 0.0 { 2 * pattern.features.len() } else { 1 };
        let paying = offers.iter().take(most).take_while(|offer| offer.0 > cost).count();
        let with = |count| {
            let added = offers[..count].iter().map(|offer: &(f32, Feature)| offer.1);
            self.with(pattern.features.iter().copied().chain(added).collect(), background)
        };
        Some(paying)
            .filter(|&count| count > 1)
            .map(with)
            .filter(|wider| wider.merit > self.merit)
            .or_else(|| Some(with(1)))
    }

    /// Without the features that do not pay, if that is better. A `thorough` look also tries the weakest.
    fn narrowed(&self, background: &Background, thorough: bool) -> Option<Self> {
        let (pattern, cost) = (&self.pattern, self.pattern.feature_cost(background));
        let mut ranked: Vec<_> = pattern
            .contributions(background)
            .into_iter()
            .zip(pattern.features.iter().copied())
            .collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let idle =
            ranked.iter().take(ranked.len() / 3).take_while(|feature| feature.0 < cost).count();
        let without = |count: usize| {
            self.with(ranked[count..].iter().map(|feature| feature.1).collect(), background)
        };
        let counts =
            [(idle > 1).then_some(idle), (idle > 0 || thorough && ranked.len() > 2).then_some(1)];
        counts
            .into_iter()
            .flatten()
            .map(without)
            .find(|narrower| narrower.merit > self.merit + 0.01)
    }
}

/// A line that may be a member.
#[derive(Clone, Copy)]
struct Witness {
    line: usize,
    weight: f32,
    sign: f32,
    level: f32,
}

/// The features that a pattern lacks, each at its best offset with the gain that promises, best first.
fn offers(pattern: &Pattern, background: &Background) -> Vec<(f32, Feature)> {
    let (across, weights) = (pattern.axis.other(), &pattern.lines.weight);
    let members = sum(weights, |weight| weight);
    let purity = sum(weights, |weight| weight * weight) / members;
    let witness = |line: usize| Witness {
        line,
        weight: weights[line],
        sign: pattern.lines.sign[line],
        level: pattern.level(line),
    };
    let witnesses: Vec<_> =
        (0..weights.len()).filter(|&line| weights[line] > 0.25 * purity).map(witness).collect();
    if witnesses.is_empty() {
        return Vec::new();
    }
    let mut surest = witnesses.clone();
    let head = surest.len().min(12);
    surest.select_nth_unstable_by(head - 1, |a, b| b.weight.total_cmp(&a.weight));
    surest[..head].sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let width = HALF_WIDTH * pattern.noise * (1.0 + 1.0 / pattern.features.len() as f32).sqrt();
    let survey =
        Survey { pattern, background, witnesses: &witnesses, surest: &surest[..head], width };

    let signs: &[f32] = if pattern.signs_on(background, across) { &[1.0, -1.0] } else { &[1.0] };
    let mut best = vec![None::<(f32, Feature)>; background.shape()[across]];
    for &sign in signs {
        for (first, best) in (0..).step_by(LANES).zip(best.chunks_mut(LANES)) {
            let (gains, offsets) = vectorised!(if purity > 0.6 && witnesses.len() > 24 {
                survey.try_offsets::<4>(first, sign, survey.witnessed_offsets(first, sign))
            } else if width < 0.5 * pattern.level_spread.max(1.0) || purity > 0.6 {
                survey.try_offsets::<10>(first, sign, survey.witnessed_offsets(first, sign))
            } else {
                survey.try_offsets::<10>(first, sign, survey.spaced_offsets(first, sign))
            });
            for (l, best) in best.iter_mut().enumerate() {
                if offsets[l].is_finite() && best.is_none_or(|best| gains[l] > best.0) {
                    *best =
                        Some((gains[l], Feature { index: first + l, sign, offset: offsets[l] }));
                }
            }
        }
    }
    pattern.features.iter().for_each(|feature| best[feature.index] = None);
    let mut offers: Vec<_> = best.into_iter().flatten().collect();
    let kept = offers.len().min(2 * pattern.features.len());
    if kept < offers.len() {
        offers.select_nth_unstable_by(kept, |a, b| b.0.total_cmp(&a.0));
    }
    offers.truncate(kept);
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    offers
}

/// Tries offsets for a panel of features at a time.
struct Survey<'a> {
    pattern: &'a Pattern,
    background: &'a Background,
    witnesses: &'a [Witness],
    surest: &'a [Witness],
    width: f32,
}

impl Survey<'_> {
    /// The offsets that would fit a witness exactly.
    #[inline(always)]
    fn fitting(&self, witness: &Witness, first: usize, sign: f32) -> [f32; LANES] {
        let x = self.background.values.lanes(self.pattern.axis.other(), first, witness.line);
        lanes(|l| sign * witness.sign * x[l] - witness.level)
    }

    /// The witnesses' mean offset, and those of the surest.
    #[inline(always)]
    fn witnessed_offsets<const N: usize>(&self, first: usize, sign: f32) -> [[f32; LANES]; N] {
        let [mut total, mut weight] = [[0.0; LANES]; 2];
        for witness in self.witnesses {
            let x = self.fitting(witness, first, sign);
            total = lanes(|l| total[l] + if_specified(x[l], witness.weight * x[l]));
            weight = lanes(|l| weight[l] + if_specified(x[l], witness.weight));
        }
        let mut offsets = [lanes(|l| total[l] / weight[l]); N];
        for (offsets, witness) in offsets[1..].iter_mut().zip(self.surest) {
            *offsets = self.fitting(witness, first, sign);
        }
        offsets
    }

    /// Evenly spaced offsets over the range of each feature's values.
    #[inline(always)]
    fn spaced_offsets<const N: usize>(&self, first: usize, sign: f32) -> [[f32; LANES]; N] {
        let (effects, across) = (&self.background.effects, self.pattern.axis.other());
        let of = |values: &[f32]| lanes(|l| values[(first + l).min(values.len() - 1)]);
        let (level, spread) = (of(&effects.level[across]), of(&effects.spread[across]));
        let step = 0.45 * effects.spread[self.pattern.axis][self.surest[0].line];
        let mut offsets = [[0.0; LANES]; N];
        for (at, offsets) in offsets.iter_mut().enumerate() {
            *offsets =
                lanes(|l| sign * level[l] + (at as f32 - (N - 1) as f32 / 2.0) * step * spread[l]);
        }
        offsets
    }

    /// The best of `sum_i ln(1 - w_i + w_i K(x_ij - level_i - offset) / f_ij)`, and its offset.
    #[inline(always)]
    fn try_offsets<const N: usize>(
        &self,
        first: usize,
        sign: f32,
        offsets: [[f32; LANES]; N],
    ) -> ([f32; LANES], [f32; LANES]) {
        let (across, scale) = (self.pattern.axis.other(), 1.0 / self.width);
        let peak = ln(15.0 / 16.0 * scale);
        let (mut gains, mut scaled) = ([[0.0; LANES]; N], offsets);
        scaled.iter_mut().flatten().for_each(|offset| *offset *= scale);
        // Eight factors between 0.1 and e^9 stay within range, and share one logarithm.
        for witnesses in self.witnesses.chunks(8) {
            let mut products = [[1.0; LANES]; N];
            for witness in witnesses {
                let (x, weight) =
                    (self.fitting(witness, first, sign), witness.weight.min(MAX_WEIGHT));
                let best = self.background.best_evidence(across, first, witness.line, peak);
                let ratio = lanes(
                    #[inline(always)]
                    |l| weight * exp(lesser(best[l], 9.0)),
                );
                let floor = lanes(|l| 1.0 - if_specified(x[l], weight));
                for (product, offset) in products.iter_mut().zip(&scaled) {
                    for l in 0..LANES {
                        let distance = x[l] * scale - offset[l];
                        let closeness = greater(1.0 - distance * distance, 0.0);
                        product[l] *= floor[l] + ratio[l] * closeness * closeness;
                    }
                }
            }
            for (gain, product) in gains.iter_mut().zip(products) {
                *gain = lanes(
                    #[inline(always)]
                    |l| gain[l] + ln(product[l]),
                );
            }
        }
        let mut best = (gains[0], offsets[0]);
        for (gain, offset) in gains.iter().zip(offsets) {
            best.1 = lanes(|l| if gain[l] > best.0[l] { offset[l] } else { best.1[l] });
            best.0 = lanes(|l| greater(gain[l], best.0[l]));
        }
        best
    }
}
