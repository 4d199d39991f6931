//! The pairs of a network, and each node's statistics by its partners' groups.

use std::ops::Range;

use matrix::{Control, Matrix, Result, StoredRows, ensure, parallel};
use ndarray::{Array1, Array3};

use super::{Groups, Network};

/// A node's group. Partners' labels are read at random, so small ones save cache misses.
pub(super) type Label = u16;

pub(super) const ROWS_AT_ONCE: usize = 1 << 10;

/// For each node some partners, and for each partner an amount of some statistics.
pub(super) struct Lists {
    pub offsets: Vec<usize>,
    partners: Vec<u32>,
    /// Each statistic, with its amounts.
    pub amounts: Vec<(usize, Vec<f64>)>,
}

impl Lists {
    fn read(
        matrix: &Matrix<'_>,
        statistics: Range<usize>,
        amount: impl Fn(f64, usize) -> f64,
    ) -> Self {
        let (nodes, stored, mut rows) = (matrix.shape().0, matrix.stored(), StoredRows::default());
        let amounts = statistics.map(|statistic| (statistic, Vec::with_capacity(stored))).collect();
        let mut lists = Self { offsets: vec![0], partners: Vec::with_capacity(stored), amounts };
        for first in (0..nodes).step_by(ROWS_AT_ONCE) {
            let window = first..nodes.min(first + ROWS_AT_ONCE);
            matrix.read_stored(window.clone(), &mut rows);
            for row in 0..window.len() {
                lists.partners.extend(rows.row(row).map(|(partner, _)| partner as u32));
                lists.offsets.push(lists.partners.len());
            }
            for (statistic, amounts) in &mut lists.amounts {
                amounts.extend(rows.values.iter().map(|&x| amount(x, *statistic)));
            }
        }
        lists
    }

    /// The entries of these nodes, and the partner's label in each.
    ///
    /// A loop with no other work lets the processor overlap its cache misses.
    pub fn labelled(&self, nodes: &Range<usize>, labels: &[Label]) -> (Range<usize>, Vec<Label>) {
        let entries = self.offsets[nodes.start]..self.offsets[nodes.end];
        let partners = self.partners[entries.clone()].iter();
        (entries, partners.map(|&partner| labels[partner as usize]).collect())
    }
}

/// The pairs that start at each node, or those that end there.
///
/// Pair `(i, j)` has exposure `effects[i] * partner_effects[j] + corrections[i, j]`. Corrections
/// take out the missing pairs, and cut short the exposure of censored links.
pub struct Direction {
    /// The links' features and the corrections: in one list, if they are of the same pairs.
    pub(super) lists: Vec<Lists>,
    pub(super) effects: Vec<f64>,
    pub(super) partner_effects: Vec<f64>,
}

impl Direction {
    /// Neither matrix may store a diagonal entry or NaN.
    pub fn new(
        network: Network<'_>,
        [links, corrections]: [&Matrix<'_>; 2],
        [effects, partner_effects]: [Vec<f64>; 2],
    ) -> Result<Self> {
        let nodes = effects.len();
        ensure!(
            [links.shape(), corrections.shape()] == [(nodes, nodes); 2]
                && partner_effects.len() == nodes,
            "the links and effects are not those of one set of nodes"
        );
        let feature = |x, statistic| network.feature(x, statistic - 1);
        let mut lists = vec![Lists::read(links, 1..network.n_statistics(), feature)];
        let corrections = Lists::read(corrections, 0..1, |x, _| x);
        if (&corrections.offsets, &corrections.partners) == (&lists[0].offsets, &lists[0].partners)
        {
            lists[0].amounts.extend(corrections.amounts);
        } else {
            lists.push(corrections);
        }
        Ok(Self { lists, effects, partner_effects })
    }

    fn n_statistics(&self) -> usize {
        self.lists.iter().map(|lists| lists.amounts.len()).sum()
    }

    /// The exposure of a node to itself, which the product of effects wrongly includes.
    pub(super) fn own_exposure(&self, node: usize) -> f64 {
        self.effects[node] * self.partner_effects[node]
    }

    /// These nodes' statistics by group, partner's group and statistic, less the products of effects.
    fn tally(&self, nodes: Range<usize>, labels: &[Label], count: usize) -> Array3<f64> {
        let length = self.n_statistics();
        let mut statistics = Array3::zeros((count, count, length));
        let sums = statistics.as_slice_mut().expect("new");
        let start = |node: usize| usize::from(labels[node]) * count * length;
        for node in nodes.clone() {
            sums[start(node) + usize::from(labels[node]) * length] -= self.own_exposure(node);
        }
        for lists in &self.lists {
            let (entries, groups) = lists.labelled(&nodes, labels);
            for (statistic, amounts) in &lists.amounts {
                for node in nodes.clone() {
                    let (first, end) = (lists.offsets[node], lists.offsets[node + 1]);
                    let line = &mut sums[start(node) + statistic..];
                    for (&l, x) in groups[first - entries.start..].iter().zip(&amounts[first..end])
                    {
                        line[usize::from(l) * length] += x;
                    }
                }
            }
        }
        statistics
    }
}

/// Each group's sum of `effects`.
pub(super) fn masses(effects: &[f64], labels: &[Label], count: usize) -> Vec<f64> {
    let mut masses = vec![0.0; count];
    labels.iter().zip(effects).for_each(|(&l, effect)| masses[usize::from(l)] += effect);
    masses
}

/// The outgoing direction and, if the network is directed, the incoming one.
pub struct Graph(pub(super) Vec<Direction>);

impl Graph {
    pub fn new(directions: Vec<Direction>) -> Result<Self> {
        let shape = |direction: &Direction| (direction.effects.len(), direction.n_statistics());
        ensure!(
            matches!(directions.len(), 1 | 2)
                && directions.iter().all(|d| shape(d) == shape(&directions[0])),
            "a network has one direction, or two of one shape"
        );
        Ok(Self(directions))
    }

    /// The number of nodes and stored pairs.
    pub fn size(&self) -> usize {
        self.0[0].effects.len() + self.0[0].lists[0].partners.len()
    }

    pub(super) fn groups(
        &self,
        labels: &[Label],
        count: usize,
        control: &Control,
    ) -> Result<Groups> {
        let outgoing = &self.0[0];
        let tally = |nodes| outgoing.tally(nodes, labels, count);
        let mut statistics = parallel::map_reduce(0..labels.len(), 1 << 11, &tally, &|a, b| a + b);
        let [sources, targets] = [&outgoing.effects, &outgoing.partner_effects]
            .map(|effects| masses(effects, labels, count));
        for (k, l) in ndarray::indices((count, count)) {
            statistics[[k, l, 0]] += sources[k] * targets[l];
        }
        let mut sizes = Array1::zeros(count);
        labels.iter().for_each(|&label| sizes[usize::from(label)] += 1.0);
        control.check()?;
        Ok(Groups { sizes, statistics })
    }
}
