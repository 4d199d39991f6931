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
use ndarray::{Array1, Array2, Array3, Axis, s};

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

/// The model at the level of groups.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    /// Its first table has the prior of blocks between groups, and its second of those within one.
    /// With a third, these two say only whether a pair is linked, and the third has the links'
    /// weights: a block's count of links is then also the exposure of its weights.
    model: &'a Model,
    directed: bool,
}

impl<'a> Network<'a> {
    pub fn new(model: &'a Model, directed: bool) -> Result<Self> {
        let lengths = Vec::from_iter(model.tables.iter().map(Table::n_statistics));
        ensure!(
            matches!(lengths[..], [a, b] if a == b) || matches!(lengths[..], [2, 2, _]),
            "a network needs one family, with a prior between groups and one within them"
        );
        Ok(Self { model, directed })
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
        let between = ndarray::indices((count, count)).into_iter();
        let between = between.filter(|&(k, l)| k < l || (k > l && self.directed));
        let between = Vec::from_iter(between.map(|(k, l)| [[k, l]]));
        let blocks =
            [self.marginals(groups, true, &within), self.marginals(groups, false, &between)];
        self.model.count_term(count, groups.sizes.sum())
            + groups.sizes.mapv(|size| self.model.size_term(size)).sum()
            + blocks.iter().flatten().sum::<f64>()
    }

    /// The log marginal likelihood of each union of `N` blocks.
    fn marginals<const N: usize>(
        self,
        groups: &Groups,
        within: bool,
        unions: &[[[usize; 2]; N]],
    ) -> Vec<f64> {
        let (share, length) = (if within && !self.directed { 0.5 } else { 1.0 }, unions.len());
        let mut lines = Vec::with_capacity(self.n_statistics() * length);
        for statistic in groups.statistics.axis_iter(Axis(2)) {
            lines.extend(
                unions
                    .iter()
                    .map(|parts| share * parts.iter().map(|&at| statistic[at]).sum::<f64>()),
            );
        }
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
        for k in (0..count).filter(|_| !self.directed) {
            statistics.slice_mut(s![k, k, ..]).mapv_inplace(|twice| twice / 2.0);
        }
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
        Parameters { log_proportions, blocks: vec![means], natural: vec![natural] }
    }
}
