//! An order of biclusters in which each adds most to those before it.
//!
//! A bicluster explains a share `r^2` of each row's variance, where `r` is the row's correlation
//! with being in its columns. A list is worth the sum over rows of the largest `r^4` in it. The
//! second squaring prefers rows that are explained well to many that are explained a little, so a
//! subtype with a few sharp markers comes before one more view of a broad trend.

use matrix::algebra::{combine, normalise};
use matrix::simd::sum_pairs;
use matrix::{Control, Result, memory, vectorised};
use ndarray::Array2;

use super::{Character, Shape};
use crate::discovery::background::Background;
use crate::discovery::score::recurrence;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;

/// The most rows that are summed over. They are evenly spaced among the members of all biclusters.
const MAX_ROWS: usize = 4096;

/// Positions in `biclusters`, which are members, shapes and scores, chosen greedily. Those that add
/// equally keep their order.
pub fn most_telling_first(
    background: &Background,
    biclusters: &[(&PerAxis<Members>, Shape, f32)],
    control: &Control,
) -> Result<Vec<usize>> {
    let worths = worths(background, biclusters, control)?;
    let mut best = vec![0.0; worths.first().map_or(0, Vec::len)];
    // Gains only fall as the list grows, so an old one is a bound, and few need working out again.
    let mut waiting: Vec<(usize, f32)> = (0..worths.len()).map(|at| (at, f32::INFINITY)).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let first =
            (0..waiting.len()).fold(0, |a, b| if waiting[b].1 > waiting[a].1 { b } else { a });
        let (at, bound) = waiting[first];
        let gain = vectorised!(sum_pairs(&worths[at], &best, |own, best| (own - best).max(0.0)));
        if gain < bound {
            waiting[first].1 = gain;
        } else {
            best.iter_mut().zip(&worths[at]).for_each(|(best, own)| *best = own.max(*best));
            order.push(waiting.remove(first).0);
        }
    }
    Ok(order)
}

/// `r^4` for each bicluster and row, times the chance that a bicluster of its score recurs. A
/// coherent bicluster's profile stands for its columns.
fn worths(
    background: &Background,
    biclusters: &[(&PerAxis<Members>, Shape, f32)],
    control: &Control,
) -> Result<Vec<Vec<f32>>> {
    let PerAxis([height, width]) = background.shape;
    let contrast = |(members, shape, _): &(&PerAxis<Members>, Shape, f32)| {
        let columns = &members[Axis::Columns];
        let share = columns.count() as f32 / width as f32;
        let mut contrast = match shape.kind {
            Character::Coherent => shape.profile.clone(),
            _ => (0..width).map(|j| f32::from(columns.contains(j)) - share).collect(),
        };
        normalise(&mut contrast);
        contrast
    };
    let members = Members::new(height, biclusters.iter().flat_map(|b| b.0[Axis::Rows].iter()));
    let rows: Vec<usize> =
        members.iter().step_by(members.count().div_ceil(MAX_ROWS).max(1)).collect();
    memory::ensure_room(4 * rows.len() * (width + biclusters.len()))?;
    let unit_rows = Array2::from_shape_fn((rows.len(), width), |(at, j)| {
        background.row(rows[at])[j] / background.lengths[rows[at]].max(f32::MIN_POSITIVE)
    });
    let contrasts: Vec<Vec<f32>> = biclusters.iter().map(contrast).collect();
    let mut worths = combine(&contrasts, unit_rows.t(), control)?;
    for (worths, &(_, _, score)) in worths.iter_mut().zip(biclusters) {
        let chance = recurrence(score);
        worths.iter_mut().for_each(|r| *r = chance * r.powi(4));
    }
    Ok(worths)
}
