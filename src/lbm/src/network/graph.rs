//! The pairs of a network, and each node's statistics by its partners' groups.

use matrix::{Control, Matrix, Result, StoredRows, ensure, parallel};
use ndarray::{Array1, Array3};

use super::{Groups, Network};
use crate::rule::count_clusters;

const MOST_GROUPS: usize = 1 << 12;
const ROWS_AT_ONCE: usize = 1 << 10;

/// For each node, some partners, with `width` numbers for each.
struct Lists {
    offsets: Vec<usize>,
    partners: Vec<u32>,
    numbers: Vec<f64>,
    width: usize,
}

impl Lists {
    fn read(matrix: &Matrix<'_>, width: usize, number: impl Fn(f64, usize) -> f64) -> Self {
        let (nodes, stored, mut rows) = (matrix.shape().0, matrix.stored(), StoredRows::default());
        let (partners, numbers) = (Vec::with_capacity(stored), Vec::with_capacity(stored * width));
        let mut lists = Self { offsets: vec![0], partners, numbers, width };
        for first in (0..nodes).step_by(ROWS_AT_ONCE) {
            let window = first..nodes.min(first + ROWS_AT_ONCE);
            matrix.read_stored(window.clone(), &mut rows);
            for row in 0..window.len() {
                for (partner, x) in rows.row(row) {
                    lists.partners.push(partner as u32);
                    lists.numbers.extend((0..width).map(|at| number(x, at)));
                }
                lists.offsets.push(lists.partners.len());
            }
        }
        lists
    }

    /// Calls `visit` with each partner's label, and each of its numbers with its position.
    #[inline(always)]
    fn visit(&self, node: usize, labels: &[u32], mut visit: impl FnMut(usize, usize, f64)) {
        let entries = self.offsets[node]..self.offsets[node + 1];
        for at in 0..self.width {
            for entry in entries.clone() {
                let label = labels[self.partners[entry] as usize];
                visit(label as usize, at, self.numbers[entry * self.width + at]);
            }
        }
    }
}

/// The pairs that start at each node, or those that end there.
///
/// Pair `(i, j)` has exposure `effects[i] * partner_effects[j] + corrections[i, j]`. Corrections
/// take out the missing pairs, and cut short the exposure of censored links.
pub struct Direction {
    features: Lists,
    corrections: Lists,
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
        let features =
            Lists::read(links, network.n_statistics() - 1, |x, at| network.feature(x, at));
        let corrections = Lists::read(corrections, 1, |x, _| x);
        Ok(Self { features, corrections, effects, partner_effects })
    }

    /// Calls `visit` with a group, a statistic and an amount, for all of a node's statistics but
    /// its effect times each group's [`Self::masses`].
    #[inline(always)]
    pub(super) fn visit(
        &self,
        node: usize,
        labels: &[u32],
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        visit(labels[node] as usize, 0, -self.effects[node] * self.partner_effects[node]);
        self.corrections.visit(node, labels, &mut visit);
        self.features.visit(node, labels, |group, feature, x| visit(group, 1 + feature, x));
    }

    /// Each group's sum of partner effects.
    pub(super) fn masses(&self, labels: &[u32], count: usize) -> Vec<f64> {
        let mut masses = vec![0.0; count];
        labels.iter().zip(&self.partner_effects).for_each(|(&l, b)| masses[l as usize] += b);
        masses
    }

    /// Adds a node's statistics to `line`, by group and statistic.
    #[inline(always)]
    pub(super) fn tally(&self, node: usize, labels: &[u32], masses: &[f64], line: &mut [f64]) {
        let length = 1 + self.features.width;
        for (statistics, mass) in line.chunks_exact_mut(length).zip(masses) {
            statistics[0] += self.effects[node] * mass;
        }
        self.visit(node, labels, |group, statistic, x| line[group * length + statistic] += x);
    }
}

/// The outgoing direction and, if the network is directed, the incoming one.
pub struct Graph(pub(super) Vec<Direction>);

impl Graph {
    pub fn new(directions: Vec<Direction>) -> Result<Self> {
        let shape = |direction: &Direction| (direction.effects.len(), direction.features.width);
        ensure!(
            matches!(directions.len(), 1 | 2)
                && directions.iter().all(|d| shape(d) == shape(&directions[0])),
            "a network has one direction, or two of one shape"
        );
        Ok(Self(directions))
    }

    pub fn is_directed(&self) -> bool {
        self.0.len() == 2
    }

    /// The number of nodes and stored pairs.
    pub fn size(&self) -> usize {
        self.0[0].effects.len() + self.0[0].features.partners.len()
    }

    pub fn groups(&self, labels: &[u32], control: &Control) -> Result<Groups> {
        let (outgoing, count) = (&self.0[0], count_clusters(labels));
        ensure!(
            labels.len() == outgoing.effects.len() && count <= MOST_GROUPS,
            "expected a label for each node, and at most {MOST_GROUPS} groups"
        );
        let (masses, length) = (outgoing.masses(labels, count), 1 + outgoing.features.width);
        let tally = |nodes: std::ops::Range<usize>| {
            let mut statistics = Array3::zeros((count, count, length));
            let lines = statistics.as_slice_mut().expect("new");
            for node in nodes {
                let line = &mut lines[labels[node] as usize * count * length..][..count * length];
                outgoing.tally(node, labels, &masses, line);
            }
            statistics
        };
        let statistics = parallel::map_reduce(0..labels.len(), 1 << 12, &tally, &|a, b| a + b);
        let mut sizes = Array1::zeros(count);
        labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
        control.check()?;
        Ok(Groups { sizes, statistics })
    }
}
