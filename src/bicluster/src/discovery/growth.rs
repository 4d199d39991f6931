//! Growing a pattern from a seed, by the features that most raise its likelihood.

use matrix::Control;

use super::background::Background;
use super::offers::{Offer, offers};
use super::pattern::{Feature, Pattern};
use super::score::HANDICAP;
use matrix::simd::with_simd;

/// A seed may take one feature that does not pay, until it has this many.
const PROBATION: usize = 6;
const MAX_STEPS: usize = 60;

#[derive(Clone)]
pub struct Candidate {
    pub pattern: Pattern,
    /// The log Bayes factor, summed over all memberships.
    merit: f32,
}

impl Candidate {
    pub fn fit(mut pattern: Pattern, background: &Background, steps: usize) -> Self {
        let ratio = pattern.fit(background, steps);
        Self { merit: pattern.merit(background, ratio), pattern }
    }

    pub fn is_established(&self) -> bool {
        self.merit > HANDICAP * self.pattern.cells
    }

    /// The handicap would stifle a seed, whose first features show little, so it comes later.
    fn handicap(&self) -> f32 {
        if self.is_established() { HANDICAP } else { 0.0 }
    }

    fn is_beaten_by(&self, other: &Self) -> bool {
        other.merit - self.merit
            > self.handicap() * (other.pattern.cells - self.pattern.cells) + 0.01
    }

    fn feature_cost(&self, background: &Background) -> f32 {
        self.pattern.feature_cost(background) + self.handicap() * self.pattern.members
    }

    fn with(&self, features: impl Iterator<Item = Feature>, background: &Background) -> Self {
        let pattern = Pattern { features: features.collect(), ..self.pattern.clone() };
        Self::fit(pattern, background, if self.is_established() { 6 } else { 3 })
    }

    /// Adds and drops features until neither pays.
    pub fn grow(mut self, background: &Background, control: &Control) -> Self {
        let mut forgiving = true;
        for _ in (0..MAX_STEPS).take_while(|_| control.check().is_ok() && !control.out_of_time()) {
            let mut changed = false;
            if let Some(wider) = self.widened(background) {
                let young = !self.is_established() && self.pattern.features.len() < PROBATION;
                if self.is_beaten_by(&wider) || (young && std::mem::take(&mut forgiving)) {
                    (self, changed) = (wider, true);
                }
            }
            if (self.is_established() || self.pattern.features.len() > 3)
                && let Some(narrower) = self.narrowed(background, !changed && self.is_established())
            {
                (self, changed) = (narrower, true);
            }
            if !changed {
                break;
            }
        }
        self
    }

    /// Drops features until all that are left pay.
    pub fn prune(mut self, background: &Background) -> Self {
        while let Some(narrower) = self.narrowed(background, false) {
            self = narrower;
        }
        self
    }

    /// With every feature that seems to pay or, failing that, the most promising one.
    fn widened(&self, background: &Background) -> Option<Self> {
        let (features, cost) = (&self.pattern.features, self.feature_cost(background));
        let most = if self.is_established() { 2 * features.len() } else { 1 };
        let offers = offers(&self.pattern, background, most);
        offers.first().filter(|best| best.0 > 0.0)?;
        let with = |offers: &[Offer]| {
            self.with(features.iter().copied().chain(offers.iter().map(|o| o.1)), background)
        };
        let paying = &offers[..offers.partition_point(|offer| offer.0 > cost)];
        let bold =
            (paying.len() > 1).then(|| with(paying)).filter(|wider| self.is_beaten_by(wider));
        bold.or_else(|| Some(with(&offers[..1])))
    }

    /// Without the features that do not pay, if that is better. A `thorough` look also tries the weakest.
    fn narrowed(&self, background: &Background, thorough: bool) -> Option<Self> {
        let contributions = with_simd!(simd => self.pattern.contributions(simd, background));
        let mut ranked: Vec<Offer> =
            contributions.into_iter().zip(self.pattern.features.iter().copied()).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let cost = self.feature_cost(background);
        let idle = ranked[..ranked.len() / 3].partition_point(|feature| feature.0 < cost);
        let without =
            |count: usize| self.with(ranked[count..].iter().map(|feature| feature.1), background);
        let counts =
            [(idle > 1).then_some(idle), (idle > 0 || thorough && ranked.len() > 2).then_some(1)];
        counts.into_iter().flatten().map(without).find(|narrower| self.is_beaten_by(narrower))
    }
}
