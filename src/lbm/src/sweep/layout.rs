//! Where the kernels keep each of a table's statistics, and the way there and back.

use matrix::Matrix;
use ndarray::{Array3, ArrayView3};

use super::sparse::{sums_line, weights_line};
use crate::shares::{Aligned, padded, zeros};
use crate::table::{Coverage, Table};

/// A dense table narrower than this is quicker through the sparse kernels.
const NARROW: usize = 6;

/// A table's statistics as *planes*: one per feature, after one for exposure if cells are missing.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub table: &'a Table,
    /// Whether the dense kernels serve it.
    pub dense: bool,
    /// Whether each row is first given the exposure of all columns. An exposure plane then takes
    /// the missing cells away; otherwise it adds up the observed ones.
    pub whole_rows: bool,
    /// The statistic in the first plane.
    pub first: usize,
}

/// One table's part of a [`crate::Linear`], or its sums by cluster.
pub struct Packed<T> {
    pub planes: Aligned<T>,
    /// By cluster, the value for whole rows, per unit of row effect.
    pub whole_rows: Vec<T>,
}

impl<'a> Layout<'a> {
    pub fn new(table: &'a Table, matrix: &Matrix<'_>) -> Self {
        let sparse = matches!(matrix, Matrix::Sparse(_));
        let complete = table.coverage == Coverage::Complete;
        Self {
            table,
            dense: !sparse && table.width >= NARROW,
            whole_rows: complete || (sparse && table.coverage == Coverage::Gaps),
            first: usize::from(complete),
        }
    }

    pub fn n_planes(&self) -> usize {
        self.table.n_statistics() - self.first
    }

    /// The number of features in a row, padding included.
    pub fn length(&self) -> usize {
        self.n_planes() * if self.dense { padded(self.table.width) } else { self.table.width }
    }

    /// The steps from one column, plane and cluster to the next, given the sparse line's length.
    fn strides(&self, line: usize) -> [usize; 3] {
        if self.dense {
            [1, padded(self.table.width), self.length()]
        } else {
            [self.n_planes() * line, line, 1]
        }
    }

    fn packed<T: Default + Clone>(&self, clusters: usize, line: usize) -> Packed<T> {
        let planes = zeros(self.length() * if self.dense { clusters } else { line });
        Packed { planes, whole_rows: vec![T::default(); clusters] }
    }

    pub fn pack(&self, weights: ArrayView3<'_, f64>) -> Packed<f32> {
        let (_, statistics, clusters) = weights.dim();
        let mut packed = self.packed(clusters, weights_line(clusters));
        let [by_column, by_plane, by_cluster] = self.strides(weights_line(clusters));
        let mut whole_rows = vec![0.0; clusters];
        let weights = weights.as_standard_layout();
        let columns = weights.as_slice().expect("standard").chunks_exact(statistics * clusters);
        for (column, weights) in columns.enumerate() {
            let effect = self.table.column_effect(column);
            whole_rows.iter_mut().zip(weights).for_each(|(total, w)| *total += effect * w);
            for statistic in self.first..statistics {
                let scale = if statistic == 0 { effect } else { 1.0 };
                let start = column * by_column + (statistic - self.first) * by_plane;
                for (k, weight) in weights[statistic * clusters..][..clusters].iter().enumerate() {
                    packed.planes[start + k * by_cluster] = (scale * weight) as f32;
                }
            }
        }
        if self.whole_rows {
            packed.whole_rows = whole_rows.iter().map(|&total| total as f32).collect();
        }
        packed
    }

    pub fn empty_sums(&self, clusters: usize) -> Packed<f64> {
        self.packed(clusters, sums_line(clusters))
    }

    /// The sums by column, statistic and cluster.
    pub fn unpack(&self, sums: &Packed<f64>) -> Array3<f64> {
        let (statistics, clusters) = (self.table.n_statistics(), sums.whole_rows.len());
        let [by_column, by_plane, by_cluster] = self.strides(sums_line(clusters));
        let mut totals = Array3::zeros((self.table.width, statistics, clusters));
        let columns = totals.as_slice_mut().expect("new").chunks_exact_mut(statistics * clusters);
        for (column, totals) in columns.enumerate() {
            for statistic in self.first..statistics {
                let start = column * by_column + (statistic - self.first) * by_plane;
                for (k, total) in totals[statistic * clusters..][..clusters].iter_mut().enumerate()
                {
                    *total = sums.planes[start + k * by_cluster];
                }
            }
            let effect = self.table.column_effect(column);
            for (exposure, whole) in totals.iter_mut().zip(&sums.whole_rows) {
                *exposure = effect * (*exposure + whole);
            }
        }
        totals
    }
}
