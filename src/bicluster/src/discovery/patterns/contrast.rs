//! A pattern against its rival, a module, which would have the same noise in every column and an
//! activity beyond the pattern's columns too.

use super::model::Pattern;
use crate::discovery::background::density::Cells;
use crate::discovery::score::SAMPLE;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{choices, mean, median, robust_spread, variance};

/// A pattern's rows have at least this many times its noise variance on the other columns...
const QUIETER: f32 = 2.5;
/// ...and this many times as much evidence for it as for an activity there.
const UNRELATED: f32 = 5.0;
/// The efficiency of a spread that is estimated from the median.
const EFFICIENCY: f32 = 0.37;

/// Whether a pattern of these members beats a module.
pub fn is_local(pattern: &Pattern, members: &PerAxis<Members>, cells: &Cells) -> bool {
    let (PerAxis([rows, columns]), PerAxis([height, width])) = (members, cells.shape());
    let sample = rows.iter().step_by(rows.count().div_ceil(SAMPLE).max(1));
    let signs: Vec<(usize, f32)> = sample.map(|i| (i, rows.sign(i))).collect();
    let (count, inside) = (signs.len() as f32, columns.count() as f32);
    let signed = |j| signs.iter().map(move |&(i, s)| s * cells.values.line(Axis::Columns, j)[i]);
    let outside = (0..width).filter(|&j| !columns.contains(j)).map(|j| signed(j).collect());
    let moments = |x: Vec<f32>| (mean(x.iter().copied()), variance(x.iter().copied()));
    let (means, variances): (Vec<f32>, Vec<f32>) = outside.map(moments).unzip();
    let (usual, noise) = (median(means.iter().copied()), median(variances) * count / (count - 1.0));
    // The evidence, for each degree of freedom, that a variance is `ratio` times that expected.
    let evidence = |ratio: f32| 0.5 * (ratio - 1.0 - ratio.ln());
    let gain = (count - 1.0) * (inside - 1.0) * evidence(pattern.noise / noise);
    let activity = robust_spread(means.iter().map(|mean| mean - usual)).powi(2) * count / noise;
    let beyond = EFFICIENCY * means.len() as f32 * evidence(activity.max(1.0));
    // Rows that are quiet in at least half the columns, and far from there elsewhere, are a module.
    let is_at_rest = 2 * columns.count() >= width && (pattern.level - usual).powi(2) > 2.0 * noise;
    // With nearly all the rows it tells of the columns; with nearly all those it has no outside.
    let is_part = inside > 2.0 && 4 * rows.count() <= 3 * height && 6 * means.len() >= width;
    let is_quieter = noise > QUIETER * pattern.noise;
    let rival = choices(width, means.len()).max(UNRELATED * beyond);
    is_part && !is_at_rest && is_quieter && gain > rival
}
