//! What each crossing would add to a pattern's likelihood, and what each of its own adds now.

use std::ops::Range;

use matrix::simd::{LANES, Lanes, Simd, sum, with_simd};

use super::model::{Feature, Pattern};
use crate::discovery::background::density::Cells;
use crate::statistics::keep_best;

/// The biweight kernel with this half-width has unit variance.
const HALF_WIDTH: f32 = 2.65;
/// No line is trusted so far that it alone can veto a feature.
const MAX_WEIGHT: f32 = 0.9;
/// The values tried for the profile at each crossing, or fewer once membership is clear.
const TRIALS: usize = 10;
const FEW_TRIALS: usize = 3;
/// Membership is clear once a member's mean weight is this high.
const CLEAR: f32 = 0.6;
/// The panels of crossings that are copied together. For a thousand witnesses they stay in cache.
const GATHERED: usize = 4;

/// A gain in log-likelihood, and the feature that brings it.
pub type Offer = (f32, Feature);

/// A line that may be a member.
#[derive(Clone, Copy)]
struct Witness {
    line: usize,
    weight: f32,
    level: f32,
    slope: f32,
}

/// A witness's cells at a panel of crossings: less its level, and their surprises.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Seen {
    rises: [f32; LANES],
    surprises: [f32; LANES],
}

struct Survey<'a> {
    pattern: &'a Pattern,
    cells: &'a Cells,
    /// The surest come first.
    witnesses: Vec<Witness>,
    clear: bool,
    /// The half-width of the kernel.
    width: f32,
}

/// The best `count` features that a pattern lacks, best first.
pub fn offers(pattern: &Pattern, cells: &Cells, count: usize) -> Vec<Offer> {
    let lines = &pattern.lines;
    let purity = sum(&lines.weight, |weight| weight * weight) / sum(&lines.weight, |weight| weight);
    // A level that rests on few cells is shrunk towards the pattern's.
    let kept =
        1.0 / (1.0 + pattern.noise / (pattern.level_variance * pattern.features.len() as f32));
    let witness = |line: usize| {
        let level = kept * lines.level[line] + (1.0 - kept) * lines.sign[line] * pattern.level;
        Witness { line, weight: lines.weight[line], level, slope: lines.slope[line] }
    };
    let mut witnesses: Vec<_> = (0..lines.weight.len())
        .filter(|&line| lines.weight[line] > 0.3 * purity)
        .map(witness)
        .collect();
    if witnesses.len() > TRIALS {
        witnesses.select_nth_unstable_by(TRIALS, |a, b| b.weight.total_cmp(&a.weight));
    }
    let width = HALF_WIDTH * (pattern.noise * (1.0 + 1.0 / pattern.features.len() as f32)).sqrt();
    let survey = Survey { pattern, cells, witnesses, clear: purity > CLEAR, width };
    let (crossings, mut offers) = (cells.shape()[pattern.axis.other()], Vec::new());
    let mut panels = [(); GATHERED].map(|()| Vec::with_capacity(survey.witnesses.len()));
    for (at, first) in (0..crossings).step_by(LANES).enumerate() {
        if at % GATHERED == 0 {
            with_simd!(_simd => survey.gather(first..crossings, &mut panels));
        }
        let panel = &panels[at % GATHERED];
        let [gains, profiles] = with_simd!(simd => match survey.clear && survey.witnesses.len() > 24 {
            true => survey.best(panel, survey.trials::<_, FEW_TRIALS>(simd, panel)),
            false => survey.best(panel, survey.trials::<_, TRIALS>(simd, panel)),
        });
        offers.extend(
            (first..crossings)
                .zip(gains)
                .zip(profiles)
                .map(|((index, gain), profile)| (gain, Feature { index, profile })),
        );
    }
    pattern.features.iter().for_each(|feature| offers[feature.index].0 = 0.0);
    offers.retain(|offer| offer.0 > 0.0 && offer.1.profile.is_finite());
    keep_best(&mut offers, count, |offer| offer.0);
    offers
}

impl Survey<'_> {
    /// Copies the witnesses' cells at the first few panels of `crossings`. The witnesses lie far
    /// apart in memory, and a loop that only copies can wait for many of them at once.
    #[inline(always)]
    fn gather(&self, crossings: Range<usize>, panels: &mut [Vec<Seen>]) {
        let (Cells { values, surprises, .. }, axis) = (self.cells, self.pattern.axis.other());
        panels.iter_mut().for_each(Vec::clear);
        for witness in &self.witnesses {
            for (panel, first) in panels.iter_mut().zip(crossings.clone().step_by(LANES)) {
                let rises = values.lanes(axis, first, witness.line).map(|x| x - witness.level);
                panel.push(Seen { rises, surprises: surprises.lanes(axis, first, witness.line) });
            }
        }
    }

    /// The witnesses' least-squares profile, and then those that fit the surest exactly. While few
    /// witnesses are members and the kernel is wide, even steps around the first cover more.
    #[inline(always)]
    fn trials<S: Simd, const N: usize>(&self, simd: S, panel: &[Seen]) -> [Lanes<S>; N] {
        let [mut product, mut energy, mut square] = [Lanes::splat(simd, 0.0); 3];
        for (witness, seen) in self.witnesses.iter().zip(panel) {
            let rise = Lanes::new(simd, seen.rises);
            product += rise.if_specified(rise * (witness.weight * witness.slope));
            energy += rise.if_specified(witness.weight * witness.slope * witness.slope);
            square += rise.if_specified(rise.squared() * witness.weight);
        }
        let mut trials = [product / energy; N];
        let step = (square / energy - trials[0].squared()).sqrt() * 0.4;
        for (at, (trial, witness)) in trials[1..].iter_mut().zip(&self.witnesses).enumerate() {
            let exact = Lanes::new(simd, panel[at].rises) / witness.slope;
            let spaced =
                *trial + step * ((at / 2 + 1) as f32 * if at % 2 == 0 { 1.0 } else { -1.0 });
            *trial = if self.clear { exact } else { step.if_above(self.width, exact, spaced) };
        }
        trials
    }

    /// For a panel of crossings, the highest gains and the trials that give them. The gain is
    /// `sum_i ln(1 - w_i + w_i K(residual) / f)`, for a biweight kernel `K` and the background's `f`.
    #[inline(always)]
    fn best<S: Simd, const N: usize>(
        &self,
        panel: &[Seen],
        trials: [Lanes<S>; N],
    ) -> [[f32; LANES]; 2] {
        let (simd, scale) = (trials[0].simd, 1.0 / self.width);
        let (peak, mut gains) = ((15.0 / 16.0 * scale).ln(), [Lanes::splat(simd, 0.0); N]);
        // Eight factors between 0.1 and e^9 stay within range, and share one logarithm.
        for (witnesses, panel) in self.witnesses.chunks(8).zip(panel.chunks(8)) {
            let mut products = [Lanes::splat(simd, 1.0); N];
            for (witness, seen) in witnesses.iter().zip(panel) {
                let (rise, weight) =
                    (Lanes::new(simd, seen.rises) * scale, witness.weight.min(MAX_WEIGHT));
                let surprise = rise.like(seen.surprises);
                let (floor, ratio) = (
                    1.0 - rise.if_specified(weight),
                    (surprise + peak).at_most(9.0).exp() * weight,
                );
                for at in 0..N {
                    let closeness = (1.0 - (rise - trials[at] * (witness.slope * scale)).squared())
                        .at_least(0.0);
                    products[at] = products[at] * (floor + ratio * closeness.squared());
                }
            }
            for at in 0..N {
                gains[at] += products[at].ln();
            }
        }
        let (mut gain, mut profile) = (gains[0], trials[0]);
        for at in 1..N {
            (gain, profile) =
                (gains[at].at_least(gain), gains[at].if_above(gain, trials[at], profile));
        }
        [gain.values, profile.values]
    }
}

/// For each feature, how much the mixture's log-likelihood would fall without it.
#[inline(always)]
pub fn contributions<S: Simd>(simd: S, pattern: &Pattern, cells: &Cells) -> Vec<Offer> {
    let (prior, peak) = (pattern.log_odds(cells), pattern.peak());
    let mut losses = vec![Lanes::splat(simd, 0.0); pattern.features.len()];
    for first in (0..cells.shape()[pattern.axis]).step_by(LANES) {
        let with = Lanes::load(simd, &pattern.lines.evidence, first) + prior;
        let count = Lanes::load(simd, &pattern.lines.count, first);
        let (present, per_other) = (with.softplus(), 1.0 / (count - 1.0).at_least(1.0));
        let curvature = count * per_other * (0.5 / pattern.noise);
        for (feature, loss) in pattern.features.iter().zip(&mut losses) {
            let residual = pattern.left(simd, cells, first, feature);
            let surprise = with.like(cells.surprises.lanes(pattern.axis, first, feature.index));
            let without = with - surprise - peak + residual.squared() * curvature + per_other * 0.5;
            // Far from the pattern, a difference of evidence is all rounding error.
            *loss += residual.if_specified(with.if_above(-1e6, present - without.softplus(), 0.0));
        }
    }
    losses.into_iter().map(Lanes::total).zip(pattern.features.iter().copied()).collect()
}
