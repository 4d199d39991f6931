//! Moving nodes between groups.
//!
//! Nodes are each other's columns, so if all moved at once, linked nodes would swap groups for
//! ever. They move a batch at a time: it is scored in parallel, and then its moves are made in turn.
//! Scores come from the blocks' posterior means at the start of the pass.

use std::ops::Range;

use matrix::{Control, Result, ensure, parallel};
use ndarray::{Array1, Array2};

use super::graph::{Label, masses};
use super::{Graph, Groups, Network};
use crate::rule::count_clusters;
use crate::shares::Shares;
use crate::sweep::sparse::{self, Entries};

/// How to move the nodes. No group empties.
pub struct Passes {
    pub most: usize,
    /// The share of nodes that must move to earn another pass.
    pub tolerance: f64,
    /// With a seed, groups are drawn from their probabilities. Otherwise the likeliest is taken.
    pub seed: Option<u64>,
}

const MOST_GROUPS: usize = 1 << 12;
const BATCHES: usize = 24;
/// The nodes that one task scores.
const WINDOW: usize = 128;

/// One pass over the nodes.
struct Mover<'a> {
    graph: &'a Graph,
    labels: &'a mut [Label],
    sizes: Array1<f64>,
    /// For each direction, each group's sum of partner effects.
    masses: Vec<Vec<f64>>,
    n_statistics: usize,
    /// A line of scores by group for each direction, partner's group and statistic; then for each
    /// direction, the line that a node's effect multiplies.
    weights: Array2<f32>,
    bias: Vec<f64>,
}

impl Network<'_> {
    pub fn move_nodes(
        self,
        graph: &Graph,
        labels: &mut [u32],
        passes: &Passes,
        control: &Control,
    ) -> Result<Groups> {
        let (nodes, count) = (labels.len(), count_clusters(labels));
        ensure!(
            nodes == graph.0[0].effects.len() && count <= MOST_GROUPS,
            "expected a label for each node, and at most {MOST_GROUPS} groups"
        );
        ensure!(self.pairs.directed == (graph.0.len() == 2), "the graph is not that of the model");
        let mut small = Vec::from_iter(labels.iter().map(|&label| label as Label));
        let mut groups = graph.groups(&small, count, control)?;
        self.check(&groups)?;
        for pass in (0..passes.most).take_while(|_| count > 1 && !control.out_of_time()) {
            let (mut mover, mut moved) = (Mover::new(self, graph, &mut small, &groups), 0);
            let seed = passes.seed.map(|seed| seed.wrapping_add(pass as u64));
            for batch in pieces(0..nodes, nodes.div_ceil(BATCHES)) {
                control.check()?;
                mover.weigh_masses();
                let moves = parallel::map(pieces(batch, WINDOW), |nodes| mover.moves(nodes, seed));
                for (node, to) in moves.into_iter().flatten() {
                    moved += usize::from(mover.make_move(node, to));
                }
            }
            groups = graph.groups(&small, count, control)?;
            control.advance(1);
            if moved as f64 <= passes.tolerance * nodes as f64 {
                break;
            }
        }
        labels.iter_mut().zip(small).for_each(|(label, small)| *label = small.into());
        Ok(groups)
    }
}

pub(super) fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |first| first..range.end.min(first + length))
}

impl<'a> Mover<'a> {
    fn new(
        network: Network<'_>,
        graph: &'a Graph,
        labels: &'a mut [Label],
        groups: &Groups,
    ) -> Self {
        let (count, _, length) = groups.statistics.dim();
        let (parameters, directions) = (network.estimate(groups), graph.0.len());
        let lines = directions * (count * length + 1);
        let mut weights = Array2::zeros((lines, sparse::weights_line(count)));
        for ((line, l), &natural) in parameters.natural[0].indexed_iter() {
            let (statistic, k) = (line / count, line % count);
            weights[[l * length + statistic, k]] = natural as f32;
            if directions == 2 {
                weights[[(count + k) * length + statistic, l]] = natural as f32;
            }
        }
        let masses =
            graph.0.iter().map(|way| masses(&way.partner_effects, labels, count)).collect();
        let (sizes, bias) = (groups.sizes.clone(), parameters.log_proportions[0].to_vec());
        Self { graph, labels, sizes, masses, n_statistics: length, weights, bias }
    }

    fn weigh_masses(&mut self) {
        let (count, length) = (self.sizes.len(), self.n_statistics);
        for (direction, masses) in self.masses.iter().enumerate() {
            let mut sums = vec![0.0; count];
            for (l, mass) in masses.iter().enumerate() {
                let weights = self.weights.row((direction * count + l) * length);
                sums.iter_mut().zip(weights).for_each(|(sum, &w)| *sum += mass * f64::from(w));
            }
            let mut line = self.weights.row_mut(self.masses.len() * count * length + direction);
            line.iter_mut().zip(sums).for_each(|(weight, sum)| *weight = sum as f32);
        }
    }

    fn score(&self, nodes: Range<usize>) -> Shares {
        let (count, length) = (self.sizes.len(), self.n_statistics);
        let mut shares = Shares::new();
        shares.reset(nodes.len());
        shares.start_scores(&self.bias);
        let mut add = |offsets: &[usize], features: &[u32], values: &[f32]| {
            let weights = self.weights.as_slice().expect("new");
            sparse::score(
                Entries { offsets, features, values },
                weights,
                count,
                false,
                &mut shares,
            );
        };
        for (at, direction) in self.graph.0.iter().enumerate() {
            let line = |l: Label, s: usize| ((at * count + usize::from(l)) * length + s) as u32;
            let of_masses = (self.graph.0.len() * count * length + at) as u32;
            let (features, values): (Vec<_>, Vec<_>) = (nodes.clone())
                .map(|node| {
                    let values = [direction.effects[node], -direction.own_exposure(node)];
                    ([of_masses, line(self.labels[node], 0)], values.map(|x| x as f32))
                })
                .unzip();
            let offsets = Vec::from_iter((0..=nodes.len()).map(|node| 2 * node));
            add(&offsets, features.as_flattened(), values.as_flattened());
            for lists in &direction.lists {
                let (entries, groups) = lists.labelled(&nodes, self.labels);
                let offsets = lists.offsets[nodes.start..=nodes.end].iter();
                let offsets = Vec::from_iter(offsets.map(|offset| offset - entries.start));
                for (statistic, amounts) in &lists.amounts {
                    let features = Vec::from_iter(groups.iter().map(|&l| line(l, *statistic)));
                    let values = amounts[entries.clone()].iter().map(|&x| x as f32);
                    add(&offsets, &features, &Vec::from_iter(values));
                }
            }
        }
        shares
    }

    /// The nodes that should move, each with its new group.
    fn moves(&self, nodes: Range<usize>, seed: Option<u64>) -> Vec<(usize, Label)> {
        let mut shares = self.score(nodes.clone());
        match seed {
            Some(seed) => shares.draw(seed, nodes.start),
            None => shares.pick_best(),
        }
        let groups = shares.labels.into_iter().map(|group| group as Label);
        nodes.zip(groups).filter(|&(node, to)| to != self.labels[node]).collect()
    }

    /// Moves a node unless it is the last of its group, and says whether it moved.
    fn make_move(&mut self, node: usize, to: Label) -> bool {
        let from = usize::from(self.labels[node]);
        if self.sizes[from] == 1.0 {
            return false;
        }
        for (group, times) in [(from, -1.0), (to.into(), 1.0)] {
            self.sizes[group] += times;
            for (masses, direction) in self.masses.iter_mut().zip(&self.graph.0) {
                masses[group] += times * direction.partner_effects[node];
            }
        }
        self.labels[node] = to;
        true
    }
}
