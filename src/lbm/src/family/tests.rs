use approx::assert_relative_eq;
use libm::lgamma;
use matrix::random::stream;

use super::{Estimate, Family, Settings, family};

fn build(name: &str, prior: &[f64], settings: &[(&str, &[f64])]) -> Box<dyn Family> {
    let all =
        settings.iter().fold(Settings::default(), |all, (name, values)| all.with(name, values));
    family(name, &all.with("prior", prior)).unwrap()
}

fn poisson(dispersion: f64) -> Box<dyn Family> {
    build("poisson", &[2.0, 0.5], &[("margins", &[0.0]), ("dispersion", &[dispersion])])
}

fn gaussian(blur: f64) -> Box<dyn Family> {
    let settings: [(_, &[f64]); 3] = [("centre", &[4.0]), ("blur", &[blur]), ("scale", &[3.0])];
    build("gaussian", &[1.0, 0.5, 3.0, 2.0], &settings)
}

fn with_levels(name: &str, concentration: f64) -> Box<dyn Family> {
    build(name, &[concentration], &[("levels", &[-1.0, 0.0, 5.0])])
}

fn statistics(family: &dyn Family, cells: &[f64]) -> Vec<f64> {
    let features =
        (0..family.n_features()).map(|f| cells.iter().map(|&x| family.feature(x, f)).sum());
    [cells.len() as f64].into_iter().chain(features).collect()
}

fn log_marginal(family: &dyn Family, cells: &[f64]) -> f64 {
    let mut marginal = [f64::NAN];
    family.log_marginals(&statistics(family, cells), &mut marginal);
    marginal[0] + cells.iter().map(|&x| family.log_base(x)).sum::<f64>()
}

/// The midpoint rule.
fn integral(from: f64, to: f64, density: impl Fn(f64) -> f64) -> f64 {
    let step = (to - from) / 1500.0;
    (0..1500).map(|at| density(from + (f64::from(at) + 0.5) * step)).sum::<f64>() * step
}

fn normal(x: f64, mean: f64, variance: f64) -> f64 {
    (-0.5 * (x - mean).powi(2) / variance).exp() / (std::f64::consts::TAU * variance).sqrt()
}

#[test]
fn the_quick_log_gamma_matches_the_library() {
    for x in (-20..200).map(|power| 1.2_f64.powi(power)) {
        assert_relative_eq!(super::log_gamma::lgamma(x), lgamma(x), max_relative = 2e-15);
    }
}

#[test]
fn bernoulli_marginal_is_the_integral() {
    let expected = integral(0.0, 1.0, |p| 12.0 * p * (1.0 - p).powi(2) * p.powi(3) * (1.0 - p));
    let family = build("bernoulli", &[2.0, 3.0], &[]);
    assert_relative_eq!(
        log_marginal(&*family, &[1.0, 0.0, 1.0, 1.0]),
        expected.ln(),
        epsilon = 1e-5
    );
}

#[test]
fn poisson_marginal_is_the_integral() {
    let cells = [3.0, 0.0, 1.0, 4.0];
    let expected = integral(0.0, 20.0, |rate| {
        let masses = cells.map(|x| (x * rate.ln() - rate - lgamma(x + 1.0)).exp());
        0.25 * rate * (-0.5 * rate).exp() * masses.iter().product::<f64>()
    });
    let family = poisson(1.0);
    assert_relative_eq!(log_marginal(&*family, &cells), expected.ln(), epsilon = 1e-5);
}

#[test]
fn categorical_marginal_is_the_integral() {
    let expected = integral(0.0, 1.0, |p| {
        integral(0.0, 1.0 - p, |q| 120.0 * p.powi(3) * q.powi(2) * (1.0 - p - q).powi(2))
    });
    let family = with_levels("categorical", 2.0);
    assert_relative_eq!(
        log_marginal(&*family, &[-1.0, 5.0, -1.0, 0.0]),
        expected.ln(),
        epsilon = 1e-5
    );
}

#[test]
fn gaussian_marginal_is_the_integral() {
    let cells = [1.2, 2.9, 2.1, 0.7];
    let expected = integral(0.0, 40.0, |variance| {
        let inverse_gamma = 4.0 * variance.powi(-4) * (-2.0 / variance).exp();
        inverse_gamma
            * integral(-15.0, 15.0, |mean| {
                normal(mean, 1.0, variance / 0.5)
                    * cells.map(|x| normal(x, mean, variance)).iter().product::<f64>()
            })
    });
    let family = gaussian(0.0);
    assert_relative_eq!(log_marginal(&*family, &cells), expected.ln(), epsilon = 1e-5);
}

#[test]
fn ordinal_marginal_is_the_integral() {
    // The first fork, Beta(1, 2), sets -1 apart; the second, Beta(6, 6), divides 0 from 5.
    let first = integral(0.0, 1.0, |p| 2.0 * (1.0 - p) * p.powi(2) * (1.0 - p).powi(3));
    let second = integral(0.0, 1.0, |q| 2772.0 * (q * (1.0 - q)).powi(5) * q * (1.0 - q).powi(2));
    let found = log_marginal(&*with_levels("ordinal", 1.5), &[-1.0, 5.0, -1.0, 0.0, 5.0]);
    assert_relative_eq!(found, (first * second).ln(), epsilon = 1e-5);
}

#[test]
fn ordinal_values_between_levels_are_shared() {
    let family = with_levels("ordinal", 1.0);
    assert_eq!(statistics(&*family, &[-0.25, 1.25, 9.0, -3.0]), [4.0, 1.25, 1.25]);
}

fn examples() -> Vec<(Box<dyn Family>, Vec<f64>)> {
    let levels = [-1.0, 5.0, 5.0, 0.0];
    vec![
        (build("bernoulli", &[2.0, 3.0], &[]), [1.0, 0.0, 0.0].repeat(40)),
        (poisson(1.5), [3.0, 0.0, 7.0].repeat(40)),
        (with_levels("categorical", 2.0), levels.repeat(40)),
        (with_levels("ordinal", 2.0), levels.repeat(40)),
        (gaussian(0.01), [1.2, 2.9, 2.1].repeat(40)),
    ]
}

#[test]
fn the_mode_is_higher_in_the_posterior_than_any_draw() {
    for (family, cells) in examples() {
        let statistics = statistics(&*family, &cells);
        let posterior = |parameters: &[f64]| {
            let mut natural = vec![0.0; statistics.len()];
            family.natural(parameters, &mut natural);
            natural.iter().zip(&statistics).map(|(n, s)| n * s).sum::<f64>()
                + family.log_prior(parameters)
        };
        let (mut parameters, mut generator) = (vec![0.0; family.n_parameters()], stream(0, 0));
        family.estimate(&statistics, Estimate::Mode, &mut parameters);
        let highest = posterior(&parameters);
        for _ in 0..5000 {
            family.draw(&statistics, &mut generator, &mut parameters);
            assert!(posterior(&parameters) <= highest + 1e-9);
        }
    }
}

#[test]
fn draws_average_to_the_posterior_mean() {
    for (family, cells) in examples() {
        let (statistics, mut generator) = (statistics(&*family, &cells), stream(1, 0));
        let (mut parameters, mut total) = (vec![0.0; family.n_parameters()], 0.0);
        for _ in 0..20_000 {
            family.draw(&statistics, &mut generator, &mut parameters);
            total += parameters[0];
        }
        family.estimate(&statistics, Estimate::Mean, &mut parameters);
        assert_relative_eq!(total / 20_000.0, parameters[0], max_relative = 5e-3);
    }
}

#[test]
fn a_line_of_blocks_has_the_marginals_of_its_blocks() {
    let bernoulli = build("bernoulli", &[0.5, 2.0], &[]);
    let [categorical, ordinal] = ["categorical", "ordinal"].map(|name| with_levels(name, 0.3));
    for (family, values) in [
        (bernoulli, [0.0, 1.0, 1.0]),
        (poisson(2.0), [0.0, 1.0, 7.0]),
        (gaussian(0.0), [-1.0, 0.0, 5.5]),
        (categorical, [-1.0, 0.0, 5.0]),
        (ordinal, [-1.0, 0.5, 5.0]),
    ] {
        let cells =
            |count: usize| Vec::from_iter((0..count * count).map(|at| values[at * at % 7 % 3]));
        let blocks = Vec::from_iter((0..11).map(|count| statistics(&*family, &cells(count))));
        let lines =
            (0..=family.n_features()).flat_map(|s| blocks.iter().map(move |block| block[s]));
        family.log_marginals(&[], &mut []);
        let mut found = [f64::NAN; 11];
        family.log_marginals(&lines.collect::<Vec<_>>(), &mut found);
        for (count, found) in found.into_iter().enumerate() {
            let base: f64 = cells(count).iter().map(|&x| family.log_base(x)).sum();
            assert_relative_eq!(
                found + base,
                log_marginal(&*family, &cells(count)),
                epsilon = 1e-11
            );
        }
    }
}
