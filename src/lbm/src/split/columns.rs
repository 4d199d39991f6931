//! Splitting column clusters, from the totals alone.

use matrix::parallel;
use matrix::random::{Generator, stream};
use ndarray::Array3;
use rand::RngExt;

use super::{Metric, allowed, ratio};
use crate::engine::State;
use crate::model::Model;

impl Model {
    /// Splits column clusters along their leading directions, up to the `most` for each table.
    pub fn split_columns(&self, state: &State, most: &[usize], seed: u64) -> State {
        let (metrics, mut columns) = (Metric::of_tables(self, state), state.columns.clone());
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
                columns[table][column] += u32::from(side) * members.len() as u32;
            }
        }
        self.state(state.rule.clone(), state.totals.clone(), columns)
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
