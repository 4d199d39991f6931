//! The stochastic block model: one partition for both axes of a square table.
//!
//! The diagonal is no part of it, and an undirected pair counts once. It shares the latent block
//! model's families, estimates and scoring kernel, but keeps nothing by node and cluster: a node
//! is scored from its neighbours' labels, so memory grows with the links alone.

mod graph;
mod merge;
mod moves;

use matrix::{Result, ensure};
use ndarray::{Array1, Array3, s};

pub use self::graph::{Direction, Graph};
pub use self::moves::Passes;
use crate::family::Estimate;
use crate::model::{Blocks, Model, Parameters, block};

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
    model: &'a Model,
    directed: bool,
}

impl<'a> Network<'a> {
    pub fn new(model: &'a Model, directed: bool) -> Result<Self> {
        ensure!(
            matches!(&model.tables[..], [a, b] if a.n_statistics() == b.n_statistics()),
            "a network needs one family, with a prior between groups and one within them"
        );
        Ok(Self { model, directed })
    }

    fn n_statistics(self) -> usize {
        self.model.tables[0].n_statistics()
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
        let (count, mut sum) = (groups.sizes.len(), Vec::new());
        let mut icl = self.model.count_term(count, groups.sizes.sum());
        for k in 0..count {
            icl += self.model.size_term(groups.sizes[k]);
            for l in if self.directed { 0..count } else { k..count } {
                icl += self.marginal(k == l, [block(&groups.statistics, k, l)], &mut sum);
            }
        }
        icl
    }

    /// The log marginal likelihood of a block whose statistics are the sum of `parts`.
    fn marginal<const N: usize>(self, within: bool, parts: [&[f64]; N], sum: &mut Vec<f64>) -> f64 {
        let share = if within && !self.directed { 0.5 } else { 1.0 };
        sum.clear();
        sum.extend((0..parts[0].len()).map(|s| share * parts.iter().map(|p| p[s]).sum::<f64>()));
        self.model.tables[usize::from(within)].family.log_marginal(sum)
    }

    /// Posterior means, in the first table's place.
    pub fn estimate(self, groups: &Groups) -> Parameters {
        let (count, mut statistics) = (groups.sizes.len(), groups.statistics.clone());
        for k in (0..count).filter(|_| !self.directed) {
            statistics.slice_mut(s![k, k, ..]).mapv_inplace(|twice| twice / 2.0);
        }
        let blocks = Blocks { sizes: vec![groups.sizes.clone()], statistics: vec![statistics; 2] };
        let mut parameters = self.model.estimate(&blocks, Estimate::Mean);
        let (within, natural) = (parameters.blocks.remove(1), parameters.natural.remove(1));
        for k in 0..count {
            parameters.blocks[0].slice_mut(s![k, k, ..]).assign(&within.slice(s![k, k, ..]));
            let lines = s![k..;count, k];
            parameters.natural[0].slice_mut(lines).assign(&natural.slice(lines));
        }
        parameters
    }
}
