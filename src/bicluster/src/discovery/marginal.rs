//! The distribution of the standardised residuals, whatever its tails and skew.

use crate::vector::{greater, lesser, ln};

/// `z / (1 + |z| / REACH)` brings the whole real line within `REACH` of zero.
const REACH: f32 = 4.0;
/// A bell-shaped prior counts for this many cells.
const PRIOR_CELLS: f32 = 30.0;

/// A frequency polygon over the squashed residuals.
pub struct Marginal {
    log_density: Vec<f32>,
    normal_score: Vec<f32>,
}

/// The position of `z` among `nodes` evenly spaced nodes, and the stretch `dz / du` there.
#[inline(always)]
fn locate(z: f32, nodes: usize) -> (f32, f32) {
    let stretch = 1.0 + z.abs() / REACH;
    let last = (nodes - 1) as f32;
    let position = (z / stretch + REACH) * (last / (2.0 * REACH));
    (lesser(greater(position, 0.0), last - 1e-3), stretch * stretch)
}

impl Marginal {
    pub fn fit(residuals: &[f32]) -> Self {
        let nodes = 2 * (residuals.len() as f32).cbrt().max(6.0) as usize + 1;
        let step = 2.0 * REACH / (nodes - 1) as f32;
        let prior = |node: usize| {
            let u = node as f32 * step - REACH;
            PRIOR_CELLS * step * (0.48 * (-u * u / 1.35).exp() + 0.002)
        };
        let mut counts: Vec<f32> = (0..nodes).map(prior).collect();
        for &z in residuals {
            let (position, _) = locate(z, nodes);
            counts[position as usize] += 1.0 - position.fract();
            counts[position as usize + 1] += position.fract();
        }
        let (total, mut below) = (counts.iter().sum::<f32>(), 0.0);
        let score = |count: &f32| {
            below += count;
            // Tukey's approximation of the normal quantile.
            let share = ((below - count / 2.0) / total).clamp(1e-5, 1.0 - 1e-5);
            4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14))
        };
        Self {
            normal_score: counts.iter().map(score).collect(),
            log_density: counts.iter().map(|count| (count / (total * step)).ln()).collect(),
        }
    }

    #[inline(always)]
    fn interpolate(values: &[f32], position: f32) -> f32 {
        let node = position as usize;
        values[node] + (position - node as f32) * (values[node + 1] - values[node])
    }

    /// `-ln f(x)` for a cell of residual `z` and scale `spread`.
    #[inline(always)]
    pub fn surprise(&self, z: f32, spread: f32) -> f32 {
        let (position, stretch) = locate(z, self.log_density.len());
        ln(stretch * spread) - Self::interpolate(&self.log_density, position)
    }

    /// The standard normal value of the same rank.
    #[inline(always)]
    pub fn normal_score(&self, z: f32) -> f32 {
        Self::interpolate(&self.normal_score, locate(z, self.normal_score.len()).0)
    }
}
