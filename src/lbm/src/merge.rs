//! Greedy merging of clusters by the exact change in ICL. It needs only the block statistics.

use std::ops::Range;

use matrix::{Control, Result, parallel, vectorised};
use ndarray::{Array2, Axis};

use crate::engine::State;
use crate::family::Family;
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
    /// For each axis and pair `first < second`, what the cells and sizes gain by a merge.
    gains: Vec<Array2<f64>>,
}

/// The blocks in which one cluster meets the living clusters of another axis.
struct Crossing<'a> {
    family: &'a dyn Family,
    /// A line of blocks for each statistic.
    statistics: Vec<f64>,
    marginals: Vec<f64>,
    /// -1 for blocks that no longer exist, whose gains are taken back, and else 1.
    sign: f64,
}

/// A position among the living clusters, paired with each of some others.
type Pairs = (usize, Range<usize>);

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
        let mut merger = Self {
            model,
            bounds,
            control,
            label_weight: f64::from(with_labels),
            blocks: blocks.clone(),
            alive: counts.iter().map(|&count| (0..count).collect()).collect(),
            gains: counts.iter().map(|&count| Array2::zeros((count, count))).collect(),
        };
        for (axis, &count) in counts.iter().enumerate() {
            merger.find_gains(axis, &all_pairs(count));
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

    /// The pairs that could merge: none at the lowest count, and none of two known clusters.
    fn pairs(&self, axis: usize) -> impl Iterator<Item = [usize; 2]> {
        let alive = &self.alive[axis];
        let firsts = alive.iter().enumerate().filter(move |_| self.can_merge(axis));
        // Known clusters come first, and are all alive.
        let known = self.model.known[axis].count.min(alive.len());
        firsts.flat_map(move |(at, &first)| {
            alive[known.max(at + 1)..].iter().map(move |&second| [first, second])
        })
    }

    /// The tables that an axis runs through, each with its other axis.
    fn tables(&self, axis: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let tables = if axis == 0 { 0..self.model.tables.len() } else { axis - 1..axis };
        tables.map(move |table| (table, if axis == 0 { 1 + table } else { 0 }))
    }

    fn crossing(&self, table: usize, axis: usize, across: usize, sign: f64) -> Crossing<'a> {
        let (family, alive) = (&*self.model.tables[table].family, &self.alive[axis]);
        let mut statistics = vec![0.0; (1 + family.n_features()) * alive.len()];
        for (at, &cluster) in alive.iter().enumerate() {
            let (k, l) = if axis == 0 { (cluster, across) } else { (across, cluster) };
            for (s, &total) in block(&self.blocks.statistics[table], k, l).iter().enumerate() {
                statistics[s * alive.len() + at] = total;
            }
        }
        let mut marginals = vec![0.0; alive.len()];
        family.log_marginals(&statistics, &mut marginals);
        Crossing { family, statistics, marginals, sign }
    }

    fn can_merge(&self, axis: usize) -> bool {
        self.alive[axis].len() > self.bounds[axis].0
    }

    /// Works out the gains of these pairs afresh.
    fn find_gains(&mut self, axis: usize, pairs: &[Pairs]) {
        if !self.can_merge(axis) {
            return;
        }
        let (alive, sizes) = (&self.alive[axis], &self.blocks.sizes[axis]);
        let size_term = |size| self.label_weight * self.model.size_term(size);
        let apart: Vec<_> = sizes.iter().map(|&size| size_term(size)).collect();
        for [a, b] in each_pair(pairs, alive) {
            self.gains[axis][[a, b]] = size_term(sizes[a] + sizes[b]) - apart[a] - apart[b];
        }
        let crossings = self.tables(axis).flat_map(|(table, other)| {
            self.alive[other].iter().map(move |&across| (table, across))
        });
        let crossings = crossings.map(|(table, across)| self.crossing(table, axis, across, 1.0));
        self.add_gains(axis, pairs, &crossings.collect::<Vec<_>>());
    }

    /// Adds to the gains of these pairs what they gain in these blocks.
    fn add_gains(&mut self, axis: usize, pairs: &[Pairs], crossings: &[Crossing<'_>]) {
        let tasks = pairs.chunks(1 + 4096 / (self.alive[axis].len() * crossings.len().min(8)));
        let gains = parallel::map(tasks, |pairs| {
            let count = pairs.iter().map(|(_, others)| others.len()).sum();
            let (mut gains, mut joint, mut sums) = (vec![0.0; count], vec![0.0; count], Vec::new());
            for crossing in crossings.iter().take_while(|_| self.control.check().is_ok()) {
                let Crossing { family, statistics, marginals, sign } = crossing;
                sums.clear();
                for line in statistics.chunks_exact(marginals.len()).chain([&marginals[..]]) {
                    vectorised!(for (one, others) in pairs {
                        sums.extend(line[others.clone()].iter().map(|other| line[*one] + other));
                    });
                }
                let (statistics, apart) = sums.split_at(sums.len() - count);
                family.log_marginals(statistics, &mut joint);
                let changes = gains.iter_mut().zip(&joint).zip(apart);
                vectorised!(
                    changes.for_each(|((gain, joint), apart)| *gain += sign * (joint - apart))
                );
            }
            gains
        });
        for (pair, gain) in each_pair(pairs, &self.alive[axis]).zip(gains.into_iter().flatten()) {
            self.gains[axis][pair] += gain;
        }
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
        let sizes = &mut self.blocks.sizes[axis];
        sizes[first] += std::mem::take(&mut sizes[second]);
        for (table, other) in self.tables(axis) {
            let [a, b] = [first, second].map(|across| self.crossing(table, other, across, -1.0));
            let (statistics, along) = (&mut self.blocks.statistics[table], Axis(axis.min(1)));
            let joining = statistics.index_axis(along, second).to_owned();
            statistics.index_axis_mut(along, first).scaled_add(1.0, &joining);
            if self.can_merge(other) {
                let crossings = [a, b, self.crossing(table, other, first, 1.0)];
                self.add_gains(other, &all_pairs(self.alive[other].len()), &crossings);
            }
        }
        let (at, count) =
            (self.alive[axis].partition_point(|&k| k < first), self.alive[axis].len());
        self.find_gains(axis, &[(at, 0..at), (at, at + 1..count)]);
    }
}

fn all_pairs(count: usize) -> Vec<Pairs> {
    (0..count).map(|one| (one, one + 1..count)).collect()
}

/// The numbers of the clusters in each pair, the lower first.
fn each_pair<'p>(pairs: &'p [Pairs], alive: &'p [usize]) -> impl Iterator<Item = [usize; 2]> + 'p {
    pairs.iter().flat_map(move |(one, others)| {
        alive[others.clone()]
            .iter()
            .map(move |&other| [other.min(alive[*one]), other.max(alive[*one])])
    })
}
