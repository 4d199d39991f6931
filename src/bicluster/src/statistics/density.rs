//! The density of a sample at each of its own values.

use std::f32::consts::TAU;

use super::sorted_order;

/// A smaller sample cannot show its shape, only its ties.
pub const SHAPELY: usize = 20;
/// Spacings flatter a normal sample by up to about this many nats for each rank of their reach.
const CLEARLY: f32 = 1.5;

/// Minus the log density of each value of a sample.
pub struct Surprises {
    pub each: Vec<f32>,
    /// That of the densest half of the sample. A lower one belongs to a narrow peak.
    bulk: f32,
}

impl Surprises {
    /// Under a normal density, which has no narrow peak.
    pub fn normal(values: &[f32], centre: f32, spread: f32) -> Self {
        let base = (spread * TAU.sqrt()).ln();
        let each = values.iter().map(|x| base + 0.5 * ((x - centre) / spread).powi(2)).collect();
        Self { each, bulk: base }
    }

    /// A value's surprise without narrow peaks, and with them. NaN if it is missing.
    #[inline(always)]
    pub fn at(&self, position: usize) -> [f32; 2] {
        let own = self.each.get(position).copied().unwrap_or(f32::NAN);
        [if own < self.bulk { self.bulk } else { own }, own]
    }
}

/// Minus the log density of each value, from the spacing of its neighbours in order (Vasicek 1976)
/// if that fits clearly better than `normal`. A value stands for a width of `resolution`.
pub fn surprises(values: &[f32], normal: Surprises, resolution: f32) -> Surprises {
    let order = sorted_order(values.iter().copied().zip(0..));
    let (count, reach) = (order.len(), order.len().isqrt());
    // The estimate is raised by its standard error, which would add up over many values.
    let error = (2.0 * reach as f32).sqrt().recip();
    let per_width = |ranks: usize, width: f32| ranks as f32 / (count as f32 * (width + resolution));
    let (mut spaced, mut rank, mut gain) = (normal.each.clone(), 0usize, 0.0);
    for run in order.chunk_by(|&a, &b| values[b] - values[a] < 0.01 * resolution) {
        let (low, high) = (rank.saturating_sub(reach), (rank + run.len() + reach).min(count) - 1);
        let [lowest, value, highest] = [low, rank, high].map(|rank| values[order[rank]]);
        // A gap on one side, such as that to an outlier, says nothing of the density here.
        let side = |ranks, width| if ranks >= reach { 0.5 * per_width(ranks, width) } else { 0.0 };
        let sides = side(rank - low, value - lowest).max(side(high - rank, highest - value));
        let smooth = match values.len() {
            SHAPELY.. => per_width(high - low, highest - lowest).max(sides),
            _ => (-normal.each[run[0]]).exp(),
        };
        let mut surprise = -smooth.max(f32::MIN_POSITIVE).ln();
        if run.len() > 2 {
            // A value has to occur once before it can be repeated.
            let repeat = surprise.min(-per_width(run.len() - 1, 0.0).ln());
            surprise = repeat + (surprise - repeat) / run.len() as f32;
        }
        for &at in run {
            gain += normal.each[at] - surprise;
            spaced[at] = surprise - error;
        }
        rank += run.len();
    }
    if gain <= CLEARLY * reach as f32 {
        return normal;
    }
    let halves = order.iter().zip(&order[count / 2..]).map(|(&a, &b)| values[b] - values[a]);
    let shortest = halves.fold(f32::INFINITY, f32::min);
    Surprises { each: spaced, bulk: -per_width(count / 2, shortest).ln() }
}
