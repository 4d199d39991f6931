//! Seeds. On two columns of a bicluster, its rows all differ by the same amount: so look, in each
//! pair of columns, for a window of differences that holds more rows than chance would put there.

use std::ops::Range;

use matrix::random::Generator;
use matrix::{Control, Result, parallel};
use rand::seq::index::sample;

use super::background::Background;
use super::histogram::{Histogram, Scan};
use super::pattern::{Feature, Pattern};
use crate::state::grid::Axis;
use matrix::simd::with_simd;

const MAX_SEEDS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Seed {
    pub strength: f32,
    /// The axis of the lines that the window holds; the pair lies on the other.
    pub axis: Axis,
    pub pair: [usize; 2],
    /// The centre and width of the window, beyond the pair's difference in level.
    pub difference: f32,
    pub width: f32,
    /// The lines that it holds beyond those expected.
    pub excess: f32,
}

impl Seed {
    pub fn pattern(&self, background: &Background) -> Pattern {
        let level = &background.effects.level[self.axis.other()];
        let feature = |index: usize, half: f32| Feature {
            index,
            sign: 1.0,
            offset: level[index] + half * self.difference,
        };
        let features = vec![feature(self.pair[0], 0.5), feature(self.pair[1], -0.5)];
        let share = (self.excess / background.shape()[self.axis] as f32).clamp(1e-6, 0.9);
        Pattern::new(
            background,
            self.axis,
            features,
            (self.width / 4.0).max(background.min_noise()),
            share,
        )
    }
}

/// The strongest seeds along `axis`, strongest first, pairing each crossing with at most
/// twice `partners` others.
pub fn find(
    background: &Background,
    axis: Axis,
    partners: usize,
    random: &mut Generator,
    control: &Control,
) -> Result<Vec<Seed>> {
    let (scan, width) = (Scan::new(background, axis, random), background.shape()[axis.other()]);
    // Each crossing meets the one `shift` places on, for some or all of the possible shifts.
    let shifts = sample(random, width / 2, partners.min(width / 2)).into_vec();
    let per_pair = (MAX_SEEDS / (width * shifts.len()).max(1)).clamp(1, 6);
    let best_of = |firsts: Range<usize>| {
        let (mut seeds, mut histogram) = (Vec::new(), Histogram::new(&scan));
        for first in firsts.take_while(|_| !control.out_of_time()) {
            let shifts = shifts
                .iter()
                .map(|shift| shift + 1)
                .filter(|&shift| 2 * shift < width || first < shift);
            for shift in shifts.take_while(|_| control.check().is_ok()) {
                with_simd!(simd => histogram.search(simd, [first, (first + shift) % width], per_pair, &mut seeds));
            }
            if seeds.len() > 8 * MAX_SEEDS {
                seeds = strongest(seeds);
            }
        }
        seeds
    };
    let merge = |a: Vec<Seed>, b: Vec<Seed>| {
        if a.len() + b.len() > 8 * MAX_SEEDS { strongest([a, b].concat()) } else { [a, b].concat() }
    };
    let seeds = parallel::map_reduce(0..width, width.div_ceil(32), &best_of, &merge);
    control.check().map(|()| strongest(seeds))
}

fn strongest(mut seeds: Vec<Seed>) -> Vec<Seed> {
    super::keep_best(&mut seeds, MAX_SEEDS, |seed| seed.strength);
    seeds
}
