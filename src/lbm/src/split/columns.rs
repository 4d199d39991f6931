//! Splitting column clusters, from the totals alone.

use matrix::random::{Generator, stream};
use matrix::simd::{sum, sum_pairs};
use matrix::{parallel, vectorised};
use rand::RngExt;

use super::{Metric, allowed};
use crate::by_column::{ByColumn, add_scaled, ratio};
use crate::engine::State;
use crate::model::Model;
use crate::table::Table;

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
                let (totals, metric) = (&state.totals.tables[table], &metrics[table]);
                let mut generator = stream(seed, (l * columns.len() + table) as u64);
                ColumnCluster::new(&self.tables[table], totals, metric, l, members)
                    .sides(&mut generator)
            });
            for (&column, side) in members.iter().flatten().zip(sides.into_iter().flatten()) {
                columns[table][column] += u32::from(side) * members.len() as u32;
            }
        }
        self.state(state.rule.clone(), state.totals.clone(), columns)
    }
}

/// The columns of one cluster, as residuals from its blocks.
struct ColumnCluster<'a> {
    metric: &'a Metric<'a>,
    label: usize,
    /// For each member, a line of row clusters for each feature.
    residuals: Vec<f64>,
    /// By member.
    exposures: Vec<f64>,
}

impl<'a> ColumnCluster<'a> {
    const ITERATIONS: usize = 6;

    fn new(
        table: &Table,
        totals: &ByColumn<f64>,
        metric: &'a Metric<'a>,
        label: usize,
        members: &[usize],
    ) -> Self {
        let means = metric.means.line(label);
        let mut residuals = Vec::with_capacity(members.len() * means.len());
        let mut exposures = Vec::with_capacity(members.len());
        vectorised!(for &j in members {
            let ((exposure, features), scale) = (totals.parts(j), totals.exposure_scale(table, j));
            for (feature, means) in
                features.chunks_exact(totals.line).zip(means.chunks(totals.line))
            {
                let terms = feature.iter().zip(means).zip(exposure);
                residuals.extend(terms.map(|((total, mean), e)| total - mean * scale * e));
            }
            exposures.push(scale * exposure.iter().sum::<f64>());
        });
        Self { metric, label, residuals, exposures }
    }

    /// Which half each member goes to.
    fn sides(&self, generator: &mut Generator) -> Vec<bool> {
        let length = self.residuals.len() / self.exposures.len();
        let mut positions: Vec<f64> =
            self.exposures.iter().map(|_| generator.random::<f64>() - 0.5).collect();
        let of_blocks = &self.metric.exposures.line(self.label)[..self.metric.line];
        vectorised!(for _ in (0..Self::ITERATIONS).filter(|_| length > 0) {
            let mut direction = vec![0.0; length];
            for (line, &position) in self.residuals.chunks_exact(length).zip(&positions) {
                add_scaled(&mut direction, position, line);
            }
            self.metric.whiten(self.label, &mut direction);
            direction
                .iter_mut()
                .zip(of_blocks.iter().cycle())
                .for_each(|(d, &e)| *d = ratio(*d, e));
            let (norm, lines) = (sum(&direction, f64::abs), self.residuals.chunks_exact(length));
            for ((position, line), exposure) in positions.iter_mut().zip(lines).zip(&self.exposures)
            {
                *position = ratio(sum_pairs(line, &direction, |r, d| r * d), exposure * norm);
            }
        });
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
