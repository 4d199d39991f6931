//! The rate of an effect in reports that have no drug to blame.
//!
//! It is a scale times a multiplier for the report's level of each factor (its age band, say, or
//! its age band and sex together). Multipliers are shrunk towards one by a gamma prior whose
//! strength is chosen for each effect, so that thin strata cost a rare effect little power.

use libm::lgamma;

use crate::exposure::Exposures;
use crate::strata::{Pools, Variables};

/// The prior strengths on offer, in cases per level.
const STRENGTHS: [f64; 7] = [1.0 / 16.0, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0];
/// The log Bayes factor that a factor needs to be used.
const MIN_SUPPORT: f64 = 1.0;
/// Fewer cases than this say too little to be worth crossing variables for.
const MIN_CASES_TO_CROSS: usize = 20;
/// Jeffreys' prior. It keeps the scale above zero when drugs account for every case.
pub const PRIOR_CASES: f64 = 0.5;

#[derive(Clone)]
pub struct Multipliers {
    /// The position of the factor among those of the strata.
    pub factor: usize,
    pub strength: f64,
    by_level: Vec<f64>,
}

#[derive(Clone)]
pub struct Background {
    /// The variables that matter to this effect. They define its pools.
    pub variables: Variables,
    pub factors: Vec<Multipliers>,
    /// The cases per unit of weight in each pool.
    pub rates: Vec<f64>,
}

impl Background {
    /// Keeps the factors over which the cases, given by stratum, vary beyond chance.
    pub fn choose(exposures: &Exposures, strata_of_cases: &[u32]) -> Self {
        let n_cases = strata_of_cases.len();
        let rate = (n_cases as f64 + PRIOR_CASES) / exposures.pools(0).sizes[0].max(1.0);
        let mut background = Self { variables: 0, factors: Vec::new(), rates: vec![rate] };
        for (position, factor) in exposures.reports.strata.factors.iter().enumerate() {
            if n_cases < if factor.variables.count_ones() > 1 { MIN_CASES_TO_CROSS } else { 2 } {
                break;
            }
            let variables = background.variables | factor.variables;
            let (coarse, fine) =
                (exposures.pools(background.variables), exposures.pools(variables));
            let rate_in =
                |&stratum: &u32| background.rates[coarse.pool_of[stratum as usize] as usize];
            let rates: Vec<f64> = fine.examples.iter().map(rate_in).collect();
            let cases = fine.count(strata_of_cases);
            let totals =
                totals(&fine.levels[position], factor.n_levels, &cases, &fine.sizes, &rates);
            let (support, strength) = best_strength(&totals);
            if support > MIN_SUPPORT {
                let by_level = vec![1.0; factor.n_levels];
                background.factors.push(Multipliers { factor: position, strength, by_level });
                (background.variables, background.rates) = (variables, rates);
                (0..2).for_each(|_| background.reshape(fine, &cases, &fine.sizes));
            }
        }
        let pools = exposures.pools(background.variables);
        background.rescale(n_cases as f64, &pools.sizes);
        background
    }

    /// One pass of proportional fitting to these `cases`, in pools of these `sizes`.
    pub fn reshape(&mut self, pools: &Pools, cases: &[f64], sizes: &[f64]) {
        for Multipliers { factor, strength, by_level } in &mut self.factors {
            let levels = &pools.levels[*factor];
            let totals = totals(levels, by_level.len(), cases, sizes, &self.rates);
            let posterior = |(level, old): (&Total, &f64)| {
                (level.observed + *strength) / (level.expected + *strength * old)
            };
            let changes: Vec<f64> = totals.iter().zip(&*by_level).map(posterior).collect();
            by_level.iter_mut().zip(&changes).for_each(|(old, change)| *old *= change);
            self.rates.iter_mut().zip(levels).for_each(|(rate, &l)| *rate *= changes[l as usize]);
            // The data fix only scale times multipliers, and the prior wants a mean of one.
            let mean = by_level.iter().sum::<f64>() / by_level.len() as f64;
            by_level.iter_mut().for_each(|multiplier| *multiplier /= mean);
        }
    }

    /// Scales the rates so that pools of these `sizes` have this many cases. Returns the factor.
    pub fn rescale(&mut self, cases: f64, sizes: &[f64]) -> f64 {
        let expected: f64 = self.rates.iter().zip(sizes).map(|(rate, size)| rate * size).sum();
        let change = if expected > 0.0 { (cases + PRIOR_CASES) / expected } else { 1.0 };
        self.rates.iter_mut().for_each(|rate| *rate *= change);
        change
    }
}

#[derive(Clone, Default)]
struct Total {
    observed: f64,
    expected: f64,
}

/// The cases in each level, from those in each pool.
fn totals(
    levels: &[u32],
    n_levels: usize,
    cases: &[f64],
    sizes: &[f64],
    rates: &[f64],
) -> Vec<Total> {
    let mut totals = vec![Total::default(); n_levels];
    for (((&level, cases), rate), size) in levels.iter().zip(cases).zip(rates).zip(sizes) {
        let total = &mut totals[level as usize];
        total.observed += cases;
        total.expected += rate * size;
    }
    totals
}

/// The greatest [`support`], and the strength that has it.
fn best_strength(levels: &[Total]) -> (f64, f64) {
    let mut best = (f64::NEG_INFINITY, 0.0);
    // Support rises to one peak, which for most factors is at the strong end.
    for &strength in STRENGTHS.iter().rev() {
        let support = support(levels, strength);
        if support < best.0 - MIN_SUPPORT {
            break;
        }
        if support > best.0 {
            best = (support, strength);
        }
    }
    best
}

/// The log Bayes factor for Gamma(strength, strength) multipliers against none.
fn support(levels: &[Total], strength: f64) -> f64 {
    let (log_gamma, mut sum, mut product) = (lgamma(strength), 0.0, 1.0);
    for &Total { observed, expected } in levels {
        if observed > 0.0 {
            sum += lgamma(observed + strength) - log_gamma - observed * (expected + strength).ln();
        }
        // Most levels have no case, and share one logarithm.
        (sum, product) = (sum + expected, product * (1.0 + expected / strength));
        if product > 1e200 {
            (sum, product) = (sum - strength * f64::ln(product), 1.0);
        }
    }
    sum - strength * f64::ln(product)
}
