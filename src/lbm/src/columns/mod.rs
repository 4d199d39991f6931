//! The column half of a sweep, which needs the totals by column and not the data.

mod memberships;
mod product;
mod search;

use matrix::{parallel, simd};
use ndarray::Axis;
use pulp::{Simd, WithSimd};

use self::memberships::Members;
pub(crate) use self::memberships::{ByCluster, Columns};
use self::product::{Strided, add_product};
use crate::by_column::{ByColumn, add_scaled, convert, groups, ratio};
use crate::model::{Blocks, Model, Parameters};
use crate::rule::Linear;
use crate::shares::Shares;
use crate::sweep::Totals;

/// How an item's scores become its membership.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Best,
    Draw(u64),
    Soft,
}

/// Whom a set of row scores is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scores {
    /// The rows of this model's tables. They are centred.
    Fitted,
    /// Any rows, whichever cells they lack.
    Any { centred: bool },
}

impl Model {
    /// The memberships of each table's columns given the rows', and their entropy.
    pub(crate) fn assign_columns(
        &self,
        totals: &Totals,
        parameters: &Parameters,
        mut pick: impl FnMut() -> Pick,
    ) -> (Vec<Columns>, f64) {
        let tables = totals.tables.iter().enumerate();
        let (columns, entropies): (_, Vec<f64>) =
            tables.map(|(table, totals)| self.assign(table, totals, parameters, pick())).unzip();
        (columns, entropies.iter().sum())
    }

    fn assign(
        &self,
        at: usize,
        totals: &ByColumn<f64>,
        parameters: &Parameters,
        pick: Pick,
    ) -> (Columns, f64) {
        let (table, natural) = (&self.tables[at], &parameters.natural[at]);
        let log_proportions = parameters.log_proportions[1 + at].as_slice().expect("owned");
        let clusters = log_proportions.len();
        let mut weights = ByCluster::zeros(totals.length(), clusters);
        // A column's score is its effect times the first line, plus the second, which pads it.
        let mut start = ByCluster::zeros(2, clusters);
        start.line_mut(1)[clusters..].fill(f64::MIN / 2.0);
        for (line, natural) in natural.outer_iter().enumerate() {
            let (statistic, k) = (line / totals.clusters, line % totals.clusters);
            let natural = natural.to_slice().expect("standard layout");
            match &totals.shared_exposure {
                Some(shared) if statistic == 0 => add_scaled(start.line_mut(0), shared[k], natural),
                _ => convert(
                    weights.line_mut((statistic - totals.first()) * totals.line + k),
                    natural,
                ),
            }
        }
        let assigned = parallel::map(groups(table.width), |columns| {
            let mut scores = ByCluster::zeros(columns.len(), clusters);
            let effects: Vec<_> = columns.clone().map(|j| [table.column_effect(j), 1.0]).collect();
            let effects = Strided { values: effects.as_flattened(), steps: [2, 1] };
            add_product(effects, &start.values, start.length, &mut scores.values);
            let values = totals.columns(columns.clone());
            let totals = Strided { values, steps: [totals.length(), 1] };
            add_product(totals, &weights.values, weights.length, &mut scores.values);
            let mut shares = Shares::new();
            shares.reset(columns.len());
            shares.start_scores(log_proportions);
            simd::arch().dispatch(AddRelative { scores: &scores, shares: &mut shares });
            let entropy = shares.assign(pick, columns.start);
            let lost = shares.pin(self.known[1 + at].lines(columns.start, columns.len()), 1.0);
            (Members::assigned(shares, clusters, table, columns.start), entropy - lost)
        });
        let (groups, entropies): (_, Vec<f64>) = assigned.into_iter().unzip();
        (Columns::new(groups), entropies.iter().sum())
    }

    /// The scores `log p(row, cluster)`, plus a term of the row alone if they are centred.
    ///
    /// Centring over the clusters leaves memberships as they are, and saves single precision from
    /// adding up large numbers that all clusters share.
    pub(crate) fn scores(
        &self,
        parameters: &Parameters,
        columns: &[Columns],
        kind: Scores,
    ) -> Linear {
        let bias = parameters.log_proportions[0].clone();
        let (clusters, proportions) = (bias.len(), bias.exp());
        let tables = self.tables.iter().zip(columns).zip(&parameters.natural);
        let weights = tables.map(|((table, columns), natural)| {
            let mut natural = natural.clone();
            if kind != (Scores::Any { centred: false }) {
                for mut statistic in natural.axis_chunks_iter_mut(Axis(0), clusters) {
                    statistic -= &proportions.dot(&statistic);
                }
            }
            let shape = (table.width, table.n_statistics(), clusters);
            let mut weights = ByColumn::zeros(shape, kind == Scores::Fitted && table.is_complete());
            let mut by_cluster = ByCluster::zeros(natural.ncols(), weights.length());
            let (first, length, all_columns) =
                (weights.first(), weights.line, columns.effects.sum());
            for (line, natural) in natural.outer_iter().enumerate() {
                let (statistic, k) = (line / clusters, line % clusters);
                match &mut weights.shared_exposure {
                    Some(shared) if statistic == 0 => {
                        shared[k] = ratio(natural.dot(&columns.effects), all_columns) as f32;
                    }
                    _ => natural.iter().enumerate().for_each(|(l, &weight)| {
                        by_cluster.line_mut(l)[(statistic - first) * length + k] = weight as f32;
                    }),
                }
            }
            columns.spread(&by_cluster, &mut weights);
            weights
        });
        Linear { weights: weights.collect(), bias }
    }
}

/// Adds scores in single precision, each item's taken relative to its best so that none is lost.
struct AddRelative<'a> {
    scores: &'a ByCluster,
    shares: &'a mut Shares,
}

impl WithSimd for AddRelative<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scores, shares } = self;
        let lines = scores.values.chunks_exact(scores.length);
        for (out, line) in shares.scores.chunks_exact_mut(shares.stride).zip(lines) {
            let mut best = simd.splat_f64s(f64::MIN);
            for &scores in S::as_simd_f64s(line).0 {
                best = simd.max_f64s(best, scores);
            }
            let best = simd.reduce_max_f64s(best);
            for (out, line) in out.as_chunks_mut::<8>().0.iter_mut().zip(line.as_chunks::<8>().0) {
                let mut sums = *out;
                sums.iter_mut().zip(line).for_each(|(sum, score)| *sum += (score - best) as f32);
                *out = sums;
            }
        }
    }
}

pub(crate) fn blocks(totals: &Totals, columns: &[Columns]) -> Blocks {
    let sizes = [&totals.sizes].into_iter().chain(columns.iter().map(|columns| &columns.sizes));
    let tables = columns.iter().zip(&totals.tables);
    Blocks {
        sizes: sizes.cloned().collect(),
        statistics: tables.map(|(columns, totals)| columns.pool(totals)).collect(),
    }
}
