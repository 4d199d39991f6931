//! Wyse, Friel and Latouche's search: one item at a time moves to where the exact ICL is highest.
//!
//! It is sequential, and holds every row's statistics by column cluster in memory.

use matrix::random::{Generator, stream};
use matrix::{Result, vectorised};
use ndarray::{Array3, ArrayView2, s};
use rand::seq::SliceRandom;

use crate::by_column::add_scaled;
use crate::engine::{Engine, State};
use crate::family::Family;
use crate::rule::{Stage, count_clusters};

/// The items of one axis, in the blocks of one table.
struct Items<'a> {
    family: &'a dyn Family,
    /// By item, statistic and cluster of the table's other axis.
    statistics: Array3<f64>,
}

/// The blocks of one table, as its items move between clusters.
struct Tally<'a> {
    items: &'a Items<'a>,
    /// By statistic, cluster, and cluster of the other axis.
    sums: Vec<f64>,
    trial: Vec<f64>,
    marginals: Vec<f64>,
}

impl<'a> Tally<'a> {
    fn new(items: &'a Items<'a>, labels: &[u32], count: usize) -> Self {
        let (_, statistics, across) = items.statistics.dim();
        let (sums, marginals) = (vec![0.0; statistics * count * across], vec![0.0; count * across]);
        let mut tally = Self { items, trial: sums.clone(), sums, marginals };
        labels.iter().enumerate().for_each(|(item, &label)| tally.add(item, label as usize, 1.0));
        tally
    }

    fn lines(&self, item: usize) -> std::slice::ChunksExact<'a, f64> {
        let (_, statistics, across) = self.items.statistics.dim();
        let all = self.items.statistics.as_slice().expect("standard layout");
        all[item * statistics * across..][..statistics * across].chunks_exact(across)
    }

    fn add(&mut self, item: usize, cluster: usize, sign: f64) {
        for (line, sums) in self.lines(item).zip(self.sums.chunks_exact_mut(self.marginals.len())) {
            add_scaled(&mut sums[cluster * line.len()..], sign, line);
        }
    }

    /// Adds to each cluster's term its blocks' marginals, with the item times that cluster's sign.
    fn add_terms(&mut self, item: usize, sign: impl Fn(usize) -> f64, terms: &mut [f64]) {
        let (lines, across) = (self.lines(item), self.items.statistics.dim().2);
        self.trial.copy_from_slice(&self.sums);
        vectorised!(for (line, trial) in
            lines.zip(self.trial.chunks_exact_mut(self.marginals.len()))
        {
            for (cluster, trial) in trial.chunks_exact_mut(across).enumerate() {
                add_scaled(trial, sign(cluster), line);
            }
        });
        self.items.family.log_marginals(&self.trial, &mut self.marginals);
        let of_clusters = self.marginals.chunks_exact(across).map(|line| line.iter().sum::<f64>());
        terms.iter_mut().zip(of_clusters).for_each(|(term, marginals)| *term += marginals);
    }
}

/// Gains under this are rounding.
const LEAST_GAIN: f64 = 1e-6;

impl Engine<'_> {
    /// Moves rows and columns until none gains. Clusters may empty, down to `floor` on each axis.
    pub fn move_greedily(
        &self,
        start: &State,
        floor: &[usize],
        sweeps: usize,
        seed: u64,
    ) -> Result<State> {
        let (mut state, mut generator) = (start.clone(), stream(seed, 0));
        let mut rows = self.source.labels(&state.rule)?;
        for _ in (0..sweeps).take_while(|_| !self.control.out_of_time()) {
            let mut moved =
                self.move_items(0, &self.row_items(&state)?, &mut rows, floor[0], &mut generator)?;
            if moved {
                state = self.state(Stage::Given(rows.as_slice().into()).into(), state.columns)?;
                rows = self.source.labels(&state.rule)?;
            }
            let mut columns = state.columns.clone();
            for (table, labels) in columns.iter_mut().enumerate() {
                let (axis, items) = (1 + table, [self.column_items(&state, table)]);
                moved |= self.move_items(axis, &items, labels, floor[axis], &mut generator)?;
            }
            if !moved {
                break;
            }
            state = self.model.state(state.rule, state.totals, columns);
        }
        Ok(state)
    }

    fn row_items(&self, state: &State) -> Result<Vec<Items<'_>>> {
        let (sums, mut start) = (self.source.scores(&self.model.row_sums(&state.columns))?, 0);
        let items = self.model.tables.iter().zip(&state.blocks.sizes[1..]).map(|(table, sizes)| {
            let shape = (sums.nrows(), table.n_statistics(), sizes.len());
            let sums: ArrayView2<'_, f32> = sums.slice(s![.., start..]);
            start += shape.1 * shape.2;
            let statistics =
                Array3::from_shape_fn(shape, |(i, s, l)| sums[[i, l * shape.1 + s]].into());
            Items { family: &*table.family, statistics }
        });
        Ok(items.collect())
    }

    fn column_items(&self, state: &State, at: usize) -> Items<'_> {
        let table = &self.model.tables[at];
        Items { family: &*table.family, statistics: state.totals.tables[at].to_totals(table) }
    }

    /// Offers each item of an axis its best move, in random order, and says whether any moved.
    fn move_items(
        &self,
        axis: usize,
        tables: &[Items<'_>],
        labels: &mut [u32],
        floor: usize,
        generator: &mut Generator,
    ) -> Result<bool> {
        let mut count = count_clusters(labels);
        let mut tallies: Vec<_> =
            tables.iter().map(|items| Tally::new(items, labels, count)).collect();
        let mut sizes = vec![0; count];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        // The cells' part of the ICL in each cluster: as it is, and if the item joined or left it.
        let (mut terms, mut changed) = (vec![0.0; count], vec![0.0; count]);
        tallies.iter_mut().for_each(|tally| tally.add_terms(0, |_| 0.0, &mut terms));
        let growth = |size: usize| (size as f64 + self.model.proportion_prior).ln();
        let growths: Vec<_> = (0..=labels.len()).map(growth).collect();
        let (mut order, mut moved) = (Vec::from_iter(0..labels.len()), false);
        order.shuffle(generator);
        for item in order.into_iter().take_while(|_| !self.control.out_of_time()) {
            self.control.check()?;
            let from = labels[item] as usize;
            let empties = sizes[from] == 1;
            if count == 1 || self.model.known[axis].holds(item) || (empties && count <= floor) {
                continue;
            }
            changed.fill(0.0);
            let sign = |cluster| if cluster == from { -1.0 } else { 1.0 };
            tallies.iter_mut().for_each(|tally| tally.add_terms(item, sign, &mut changed));
            let count_term = |count| self.model.count_term(count, labels.len() as f64);
            let rest =
                if empties { count_term(count - 1) - count_term(count) } else { changed[from] };
            let leaving = rest - terms[from] - growths[sizes[from] - 1];
            let others = (0..sizes.len()).filter(|&to| to != from && sizes[to] > 0);
            let offers = others.map(|to| (to, changed[to] - terms[to] + growths[sizes[to]]));
            let (to, joining) = offers.max_by(|a, b| a.1.total_cmp(&b.1)).expect("another cluster");
            if leaving + joining > LEAST_GAIN {
                for cluster in [from, to] {
                    tallies.iter_mut().for_each(|tally| tally.add(item, cluster, sign(cluster)));
                    terms[cluster] = changed[cluster];
                }
                (sizes[from], sizes[to]) = (sizes[from] - 1, sizes[to] + 1);
                (labels[item], count, moved) = (to as u32, count - usize::from(empties), true);
            }
        }
        Ok(moved)
    }
}
