//! The memberships of one table's columns, and the sums that run over them.
//!
//! A column that has settled in one cluster costs a line of work. Only the others cost a product.

use std::ops::Range;

use matrix::{parallel, vectorised};
use ndarray::{Array1, Array2, Array3};

use super::product::{Real, Strided, add_product};
use crate::by_column::{ByColumn, GROUP, add_scaled, convert, groups};
use crate::rule::count_clusters;
use crate::shares::{Aligned, SPREAD, Shares, zeros};
use crate::sweep::add;
use crate::table::Table;

#[derive(Clone)]
pub(crate) struct Columns {
    groups: Vec<Members>,
    /// By cluster, the weight of its columns.
    pub sizes: Array1<f64>,
    /// By cluster, the sum of its columns' effects.
    pub effects: Array1<f64>,
}

/// The memberships of a group of columns.
#[derive(Clone)]
pub(super) struct Members {
    labels: Vec<u32>,
    /// A line of clusters for each column whose label is [`SPREAD`].
    shares: Vec<f32>,
    /// By cluster, the weight of its members, and then the sum of their effects.
    tallies: Vec<f64>,
}

/// A line of numbers for each column cluster, laid out as a column of totals and then padded.
pub(crate) struct ByCluster<T = f64> {
    pub values: Aligned<T>,
    pub length: usize,
}

impl<T: Real> ByCluster<T> {
    pub fn zeros(clusters: usize, length: usize) -> Self {
        let length = length.next_multiple_of(T::PADDING);
        Self { values: zeros(clusters * length), length }
    }

    #[inline(always)]
    pub fn line(&self, cluster: usize) -> &[T] {
        &self.values[cluster * self.length..][..self.length]
    }

    #[inline(always)]
    pub fn line_mut(&mut self, cluster: usize) -> &mut [T] {
        &mut self.values[cluster * self.length..][..self.length]
    }
}

impl Members {
    /// For the columns from `first` on.
    fn new(
        labels: Vec<u32>,
        shares: Vec<f32>,
        clusters: usize,
        table: &Table,
        first: usize,
    ) -> Self {
        let (mut tallies, mut lines) = (vec![0.0; 2 * clusters], shares.chunks_exact(clusters));
        let (sizes, effects) = tallies.split_at_mut(clusters);
        vectorised!(for (j, &label) in (first..).zip(&labels) {
            if label == SPREAD {
                let line = lines.next().expect("a line for each");
                add_scaled(sizes, 1.0, line);
                add_scaled(effects, table.column_effect(j), line);
            } else {
                sizes[label as usize] += 1.0;
                effects[label as usize] += table.column_effect(j);
            }
        });
        Self { labels, shares, tallies }
    }

    pub fn assigned(all: Shares, clusters: usize, table: &Table, first: usize) -> Self {
        let spread = || (0..all.labels.len()).filter(|&item| all.labels[item] == SPREAD);
        let mut shares = Vec::with_capacity(spread().count() * clusters);
        spread().for_each(|item| shares.extend(&all.scores_of(item)[..clusters]));
        Self::new(all.labels, shares, clusters, table, first)
    }
}

impl Columns {
    pub(super) fn new(groups: Vec<Members>) -> Self {
        let mut sizes = vec![0.0; groups[0].tallies.len()];
        groups.iter().for_each(|members| add(&mut sizes, &members.tallies));
        let effects = sizes.split_off(sizes.len() / 2);
        Self { groups, sizes: sizes.into(), effects: effects.into() }
    }

    pub fn labelled(labels: &[u32], clusters: usize, table: &Table) -> Self {
        let members = |columns: Range<usize>| {
            Members::new(
                labels[columns.clone()].to_vec(),
                Vec::new(),
                clusters,
                table,
                columns.start,
            )
        };
        Self::new(groups(labels.len()).map(members).collect())
    }

    /// Each column's cluster, or [`SPREAD`].
    pub fn labels(&self) -> Vec<u32> {
        self.groups.iter().flat_map(|members| &members.labels).copied().collect()
    }

    /// By column and cluster.
    pub fn shares(&self) -> Array2<f64> {
        let labels = self.labels();
        let mut all = Array2::zeros((labels.len(), self.sizes.len()));
        let mut shares = self.groups.iter().flat_map(|members| &members.shares);
        for (mut line, label) in all.outer_iter_mut().zip(labels) {
            match label {
                SPREAD => line.iter_mut().zip(&mut shares).for_each(|(to, &s)| *to = s.into()),
                _ => line[label as usize] = 1.0,
            }
        }
        all
    }

    /// The memberships after cluster `l` becomes `new[l]`.
    pub fn relabelled(&self, new: &[u32], table: &Table) -> Self {
        let clusters = count_clusters(new);
        let groups = parallel::map(
            self.groups.iter().enumerate(),
            |(at, Members { labels, shares, .. })| {
                let mut pooled = vec![0.0; shares.len() / new.len() * clusters];
                for (to, from) in
                    pooled.chunks_exact_mut(clusters).zip(shares.chunks_exact(new.len()))
                {
                    new.iter().zip(from).for_each(|(&l, share)| to[l as usize] += share);
                }
                let labels = labels.iter().map(|&l| if l == SPREAD { l } else { new[l as usize] });
                Members::new(labels.collect(), pooled, clusters, table, at * GROUP)
            },
        );
        Self::new(groups)
    }

    /// Adds up the columns of `totals` by cluster.
    pub fn sums(&self, totals: &ByColumn<f64>) -> ByCluster {
        let clusters = self.sizes.len();
        let of_groups = |groups: Range<usize>| {
            let mut sums = ByCluster::zeros(clusters, totals.length());
            let (length, mut spread) = (sums.length, zeros(0));
            for group in groups {
                let members = &self.groups[group];
                spread.resize(members.shares.len() / clusters * length, 0.0);
                let mut places = spread.chunks_exact_mut(length.max(1));
                vectorised!(for (j, &label) in (group * GROUP..).zip(&members.labels) {
                    if label != SPREAD {
                        add_scaled(sums.line_mut(label as usize), 1.0, totals.column(j));
                    } else if let Some(place) = places.next() {
                        convert(place, totals.column(j));
                    }
                });
                let shares: Vec<f64> =
                    vectorised!(members.shares.iter().map(|&share| share.into()).collect());
                let shares = Strided { values: &shares, steps: [1, clusters] };
                add_product(shares, &spread, length, &mut sums.values);
            }
            sums
        };
        // A task has sums of its own, and must hold enough columns to repay them.
        parallel::map_reduce(0..self.groups.len(), 2 + clusters / 32, &of_groups, &|mut a, b| {
            add(&mut a.values, &b.values);
            a
        })
    }

    /// Statistics by row cluster, column cluster and statistic.
    pub fn pool(&self, totals: &ByColumn<f64>) -> Array3<f64> {
        let (sums, first) = (self.sums(totals), totals.first());
        let shape = (totals.clusters, self.sizes.len(), totals.statistics);
        Array3::from_shape_fn(shape, |(k, l, s)| match &totals.shared_exposure {
            Some(shared) if s == 0 => shared[k] * self.effects[l],
            _ => sums.line(l)[(s - first) * totals.line + k],
        })
    }

    /// Gives each column of `out` its expectation of `values`, which are laid out as those columns.
    pub fn spread(&self, values: &ByCluster<f32>, out: &mut ByColumn<f32>) {
        let clusters = self.sizes.len();
        let mut first_settled = vec![None; clusters];
        let twin = |(j, label)| {
            if label == SPREAD { j } else { *first_settled[label as usize].get_or_insert(j) }
        };
        out.twins = (0..).zip(self.labels()).map(twin).collect();
        out.change(|mut group| {
            let members = &self.groups[group.columns.start / GROUP];
            let mut mixed = ByCluster::zeros(members.shares.len() / clusters, values.length);
            let shares = Strided { values: &members.shares, steps: [clusters, 1] };
            add_product(shares, &values.values, values.length, &mut mixed.values);
            let mut spread = 0;
            vectorised!(for (j, &label) in group.columns.clone().zip(&members.labels) {
                let line =
                    if label == SPREAD { mixed.line(spread) } else { values.line(label as usize) };
                convert(group.column(j), line);
                spread += usize::from(label == SPREAD);
            });
        });
    }
}
