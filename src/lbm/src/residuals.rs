//! How far each row and each column of a table strays from its blocks.

use std::ops::{AddAssign, Range};

use matrix::{Control, Matrix, Result, StoredRows, ensure};
use ndarray::Array2;

use crate::adjust::{Cells, Factors};
use crate::rule::count_clusters;

/// A mean for every cell: `effects.rows[i] * effects.columns[j] * blocks[rows[i], columns[j]]`.
pub struct Means {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub effects: Factors,
    pub blocks: Array2<f64>,
}

/// Sums over the observed cells of one row or column.
#[derive(Clone, Copy, Default)]
pub struct Residuals {
    pub cells: f64,
    pub means: f64,
    pub squared_means: f64,
    pub residuals: f64,
    pub squared_residuals: f64,
}

impl Residuals {
    pub fn to_array(self) -> [f64; 5] {
        [self.cells, self.means, self.squared_means, self.residuals, self.squared_residuals]
    }

    #[inline(always)]
    fn of_cell(x: f64, mean: f64) -> Self {
        let residuals = x - mean;
        let (squared_means, squared_residuals) = (mean * mean, residuals * residuals);
        Self { cells: 1.0, means: mean, squared_means, residuals, squared_residuals }
    }

    /// The sums over some zeros if their means were `factor` times as large.
    fn of_zeros_times(self, factor: f64) -> Self {
        let (means, squared_means) = (factor * self.means, factor * factor * self.squared_means);
        let cells = self.cells;
        Self { cells, means, squared_means, residuals: -means, squared_residuals: squared_means }
    }

    /// What a stored cell changes, where it has already been counted as a zero.
    #[inline(always)]
    fn replacing_zero(x: f64, mean: f64) -> Self {
        if x.is_nan() {
            let squared = -mean * mean;
            let (squared_means, squared_residuals) = (squared, squared);
            return Self {
                cells: -1.0,
                means: -mean,
                squared_means,
                residuals: mean,
                squared_residuals,
            };
        }
        Self { residuals: x, squared_residuals: x * (x - 2.0 * mean), ..Self::default() }
    }
}

impl AddAssign for Residuals {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.cells += other.cells;
        self.means += other.means;
        self.squared_means += other.squared_means;
        self.residuals += other.residuals;
        self.squared_residuals += other.squared_residuals;
    }
}

/// Adds to each line of one axis a zero in every line of the other.
fn add_zeros(
    sums: &mut [Residuals],
    (labels, effects): (&[u32], &[f64]),
    (other_labels, other_effects): (&[u32], &[f64]),
    block: impl Fn(usize, usize) -> f64,
) {
    let mut others = vec![Residuals::default(); count_clusters(other_labels)];
    for (&label, &effect) in other_labels.iter().zip(other_effects) {
        others[label as usize] += Residuals::of_cell(0.0, effect);
    }
    let mut by_cluster = vec![Residuals::default(); count_clusters(labels)];
    for (cluster, total) in by_cluster.iter_mut().enumerate() {
        for (other, zeros) in others.iter().enumerate() {
            *total += zeros.of_zeros_times(block(cluster, other));
        }
    }
    for ((sum, &label), &effect) in sums.iter_mut().zip(labels).zip(effects) {
        *sum += by_cluster[label as usize].of_zeros_times(effect);
    }
}

impl Means {
    /// The sums by row and by column. Absent sparse entries are zeros unless `absent_missing`.
    pub fn residuals(
        &self,
        table: &Cells<'_>,
        absent_missing: bool,
        control: &Control,
    ) -> Result<[Vec<Residuals>; 2]> {
        let (shape, Factors { rows: row_effects, columns: column_effects }) =
            (table.matrix.shape(), &self.effects);
        ensure!(
            (self.rows.len(), self.columns.len()) == shape
                && (row_effects.len(), column_effects.len()) == shape
                && count_clusters(&self.rows) <= self.blocks.nrows()
                && count_clusters(&self.columns) <= self.blocks.ncols(),
            "the means do not fit the table"
        );
        let zeros = matches!(table.matrix, Matrix::Sparse(_)) && !absent_missing;
        let visit = |[by_row, by_column]: &mut [Vec<Residuals>; 2],
                     rows: Range<usize>,
                     cells: &mut StoredRows| {
            table.read(rows.clone(), cells);
            for (at, row) in rows.enumerate() {
                let (blocks, mut sum) =
                    (self.blocks.row(self.rows[row] as usize), Residuals::default());
                for (column, x) in cells.row(at).filter(|(_, x)| zeros || !x.is_nan()) {
                    let block = blocks[self.columns[column] as usize];
                    let mean = row_effects[row] * column_effects[column] * block;
                    let cell = if zeros {
                        Residuals::replacing_zero(x, mean)
                    } else {
                        Residuals::of_cell(x, mean)
                    };
                    sum += cell;
                    by_column[column] += cell;
                }
                by_row.push(sum);
            }
        };
        let merge = |[mut by_row, mut by_column]: [Vec<Residuals>; 2],
                     more: [Vec<Residuals>; 2]| {
            by_row.extend(&more[0]);
            by_column.iter_mut().zip(&more[1]).for_each(|(sum, &more)| *sum += more);
            [by_row, by_column]
        };
        let start = || [Vec::new(), vec![Residuals::default(); shape.1]];
        let [mut by_row, mut by_column] = table.fold(control, start, visit, merge)?;
        if zeros {
            let rows = (&self.rows[..], &row_effects[..]);
            let columns = (&self.columns[..], &column_effects[..]);
            add_zeros(&mut by_row, rows, columns, |k, l| self.blocks[[k, l]]);
            add_zeros(&mut by_column, columns, rows, |l, k| self.blocks[[k, l]]);
        }
        Ok([by_row, by_column])
    }
}
