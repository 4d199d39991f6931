//! The scores beside a likelihood that is summed over every report and maximised by brute force.

use approx::assert_relative_eq;
use gingham_signals::{Evidence, Settings, Strata, weigh};
use matrix::{Control, Error, Matrix, random};
use ndarray::{Array2, ArrayView1};
use rand::RngExt;

const ANY_HAZARD: Settings = Settings { min_ratio: 1.0, min_cases: 3.0 };

struct Sample {
    drugs: Array2<u8>,
    effect: Array2<u8>,
    stratum_of: Vec<u32>,
}

impl Sample {
    /// Drug 1 mostly comes with drug 0. Drug 3 is given in stratum 1 alone, a fifth of the reports.
    fn new(seed: u64, hazards: [f64; 4], backgrounds: [f64; 2]) -> Self {
        let (n, mut rng) = (6000, random::stream(seed, 0));
        let (mut drugs, mut effect) = (Array2::zeros((n, 4)), Array2::zeros((n, 1)));
        let stratum_of: Vec<u32> = (0..n).map(|_| rng.random_bool(0.2).into()).collect();
        for (report, &stratum) in stratum_of.iter().enumerate() {
            let first = rng.random_bool(0.03);
            let chances = [if first { 0.7 } else { 0.02 }, 0.03, 0.5 * f64::from(stratum)];
            let [second, third, fourth] = chances.map(|chance| rng.random_bool(chance));
            drugs
                .row_mut(report)
                .assign(&ndarray::arr1(&[first, second, third, fourth].map(u8::from)));
            let hazard = backgrounds[stratum as usize] + added(drugs.row(report), &hazards);
            effect[[report, 0]] = rng.random_bool(1.0 - f64::exp(-hazard)).into();
        }
        Self { drugs, effect, stratum_of }
    }

    fn weigh(&self, stratified: bool, control: &Control) -> matrix::Result<Vec<Evidence>> {
        let codes: Vec<u32> = self.stratum_of.iter().map(|&s| s * u32::from(stratified)).collect();
        let levels: Vec<u32> = (0..=u32::from(stratified)).collect();
        let size = |level| codes.iter().filter(|&code| code == level).count() as f64;
        let strata = Strata::new(levels.iter().map(size).collect(), vec![levels])?;
        let tables = [&self.drugs, &self.effect].map(|table| Matrix::dense(table.view()));
        Ok(weigh(&tables[0], &tables[1], &codes, &strata, ANY_HAZARD, control)?.remove(0))
    }

    /// The hazards of the four drugs, then the background.
    fn log_likelihood(&self, rates: &[f64; 5]) -> f64 {
        let term = |(drugs, &case): (ArrayView1<u8>, &u8)| {
            let hazard = rates[4] + added(drugs, &rates[..4]);
            if case == 1 { f64::ln(1.0 - f64::exp(-hazard)) } else { -hazard }
        };
        self.drugs.outer_iter().zip(&self.effect).map(term).sum::<f64>()
    }

    /// Pattern search over the `free` rates.
    fn maximum(&self, mut rates: [f64; 5], free: &[usize]) -> f64 {
        let (mut best, mut factor) = (self.log_likelihood(&rates), 2.0_f64);
        while factor > 1.0005 {
            let before = best;
            for (&which, change) in free.iter().flat_map(|j| [(j, factor), (j, 1.0 / factor)]) {
                let mut trial = rates;
                trial[which] *= change;
                if self.log_likelihood(&trial) > best {
                    (best, rates) = (self.log_likelihood(&trial), trial);
                }
            }
            factor = if best > before { factor } else { factor.sqrt() };
        }
        best
    }
}

fn added(drugs: ArrayView1<u8>, hazards: &[f64]) -> f64 {
    drugs.iter().zip(hazards).map(|(&taken, hazard)| f64::from(taken) * hazard).sum()
}

#[test]
fn a_lone_culprit_scores_its_likelihood_ratio() {
    for seed in 0..3 {
        let sample = Sample::new(seed, [0.4, 0.0, 0.0, 0.0], [0.01; 2]);
        let evidence = sample.weigh(false, &Control::default()).unwrap();
        let with = sample.maximum([0.1, 0.0, 0.0, 0.0, 0.01], &[0, 4]);
        let without = sample.maximum([0.0, 0.0, 0.0, 0.0, 0.01], &[4]);
        assert_relative_eq!(evidence[0].score, with - without, max_relative = 2e-3);
        assert!(evidence[1].score < 4.0);
        assert_eq!(evidence[1].explainer, Some(0));
    }
}

#[test]
fn a_local_refit_is_close_to_a_whole_one() {
    for seed in 0..3 {
        let sample = Sample::new(seed, [0.4, 0.2, 0.0, 0.0], [0.01; 2]);
        let evidence = sample.weigh(false, &Control::default()).unwrap();
        let with = sample.maximum([0.1, 0.1, 0.0, 0.0, 0.01], &[0, 1, 4]);
        for (drug, other) in [(0, 1), (1, 0)] {
            // The least that matters is the other's hazard, capped at ten backgrounds and averaged.
            let mut rates = [0.1, 0.1, 0.0, 0.0, 0.01];
            rates[drug] = 0.1 * sample.drugs.column(other).mapv(f64::from).mean().unwrap();
            let without = sample.maximum(rates, &[other, 4]);
            assert_relative_eq!(evidence[drug].score, with - without, max_relative = 0.05);
        }
    }
}

#[test]
fn strata_take_the_blame_that_is_theirs() {
    let sample = Sample::new(0, [0.0, 0.0, 0.3, 0.0], [0.002, 0.1]);
    let [crude, adjusted] = [false, true].map(|s| sample.weigh(s, &Control::default()).unwrap());
    assert!(crude[3].score > 30.0 && adjusted[3].score < 3.0);
    assert!(adjusted[2].score > 30.0);
}

#[test]
fn twins_share_a_score_and_name_each_other() {
    let mut sample = Sample::new(0, [0.4, 0.0, 0.0, 0.0], [0.01; 2]);
    let culprit = sample.drugs.column(0).to_owned();
    sample.drugs.column_mut(2).assign(&culprit);
    let evidence = sample.weigh(false, &Control::default()).unwrap();
    assert_eq!([evidence[0].rival, evidence[1].rival, evidence[2].rival], [Some(2), None, Some(0)]);
    assert_relative_eq!(evidence[0].score, evidence[2].score, max_relative = 1e-3);
}

#[test]
fn an_interrupt_ends_the_work() {
    let control = Control::default();
    control.interrupt();
    let sample = Sample::new(0, [0.0; 4], [0.01; 2]);
    assert_eq!(sample.weigh(false, &control), Err(Error::Interrupted));
}
