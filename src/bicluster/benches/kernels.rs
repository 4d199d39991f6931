//! The kernels on which the searches spend their time, on one thread.

use divan::Bencher;
use divan::counter::ItemsCount;
use gingham_bicluster::{
    Action, Axis, Bicluster, Constraints, Kind, Members, PerAxis, Settings, Values,
};
use matrix::random::stream;
use matrix::{Control, Matrix};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

const SHAPE: (usize, usize) = (3000, 40);

fn main() {
    divan::main();
}

fn cells(missing: f64) -> Array2<f64> {
    let mut random = stream(0, 0);
    let cell =
        |_| if random.random_bool(missing) { f64::NAN } else { random.sample(StandardNormal) };
    Array2::from_shape_fn(SHAPE, cell)
}

fn noise(missing: f64) -> Values {
    Values::read(&Matrix::dense(cells(missing).view()), &Control::default()).unwrap()
}

/// A tenth of the rows on half of the columns.
fn bicluster(table: &Values) -> Bicluster<'_> {
    let every = |length, step| Members::new(length, (0..length).step_by(step));
    Bicluster::new(table, PerAxis([every(SHAPE.0, 10), every(SHAPE.1, 2)]))
}

#[divan::bench(args = [0.0, 0.1])]
fn price_every_row(bencher: Bencher, missing: f64) {
    let table = noise(missing);
    let state = bicluster(&table);
    bencher.counter(ItemsCount::new(SHAPE.0 * SHAPE.1 / 2)).bench(|| state.prices(false));
}

#[divan::bench]
fn invert_a_row(bencher: Bencher) {
    let table = noise(0.1);
    let mut state = bicluster(&table);
    bencher
        .bench_local(|| state.perform(Action { axis: Axis::Rows, line: 10, kind: Kind::Invert }));
}

#[divan::bench]
fn rebuild_the_sums(bencher: Bencher) {
    let table = noise(0.1);
    let mut state = bicluster(&table);
    bencher.bench_local(|| state.refresh());
}

#[divan::bench(args = [f64::INFINITY, 0.4], sample_count = 5)]
fn floc(bencher: Bencher, max_residue: f64) {
    let constraints = Constraints { max_residue, max_overlap: 0.25, ..Default::default() };
    let (cells, settings) = (cells(0.0), Settings { constraints, ..Default::default() });
    let matrix = Matrix::dense(cells.view());
    bencher.bench(|| gingham_bicluster::floc(&matrix, &settings, &Control::default()));
}

#[divan::bench(sample_count = 5)]
fn cheng_church(bencher: Bencher) {
    let (cells, control) = (cells(0.0), Control::default());
    let matrix = Matrix::dense(cells.view());
    bencher.bench(|| gingham_bicluster::cheng_church(&matrix, 1, Some(0.4), false, 0, &control));
}
