//! A count of cases beside the count expected without the drug, which is itself an estimate.
//!
//! If the expected count rests on `support` other cases, the two counts together are binomial.
//! Whatever makes it hard to tell a drug from its strata lowers the support.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparison {
    pub cases: f64,
    pub expected: f64,
    pub support: f64,
}

impl Comparison {
    /// With an expected count that is taken as known.
    pub fn exact(cases: f64, expected: f64) -> Self {
        Self { cases, expected, support: 1e9 }
    }

    /// The log-likelihood that is lost by holding the ratio of cases to expected at `ratio`.
    ///
    /// Negative if the cases fall short of that ratio.
    pub fn score(&self, ratio: f64) -> f64 {
        let Self { cases, expected, support } = *self;
        let held = ratio * expected;
        // The fit scales both expectations, `held` and `support`, to the total.
        let scale = (cases + support) / (held + support);
        let loss = if cases > 0.0 { cases * (cases / (held * scale)).ln() } else { 0.0 };
        (loss - support * scale.ln()).max(0.0).copysign(cases - held)
    }

    /// From a count `fitted` to the cases and the support together, as if the drug did nothing.
    ///
    /// That count has been drawn towards the cases, and this takes their pull out again.
    pub fn from_pooled(cases: f64, fitted: f64, support: f64) -> Self {
        // A shortfall shows that the fit has that much to rest on, whatever the estimate was.
        let support = support.max(2.0 * (fitted - cases));
        Self { cases, expected: fitted * support / (support + cases - fitted), support }
    }
}

/// The size of the one control group that is worth as much as these `(cases, controls)` groups.
///
/// Each has the information `cases * controls / (cases + controls)` on the log ratio.
pub fn support(groups: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut all, mut information, mut lost) = (0.0, 0.0, 0.0);
    for (cases, controls) in groups.filter(|&(cases, _)| cases > 0.0) {
        let share = cases / (cases + controls);
        all += cases;
        information += share * controls;
        lost += share * cases;
    }
    all * information / lost
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn the_score_is_the_likelihood_ratio_of_a_binomial() {
        // 30 cases in 100 reports with the drug, and 45 in 900 without.
        let comparison = Comparison::from_pooled(30.0, 7.5, 45.0);
        assert_relative_eq!(comparison.expected, 5.0, max_relative = 1e-12);
        let log_likelihood = |share: f64| 30.0 * share.ln() + 45.0 * (1.0 - share).ln();
        let loss = |ratio: f64| log_likelihood(0.4) - log_likelihood(ratio / (ratio + 9.0));
        assert_relative_eq!(comparison.score(2.0), loss(2.0), max_relative = 1e-10);
        assert_relative_eq!(comparison.score(9.0), -loss(9.0), max_relative = 1e-10);
    }
}
