//! What the families with a probability for each level share.
//!
//! Their features stand for each level but a reference, which is the level 0 if there is one.

use matrix::{Result, ensure};

use crate::by_column::add_scaled;

pub struct Levels {
    pub values: Vec<f64>,
    reference: usize,
}

impl Levels {
    pub fn new(values: &[f64]) -> Result<Self> {
        ensure!(!values.is_empty(), "a table of levels needs at least one");
        let reference = values.iter().position(|&level| level == 0.0).unwrap_or(0);
        Ok(Self { values: values.to_vec(), reference })
    }

    /// The position of the level that a feature stands for.
    #[inline(always)]
    pub fn of_feature(&self, feature: usize) -> usize {
        feature + usize::from(feature >= self.reference)
    }

    /// A line of counts for each level, in order, from a line of blocks for each statistic.
    pub fn counts(&self, statistics: &[f64]) -> Vec<f64> {
        let (mut counts, blocks) = (statistics.to_vec(), statistics.len() / self.values.len());
        let (rest, others) = counts.split_at_mut(blocks);
        others.chunks_exact(blocks.max(1)).for_each(|line| add_scaled(rest, -1.0, line));
        counts[..(self.reference + 1) * blocks].rotate_left(blocks);
        counts.iter_mut().for_each(|count| *count = count.max(0.0));
        counts
    }

    pub fn natural(&self, p: &[f64], natural: &mut [f64]) {
        natural[0] = p[self.reference].ln();
        for feature in 0..p.len() - 1 {
            natural[1 + feature] = p[self.of_feature(feature)].ln() - natural[0];
        }
    }

    pub fn whiten(&self, p: &[f64], pooled: &[f64], residuals: &mut [f64]) {
        // The inverse of diag(p) - p p' is diag(1 / p) + 1 / p_reference.
        let line = p.len() / pooled.len();
        for k in 0..line {
            let p = |level: usize| 0.5 * (p[level * line + k] + pooled[level]);
            let shared = residuals.iter().skip(k).step_by(line).sum::<f64>() / p(self.reference);
            for (feature, residual) in residuals.iter_mut().skip(k).step_by(line).enumerate() {
                *residual = *residual / p(self.of_feature(feature)) + shared;
            }
        }
    }
}
