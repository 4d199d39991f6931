//! Greedy merging of clusters by the exact change in ICL. It needs only the block statistics.

use matrix::{Control, Result, parallel};
use ndarray::{Array1, Array2, Axis};

use crate::engine::State;
use crate::model::{Blocks, Model, block};

/// Cluster `second` joins cluster `first`, the lower number. Clusters keep their numbers.
pub struct Merge {
    pub axis: usize,
    pub first: usize,
    pub second: usize,
    /// The change in ICL.
    pub gain: f64,
}

/// How many merges are tried past the best point so far.
const LOOK_AHEAD: usize = 12;

struct Merger<'a> {
    model: &'a Model,
    bounds: &'a [(usize, usize)],
    control: &'a Control,
    /// 1 if `log p(labels)` counts in the gains, as it does in the ICL, and else 0.
    label_weight: f64,
    blocks: Blocks,
    /// For each axis, the clusters that are left.
    alive: Vec<Vec<usize>>,
    /// For each table, each block's log marginal likelihood.
    marginals: Vec<Array2<f64>>,
    /// For each axis and pair `first < second`, the gain of merging, less the count's term.
    gains: Vec<Array2<f64>>,
}

impl Model {
    /// The best run of merges that brings each axis within its `(lowest, highest)` bounds.
    ///
    /// Each merge is the best on any axis. Merges that lower the ICL are tried too, and kept if
    /// later ones repay them: a chance split of rows and one of columns can prop each other up.
    pub fn merges(
        &self,
        blocks: &Blocks,
        bounds: &[(usize, usize)],
        control: &Control,
    ) -> Result<Vec<Merge>> {
        Merger::new(self, blocks, bounds, true, control).run()
    }

    /// `state` after [`Self::merges`].
    pub fn contract(
        &self,
        state: &State,
        bounds: &[(usize, usize)],
        control: &Control,
    ) -> Result<State> {
        let merges = self.merges(&state.blocks, bounds, control)?;
        Ok(self.relabel(state, &new_numbers(&state.blocks, &merges)))
    }

    /// New numbers that bring each axis down to its count, at the least cost to the cells alone.
    pub(crate) fn merge_shares(
        &self,
        blocks: &Blocks,
        counts: &[usize],
        control: &Control,
    ) -> Result<Vec<Vec<u32>>> {
        let bounds: Vec<_> = counts.iter().map(|&count| (count, count)).collect();
        Ok(new_numbers(blocks, &Merger::new(self, blocks, &bounds, false, control).run()?))
    }
}

/// For each axis, each cluster's number once the merges are made and the gaps closed.
fn new_numbers(blocks: &Blocks, merges: &[Merge]) -> Vec<Vec<u32>> {
    let mut new: Vec<Vec<u32>> =
        blocks.counts().iter().map(|&count| (0..count as u32).collect()).collect();
    for &Merge { axis, first, second, .. } in merges {
        new[axis].iter_mut().filter(|k| **k == second as u32).for_each(|k| *k = first as u32);
    }
    for new in &mut new {
        let kept: Vec<u32> = (0..new.len() as u32).filter(|&k| new[k as usize] == k).collect();
        new.iter_mut().for_each(|k| *k = kept.partition_point(|kept| kept < k) as u32);
    }
    new
}

impl<'a> Merger<'a> {
    fn new(
        model: &'a Model,
        blocks: &Blocks,
        bounds: &'a [(usize, usize)],
        with_labels: bool,
        control: &'a Control,
    ) -> Self {
        let counts = blocks.counts();
        let marginals = model.tables.iter().zip(&blocks.statistics).map(|(table, statistics)| {
            let (rows, columns, _) = statistics.dim();
            Array2::from_shape_fn((rows, columns), |(k, l)| {
                table.family.log_marginal(block(statistics, k, l))
            })
        });
        let mut merger = Self {
            model,
            bounds,
            control,
            label_weight: f64::from(with_labels),
            blocks: blocks.clone(),
            alive: counts.iter().map(|&count| (0..count).collect()).collect(),
            marginals: marginals.collect(),
            gains: counts.iter().map(|&count| Array2::zeros((count, count))).collect(),
        };
        for axis in 0..counts.len() {
            merger.add_gains(axis, |_| true, |merger, pair, sum| merger.gain(axis, pair, sum));
        }
        merger
    }

    fn run(mut self) -> Result<Vec<Merge>> {
        let (mut merges, mut kept, mut since_kept) = (Vec::new(), 0, 0.0);
        while merges.len() < kept + LOOK_AHEAD {
            self.control.check()?;
            let forced =
                self.alive.iter().zip(self.bounds).any(|(alive, bounds)| alive.len() > bounds.1);
            let Some(merge) = self.best(forced) else { break };
            if !forced && self.control.out_of_time() {
                break;
            }
            self.apply(&merge);
            since_kept += merge.gain;
            merges.push(merge);
            if forced || since_kept > 0.0 {
                (kept, since_kept) = (merges.len(), 0.0);
            }
        }
        merges.truncate(kept);
        Ok(merges)
    }

    /// Adds `gain` to the gains of the chosen pairs of an axis.
    fn add_gains(
        &mut self,
        axis: usize,
        chosen: impl Fn([usize; 2]) -> bool,
        gain: impl Fn(&Self, [usize; 2], &mut Vec<f64>) -> f64 + Sync,
    ) {
        let pairs: Vec<_> = self.pairs(axis).filter(|&pair| chosen(pair)).collect();
        let gains = parallel::map(pairs.chunks(256), |pairs| {
            let mut sum = Vec::new();
            let gain =
                |&pair| if self.control.check().is_ok() { gain(self, pair, &mut sum) } else { 0.0 };
            pairs.iter().map(gain).collect::<Vec<_>>()
        });
        pairs
            .iter()
            .zip(gains.iter().flatten())
            .for_each(|(&pair, gain)| self.gains[axis][pair] += gain);
    }

    /// The pairs that could merge: none at the lowest count, and none of two known clusters.
    fn pairs(&self, axis: usize) -> impl Iterator<Item = [usize; 2]> {
        let alive = &self.alive[axis];
        let firsts = alive.iter().enumerate().filter(move |_| alive.len() > self.bounds[axis].0);
        // Known clusters come first, and are all alive.
        let known = self.model.known[axis].count.min(alive.len());
        firsts.flat_map(move |(at, &first)| {
            alive[known.max(at + 1)..].iter().map(move |&second| [first, second])
        })
    }

    /// The tables that an axis runs through, each with its other axis.
    fn crossings(&self, axis: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let tables = if axis == 0 { 0..self.model.tables.len() } else { axis - 1..axis };
        tables.map(move |table| (table, if axis == 0 { 1 + table } else { 0 }))
    }

    fn gain(&self, axis: usize, pair: [usize; 2], sum: &mut Vec<f64>) -> f64 {
        let [first, second] = pair.map(|cluster| self.blocks.sizes[axis][cluster]);
        let size_term = |size| self.label_weight * self.model.size_term(size);
        let mut gain = size_term(first + second) - size_term(first) - size_term(second);
        for (table, other) in self.crossings(axis) {
            for &across in &self.alive[other] {
                gain += self.block_gain(table, axis, pair, across, sum);
            }
        }
        gain
    }

    /// The gain of joining the two blocks in which a pair meets one cluster of the other axis.
    fn block_gain(
        &self,
        table: usize,
        axis: usize,
        pair: [usize; 2],
        across: usize,
        sum: &mut Vec<f64>,
    ) -> f64 {
        let [first, second] =
            pair.map(|cluster| if axis == 0 { (cluster, across) } else { (across, cluster) });
        let statistics = |(k, l)| block(&self.blocks.statistics[table], k, l);
        sum.clear();
        sum.extend(statistics(first).iter().zip(statistics(second)).map(|(a, b)| a + b));
        let apart = self.marginals[table][first] + self.marginals[table][second];
        self.model.tables[table].family.log_marginal(sum) - apart
    }

    fn best(&self, forced: bool) -> Option<Merge> {
        let candidates = self.bounds.iter().enumerate().filter_map(|(axis, &(_, highest))| {
            let (count, gains) = (self.alive[axis].len(), &self.gains[axis]);
            let [first, second] =
                self.pairs(axis).max_by(|&a, &b| gains[a].total_cmp(&gains[b]))?;
            let count_term = |count| {
                self.label_weight * self.model.count_term(count, self.blocks.sizes[axis].sum())
            };
            let gain = gains[[first, second]] + count_term(count - 1) - count_term(count);
            (count > highest || gain > 0.0 || !forced).then_some(Merge {
                axis,
                first,
                second,
                gain,
            })
        });
        candidates.max_by(|a, b| a.gain.total_cmp(&b.gain))
    }

    fn apply(&mut self, &Merge { axis, first, second, .. }: &Merge) {
        self.alive[axis].retain(|&cluster| cluster != second);
        let sizes: &mut Array1<f64> = &mut self.blocks.sizes[axis];
        sizes[first] += std::mem::take(&mut sizes[second]);
        for (table, other) in self.crossings(axis) {
            self.add_gains(
                other,
                |_| true,
                |merger, pair, sum| {
                    -[first, second]
                        .map(|across| merger.block_gain(table, other, pair, across, sum))
                        .iter()
                        .sum::<f64>()
                },
            );
            let (statistics, along) = (&mut self.blocks.statistics[table], Axis(axis.min(1)));
            let joining = statistics.index_axis(along, second).to_owned();
            statistics.index_axis_mut(along, first).scaled_add(1.0, &joining);
            for &across in &self.alive[other] {
                let (k, l) = if axis == 0 { (first, across) } else { (across, first) };
                self.marginals[table][[k, l]] =
                    self.model.tables[table].family.log_marginal(block(statistics, k, l));
            }
            self.add_gains(
                other,
                |_| true,
                |merger, pair, sum| merger.block_gain(table, other, pair, first, sum),
            );
        }
        self.gains[axis].row_mut(first).fill(0.0);
        self.gains[axis].column_mut(first).fill(0.0);
        self.add_gains(
            axis,
            |pair| pair.contains(&first),
            |merger, pair, sum| merger.gain(axis, pair, sum),
        );
    }
}
