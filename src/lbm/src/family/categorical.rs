use matrix::random::Generator;
use matrix::{Result, vectorised};

use super::levels::Levels;
use super::log_gamma::{add_lgammas, lgamma};
use super::{Estimate, Family, Settings, draw_gamma, normalise};

/// Unordered levels. The parameters are their probabilities, under a symmetric Dirichlet prior.
pub struct Categorical {
    concentration: f64,
    levels: Levels,
    log_normaliser: f64,
}

impl Categorical {
    pub fn new(settings: &Settings) -> Result<Self> {
        let [concentration] =
            settings.prior(0, "a categorical block_prior of one positive number")?;
        let levels = Levels::new(settings.list("levels"))?;
        let count = levels.values.len() as f64;
        let log_normaliser = count * lgamma(concentration) - lgamma(count * concentration);
        Ok(Self { concentration, levels, log_normaliser })
    }
}

impl Family for Categorical {
    fn n_features(&self) -> usize {
        self.levels.values.len() - 1
    }

    #[inline(always)]
    fn feature(&self, x: f64, feature: usize) -> f64 {
        f64::from(x == self.levels.values[self.levels.of_feature(feature)])
    }

    fn n_parameters(&self) -> usize {
        self.levels.values.len()
    }

    fn log_marginals(&self, statistics: &[f64], out: &mut [f64]) {
        out.fill(-self.log_normaliser);
        add_lgammas(out, -1.0, self.concentration * self.n_parameters() as f64, statistics);
        for counts in self.levels.counts(statistics).chunks_exact(out.len().max(1)) {
            add_lgammas(out, 1.0, self.concentration, counts);
        }
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, p: &mut [f64]) {
        let pseudo_count = estimate.pseudo_count(self.concentration);
        p.iter_mut().zip(self.levels.counts(statistics)).for_each(|(p, n)| *p = n + pseudo_count);
        normalise(p);
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, p: &mut [f64]) {
        for (p, count) in p.iter_mut().zip(self.levels.counts(statistics)) {
            *p = draw_gamma(count + self.concentration, generator);
        }
        normalise(p);
    }

    fn natural(&self, p: &[f64], natural: &mut [f64]) {
        self.levels.natural(p, natural);
    }

    fn log_prior(&self, p: &[f64]) -> f64 {
        Estimate::Mode.pseudo_count(self.concentration) * p.iter().map(|p| p.ln()).sum::<f64>()
    }

    fn whiten(&self, p: &[f64], pooled: &[f64], residuals: &mut [f64]) {
        self.levels.whiten(p, pooled, residuals);
    }

    /// As the default, with the level looked up once so that the loop vectorises.
    fn encode(&self, values: &[f64], feature: usize, out: &mut [f32]) {
        let level = self.levels.values[self.levels.of_feature(feature)];
        vectorised!(out.iter_mut().zip(values).for_each(|(out, &x)| *out = f32::from(x == level)));
    }

    fn encode_exactly(&self, values: &[f64], feature: usize, out: &mut [f64]) {
        let level = self.levels.values[self.levels.of_feature(feature)];
        vectorised!(out.iter_mut().zip(values).for_each(|(out, &x)| *out = f64::from(x == level)));
    }

    /// An unseen level counts as missing.
    fn mark_observed(&self, values: &[f64], out: &mut [f32]) {
        out.fill(0.0);
        vectorised!(for &level in &self.levels.values {
            out.iter_mut().zip(values).for_each(|(out, &x)| *out += f32::from(x == level));
        });
    }
}
