//! Growing a pattern from a seed, by the features that most raise its likelihood.

use matrix::Control;
use matrix::simd::with_simd;

use super::model::{Feature, Pattern};
use super::offers::{Offer, contributions, offers};
use crate::discovery::background::density::Cells;
use crate::discovery::score;

/// A pattern with fewer features shows little yet, so it may take one that lowers its merit.
const YOUNG: usize = 6;
const MAX_STEPS: usize = 60;

pub struct Growth {
    pub pattern: Pattern,
    /// Like the score, but summed over all memberships.
    pub merit: f32,
}

impl Growth {
    pub fn fit(mut pattern: Pattern, cells: &Cells, steps: usize) -> Self {
        let ratio = pattern.fit(cells, steps);
        let merit = ratio - score::pattern_cost(&pattern, cells) - 0.5 * pattern.members.ln_1p();
        Self { merit, pattern }
    }

    pub fn is_established(&self) -> bool {
        self.merit > 0.0
    }

    /// About what one more feature adds to the cost.
    fn feature_cost(&self, cells: &Cells) -> f32 {
        let (pattern, width) = (&self.pattern, self.pattern.features.len());
        let choice = (cells.shape()[pattern.axis.other()] - width).max(1) as f32 / width as f32;
        choice.ln() + 0.5 * (pattern.members / pattern.noise).ln_1p()
    }

    fn with<'a>(&self, features: impl Iterator<Item = &'a Feature>, cells: &Cells) -> Self {
        let pattern = Pattern { features: features.copied().collect(), ..self.pattern.clone() };
        Self::fit(pattern, cells, if self.is_established() { 6 } else { 3 })
    }

    /// Adds and drops features until neither pays, or until there are `enough`.
    pub fn grow(mut self, cells: &Cells, enough: usize, control: &Control) -> Self {
        let mut may_lose = true;
        for _ in (0..MAX_STEPS).take_while(|_| control.check().is_ok() && !control.out_of_time()) {
            let mut changed = false;
            if let Some(wider) = self.widened(cells) {
                let young = !self.is_established() && self.pattern.features.len() < YOUNG;
                if wider.merit > self.merit || (young && std::mem::take(&mut may_lose)) {
                    (self, changed) = (wider, true);
                }
            }
            if let Some(narrower) = self.narrowed(cells) {
                (self, changed) = (narrower, true);
            }
            if !changed || self.pattern.features.len() >= enough {
                break;
            }
        }
        self
    }

    /// With every feature that seems to pay or, failing that, the most promising one.
    fn widened(&self, cells: &Cells) -> Option<Self> {
        let (features, cost) = (&self.pattern.features, self.feature_cost(cells));
        let offers = offers(
            &self.pattern,
            cells,
            if self.is_established() { 2 * features.len() } else { 1 },
        );
        let with =
            |offers: &[Offer]| self.with(features.iter().chain(offers.iter().map(|o| &o.1)), cells);
        let paying = &offers[..offers.partition_point(|offer| offer.0 > cost)];
        let bold =
            (paying.len() > 1).then(|| with(paying)).filter(|wider| wider.merit > self.merit);
        bold.or_else(|| offers.get(..1).map(with))
    }

    /// Without the features that do not pay, or else the weakest of them, if that is better.
    fn narrowed(&self, cells: &Cells) -> Option<Self> {
        (self.pattern.features.len() > if self.is_established() { 2 } else { 3 }).then_some(())?;
        let mut ranked = with_simd!(simd => contributions(simd, &self.pattern, cells));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let cost = self.feature_cost(cells);
        let idle = ranked[..ranked.len() / 3].partition_point(|feature| feature.0 < cost);
        let without =
            |count: usize| self.with(ranked[count..].iter().map(|feature| &feature.1), cells);
        let counts = [(idle > 1).then_some(idle), (idle > 0).then_some(1)];
        counts.into_iter().flatten().map(without).find(|narrower| narrower.merit > self.merit)
    }
}
