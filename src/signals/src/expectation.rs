//! The cases that each drug would have if it did nothing, and how well that number is known.

use std::cell::OnceCell;

use crate::background::PRIOR_CASES;
use crate::comparison::Comparison;
use crate::fit::{Culprit, Fit};
use crate::matching::{Cells, is_worth_matching};
use crate::usual::Usual;

/// A part of a drug's reports speaks for the whole only if it has this score against this ratio.
const CLEAR_SCORE: f64 = 6.0;
const CLEAR_RATIO: f64 = 2.0;

/// What the culprits add to the reports of one suspect.
#[derive(Clone, Copy, Default)]
pub struct Overlap {
    pub cases: f64,
    /// The culprit that adds most beyond chance.
    pub greatest: Option<Companion>,
}

#[derive(Clone, Copy)]
pub struct Companion {
    pub suspect: usize,
    surplus: f64,
    /// The cases that it and the background give the shared reports.
    shared_cases: f64,
}

/// What a fit expects of its suspects.
pub struct Expectations<'a> {
    fit: &'a Fit<'a>,
    positions: Vec<Option<u32>>,
    pub overlaps: Vec<Overlap>,
    usual: Usual,
    /// The number of cases that have no culprit.
    unblamed: f64,
    /// Made when first needed.
    cells: OnceCell<Cells<'a>>,
}

/// One suspect's comparison, with what went into it.
#[derive(Clone, Copy)]
pub struct Assessment {
    pub comparison: Comparison,
    /// The cases that the background alone gives its reports.
    pub baseline: f64,
}

impl<'a> Expectations<'a> {
    pub fn new(fit: &'a Fit<'a>) -> Self {
        let positions = fit.positions();
        let is_innocent = |&suspect: &u32| positions[suspect as usize].is_none();
        let unblamed = fit.cases.suspects.iter().filter(|all| all.iter().all(is_innocent)).count();
        Self {
            fit,
            positions,
            overlaps: overlaps(fit),
            usual: Usual::new(fit),
            unblamed: unblamed as f64,
            cells: OnceCell::new(),
        }
    }

    pub fn culprit(&self, suspect: usize) -> Option<&Culprit> {
        self.positions[suspect].map(|at| &self.fit.culprits[at as usize])
    }

    /// Compares a suspect's cases with its background plus the greater of two additions: that of
    /// its own companions, and that of the usual drugs of its strata.
    pub fn assess(&self, suspect: usize) -> Assessment {
        let (fit, overlap) = (self.fit, self.overlaps[suspect]);
        let (cases, baseline) = (fit.cases.observed(suspect), fit.baseline(suspect));
        let modelled = baseline + overlap.cases;
        let support = fit.cases.strata.len() as f64 - cases + PRIOR_CASES;
        if cases == 0.0 {
            let comparison = Comparison { cases, expected: modelled, support };
            return Assessment { comparison, baseline };
        }

        let mut comparison = match self.culprit(suspect) {
            Some(_) => Comparison { cases, expected: modelled, support },
            None => Comparison::from_pooled(cases, modelled, support),
        };
        if is_worth_matching(fit, suspect) {
            let cells = self.cells.get_or_init(|| Cells::new(fit));
            comparison = cells.matched(suspect, comparison);
        }
        comparison.expected *= f64::max(1.0, self.usual.cases(fit, suspect, baseline) / modelled);
        let apart = self.apart_from_companion(suspect, modelled, comparison);
        Assessment { comparison: apart.unwrap_or(comparison), baseline }
    }

    /// The comparison of a suspect's reports without its main companion, where that shows an excess
    /// which the companion's many cases would drown in the comparison of the `whole`.
    fn apart_from_companion(
        &self,
        suspect: usize,
        modelled: f64,
        whole: Comparison,
    ) -> Option<Comparison> {
        let companion = self.overlaps[suspect].greatest?;
        if companion.shared_cases < modelled / 2.0 {
            return None;
        }
        let all = self.fit.cases;
        let is_apart =
            |&&case: &&u32| !all.suspects.get(case as usize).contains(&(companion.suspect as u32));
        let cases = all.members.get(suspect).iter().filter(is_apart).count() as f64;
        let markup = f64::max(1.0, whole.expected / modelled);
        let expected = (modelled - companion.shared_cases) * markup;
        let controls = self.unblamed - if self.culprit(suspect).is_some() { 0.0 } else { cases };
        let apart = Comparison {
            cases,
            expected,
            support: whole.support.min(controls.max(0.0) + PRIOR_CASES),
        };
        let is_clear = apart.score(CLEAR_RATIO) > CLEAR_SCORE.max(whole.score(1.0));
        (expected > 0.0 && is_clear).then_some(apart)
    }
}

fn overlaps(fit: &Fit) -> Vec<Overlap> {
    let mut overlaps = vec![Overlap::default(); fit.cases.n_suspects()];
    let total_weight = fit.cases.exposures.pools(0).sizes[0];
    for culprit in &fit.culprits {
        for (suspect, shared) in shared_reports(fit, culprit.suspect) {
            let added = culprit.multiple * shared.baseline + culprit.constant * shared.weight;
            let overlap = &mut overlaps[suspect];
            overlap.cases += added;
            let surplus = added - culprit.caused * fit.cases.exposure(suspect) / total_weight;
            if surplus > overlap.greatest.map_or(0.0, |greatest| greatest.surplus) {
                overlap.greatest = Some(Companion {
                    suspect: culprit.suspect,
                    surplus,
                    shared_cases: shared.baseline + added,
                });
            }
        }
    }
    overlaps
}

/// The reports that two suspects have in common.
#[derive(Clone, Copy, Default)]
pub struct Shared {
    pub weight: f64,
    /// The cases that the background alone gives them.
    pub baseline: f64,
}

/// Every other suspect that is ever reported with this one, and what they share.
pub fn shared_reports(fit: &Fit, suspect: usize) -> impl Iterator<Item = (usize, Shared)> + use<> {
    let Fit { cases, pools, background, .. } = fit;
    // The last entry takes the drugs that have no case.
    let mut shared = vec![Shared::default(); cases.n_suspects() + 1];
    cases.exposures.for_each_shared(cases.drugs[suspect], |pattern| {
        let baseline = pattern.weight * background.rates[pools.pool_of[pattern.stratum] as usize];
        for &drug in pattern.drugs {
            let entry = &mut shared[cases.suspect_of[drug as usize] as usize];
            entry.weight += pattern.weight;
            entry.baseline += baseline;
        }
    });
    shared.pop();
    shared
        .into_iter()
        .enumerate()
        .filter(move |(other, shared)| *other != suspect && shared.weight > 0.0)
}
