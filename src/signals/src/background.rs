//! The hazard of a report that has no drug to blame.
//!
//! It is a scale times a multiplier for the report's level of each factor (its age band, say, or
//! its age band and sex together). Multipliers are shrunk towards one by a gamma prior whose
//! strength is chosen for each effect, so that thin strata cost a rare effect little power.

use libm::lgamma;
use matrix::{Result, ensure};

use crate::lists::Numbering;

/// The prior strengths on offer, in cases per level.
const STRENGTHS: [f64; 8] = [1.0 / 64.0, 1.0 / 16.0, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0];
/// The log Bayes factor that a factor needs to be used.
const MIN_SUPPORT: f64 = 1.0;
/// Keeps the scale above zero when drugs account for every case.
const PRIOR_CASES: f64 = 0.5;

/// Groups of reports, and the ways in which they differ.
pub struct Strata {
    sizes: Vec<f64>,
    factors: Vec<Vec<u32>>,
}

impl Strata {
    /// `sizes` counts reports. Each factor gives the level of every stratum; list coarse ones first.
    pub fn new(sizes: Vec<f64>, factors: Vec<Vec<u32>>) -> Result<Self> {
        let n = sizes.len();
        let fits =
            |levels: &Vec<u32>| levels.len() == n && levels.iter().all(|&l| (l as usize) < n);
        ensure!(sizes.iter().all(|&size| size > 0.0), "a stratum is empty");
        ensure!(factors.iter().all(fits), "a factor does not match the strata");
        Ok(Self { sizes, factors })
    }

    pub(crate) fn len(&self) -> usize {
        self.sizes.len()
    }
}

struct Factor {
    levels: Vec<u32>,
    strength: f64,
}

/// The strata and factors that matter to one effect.
pub struct Design {
    pub sizes: Vec<f64>,
    factors: Vec<Factor>,
}

#[derive(Clone)]
pub struct Background {
    multipliers: Vec<Vec<f64>>,
    /// The hazard in each stratum.
    pub rates: Vec<f64>,
}

impl Design {
    /// Keeps the factors over which `cases`, counted by stratum, vary beyond chance.
    pub fn choose(strata: &Strata, cases: &[f64]) -> Self {
        let mut design = Self { sizes: strata.sizes.clone(), factors: Vec::new() };
        let mut background = design.fit(cases);
        for levels in &strata.factors {
            let totals = design.totals(levels, cases, &background.rates);
            let supports = STRENGTHS.iter().map(|&strength| (support(&totals, strength), strength));
            let best = supports.max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, strength)) = best.filter(|best| best.0 > MIN_SUPPORT) {
                design.factors.push(Factor { levels: levels.clone(), strength });
                background = design.fit(cases);
            }
        }
        design
    }

    /// Pools the strata that no factor tells apart, and says where each has gone.
    pub fn pool(&mut self) -> Vec<u32> {
        let mut pool_of = vec![0; self.sizes.len()];
        for factor in &self.factors {
            let mut pools = Numbering::default();
            for (pool, &level) in pool_of.iter_mut().zip(&factor.levels) {
                *pool = pools.number((*pool, level));
            }
        }
        let mut sizes = vec![0.0; count(&pool_of)];
        pool_of.iter().zip(&self.sizes).for_each(|(&pool, size)| sizes[pool as usize] += size);
        for factor in &mut self.factors {
            let mut levels = vec![0; sizes.len()];
            pool_of.iter().zip(&factor.levels).for_each(|(&pool, &l)| levels[pool as usize] = l);
            factor.levels = levels;
        }
        self.sizes = sizes;
        pool_of
    }

    /// A rough fit to these events, by stratum.
    pub fn fit(&self, events: &[f64]) -> Background {
        let multipliers = self.factors.iter().map(|f| vec![1.0; count(&f.levels)]).collect();
        let rates = vec![1.0; self.sizes.len()];
        let mut background = Background { multipliers, rates };
        (0..3).for_each(|_| self.update(&mut background, events));
        background
    }

    /// One pass of proportional fitting to these events, by stratum.
    pub fn update(&self, background: &mut Background, events: &[f64]) {
        let Background { multipliers, rates } = background;
        let expected: f64 = rates.iter().zip(&self.sizes).map(|(rate, size)| rate * size).sum();
        let change = (events.iter().sum::<f64>() + PRIOR_CASES) / expected;
        rates.iter_mut().for_each(|rate| *rate *= change);
        for (Factor { levels, strength }, multipliers) in self.factors.iter().zip(multipliers) {
            let totals = self.totals(levels, events, rates);
            let posterior = |(level, old): (&Total, &f64)| {
                (level.observed + strength) / (level.expected + strength * old)
            };
            let changes: Vec<f64> = totals.iter().zip(&*multipliers).map(posterior).collect();
            multipliers.iter_mut().zip(&changes).for_each(|(old, change)| *old *= change);
            rates.iter_mut().zip(levels).for_each(|(rate, &l)| *rate *= changes[l as usize]);
            // The data fix only the product of scale and multipliers; the prior wants a mean of one.
            let mean = multipliers.iter().sum::<f64>() / multipliers.len() as f64;
            multipliers.iter_mut().for_each(|multiplier| *multiplier /= mean);
        }
    }

    fn totals(&self, levels: &[u32], events: &[f64], rates: &[f64]) -> Vec<Total> {
        let mut totals = vec![Total::default(); count(levels)];
        for (((&level, events), rate), size) in
            levels.iter().zip(events).zip(rates).zip(&self.sizes)
        {
            totals[level as usize].observed += events;
            totals[level as usize].expected += rate * size;
        }
        totals
    }
}

#[derive(Clone, Default)]
struct Total {
    observed: f64,
    expected: f64,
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

fn count(levels: &[u32]) -> usize {
    levels.iter().max().map_or(0, |&last| last as usize + 1)
}
