//! The distribution of the standardised residuals, whatever its tails and skew.

use crate::state::grid::LANES;
use matrix::simd::{Lanes, ROUNDER, Simd, with_simd};

/// `z / (1 + |z| / REACH)` brings the whole real line within `REACH` of zero.
const REACH: f32 = 4.0;
/// A bell-shaped prior counts for this many cells.
const PRIOR_CELLS: f32 = 30.0;

/// A frequency polygon over the squashed residuals.
pub struct Marginal {
    log_density: Vec<f32>,
    normal_score: Vec<f32>,
}

/// Where residuals lie among evenly spaced nodes.
struct Place<S> {
    /// The node below, and the share of the way to the next.
    node: [usize; LANES],
    share: Lanes<S>,
    /// The derivative of the residual by its squashed value.
    stretch: Lanes<S>,
}

impl<S: Simd> Place<S> {
    #[inline(always)]
    fn of(z: Lanes<S>, nodes: usize) -> Self {
        let (divisor, last) = (1.0 + z.at_least(-z) / REACH, (nodes - 1) as f32);
        let position =
            ((z / divisor + REACH) * (last / (2.0 * REACH))).at_least(1e-3).at_most(last - 1e-3);
        let below = position - 0.5 + ROUNDER;
        Self {
            node: below.rounded().map(usize::from),
            share: position - (below - ROUNDER),
            stretch: divisor.squared(),
        }
    }

    #[inline(always)]
    fn interpolate(&self, values: &[f32]) -> Lanes<S> {
        let [mut below, mut above] = [self.share; 2];
        for (l, &node) in self.node.iter().enumerate() {
            (below.values[l], above.values[l]) = (values[node], values[node + 1]);
        }
        below + self.share * (above - below)
    }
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
        with_simd!(simd => for chunk in residuals.chunks(LANES) {
            let place = Place::of(Lanes::load_rest(simd, chunk, 0), nodes);
            for (&node, share) in place.node.iter().zip(place.share.values).take(chunk.len()) {
                counts[node] += 1.0 - share;
                counts[node + 1] += share;
            }
        });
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

    /// `-ln f(x)` for cells of residual `z` and scale `spread`.
    #[inline(always)]
    pub fn surprise<S: Simd>(&self, z: Lanes<S>, spread: Lanes<S>) -> Lanes<S> {
        let place = Place::of(z, self.log_density.len());
        (place.stretch * spread).ln() - place.interpolate(&self.log_density)
    }

    /// The standard normal values of the same ranks.
    #[inline(always)]
    pub fn normal_score<S: Simd>(&self, z: Lanes<S>) -> Lanes<S> {
        Place::of(z, self.normal_score.len()).interpolate(&self.normal_score)
    }
}
