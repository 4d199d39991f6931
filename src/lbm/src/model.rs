//! The model at the level of blocks: exact ICL, parameter estimates and the variational bound.

use matrix::random::Generator;
use matrix::vectorised;
use ndarray::{Array, Array1, Array2, Array3, ArrayRef, Axis, Dimension};

use crate::family::{Estimate, Family, draw_gamma, lgamma, normalise};
use crate::known::Known;
use crate::rule::count_clusters;
use crate::table::Table;

pub struct Model {
    pub tables: Vec<Table>,
    /// The cluster proportions of every axis are Dirichlet(a, ..., a) with this `a`.
    pub proportion_prior: f64,
    /// For each axis.
    pub(crate) known: Vec<Known>,
}

/// The sufficient statistics of a co-clustering.
#[derive(Clone)]
pub struct Blocks {
    /// For each axis, the size of each cluster.
    pub sizes: Vec<Array1<f64>>,
    /// For each table, by row cluster, column cluster and statistic, in standard layout.
    pub statistics: Vec<Array3<f64>>,
}

impl Blocks {
    pub fn counts(&self) -> Vec<usize> {
        self.sizes.iter().map(Array1::len).collect()
    }

    /// The statistics after cluster `k` of each axis becomes `new[axis][k]`.
    pub(crate) fn relabelled(&self, new: &[Vec<u32>]) -> Self {
        let sizes = self.sizes.iter().zip(new).map(|(sizes, new)| pooled(sizes, Axis(0), new));
        let tables = self.statistics.iter().zip(&new[1..]);
        let tables = tables
            .map(|(blocks, columns)| pooled(&pooled(blocks, Axis(0), &new[0]), Axis(1), columns));
        Self { sizes: sizes.collect(), statistics: tables.collect() }
    }
}

/// Adds up the entries along `axis` that get the same `new` number.
pub fn pooled<D: Dimension>(values: &ArrayRef<f64, D>, axis: Axis, new: &[u32]) -> Array<f64, D> {
    pooled_into(values, axis, new, count_clusters(new))
}

/// [`pooled`], with so many `groups` even if the last are empty.
pub(crate) fn pooled_into<D: Dimension>(
    values: &ArrayRef<f64, D>,
    axis: Axis,
    new: &[u32],
    groups: usize,
) -> Array<f64, D> {
    let (mut shape, values) = (values.raw_dim(), values.as_standard_layout());
    shape[axis.index()] = groups;
    let mut pooled = Array::zeros(shape);
    let line: usize = values.shape()[axis.index() + 1..].iter().product();
    let slabs = values.as_slice().expect("standard").chunks_exact(line * new.len());
    let sums = pooled.as_slice_mut().expect("new").chunks_exact_mut(line * groups);
    vectorised!(for (slab, sums) in slabs.zip(sums) {
        for (terms, &to) in slab.chunks_exact(line).zip(new) {
            sums[to as usize * line..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
    });
    pooled
}

pub struct Parameters {
    /// For each axis.
    pub log_proportions: Vec<Array1<f64>>,
    /// For each table, by row cluster, column cluster and parameter.
    pub blocks: Vec<Array3<f64>>,
    /// For each table, a line per statistic and row cluster, and a column per column cluster.
    pub(crate) natural: Vec<Array2<f64>>,
}

/// The values of block `(k, l)`.
#[inline(always)]
pub(crate) fn block(blocks: &Array3<f64>, k: usize, l: usize) -> &[f64] {
    let (_, columns, length) = blocks.dim();
    &blocks.as_slice().expect("standard layout")[(k * columns + l) * length..][..length]
}

pub(crate) fn each_block(blocks: &Array3<f64>) -> impl Iterator<Item = &[f64]> {
    blocks.as_slice().expect("standard layout").chunks_exact(blocks.dim().2)
}

impl Model {
    pub fn n_axes(&self) -> usize {
        1 + self.tables.len()
    }

    /// `log p(x, z, w)` with every parameter integrated out, less [`crate::Audit::constant`].
    pub fn icl(&self, blocks: &Blocks) -> f64 {
        let partitions = blocks.sizes.iter().map(|sizes| {
            self.count_term(sizes.len(), sizes.sum()) + sizes.mapv(|n| self.size_term(n)).sum()
        });
        let tables = self.tables.iter().zip(&blocks.statistics).map(|(table, statistics)| {
            let mut marginals = vec![0.0; statistics.len() / table.n_statistics()];
            let lines = statistics.view().permuted_axes([2, 0, 1]);
            table.family.log_marginals(
                lines.as_standard_layout().as_slice().expect("standard layout"),
                &mut marginals,
            );
            marginals.iter().sum::<f64>()
        });
        partitions.chain(tables).sum()
    }

    /// The part of `log p(labels)` that depends on how many clusters hold the items.
    pub(crate) fn count_term(&self, clusters: usize, items: f64) -> f64 {
        let total = clusters as f64 * self.proportion_prior;
        lgamma(total) - lgamma(total + items)
    }

    /// One cluster's part of `log p(labels)`; zero if it is empty.
    pub(crate) fn size_term(&self, size: f64) -> f64 {
        lgamma(size + self.proportion_prior) - lgamma(self.proportion_prior)
    }

    pub fn estimate(&self, blocks: &Blocks, estimate: Estimate) -> Parameters {
        self.parameters(blocks, self.proportions(blocks, estimate), |family, statistics, out| {
            family.estimate(statistics, estimate, out);
        })
    }

    /// Draws all parameters from their posterior.
    pub fn draw(&self, blocks: &Blocks, generator: &mut Generator) -> Parameters {
        let weights = (blocks.sizes.iter())
            .map(|sizes| sizes.mapv(|n| draw_gamma(n + self.proportion_prior, generator)))
            .collect();
        self.parameters(blocks, weights, |family, statistics, out| {
            family.draw(statistics, generator, out);
        })
    }

    fn proportions(&self, blocks: &Blocks, estimate: Estimate) -> Vec<Array1<f64>> {
        blocks
            .sizes
            .iter()
            .map(|sizes| sizes + estimate.pseudo_count(self.proportion_prior))
            .collect()
    }

    fn parameters(
        &self,
        blocks: &Blocks,
        mut log_proportions: Vec<Array1<f64>>,
        mut choose: impl FnMut(&dyn Family, &[f64], &mut [f64]),
    ) -> Parameters {
        for weights in &mut log_proportions {
            normalise(weights.as_slice_mut().expect("owned"));
            weights.mapv_inplace(f64::ln);
        }
        let tables = self.tables.iter().zip(&blocks.statistics).map(|(table, statistics)| {
            let (family, (rows, columns, length)) = (&*table.family, statistics.dim());
            let mut parameters = Array3::zeros((rows, columns, family.n_parameters()));
            let (mut natural, mut of_block) =
                (Array2::zeros((length * rows, columns)), vec![0.0; length]);
            let outputs =
                parameters.as_slice_mut().expect("new").chunks_exact_mut(family.n_parameters());
            for (at, (statistics, out)) in each_block(statistics).zip(outputs).enumerate() {
                choose(family, statistics, out);
                family.natural(out, &mut of_block);
                for (statistic, &value) in of_block.iter().enumerate() {
                    natural[[statistic * rows + at / columns, at % columns]] = value;
                }
            }
            (parameters, natural)
        });
        let (blocks, natural) = tables.unzip();
        Parameters { log_proportions, blocks, natural }
    }

    /// The expected complete log-likelihood, less [`crate::Audit::constant`].
    pub fn log_likelihood(&self, blocks: &Blocks, parameters: &Parameters) -> f64 {
        let labels = blocks.sizes.iter().zip(&parameters.log_proportions).map(|(n, p)| n.dot(p));
        let cells =
            blocks.statistics.iter().zip(&parameters.natural).map(|(statistics, natural)| {
                statistics
                    .view()
                    .permuted_axes([2, 0, 1])
                    .iter()
                    .zip(natural)
                    .map(|(s, n)| s * n)
                    .sum()
            });
        labels.chain(cells).sum()
    }

    /// What V-Bayes adds to the variational bound.
    pub(crate) fn log_prior(&self, parameters: &Parameters) -> f64 {
        let pseudo_count = Estimate::Mode.pseudo_count(self.proportion_prior);
        let proportions = parameters.log_proportions.iter().map(|p| pseudo_count * p.sum());
        let blocks = self.tables.iter().zip(&parameters.blocks).map(|(table, blocks)| {
            each_block(blocks).map(|block| table.family.log_prior(block)).sum::<f64>()
        });
        proportions.chain(blocks).sum()
    }
}
