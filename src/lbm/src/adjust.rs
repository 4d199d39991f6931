//! Changes made to a table's cells as they are read, so that the sweep need know nothing of them.

use std::ops::Range;

use matrix::{Control, Matrix, Result, StoredRows, ensure, parallel, vectorised};
use ndarray::Array2;

use crate::curves::Curves;
use crate::rule::count_clusters;

/// A number for each row of a matrix, and one for each column.
pub struct Factors {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

/// Each row's batch, and by batch and column a factor or a term.
pub struct Batches {
    pub of_rows: Vec<u32>,
    pub effects: Array2<f64>,
    /// Whether cells are divided by their effects, rather than having them taken away.
    pub multiplicative: bool,
}

/// One change to the stored cells. NaN stays NaN.
pub enum Step {
    /// `x + row + column`.
    Shift(Factors),
    /// `x * row * column`.
    Scale(Factors),
    /// [`damped`], for a mean of `row * column` and this unit.
    Damp(Factors, f64),
    Curves(Curves),
    Batches(Batches),
    /// Values outside these bounds are missing.
    Within(f64, f64),
}

/// `sqrt(x + mean) - sqrt(mean)`, scaled to leave a count of one `unit` as it is.
///
/// It follows the count up to about its mean, and its square root beyond. Its expectation stays
/// nearly in proportion to the mean, both where most cells are empty and where none is.
#[inline(always)]
fn damped(x: f64, mean: f64, unit: f64) -> f64 {
    let root = mean.sqrt();
    x * ((unit + mean).sqrt() + root) / ((x + mean).sqrt() + root).max(f64::MIN_POSITIVE)
}

/// A matrix, and the steps that its cells go through.
pub struct Cells<'a> {
    pub matrix: Matrix<'a>,
    steps: Vec<&'a Step>,
    /// How many rows each one stands for, if not one.
    weights: Option<&'a [f32]>,
}

impl<'a> From<Matrix<'a>> for Cells<'a> {
    fn from(matrix: Matrix<'a>) -> Self {
        Self { matrix, steps: Vec::new(), weights: None }
    }
}

impl<'a> Cells<'a> {
    pub fn new(
        matrix: Matrix<'a>,
        steps: Vec<&'a Step>,
        weights: Option<&'a [f32]>,
    ) -> Result<Self> {
        let fits = |step: &&Step| match step {
            Step::Shift(factors) | Step::Scale(factors) | Step::Damp(factors, _) => {
                (factors.rows.len(), factors.columns.len()) == matrix.shape()
            }
            Step::Curves(curves) => curves.fit(matrix.shape().1),
            Step::Batches(Batches { of_rows, effects, .. }) => {
                (of_rows.len(), effects.ncols()) == matrix.shape()
                    && count_clusters(of_rows) <= effects.nrows()
            }
            Step::Within(..) => true,
        };
        ensure!(steps.iter().all(fits), "the adjustments do not fit the table");
        ensure!(
            weights.is_none_or(|weights| weights.len() == matrix.shape().0),
            "the weights do not fit the table"
        );
        Ok(Self { matrix, steps, weights })
    }

    /// As [`Matrix::read_stored`], after the steps.
    pub fn read(&self, rows: Range<usize>, cells: &mut StoredRows) {
        self.read_strip(rows, 0..self.matrix.shape().1, cells);
    }

    /// As [`Matrix::read_strip`], after the steps.
    pub(crate) fn read_strip(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        cells: &mut StoredRows,
    ) {
        self.matrix.read_strip(rows.clone(), columns, cells);
        self.change(rows.start, cells, |_, _, _| ());
    }

    /// Also adds the weighted log-derivative of each cell that meets a curve to its column's sum.
    fn read_and_measure(&self, rows: Range<usize>, cells: &mut StoredRows, sums: &mut [f64]) {
        self.matrix.read_stored(rows.clone(), cells);
        self.change(rows.start, cells, |row, column, log_slope| {
            let weight = self.weights.map_or(1.0, |weights| weights[rows.start + row].into());
            sums[column] += weight * log_slope;
        });
    }

    /// Takes cells of the rows from `first` on through the steps.
    fn change(
        &self,
        first: usize,
        cells: &mut StoredRows,
        mut stretch: impl FnMut(usize, usize, f64),
    ) {
        for step in &self.steps {
            match step {
                Step::Shift(factors) => factors.apply(cells, first, |x, a, b| x + a + b),
                Step::Scale(factors) => factors.apply(cells, first, |x, a, b| x * a * b),
                Step::Damp(factors, unit) => {
                    factors.apply(cells, first, |x, a, b| damped(x, a * b, *unit))
                }
                Step::Curves(curves) => curves.apply(cells, &mut stretch),
                Step::Batches(batches) if batches.multiplicative => {
                    batches.apply(cells, first, |x, effect| x / effect)
                }
                Step::Batches(batches) => batches.apply(cells, first, |x, effect| x - effect),
                Step::Within(lowest, highest) => {
                    let strays =
                        cells.values.iter_mut().filter(|x| **x < *lowest || **x > *highest);
                    strays.for_each(|x| *x = f64::NAN);
                }
            }
            // Rounded as a copy is, so that a table read in place gives the same fit as its copy.
            // What keeps the data's own units is never copied, and needs all their digits.
            if !matches!(step, Step::Batches(_) | Step::Within(..)) {
                vectorised!(cells.values.iter_mut().for_each(|x| *x = f64::from(*x as f32)));
            }
        }
    }

    /// Folds batches of rows into values that are merged in a fixed order.
    pub(crate) fn fold<T: Send>(
        &self,
        control: &Control,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Range<usize>, &mut StoredRows) + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> Result<T> {
        let (batch, chunk) = self.cuts();
        let fold_chunk = |rows: Range<usize>| {
            let (mut value, mut cells) = (start(), StoredRows::default());
            for first in rows.clone().step_by(batch) {
                control.check()?;
                visit(&mut value, first..rows.end.min(first + batch), &mut cells);
            }
            Ok(value)
        };
        let n_rows = self.matrix.shape().0;
        parallel::map_reduce(0..n_rows, chunk, &fold_chunk, &|a, b| Ok(merge(a?, b?)))
    }

    /// The rows in a batch, which stays in cache, and in a chunk, which repays sums by column.
    fn cuts(&self) -> (usize, usize) {
        let (n_rows, width) = self.matrix.shape();
        let rows_for = |cells: usize| 1 + cells * n_rows / (self.matrix.stored() + n_rows + 1);
        (rows_for(2048), rows_for((16 * width).max(1 << 16)))
    }

    /// By column, the sum of the curves' log-derivatives at its stored cells.
    pub fn log_jacobian(&self, control: &Control) -> Result<Vec<f64>> {
        let visit = |sums: &mut Vec<f64>, rows, cells: &mut StoredRows| {
            self.read_and_measure(rows, cells, sums);
        };
        self.fold(control, || vec![0.0; self.matrix.shape().1], visit, added)
    }

    /// Writes the stored cells after the steps into `copy`, and returns [`Self::log_jacobian`].
    pub fn copy_to(&self, copy: &mut [f32], control: &Control) -> Result<Vec<f64>> {
        let ((n_rows, width), (batch, chunk)) = (self.matrix.shape(), self.cuts());
        ensure!(copy.len() == self.matrix.stored(), "the copy does not fit the table");
        let mut rest = copy;
        let chunks = (0..n_rows).step_by(chunk).map(|first| {
            let rows = first..n_rows.min(first + chunk);
            let copy = rest.split_off_mut(..self.matrix.stored_in(rows.clone()));
            (rows, copy.expect("a place for each stored cell"))
        });
        let sums = parallel::map(chunks, |(rows, mut copy)| {
            let (mut sums, mut cells) = (vec![0.0; width], StoredRows::default());
            for first in rows.clone().step_by(batch) {
                control.check()?;
                let batch = first..rows.end.min(first + batch);
                self.read_and_measure(batch, &mut cells, &mut sums);
                let places = copy.split_off_mut(..cells.values.len()).expect("counted above");
                vectorised!(
                    places.iter_mut().zip(&cells.values).for_each(|(to, &x)| *to = x as f32)
                );
            }
            Ok(sums)
        });
        sums.into_iter().try_fold(vec![0.0; width], |total, sums| Ok(added(total, sums?)))
    }
}

fn added(mut totals: Vec<f64>, more: Vec<f64>) -> Vec<f64> {
    crate::sweep::add(&mut totals, &more);
    totals
}

impl Factors {
    #[inline(always)]
    fn apply(&self, cells: &mut StoredRows, first: usize, change: impl Fn(f64, f64, f64) -> f64) {
        change_cells(cells, |row| (self.rows[first + row], &self.columns), change);
    }
}

impl Batches {
    #[inline(always)]
    fn apply(&self, cells: &mut StoredRows, first: usize, change: impl Fn(f64, f64) -> f64) {
        let effects = |row: usize| {
            let batch = self.effects.row(self.of_rows[first + row] as usize);
            (0.0, batch.to_slice().expect("standard layout"))
        };
        change_cells(cells, effects, |x, _, effect| change(x, effect));
    }
}

/// Changes each cell, given the number of its row and that of its column among the row's `numbers`.
#[inline(always)]
fn change_cells<'a>(
    cells: &mut StoredRows,
    numbers: impl Fn(usize) -> (f64, &'a [f64]),
    change: impl Fn(f64, f64, f64) -> f64,
) {
    let StoredRows { offsets, columns, values, first_column } = cells;
    vectorised!(for (at, bounds) in offsets.windows(2).enumerate() {
        let (values, (row, by_column)) = (values[bounds[0]..bounds[1]].iter_mut(), numbers(at));
        if columns.is_empty() {
            values
                .zip(&by_column[*first_column..])
                .for_each(|(x, &column)| *x = change(*x, row, column));
        } else {
            let columns = columns[bounds[0]..].iter().map(|&j| by_column[j as usize]);
            values.zip(columns).for_each(|(x, column)| *x = change(*x, row, column));
        }
    });
}
