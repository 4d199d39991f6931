//! A number for each column, statistic and row cluster of a table: its totals, or a rule's weights.

use std::ops::Range;

use matrix::parallel;
use ndarray::{Array3, ArrayView3, Axis};
use num_traits::AsPrimitive;

use crate::shares::{Aligned, zeros};
use crate::sweep::sparse::{sums_line, weights_line};
use crate::table::Table;

/// The columns in one task. Their numbers stay in cache from one step to the next.
pub(crate) const GROUP: usize = 256;

/// The numbers of columns, statistics and clusters.
type Shape = (usize, usize, usize);

pub trait Number: AsPrimitive<f64> + Default + Send + Sync {
    /// The length of a line that holds so many clusters.
    fn line(clusters: usize) -> usize;

    fn of(value: f64) -> Self;
}

impl Number for f32 {
    fn line(clusters: usize) -> usize {
        weights_line(clusters)
    }

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Number for f64 {
    fn line(clusters: usize) -> usize {
        sums_line(clusters)
    }

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// Each column has a line of clusters for each statistic, padded with zeros.
///
/// In a complete table every column meets every row, so one line of exposure serves them all.
/// For totals it is per unit of column effect.
#[derive(Clone)]
pub struct ByColumn<T> {
    pub(crate) values: Aligned<T>,
    pub(crate) shared_exposure: Option<Vec<T>>,
    /// For each column, one that has the same numbers; or empty. Reading those saves cache.
    pub(crate) twins: Vec<u32>,
    pub(crate) width: usize,
    pub(crate) statistics: usize,
    pub(crate) clusters: usize,
    pub(crate) line: usize,
}

/// Consecutive columns of a [`ByColumn`], to be written.
pub(crate) struct Group<'a, T> {
    pub columns: Range<usize>,
    pub values: &'a mut [T],
    length: usize,
    own_exposure: usize,
}

impl<T: Copy> Group<'_, T> {
    /// Sets one place in each column, from values that start at the group's first.
    pub fn set(&mut self, at: usize, values: &[T]) {
        let columns = self.values.chunks_exact_mut(self.length);
        columns.zip(values).for_each(|(column, &value)| column[at] = value);
    }

    #[inline(always)]
    pub fn column(&mut self, column: usize) -> &mut [T] {
        &mut self.values[(column - self.columns.start) * self.length..][..self.length]
    }

    /// A column's line of exposure, which is empty if that is shared, and its lines of features.
    #[inline(always)]
    pub fn parts(&mut self, column: usize) -> (&mut [T], &mut [T]) {
        let own_exposure = self.own_exposure;
        self.column(column).split_at_mut(own_exposure)
    }
}

pub(crate) fn groups(width: usize) -> impl Iterator<Item = Range<usize>> {
    (0..width).step_by(GROUP).map(move |first| first..width.min(first + GROUP))
}

/// `to = from`, as far as the shorter goes.
#[inline(always)]
pub(crate) fn convert<T: Number, U: Number>(to: &mut [T], from: &[U]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = T::of(from.as_()));
}

/// `totals += scale * terms`, as far as the shorter goes.
#[inline(always)]
pub(crate) fn add_scaled<T: Number>(totals: &mut [f64], scale: f64, terms: &[T]) {
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += scale * term.as_());
}

/// `amount / per`, or zero where there is nothing to divide by.
#[inline(always)]
pub(crate) fn ratio(amount: f64, per: f64) -> f64 {
    if per > 0.0 { amount / per } else { 0.0 }
}

impl<T: Number> ByColumn<T> {
    pub(crate) fn zeros(shape: Shape, shared: bool) -> Self {
        let line = T::line(shape.2);
        let values = zeros(shape.0 * (shape.1 - usize::from(shared)) * line);
        Self::new(shape, values, shared.then(|| vec![T::default(); line]))
    }

    pub(crate) fn new(shape: Shape, values: Aligned<T>, shared_exposure: Option<Vec<T>>) -> Self {
        let ((width, statistics, clusters), line) = (shape, T::line(shape.2));
        Self { values, shared_exposure, twins: Vec::new(), width, statistics, clusters, line }
    }

    pub(crate) fn for_table(table: &Table, clusters: usize) -> Self {
        Self::zeros((table.width, table.n_statistics(), clusters), table.is_complete())
    }

    pub fn dim(&self) -> Shape {
        (self.width, self.statistics, self.clusters)
    }

    /// The first statistic that has a line in each column.
    #[inline(always)]
    pub(crate) fn first(&self) -> usize {
        usize::from(self.shared_exposure.is_some())
    }

    /// The length of a column.
    #[inline(always)]
    pub(crate) fn length(&self) -> usize {
        (self.statistics - self.first()) * self.line
    }

    #[inline(always)]
    pub(crate) fn columns(&self, columns: Range<usize>) -> &[T] {
        &self.values[columns.start * self.length()..columns.end * self.length()]
    }

    #[inline(always)]
    pub(crate) fn column(&self, column: usize) -> &[T] {
        self.columns(column..column + 1)
    }

    /// A column's line of exposure, or else the shared one, and its lines of features.
    #[inline(always)]
    pub(crate) fn parts(&self, column: usize) -> (&[T], &[T]) {
        match &self.shared_exposure {
            Some(shared) => (shared, self.column(column)),
            None => self.column(column).split_at(self.line),
        }
    }

    /// Changes the columns a group at a time, in parallel, and lists the groups' results.
    pub(crate) fn change<R: Send>(
        &mut self,
        change: impl Fn(Group<'_, T>) -> R + Send + Sync,
    ) -> Vec<R> {
        let (length, own_exposure) = (self.length(), (1 - self.first()) * self.line);
        let mut rest = &mut self.values[..];
        let groups = groups(self.width).map(|columns| {
            let values = rest.split_off_mut(..columns.len() * length).expect("whole columns");
            Group { columns, values, length, own_exposure }
        });
        parallel::map(groups, change)
    }

    fn filled(values: ArrayView3<'_, f64>, shared: bool) -> Self {
        let mut new = Self::zeros(values.dim(), shared);
        let (values, (_, statistics, clusters)) = (values.as_standard_layout(), new.dim());
        let values = values.as_slice().expect("standard");
        let (first, line) = (new.first(), new.line);
        new.change(|mut group| {
            for j in group.columns.clone() {
                let lines = values[(j * statistics + first) * clusters..].chunks_exact(clusters);
                let places = group.column(j).chunks_exact_mut(line);
                places.zip(lines).for_each(|(to, from)| convert(to, from));
            }
        });
        new
    }

    /// By column, statistic and cluster, with shared exposure times each column's `effect`.
    fn unpadded(&self, effect: impl Fn(usize) -> f64) -> Array3<f64> {
        let mut values = Vec::with_capacity(self.width * self.statistics * self.clusters);
        for j in 0..self.width {
            if let Some(shared) = &self.shared_exposure {
                values.extend(shared[..self.clusters].iter().map(|x| effect(j) * x.as_()));
            }
            for line in self.column(j).chunks_exact(self.line) {
                values.extend(line[..self.clusters].iter().map(|x| x.as_()));
            }
        }
        Array3::from_shape_vec(self.dim(), values).expect("a value for each place")
    }
}

impl ByColumn<f32> {
    pub fn from_weights(weights: ArrayView3<'_, f64>) -> Self {
        Self::filled(weights, false)
    }

    pub fn to_weights(&self) -> Array3<f64> {
        self.unpadded(|_| 1.0)
    }
}

impl ByColumn<f64> {
    pub fn from_totals(table: &Table, totals: ArrayView3<'_, f64>) -> Self {
        let (mut new, all_columns) =
            (Self::filled(totals, table.is_complete()), table.all_columns());
        if let Some(shared) = &mut new.shared_exposure {
            let exposure = totals.index_axis(Axis(1), 0).sum_axis(Axis(0));
            shared.iter_mut().zip(exposure).for_each(|(to, total)| *to = ratio(total, all_columns));
        }
        new
    }

    pub fn to_totals(&self, table: &Table) -> Array3<f64> {
        self.unpadded(|j| table.column_effect(j))
    }

    /// What a column's line of exposure, from [`Self::parts`], must be multiplied by.
    #[inline(always)]
    pub(crate) fn exposure_scale(&self, table: &Table, column: usize) -> f64 {
        if self.shared_exposure.is_some() { table.column_effect(column) } else { 1.0 }
    }

    /// The totals after row cluster `k` becomes `new[k]`, one of so many `clusters`.
    pub(crate) fn relabelled(&self, new: &[u32], clusters: usize) -> Self {
        let shared = self.shared_exposure.as_deref();
        let mut pooled = Self::zeros((self.width, self.statistics, clusters), shared.is_some());
        let line = pooled.line;
        let pool = |to: &mut [f64], from: &[f64]| {
            for (to, from) in to.chunks_exact_mut(line).zip(from.chunks_exact(self.line)) {
                new.iter().zip(from).for_each(|(&k, total)| to[k as usize] += total);
            }
        };
        pooled.shared_exposure.iter_mut().zip(shared).for_each(|(to, from)| pool(to, from));
        pooled.change(|group| pool(group.values, self.columns(group.columns)));
        pooled
    }
}
