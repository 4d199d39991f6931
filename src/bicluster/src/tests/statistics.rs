use approx::assert_relative_eq;
use matrix::Control;
use matrix::algebra::{dot, gram, leading_eigenvectors, rotate};

use super::noise;
use crate::statistics::density::{Surprises, surprises};
use crate::statistics::factors::{edge, promax, varimax};
use crate::statistics::means::classes;
use crate::statistics::splits::{
    beyond_gap, both_tails, likely_standings, standings, upper_class, upper_component,
};
use crate::statistics::{choices, commonest, mean, median, shrunk, sorted_order, variance};

fn sample(count: usize, seed: u64) -> Vec<f32> {
    noise((1, count), seed).iter().map(|&x| x as f32).collect()
}

fn sorted(mut positions: Vec<usize>) -> Vec<usize> {
    positions.sort_unstable();
    positions
}

#[test]
fn summaries_skip_missing_values() {
    let values = [3.0, f32::NAN, -1.0, 3.0, 0.0];
    assert_eq!((mean(values), median(values)), (1.25, 1.5));
    assert_eq!(variance(values.into_iter()), 3.1875);
    assert_eq!(sorted_order(values.into_iter().zip(0..)), [2, 4, 0, 3]);
    assert_eq!((commonest(&values, 0.4, 2), commonest(&values, 0.6, 2)), (Some(3.0), None));
    assert_eq!(shrunk([0.0, 4.0].into_iter(), 1.0), [0.5, 3.5]);
    assert!(mean::<f32>([]).is_nan() && median([f32::NAN]).is_nan());
    assert_relative_eq!(choices(10, 3), 120f32.ln());
}

#[test]
fn the_upper_class_leaves_the_least_scatter() {
    for seed in 0..20 {
        let values = sample(15, seed);
        let scatter = |cut: f32, above: bool| {
            let class = values.iter().copied().filter(move |&x| (x >= cut) == above);
            class.clone().count() as f32 * variance(class)
        };
        let within = |cut| scatter(cut, true) + scatter(cut, false);
        let least = values.iter().map(|&cut| within(cut)).fold(f32::INFINITY, f32::min);
        assert_eq!(within(values[upper_class(&values, 1).unwrap()[0]]), least);
    }
    assert_eq!(upper_class(&[2.0; 5], 1), None);
}

#[test]
fn active_values_are_told_from_a_narrow_rest() {
    let mut values: Vec<f32> = sample(200, 0).iter().map(|x| 0.1 * x).collect();
    (0..20).for_each(|at| values[at] = 0.6 + 0.2 * at as f32);
    let active: Vec<usize> = (0..20).collect();
    assert_eq!(sorted(upper_component(&values, 2).unwrap()), active);
    assert!(upper_class(&values, 2).unwrap().len() < 18 && both_tails(&values).is_none());
    values[..20].iter_mut().step_by(2).for_each(|x| *x = -*x);
    assert_eq!(sorted(both_tails(&values).unwrap()), active);
}

#[test]
fn a_rare_class_does_not_make_the_rests_own_tail_active() {
    let mut values = sample(50_000, 0);
    values[..400].iter_mut().for_each(|x| *x = 25.0 + 5.0 * *x);
    values[400..].iter_mut().for_each(|x| *x *= x.abs().sqrt());
    assert!(both_tails(&values).is_none());
}

#[test]
fn a_few_or_many_values_stand_out() {
    let standing = |all: Vec<f32>| (0..300).filter(|&at| all[at].abs() >= 1.0).collect::<Vec<_>>();
    let shifted = |count| {
        (0..).zip(sample(300, 1)).map(move |(at, x)| x + if at < count { 12.0 } else { 0.0 })
    };
    assert_eq!(standing(standings(&shifted(6).collect::<Vec<_>>())), Vec::from_iter(0..6));
    assert_eq!(
        standing(beyond_gap(&shifted(200).collect::<Vec<_>>()).unwrap()),
        Vec::from_iter(0..200)
    );
    assert!(beyond_gap(&sample(300, 1)).is_none());
}

#[test]
fn a_density_is_normal_unless_it_clearly_is_not() {
    let fitted = |x: &[f32]| {
        let (centre, spread) = (mean(x.iter().copied()), variance(x.iter().copied()).sqrt());
        let normal = || Surprises::normal(x, centre, spread);
        (surprises(x, normal(), 1e-3).each, normal().each)
    };
    let (chosen, normal) = fitted(&sample(400, 0));
    assert_eq!(chosen, normal);
    // Four values in five lie at a baseline of spread 0.1, where the density is 3.2.
    let switched: Vec<f32> =
        (0..).zip(sample(400, 0)).map(|(at, x)| if at < 80 { 5.0 + x } else { 0.1 * x }).collect();
    let nearest =
        (0..400).min_by(|&a, &b| switched[a].abs().total_cmp(&switched[b].abs())).unwrap();
    assert_relative_eq!((-fitted(&switched).0[nearest]).exp(), 3.2, max_relative = 0.35);
}

#[test]
fn the_edge_is_the_largest_eigenvalue_of_noise() {
    assert_relative_eq!(edge(&[1.0; 400], 100.0), 900.0, max_relative = 1e-3);
    let (control, spread) = (Control::default(), |i: usize| 1.0 + (i % 3) as f32);
    let normal = noise((900, 150), 0);
    let cells = ndarray::Array2::from_shape_fn((900, 150), |at| normal[at] as f32 * spread(at.0));
    let pairs = leading_eigenvectors(&gram(cells.t(), &control).unwrap(), 10, &control).unwrap();
    let variances: Vec<f32> = (0..900).map(|i| spread(i).powi(2)).collect();
    assert_relative_eq!(pairs[0].0, edge(&variances, 150.0), max_relative = 0.05);
}

#[test]
fn the_likely_bar_is_where_the_two_classes_are_equally_dense() {
    // A fifth of the values lie 4 deviations out: `0.8 phi(x) = 0.1 phi(x - 4)` at `2 + ln(8) / 4`.
    let shift = |at: usize| [4.0, -4.0].get(at % 10).copied().unwrap_or(0.0);
    let values: Vec<f32> = sample(20_000, 1).iter().zip(0..).map(|(x, at)| x + shift(at)).collect();
    let standings = likely_standings(&values);
    let bar = (values[0] - values[1]) / (standings[0] - standings[1]);
    assert_relative_eq!(bar, 2.0 + 8f32.ln() / 4.0, max_relative = 0.1);
}

#[test]
fn a_dual_gives_the_loading_on_its_own_factor_alone() {
    let [a, b, c] = [2f32, 6.0, 12.0].map(|square| square.sqrt().recip());
    let oblique =
        promax(&[vec![a, -a, 0.0, 0.0], vec![b, b, -2.0 * b, 0.0], vec![c, c, c, -3.0 * c]]);
    for (own, [_, dual]) in oblique.iter().enumerate() {
        for (other, [factor, _]) in oblique.iter().enumerate() {
            let loading: f32 = dual.iter().zip(factor).map(|(x, y)| x * y).sum();
            assert_relative_eq!(loading, f32::from(own == other), epsilon = 1e-4);
        }
    }
}

#[test]
fn varimax_undoes_a_mixing_of_sparse_vectors() {
    let sparse =
        |k: usize| (0..40).map(|i| if i / 4 == k { 0.5 } else { 0.0 }).collect::<Vec<f32>>();
    let [mut a, mut b, mut c] = [0, 1, 2].map(sparse);
    rotate(&mut a, &mut b, 0.6, 0.8);
    rotate(&mut b, &mut c, 0.8, 0.6);
    let mut mixed = [a, b, c];
    varimax(&mut mixed, &Control::default());
    assert!((0..3).all(|k| mixed.iter().any(|vector| dot(vector, &sparse(k)).abs() > 0.999)));
}

#[test]
fn classes_of_unequal_size_are_each_found() {
    let (label, jitter) =
        (|j: usize| [40, 70, 95].partition_point(|&end| end <= j), noise((100, 4), 0));
    let cell = |(j, k)| jitter[(j, k)] as f32 + 15.0 * f32::from(k == label(j));
    let found =
        classes(&ndarray::Array2::from_shape_fn((100, 4), cell), 3, &Control::default()).unwrap();
    for class in 0..4 {
        assert!(found.contains(&(0..100).filter(|&j| label(j) == class).collect()));
    }
}

#[test]
fn long_and_short_samples_are_ordered_by_value_and_then_position() {
    for length in [50, 5000] {
        let values: Vec<f32> = sample(length, 0).iter().map(|x| (x * 8.0).round() + 0.0).collect();
        let mut expected = Vec::from_iter(0..length);
        expected.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        assert_eq!(crate::statistics::sorted_order(values.iter().copied().zip(0..)), expected);
    }
}
