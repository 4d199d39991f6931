//! What the usual drugs of a drug's strata would add to its reports.
//!
//! The background alone is no yardstick: each culprit lowers it, and so favours the next.

use crate::exposure::Rates;
use crate::fit::{Culprit, Fit};

/// This many culprits are not taken as usual, so that a strong signal masks no other.
const MASKERS: usize = 2;
/// Leaving them out lowers the usual rate by at most this factor, so that a drug whose reports name
/// an effect less than most do is no signal for it.
const MOST_UNMASKED: f64 = 2.0;

pub struct Usual {
    all: Average,
    unmasked: Average,
}

/// What some culprits add to the average report of each pool.
struct Average {
    culprits: Vec<Culprit>,
    rates: Rates,
}

impl Usual {
    pub fn new(fit: &Fit) -> Self {
        let mut culprits = fit.culprits.clone();
        culprits.sort_by(|a, b| b.caused.total_cmp(&a.caused));
        let unmasked = Average::new(fit, &culprits[MASKERS.min(culprits.len())..]);
        Self { all: Average::new(fit, &culprits), unmasked }
    }

    /// The cases of a suspect's reports, of which the background gives `baseline`.
    pub fn cases(&self, fit: &Fit, suspect: usize, baseline: f64) -> f64 {
        let [all, unmasked] =
            [&self.all, &self.unmasked].map(|of| baseline + of.cases(fit, suspect));
        unmasked.max(all / MOST_UNMASKED)
    }
}

impl Average {
    fn new(fit: &Fit, culprits: &[Culprit]) -> Self {
        let mut rates = vec![0.0; if culprits.is_empty() { 0 } else { fit.pools.sizes.len() }];
        for culprit in culprits {
            shares(fit, culprit).for_each(|(pool, _, rate)| rates[pool] += rate);
        }
        let mut culprits = culprits.to_vec();
        culprits.sort_by_key(|culprit| culprit.suspect);
        Self { culprits, rates: Rates::new(&rates) }
    }

    /// What they add to a suspect's reports, leaving out its own term.
    fn cases(&self, fit: &Fit, suspect: usize) -> f64 {
        if self.culprits.is_empty() {
            return 0.0;
        }
        let all = fit.usage.cases_at(fit.cases.drugs[suspect], &self.rates);
        match self.culprits.binary_search_by_key(&suspect, |culprit| culprit.suspect) {
            Ok(at) => {
                all - shares(fit, &self.culprits[at])
                    .map(|(_, weight, rate)| weight * rate)
                    .sum::<f64>()
            }
            Err(_) => all,
        }
    }
}

/// For each pool of a culprit: the pool, its weight there, and what it adds to the average report.
fn shares<'a>(fit: &'a Fit, culprit: &'a Culprit) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
    fit.usage.row(fit.cases.drugs[culprit.suspect]).map(|(pool, weight)| {
        (pool, weight, culprit.rate(fit.background.rates[pool]) * weight / fit.pools.sizes[pool])
    })
}
