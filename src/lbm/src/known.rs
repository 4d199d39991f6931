//! Lines whose clusters are known beforehand.
//!
//! Known label `g` is always cluster `g`. That holds through a search because such clusters come
//! first, never empty, and never merge with each other, and a split numbers its new half last.

use std::sync::Arc;

/// The label of a line whose cluster is not known.
pub const FREE: u32 = u32::MAX;

/// A label or [`FREE`] for each line of an axis; by default, none at all.
#[derive(Clone, Default)]
pub struct Known {
    pub labels: Arc<[u32]>,
    /// The number of clusters with known members.
    pub(crate) count: usize,
    /// How many times a known row counts.
    pub(crate) weight: f32,
}

impl Known {
    pub fn new(labels: Vec<u32>) -> Self {
        let known = || labels.iter().filter(|&&label| label != FREE);
        // Unweighted, a few known rows are outvoted, and their clusters drift to other structure.
        // At their full share they would have the columns fitted to them alone.
        let weight = (labels.len() as f32 / known().count().max(1) as f32).sqrt().min(3.0);
        let count = known().max().map_or(0, |&last| last as usize + 1);
        Self { labels: labels.into(), count, weight }
    }

    pub(crate) fn holds(&self, line: usize) -> bool {
        self.labels.get(line).is_some_and(|&label| label != FREE)
    }

    /// The known lines from `first` on, counted from there, with their labels.
    pub(crate) fn lines(&self, first: usize, count: usize) -> impl Iterator<Item = (usize, u32)> {
        let labels = self.labels.iter().copied().skip(first).take(count);
        labels.enumerate().filter(|&(_, label)| label != FREE)
    }

    pub(crate) fn pin(&self, labels: &mut [u32]) {
        self.lines(0, labels.len()).for_each(|(line, label)| labels[line] = label);
    }
}

pub(crate) fn entropy(shares: impl Iterator<Item = f64>) -> f64 {
    -shares.filter(|&share| share > 0.0).map(|share| share * share.ln()).sum::<f64>()
}
