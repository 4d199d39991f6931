//! Checking a comparison against the other reports of the drug's own strata.
//!
//! The background is smoothed, and so misses a rate that is high in just those thin strata where a
//! drug is used. As in Mantel and Haenszel's method, the other reports there serve as controls.

use crate::background::PRIOR_CASES;
use crate::comparison::{Comparison, support};
use crate::exposure::Usage;
use crate::fit::Fit;
use crate::strata::Pools;

/// The background counts as this many controls, so that it decides where a drug fills its strata.
const PRIOR_CONTROLS: f64 = 2.0;
/// A drug with less than this share of its cells is compared well enough with the background.
const NEGLIGIBLE_DOMINANCE: f64 = 0.06;

pub fn is_worth_matching(fit: &Fit, suspect: usize) -> bool {
    let (exposures, drug) = (fit.cases.exposures, fit.cases.drugs[suspect]);
    let matched = exposures.reports.strata.matched;
    matched != 0 && exposures.usage(matched).dominance[drug] > NEGLIGIBLE_DOMINANCE
}

/// The cases in each *cell*, a combination of the variables that reports are matched on.
pub struct Cells<'a> {
    fit: &'a Fit<'a>,
    cells: &'a Pools,
    usage: &'a Usage,
    /// The background, by stratum.
    rates: Vec<f64>,
    observed: Vec<f64>,
    fitted: Vec<f64>,
    total_fitted: f64,
}

impl<'a> Cells<'a> {
    pub fn new(fit: &'a Fit<'a>) -> Self {
        let exposures = fit.cases.exposures;
        let cells = exposures.pools(exposures.reports.strata.matched);
        let usage = &exposures.usage_by_stratum;
        let rates: Vec<f64> =
            fit.pools.pool_of.iter().map(|&pool| fit.background.rates[pool as usize]).collect();
        let mut fitted = vec![0.0; cells.sizes.len()];
        for ((&cell, rate), size) in cells.pool_of.iter().zip(&rates).zip(&exposures.stratum_sizes)
        {
            fitted[cell as usize] += rate * size;
        }
        for culprit in &fit.culprits {
            for (stratum, weight) in usage.row(fit.cases.drugs[culprit.suspect]) {
                fitted[cells.pool_of[stratum] as usize] += weight * culprit.rate(rates[stratum]);
            }
        }
        let (observed, total_fitted) = (cells.count(&fit.cases.strata), fitted.iter().sum());
        Self { fit, cells, usage, rates, observed, fitted, total_fitted }
    }

    /// The fitted cases of a suspect's reports, by cell.
    fn fitted_inside(&self, suspect: usize) -> Vec<f64> {
        let Fit { cases, culprits, .. } = self.fit;
        let (drug, mut inside) = (cases.drugs[suspect], vec![0.0; self.fitted.len()]);
        let term = culprits.iter().find(|culprit| culprit.suspect == suspect);
        for (stratum, weight) in self.usage.row(drug) {
            let background = self.rates[stratum];
            let rate = background + term.map_or(0.0, |term| term.rate(background));
            inside[self.cells.pool_of[stratum] as usize] += weight * rate;
        }
        for other in culprits.iter().filter(|other| other.suspect != suspect) {
            for (stratum, weight) in cases.exposures.joint_usage(drug, cases.drugs[other.suspect]) {
                inside[self.cells.pool_of[stratum] as usize] +=
                    weight * other.rate(self.rates[stratum]);
            }
        }
        inside
    }

    /// Scales what is expected of a suspect by how far its controls pass their own fitted cases.
    pub fn matched(&self, suspect: usize, smooth: Comparison) -> Comparison {
        let inside = self.fitted_inside(suspect);
        let fitted_inside: f64 = inside.iter().sum();
        // Both sides are scaled to their own cases, which leaves only differences between cells.
        let all_controls = self.fit.cases.strata.len() as f64 - smooth.cases + PRIOR_CASES;
        let inside_scale = smooth.cases / fitted_inside;
        let outside_scale = all_controls / (self.total_fitted - fitted_inside).max(PRIOR_CASES);
        let (mut surplus, mut information, mut groups) = (0.0, 0.0, Vec::new());
        for cell in (0..inside.len()).filter(|&cell| inside[cell] > 0.0) {
            let cases = inside[cell] * inside_scale;
            let controls = (self.fitted[cell] - inside[cell]).max(0.0) * outside_scale;
            let share = cases / (cases + controls);
            surplus += share * (self.observed[cell] - cases - controls);
            information += share * controls;
            groups.push((cases, controls));
        }
        let controls = support(groups.into_iter()) + PRIOR_CONTROLS;
        let change =
            ((information + surplus).max(0.0) + PRIOR_CONTROLS) / (information + PRIOR_CONTROLS);
        let lost = (1.0 / controls - 1.0 / all_controls).max(0.0);
        Comparison {
            expected: smooth.expected * change,
            support: 1.0 / (1.0 / smooth.support + lost),
            ..smooth
        }
    }
}
