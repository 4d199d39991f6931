//! The stochastic block model: one partition for both axes of a square table.
//!
//! The diagonal is no part of it, and an undirected pair counts once. It shares the latent block
//! model's families, estimates and scoring kernel, but keeps nothing by node and cluster: a node
//! is scored from its neighbours' labels, so memory grows with the links alone.

mod adjacency;
mod graph;
mod merge;
mod moves;

use matrix::{Result, ensure};
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, s};

pub use self::adjacency::Adjacency;
pub use self::graph::{Direction, Graph};
pub use self::moves::Passes;
use crate::family::Estimate;
use crate::model::{Blocks, Model, Parameters};
use crate::sweep::add;
use crate::table::Table;

/// The sufficient statistics of a partition.
#[derive(Clone)]
pub struct Groups {
    pub sizes: Array1<f64>,
    /// By the source's group, the target's group and statistic, over ordered pairs of nodes: an
    /// undirected pair inside a group is there twice.
    pub statistics: Array3<f64>,
}

/// How the pairs of nodes enter the likelihood.
#[derive(Clone, Copy)]
pub struct Pairs {
    pub directed: bool,
    /// Whether all the blocks between groups are one block, so that groups differ only in the
    /// links inside them: the planted partition model.
    pub pooled: bool,
    /// How much each pair counts: less than 1 if its two directions repeat each other.
    pub weight: f64,
}

/// The model at the level of groups.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    /// Its first table has the prior of blocks between groups, and its second of those within one.
    /// With a third, these two say only whether a pair is linked, and the third has the links'
    /// weights: a block's count of links is then also the exposure of its weights.
    model: &'a Model,
    pairs: Pairs,
}

impl<'a> Network<'a> {
    pub fn new(model: &'a Model, pairs: Pairs) -> Result<Self> {
        let lengths = Vec::from_iter(model.tables.iter().map(Table::n_statistics));
        ensure!(
            matches!(lengths[..], [a, b] if a == b) || matches!(lengths[..], [2, 2, _]),
            "a network needs one family, with a prior between groups and one within them"
        );
        Ok(Self { model, pairs })
    }

    fn weights(self) -> Option<&'a Table> {
        self.model.tables.get(2)
    }

    fn n_statistics(self) -> usize {
        self.weights().map_or(self.model.tables[0].n_statistics(), |table| 1 + table.n_statistics())
    }

    fn feature(self, x: f64, feature: usize) -> f64 {
        match self.weights() {
            None => self.model.tables[0].family.feature(x, feature),
            Some(_) if feature == 0 => 1.0,
            Some(weights) => weights.family.feature(x, feature - 1),
        }
    }

    pub fn check(self, groups: &Groups) -> Result<()> {
        let count = groups.sizes.len();
        ensure!(
            count > 0 && groups.statistics.dim() == (count, count, self.n_statistics()),
            "the block statistics do not fit the model"
        );
        Ok(())
    }

    /// `log p(x, labels)` with every parameter integrated out, less the cells' base measure.
    pub fn icl(self, groups: &Groups) -> f64 {
        let count = groups.sizes.len();
        let within = Vec::from_iter((0..count).map(|k| [[k, k]]));
        let between = if self.pairs.pooled {
            self.marginals_of_lines(false, self.between(groups).to_vec())
        } else {
            let blocks = Vec::from_iter(self.blocks_between(count).map(|block| [block]));
            self.marginals(groups, false, &blocks)
        };
        let blocks = [self.marginals(groups, true, &within), between];
        self.model.count_term(count, groups.sizes.sum())
            + groups.sizes.mapv(|size| self.model.size_term(size)).sum()
            + blocks.iter().flatten().sum::<f64>()
    }

    /// The distinct blocks between `count` groups.
    fn blocks_between(self, count: usize) -> impl Iterator<Item = [usize; 2]> {
        let blocks = ndarray::indices((count, count)).into_iter().map(<[usize; 2]>::from);
        blocks.filter(move |&[k, l]| k < l || (k > l && self.pairs.directed))
    }

    /// The statistics of all the pairs between groups.
    fn between(self, groups: &Groups) -> Array1<f64> {
        let total = |statistic: ArrayView2<'_, f64>| {
            self.blocks_between(groups.sizes.len()).map(|block| statistic[block]).sum()
        };
        groups.statistics.axis_iter(Axis(2)).map(total).collect()
    }

    /// The log marginal likelihood of each union of `N` blocks.
    fn marginals<const N: usize>(
        self,
        groups: &Groups,
        within: bool,
        unions: &[[[usize; 2]; N]],
    ) -> Vec<f64> {
        let share = if within && !self.pairs.directed { 0.5 } else { 1.0 };
        let mut lines = Vec::with_capacity(self.n_statistics() * unions.len());
        for statistic in groups.statistics.axis_iter(Axis(2)) {
            lines.extend(
                unions
                    .iter()
                    .map(|parts| share * parts.iter().map(|&at| statistic[at]).sum::<f64>()),
            );
        }
        self.marginals_of_lines(within, lines)
    }

    /// The log marginal likelihoods of blocks, from a line for each statistic.
    fn marginals_of_lines(self, within: bool, mut lines: Vec<f64>) -> Vec<f64> {
        let length = lines.len() / self.n_statistics();
        lines.iter_mut().for_each(|statistic| *statistic *= self.pairs.weight);
        let (table, mut marginals) = (&self.model.tables[usize::from(within)], vec![0.0; length]);
        table.family.log_marginals(&lines[..table.n_statistics() * length], &mut marginals);
        if let Some(table) = self.weights() {
            let mut of_weights = vec![0.0; length];
            table.family.log_marginals(&lines[length..], &mut of_weights);
            add(&mut marginals, &of_weights);
        }
        marginals
    }

    /// The posterior means of the first family, and the natural parameters of all statistics.
    pub fn estimate(self, groups: &Groups) -> Parameters {
        let (count, mut statistics) = (groups.sizes.len(), groups.statistics.clone());
        if self.pairs.pooled {
            statistics.assign(&self.between(groups));
        }
        let share = if self.pairs.directed { 1.0 } else { 0.5 };
        for k in 0..count {
            let within = s![k, k, ..];
            statistics.slice_mut(within).assign(&(share * &groups.statistics.slice(within)));
        }
        statistics *= self.pairs.weight;
        let length = self.model.tables[0].n_statistics();
        let parts = [0..length, 0..length, 1..self.n_statistics()];
        let parts =
            parts.map(|part| statistics.slice(s![.., .., part]).as_standard_layout().to_owned());
        let blocks = Blocks { sizes: vec![groups.sizes.clone()], statistics: parts.into() };
        let Parameters { log_proportions, mut blocks, natural: by_table } =
            self.model.estimate(&blocks, Estimate::Mean);
        let mut natural = Array2::zeros((self.n_statistics() * count, count));
        natural.slice_mut(s![..length * count, ..]).assign(&by_table[0]);
        let mut means = blocks.remove(0);
        for k in 0..count {
            means.slice_mut(s![k, k, ..]).assign(&blocks[0].slice(s![k, k, ..]));
            let within = s![k..length * count;count, k];
            natural.slice_mut(within).assign(&by_table[1].slice(within));
        }
        if let Some(of_weights) = by_table.get(2) {
            natural.slice_mut(s![count.., ..]).scaled_add(1.0, of_weights);
        }
        Parameters {
            log_proportions,
            blocks: vec![means],
            natural: vec![natural * self.pairs.weight],
        }
    }
}
