//! Fitting the hazards by EM, on all of an effect's cases or around a few of them.

use std::ops::Range;

use matrix::{Control, Result};

use crate::background::{Background, Design};
use crate::cases::Cases;
use crate::hazard::{log_odds, slope};
use crate::lists::{Lists, Numbering};

/// EM stops when a step gains about this much log-likelihood.
const TOLERANCE: f64 = 1e-4;
const MAX_STEPS: usize = 300;

/// A hazard for each source, and the events that it is expected to have caused.
#[derive(Clone)]
pub struct Fit {
    pub background: Background,
    pub rates: Vec<f64>,
    pub events: Vec<f64>,
}

/// Some cases, with the sources that bear on them renumbered as *slots*.
///
/// The other cases keep their present shares of blame. That is EM's lower bound on their
/// likelihood, and makes the cost of testing a drug follow the number of its own cases.
pub struct Problem<'a> {
    design: &'a Design,
    control: &'a Control,
    /// The source in each slot: the strata, the drugs under test, then the others.
    pub sources: Vec<usize>,
    rows: Lists,
    weights: Vec<f64>,
    exposures: Vec<f64>,
    outside: Vec<f64>,
    /// The whole fit, in slots.
    pub start: Fit,
}

impl<'a> Problem<'a> {
    /// The `members` of `cases`, each with its `active` sources and any `tested` drugs that it has.
    pub fn new(
        cases: &'a Cases,
        active: &Lists,
        fit: &Fit,
        members: &[u32],
        tested: &[usize],
        control: &'a Control,
    ) -> Self {
        let (n_strata, mut drugs, mut rows) =
            (cases.n_strata(), Numbering::default(), Lists::default());
        tested.iter().for_each(|&drug| _ = drugs.number(drug));
        for case in members {
            let (stratum, held) = active.get(*case as usize).split_at(1);
            let held = held.iter().map(|&drug| drug as usize).filter(|drug| !tested.contains(drug));
            let has = |&drug: &usize| cases.members.get(drug).binary_search(case).is_ok();
            let present = tested.iter().copied().filter(has).chain(held);
            rows.push(
                stratum
                    .iter()
                    .copied()
                    .chain(present.map(|drug| n_strata as u32 + drugs.number(drug))),
            );
        }
        let (rows, weights) = rows.merge(members.iter().map(|&case| cases.weights[case as usize]));
        let sources: Vec<usize> = (0..n_strata).chain(drugs.keys).collect();
        let pick = |values: &[f64]| sources.iter().map(|&source| values[source]).collect();
        let (exposures, rates, events) =
            (pick(&cases.exposures), pick(&fit.rates), pick(&fit.events));
        let start = Fit { background: fit.background.clone(), rates, events };
        let outside = vec![0.0; sources.len()];
        let design = &cases.design;
        let mut problem =
            Self { design, control, sources, rows, weights, exposures, outside, start };
        if members.len() < cases.weights.len() {
            let inside = problem.attribute(&problem.start.rates);
            let rest = problem.start.events.iter().zip(inside).map(|(all, inside)| all - inside);
            // What rounding leaves of a source that has no other cases is no evidence for it.
            problem.outside = rest.map(|events| if events > 1e-6 { events } else { 0.0 }).collect();
        }
        problem
    }

    /// The slot of the `position`th drug under test.
    pub fn tested(&self, position: usize) -> usize {
        self.design.sizes.len() + position
    }

    /// Climbs from `fit` to the likeliest hazards. Slot `held` keeps its own, as does any at zero.
    pub fn solve(&self, mut fit: Fit, held: Option<usize>) -> Result<Fit> {
        let n_strata = self.design.sizes.len();
        fit.events = self.attribute(&fit.rates);
        for _ in 0..MAX_STEPS {
            self.control.check()?;
            let before = fit.rates.clone();
            self.design.update(&mut fit.background, &fit.events[..n_strata]);
            fit.rates[..n_strata].copy_from_slice(&fit.background.rates);
            for slot in (n_strata..self.sources.len()).filter(|&slot| Some(slot) != held) {
                fit.rates[slot] = fit.events[slot] / self.exposures[slot];
            }
            fit.events = self.attribute(&fit.rates);
            if self.distance(&before, &fit.rates) < TOLERANCE {
                break;
            }
        }
        Ok(fit)
    }

    /// Up to a constant. The background's prior is left out: it would reward a drug for
    /// mimicking the strata.
    pub fn log_likelihood(&self, fit: &Fit) -> f64 {
        let rows = self.rows.iter().zip(&self.weights);
        let inside: f64 = rows.map(|(row, weight)| weight * log_odds(total(row, &fit.rates))).sum();
        let others = self.outside.iter().zip(&fit.rates).filter(|(events, _)| **events > 0.0);
        let outside: f64 = others.map(|(events, rate)| events * rate.ln()).sum();
        let expected: f64 = fit.rates.iter().zip(&self.exposures).map(|(rate, n)| rate * n).sum();
        inside + outside - expected
    }

    /// The events that `fit` blames on these slots, among the cases here.
    pub fn events_inside(&self, fit: &Fit, slots: Range<usize>) -> f64 {
        slots.map(|slot| (fit.events[slot] - self.outside[slot]).max(0.0)).sum()
    }

    /// The E-step: the events expected of each slot.
    fn attribute(&self, rates: &[f64]) -> Vec<f64> {
        let mut pulls = vec![0.0; rates.len()];
        for (row, weight) in self.rows.iter().zip(&self.weights) {
            let pull = weight * slope(total(row, rates));
            row.iter().for_each(|&slot| pulls[slot as usize] += pull);
        }
        for ((pull, rate), outside) in pulls.iter_mut().zip(rates).zip(&self.outside) {
            *pull = *pull * rate + outside;
        }
        pulls
    }

    /// About the Poisson divergence between two sets of rates.
    fn distance(&self, before: &[f64], after: &[f64]) -> f64 {
        let term = |((a, b), n): ((&f64, &f64), &f64)| n * (a - b).powi(2) / (a + b + 1e-300);
        before.iter().zip(after).zip(&self.exposures).map(term).sum()
    }
}

/// The hazard of a case with these sources.
pub fn total(sources: &[u32], rates: &[f64]) -> f64 {
    sources.iter().map(|&source| rates[source as usize]).sum()
}
