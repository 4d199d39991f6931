//! Each row's and column's own level and spread: `x_ij = a_i + b_j + s_i t_j z_ij`.

use matrix::{Control, Result, parallel, vectorised};

use crate::grid::{Axis, Grid, LANES, PerAxis};
use crate::vector::{greater, if_specified, lanes, lesser};

/// Standardised residuals count for no more than this (Huber's proposal 2).
const CLIP: f32 = 2.2;
/// The mean square of a standard normal clipped at [`CLIP`].
const CLIPPED_VARIANCE: f32 = 0.95;
/// Shrinkage moves an estimate by at most this many standard errors, to spare true outliers.
const MAX_SHRINKAGE: f32 = 2.0;
const MIN_SPREAD: f32 = 1e-4;
const PASSES: usize = 4;

#[derive(Clone)]
pub struct Effects {
    pub level: PerAxis<Vec<f32>>,
    pub spread: PerAxis<Vec<f32>>,
}

/// One line's estimates before shrinkage, each with its sampling variance.
#[derive(Clone, Copy, Default)]
struct Estimate {
    level: (f32, f32),
    log_spread: (f32, f32),
}

impl Effects {
    /// For values that are roughly centred and of unit spread.
    pub fn neutral(shape: PerAxis<usize>) -> Self {
        let constant = |value| PerAxis::from_fn(|axis| vec![value; shape[axis]]);
        Self { level: constant(0.0), spread: constant(1.0) }
    }

    /// Improves the estimates by robust passes over each axis, shrinking them towards each other
    /// as far as their scatter is explained by chance.
    pub fn fit(&mut self, values: &Grid<f32>, control: &Control) -> Result<()> {
        let long = values.shape.longer();
        for axis in [long, long.other()].into_iter().cycle().take(2 * PASSES) {
            let panels = (0..values.shape[axis]).step_by(LANES);
            let panels = parallel::map(panels, |first| {
                control.check().map(|()| vectorised!(self.estimate(values, axis, first)))
            });
            let mut estimates = panels.into_iter().collect::<Result<Vec<_>>>()?.concat();
            estimates.truncate(values.shape[axis]);
            self.level[axis] = shrink(estimates.iter().map(|e| e.level).collect());
            let log_spreads = shrink(estimates.iter().map(|e| e.log_spread).collect());
            self.spread[axis] = log_spreads.iter().map(|s| s.exp().max(MIN_SPREAD)).collect();
        }
        Ok(())
    }

    #[inline(always)]
    fn estimate(&self, values: &Grid<f32>, axis: Axis, first: usize) -> [Estimate; LANES] {
        let own = |values: &[f32]| lanes(|l| values[(first + l).min(values.len() - 1)]);
        let (level, spread) = (own(&self.level[axis]), own(&self.spread[axis]));
        let precision = lanes(|l| 1.0 / spread[l]);
        let [mut count, mut pull, mut weight, mut square, mut inside] = [[0.0; LANES]; 5];
        let across = self.level[axis.other()].iter().zip(&self.spread[axis.other()]);
        for (crossing, (&other_level, &other_spread)) in across.enumerate() {
            let (x, other) = (values.lanes(axis, first, crossing), 1.0 / other_spread);
            for l in 0..LANES {
                let z = (x[l] - level[l] - other_level) * precision[l] * other;
                let clipped = if_specified(x[l], greater(lesser(z, CLIP), -CLIP));
                count[l] += if_specified(x[l], 1.0);
                weight[l] += if_specified(x[l], other * other);
                pull[l] += clipped * other;
                square[l] += clipped * clipped;
                inside[l] += if z.abs() < CLIP { 1.0 } else { 0.0 };
            }
        }
        lanes(|l| {
            if count[l] < 2.0 {
                return Estimate {
                    level: (level[l], f32::INFINITY),
                    log_spread: (0.0, f32::INFINITY),
                };
            }
            // Clipped cells do not answer to a step, so the more there are the longer it must be.
            let stride = count[l] / inside[l].max(0.25 * count[l]);
            let variance = (square[l] / (CLIPPED_VARIANCE * (count[l] - 0.5))).max(1e-8);
            let log_spread = spread[l].ln() + 0.5 * stride * variance.ln();
            let level = level[l] + spread[l] * pull[l] / weight[l];
            let level_variance = spread[l].powi(2) * variance / weight[l];
            Estimate {
                level: (level, level_variance),
                log_spread: (log_spread, 0.55 / (count[l] - 1.0)),
            }
        })
    }

    /// Writes a line's standardised residuals.
    #[inline(always)]
    pub fn standardise(&self, axis: Axis, line: usize, cells: &[f32], out: &mut [f32]) {
        let (level, spread) = (self.level[axis][line], self.spread[axis][line]);
        let across = self.level[axis.other()].iter().zip(&self.spread[axis.other()]);
        for ((z, x), (other_level, other_spread)) in out.iter_mut().zip(cells).zip(across) {
            *z = (x - level - other_level) / (spread * other_spread);
        }
    }
}

/// Empirical Bayes with limited translation (Efron and Morris 1972), on `(estimate, variance)`.
fn shrink(estimates: Vec<(f32, f32)>) -> Vec<f32> {
    let known =
        || estimates.iter().filter(|e| e.1.is_finite()).map(|e| (f64::from(e.0), f64::from(e.1)));
    let count = known().count().max(1) as f64;
    let centre = known().map(|e| e.0).sum::<f64>() / count;
    let scatter = known().map(|(x, variance)| (x - centre).powi(2) - variance).sum::<f64>() / count;
    let (centre, prior) = (centre as f32, scatter.max(1e-20) as f32);
    let shrunk = |&(x, variance): &(f32, f32)| {
        let limit = MAX_SHRINKAGE * variance.sqrt();
        x + ((centre - x) / (1.0 + prior / variance)).min(limit).max(-limit)
    };
    estimates.iter().map(shrunk).collect()
}
