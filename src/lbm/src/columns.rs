//! The column half of a sweep, which needs the totals by column and not the data.

use matrix::{parallel, vectorised};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, s};

use crate::model::{Blocks, Model, Parameters, pooled, pooled_into};
use crate::rule::{Linear, count_clusters};
use crate::shares::Shares;
use crate::sweep::Totals;

/// The memberships of one table's columns.
#[derive(Clone)]
pub(crate) enum Columns {
    /// A label for each, and the number of clusters.
    Hard(Vec<u32>, usize),
    Soft(Array2<f64>),
}

/// How an item's scores become its label.
#[derive(Clone, Copy)]
pub(crate) enum Pick {
    Best,
    Draw(u64),
}

/// A table's totals with a line per column.
pub(crate) fn by_column(totals: &Array3<f64>) -> ArrayView2<'_, f64> {
    let (columns, statistics, clusters) = totals.dim();
    totals.view().into_shape_with_order((columns, statistics * clusters)).expect("standard layout")
}

/// The number of columns that make one task, at this much work each.
fn grain(work: usize) -> usize {
    (1 << 16) / (work + 32) + 128
}

impl Model {
    /// Each column's cluster, given the rows' memberships.
    pub(crate) fn column_labels(
        &self,
        totals: &Totals,
        parameters: &Parameters,
        table: usize,
        pick: Pick,
    ) -> Vec<u32> {
        let (totals, natural) = (by_column(&totals.tables[table]), &parameters.natural[table]);
        let grain = grain(natural.len());
        let chunks = parallel::map(
            totals.axis_chunks_iter(Axis(0), grain).enumerate(),
            |(chunk, totals)| {
                let mut shares =
                    scored(&totals.dot(natural), &parameters.log_proportions[1 + table]);
                match pick {
                    Pick::Best => shares.pick_best(),
                    Pick::Draw(seed) => shares.draw(seed, chunk * grain),
                }
                shares.labels
            },
        );
        let mut labels = chunks.concat();
        self.known[1 + table].pin(&mut labels);
        labels
    }

    /// Each column's share in each cluster, given the rows' memberships, and their entropy.
    pub(crate) fn column_shares(
        &self,
        totals: &Totals,
        parameters: &Parameters,
        table: usize,
    ) -> (Array2<f64>, f64) {
        let (totals, natural) = (by_column(&totals.tables[table]), &parameters.natural[table]);
        let (clusters, grain) = (natural.ncols(), grain(natural.len()));
        let mut soft = Array2::zeros((totals.nrows(), clusters));
        let chunks =
            totals.axis_chunks_iter(Axis(0), grain).zip(soft.axis_chunks_iter_mut(Axis(0), grain));
        let entropies = parallel::map(chunks, |(totals, soft)| {
            let mut shares = scored(&totals.dot(natural), &parameters.log_proportions[1 + table]);
            let entropy = shares.soften();
            shares.write(soft.into_slice().expect("whole rows"), clusters);
            entropy
        });
        let lost = self.known[1 + table].pin_shares(&mut soft);
        (soft, entropies.iter().sum::<f64>() - lost)
    }
}

impl Columns {
    /// The memberships after cluster `l` becomes `new[l]`.
    pub fn relabelled(&self, new: &[u32]) -> Self {
        match self {
            Self::Hard(labels, _) => {
                Self::Hard(labels.iter().map(|&l| new[l as usize]).collect(), count_clusters(new))
            }
            Self::Soft(shares) => Self::Soft(pooled(shares, Axis(1), new)),
        }
    }

    fn sizes(&self) -> Array1<f64> {
        match self {
            Self::Soft(shares) => Array1::from_iter(shares.columns().into_iter().map(|l| l.sum())),
            Self::Hard(labels, clusters) => {
                let mut sizes = Array1::zeros(*clusters);
                labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
                sizes
            }
        }
    }

    /// Adds up totals by column cluster: statistics by row cluster, column cluster and statistic.
    pub fn pool(&self, totals: &Array3<f64>) -> Array3<f64> {
        let ((_, statistics, rows), totals) = (totals.dim(), by_column(totals));
        let sums = match self {
            Self::Soft(shares) => parallel::map_reduce(
                0..totals.nrows(),
                grain(totals.ncols() * shares.ncols()),
                &|part| shares.slice(s![part.clone(), ..]).t().dot(&totals.slice(s![part, ..])),
                &|a, b| a + b,
            ),
            Self::Hard(labels, clusters) => pooled_into(&totals, Axis(0), labels, *clusters),
        };
        Array3::from_shape_fn((rows, sums.nrows(), statistics), |(k, l, s)| sums[[l, s * rows + k]])
    }

    /// Each column's expectation of values that are given by column cluster.
    pub fn spread(&self, values: ArrayView2<'_, f64>) -> Array2<f64> {
        match self {
            Self::Hard(labels, _) => {
                let (values, length) = (values.as_standard_layout(), values.ncols());
                let values = values.as_slice().expect("standard");
                let mut spread = Vec::with_capacity(labels.len() * length);
                labels
                    .iter()
                    .for_each(|&l| spread.extend(&values[l as usize * length..][..length]));
                Array2::from_shape_vec((labels.len(), length), spread).expect("a line per column")
            }
            Self::Soft(shares) => {
                let mut spread = Array2::zeros((shares.nrows(), values.ncols()));
                let grain = grain(values.len());
                let chunks = shares.axis_chunks_iter(Axis(0), grain);
                parallel::map(
                    chunks.zip(spread.axis_chunks_iter_mut(Axis(0), grain)),
                    |(shares, mut out)| {
                        general_mat_mul(1.0, &shares, &values, 0.0, &mut out);
                    },
                );
                spread
            }
        }
    }
}

/// Scores in single precision, each column's taken relative to its best so that none is lost.
fn scored(scores: &Array2<f64>, log_proportions: &Array1<f64>) -> Shares {
    let mut shares = Shares::new();
    shares.reset(scores.nrows());
    let log_proportions = log_proportions.as_slice().expect("owned");
    shares.start_scores(log_proportions);
    let scores = scores.as_standard_layout();
    let scores = scores.as_slice().expect("standard").chunks_exact(log_proportions.len());
    vectorised!(for (out, scores) in shares.scores.chunks_exact_mut(shares.stride).zip(scores) {
        let best =
            scores.iter().fold(f64::MIN, |best, &score| if score > best { score } else { best });
        out.iter_mut().zip(scores).for_each(|(out, score)| *out += (score - best) as f32);
    });
    shares
}

pub(crate) fn blocks(totals: &Totals, columns: &[Columns]) -> Blocks {
    Blocks {
        sizes: [totals.sizes.clone()]
            .into_iter()
            .chain(columns.iter().map(Columns::sizes))
            .collect(),
        statistics: columns
            .iter()
            .zip(&totals.tables)
            .map(|(columns, totals)| columns.pool(totals))
            .collect(),
    }
}

/// The scores `log p(row, cluster)`, plus a term of the row alone if `centred`.
///
/// Centring over the clusters leaves memberships as they are, and saves single precision from
/// adding up large numbers that all clusters share.
pub(crate) fn row_scores(parameters: &Parameters, columns: &[Columns], centred: bool) -> Linear {
    let bias = parameters.log_proportions[0].clone();
    let weights = columns.iter().zip(&parameters.natural).map(|(columns, natural)| {
        let mut natural = natural.clone();
        for mut statistic in natural.axis_chunks_iter_mut(Axis(0), bias.len()).filter(|_| centred) {
            statistic -= &bias.exp().dot(&statistic);
        }
        let weights = columns.spread(natural.t());
        let shape = (weights.nrows(), natural.nrows() / bias.len(), bias.len());
        weights.into_shape_with_order(shape).expect("standard layout")
    });
    Linear { weights: weights.collect(), bias }
}
