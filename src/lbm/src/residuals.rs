//! How far each row and each column of a table strays from its blocks.

use std::ops::Range;

use matrix::{Control, Matrix, Result, StoredRows, ensure, vectorised};
use ndarray::{Array2, ArrayView2, Axis};

use crate::adjust::{Cells, Factors};
use crate::model::pooled_into;
use crate::rule::count_clusters;
use crate::sweep::add;

/// A mean for every cell: `effects.rows[i] * effects.columns[j] * blocks[rows[i], columns[j]]`.
pub struct Means {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub effects: Factors,
    pub blocks: Array2<f64>,
}

/// A line's sums over its observed cells: of 1, `m`, `m^2`, `x - m` and `(x - m)^2`.
const SUMS: usize = 5;

#[inline(always)]
fn terms(x: f64, mean: f64) -> [f64; SUMS] {
    [1.0, mean, mean * mean, x - mean, (x - mean) * (x - mean)]
}

/// The sums that each line of one axis would have if all its cells were observed zeros.
fn all_zeros(
    (labels, effects): (&[u32], &[f64]),
    (other_labels, other_effects): (&[u32], &[f64]),
    blocks: ArrayView2<'_, f64>,
) -> Array2<f64> {
    let powers = Array2::from_shape_fn((other_labels.len(), 2), |(j, p)| {
        other_effects[j].powi(1 + p as i32)
    });
    let powers = pooled_into(&powers, Axis(0), other_labels, blocks.ncols());
    let (means, squares) = (blocks.dot(&powers.column(0)), blocks.pow2().dot(&powers.column(1)));
    let line = |(&label, effect): (&u32, &f64)| {
        let (means, squares) =
            (effect * means[label as usize], effect * effect * squares[label as usize]);
        [other_labels.len() as f64, means, squares, -means, squares]
    };
    Array2::from(Vec::from_iter(labels.iter().zip(effects).map(line)))
}

/// What the stored cells add to the sums.
struct Sums {
    by_row: Vec<[f64; SUMS]>,
    /// A plane of columns for each sum.
    by_column: Vec<f64>,
}

impl Means {
    /// The sums by row and by column. Absent sparse entries are zeros unless `absent_missing`.
    pub fn residuals(
        &self,
        table: &Cells<'_>,
        absent_missing: bool,
        control: &Control,
    ) -> Result<[Array2<f64>; 2]> {
        let (shape, Factors { rows: row_effects, columns: column_effects }) =
            (table.matrix.shape(), &self.effects);
        ensure!(
            (self.rows.len(), self.columns.len()) == shape
                && (row_effects.len(), column_effects.len()) == shape
                && count_clusters(&self.rows) <= self.blocks.nrows()
                && count_clusters(&self.columns) <= self.blocks.ncols(),
            "the means do not fit the table"
        );
        let sparse = matches!(table.matrix, Matrix::Sparse(_));
        // Unless absent cells are missing, every cell is first counted as a zero.
        let from_zeros = !(sparse && absent_missing);
        let dense_means = (!sparse).then(|| {
            let mean = |(k, j): (usize, usize)| {
                column_effects[j] * self.blocks[[k, self.columns[j] as usize]]
            };
            Array2::from_shape_fn((self.blocks.nrows(), shape.1), mean)
        });
        let visit = |sums: &mut Sums, rows: Range<usize>, cells: &mut StoredRows| {
            table.read(rows.clone(), cells);
            for (at, row) in rows.enumerate() {
                let (cluster, effect) = (self.rows[row] as usize, row_effects[row]);
                let values = &cells.values[cells.offsets[at]..cells.offsets[at + 1]];
                if let Some(means) = &dense_means {
                    sums.add_dense(
                        values,
                        effect,
                        means.row(cluster).to_slice().expect("standard"),
                    );
                } else {
                    let blocks = self.blocks.row(cluster);
                    let mean =
                        |j: usize| effect * column_effects[j] * blocks[self.columns[j] as usize];
                    sums.add_each(cells.row(at).map(|(j, x)| (j, x, mean(j))), from_zeros);
                }
            }
        };
        let start = || Sums { by_row: Vec::new(), by_column: vec![0.0; SUMS * shape.1] };
        let sums = table.fold(control, start, visit, |mut sums, more| {
            sums.by_row.extend(more.by_row);
            add(&mut sums.by_column, &more.by_column);
            sums
        })?;
        let by_column = Array2::from_shape_vec((SUMS, shape.1), sums.by_column).expect("planes");
        let [mut by_row, mut by_column] = [Array2::from(sums.by_row), by_column.reversed_axes()];
        if from_zeros {
            let rows = (&self.rows[..], &row_effects[..]);
            let columns = (&self.columns[..], &column_effects[..]);
            by_row += &all_zeros(rows, columns, self.blocks.view());
            by_column += &all_zeros(columns, rows, self.blocks.t());
        }
        Ok([by_row, by_column])
    }
}

impl Sums {
    /// Adds a row's `(column, value, mean)`s, each in place of a zero if `from_zeros`.
    #[inline(always)]
    fn add_each(&mut self, cells: impl Iterator<Item = (usize, f64, f64)>, from_zeros: bool) {
        let (width, mut row) = (self.by_column.len() / SUMS, [0.0; SUMS]);
        for (column, x, mean) in cells {
            let mut add = |sum: usize, term: f64| {
                row[sum] += term;
                self.by_column[sum * width + column] += term;
            };
            match (x.is_nan(), from_zeros) {
                (false, true) => {
                    add(3, x);
                    add(4, x * (x - 2.0 * mean));
                }
                (false, false) => {
                    terms(x, mean).into_iter().enumerate().for_each(|(s, t)| add(s, t))
                }
                (true, true) => {
                    terms(0.0, mean).into_iter().enumerate().for_each(|(s, t)| add(s, -t))
                }
                (true, false) => {}
            }
        }
        self.by_row.push(row);
    }

    /// As [`Self::add_each`] from zeros, in vectors where the row has no gaps.
    fn add_dense(&mut self, values: &[f64], effect: f64, means: &[f64]) {
        let total = vectorised!(sum_of(values, means, |x, _| x));
        if total.is_nan() {
            let cells = values.iter().zip(means).enumerate();
            return self.add_each(cells.map(|(j, (&x, mean))| (j, x, effect * mean)), true);
        }
        let change = |x: f64, mean: f64| x * (x - 2.0 * effect * mean);
        let (totals, squares) = self.by_column[3 * values.len()..].split_at_mut(values.len());
        add(totals, values);
        let cells = squares.iter_mut().zip(values).zip(means);
        vectorised!(cells.for_each(|((sum, &x), &mean)| *sum += change(x, mean)));
        self.by_row.push([0.0, 0.0, 0.0, total, vectorised!(sum_of(values, means, change))]);
    }
}

/// The sum of `term(a[i], b[i])`, kept in eight parts so that it vectorises.
#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (((a, last_a), (b, last_b)), mut parts) =
        ((a.as_chunks::<8>(), b.as_chunks::<8>()), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| parts[lane] += term(a[lane], b[lane]));
    }
    parts.into_iter().chain(last_a.iter().zip(last_b).map(|(&a, &b)| term(a, b))).sum()
}
