//! Choosing the drugs that have a hazard, stepwise.
//!
//! Fitting all at once fails: their hazards soak up the background.

use matrix::{Control, Result};

use crate::Settings;
use crate::cases::Cases;
use crate::hazard::{best_addition, log_odds, slope};
use crate::lists::Lists;
use crate::problem::{Fit, Problem, total};

/// A drug enters the model above the first score and leaves it below the second.
const ENTRY: f64 = 4.0;
const EXIT: f64 = 3.5;
/// A drug that gains less than this with all else fixed is not worth a refit.
const SCREEN: f64 = 1.5;
/// Drugs count towards the usual hazard only up to this many times the background, so that one
/// strong signal does not mask another.
const OUTLIER: f64 = 10.0;
/// Ends any cycle of entering and leaving.
const MAX_MOVES: u8 = 4;

/// How one drug fares against the model.
#[derive(Clone, Copy, Default)]
pub struct Test {
    /// The log-likelihood ratio of its best hazard to the least that would matter.
    pub score: f64,
    pub hazard: f64,
    /// The share of the events in its cases that it would cause.
    pub share: f64,
}

pub struct Selection<'a> {
    pub cases: &'a Cases,
    pub fit: Fit,
    /// Each case's stratum, then those of its drugs that are in the model.
    pub active: Lists,
    /// The hazard of each case under `fit`.
    pub hazards: Vec<f64>,
    /// The sum of [`Self::usual_events`] in each stratum.
    drug_events: Vec<f64>,
    /// By source.
    pub tests: Vec<Test>,
    pub control: &'a Control,
    pub settings: Settings,
}

impl<'a> Selection<'a> {
    /// Starts with no drug, then tests all and moves some until none wants to enter or leave.
    pub fn search(cases: &'a Cases, settings: Settings, control: &'a Control) -> Result<Self> {
        let n_sources = cases.exposures.len();
        let background = cases.design.fit(&cases.observed[..cases.n_strata()]);
        let mut rates = background.rates.clone();
        rates.resize(n_sources, 0.0);
        let fit = Fit { background, rates, events: vec![0.0; n_sources] };
        let tests = vec![Test::default(); n_sources];
        let (hazards, drug_events) = (Vec::new(), vec![0.0; cases.n_strata()]);
        let mut selection = Self {
            cases,
            fit,
            active: Lists::default(),
            hazards,
            drug_events,
            tests,
            control,
            settings,
        };

        let (common, rare): (Vec<_>, Vec<_>) =
            cases.drugs().partition(|&drug| cases.observed[drug] >= settings.min_cases);
        let mut moves = vec![0; n_sources];
        loop {
            selection.refit()?;
            for &drug in &common {
                selection.tests[drug] = selection.test(drug)?;
            }
            if !selection.step(&common, &mut moves) {
                break;
            }
        }
        for drug in rare {
            selection.tests[drug] = selection.test_alone(drug).0;
        }
        Ok(selection)
    }

    pub fn holds(&self, drug: usize) -> bool {
        self.fit.rates[drug] > 0.0
    }

    pub fn problem(&self, members: &[u32], tested: &[usize]) -> Problem<'a> {
        Problem::new(self.cases, &self.active, &self.fit, members, tested, self.control)
    }

    fn refit(&mut self) -> Result<()> {
        let everyone: Vec<u32> = (0..self.cases.weights.len() as u32).collect();
        self.active = Lists::default();
        for sources in self.cases.sources.iter() {
            let drugs = sources[1..].iter().filter(|&&drug| self.fit.rates[drug as usize] > 0.0);
            self.active.push(sources[..1].iter().chain(drugs).copied());
        }
        let problem = self.problem(&everyone, &[]);
        let solved = problem.solve(problem.start.clone(), None)?;
        self.fit.events.fill(0.0);
        for (slot, &source) in problem.sources.iter().enumerate() {
            self.fit.rates[source] = solved.rates[slot];
            self.fit.events[source] = solved.events[slot];
        }
        self.fit.background = solved.background;
        self.hazards = self.active.iter().map(|case| total(case, &self.fit.rates)).collect();
        self.drug_events.fill(0.0);
        for case in 0..self.hazards.len() {
            self.drug_events[self.cases.stratum(case)] += self.usual_events(case, 0.0);
        }
        Ok(())
    }

    /// Drops the weakest drugs and adds the strongest. Returns whether any moved.
    ///
    /// A drug that shares many cases with one that has just moved waits to be tested again.
    fn step(&mut self, drugs: &[usize], moves: &mut [u8]) -> bool {
        let score = |drug: usize| self.tests[drug].score;
        let wants = |drug| if self.holds(drug) { score(drug) < EXIT } else { score(drug) > ENTRY };
        let mut movers: Vec<usize> =
            drugs.iter().copied().filter(|&drug| moves[drug] < MAX_MOVES && wants(drug)).collect();
        let urgency = |drug| if self.holds(drug) { (0, score(drug)) } else { (1, -score(drug)) };
        movers.sort_by(|&a, &b| {
            let (a, b) = (urgency(a), urgency(b));
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });

        let mut touched = vec![false; self.hazards.len()];
        for &drug in &movers {
            let members = self.cases.members.get(drug).iter().map(|&case| case as usize);
            let shared = members.clone().filter(|&case| touched[case]);
            let shared: f64 = shared.map(|case| self.cases.weights[case]).sum();
            if shared <= self.cases.observed[drug] / 3.0 {
                members.for_each(|case| touched[case] = true);
                self.fit.rates[drug] = if self.holds(drug) { 0.0 } else { self.tests[drug].hazard };
                moves[drug] += 1;
            }
        }
        !movers.is_empty()
    }

    /// Tests a drug, refitting the background and its companions with and without it.
    fn test(&self, drug: usize) -> Result<Test> {
        let mut hazard = self.fit.rates[drug];
        if !self.holds(drug) {
            let (alone, gain) = self.test_alone(drug);
            if gain < SCREEN {
                return Ok(alone);
            }
            hazard = alone.hazard;
        }
        let members = self.cases.members.get(drug);
        let problem = self.problem(members, &[drug]);
        let (slot, mut with) = (problem.tested(0), problem.start.clone());
        with.rates[slot] = hazard;
        let with = problem.solve(with, None)?;

        let background = problem.events_inside(&with, 0..self.cases.n_strata());
        let (hazard, floor, mut score) = (with.rates[slot], self.floor(drug, background), 0.0);
        if hazard > floor {
            let mut without = with.clone();
            without.rates[slot] = floor;
            let without = problem.solve(without, Some(slot))?;
            score = (problem.log_likelihood(&with) - problem.log_likelihood(&without)).max(0.0);
        }
        let share = with.events[slot] / problem.events_inside(&with, 0..problem.sources.len());
        Ok(Test { score, hazard, share })
    }

    /// Tests a drug from outside the model with all else fixed. Also gives its gain over no hazard.
    fn test_alone(&self, drug: usize) -> (Test, f64) {
        let exposure = self.cases.exposures[drug];
        let members = self.cases.members.get(drug).iter().map(|&case| case as usize);
        let cases = members.clone().map(|case| (self.cases.weights[case], self.hazards[case]));
        let hazard = best_addition(cases.clone(), exposure);
        if hazard == 0.0 {
            return (Test::default(), 0.0);
        }
        let likelihood = |added: f64| {
            let terms = cases.clone().map(|(weight, rest)| weight * log_odds(rest + added));
            terms.sum::<f64>() - added * exposure
        };
        let (mut background, mut others) = (0.0, 0.0);
        for (case, (weight, rest)) in members.zip(cases.clone()) {
            let pull = weight * slope(rest + hazard);
            background += pull * self.fit.rates[self.cases.stratum(case)];
            others += pull * rest;
        }
        let (best, floor) = (likelihood(hazard), self.floor(drug, background));
        let score = if hazard > floor { (best - likelihood(floor)).max(0.0) } else { 0.0 };
        let share = hazard * exposure / (hazard * exposure + others);
        (Test { score, hazard, share }, best - likelihood(0.0))
    }

    /// The least hazard that matters, for a drug whose cases owe these events to the background.
    ///
    /// It would lift the drug's reports to `min_ratio` times the usual hazard, both of their strata
    /// and of their other drugs. The background alone is no yardstick: each drug that enters lowers
    /// it, and so favours the next.
    fn floor(&self, drug: usize, background: f64) -> f64 {
        let (cases, ratio) = (self.cases, self.settings.min_ratio);
        let members = cases.members.get(drug).iter().map(|&case| case as usize);
        let mut own = vec![0.0; if self.holds(drug) { cases.n_strata() } else { 0 }];
        let mut companions = 0.0;
        for case in members.clone() {
            let others = self.usual_events(case, self.fit.rates[drug]);
            companions += others;
            if let Some(own) = own.get_mut(cases.stratum(case)) {
                *own += self.usual_events(case, 0.0) - others;
            }
        }
        let in_stratum = |case: usize| {
            let stratum = cases.stratum(case);
            let others = self.drug_events[stratum] - own.get(stratum).unwrap_or(&0.0);
            cases.weights[case] * others / cases.exposures[stratum]
        };
        let in_strata = members.map(in_stratum).sum::<f64>() / cases.observed[drug];
        let (background, companions) =
            (background / cases.exposures[drug], companions / cases.exposures[drug]);
        (ratio - 1.0) * background + f64::max(ratio * in_strata, (ratio - 1.0) * companions)
    }

    /// The events that a case owes to its drugs, less the hazard `excluded`, up to [`OUTLIER`].
    fn usual_events(&self, case: usize, excluded: f64) -> f64 {
        let (hazard, background) = (self.hazards[case], self.fit.rates[self.cases.stratum(case)]);
        let added = (hazard - background - excluded).clamp(0.0, OUTLIER * background);
        self.cases.weights[case] * added * slope(hazard)
    }
}
