//! Greedy merging of groups, on both axes at once, by the exact change in ICL.

use matrix::{Control, Result};
use ndarray::{Array2, Axis};

use super::{Groups, Network};
use crate::merge::Merge;
use crate::sweep::add;

/// Two groups, the lower first.
type Pair = [usize; 2];

struct Merger<'a> {
    network: Network<'a>,
    groups: Groups,
    alive: Vec<usize>,
    /// Each block's log marginal likelihood.
    marginals: Array2<f64>,
    /// For each pair, the gain of merging, less the count's term and that of a pooled block.
    gains: Array2<f64>,
}

impl Network<'_> {
    /// The merges that lead down to one group, each the best by ICL.
    pub fn merges(self, groups: Groups, control: &Control) -> Result<Vec<Merge>> {
        let (count, nodes) = (groups.sizes.len(), groups.sizes.sum());
        let (marginals, gains) = (Array2::zeros((count, count)), Array2::zeros((count, count)));
        let alive = Vec::from_iter(0..count);
        let mut merger = Merger { network: self, groups, alive, marginals, gains };
        (0..count).for_each(|k| merger.note_marginals(k));
        merger.find_gains(&Vec::from_iter(merger.pairs()), control)?;
        let mut merges = Vec::new();
        for left in (1..count).rev() {
            let ([first, second], gain) = merger.best();
            let fewer = self.model.count_term(left, nodes) - self.model.count_term(left + 1, nodes);
            merges.push(Merge { axis: 0, first, second, gain: gain + fewer });
            merger.apply([first, second], control)?;
        }
        Ok(merges)
    }
}

impl Merger<'_> {
    fn pairs(&self) -> impl Iterator<Item = Pair> {
        let later = |(at, &first): (usize, &usize)| {
            self.alive[at + 1..].iter().map(move |&second| [first, second])
        };
        self.alive.iter().enumerate().flat_map(later)
    }

    /// The pair that gains most, and its gain.
    fn best(&self) -> (Pair, f64) {
        let pairs = Vec::from_iter(self.pairs());
        let mut gains = Vec::from_iter(pairs.iter().map(|&pair| self.gains[pair]));
        if self.network.pairs.pooled {
            add(&mut gains, &self.gains_of_pool(&pairs));
        }
        pairs.into_iter().zip(gains).max_by(|a, b| a.1.total_cmp(&b.1)).expect("two groups")
    }

    /// What the one block between groups gains when it gives up the links of each pair of groups.
    fn gains_of_pool(&self, pairs: &[Pair]) -> Vec<f64> {
        let share = if self.network.pairs.directed { 1.0 } else { 0.5 };
        let mut lines = Vec::new();
        for statistic in self.groups.statistics.axis_iter(Axis(2)) {
            let parts = pairs.iter().map(|&[a, b]| share * (statistic[[a, b]] + statistic[[b, a]]));
            let whole: f64 = parts.clone().sum();
            lines.extend(parts.map(|part| whole - part).chain([whole]));
        }
        let mut marginals = self.network.marginals_of_lines(false, lines);
        let before = marginals.pop().expect("the whole");
        marginals.into_iter().map(|after| after - before).collect()
    }

    /// The other groups with which blocks have parameters of their own.
    fn thirds(&self) -> Vec<usize> {
        if self.network.pairs.pooled { Vec::new() } else { self.alive.clone() }
    }

    fn note_marginals(&mut self, k: usize) {
        let between = Vec::from_iter(self.thirds().into_iter().flat_map(|l| [[[k, l]], [[l, k]]]));
        for (within, blocks) in [(false, between), (true, vec![[[k, k]]])] {
            let marginals = self.network.marginals(&self.groups, within, &blocks);
            blocks.into_iter().zip(marginals).for_each(|([at], value)| self.marginals[at] = value);
        }
    }

    fn find_gains(&mut self, pairs: &[Pair], control: &Control) -> Result<()> {
        let size_term = |size| self.network.model.size_term(size);
        let corners = Vec::from_iter(pairs.iter().map(|&[a, b]| [[a, b], [a, a], [b, b], [b, a]]));
        let joined = self.network.marginals(&self.groups, true, &corners);
        for (corner, joined) in corners.into_iter().zip(joined) {
            let distinct = &corner[..3 + usize::from(self.network.pairs.directed)];
            let [first, second] = corner[0].map(|group| self.groups.sizes[group]);
            self.gains[corner[0]] =
                size_term(first + second) - size_term(first) - size_term(second) + joined
                    - distinct.iter().map(|&at| self.marginals[at]).sum::<f64>();
        }
        for third in self.thirds() {
            control.check()?;
            self.add_gains_across(pairs, third, 1.0);
        }
        Ok(())
    }

    /// Adds the gains of joining the blocks in which pairs of other groups meet a `third`.
    fn add_gains_across(&mut self, pairs: &[Pair], third: usize, sign: f64) {
        let count = self.groups.sizes.len();
        let gains = self.gains.as_slice_mut().expect("new");
        let directions = 1 + usize::from(self.network.pairs.directed);
        for axis in [Axis(1), Axis(0)].into_iter().take(directions) {
            let mut lines = Vec::with_capacity(self.network.n_statistics() * pairs.len());
            for statistic in self.groups.statistics.index_axis(axis, third).columns() {
                let statistic = statistic.to_vec();
                lines.extend(pairs.iter().map(|&[a, b]| statistic[a] + statistic[b]));
            }
            let apart = self.marginals.index_axis(axis, third).to_vec();
            let joined = self.network.marginals_of_lines(false, lines);
            for (&[a, b], joined) in pairs.iter().zip(joined) {
                if a != third && b != third {
                    gains[a * count + b] += sign * (joined - apart[a] - apart[b]);
                }
            }
        }
    }

    fn apply(&mut self, [first, second]: Pair, control: &Control) -> Result<()> {
        self.alive.retain(|&group| group != second);
        let (own, mut others): (Vec<_>, Vec<_>) =
            self.pairs().partition(|pair| pair.contains(&first));
        if self.network.pairs.pooled {
            others.clear();
        }
        self.add_gains_across(&others, first, -1.0);
        self.add_gains_across(&others, second, -1.0);
        self.groups.sizes[first] += self.groups.sizes[second];
        for axis in [Axis(0), Axis(1)] {
            let joining = self.groups.statistics.index_axis(axis, second).to_owned();
            self.groups.statistics.index_axis_mut(axis, first).scaled_add(1.0, &joining);
        }
        self.note_marginals(first);
        self.add_gains_across(&others, first, 1.0);
        self.find_gains(&own, control)
    }
}
