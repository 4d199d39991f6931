//! Each row's and column's own level and spread: `x_ij = a_i + b_j + s_i t_j z_ij`.

use matrix::{Control, Result};

use crate::state::grid::{Axis, Grid, LANES, PerAxis};
use crate::try_map;
use matrix::simd::{Lanes, Simd, with_simd};

/// Standardised residuals count for no more than this (Huber's proposal 2).
const CLIP: f32 = 2.2;
/// The mean square of a standard normal clipped at [`CLIP`].
const CLIPPED_VARIANCE: f32 = 0.95;
/// The prior odds against a line being an outlier, whose estimate must not be shrunk.
const OUTLIER_ODDS: f32 = 500.0;
/// Rows that follow the column effects more closely than this are a bicluster, not just quiet.
pub const MIN_SPREAD: f32 = 0.01;
/// A line with no more cells than this keeps the estimates that it has.
const FEW: f32 = 3.0;
const PASSES: usize = 4;

#[derive(Clone)]
pub struct Effects {
    pub level: PerAxis<Vec<f32>>,
    pub spread: PerAxis<Vec<f32>>,
    /// The part of each level that has been taken out of the values already.
    pub absorbed: PerAxis<Vec<f32>>,
}

/// One line's estimates before shrinkage, each with its sampling variance: infinite if it has
/// too few cells for new ones.
#[derive(Clone, Copy, Default)]
struct Estimate {
    level: (f32, f32),
    log_spread: (f32, f32),
}

impl Effects {
    /// For values that are roughly centred and of unit spread.
    pub fn neutral(shape: PerAxis<usize>) -> Self {
        let constant = |value| PerAxis::from_fn(|axis| vec![value; shape[axis]]);
        Self { level: constant(0.0), spread: constant(1.0), absorbed: constant(0.0) }
    }

    /// Improves the estimates by robust passes over each axis, shrinking them towards each other
    /// as far as their scatter is explained by chance.
    pub fn fit(&mut self, values: &Grid<f32>, control: &Control) -> Result<()> {
        let long = values.shape.longer();
        for axis in [long, long.other()].into_iter().cycle().take(2 * PASSES) {
            let panels = (0..values.shape[axis]).step_by(LANES);
            let estimate = |first| with_simd!(simd => self.estimate(simd, values, axis, first));
            let mut estimates = try_map(panels, control, estimate)?.concat();
            estimates.truncate(values.shape[axis]);
            let absorbed = &self.absorbed[axis];
            let levels = shrink(
                estimates
                    .iter()
                    .zip(absorbed)
                    .map(|(e, part)| (e.level.0 + part, e.level.1))
                    .collect(),
            );
            self.level[axis] =
                levels.iter().zip(absorbed).map(|(level, part)| level - part).collect();
            let log_spreads = shrink(estimates.iter().map(|e| e.log_spread).collect());
            self.spread[axis] = log_spreads.iter().map(|s| s.exp().max(MIN_SPREAD)).collect();
        }
        Ok(())
    }

    #[inline(always)]
    fn estimate<S: Simd>(
        &self,
        simd: S,
        values: &Grid<f32>,
        axis: Axis,
        first: usize,
    ) -> [Estimate; LANES] {
        let (level, spread) = (
            Lanes::load_rest(simd, &self.level[axis], first),
            Lanes::load_rest(simd, &self.spread[axis], first),
        );
        let precision = 1.0 / spread;
        let [mut count, mut pull, mut weight, mut square, mut inside] =
            [Lanes::splat(simd, 0.0); 5];
        let across = self.level[axis.other()].iter().zip(&self.spread[axis.other()]);
        for (crossing, (&other_level, &other_spread)) in across.enumerate() {
            let (x, other) =
                (Lanes::new(simd, values.lanes(axis, first, crossing)), 1.0 / other_spread);
            let z = (x - level - other_level) * precision * other;
            let clipped = x.if_specified(z.at_most(CLIP).at_least(-CLIP));
            count += x.if_specified(1.0);
            weight += x.if_specified(other * other);
            pull += clipped * other;
            square += clipped.squared();
            inside += (CLIP * CLIP - z.squared()).if_above(0.0, 1.0, 0.0);
        }
        // Clipped cells do not answer to a step, so the more there are the longer it must be.
        let stride = count / inside.at_least(count * 0.25);
        let variance = (square / ((count - 0.5) * CLIPPED_VARIANCE)).at_least(1e-8);
        let new_level = count.if_above(FEW, level + spread * pull / weight, level);
        let level_variance =
            count.if_above(FEW, spread.squared() * variance / weight, f32::INFINITY);
        let log_spread = spread.ln() + count.if_above(FEW, stride * variance.ln() * 0.5, 0.0);
        let spread_variance = count.if_above(FEW, 0.55 / (count - 1.0), f32::INFINITY);
        std::array::from_fn(|l| Estimate {
            level: (new_level.values[l], level_variance.values[l]),
            log_spread: (log_spread.values[l], spread_variance.values[l]),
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

/// Empirical Bayes with a normal prior that allows for outliers, on `(estimate, variance)`.
fn shrink(estimates: Vec<(f32, f32)>) -> Vec<f32> {
    let known =
        || estimates.iter().filter(|e| e.1.is_finite()).map(|e| (f64::from(e.0), f64::from(e.1)));
    let count = known().count().max(1) as f64;
    let centre = known().map(|e| e.0).sum::<f64>() / count;
    let scatter = known().map(|(x, variance)| (x - centre).powi(2) - variance).sum::<f64>() / count;
    let (centre, prior) = (centre as f32, scatter.max(1e-20) as f32);
    let shrunk = |&(x, variance): &(f32, f32)| {
        let ordinary = OUTLIER_ODDS * (-0.5 * (x - centre).powi(2) / (prior + variance)).exp();
        let pull = ordinary / (1.0 + ordinary) / (1.0 + prior / variance);
        if variance.is_finite() { x + pull * (centre - x) } else { x }
    };
    estimates.iter().map(shrunk).collect()
}
