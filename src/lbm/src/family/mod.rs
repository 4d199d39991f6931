//! The distributions that a table's cells can follow.
//!
//! Each is an exponential family: a cell's log-density is
//! `natural[0] * exposure + sum_f natural[1 + f] * feature_f(x) + log_base(x)`.
//! A block's *statistics* are its total exposure and then its total of each feature. Exposure is
//! 1 for an observed cell, or the product of its row and column effects in a table with margins.

mod bernoulli;
mod categorical;
mod gaussian;
mod levels;
mod log_gamma;
mod negative_binomial;
mod ordinal;
mod poisson;
mod settings;

use matrix::random::Generator;
use matrix::{Error, Result, vectorised};
use rand_distr::{Distribution, Gamma};

pub(crate) use self::log_gamma::lgamma;
pub use self::negative_binomial::negative_binomial;
pub use self::settings::Settings;

/// The family of this name.
pub fn family(name: &str, settings: &Settings) -> Result<Box<dyn Family>> {
    Ok(match name {
        "bernoulli" => Box::new(bernoulli::Bernoulli::new(settings)?),
        "categorical" => Box::new(categorical::Categorical::new(settings)?),
        "gaussian" => Box::new(gaussian::Gaussian::new(settings)?),
        "ordinal" => Box::new(ordinal::Ordinal::new(settings)?),
        "poisson" => Box::new(poisson::Poisson::new(settings)?),
        _ => return Err(Error::Invalid(format!("unknown family {name:?}"))),
    })
}

/// Which point of the posterior stands for a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Estimate {
    /// The maximum of the likelihood, as if the prior were flat.
    Likelihood,
    Mode,
    Mean,
}

impl Estimate {
    /// What a Dirichlet, beta or gamma prior with this shape adds to a count.
    pub(crate) fn pseudo_count(self, shape: f64) -> f64 {
        match self {
            Self::Likelihood => TINY,
            // A shape under 1 has no mode, and counts as flat.
            Self::Mode => (shape - 1.0).max(TINY),
            Self::Mean => shape,
        }
    }
}

/// Keeps the estimates of empty blocks, and their logarithms, finite.
const TINY: f64 = 1e-9;

pub trait Family: Send + Sync {
    fn n_features(&self) -> usize;

    /// Must be zero at `x = 0`, or sparse tables could not skip their zeros.
    fn feature(&self, x: f64, feature: usize) -> f64;

    /// The length of a block's parameter vector.
    fn n_parameters(&self) -> usize {
        self.n_features()
    }

    /// The likelihoods of a line of blocks with their parameters integrated out, less
    /// [`Self::log_base`]. There is a line for each statistic.
    fn log_marginals(&self, statistics: &[f64], out: &mut [f64]);

    fn estimate(&self, statistics: &[f64], estimate: Estimate, parameters: &mut [f64]);

    /// Draws from the posterior.
    fn draw(&self, statistics: &[f64], generator: &mut Generator, parameters: &mut [f64]);

    fn natural(&self, parameters: &[f64], natural: &mut [f64]);

    /// The log-density, up to a constant, of the prior whose mode [`Estimate::Mode`] finds.
    fn log_prior(&self, parameters: &[f64]) -> f64;

    /// Multiplies residuals by the inverse covariance of one cell's features, in a line of blocks.
    /// There is a line of `parameters` for each parameter, and of `residuals` for each feature.
    ///
    /// Discrete families lean on the whole table's `pooled` parameters, so that one stray count
    /// in a nearly empty block does not look like structure.
    fn whiten(&self, parameters: &[f64], pooled: &[f64], residuals: &mut [f64]);

    /// The part of a cell's log-density that no parameter touches; zero at `x = 0`.
    fn log_base(&self, _x: f64) -> f64 {
        0.0
    }

    /// The coefficient of `x * ln(exposure)` in a cell's log-density.
    fn exposure_power(&self) -> f64 {
        0.0
    }

    /// Writes 1 for each observed value and 0 for each missing one.
    fn mark_observed(&self, values: &[f64], out: &mut [f32]) {
        vectorised!(out.iter_mut().zip(values).for_each(|(out, x)| *out = f32::from(!x.is_nan())));
    }

    /// Writes one feature of each value, and 0 for missing ones.
    fn encode(&self, values: &[f64], feature: usize, out: &mut [f32]) {
        vectorised!(encode(self, values, feature, out, |x| x as f32));
    }

    /// [`Self::encode`] in full precision.
    fn encode_exactly(&self, values: &[f64], feature: usize, out: &mut [f64]) {
        vectorised!(encode(self, values, feature, out, |x| x));
    }
}

#[inline(always)]
fn encode<F: Family + ?Sized, T>(
    family: &F,
    values: &[f64],
    feature: usize,
    out: &mut [T],
    convert: impl Fn(f64) -> T,
) {
    for (out, &x) in out.iter_mut().zip(values) {
        let value = family.feature(x, feature);
        *out = convert(if x.is_nan() { 0.0 } else { value });
    }
}

/// A draw from Gamma(shape, 1), never exactly zero.
pub(crate) fn draw_gamma(shape: f64, generator: &mut Generator) -> f64 {
    Gamma::new(shape, 1.0).map_or(0.0, |gamma| gamma.sample(generator)).max(1e-100)
}

pub(crate) fn normalise(weights: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

#[cfg(test)]
mod tests;
