//! The features that a pattern might add: every crossing is tried at several offsets.

use super::background::Background;
use super::pattern::{Feature, Pattern};
use crate::state::grid::LANES;
use matrix::simd::sum;
use matrix::simd::{Lanes, Simd, with_simd};

/// The biweight kernel with this half-width has unit variance.
const HALF_WIDTH: f32 = 2.65;
/// No line is trusted so far that it alone can veto a feature.
const MAX_WEIGHT: f32 = 0.9;
/// The offsets tried for each crossing, or fewer once membership is clear.
const OFFSETS: usize = 10;
const FEW_OFFSETS: usize = 3;
/// Membership is clear once a member's mean weight is this high.
const CLEAR: f32 = 0.6;

/// A feature and the gain in log-likelihood that it promises.
pub type Offer = (f32, Feature);

/// A line that may be a member.
#[derive(Clone, Copy)]
struct Witness {
    line: usize,
    weight: f32,
    sign: f32,
    level: f32,
}

/// The best `count` features that a pattern lacks, best first.
pub fn offers(pattern: &Pattern, background: &Background, count: usize) -> Vec<Offer> {
    let survey = Survey::new(pattern, background);
    if survey.witnesses.is_empty() {
        return Vec::new();
    }
    let across = pattern.axis.other();
    let signs: &[f32] = if background.allows_signs(across) { &[1.0, -1.0] } else { &[1.0] };
    let mut best = vec![None::<Offer>; background.shape()[across]];
    for &sign in signs {
        for (first, best) in (0..).step_by(LANES).zip(best.chunks_mut(LANES)) {
            let [gains, offsets] =
                with_simd!(simd => survey.best_offsets(first, Lanes::splat(simd, sign)));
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
    super::keep_best(&mut offers, count, |offer| offer.0);
    offers
}

struct Survey<'a> {
    pattern: &'a Pattern,
    background: &'a Background,
    witnesses: Vec<Witness>,
    surest: Vec<Witness>,
    /// The mean weight of a member.
    purity: f32,
    /// The half-width of the kernel.
    width: f32,
}

impl<'a> Survey<'a> {
    fn new(pattern: &'a Pattern, background: &'a Background) -> Self {
        let lines = &pattern.lines;
        let purity = sum(&lines.weight, |weight| weight * weight) / pattern.members;
        let witness = |line: usize| Witness {
            line,
            weight: lines.weight[line],
            sign: lines.sign[line],
            level: pattern.level(line),
        };
        let possible = (0..lines.weight.len()).filter(|&line| lines.weight[line] > 0.3 * purity);
        let witnesses: Vec<_> = possible.map(witness).collect();
        let mut surest = witnesses.clone();
        super::keep_best(&mut surest, OFFSETS, |witness| witness.weight);
        let width = HALF_WIDTH * pattern.noise * (1.0 + 1.0 / pattern.features.len() as f32).sqrt();
        Self { pattern, background, witnesses, surest, purity, width }
    }

    /// For a panel of crossings, the highest gains and the offsets that give them.
    #[inline(always)]
    fn best_offsets<S: Simd>(&self, first: usize, sign: Lanes<S>) -> [[f32; LANES]; 2] {
        if self.purity > CLEAR && self.witnesses.len() > 24 {
            self.try_offsets::<S, FEW_OFFSETS>(first, sign, self.witnessed_offsets(first, sign))
        } else {
            let narrow =
                self.purity > CLEAR || self.width < 0.5 * self.pattern.level_spread.max(1.0);
            let offsets = if narrow {
                self.witnessed_offsets(first, sign)
            } else {
                self.spaced_offsets(first, sign)
            };
            self.try_offsets::<S, OFFSETS>(first, sign, offsets)
        }
    }

    /// The offsets that would fit a witness exactly.
    #[inline(always)]
    fn fitting<S: Simd>(&self, witness: &Witness, first: usize, sign: Lanes<S>) -> Lanes<S> {
        let cells = self.background.values.lanes(self.pattern.axis.other(), first, witness.line);
        sign * witness.sign * sign.like(cells) - witness.level
    }

    /// The witnesses' mean offset, and those of the surest.
    #[inline(always)]
    fn witnessed_offsets<S: Simd, const N: usize>(
        &self,
        first: usize,
        sign: Lanes<S>,
    ) -> [Lanes<S>; N] {
        let [mut total, mut weight] = [sign * 0.0; 2];
        for witness in &self.witnesses {
            let offset = self.fitting(witness, first, sign);
            total += offset.if_specified(offset * witness.weight);
            weight += offset.if_specified(witness.weight);
        }
        let mut offsets = [total / weight; N];
        for (offset, witness) in offsets[1..].iter_mut().zip(&self.surest) {
            *offset = self.fitting(witness, first, sign);
        }
        offsets
    }

    /// Evenly spaced offsets over the range of each crossing's values.
    #[inline(always)]
    fn spaced_offsets<S: Simd, const N: usize>(
        &self,
        first: usize,
        sign: Lanes<S>,
    ) -> [Lanes<S>; N] {
        let (effects, axis) = (&self.background.effects, self.pattern.axis);
        let spread = Lanes::load_rest(sign.simd, &effects.spread[axis.other()], first);
        let step = spread * (0.45 * effects.spread[axis][self.surest[0].line]);
        let mut offsets =
            [sign * Lanes::load_rest(sign.simd, &effects.level[axis.other()], first); N];
        for (at, offset) in offsets.iter_mut().enumerate() {
            *offset += step * (at as f32 - (N - 1) as f32 / 2.0);
        }
        offsets
    }

    /// The gain is `sum_i ln(1 - w_i + w_i K(x_ij - level_i - offset) / f_ij)`, for a biweight
    /// kernel `K` and the background's density `f`.
    #[inline(always)]
    fn try_offsets<S: Simd, const N: usize>(
        &self,
        first: usize,
        sign: Lanes<S>,
        offsets: [Lanes<S>; N],
    ) -> [[f32; LANES]; 2] {
        let (across, scale, zero) = (self.pattern.axis.other(), 1.0 / self.width, sign * 0.0);
        let (peak, mut gains, mut scaled) = ((15.0 / 16.0 * scale).ln(), [zero; N], offsets);
        for offset in &mut scaled {
            *offset = *offset * scale;
        }
        // Eight factors between 0.1 and e^9 stay within range, and share one logarithm.
        for witnesses in self.witnesses.chunks(8) {
            let mut products = [zero + 1.0; N];
            for witness in witnesses {
                let (x, weight) =
                    (self.fitting(witness, first, sign) * scale, witness.weight.min(MAX_WEIGHT));
                let best =
                    self.background.best_evidence(sign.simd, across, first, witness.line, peak);
                let (floor, ratio) =
                    (1.0 - x.if_specified(weight), best.at_most(9.0).exp() * weight);
                for at in 0..N {
                    let closeness = (1.0 - (x - scaled[at]).squared()).at_least(0.0);
                    products[at] = products[at] * (floor + ratio * closeness.squared());
                }
            }
            for at in 0..N {
                gains[at] += products[at].ln();
            }
        }
        let (mut gain, mut offset) = (gains[0], offsets[0]);
        for at in 1..N {
            (gain, offset) =
                (gains[at].at_least(gain), gains[at].if_above(gain, offsets[at], offset));
        }
        [gain.values, offset.values]
    }
}
