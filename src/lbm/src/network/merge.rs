//! Greedy merging of groups, on both axes at once, by the exact change in ICL.

use matrix::{Control, Result};
use ndarray::{Array2, Axis};

use super::{Groups, Network};
use crate::merge::Merge;
use crate::model::block;

struct Merger<'a> {
    network: Network<'a>,
    groups: Groups,
    alive: Vec<usize>,
    /// Each block's log marginal likelihood.
    marginals: Array2<f64>,
    /// For each pair `first < second`, the gain of merging, less the count's term.
    gains: Array2<f64>,
    sum: Vec<f64>,
}

impl Network<'_> {
    /// The merges that lead down to one group, each the best by ICL.
    pub fn merges(self, groups: Groups, control: &Control) -> Result<Vec<Merge>> {
        let (count, nodes) = (groups.sizes.len(), groups.sizes.sum());
        let (marginals, gains) = (Array2::zeros((count, count)), Array2::zeros((count, count)));
        let alive = Vec::from_iter(0..count);
        let mut merger = Merger { network: self, groups, alive, marginals, gains, sum: Vec::new() };
        (0..count).for_each(|k| merger.note_marginals(k));
        for pair in merger.pairs() {
            control.check()?;
            merger.gains[pair] = merger.gain(pair);
        }
        let mut merges = Vec::new();
        for left in (1..count).rev() {
            control.check()?;
            let by_gain =
                |a: &[usize; 2], b: &[usize; 2]| merger.gains[*a].total_cmp(&merger.gains[*b]);
            let [first, second] = merger.pairs().into_iter().max_by(by_gain).expect("two groups");
            let fewer = self.model.count_term(left, nodes) - self.model.count_term(left + 1, nodes);
            merges.push(Merge {
                axis: 0,
                first,
                second,
                gain: merger.gains[[first, second]] + fewer,
            });
            merger.apply(first, second);
        }
        Ok(merges)
    }
}

impl Merger<'_> {
    fn pairs(&self) -> Vec<[usize; 2]> {
        let later = |(at, &first): (usize, &usize)| {
            self.alive[at + 1..].iter().map(move |&second| [first, second])
        };
        self.alive.iter().enumerate().flat_map(later).collect()
    }

    fn note_marginals(&mut self, k: usize) {
        for (k, l) in self.alive.iter().flat_map(|&l| [(k, l), (l, k)]) {
            let statistics = [block(&self.groups.statistics, k, l)];
            self.marginals[[k, l]] = self.network.marginal(k == l, statistics, &mut self.sum);
        }
    }

    fn gain(&mut self, [a, b]: [usize; 2]) -> f64 {
        let size_term = |size| self.network.model.size_term(size);
        let (first, second) = (self.groups.sizes[a], self.groups.sizes[b]);
        let mut gain = size_term(first + second) - size_term(first) - size_term(second);
        let corner = [(a, a), (b, b), (a, b), (b, a)];
        let statistics = corner.map(|(k, l)| block(&self.groups.statistics, k, l));
        gain += self.network.marginal(true, statistics, &mut self.sum);
        let distinct = if self.network.directed { &corner[..] } else { &corner[..3] };
        gain -= distinct.iter().map(|&block| self.marginals[block]).sum::<f64>();
        for at in 0..self.alive.len() {
            gain += self.gain_across([a, b], self.alive[at]);
        }
        gain
    }

    /// The gain of joining the blocks in which a pair meets a third group; 0 for one of the pair.
    fn gain_across(&mut self, [a, b]: [usize; 2], third: usize) -> f64 {
        if third == a || third == b {
            return 0.0;
        }
        let ways = [[(a, third), (b, third)], [(third, a), (third, b)]];
        let gains = ways[..1 + usize::from(self.network.directed)].iter().map(|&[one, other]| {
            let statistics = [one, other].map(|(k, l)| block(&self.groups.statistics, k, l));
            let apart = self.marginals[one] + self.marginals[other];
            self.network.marginal(false, statistics, &mut self.sum) - apart
        });
        gains.sum()
    }

    fn apply(&mut self, first: usize, second: usize) {
        self.alive.retain(|&group| group != second);
        let pairs = self.pairs();
        for &pair in &pairs {
            self.gains[pair] -= self.gain_across(pair, first) + self.gain_across(pair, second);
        }
        self.groups.sizes[first] += self.groups.sizes[second];
        for axis in [Axis(0), Axis(1)] {
            let joining = self.groups.statistics.index_axis(axis, second).to_owned();
            self.groups.statistics.index_axis_mut(axis, first).scaled_add(1.0, &joining);
        }
        self.note_marginals(first);
        for pair in pairs {
            self.gains[pair] = if pair.contains(&first) {
                self.gain(pair)
            } else {
                self.gains[pair] + self.gain_across(pair, first)
            };
        }
    }
}
