//! Wyse, Friel and Latouche's search: one item at a time moves to where the exact ICL is highest.
//!
//! It is sequential, and holds every row's statistics by column cluster in memory.

use std::ops::Range;

use matrix::Result;
use matrix::random::{Generator, stream};
use ndarray::Array2;
use rand::seq::SliceRandom;

use crate::engine::{Engine, State};
use crate::family::Family;
use crate::known::Known;
use crate::rule::{Stage, count_clusters};

/// The items of one axis, each with its statistics in the blocks that cross the axis.
struct Items<'a> {
    statistics: Array2<f64>,
    /// Each block's family and place in a line of statistics.
    blocks: Vec<(&'a dyn Family, Range<usize>)>,
    known: &'a Known,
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
                self.move_items(&self.row_items(&state)?, &mut rows, floor[0], &mut generator)?;
            if moved {
                state = self.state(Stage::Given(rows.as_slice().into()).into(), state.columns)?;
                rows = self.source.labels(&state.rule)?;
            }
            let mut columns = state.columns.clone();
            for (table, labels) in columns.iter_mut().enumerate() {
                let items = self.column_items(&state, table);
                moved |= self.move_items(&items, labels, floor[1 + table], &mut generator)?;
            }
            if !moved {
                break;
            }
            state = self.model.state(state.rule, state.totals, columns);
        }
        Ok(state)
    }

    fn row_items(&self, state: &State) -> Result<Items<'_>> {
        let (mut blocks, mut start) = (Vec::new(), 0);
        for (table, sizes) in self.model.tables.iter().zip(&state.blocks.sizes[1..]) {
            for _ in 0..sizes.len() {
                blocks.push((&*table.family, start..start + table.n_statistics()));
                start += table.n_statistics();
            }
        }
        let sums = self.source.scores(&self.model.row_sums(&state.columns))?;
        Ok(Items { statistics: sums.mapv(f64::from), blocks, known: &self.model.known[0] })
    }

    fn column_items(&self, state: &State, table: usize) -> Items<'_> {
        let totals = state.totals.tables[table].to_totals(&self.model.tables[table]);
        let family = &*self.model.tables[table].family;
        let (width, length, clusters) = totals.dim();
        Items {
            statistics: Array2::from_shape_fn((width, clusters * length), |(j, at)| {
                totals[[j, at % length, at / length]]
            }),
            blocks: (0..clusters).map(|k| (family, k * length..(k + 1) * length)).collect(),
            known: &self.model.known[1 + table],
        }
    }

    /// Offers each item its best move, in random order, and says whether any moved.
    fn move_items(
        &self,
        items: &Items<'_>,
        labels: &mut [u32],
        floor: usize,
        generator: &mut Generator,
    ) -> Result<bool> {
        let mut count = count_clusters(labels);
        let (mut sizes, mut sums) =
            (vec![0.0; count], Array2::zeros((count, items.statistics.ncols())));
        for (&label, of_item) in labels.iter().zip(items.statistics.outer_iter()) {
            sizes[label as usize] += 1.0;
            sums.row_mut(label as usize).scaled_add(1.0, &of_item);
        }
        // A cluster's part of the ICL if an item joined it (1), left it (-1) or neither (0).
        let mut line = vec![0.0; items.statistics.ncols()];
        let mut term =
            |sums: &Array2<f64>, sizes: &[f64], cluster: usize, item: usize, sign: f64| {
                let (sums, of_item) = (sums.row(cluster), items.statistics.row(item));
                line.iter_mut()
                    .zip(sums)
                    .zip(of_item)
                    .for_each(|((line, sum), of_item)| *line = sum + sign * of_item);
                let blocks =
                    items.blocks.iter().map(|(family, at)| family.log_marginal(&line[at.clone()]));
                let size = sizes[cluster] + sign;
                if size > 0.0 { self.model.size_term(size) + blocks.sum::<f64>() } else { 0.0 }
            };
        let mut terms: Vec<f64> = (0..count).map(|k| term(&sums, &sizes, k, 0, 0.0)).collect();
        let (mut order, mut moved) = (Vec::from_iter(0..labels.len()), false);
        order.shuffle(generator);
        for item in order.into_iter().take_while(|_| !self.control.out_of_time()) {
            self.control.check()?;
            let from = labels[item] as usize;
            let empties = sizes[from] == 1.0;
            if count == 1 || items.known.holds(item) || (empties && count <= floor) {
                continue;
            }
            let left = term(&sums, &sizes, from, item, -1.0);
            let count_term = |count| self.model.count_term(count, labels.len() as f64);
            let leaving = left - terms[from]
                + if empties { count_term(count - 1) - count_term(count) } else { 0.0 };
            let others = (0..sizes.len()).filter(|&to| to != from && sizes[to] > 0.0);
            let offers = others.map(|to| (to, term(&sums, &sizes, to, item, 1.0) - terms[to]));
            let (to, joining) = offers.max_by(|a, b| a.1.total_cmp(&b.1)).expect("another cluster");
            if leaving + joining > LEAST_GAIN {
                for (cluster, sign) in [(from, -1.0), (to, 1.0)] {
                    sizes[cluster] += sign;
                    sums.row_mut(cluster).scaled_add(sign, &items.statistics.row(item));
                }
                (terms[from], terms[to]) = (left, terms[to] + joining);
                (labels[item], count, moved) = (to as u32, count - usize::from(empties), true);
            }
        }
        Ok(moved)
    }
}
