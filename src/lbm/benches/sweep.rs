//! One variational sweep of each kind of table, on one thread and on two.

use divan::Bencher;
use gingham_lbm::family::{Estimate, Settings, family};
use gingham_lbm::{Coverage, Effort, Engine, Model, Shard, Stage, Table};
use matrix::random::stream;
use matrix::{Control, Indices, Matrix, Sparse};
use ndarray::{Array1, Array2};
use rand::RngExt;

const SWEEPS: usize = 20;

fn main() {
    divan::main();
}

/// Times sweeps with 8 x 6 clusters; each counts as one item.
fn sweeps(
    bencher: Bencher<'_, '_>,
    threads: usize,
    matrix: Matrix<'_>,
    name: &str,
    prior: &[f64],
    settings: Settings,
) {
    let (rows, width) = matrix.shape();
    let family = family(name, &settings.with("prior", prior)).unwrap();
    let table = Table {
        family,
        width,
        coverage: Coverage::Complete,
        column_effects: None,
        column_maps: None,
    };
    let (model, control, matrices) =
        (Model::new(vec![table], 4.0).unwrap(), Control::default(), [matrix.into()]);
    let source = Shard::new(&model.tables, &matrices, 0, None, &control).unwrap();
    let engine = Engine { model: &model, source: &source, control: &control };
    let rule = Stage::Given((0..rows as u32).map(|i| i % 8).collect()).into();
    let start = engine.state(rule, vec![(0..width as u32).map(|j| j % 6).collect()]).unwrap();
    let effort = Effort {
        estimate: Estimate::Mode,
        variational_sweeps: SWEEPS - 1,
        classification_sweeps: 1,
        tolerance: f64::MIN,
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    bencher.counter(SWEEPS).bench_local(|| pool.install(|| engine.refine(&start, &effort, &[])));
}

/// 2,000 x 1,000 values from 0 to 1.3, a little higher in some blocks.
fn dense() -> Array2<f64> {
    let mut generator = stream(0, 0);
    let lift = |i: usize, j: usize| 0.075 * (((i % 8 + 1) * (j % 6 + 1)) % 11 % 5) as f64;
    Array2::from_shape_fn((2000, 1000), |(i, j)| generator.random::<f64>() + lift(i, j))
}

#[divan::bench(args = [1, 2], sample_count = 10)]
fn dense_bernoulli(bencher: Bencher<'_, '_>, threads: usize) {
    let cells = dense().mapv(|x| u8::from(x > 0.7));
    sweeps(
        bencher,
        threads,
        Matrix::dense(cells.view()),
        "bernoulli",
        &[1.0, 1.0],
        Settings::default(),
    );
}

#[divan::bench(args = [1, 2], sample_count = 10)]
fn dense_categorical(bencher: Bencher<'_, '_>, threads: usize) {
    let cells = dense().mapv(|x| (3.0 * x) as u8);
    sweeps(
        bencher,
        threads,
        Matrix::dense(cells.view()),
        "categorical",
        &[1.0],
        Settings::default().with("levels", &[0.0, 1.0, 2.0, 3.0]),
    );
}

#[divan::bench(args = [1, 2], sample_count = 10)]
fn dense_gaussian(bencher: Bencher<'_, '_>, threads: usize) {
    let prior = [0.5, 0.01, 1.0, 0.01];
    let settings =
        Settings::default().with("centre", &[0.5]).with("blur", &[0.0]).with("scale", &[0.3]);
    sweeps(bencher, threads, Matrix::dense(dense().view()), "gaussian", &prior, settings);
}

/// 10,000 x 5,000 with 50 ones a row.
#[divan::bench(args = [1, 2], sample_count = 10)]
fn sparse_bernoulli(bencher: Bencher<'_, '_>, threads: usize) {
    let mut generator = stream(0, 0);
    let offsets: Vec<i32> = (0..=10_000).map(|row| 50 * row).collect();
    let columns: Vec<i32> = (0..500_000)
        .map(|at| {
            let cluster =
                if generator.random() { at / 50 % 8 % 6 } else { generator.random_range(0..6) };
            96 * (at % 50) + 6 * generator.random_range(0..16) + cluster
        })
        .collect();
    let ones = Array1::<u8>::ones(columns.len());
    let sparse =
        Sparse::new(Indices::Narrow(&offsets), Indices::Narrow(&columns), ones.view(), 5000);
    sweeps(
        bencher,
        threads,
        Matrix::Sparse(sparse.unwrap()),
        "bernoulli",
        &[1.0, 1.0],
        Settings::default(),
    );
}
