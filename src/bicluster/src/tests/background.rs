use approx::assert_relative_eq;
use matrix::algebra::dot;
use matrix::{Control, Matrix};
use ndarray::{Array2, array, s};

use super::{background_of, corner, noise};
use crate::discovery::background::Background;
use crate::discovery::score::{Agreement, Explained, SIGNIFICANT};
use crate::discovery::selection::Selection;
use crate::discovery::{Candidate, Source};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{mean, variance};

#[test]
fn rows_are_only_centred_if_the_columns_are_alike() {
    let mut cells = noise((200, 30), 0) * 1e-3 + 1e6;
    cells[(3, 4)] = f64::NAN;
    let background = background_of(&cells);
    let level = mean(cells.row(3).iter().copied());
    for (value, x) in background.values(3).zip(cells.row(3)) {
        let error = f64::from(value) * background.unit - (x - level);
        assert!(error.abs() < 1e-8 || (value.is_nan() && x.is_nan()));
    }
}

#[test]
fn column_levels_and_scales_are_removed() {
    let mut cells = noise((2000, 12), 0);
    cells
        .indexed_iter_mut()
        .for_each(|((_, j), x)| *x = *x * 2f64.powi(j as i32) + 50.0 * j as f64);
    let background = background_of(&cells);
    let column = |j| (0..2000).map(|i| background.values(i).nth(j).unwrap()).collect::<Vec<_>>();
    let usual = variance(column(0).into_iter());
    for values in (1..12).map(column) {
        assert!(mean(values.iter().copied()).powi(2) < 0.02 * usual);
        assert_relative_eq!(variance(values.into_iter()), usual, max_relative = 0.25);
    }
}

#[test]
fn batches_are_centred_and_ranked_apart() {
    let (mut cells, batch) = (noise((300, 20), 0), Vec::from_iter((0..20).map(|j| j / 10)));
    cells.slice_mut(s![..30, ..10]).mapv_inplace(|x| x + 9.0);
    let rows = Members::new(300, 0..30);
    assert!(Explained::new(&background_of(&cells)).score(&rows) > 50.0);
    let within =
        Background::fit(&Matrix::dense(cells.view()), Some(&batch), &Control::default()).unwrap();
    assert_eq!(within.ranks.freedom, 18.0);
    assert!(within.values(0).take(10).sum::<f32>().abs() < 1e-4);
    assert!(Explained::new(&within).score(&rows) < 0.0);
}

#[test]
fn a_column_and_its_copies_count_as_one() {
    let cells = noise((600, 20), 0);
    for copies in [1, 2, 5] {
        let repeated = Array2::from_shape_fn((600, 20 * copies), |(i, j)| cells[(i, j % 20)]);
        assert_eq!(background_of(&repeated).design_effects, vec![copies as f32; 20 * copies]);
    }
}

#[test]
fn two_rows_in_one_order_have_the_evidence_of_that_coincidence() {
    let orders = array![[0., 1., 2., 3.], [3., 2., 1., 0.], [1., 3., 0., 2.], [2., 0., 3., 1.]];
    let scores = background_of(&orders).ranks.row(0, 1.0);
    assert_relative_eq!(
        -1.5 * (1.0 - dot(&scores, &scores) / 3.0).ln(),
        24f32.ln(),
        epsilon = 0.25
    );
}

#[test]
fn evidence_is_the_likelihood_ratio_of_equal_correlations() {
    let (count, width, r) = (6, 20_000, 0.4f64);
    let (private, shared) = (noise((count, width), 0), noise((1, width), 1));
    let rows = private * (1.0 - r).sqrt() + shared * r.sqrt();
    let agreement =
        Agreement::new(rows.outer_iter().map(|row| row.iter().map(|&x| x as f32).collect()));
    let log_determinant = 5.0 * (1.0 - r).ln() + (1.0 + 5.0 * r).ln();
    let evidence = agreement.evidence(width as f32, agreement.square);
    assert_relative_eq!(
        f64::from(evidence),
        -0.5 * width as f64 * log_determinant,
        max_relative = 0.04
    );
}

/// Noise in which rows 0 to 29 are raised in columns 0 to 19, and rows 30 to 59 in 20 to 39.
fn two_modules() -> Array2<f64> {
    let mut cells = noise((400, 100), 0);
    cells.slice_mut(s![..30, ..20]).mapv_inplace(|x| x + 4.0);
    cells.slice_mut(s![30..60, 20..40]).mapv_inplace(|x| x + 4.0);
    cells
}

#[test]
fn hidden_cells_and_twins_are_no_evidence() {
    let cells = two_modules();
    let (mut background, block) = (background_of(&cells), corner(&cells, [30, 20]));
    let rows = &block[Axis::Rows];
    let whole = Explained::new(&background).score(rows);
    (15..30).for_each(|row| background.twins[row] = Some(0));
    assert_eq!(
        Explained::new(&background).score(rows),
        Explained::new(&background).score(&Members::new(400, 0..15))
    );
    background.hide(&block);
    assert!(whole > 300.0 && Explained::new(&background).score(rows) < SIGNIFICANT);
}

#[test]
fn copies_parts_and_blends_of_modules_are_not_wanted() {
    let background = background_of(&two_modules());
    let module = |rows: Members, columns| {
        let members = PerAxis([rows, Members::new(100, columns)]);
        Candidate { members, score: 100.0, source: Source::Factor }
    };
    let mut selection = Selection::new(&background, 0.25);
    for kept in [module(Members::new(400, 0..30), 0..20), module(Members::new(400, 30..60), 20..40)]
    {
        assert!(selection.wants(&kept));
        selection.keep(&kept);
        assert!(!selection.wants(&kept));
    }
    assert!(!selection.wants(&module(Members::new(400, 0..5), 0..20)));
    assert!(!selection.wants(&module(Members::new(400, 20..40), 0..40)));
}

#[test]
fn only_the_columns_that_have_replicates_are_discounted() {
    let cells = noise((600, 30), 0);
    let repeated = Array2::from_shape_fn((600, 30), |(i, j)| cells[(i, if j < 5 { 0 } else { j })]);
    assert_eq!(background_of(&repeated).design_effects, [&[5.0; 5][..], &[1.0; 25]].concat());
}

#[test]
fn a_broad_block_is_not_taken_for_the_columns_levels_or_scales() {
    let (mut cells, levels) = (noise((1000, 40), 0), noise((1, 40), 1) * 0.3);
    let plain = cells.clone();
    cells += &levels;
    cells.slice_mut(s![..450, ..10]).mapv_inplace(|x| x + 5.0);
    let background = background_of(&cells);
    for row in 450..460 {
        let level = mean(plain.row(row).iter().copied());
        for (value, x) in background.values(row).zip(plain.row(row)) {
            assert!((f64::from(value) * background.unit - (x - level)).abs() < 0.5);
        }
    }
    assert!(Explained::new(&background).score(&Members::new(1000, 450..1000)) < 0.0);
}

#[test]
fn only_a_further_activity_counts_in_what_a_module_leaves() {
    let mut cells = noise((400, 60), 3);
    cells.slice_mut(s![..80, ..25]).mapv_inplace(|x| x + 3.0);
    cells.slice_mut(s![..10, 50..]).mapv_inplace(|x| x + 1.5);
    let background = background_of(&cells);
    let mut given = Explained::new(&background);
    given.add(&Members::new(400, 0..80));
    assert!(given.score(&Members::new(400, 10..20)) < 0.0);
    assert!(given.score(&Members::new(400, 0..10)) > given.score(&Members::new(400, 10..20)) + 5.0);
}
