//! Where the kernels keep each of a table's statistics, and the way there and back.
//!
//! The sparse kernels work on a [`ByColumn`] as it is. The dense ones work on *strips* of
//! its columns, each by cluster, plane and column. All but very long rows are a single strip.

use std::borrow::Cow;
use std::ops::Range;

use matrix::{Matrix, parallel, vectorised};

use super::add;
use crate::by_column::{ByColumn, GROUP, Number, add_scaled, convert};
use crate::shares::{Aligned, padded, zeros};
use crate::table::{Coverage, Table};

/// A dense table narrower than this is quicker through the sparse kernels.
const NARROW: usize = 6;
/// A window of dense rows with more features than this would not stay in cache.
const LONG_ROW: usize = 1 << 15;
/// So many weights stay in the second-level cache beside the sums.
const CACHED_WEIGHTS: usize = 1 << 17;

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
    /// The columns in a strip of a dense table, padding included.
    pub strip: usize,
}

/// One table's part of a [`crate::Linear`].
pub struct Weights<'a> {
    pub planes: Cow<'a, Aligned<f32>>,
    /// For each feature of the sparse kernels, one that has the same weights; or empty.
    pub twins: Vec<u32>,
    /// By cluster, the weight of a whole row, per unit of its effect.
    pub whole_rows: Vec<f32>,
}

/// One table's sums over some rows.
pub struct Sums {
    pub planes: Aligned<f64>,
    /// By cluster, the sum of the effects of whole rows.
    pub whole_rows: Vec<f64>,
}

impl Sums {
    pub fn add(&mut self, more: &Self) {
        add(&mut self.planes, &more.planes);
        add(&mut self.whole_rows, &more.whole_rows);
    }
}

impl<'a> Layout<'a> {
    pub fn new(table: &'a Table, matrix: &Matrix<'_>) -> Self {
        let sparse = matches!(matrix, Matrix::Sparse(_));
        let n_planes = table.n_statistics() - usize::from(table.is_complete());
        let strip = if sparse || n_planes * table.width <= LONG_ROW {
            padded(table.width)
        } else {
            (GROUP * (8 / n_planes).max(1)).min(padded(table.width))
        };
        Self {
            table,
            strip,
            dense: !sparse && table.width >= NARROW,
            whole_rows: table.is_complete() || (sparse && table.coverage == Coverage::Gaps),
            first: usize::from(table.is_complete()),
        }
    }

    pub fn n_planes(&self) -> usize {
        self.table.n_statistics() - self.first
    }

    pub fn n_strips(&self) -> usize {
        self.table.width.div_ceil(self.strip)
    }

    pub fn columns_of(&self, strip: usize) -> Range<usize> {
        strip * self.strip..self.table.width.min((strip + 1) * self.strip)
    }

    /// The number of features in a row of one strip, padding included.
    pub fn length(&self) -> usize {
        self.n_planes() * if self.dense { self.strip } else { self.table.width }
    }

    pub fn pack<'w>(&self, weights: &'w ByColumn<f32>) -> Weights<'w> {
        let (weights, mut whole_rows) = match &weights.shared_exposure {
            Some(shared) if self.first == 1 && self.table.column_maps.is_none() => {
                let all_columns = self.table.all_columns();
                (
                    Cow::Borrowed(weights),
                    shared.iter().map(|&w| all_columns * f64::from(w)).collect(),
                )
            }
            _ => self.for_plain_cells(weights),
        };
        whole_rows.truncate(weights.clusters);
        let whole_rows = whole_rows.iter().map(|&w| if self.whole_rows { w as f32 } else { 0.0 });
        let worth_a_lookup = !self.dense && weights.values.len() > CACHED_WEIGHTS;
        let n_planes = self.n_planes() as u32;
        let twins = weights.twins.iter().filter(|_| worth_a_lookup);
        let twins = twins.flat_map(|&j| j * n_planes..(j + 1) * n_planes).collect();
        let planes = match weights {
            _ if self.dense => Cow::Owned(self.transposed(&weights)),
            Cow::Borrowed(weights) => Cow::Borrowed(&weights.values),
            Cow::Owned(weights) => Cow::Owned(weights.values),
        };
        Weights { planes, twins, whole_rows: whole_rows.collect() }
    }

    /// The weights with the columns' maps and effects folded in, and those of whole rows.
    fn for_plain_cells<'w>(&self, weights: &ByColumn<f32>) -> (Cow<'w, ByColumn<f32>>, Vec<f64>) {
        let (table, mut plain) = (self.table, ByColumn::for_table(self.table, weights.clusters));
        let of_groups = plain.change(|mut group| {
            let (mut whole_rows, mut exposure) = (vec![0.0; weights.line], vec![0.0; weights.line]);
            vectorised!(for j in group.columns.clone() {
                let (from, to) = (weights.parts(j), group.parts(j));
                convert(&mut exposure, from.0);
                convert(to.1, from.1);
                if let Some(maps) = &table.column_maps {
                    maps.map_weights(j, &mut exposure, to.1);
                }
                let effect = table.column_effect(j);
                add_scaled(&mut whole_rows, effect, &exposure);
                to.0.iter_mut().zip(&exposure).for_each(|(to, w)| *to = (effect * w) as f32);
            });
            whole_rows
        });
        let mut whole_rows = vec![0.0; weights.line];
        of_groups.iter().for_each(|more| add(&mut whole_rows, more));
        (Cow::Owned(plain), whole_rows)
    }

    fn transposed(&self, weights: &ByColumn<f32>) -> Aligned<f32> {
        let (n_planes, block) = (self.n_planes(), weights.clusters * self.length());
        let mut planes = zeros(self.n_strips() * block);
        parallel::map(planes.chunks_mut(block.max(1)).enumerate(), |(strip, lines)| {
            let columns = weights.columns(self.columns_of(strip));
            for (group, from) in columns.chunks(GROUP * weights.length()).enumerate() {
                for (line, to) in lines.chunks_exact_mut(self.strip).enumerate() {
                    let at = line % n_planes * weights.line + line / n_planes;
                    let pairs =
                        to[group * GROUP..].iter_mut().zip(from.chunks_exact(weights.length()));
                    pairs.for_each(|(to, from)| *to = from[at]);
                }
            }
        });
        planes
    }

    pub fn empty_sums(&self, clusters: usize) -> Sums {
        let lines = if self.dense { clusters } else { f64::line(clusters) };
        Sums {
            planes: zeros(self.n_strips() * self.length() * lines),
            whole_rows: vec![0.0; clusters],
        }
    }

    pub fn unpack(&self, Sums { planes, mut whole_rows }: Sums) -> ByColumn<f64> {
        let (table, clusters, n_planes) = (self.table, whole_rows.len(), self.n_planes());
        let (width, statistics, line) = (table.width, table.n_statistics(), f64::line(clusters));
        let (values, planes) =
            if self.dense { (zeros(width * n_planes * line), planes) } else { (planes, zeros(0)) };
        whole_rows.resize(line, 0.0);
        let shared_exposure = table.is_complete().then(|| whole_rows.clone());
        let mut totals = ByColumn::new((width, statistics, clusters), values, shared_exposure);
        if table.is_complete() && !self.dense && table.column_maps.is_none() {
            return totals;
        }
        totals.change(|mut group| {
            let (strip, skipped) =
                (group.columns.start / self.strip, group.columns.start % self.strip);
            let lines = planes.chunks_exact(self.strip).skip(strip * clusters * n_planes);
            for (at, from) in lines.take(clusters * n_planes).enumerate() {
                group.set(at % n_planes * line + at / n_planes, &from[skipped..]);
            }
            vectorised!(for j in group.columns.clone() {
                let ((exposure, features), effect) = (group.parts(j), table.column_effect(j));
                exposure
                    .iter_mut()
                    .zip(&whole_rows)
                    .for_each(|(e, whole)| *e = effect * (*e + whole));
                if let Some(maps) = &table.column_maps {
                    maps.map_totals(
                        j,
                        if exposure.is_empty() { &whole_rows } else { exposure },
                        features,
                    );
                }
            });
        });
        totals
    }
}
