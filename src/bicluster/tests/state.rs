//! The incremental state against the paper's worked values and the direct definitions.

use approx::assert_relative_eq;
use gingham_bicluster::{
    Action, Axis, Bicluster, Constraints, Kind, Measures, Members, PerAxis, Settings, Values,
    cheng_church, floc, gain,
};
use matrix::random::stream;
use matrix::{Control, Error, Matrix};
use ndarray::{Array2, array};
use rand::RngExt;

fn table(x: &Array2<f64>) -> Values {
    Values::read(&Matrix::dense(x.view()), &Control::default()).unwrap()
}

fn bicluster<'a>(table: &'a Values, rows: &[usize], columns: &[usize]) -> Bicluster<'a> {
    let members = |axis, lines: &[usize]| Members::new(table.shape[axis], lines.iter().copied());
    Bicluster::new(table, PerAxis([members(Axis::Rows, rows), members(Axis::Columns, columns)]))
}

/// Volume, residue and row variance, as definitions 2.2 to 2.6 give them.
fn direct(x: &Array2<f64>, PerAxis([rows, columns]): &PerAxis<Members>) -> [f64; 3] {
    let signed = |i, j| (i, j, if rows.is_inverted(i) { -x[(i, j)] } else { x[(i, j)] });
    let cells = rows.iter().flat_map(|i| columns.iter().map(move |j| signed(i, j)));
    let cells: Vec<_> = cells.filter(|cell| !cell.2.is_nan()).collect();
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len().max(1) as f64;
    let base = |keep: &dyn Fn(usize, usize) -> bool| {
        mean(cells.iter().filter(|c| keep(c.0, c.1)).map(|c| c.2).collect())
    };
    let rise = |&(row, _, x): &(usize, usize, f64)| x - base(&|i, _| i == row);
    let residue =
        |cell: &(usize, usize, f64)| rise(cell) - base(&|_, j| j == cell.1) + base(&|_, _| true);
    [
        cells.len() as f64,
        mean(cells.iter().map(|cell| residue(cell).powi(2)).collect()),
        mean(cells.iter().map(|cell| rise(cell).powi(2)).collect()),
    ]
}

fn assert_agree(measures: Measures, expected: [f64; 3], tolerance: f64) {
    let actual = [measures.volume, measures.residue(), measures.row_variance()];
    assert_relative_eq!(actual[..], expected[..], epsilon = tolerance, max_relative = tolerance);
}

#[test]
fn the_perfect_bicluster_of_figure_3_has_no_residue() {
    let table = table(&array![[401., 120., 298.], [318., 37., 215.], [322., 41., 219.]]);
    let variance = (128f64.powi(2) + 153f64.powi(2) + 25f64.powi(2)) / 3.0;
    assert_agree(bicluster(&table, &[0, 1, 2], &[0, 1, 2]).measures(), [9.0, 0.0, variance], 1e-12);
}

#[test]
fn the_gains_of_figure_5() {
    let table = table(&array![[3., 4., 2., 2.], [1., 3., 2., 3.], [4., 2., 0., 4.]]);
    let cases = [
        (
            bicluster(&table, &[0, 1], &[0, 1]),
            Kind::Join { inverted: false },
            [1. / 16., 1. / 6., 379. / 768.],
        ),
        (bicluster(&table, &[1, 2], &[0, 1, 2]), Kind::Leave, [7. / 6., 1., -5. / 36.]),
    ];
    for (mut bicluster, kind, expected) in cases {
        bicluster.face(Axis::Columns);
        let (now, after) =
            (bicluster.measures(), bicluster.after(Action { axis: Axis::Columns, line: 2, kind }));
        let actual = [now.residue(), after.residue(), gain(&now, &after, 1.0)];
        assert_relative_eq!(actual[..], expected[..], epsilon = 1e-12);
    }
}

#[test]
fn the_occupancies_of_figure_2() {
    let gap = f64::NAN;
    let sparse = array![[1., gap, 3., gap], [gap, 4., gap, 5.], [3., gap, 4., gap]];
    let valid = array![[1., gap, 3., 3.], [3., 4., gap, 5.], [gap, 3., 4., 4.]];
    for (x, kept) in [(sparse, false), (valid, true)] {
        let table = table(&x);
        let mut whole = bicluster(&table, &[0, 1, 2], &[0, 1, 2, 3]);
        whole.drop_sparse_lines(0.6);
        assert_eq!(whole.measures().size.area() == 12, kept);
    }
}

#[test]
fn every_price_and_every_state_matches_the_definition() {
    let cases = [
        (0.0, 0.0, false),
        (0.3, 0.0, true),
        (0.0, 1e8, false),
        (0.3, 1e8, false),
        (0.2, 1e3, true),
    ];
    for (seed, (missing, offset, inverted_rows)) in (0..).zip(cases) {
        let mut random = stream(seed, 0);
        let cell = |_| {
            if random.random_bool(missing) {
                f64::NAN
            } else {
                offset + 4.0 * random.random::<f64>()
            }
        };
        let x = Array2::from_shape_fn((70, 9), cell);
        let table = table(&x);
        let mut state = bicluster(&table, &[0, 5, 9, 30, 64, 69], &[0, 2, 3, 8]);
        for step in 0..40 {
            // Runs along one axis are updated in place, with no rebuild between them.
            state.face(Axis::BOTH[step / 10 % 2]);
            let mut actions = Vec::new();
            state.for_each_action(inverted_rows, |action, after| {
                let mut members = state.members().clone();
                action.apply(&mut members);
                assert_agree(after, direct(&x, &members), 1e-6);
                actions.push(action);
            });
            actions.retain(|action| step % 3 != 0 || action.step() <= 0);
            state.perform(actions[random.random_range(0..actions.len())]);
            assert_agree(state.measures(), direct(&x, state.members()), 1e-6);
        }
    }
}

#[test]
fn every_search_stops_once_it_is_interrupted() {
    let mut random = stream(0, 0);
    let cells = Array2::from_shape_fn((60, 20), |_| random.random::<f64>());
    let control = Control::default();
    let matrix = Matrix::dense(cells.view());
    control.interrupt();
    let within = Constraints { max_residue: 0.01, ..Default::default() };
    assert_eq!(cheng_church(&matrix, 3, None, false, 0, &control).err(), Some(Error::Interrupted));
    for constraints in [within, Constraints::default()] {
        let settings = Settings { constraints, ..Default::default() };
        assert_eq!(floc(&matrix, &settings, &control).err(), Some(Error::Interrupted));
    }
}
