//! Splitting row clusters: each power iteration is a sweep.

use std::sync::Arc;

use matrix::random::{Generator, stream};
use matrix::{Result, parallel, vectorised};
use ndarray::{Array1, Array3};
use rand::RngExt;

use super::{Metric, Split, allowed, ratio};
use crate::engine::{Engine, State};
use crate::model::block;
use crate::rule::{Linear, Rule, Stage};

/// The search for each row cluster's direction in one table.
struct RowDirection<'a> {
    metric: Metric<'a>,
    labels: &'a [u32],
    /// By column, statistic and row cluster: first the exposure, then each feature's mean.
    means: Array3<f64>,
    /// By row cluster, column cluster and statistic.
    blocks: &'a Array3<f64>,
    sizes: &'a Array1<f64>,
    detail: f64,
}

impl<'a> RowDirection<'a> {
    fn new(metric: Metric<'a>, state: &'a State, table: usize, detail: f64) -> Self {
        let mut means = state.totals.tables[table].clone();
        let (_, statistics, clusters) = means.dim();
        for column in
            means.as_slice_mut().expect("standard").chunks_exact_mut(statistics * clusters)
        {
            let (exposure, features) = column.split_at_mut(clusters);
            features.iter_mut().zip(exposure.iter().cycle()).for_each(|(f, &e)| *f = ratio(*f, e));
        }
        let (blocks, sizes) = (&state.blocks.statistics[table], &state.blocks.sizes[1 + table]);
        Self { metric, labels: &state.columns[table], means, blocks, sizes, detail }
    }

    /// Totals such as random row weights might give, to start from.
    fn noise(&self, generator: &mut Generator) -> Array3<f64> {
        Array3::from_shape_fn(self.means.dim(), |(j, s, k)| {
            if s == 0 {
                0.0
            } else {
                (generator.random::<f64>() - 0.5) * self.means[[j, 0, k]].max(0.0).sqrt()
            }
        })
    }

    /// Turns the totals of rows weighted by their projections into the next direction.
    fn advance(&self, totals: &mut Array3<f64>) {
        let (_, statistics, clusters) = totals.dim();
        let length = statistics * clusters;
        let totals = totals.as_slice_mut().expect("standard");
        let means = self.means.as_slice().expect("standard");
        let mut pooled = vec![0.0; self.sizes.len() * length];
        let columns = totals.chunks_exact_mut(length).zip(means.chunks_exact(length));
        vectorised!(for ((column, means), &l) in columns.zip(self.labels) {
            let (exposure, features) = column.split_at_mut(clusters);
            for (feature, means) in
                features.chunks_exact_mut(clusters).zip(means[clusters..].chunks_exact(clusters))
            {
                feature
                    .iter_mut()
                    .zip(means)
                    .zip(&*exposure)
                    .for_each(|((f, mean), e)| *f -= mean * e);
            }
            pooled[l as usize * length..]
                .iter_mut()
                .zip(&*column)
                .for_each(|(pooled, column)| *pooled += column);
        });
        let grain = 1 + (1 << 13) / length;
        let chunks = totals.chunks_mut(grain * length).zip(means.chunks(grain * length));
        parallel::map(chunks.zip(self.labels.chunks(grain)), |((totals, means), labels)| {
            let mut direction = vec![0.0; statistics - 1];
            let columns = totals.chunks_exact_mut(length).zip(means.chunks_exact(length));
            for ((column, means), &l) in columns.zip(labels) {
                let (l, pooled) = (l as usize, &pooled[l as usize * length..]);
                for k in 0..clusters {
                    let exposure = block(self.blocks, k, l)[0];
                    // Rare columns lean on the average, or they would capture the direction.
                    let fine = ratio(2.0 * self.detail, means[k] + exposure / self.sizes[l]);
                    let coarse = ratio(1.0 - self.detail, exposure);
                    let features = (1..statistics).map(|s| s * clusters + k);
                    for (direction, at) in direction.iter_mut().zip(features.clone()) {
                        *direction = fine * column[at] + coarse * pooled[at];
                    }
                    self.metric.whiten(k, l, &mut direction);
                    column[k] = 0.0;
                    for (&direction, at) in direction.iter().zip(features) {
                        column[at] = direction;
                        column[k] -= direction * means[at];
                    }
                }
            }
        });
    }
}

/// Scales each cluster's direction so that single precision holds it, or to zero if not `allowed`.
fn normalised(mut weights: Vec<Array3<f64>>, allowed: &[bool]) -> Linear {
    let clusters = allowed.len();
    let mut norms = vec![0.0; clusters];
    for line in weights.iter().flat_map(|w| w.as_slice().expect("standard").chunks_exact(clusters))
    {
        norms.iter_mut().zip(line).for_each(|(norm, weight)| *norm += weight.abs());
    }
    norms.iter_mut().zip(allowed).for_each(|(norm, &allowed)| *norm = ratio(allowed.into(), *norm));
    for line in weights
        .iter_mut()
        .flat_map(|w| w.as_slice_mut().expect("standard").chunks_exact_mut(clusters))
    {
        line.iter_mut().zip(&norms).for_each(|(weight, scale)| *weight *= scale);
    }
    Linear { weights, bias: Array1::zeros(clusters) }
}

impl Engine<'_> {
    /// Splits every row cluster along its leading direction, at the mean.
    pub fn split_rows(&self, state: &State, split: Split) -> Result<State> {
        let metrics = Metric::of_tables(self.model, state).into_iter().enumerate();
        let searches: Vec<_> = metrics
            .map(|(table, metric)| RowDirection::new(metric, state, table, split.detail))
            .collect();
        let allowed = allowed(&state.totals.sizes, split.most);
        let advance = |mut totals: Vec<Array3<f64>>| {
            searches.iter().zip(&mut totals).for_each(|(search, totals)| search.advance(totals));
            Arc::new(normalised(totals, &allowed))
        };
        let mut generator = stream(split.seed, 0);
        let mut direction =
            advance(searches.iter().map(|search| search.noise(&mut generator)).collect());
        let rule = self.source.pinned(&state.rule)?;
        for _ in (0..split.iterations).take_while(|_| !self.control.out_of_time()) {
            direction = advance(self.sweep(&rule.then(Stage::Project(direction)))?.tables);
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
