use matrix::random::Generator;
use matrix::{Result, vectorised};

use super::log_gamma::{lgamma, on_vectors, vector_lgamma};
use super::{Estimate, Family, Settings, draw_gamma};

/// Zeros and ones. The parameter is the probability of a one, under a Beta(a, b) prior.
pub struct Bernoulli {
    a: f64,
    b: f64,
    log_normaliser: f64,
}

impl Bernoulli {
    pub fn new(settings: &Settings) -> Result<Self> {
        let [a, b] = settings.prior(0, "a Bernoulli block_prior of two positive numbers (a, b)")?;
        let log_normaliser = lgamma(a) + lgamma(b) - lgamma(a + b);
        Ok(Self { a, b, log_normaliser })
    }
}

#[inline(always)]
fn ones_and_zeros(statistics: &[f64]) -> (f64, f64) {
    (statistics[1], (statistics[0] - statistics[1]).max(0.0))
}

fn share(ones: f64, zeros: f64) -> f64 {
    (ones / (ones + zeros)).min(1.0 - 1e-15)
}

impl Family for Bernoulli {
    fn n_features(&self) -> usize {
        1
    }

    #[inline(always)]
    fn feature(&self, x: f64, _: usize) -> f64 {
        x
    }

    fn log_marginals(&self, statistics: &[f64], out: &mut [f64]) {
        on_vectors(
            out,
            statistics,
            #[inline(always)]
            |_, block: [f64; 2]| {
                let (ones, zeros) = ones_and_zeros(&block);
                let total = vector_lgamma(self.a + self.b + ones + zeros);
                vector_lgamma(self.a + ones) + vector_lgamma(self.b + zeros)
                    - total
                    - self.log_normaliser
            },
        );
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, p: &mut [f64]) {
        let (ones, zeros) = ones_and_zeros(statistics);
        p[0] = share(ones + estimate.pseudo_count(self.a), zeros + estimate.pseudo_count(self.b));
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, p: &mut [f64]) {
        let (ones, zeros) = ones_and_zeros(statistics);
        p[0] = share(draw_gamma(self.a + ones, generator), draw_gamma(self.b + zeros, generator));
    }

    fn natural(&self, p: &[f64], natural: &mut [f64]) {
        natural[0] = (-p[0]).ln_1p();
        natural[1] = p[0].ln() - natural[0];
    }

    fn log_prior(&self, p: &[f64]) -> f64 {
        Estimate::Mode.pseudo_count(self.a) * p[0].ln()
            + Estimate::Mode.pseudo_count(self.b) * (-p[0]).ln_1p()
    }

    fn whiten(&self, p: &[f64], pooled: &[f64], residuals: &mut [f64]) {
        let pooled = pooled[0];
        vectorised!(for (residual, p) in residuals.iter_mut().zip(p) {
            let p = 0.5 * (p + pooled);
            *residual /= p * (1.0 - p);
        });
    }
}
