//! Splitting clusters in two: along the leading direction of their residuals, or at random.
//!
//! The direction is the first singular vector of a cluster's residuals, whitened by its blocks'
//! covariance. Power iteration finds it for all clusters of an axis at once.

mod columns;
mod rows;

use matrix::Result;
use matrix::random::stream;
use ndarray::{Array1, Array3, Axis};
use rand::RngExt;

use crate::engine::{Engine, State};
use crate::family::{Estimate, Family};
use crate::model::{Model, block};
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
