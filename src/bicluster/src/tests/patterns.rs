use std::f64::consts::TAU;

use matrix::Control;
use ndarray::Array2;

use super::{background_of, corner, noise};
use crate::discovery::background::density::Cells;
use crate::discovery::patterns::Patterns;
use crate::discovery::patterns::model::Pattern;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;

/// Noise whose first 40 rows share a profile on 14 columns, each with its own level and `slope`.
fn planted(slope: impl Fn(usize) -> f64) -> Array2<f64> {
    let (mut cells, draws) = (noise((300, 60), 0), noise((2, 40), 1));
    for i in 0..40 {
        (0..14).for_each(|j| {
            cells[(i, j)] = 0.1 * cells[(i, j)] + 0.5 * draws[(0, i)] + slope(i) * draws[(1, j)]
        });
    }
    cells
}

fn cells_of(values: &Array2<f64>) -> Cells {
    Cells::new(&background_of(values), true, &Control::default()).unwrap()
}

#[test]
fn a_rows_evidence_is_the_integral_over_its_level_and_slope() {
    let values = planted(|i| 0.6 + 0.02 * i as f64);
    let cells = cells_of(&values);
    let pattern = Pattern::of_members(&cells, &corner(&values, [40, 14]));
    let normal = |x: f64, variance: f32| {
        (-0.5 * x * x / f64::from(variance)).exp() / (TAU * f64::from(variance)).sqrt()
    };
    for row in [0, 17, 39] {
        let density = |level: f64, slope: f64| {
            let cell = |at: usize| {
                let fit = level + slope * f64::from(pattern.features[at].profile);
                let likelihood =
                    normal(f64::from(cells.values.get((row, at))) - fit, pattern.noise);
                likelihood * f64::from(cells.surprises.get((row, at))).exp()
            };
            let prior = normal(level - f64::from(pattern.level), pattern.level_variance);
            prior * normal(slope - 1.0, pattern.slope_variance) * (0..14).map(cell).product::<f64>()
        };
        let grid = || (-300..300).map(|step| f64::from(step) * 0.01);
        let integral: f64 =
            grid().flat_map(|a| grid().map(move |b| (a, b))).map(|(a, b)| density(a, b)).sum();
        let expected = (integral * 1e-4 * f64::from(1.0 - pattern.inverted_share)).ln();
        assert!((f64::from(pattern.lines.evidence[row]) - expected).abs() < 0.02, "{row}");
    }
}

fn grown_from_a_corner(values: &Array2<f64>) -> Vec<PerAxis<Members>> {
    let (cells, control) = (cells_of(values), Control::default());
    let mut search = Patterns { cells: &cells, control: &control, finds: Vec::new() };
    let start = |_: &_, start: &_| Some(Pattern::of_members(&cells, start));
    search.grow_until_stale(&[corner(values, [10, 5])], 8, start).unwrap();
    assert_eq!(search.finds.len(), 1);
    search.local().map(|find| find.members.clone()).collect()
}

#[test]
fn a_corner_grows_into_the_whole_pattern_with_its_scales_and_signs() {
    let values = planted(|i| if i < 30 { 0.5 + 0.05 * i as f64 } else { -1.0 });
    let mut expected = corner(&values, [40, 14]);
    expected[Axis::Rows] = Members::signed(300, (0..40).map(|i| (i, i >= 30)));
    assert_eq!(grown_from_a_corner(&values), [expected]);
}

#[test]
fn rows_that_agree_on_the_other_columns_too_are_left_to_a_module() {
    let (mut values, activity) = (planted(|_| 1.0), noise((1, 60), 2));
    (0..40).for_each(|i| (14..60).for_each(|j| values[(i, j)] += 2.0 * activity[(0, j)]));
    assert_eq!(grown_from_a_corner(&values), []);
}
