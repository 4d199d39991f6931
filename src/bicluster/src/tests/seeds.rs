use matrix::Control;
use matrix::algebra::dot;
use matrix::random::stream;
use ndarray::s;

use super::{background_of, noise};
use crate::discovery::MAX_FACTORS;
use crate::discovery::background::density::Cells;
use crate::discovery::seeds::clusters::clusters;
use crate::discovery::seeds::pairs::pairs;
use crate::state::grid::Axis;
use crate::statistics::spectrum::Spectrum;

#[test]
fn the_spectrum_counts_the_factors_of_tall_and_wide_matrices() {
    for shape in [(600, 60), (300, 500)] {
        for factors in [0, 4] {
            let mut cells = noise(shape, 0);
            for k in 0..factors {
                let mut rows = cells.slice_mut(s![10 * k..10 * (k + 1), ..]);
                rows += &(noise((1, shape.1), 1 + k as u64) * 4.0);
            }
            let background = background_of(&cells);
            let spectrum = Spectrum::new(
                background.rows(),
                background.ranks.freedom,
                MAX_FACTORS,
                &Control::default(),
            )
            .unwrap();
            assert_eq!(spectrum.values.len(), factors);
            for (k, value) in spectrum.values.iter().enumerate() {
                let product = |i| dot(background.row(i), &spectrum.activities[k]) / value.sqrt();
                assert!((0..shape.0).all(|i| (product(i) - spectrum.loadings[k][i]).abs() < 1e-3));
            }
        }
    }
}

#[test]
fn linkage_finds_a_handful_of_rows_and_tells_twins_from_them() {
    // Rows that are compared as they are, found in a fold, and measured in a fold too.
    for shape in [(700, 120), (100, 400), (100, 1500)] {
        let mut cells = noise(shape, 0);
        let mut rows = cells.slice_mut(s![..5, ..]);
        rows += &(noise((1, shape.1), 1) * 2.0);
        let copy = &cells.row(50) * 2.0;
        cells.row_mut(90).assign(&copy);
        let (background, control) = (background_of(&cells), Control::default());
        let spectrum =
            Spectrum::new(background.rows(), background.ranks.freedom, MAX_FACTORS, &control)
                .unwrap();
        let mut found = clusters(&background, &spectrum, &control).unwrap();
        found.groups.iter_mut().chain(&mut found.twins).for_each(|rows| rows.sort_unstable());
        found.groups.dedup();
        assert_eq!((found.groups, found.twins), (vec![vec![0, 1, 2, 3, 4]], vec![vec![50, 90]]));
    }
}

#[test]
fn the_strongest_window_is_that_of_the_rows_that_differ_alike() {
    let mut cells = noise((500, 20), 0);
    (0..40).for_each(|i| cells[(i, 13)] = cells[(i, 4)] + 1.5 + 0.02 * cells[(i, 0)]);
    let (background, control) = (background_of(&cells), Control::default());
    let cells = Cells::new(&background, false, &control).unwrap();
    let best = pairs(&cells.values, Axis::Rows, 10, &mut stream(0, 0), &control).unwrap()[0];
    assert_eq!(best.crossings, [4, 13]);
    assert!((f64::from(best.difference) * background.unit + 1.5).abs() < 0.05);
    assert!((25.0..45.0).contains(&best.excess));
}
