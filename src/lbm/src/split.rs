//! Splitting clusters in two: along the leading direction of their residuals, or at random.
//!
//! The direction is the first singular vector of a cluster's residuals, whitened by its blocks'
//! covariance. Power iteration finds it for all clusters of an axis at once.

use std::sync::Arc;

use matrix::random::{Generator, stream};
use matrix::{Result, parallel, vectorised};
use ndarray::{Array1, Array3, Axis};
use rand::RngExt;

use crate::engine::{Engine, State};
use crate::family::{Estimate, Family};
use crate::model::{Model, block};
use crate::rule::{Linear, Stage};

/// How to split the row clusters.
#[derive(Clone, Copy)]
pub struct Split {
    /// The weight of what single columns show, from 0 to 1. Sums over column clusters are far
    /// less noisy, but blind to structure that needs columns to be split as well.
    pub detail: f64,
    pub iterations: usize,
    pub seed: u64,
    /// The most clusters to end with.
    pub most: usize,
}

/// The covariance of the cells in each block of one table.
struct Metric<'a> {
    family: &'a dyn Family,
    parameters: Array3<f64>,
    pooled: Vec<f64>,
}

impl<'a> Metric<'a> {
    fn of_tables(model: &'a Model, state: &State) -> Vec<Self> {
        let tables = model.tables.iter().zip(&state.blocks.statistics);
        (tables.zip(model.estimate(&state.blocks, Estimate::Mean).blocks))
            .map(|((table, statistics), parameters)| {
                let mut pooled = vec![0.0; table.family.n_parameters()];
                let all = statistics.sum_axis(Axis(0)).sum_axis(Axis(0)).to_vec();
                table.family.estimate(&all, Estimate::Mean, &mut pooled);
                Self { family: &*table.family, parameters, pooled }
            })
            .collect()
    }

    fn whiten(&self, k: usize, l: usize, residual: &mut [f64]) {
        self.family.whiten(block(&self.parameters, k, l), &self.pooled, residual);
    }
}

/// Whether each cluster may split without there being more than `most`. The largest come first.
fn allowed(sizes: &Array1<f64>, most: usize) -> Vec<bool> {
    let (mut order, mut allowed) = (Vec::from_iter(0..sizes.len()), vec![false; sizes.len()]);
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    order
        .iter()
        .take(most.saturating_sub(sizes.len()))
        .for_each(|&cluster| allowed[cluster] = true);
    allowed
}

fn ratio(amount: f64, per: f64) -> f64 {
    if per > 0.0 { amount / per } else { 0.0 }
}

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
        vectorised!(for ((own, means), &l) in columns.zip(self.labels) {
            let (exposure, features) = own.split_at_mut(clusters);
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
                .zip(&*own)
                .for_each(|(pooled, own)| *pooled += own);
        });
        let grain = 1 + (1 << 13) / length;
        let chunks = totals.chunks_mut(grain * length).zip(means.chunks(grain * length));
        parallel::map(chunks.zip(self.labels.chunks(grain)), |((totals, means), labels)| {
            let mut direction = vec![0.0; statistics - 1];
            let columns = totals.chunks_exact_mut(length).zip(means.chunks_exact(length));
            for ((own, means), &l) in columns.zip(labels) {
                let (l, pooled) = (l as usize, &pooled[l as usize * length..]);
                for k in 0..clusters {
                    let exposure = block(self.blocks, k, l)[0];
                    // Rare columns lean on the average, or they would capture the direction.
                    let fine = ratio(2.0 * self.detail, means[k] + exposure / self.sizes[l]);
                    let coarse = ratio(1.0 - self.detail, exposure);
                    let features = (1..statistics).map(|s| s * clusters + k);
                    for (direction, at) in direction.iter_mut().zip(features.clone()) {
                        *direction = fine * own[at] + coarse * pooled[at];
                    }
                    self.metric.whiten(k, l, &mut direction);
                    own[k] = 0.0;
                    for (&direction, at) in direction.iter().zip(features) {
                        own[at] = direction;
                        own[k] -= direction * means[at];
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
        let bisect = Stage::Bisect(direction);
        let totals = Arc::new(self.sweep(&rule.then(bisect.clone()))?);
        Ok(self.model.state(state.rule.then(bisect), totals, state.columns.clone()))
    }

    /// Splits column clusters along their leading directions, up to the `most` for each table.
    pub fn split_columns(&self, state: &State, most: &[usize], seed: u64) -> State {
        let (metrics, mut columns) = (Metric::of_tables(self.model, state), state.columns.clone());
        for (table, &most) in most.iter().enumerate() {
            let allowed = allowed(&state.blocks.sizes[1 + table], most);
            let mut members = vec![Vec::new(); state.blocks.sizes[1 + table].len()];
            columns[table].iter().enumerate().for_each(|(j, &l)| members[l as usize].push(j));
            let sides = parallel::map(members.iter().enumerate(), |(l, members)| {
                if !allowed[l] {
                    return vec![false; members.len()];
                }
                let cluster = ColumnCluster::new(state, table, l, members);
                cluster
                    .sides(&metrics[table], &mut stream(seed, (l * columns.len() + table) as u64))
            });
            for (&column, side) in members.iter().flatten().zip(sides.into_iter().flatten()) {
                columns[table][column] = 2 * columns[table][column] + u32::from(side);
            }
        }
        self.model.state(state.rule.clone(), state.totals.clone(), columns)
    }

    /// Sends a random half of one cluster to a new one.
    pub fn split_at_random(
        &self,
        state: &State,
        axis: usize,
        cluster: u32,
        seed: u64,
    ) -> Result<State> {
        let count = state.blocks.sizes[axis].len() as u32;
        let mut columns = state.columns.clone();
        if axis == 0 {
            let new =
                (0..2 * count).map(|half| if half == 2 * cluster + 1 { count } else { half / 2 });
            let rule = state.rule.then(Stage::Toss(seed)).then(Stage::Relabel(new.collect()));
            return self.state(rule, columns);
        }
        let mut generator = stream(seed, 0);
        let leaving = columns[axis - 1].iter_mut().filter(|l| **l == cluster && generator.random());
        leaving.for_each(|label| *label = count);
        Ok(self.model.state(state.rule.clone(), state.totals.clone(), columns))
    }
}

/// The columns of one cluster, as residuals from its blocks.
struct ColumnCluster {
    label: usize,
    /// By member, row cluster and feature.
    residuals: Array3<f64>,
    /// By member.
    exposures: Vec<f64>,
    /// By row cluster.
    block_exposures: Vec<f64>,
}

impl ColumnCluster {
    const ITERATIONS: usize = 6;

    fn new(state: &State, table: usize, label: usize, members: &[usize]) -> Self {
        let (totals, blocks) = (&state.totals.tables[table], &state.blocks.statistics[table]);
        let (_, statistics, clusters) = totals.dim();
        let mean = |k, s| ratio(blocks[[k, label, s]], blocks[[k, label, 0]]);
        let means = ndarray::Array2::from_shape_fn((clusters, statistics), |(k, s)| mean(k, s));
        let residual = |j, k, s| totals[[j, s, k]] - means[[k, s]] * totals[[j, 0, k]];
        Self {
            label,
            residuals: Array3::from_shape_fn(
                (members.len(), clusters, statistics - 1),
                |(m, k, f)| residual(members[m], k, 1 + f),
            ),
            exposures: members
                .iter()
                .map(|&j| (0..clusters).map(|k| totals[[j, 0, k]]).sum())
                .collect(),
            block_exposures: (0..clusters).map(|k| blocks[[k, label, 0]]).collect(),
        }
    }

    /// Which half each member goes to.
    fn sides(&self, metric: &Metric<'_>, generator: &mut Generator) -> Vec<bool> {
        let (members, clusters, features) = self.residuals.dim();
        let residuals = self.residuals.view().into_shape_with_order((members, clusters * features));
        let residuals = residuals.expect("standard layout");
        let mut positions: Vec<f64> =
            (0..members).map(|_| generator.random::<f64>() - 0.5).collect();
        for _ in (0..Self::ITERATIONS).filter(|_| features > 0) {
            let lines =
                || residuals.as_slice().expect("standard").chunks_exact(clusters * features);
            let mut direction = vec![0.0; clusters * features];
            for (line, position) in lines().zip(&positions) {
                direction.iter_mut().zip(line).for_each(|(d, residual)| *d += position * residual);
            }
            for (k, direction) in direction.chunks_exact_mut(features).enumerate() {
                metric.whiten(k, self.label, direction);
                direction.iter_mut().for_each(|d| *d = ratio(*d, self.block_exposures[k]));
            }
            let norm: f64 = direction.iter().map(|d| d.abs()).sum();
            for ((position, line), exposure) in
                positions.iter_mut().zip(lines()).zip(&self.exposures)
            {
                *position =
                    ratio(line.iter().zip(&direction).map(|(r, d)| r * d).sum(), exposure * norm);
            }
        }
        let cut = two_means_cut(&positions, &self.exposures);
        positions.iter().map(|&position| position > cut).collect()
    }
}

/// The point halfway between the centres of a weighted 2-means of centred positions.
fn two_means_cut(positions: &[f64], weights: &[f64]) -> f64 {
    (0..4).fold(0.0, |cut, _| {
        let mut sides = [[0.0; 2]; 2];
        for (&position, weight) in positions.iter().zip(weights) {
            let [moment, mass] = &mut sides[usize::from(position > cut)];
            *moment += weight * position;
            *mass += weight;
        }
        sides.iter().map(|&[moment, mass]| 0.5 * ratio(moment, mass)).sum()
    })
}
