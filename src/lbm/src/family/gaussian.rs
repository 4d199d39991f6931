use std::f64::consts::TAU;

use matrix::random::Generator;
use matrix::{Result, vectorised};
use rand_distr::{Distribution, StandardNormal};

use super::log_gamma::{HALF_LN_TAU, ln, on_vectors, vector_lgamma};
use super::{Estimate, Family, Settings, TINY, draw_gamma};

/// Real values. The parameters are the mean and variance, under a normal-inverse-gamma prior.
///
/// The features are `u` and `u^2` for `u = (x - centre) / scale`, which keeps single-precision
/// products accurate. Sparse tables need `centre = 0`.
pub struct Gaussian {
    /// In the units of `u`.
    prior: NormalInverseGamma,
    centre: f64,
    scale: f64,
    /// The variance of `u` that rounding hides. Each cell is taken as blurred by this much, so
    /// that repeated values cannot make a block of zero variance.
    blur: f64,
    log_normaliser: f64,
}

struct NormalInverseGamma {
    mean: f64,
    weight: f64,
    shape: f64,
    rate: f64,
}

impl NormalInverseGamma {
    #[inline(always)]
    fn log_normaliser(&self) -> f64 {
        vector_lgamma(self.shape) - self.shape * ln(self.rate) - 0.5 * ln(self.weight)
    }
}

impl Gaussian {
    pub fn new(settings: &Settings) -> Result<Self> {
        let expected =
            "a Gaussian block_prior (mean, weight, shape, rate), the last three positive";
        let [mean, weight, shape, rate] = settings.prior(1, expected)?;
        let (centre, blur) = (settings.number("centre")?, settings.number("blur")?);
        let scale = settings.positive("scale")?;
        let (mean, rate) = ((mean - centre) / scale, rate / scale / scale);
        let prior = NormalInverseGamma { mean, weight, shape, rate };
        Ok(Self { log_normaliser: prior.log_normaliser(), prior, centre, scale, blur })
    }

    /// The number of cells, and the mean and the sum of squared deviations of their `u`.
    #[inline(always)]
    fn moments(&self, statistics: &[f64]) -> (f64, f64, f64) {
        let n = statistics[0].max(0.0);
        let mean = statistics[1] / n.max(TINY);
        (n, mean, (statistics[2] - mean * statistics[1]).max(0.0) + n * self.blur)
    }

    #[inline(always)]
    fn posterior(&self, statistics: &[f64]) -> NormalInverseGamma {
        let (prior, (n, mean, squares)) = (&self.prior, self.moments(statistics));
        let (weight, shift) = (prior.weight + n, mean - prior.mean);
        NormalInverseGamma {
            mean: prior.mean + shift * n / weight,
            weight,
            shape: prior.shape + 0.5 * n,
            rate: prior.rate + 0.5 * (squares + shift * shift * prior.weight * n / weight),
        }
    }

    fn in_data_units(&self, mean: f64, variance: f64) -> [f64; 2] {
        [self.centre + self.scale * mean, self.scale * self.scale * variance]
    }

    fn standardised(&self, parameters: &[f64]) -> (f64, f64) {
        ((parameters[0] - self.centre) / self.scale, parameters[1] / self.scale / self.scale)
    }
}

impl Family for Gaussian {
    fn n_features(&self) -> usize {
        2
    }

    #[inline(always)]
    fn feature(&self, x: f64, feature: usize) -> f64 {
        let u = (x - self.centre) * self.scale.recip();
        if feature == 0 { u } else { u * u }
    }

    fn log_marginals(&self, statistics: &[f64], out: &mut [f64]) {
        on_vectors(
            out,
            statistics,
            #[inline(always)]
            |_, block: [f64; 3]| {
                let per_cell = HALF_LN_TAU + ln(self.scale);
                self.posterior(&block).log_normaliser() - self.log_normaliser - block[0] * per_cell
            },
        );
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, parameters: &mut [f64]) {
        let NormalInverseGamma { mean, shape, rate, .. } = self.posterior(statistics);
        let (mean, variance) = match estimate {
            Estimate::Likelihood => {
                let (n, mean, squares) = self.moments(statistics);
                (mean, ((squares + TINY) / (n + TINY)).max(1e-6))
            }
            Estimate::Mode => (mean, rate / (shape + 1.5)),
            // The mean of the precision, which exists even for an empty block.
            Estimate::Mean => (mean, rate / shape),
        };
        parameters.copy_from_slice(&self.in_data_units(mean, variance));
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, parameters: &mut [f64]) {
        let NormalInverseGamma { mean, weight, shape, rate } = self.posterior(statistics);
        let variance = rate / draw_gamma(shape, generator);
        let deviate: f64 = StandardNormal.sample(generator);
        let mean = mean + deviate * (variance / weight).sqrt();
        parameters.copy_from_slice(&self.in_data_units(mean, variance));
    }

    fn natural(&self, parameters: &[f64], natural: &mut [f64]) {
        let (mean, variance) = self.standardised(parameters);
        natural[0] = -0.5 * ((mean * mean + self.blur) / variance + (TAU * parameters[1]).ln());
        natural[1] = mean / variance;
        natural[2] = -0.5 / variance;
    }

    fn log_prior(&self, parameters: &[f64]) -> f64 {
        let (prior, (mean, variance)) = (&self.prior, self.standardised(parameters));
        let squares = prior.rate + 0.5 * prior.weight * (mean - prior.mean).powi(2);
        -(prior.shape + 1.5) * variance.ln() - squares / variance
    }

    fn whiten(&self, parameters: &[f64], _: &[f64], residuals: &mut [f64]) {
        let (means, variances) = parameters.split_at(parameters.len() / 2);
        let (first, second) = residuals.split_at_mut(means.len());
        let (centre, scale, inverse) = (self.centre, self.scale, self.scale.recip());
        let blocks = means.iter().zip(variances);
        // u and (u - mean)^2 are uncorrelated, with variances v and 2 v^2.
        vectorised!(for ((first, second), (mean, variance)) in
            first.iter_mut().zip(second).zip(blocks)
        {
            let (mean, precision) = ((mean - centre) * inverse, scale / variance * scale);
            *second = (*second - 2.0 * mean * *first) * 0.5 * precision * precision;
            *first = *first * precision - 2.0 * mean * *second;
        });
    }
}
