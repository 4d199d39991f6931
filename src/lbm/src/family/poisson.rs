use matrix::random::Generator;
use matrix::{Result, vectorised};

use super::log_gamma::{lgamma, ln, on_vectors, vector_lgamma};
use super::{Estimate, Family, Settings, TINY, draw_gamma};

/// Counts or weights: `x / dispersion` is Poisson, its rate under a Gamma(shape, rate) prior.
///
/// The parameter is the mean of `x` per unit of exposure: with margins, the block's ratio of
/// observed to expected.
pub struct Poisson {
    shape: f64,
    rate: f64,
    dispersion: f64,
    /// The dispersion if exposure is in the units of `x`, as margins are, and otherwise 1.
    exposure_unit: f64,
    log_normaliser: f64,
}

impl Poisson {
    pub fn new(settings: &Settings) -> Result<Self> {
        let [shape, rate] =
            settings.prior(0, "a Poisson block_prior of two positive numbers (shape, rate)")?;
        let dispersion = settings.positive("dispersion")?;
        let exposure_unit = if settings.number("margins")? == 0.0 { 1.0 } else { dispersion };
        let log_normaliser = lgamma(shape) - shape * rate.ln();
        Ok(Self { shape, rate, dispersion, exposure_unit, log_normaliser })
    }

    #[inline(always)]
    fn count_and_exposure(&self, statistics: &[f64]) -> (f64, f64) {
        (statistics[1].max(0.0) / self.dispersion, statistics[0].max(0.0) / self.exposure_unit)
    }

    /// The parameter per unit of the Poisson rate.
    fn unit(&self) -> f64 {
        self.dispersion / self.exposure_unit
    }
}

impl Family for Poisson {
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
                let (count, exposure) = self.count_and_exposure(&block);
                let shape = self.shape + count;
                vector_lgamma(shape) - shape * ln(self.rate + exposure) - self.log_normaliser
            },
        );
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, mean: &mut [f64]) {
        let (count, exposure) = self.count_and_exposure(statistics);
        let rate = if estimate == Estimate::Likelihood { TINY } else { self.rate };
        mean[0] = self.unit() * (count + estimate.pseudo_count(self.shape)) / (exposure + rate);
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, mean: &mut [f64]) {
        let (count, exposure) = self.count_and_exposure(statistics);
        mean[0] = self.unit() * draw_gamma(self.shape + count, generator) / (self.rate + exposure);
    }

    fn natural(&self, mean: &[f64], natural: &mut [f64]) {
        natural[0] = -mean[0] / self.dispersion;
        natural[1] = (mean[0] / self.unit()).ln() / self.dispersion;
    }

    fn log_prior(&self, mean: &[f64]) -> f64 {
        let rate = mean[0] / self.unit();
        Estimate::Mode.pseudo_count(self.shape) * rate.ln() - self.rate * rate
    }

    fn whiten(&self, means: &[f64], pooled: &[f64], residuals: &mut [f64]) {
        let (dispersion, pooled) = (self.dispersion, pooled[0]);
        vectorised!(for (residual, mean) in residuals.iter_mut().zip(means) {
            *residual /= dispersion * 0.5 * (mean + pooled);
        });
    }

    fn log_base(&self, x: f64) -> f64 {
        let count = x / self.dispersion;
        -lgamma(count + 1.0) - count * self.exposure_unit.ln()
    }

    fn exposure_power(&self) -> f64 {
        self.dispersion.recip()
    }
}
