//! What one case adds to the log-likelihood, as a function of its hazard.
//!
//! `log L = sum over cases of log(exp(hazard) - 1) - sum over all reports of hazard`.

/// `log(exp(hazard) - 1)`.
pub fn log_odds(hazard: f64) -> f64 {
    hazard - slope(hazard).ln()
}

/// The derivative of [`log_odds`], `1 / (1 - exp(-hazard))`.
///
/// Read as Poisson events of which a case has at least one, a source with rate `r` is expected to
/// have caused `r * slope` of them.
#[inline]
pub fn slope(hazard: f64) -> f64 {
    if hazard > 0.25 {
        return 1.0 / (1.0 - (-hazard).exp());
    }
    // The Bernoulli series is good to 2e-11 here, where nearly all hazards lie.
    let square = hazard * hazard;
    let odd = 1.0 / 12.0 + square * (-1.0 / 720.0 + square * (1.0 / 30240.0));
    1.0 / hazard + 0.5 + hazard * odd
}

/// The likeliest hazard to add to `exposure` reports, whose cases are `(weight, hazard)`.
pub fn best_addition(cases: impl Iterator<Item = (f64, f64)> + Clone, exposure: f64) -> f64 {
    let mut addition = 0.0;
    for _ in 0..30 {
        let (mut pull, mut curvature) = (0.0, f64::MIN_POSITIVE);
        for (weight, hazard) in cases.clone() {
            let slope = slope(hazard + addition);
            pull += weight * slope;
            curvature += weight * slope * (slope - 1.0);
        }
        if pull <= exposure * (1.0 + 1e-4) {
            break;
        }
        // Newton's step for 1 / pull = 1 / exposure, which is concave and almost linear.
        addition += pull * (pull - exposure) / (exposure * curvature);
    }
    addition
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn series_matches_definition() {
        for hazard in [1e-12, 1e-4, 0.1, 0.2499, 0.2501, 3.0, 40.0] {
            assert_relative_eq!(slope(hazard), -1.0 / f64::exp_m1(-hazard), max_relative = 1e-10);
            assert_relative_eq!(log_odds(hazard), f64::exp_m1(hazard).ln(), max_relative = 1e-10);
        }
    }

    #[test]
    fn best_addition_reproduces_the_share_of_cases() {
        let addition = best_addition([(30.0, 1e-6)].into_iter(), 100.0);
        assert_relative_eq!(1.0 - f64::exp(-addition - 1e-6), 0.3, max_relative = 1e-3);
        assert_eq!(best_addition([(3.0, 0.1)].into_iter(), 100.0), 0.0);
    }
}
