//! Row memberships as recipes.
//!
//! A fit keeps no array with a line per row. It keeps a [`Rule`] that gives any row its
//! membership from the row's own cells and number, so a chunk can be swept anywhere, or again.

use std::sync::Arc;

use ndarray::Array1;

use crate::by_column::ByColumn;
use crate::known::Known;

/// Scores that are linear in a row's statistics.
///
/// `score[k] = bias[k] + sum over tables, columns j and statistics s of
/// statistic_s(cell j) * weights[table][j, s, k]`.
#[derive(Clone)]
pub struct Linear {
    pub weights: Vec<ByColumn<f32>>,
    pub bias: Array1<f64>,
}

/// One step of a [`Rule`]. The first four start a rule; the others act on the label so far.
#[derive(Clone)]
pub enum Stage {
    /// Each row's label, by row number.
    Given(Arc<[u32]>),
    /// The cluster with the highest score.
    Best(Arc<Linear>),
    /// A cluster drawn from the softmax of the scores, under a seed.
    Draw(Arc<Linear>, u64),
    /// Shares in every cluster: the softmax of the scores. Only a pin can follow.
    Soft(Arc<Linear>),
    /// Label `k` becomes `2k + 1` if its score is positive, else `2k`.
    Bisect(Arc<Linear>),
    /// Label `k` becomes `2k` or `2k + 1` at random, under a seed.
    Toss(u64),
    /// Label `k` becomes the `k`-th of these.
    Relabel(Arc<[u32]>),
    /// Known rows go to their clusters.
    Pin(Known),
    /// The row counts in its cluster with its score as its weight. Nothing can follow.
    Project(Arc<Linear>),
}

impl Stage {
    /// The number of clusters after this stage, given the number before.
    pub(crate) fn n_clusters(&self, before: usize) -> usize {
        match self {
            Self::Given(labels) | Self::Relabel(labels) => count_clusters(labels),
            Self::Best(linear) | Self::Draw(linear, _) | Self::Soft(linear) => linear.bias.len(),
            Self::Bisect(_) | Self::Toss(_) => 2 * before,
            Self::Pin(known) => before.max(known.count),
            Self::Project(_) => before,
        }
    }

    pub(crate) fn linear(&self) -> Option<&Linear> {
        match self {
            Self::Best(linear)
            | Self::Draw(linear, _)
            | Self::Soft(linear)
            | Self::Bisect(linear)
            | Self::Project(linear) => Some(linear),
            Self::Given(_) | Self::Toss(_) | Self::Relabel(_) | Self::Pin(_) => None,
        }
    }
}

/// Stages applied in turn. With none, every row is in cluster 0.
#[derive(Clone, Default)]
pub struct Rule(pub Vec<Stage>);

impl Rule {
    #[must_use]
    pub fn then(&self, stage: Stage) -> Self {
        Self(self.0.iter().cloned().chain([stage]).collect())
    }

    /// The rule, with any known rows then put in their clusters.
    pub(crate) fn pinning(self, known: &Known) -> Self {
        if known.count == 0 { self } else { self.then(Stage::Pin(known.clone())) }
    }

    pub(crate) fn reads_cells(&self) -> bool {
        self.0.iter().any(|stage| stage.linear().is_some())
    }

    pub fn n_clusters(&self) -> usize {
        self.0.iter().fold(1, |clusters, stage| stage.n_clusters(clusters))
    }
}

impl From<Stage> for Rule {
    fn from(stage: Stage) -> Self {
        Self(vec![stage])
    }
}

pub(crate) fn count_clusters(labels: &[u32]) -> usize {
    labels.iter().max().map_or(1, |&last| last as usize + 1)
}
