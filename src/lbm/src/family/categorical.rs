use matrix::random::Generator;
use matrix::{Result, ensure, vectorised};

use super::log_gamma::{Shape, lgamma};
use super::{Estimate, Family, draw_gamma, normalise, numbers};

/// Unordered levels. The parameters are their probabilities, under a symmetric Dirichlet prior.
///
/// The features mark each level but a reference, which is the level 0 if there is one.
pub struct Categorical {
    concentration: Shape,
    levels: Vec<f64>,
    reference: usize,
    log_normaliser: f64,
}

impl Categorical {
    pub fn new(prior: &[f64], levels: &[f64]) -> Result<Self> {
        let [concentration] =
            numbers(prior, 0, "a categorical block_prior of one positive number")?;
        ensure!(!levels.is_empty(), "a categorical table needs at least one level");
        let count = levels.len() as f64;
        Ok(Self {
            concentration: Shape::new(concentration),
            levels: levels.to_vec(),
            reference: levels.iter().position(|&level| level == 0.0).unwrap_or(0),
            log_normaliser: count * lgamma(concentration) - lgamma(count * concentration),
        })
    }

    #[inline(always)]
    fn level_of(&self, feature: usize) -> usize {
        feature + usize::from(feature >= self.reference)
    }

    /// The count of each level, in order.
    fn counts(&self, statistics: &[f64]) -> impl Iterator<Item = f64> {
        let (before, after) = statistics[1..].split_at(self.reference);
        let rest = statistics[0] - statistics[1..].iter().sum::<f64>();
        before.iter().copied().chain([rest.max(0.0)]).chain(after.iter().copied())
    }
}

impl Family for Categorical {
    fn n_features(&self) -> usize {
        self.levels.len() - 1
    }

    #[inline(always)]
    fn feature(&self, x: f64, feature: usize) -> f64 {
        f64::from(x == self.levels[self.level_of(feature)])
    }

    fn n_parameters(&self) -> usize {
        self.levels.len()
    }

    fn log_marginal(&self, statistics: &[f64]) -> f64 {
        let total = statistics[0] + self.concentration.value * self.levels.len() as f64;
        let levels: f64 = self.counts(statistics).map(|n| self.concentration.lgamma_plus(n)).sum();
        levels - lgamma(total) - self.log_normaliser
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, p: &mut [f64]) {
        let pseudo_count = estimate.pseudo_count(self.concentration.value);
        p.iter_mut().zip(self.counts(statistics)).for_each(|(p, n)| *p = n + pseudo_count);
        normalise(p);
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, p: &mut [f64]) {
        for (p, count) in p.iter_mut().zip(self.counts(statistics)) {
            *p = draw_gamma(count + self.concentration.value, generator);
        }
        normalise(p);
    }

    fn natural(&self, p: &[f64], natural: &mut [f64]) {
        natural[0] = p[self.reference].ln();
        for feature in 0..self.n_features() {
            natural[1 + feature] = p[self.level_of(feature)].ln() - natural[0];
        }
    }

    fn log_prior(&self, p: &[f64]) -> f64 {
        Estimate::Mode.pseudo_count(self.concentration.value)
            * p.iter().map(|p| p.ln()).sum::<f64>()
    }

    fn whiten(&self, p: &[f64], pooled: &[f64], residual: &mut [f64]) {
        // The inverse of diag(p) - p p' is diag(1 / p) + 1 / p_reference.
        let p = |level: usize| p[level].midpoint(pooled[level]);
        let shared = residual.iter().sum::<f64>() / p(self.reference);
        for (feature, residual) in residual.iter_mut().enumerate() {
            *residual = *residual / p(self.level_of(feature)) + shared;
        }
    }

    /// As the default, with the level looked up once so that the loop vectorises.
    fn encode(&self, values: &[f64], feature: usize, out: &mut [f32]) {
        let level = self.levels[self.level_of(feature)];
        vectorised!(out.iter_mut().zip(values).for_each(|(out, &x)| *out = f32::from(x == level)));
    }

    /// An unseen level counts as missing.
    fn mark_observed(&self, values: &[f64], out: &mut [f32]) {
        out.fill(0.0);
        vectorised!(for &level in &self.levels {
            out.iter_mut().zip(values).for_each(|(out, &x)| *out += f32::from(x == level));
        });
    }
}
