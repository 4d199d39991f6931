//! One thread's time to weigh every pair of 50,000 reports, by the number of strata.

use gingham_signals::{Reports, Settings, Strata, weigh};
use matrix::{Control, Indices, Matrix, Sparse, random};
use ndarray::ArrayView1;
use rand::RngExt;

const REPORTS: usize = 50_000;
const WIDTH: i32 = 600;

/// Three columns a report, one from each third of the table. `first` chooses the first.
fn columns(seed: u64, first: impl Fn(usize, i32) -> i32) -> Vec<i32> {
    let mut rng = random::stream(seed, 0);
    let mut skewed = move || (rng.random::<f64>().powi(2) * f64::from(WIDTH / 3)) as i32;
    let row = |report| [first(report, skewed()), WIDTH / 3 + skewed(), 2 * WIDTH / 3 + skewed()];
    (0..REPORTS).flat_map(row).collect()
}

#[divan::bench(args = [1, 100, 1000], sample_count = 10)]
fn all_pairs(bencher: divan::Bencher, n_strata: u32) {
    let drugs = columns(0, |_, drawn| drawn);
    let effects =
        columns(1, |report, drawn| if report % 4 == 0 { drugs[3 * report] } else { drawn });
    let offsets: Vec<i32> = (0..=REPORTS as i32).map(|report| 3 * report).collect();
    let ones = vec![1_u8; 3 * REPORTS];
    let [drugs, effects] = [&drugs, &effects].map(|columns| {
        let (offsets, columns) = (Indices::Narrow(&offsets), Indices::Narrow(columns));
        Matrix::Sparse(
            Sparse::new(offsets, columns, ArrayView1::from(&ones), WIDTH as usize).unwrap(),
        )
    });
    let codes: Vec<u32> = (0..REPORTS as u32).map(|report| report % n_strata).collect();
    let strata = Strata::new(n_strata as usize, vec![(0..n_strata).collect()], 1).unwrap();
    let weights = vec![1.0; REPORTS];
    let reports = Reports { drugs: &drugs, strata: &strata, stratum_of: &codes, weights: &weights };
    let settings = Settings { min_ratio: 1.25, min_cases: 3.0 };
    bencher.bench(|| weigh(&reports, &effects, settings, &Control::default()));
}

fn main() {
    divan::main();
}
