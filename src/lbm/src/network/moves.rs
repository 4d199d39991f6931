//! Moving nodes between groups.
//!
//! Nodes are each other's columns, so if all moved at once, linked nodes would swap groups for
//! ever. They move a batch at a time: it is scored in parallel, and then its moves are made in turn.

use std::ops::Range;

use matrix::{Control, Result, ensure, parallel};
use ndarray::Array2;

use super::graph::{Label, masses};
use super::{Graph, Groups, Network};
use crate::model::block;
use crate::rule::count_clusters;
use crate::shares::Shares;
use crate::sweep::sparse::{self, Entries};

/// How to move the nodes. No group empties.
pub struct Passes {
    pub most: usize,
    /// The share of nodes that must move to earn another pass.
    pub tolerance: f64,
    /// Whether a move must raise the ICL. If not, posterior means decide, which is far quicker,
    /// but holds a node in a small group whose parameters it has shaped.
    pub exact: bool,
    /// Above 0, groups are drawn from their probabilities to the power `1 / temperature`.
    pub temperature: f64,
    pub seed: u64,
}

const MOST_GROUPS: usize = 1 << 12;
const BATCHES: usize = 24;
/// The nodes that one task scores.
const WINDOW: usize = 128;
/// Exact moves go to the best few groups, if they score within so many nats of the node's own.
const CANDIDATES: usize = 3;
const REACH: f32 = 8.0;
/// The scores of a group this small are too unsure to rule a move out.
const FEW_NODES: f64 = 8.0;
/// Gains under this are rounding.
const LEAST_GAIN: f64 = 1e-6;

struct Mover<'a> {
    network: Network<'a>,
    graph: &'a Graph,
    labels: Vec<Label>,
    /// Within a pass, only exact moves keep its statistics up to date.
    groups: Groups,
    /// For each direction.
    masses: Vec<Vec<f64>>,
    /// The statistics of the node in hand, by direction, group and statistic.
    lines: Vec<Vec<f64>>,
}

/// A line of scores by group for each direction, partner's group and statistic; then for each
/// direction, the line that a node's effect multiplies.
struct Scorer {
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
        let small = Vec::from_iter(labels.iter().map(|&label| label as Label));
        let groups = graph.groups(&small, count, control)?;
        self.check(&groups)?;
        let masses =
            graph.0.iter().map(|way| masses(&way.partner_effects, &small, count)).collect();
        let lines = vec![vec![0.0; count * self.n_statistics()]; graph.0.len()];
        let mut mover = Mover { network: self, graph, labels: small, groups, masses, lines };
        for pass in (0..passes.most).take_while(|_| count > 1 && !control.out_of_time()) {
            let (mut scorer, mut moved) = (mover.scorer(passes.temperature), 0);
            for batch in pieces(0..nodes, nodes.div_ceil(BATCHES)) {
                control.check()?;
                mover.weigh_masses(&mut scorer);
                let seed = passes.seed.wrapping_add(pass as u64);
                let offers = parallel::map(pieces(batch, WINDOW), |window| {
                    mover.offers(&scorer, window, passes, seed)
                });
                for offers in offers.concat().chunk_by(|a, b| a.0 == b.0) {
                    moved += usize::from(mover.consider(offers, passes.exact));
                }
            }
            control.advance(1);
            mover.groups = graph.groups(&mover.labels, count, control)?;
            if moved as f64 <= passes.tolerance * nodes as f64 {
                break;
            }
        }
        labels.iter_mut().zip(mover.labels).for_each(|(label, small)| *label = small.into());
        Ok(mover.groups)
    }
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |first| first..range.end.min(first + length))
}

impl Mover<'_> {
    fn scorer(&self, temperature: f64) -> Scorer {
        let (count, _, length) = self.groups.statistics.dim();
        let (parameters, directions) = (self.network.estimate(&self.groups), self.graph.0.len());
        let scale = if temperature > 0.0 { temperature.recip() } else { 1.0 };
        let lines = directions * (count * length + 1);
        let mut weights = Array2::zeros((lines, sparse::weights_line(count)));
        for ((line, l), natural) in parameters.natural[0].indexed_iter() {
            let (statistic, k, weight) = (line / count, line % count, (scale * natural) as f32);
            weights[[l * length + statistic, k]] = weight;
            if directions == 2 {
                weights[[(count + k) * length + statistic, l]] = weight;
            }
        }
        Scorer { weights, bias: (&parameters.log_proportions[0] * scale).to_vec() }
    }

    fn weigh_masses(&self, scorer: &mut Scorer) {
        let (count, _, length) = self.groups.statistics.dim();
        for (direction, masses) in self.masses.iter().enumerate() {
            let mut sums = vec![0.0; count];
            for (l, mass) in masses.iter().enumerate() {
                let weights = scorer.weights.row((direction * count + l) * length);
                sums.iter_mut().zip(weights).for_each(|(sum, &w)| *sum += mass * f64::from(w));
            }
            let mut line = scorer.weights.row_mut(self.masses.len() * count * length + direction);
            line.iter_mut().zip(sums).for_each(|(weight, sum)| *weight = sum as f32);
        }
    }

    fn score(&self, scorer: &Scorer, nodes: Range<usize>) -> Shares {
        let (count, _, length) = self.groups.statistics.dim();
        let mut shares = Shares::new();
        shares.reset(nodes.len());
        shares.start_scores(&scorer.bias);
        let mut add = |offsets: &[usize], features: &[u32], values: &[f32]| {
            let weights = scorer.weights.as_slice().expect("new");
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
                let (entries, groups) = lists.labelled(&nodes, &self.labels);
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

    /// Nodes, each with a group that it might move to.
    fn offers(
        &self,
        scorer: &Scorer,
        nodes: Range<usize>,
        passes: &Passes,
        seed: u64,
    ) -> Vec<(usize, usize)> {
        let (mut shares, mut offers) = (self.score(scorer, nodes.clone()), Vec::new());
        if passes.exact {
            for (at, node) in nodes.enumerate() {
                let (scores, from) = (shares.scores_of(at), self.labels[node] as usize);
                let unsure =
                    |to: usize| self.groups.sizes[from].min(self.groups.sizes[to]) <= FEW_NODES;
                let near =
                    |&to: &usize| to != from && (unsure(to) || scores[to] > scores[from] - REACH);
                let mut near = Vec::from_iter((0..scorer.bias.len()).filter(near));
                near.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
                offers.extend(near.into_iter().take(CANDIDATES).map(|to| (node, to)));
            }
            return offers;
        }
        if passes.temperature > 0.0 {
            shares.draw(seed, nodes.start);
        } else {
            shares.pick_best();
        }
        let moving = nodes.zip(shares.labels).filter(|&(node, to)| to != self.labels[node].into());
        moving.map(|(node, to)| (node, to as usize)).collect()
    }

    /// Takes the best of one node's offers, and says whether it moved.
    fn consider(&mut self, offers: &[(usize, usize)], exact: bool) -> bool {
        let (node, mut to) = offers[0];
        let from = self.labels[node] as usize;
        if self.groups.sizes[from] == 1.0 {
            return false;
        }
        if exact {
            self.take_in_hand(node);
            self.count_in(from, -1.0);
        }
        self.resize(node, from, -1.0);
        if exact {
            let staying = (from, self.gain_of_joining(from) + LEAST_GAIN);
            let gains = offers.iter().map(|&(_, to)| (to, self.gain_of_joining(to)));
            to = gains.fold(staying, |best, next| if next.1 > best.1 { next } else { best }).0;
            self.count_in(to, 1.0);
        }
        self.resize(node, to, 1.0);
        self.labels[node] = to as Label;
        to != from
    }

    fn take_in_hand(&mut self, node: usize) {
        let length = self.network.n_statistics();
        for ((line, direction), masses) in
            self.lines.iter_mut().zip(&self.graph.0).zip(&self.masses)
        {
            line.fill(0.0);
            for (exposure, mass) in line.iter_mut().step_by(length).zip(masses) {
                *exposure = direction.effects[node] * mass;
            }
            direction.tally(node..node + 1, &self.labels, |_| 0, line);
        }
    }

    /// Adds the node in hand to the blocks of group `k` so many `times`.
    fn count_in(&mut self, k: usize, times: f64) {
        let (count, _, length) = self.groups.statistics.dim();
        let statistics = self.groups.statistics.as_slice_mut().expect("standard");
        let (outgoing, incoming) = (&self.lines[0], &self.lines[self.lines.len() - 1]);
        for l in 0..count {
            for s in 0..length {
                statistics[(k * count + l) * length + s] += times * outgoing[l * length + s];
                statistics[(l * count + k) * length + s] += times * incoming[l * length + s];
            }
        }
    }

    /// Adds a node to the size and masses of group `k` so many `times`.
    fn resize(&mut self, node: usize, k: usize, times: f64) {
        self.groups.sizes[k] += times;
        for (masses, direction) in self.masses.iter_mut().zip(&self.graph.0) {
            masses[k] += times * direction.partner_effects[node];
        }
    }

    /// The change in ICL if the node in hand, now in no group, joined group `k`.
    fn gain_of_joining(&self, k: usize) -> f64 {
        let (Self { network, groups, lines, .. }, mut sum) = (self, Vec::new());
        let (count, _, length) = groups.statistics.dim();
        let of_node = |direction: usize, l: usize| &lines[direction][l * length..][..length];
        let within = block(&groups.statistics, k, k);
        let joined = [within, of_node(0, k), of_node(lines.len() - 1, k)];
        let mut gain = (groups.sizes[k] + network.model.proportion_prior).ln()
            + network.marginal(true, joined, &mut sum)
            - network.marginal(true, [within], &mut sum);
        for l in (0..count).filter(|&l| l != k) {
            for (direction, (source, target)) in
                [(k, l), (l, k)].into_iter().enumerate().take(lines.len())
            {
                let between = block(&groups.statistics, source, target);
                gain += network.marginal(false, [between, of_node(direction, l)], &mut sum)
                    - network.marginal(false, [between], &mut sum);
            }
        }
        gain
    }
}
