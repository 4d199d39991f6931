//! The comparisons beside counts taken report by report, and a likelihood maximised by brute force.

use approx::assert_relative_eq;
use gingham_signals::{Evidence, Lines, Reports, Settings, Strata, interactions, weigh};
use matrix::{Control, Error, Matrix, Result, random};
use ndarray::Array2;
use rand::RngExt;

const SETTINGS: Settings = Settings { min_ratio: 1.25, min_cases: 3.0 };
const N_REPORTS: usize = 20_000;

type Analysis<T> = fn(&Reports, &Matrix, Settings, &Control) -> Result<Lines<T>>;

#[derive(Clone, Copy)]
struct Report {
    drugs: [bool; 4],
    stratum: u32,
    is_case: bool,
}

/// Drug 1 mostly comes with drug 0. Drug 3 is given in stratum 1 alone, a fifth of the reports.
fn sample(seed: u64, risk: impl Fn([f64; 4], u32) -> f64) -> Vec<Report> {
    let mut rng = random::stream(seed, 0);
    let report = |_| {
        let (stratum, first) = (u32::from(rng.random_bool(0.2)), rng.random_bool(0.05));
        let chances = [if first { 0.6 } else { 0.03 }, 0.05, 0.5 * f64::from(stratum)];
        let [second, third, fourth] = chances.map(|chance| rng.random_bool(chance));
        let drugs = [first, second, third, fourth];
        Report { drugs, stratum, is_case: rng.random_bool(risk(drugs.map(f64::from), stratum)) }
    };
    (0..N_REPORTS).map(report).collect()
}

fn run<T>(
    analysis: Analysis<T>,
    sample: &[Report],
    stratified: bool,
    control: &Control,
) -> Result<Vec<T>> {
    let drugs = Array2::from_shape_fn((N_REPORTS, 4), |(i, j)| u8::from(sample[i].drugs[j]));
    let effect = Array2::from_shape_fn((N_REPORTS, 1), |(i, _)| u8::from(sample[i].is_case));
    let variables = vec![vec![0, 1]; usize::from(stratified)];
    let reports = Reports {
        drugs: &Matrix::dense(drugs.view()),
        strata: &Strata::new(2, variables, usize::from(stratified))?,
        stratum_of: &Vec::from_iter(sample.iter().map(|report| report.stratum)),
        weights: &[1.0; N_REPORTS],
    };
    Ok(analysis(&reports, &Matrix::dense(effect.view()), SETTINGS, control)?.lines)
}

fn evidence(sample: &[Report], stratified: bool) -> Vec<Evidence> {
    run(weigh, sample, stratified, &Control::default()).unwrap()
}

fn count(sample: &[Report], test: impl Fn(&Report) -> bool) -> f64 {
    sample.iter().filter(|report| test(report)).count() as f64
}

fn ratio(pair: &Evidence) -> f64 {
    pair.comparison.cases / pair.comparison.expected
}

/// Pattern search for the likeliest background and terms of drugs 0 and 1.
fn likeliest(sample: &[Report]) -> [f64; 3] {
    let log_likelihood = |[background, first, second]: [f64; 3]| {
        let term = |report: &Report| {
            let [has_first, has_second, ..] = report.drugs.map(f64::from);
            let rate = background + has_first * first + has_second * second;
            f64::from(report.is_case) * rate.ln() - rate
        };
        sample.iter().map(term).sum::<f64>()
    };
    let (mut rates, mut factor) = ([0.05; 3], 2.0_f64);
    while factor > 1.001 {
        let before = rates;
        for (which, change) in (0..3).flat_map(|j| [(j, factor), (j, 1.0 / factor)]) {
            let mut trial = rates;
            trial[which] *= change;
            if log_likelihood(trial) > log_likelihood(rates) {
                rates = trial;
            }
        }
        factor = if rates == before { factor.sqrt() } else { factor };
    }
    rates
}

#[test]
fn a_lone_culprit_is_compared_with_all_other_reports() {
    for seed in 0..3 {
        let sample = sample(seed, |drugs, _| 0.01 + 0.3 * drugs[0]);
        let found = evidence(&sample, false);
        let controls = count(&sample, |report| report.is_case && !report.drugs[0]) + 0.5;
        let exposed = count(&sample, |report| report.drugs[0]);
        let expected = controls * exposed / (N_REPORTS as f64 - exposed);
        assert_eq!(found[0].comparison.cases, count(&sample, |r| r.is_case && r.drugs[0]));
        assert_relative_eq!(found[0].comparison.expected, expected, max_relative = 2e-3);
        assert_relative_eq!(found[0].comparison.support, controls, max_relative = 1e-9);
        assert!(found[1].comparison.score(1.25) < 1.0);
        assert_eq!(found[1].explainer, Some(0));
    }
}

#[test]
fn what_is_expected_of_a_drug_comes_from_the_likeliest_terms() {
    for seed in 0..3 {
        let sample = sample(seed, |drugs, _| 0.04 + 0.2 * drugs[0] + 0.15 * drugs[1]);
        let [background, _, second] = likeliest(&sample);
        let exposed = count(&sample, |report| report.drugs[0]);
        let both = count(&sample, |report| report.drugs[0] && report.drugs[1]);
        let (pair, expected) = (evidence(&sample, false)[0], background * exposed + second * both);
        // The comparison is of all its reports or, if that is clearer, of those without drug 1.
        let is_whole = pair.comparison.cases == f64::from(pair.cases);
        let expected = if is_whole { expected } else { background * (exposed - both) };
        assert_relative_eq!(pair.comparison.expected, expected, max_relative = 0.02);
    }
}

#[test]
fn a_drug_may_multiply_the_background_or_add_to_it() {
    let background = |stratum: u32| [0.005, 0.1][stratum as usize];
    let multiplying = sample(0, |drugs, stratum| background(stratum) * (1.0 + 3.0 * drugs[2]));
    let adding = sample(0, |drugs, stratum| background(stratum) + 0.072 * drugs[2]);
    for sample in [multiplying, adding] {
        let [crude, adjusted] = [false, true].map(|stratified| evidence(&sample, stratified));
        assert_relative_eq!(ratio(&adjusted[2]), 4.0, max_relative = 0.2);
        assert!(crude[3].comparison.score(1.25) > 30.0);
        assert_relative_eq!(ratio(&adjusted[3]), 1.0, max_relative = 0.25);
    }
}

#[test]
fn twins_share_a_comparison_and_name_each_other() {
    let mut sample = sample(0, |drugs, _| 0.01 + 0.3 * drugs[0]);
    sample.iter_mut().for_each(|report| report.drugs[2] = report.drugs[0]);
    let found = evidence(&sample, false);
    assert_eq!([found[0].rival, found[1].rival, found[2].rival], [Some(2), None, Some(0)]);
    assert_relative_eq!(ratio(&found[0]), ratio(&found[2]), max_relative = 1e-3);
}

#[test]
fn an_interaction_counts_each_part_of_the_reports() {
    let sample = sample(0, |drugs, _| 0.02 + 0.18 * drugs[0] * drugs[1]);
    let found = run(interactions, &sample, false, &Control::default()).unwrap()[0];
    let [first, second] = found.drugs.map(|drug| drug as usize);
    let cases =
        |has: [bool; 2]| count(&sample, |r| r.is_case && [r.drugs[first], r.drugs[second]] == has);
    assert_eq!(first + second, 1);
    assert_eq!(found.against_each.cases, cases([true, true]));
    assert_eq!(found.alone.map(|part| part.cases), [cases([true, false]), cases([false, true])]);
    assert!(found.against_each.score(2.0) > 10.0);
}

#[test]
fn an_interrupt_ends_the_work() {
    let control = Control::default();
    control.interrupt();
    assert_eq!(run(weigh, &sample(0, |_, _| 0.01), false, &control), Err(Error::Interrupted));
}
