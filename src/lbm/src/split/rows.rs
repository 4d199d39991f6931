//! Splitting row clusters: each power iteration is a sweep.

use std::sync::Arc;

use matrix::random::{Generator, stream};
use matrix::{Result, vectorised};
use ndarray::Array1;
use rand::RngExt;

use super::{Metric, Split, allowed};
use crate::by_column::{ByColumn, GROUP, ratio};
use crate::columns::Columns;
use crate::engine::{Engine, State};
use crate::rule::{Linear, Rule, Stage};
use crate::table::Table;

/// The search for each row cluster's direction in one table.
struct RowDirection<'a> {
    metric: Metric<'a>,
    table: &'a Table,
    totals: &'a ByColumn<f64>,
    labels: &'a [u32],
    columns: Columns,
    detail: f64,
}

/// A direction in one table, before it is scaled.
struct Direction {
    weights: ByColumn<f64>,
    /// By cluster, the sum of the weights' sizes.
    norms: Vec<f64>,
}

impl RowDirection<'_> {
    /// Residuals such as random row weights might give, to start from.
    fn noise(&self, generator: &mut Generator) -> ByColumn<f64> {
        let (mut noise, seed) =
            (ByColumn::for_table(self.table, self.totals.clusters), generator.random());
        noise.change(|mut group| {
            let mut generator = stream(seed, (group.columns.start / GROUP) as u64);
            for j in group.columns.clone() {
                let (exposure, scale) =
                    (self.totals.parts(j).0, self.totals.exposure_scale(self.table, j));
                for line in group.parts(j).1.chunks_exact_mut(exposure.len()) {
                    line.fill_with(|| generator.random::<f64>() - 0.5);
                    line.iter_mut()
                        .zip(exposure)
                        .for_each(|(x, e)| *x *= (scale * e).max(0.0).sqrt());
                }
            }
        });
        noise
    }

    /// Takes each column's mean in each cluster out of totals of weighted rows.
    fn residuals(&self, mut weighted: ByColumn<f64>) -> ByColumn<f64> {
        let shared = weighted.shared_exposure.clone();
        weighted.change(|mut group| {
            let mut weights = vec![0.0; self.totals.line];
            vectorised!(for j in group.columns.clone() {
                let ((exposure, features), (own, residuals)) =
                    (self.totals.parts(j), group.parts(j));
                let pairs = shared.as_deref().unwrap_or(own).iter().zip(exposure);
                weights.iter_mut().zip(pairs).for_each(|(w, (&a, &b))| *w = ratio(a, b));
                let lines = residuals.chunks_exact_mut(weights.len());
                for (residuals, feature) in lines.zip(features.chunks_exact(weights.len())) {
                    let terms = feature.iter().zip(&weights);
                    residuals.iter_mut().zip(terms).for_each(|(r, (total, w))| *r -= w * total);
                }
            });
        });
        weighted
    }

    /// The whitened residuals of single columns and of their clusters, with weights for exposure
    /// that give the average row a score of zero.
    fn direction(&self, mut residuals: ByColumn<f64>) -> Direction {
        let (pooled, line) = (self.columns.sums(&residuals), self.totals.line);
        let first_feature = (1 - residuals.first()) * line;
        let of_groups = residuals.change(|mut group| {
            let [mut norms, mut whole, mut centre] = [(); 3].map(|()| vec![0.0; line]);
            vectorised!(for j in group.columns.clone() {
                let l = self.labels[j] as usize;
                let ((exposure, features), (own, direction)) =
                    (self.totals.parts(j), group.parts(j));
                let (scale, of_blocks) =
                    (self.totals.exposure_scale(self.table, j), self.metric.exposures.line(l));
                let (per_column, pooled) =
                    (self.columns.sizes[l].recip(), &pooled.line(l)[first_feature..]);
                for (direction, pooled) in
                    direction.chunks_exact_mut(line).zip(pooled.chunks_exact(line))
                {
                    let terms = pooled.iter().zip(exposure).zip(of_blocks);
                    for (d, ((&pooled, e), &block)) in direction.iter_mut().zip(terms) {
                        // Rare columns lean on the average, or they would capture the direction.
                        let fine = 2.0 * ratio(*d, scale * e + block * per_column);
                        *d = self.detail * fine + (1.0 - self.detail) * ratio(pooled, block);
                    }
                }
                self.metric.whiten(l, direction);
                centre.fill(0.0);
                for (direction, feature) in
                    direction.chunks_exact(line).zip(features.chunks_exact(line))
                {
                    for ((centre, d), total) in centre.iter_mut().zip(direction).zip(feature) {
                        *centre -= d * total;
                    }
                    norms.iter_mut().zip(direction).for_each(|(norm, d)| *norm += d.abs());
                }
                own.iter_mut()
                    .zip(&centre)
                    .zip(exposure)
                    .for_each(|((to, &c), &e)| *to = ratio(c, e));
                whole.iter_mut().zip(&centre).for_each(|(whole, centre)| *whole += centre);
            });
            (norms, whole)
        });
        let (mut norms, mut whole) = (vec![0.0; line], vec![0.0; line]);
        for (more_norms, more) in &of_groups {
            crate::sweep::add(&mut norms, more_norms);
            crate::sweep::add(&mut whole, more);
        }
        if let Some(exposure) = &self.totals.shared_exposure {
            let all_columns = self.table.all_columns();
            let weights = whole.iter().zip(exposure).map(|(&c, e)| ratio(c, e * all_columns));
            residuals.shared_exposure = Some(weights.collect());
        }
        Direction { weights: residuals, norms }
    }
}

/// Scales each cluster's direction so that single precision holds it, or to zero if not `allowed`.
fn normalised(directions: &[Direction], allowed: &[bool]) -> Linear {
    let norm = |k: usize| directions.iter().map(|direction| direction.norms[k]).sum();
    let scales: Vec<_> = (0..allowed.len()).map(|k| ratio(allowed[k].into(), norm(k))).collect();
    let scaled = |Direction { weights, .. }: &Direction| {
        let mut out = ByColumn::zeros(weights.dim(), weights.shared_exposure.is_some());
        let line = out.line;
        let scale = |to: &mut [f32], from: &[f64]| {
            vectorised!(for (to, from) in
                to.chunks_exact_mut(line).zip(from.chunks_exact(weights.line))
            {
                to.iter_mut().zip(from).zip(&scales).for_each(|((to, w), s)| *to = (w * s) as f32);
            })
        };
        out.shared_exposure
            .iter_mut()
            .zip(&weights.shared_exposure)
            .for_each(|(to, from)| scale(to, from));
        out.change(|group| scale(group.values, weights.columns(group.columns)));
        out
    };
    Linear { weights: directions.iter().map(scaled).collect(), bias: Array1::zeros(allowed.len()) }
}

impl Engine<'_> {
    /// Splits every row cluster along its leading direction, at the mean.
    pub fn split_rows(&self, state: &State, split: Split) -> Result<State> {
        let metrics = Metric::of_tables(self.model, state).into_iter();
        let searches = metrics.zip(self.model.memberships(state)).enumerate().map(
            |(at, (metric, columns))| {
                let (table, totals) = (&self.model.tables[at], &state.totals.tables[at]);
                RowDirection {
                    metric,
                    table,
                    totals,
                    labels: &state.columns[at],
                    columns,
                    detail: split.detail,
                }
            },
        );
        let (searches, allowed) =
            (Vec::from_iter(searches), allowed(&state.totals.sizes, split.most));
        let mut generator = stream(split.seed, 0);
        let start = searches.iter().map(|search| search.direction(search.noise(&mut generator)));
        let mut direction = Arc::new(normalised(&Vec::from_iter(start), &allowed));
        let rule = self.source.pinned(&state.rule)?;
        for _ in (0..split.iterations).take_while(|_| !self.control.out_of_time()) {
            let tables =
                searches.iter().zip(self.sweep(&rule.then(Stage::Project(direction)))?.tables);
            let next =
                tables.map(|(search, weighted)| search.direction(search.residuals(weighted)));
            direction = Arc::new(normalised(&Vec::from_iter(next), &allowed));
        }
        // The new halves are numbered last, and known rows stay in the old ones.
        let count = allowed.len() as u32;
        let halves =
            Stage::Relabel((0..2 * count).map(|half| half / 2 + half % 2 * count).collect());
        let split = |rule: &Rule| {
            rule.then(Stage::Bisect(direction.clone()))
                .then(halves.clone())
                .pinning(&self.model.known[0])
        };
        let totals = Arc::new(self.sweep(&split(&rule))?);
        Ok(self.model.state(split(&state.rule), totals, state.columns.clone()))
    }
}
