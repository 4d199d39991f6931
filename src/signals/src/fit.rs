//! Fitting the background and the culprits' terms by EM.

use matrix::{Control, Result};

use crate::background::Background;
use crate::cases::Cases;
use crate::exposure::{Rates, Usage};
use crate::lists::{Lists, split_weight};
use crate::strata::Pools;

/// EM stops when a step gains about this much log-likelihood.
const TOLERANCE: f64 = 3e-3;
const MAX_STEPS: usize = 60;

/// A suspect with a term in the model: `multiple * background + constant` per unit of weight.
#[derive(Clone, Copy)]
pub struct Culprit {
    pub suspect: usize,
    pub multiple: f64,
    pub constant: f64,
    /// The cases put down to it.
    pub caused: f64,
}

impl Culprit {
    pub fn rate(&self, background: f64) -> f64 {
        self.multiple * background + self.constant
    }
}

pub struct Fit<'a> {
    pub cases: &'a Cases<'a>,
    pub pools: &'a Pools,
    pub usage: &'a Usage,
    pub background: Background,
    pub culprits: Vec<Culprit>,
    /// Those of the background.
    rates: Rates,
}

/// The E-step: the cases put down to the background itself, and to each part of each term.
struct Blame {
    background: f64,
    /// By pool, those of the background and its multiples together.
    proportional: Vec<f64>,
    multiples: Vec<f64>,
    constants: Vec<f64>,
}

impl<'a> Fit<'a> {
    /// The fit with no culprit.
    pub fn new(cases: &'a Cases<'a>) -> Self {
        let background = Background::choose(cases.exposures, &cases.strata);
        let pools = cases.exposures.pools(background.variables);
        let usage = cases.exposures.usage(background.variables);
        let rates = Rates::new(&background.rates);
        Self { cases, pools, usage, background, culprits: Vec::new(), rates }
    }

    /// The cases that the background alone gives a suspect's reports.
    pub fn baseline(&self, suspect: usize) -> f64 {
        self.usage.cases_at(self.cases.drugs[suspect], &self.rates)
    }

    /// Gives a suspect a term that would cause this many cases, half in either way.
    pub fn add(&mut self, suspect: usize, caused: f64) {
        let multiple = caused / 2.0 / self.baseline(suspect);
        let constant = caused / 2.0 / self.cases.exposure(suspect);
        self.culprits.push(Culprit { suspect, multiple, constant, caused });
    }

    /// For each suspect, its position among the culprits.
    pub fn positions(&self) -> Vec<Option<u32>> {
        let mut positions = vec![None; self.cases.n_suspects()];
        self.culprits
            .iter()
            .zip(0..)
            .for_each(|(culprit, at)| positions[culprit.suspect] = Some(at));
        positions
    }

    /// Climbs to the likeliest terms, and leaves the culprits in falling order of their rates.
    pub fn solve(&mut self, control: &Control) -> Result<()> {
        let (unblamed, kinds) = self.kinds_of_case();
        for step in 0..MAX_STEPS {
            control.check()?;
            let blame = self.blame(&unblamed, &kinds);
            let sizes = self.proportional_sizes();
            self.background.reshape(self.pools, &blame.proportional, &sizes);
            self.background.rescale(blame.background, &self.pools.sizes);
            self.rates = Rates::new(&self.background.rates);
            if self.update_terms(&blame) < TOLERANCE && step > 1 {
                break;
            }
        }
        let cases = self.cases;
        let rate = |culprit: &Culprit| culprit.caused / cases.exposure(culprit.suspect);
        self.culprits.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
        Ok(())
    }

    /// The cases with no culprit, by pool; and the rest, as a count, a pool and their culprits.
    fn kinds_of_case(&self) -> (Vec<f64>, Lists) {
        let positions = self.positions();
        let (mut unblamed, mut blamed) = (vec![0.0; self.pools.sizes.len()], Lists::default());
        for (suspects, &stratum) in self.cases.suspects.iter().zip(&self.cases.strata) {
            let pool = self.pools.pool_of[stratum as usize];
            let mut culprits = suspects.iter().filter_map(|&at| positions[at as usize]).peekable();
            match culprits.peek() {
                Some(_) => blamed.push([pool].into_iter().chain(culprits)),
                None => unblamed[pool as usize] += 1.0,
            }
        }
        (unblamed, Lists::tally(blamed.iter().map(|kind| (kind, 1.0))))
    }

    fn blame(&self, unblamed: &[f64], kinds: &Lists) -> Blame {
        let zeros = vec![0.0; self.culprits.len()];
        let background = unblamed.iter().sum();
        let mut blame = Blame {
            background,
            proportional: unblamed.to_vec(),
            multiples: zeros.clone(),
            constants: zeros,
        };
        for (count, kind) in kinds.iter().map(split_weight) {
            let (pool, culprits) = (kind[0] as usize, &kind[1..]);
            let background = self.background.rates[pool];
            let (mut multiple, mut constant) = (1.0, 0.0);
            for culprit in culprits.iter().map(|&at| &self.culprits[at as usize]) {
                multiple += culprit.multiple;
                constant += culprit.constant;
            }
            let per_rate = count / (multiple * background + constant);
            blame.background += per_rate * background;
            blame.proportional[pool] += per_rate * background * multiple;
            for at in culprits.iter().map(|&at| at as usize) {
                blame.multiples[at] += per_rate * background * self.culprits[at].multiple;
                blame.constants[at] += per_rate * self.culprits[at].constant;
            }
        }
        blame
    }

    /// The weight of each pool, with each report's counted as often as its background is.
    fn proportional_sizes(&self) -> Vec<f64> {
        let mut sizes = self.pools.sizes.clone();
        for culprit in &self.culprits {
            for (pool, weight) in self.usage.row(self.cases.drugs[culprit.suspect]) {
                sizes[pool] += culprit.multiple * weight;
            }
        }
        sizes
    }

    /// The M-step of the terms. Returns about the Poisson divergence between old and new.
    fn update_terms(&mut self, blame: &Blame) -> f64 {
        let mut divergence = 0.0;
        for at in 0..self.culprits.len() {
            let Culprit { suspect, caused: before, .. } = self.culprits[at];
            let multiple = blame.multiples[at] / self.baseline(suspect);
            let constant = blame.constants[at] / self.cases.exposure(suspect);
            let caused = blame.multiples[at] + blame.constants[at];
            divergence += (caused - before).powi(2) / (caused + before + 1.0);
            self.culprits[at] = Culprit { suspect, multiple, constant, caused };
        }
        divergence
    }
}
