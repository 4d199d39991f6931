use std::ops::Range;

use matrix::random::Generator;
use matrix::{Result, ensure, vectorised};

use super::levels::Levels;
use super::log_gamma::{add_lgammas, lgamma};
use super::{Estimate, Family, Settings, draw_gamma};
use crate::by_column::add_scaled;

/// Ordered levels. The parameters are their probabilities, under a Polya tree prior (Lavine 1992).
///
/// The scale is halved again and again, and each fork has a beta prior on the share of its lower
/// branch. Forks at depth `d` are worth `2 c d^2` cells, so blocks differ freely between low and
/// high, and less so between neighbours. A value between two levels is shared between them.
pub struct Ordinal {
    levels: Levels,
    forks: Vec<Fork>,
    log_normaliser: f64,
}

const MOST_LEVELS: usize = 32;

/// The lower and the upper branch: their levels, and their parameters in the beta prior.
type Fork = [(Range<usize>, f64); 2];

/// Appends the forks that divide `levels`, parents first.
fn grow(forks: &mut Vec<Fork>, levels: Range<usize>, depth: f64, concentration: f64) {
    if levels.len() < 2 {
        return;
    }
    let (middle, cells) = (levels.start.midpoint(levels.end), 2.0 * concentration * depth * depth);
    let halves = [levels.start..middle, middle..levels.end];
    let shape = |half: &Range<usize>| cells * half.len() as f64 / levels.len() as f64;
    forks.push(halves.clone().map(|half| (half.clone(), shape(&half))));
    halves.into_iter().for_each(|half| grow(forks, half, depth + 1.0, concentration));
}

/// A level's share of each value: 1 at the level, and falling to 0 at its neighbours.
#[derive(Clone, Copy)]
struct Hat {
    level: f64,
    /// One over the distance to the neighbour below and above; 0 at the ends of the scale.
    slopes: [f64; 2],
}

impl Hat {
    #[inline(always)]
    fn share(self, x: f64) -> f64 {
        let distance = x - self.level;
        let fall = distance * if distance < 0.0 { -self.slopes[0] } else { self.slopes[1] };
        // NaN fails the comparison, so a missing value has no share. Rounding leaves none either.
        if fall < 1.0 - 1e-12 { 1.0 - fall } else { 0.0 }
    }
}

impl Ordinal {
    pub fn new(settings: &Settings) -> Result<Self> {
        let [concentration] = settings.prior(0, "an ordinal block_prior of one positive number")?;
        let levels = Levels::new(settings.list("levels"))?;
        let rising = levels.values.is_sorted_by(|a, b| a < b);
        ensure!(
            rising && levels.values.len() <= MOST_LEVELS,
            "the ordinal family takes up to {MOST_LEVELS} rising levels: use the gaussian family"
        );
        let mut forks = Vec::new();
        grow(&mut forks, 0..levels.values.len(), 1.0, concentration);
        let log_beta = |&[(_, a), (_, b)]: &Fork| lgamma(a) + lgamma(b) - lgamma(a + b);
        Ok(Self { log_normaliser: forks.iter().map(log_beta).sum(), levels, forks })
    }

    #[inline(always)]
    fn hat(&self, feature: usize) -> Hat {
        let (at, values) = (self.levels.of_feature(feature), &self.levels.values);
        let slope =
            |other: usize| values.get(other).map_or(0.0, |v| (v - values[at]).abs().recip());
        Hat { level: values[at], slopes: [slope(at.wrapping_sub(1)), slope(at + 1)] }
    }

    /// The levels' probabilities when each branch has the `weight` of its count and prior shape.
    fn divide(&self, statistics: &[f64], p: &mut [f64], mut weight: impl FnMut(f64, f64) -> f64) {
        p.fill(1.0);
        let counts = self.levels.counts(statistics);
        for fork in &self.forks {
            let weights =
                fork.clone().map(|(levels, shape)| weight(counts[levels].iter().sum(), shape));
            for ((levels, _), weight) in fork.iter().zip(weights) {
                let share = weight / (weights[0] + weights[1]);
                p[levels.clone()].iter_mut().for_each(|p| *p = (*p * share).max(1e-100));
            }
        }
    }
}

impl Family for Ordinal {
    fn n_features(&self) -> usize {
        self.levels.values.len() - 1
    }

    #[inline(always)]
    fn feature(&self, x: f64, feature: usize) -> f64 {
        self.hat(feature).share(x)
    }

    fn n_parameters(&self) -> usize {
        self.levels.values.len()
    }

    fn log_marginals(&self, statistics: &[f64], out: &mut [f64]) {
        let (mut counts, blocks) = (self.levels.counts(statistics), out.len());
        out.fill(-self.log_normaliser);
        // Children come first, and leave a branch's count in the line of its first level.
        for [(lower, a), (upper, b)] in self.forks.iter().rev() {
            let (before, upper) = counts.split_at_mut(upper.start * blocks);
            let lower = &mut before[lower.start * blocks..][..blocks];
            add_lgammas(out, 1.0, *a, lower);
            add_lgammas(out, 1.0, *b, upper);
            add_scaled(lower, 1.0, &upper[..blocks]);
            add_lgammas(out, -1.0, a + b, lower);
        }
    }

    fn estimate(&self, statistics: &[f64], estimate: Estimate, p: &mut [f64]) {
        self.divide(statistics, p, |count, shape| count + estimate.pseudo_count(shape));
    }

    fn draw(&self, statistics: &[f64], generator: &mut Generator, p: &mut [f64]) {
        self.divide(statistics, p, |count, shape| draw_gamma(count + shape, generator));
    }

    fn natural(&self, p: &[f64], natural: &mut [f64]) {
        self.levels.natural(p, natural);
    }

    fn log_prior(&self, p: &[f64]) -> f64 {
        let forks = self.forks.iter().map(|branches| {
            let masses =
                branches.each_ref().map(|(levels, _)| p[levels.clone()].iter().sum::<f64>());
            let terms = branches.iter().zip(masses).map(|(&(_, shape), mass)| {
                Estimate::Mode.pseudo_count(shape) * (mass / (masses[0] + masses[1])).ln()
            });
            terms.sum::<f64>()
        });
        forks.sum()
    }

    fn whiten(&self, p: &[f64], pooled: &[f64], residuals: &mut [f64]) {
        self.levels.whiten(p, pooled, residuals);
    }

    /// As the default, with the level looked up once so that the loop vectorises.
    fn encode(&self, values: &[f64], feature: usize, out: &mut [f32]) {
        let hat = self.hat(feature);
        vectorised!(out.iter_mut().zip(values).for_each(|(out, &x)| *out = hat.share(x) as f32));
    }

    fn encode_exactly(&self, values: &[f64], feature: usize, out: &mut [f64]) {
        let hat = self.hat(feature);
        vectorised!(out.iter_mut().zip(values).for_each(|(out, &x)| *out = hat.share(x)));
    }
}
