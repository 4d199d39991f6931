//! Splitting clusters in two: along the leading direction of their residuals, or at random.
//!
//! The direction is the first singular vector of a cluster's residuals, whitened by its blocks'
//! covariance. Power iteration finds it for all clusters of an axis at once.

mod columns;
mod rows;

use matrix::Result;
use matrix::random::stream;
use ndarray::{Array1, Axis};
use rand::RngExt;

use crate::by_column::{Number, ratio};
use crate::columns::ByCluster;
use crate::engine::{Engine, State};
use crate::family::{Estimate, Family};
use crate::model::Model;
use crate::rule::Stage;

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

/// The blocks of one table, as lines of row clusters for each column cluster.
struct Metric<'a> {
    family: &'a dyn Family,
    line: usize,
    exposures: ByCluster,
    /// Of each feature, per unit of exposure.
    means: ByCluster,
    parameters: ByCluster,
    /// The parameters of the whole table.
    pooled: Vec<f64>,
}

impl<'a> Metric<'a> {
    fn of_tables(model: &'a Model, state: &State) -> Vec<Self> {
        let tables = model.tables.iter().zip(&state.blocks.statistics);
        (tables.zip(model.estimate(&state.blocks, Estimate::Mean).blocks))
            .map(|((table, statistics), parameters)| {
                let (family, (rows, columns, _)) = (&*table.family, statistics.dim());
                let (mut pooled, line) = (vec![0.0; family.n_parameters()], f64::line(rows));
                let all = statistics.sum_axis(Axis(0)).sum_axis(Axis(0)).to_vec();
                family.estimate(&all, Estimate::Mean, &mut pooled);
                let lines = |count: usize, value: &dyn Fn(usize, usize, usize) -> f64| {
                    let mut lines = ByCluster::zeros(columns, count * line);
                    for (l, at) in
                        (0..columns).flat_map(|l| (0..count * line).map(move |at| (l, at)))
                    {
                        lines.line_mut(l)[at] = value(at % line, l, at / line);
                    }
                    lines
                };
                // The padding has no exposure, and parameters that keep its arithmetic finite.
                let total = |k, l, s| statistics.get([k, l, s]).map_or(0.0, |&total| total);
                let exposures = lines(1, &total);
                let means = lines(family.n_features(), &|k, l, f| {
                    ratio(total(k, l, 1 + f), total(k, l, 0))
                });
                let parameters = lines(pooled.len(), &|k, l, p| {
                    *parameters.get([k, l, p]).unwrap_or(&pooled[p])
                });
                Self { family, line, exposures, means, parameters, pooled }
            })
            .collect()
    }

    /// Whitens a line of residuals for each feature, in the blocks of column cluster `l`.
    fn whiten(&self, l: usize, residuals: &mut [f64]) {
        let parameters = &self.parameters.line(l)[..self.pooled.len() * self.line];
        self.family.whiten(parameters, &self.pooled, residuals);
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

impl Engine<'_> {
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
