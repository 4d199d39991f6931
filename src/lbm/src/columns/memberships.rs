//! The memberships of one table's columns, and the sums that run over them.
//!
//! A column that has settled in one cluster costs a line of work. Only the others cost a product.

use matrix::{parallel, vectorised};
use ndarray::{Array1, Array2, Array3};

use super::product::{PADDING, Strided, add_product};
use crate::by_column::{ByColumn, GROUP, add_scaled, convert};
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
}

/// A line of numbers for each column cluster, laid out as a column of totals and then padded.
pub(crate) struct ByCluster {
    pub values: Aligned<f64>,
    pub length: usize,
}

impl ByCluster {
    pub fn zeros(clusters: usize, length: usize) -> Self {
        let length = length.next_multiple_of(PADDING);
        Self { values: zeros(clusters * length), length }
    }

    #[inline(always)]
    pub fn line(&self, cluster: usize) -> &[f64] {
        &self.values[cluster * self.length..][..self.length]
    }

    #[inline(always)]
    pub fn line_mut(&mut self, cluster: usize) -> &mut [f64] {
        &mut self.values[cluster * self.length..][..self.length]
    }
}

impl Members {
    pub fn new(all: Shares, clusters: usize) -> Self {
        let spread = || (0..all.labels.len()).filter(|&item| all.labels[item] == SPREAD);
        let mut shares = Vec::with_capacity(spread().count() * clusters);
        spread().for_each(|item| shares.extend(&all.scores_of(item)[..clusters]));
        Self { labels: all.labels, shares }
    }

    fn exact_shares(&self) -> Vec<f64> {
        vectorised!(self.shares.iter().map(|&share| share.into()).collect())
    }

    /// `totals[l] += value(i) * (member i's share in cluster l)`.
    #[inline(always)]
    fn tally(&self, value: impl Fn(usize) -> f64, totals: &mut [f64]) {
        let mut shares = self.shares.chunks_exact(totals.len());
        for (member, &label) in self.labels.iter().enumerate() {
            match label {
                SPREAD => add_scaled(totals, value(member), shares.next().expect("a line")),
                _ => totals[label as usize] += value(member),
            }
        }
    }
}

impl Columns {
    pub(super) fn new(groups: Vec<Members>, clusters: usize, table: &Table) -> Self {
        let tally = |effects: Option<&[f64]>| {
            let mut totals = vec![0.0; clusters];
            let of_groups = parallel::map(groups.iter().enumerate(), |(group, members)| {
                let mut totals = vec![0.0; clusters];
                let effect = |member| effects.map_or(1.0, |all| all[group * GROUP + member]);
                vectorised!(members.tally(effect, &mut totals));
                totals
            });
            of_groups.iter().for_each(|more| add(&mut totals, more));
            Array1::from(totals)
        };
        let sizes = tally(None);
        let effects = table.column_effects.as_ref().map_or(sizes.clone(), |all| tally(Some(all)));
        Self { groups, sizes, effects }
    }

    pub fn labelled(labels: &[u32], clusters: usize, table: &Table) -> Self {
        let members = |labels: &[u32]| Members { labels: labels.to_vec(), shares: Vec::new() };
        Self::new(labels.chunks(GROUP).map(members).collect(), clusters, table)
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
        let groups = parallel::map(&self.groups, |Members { labels, shares }| {
            let mut pooled = vec![0.0; shares.len() / new.len() * clusters];
            for (to, from) in pooled.chunks_exact_mut(clusters).zip(shares.chunks_exact(new.len()))
            {
                new.iter().zip(from).for_each(|(&l, share)| to[l as usize] += share);
            }
            let labels = labels.iter().map(|&l| if l == SPREAD { l } else { new[l as usize] });
            Members { labels: labels.collect(), shares: pooled }
        });
        Self::new(groups, clusters, table)
    }

    /// Adds up the columns of `totals` by cluster.
    pub fn sums(&self, totals: &ByColumn<f64>) -> ByCluster {
        let clusters = self.sizes.len();
        let of_groups = |groups: std::ops::Range<usize>| {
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
                let shares = Strided { values: &members.exact_shares(), steps: [1, clusters] };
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
    pub fn spread(&self, values: &ByCluster, out: &mut ByColumn<f32>) {
        let clusters = self.sizes.len();
        out.change(|mut group| {
            let members = &self.groups[group.columns.start / GROUP];
            let mut mixed = ByCluster::zeros(members.shares.len() / clusters, values.length);
            let shares = Strided { values: &members.exact_shares(), steps: [clusters, 1] };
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
