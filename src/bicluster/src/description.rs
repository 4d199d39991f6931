//! What a bicluster looks like, whichever search found it: its kind, the weights of its rows, and
//! how well they hold when the columns are resampled.

use matrix::algebra::{add_scaled, dot};
use matrix::random::Generator;
use ndarray::{Array2, Axis as Dimension};
use rand::RngExt;

use crate::discovery::background::Background;
use crate::discovery::modules::activity;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{keep_best, mean};

/// Rows that lie this many of their standard deviations from their level elsewhere are shifted.
const SHIFTED: f32 = 0.75;
const RESAMPLES: usize = 16;
/// The most columns inside a bicluster, and outside it, that are resampled.
const MAX_COLUMNS: usize = 256;
/// The rows that compete for a place are those that fit best: this many for each member.
const RIVALS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Character {
    Raised,
    Lowered,
    Coherent,
}

pub struct Description {
    pub kind: Character,
    /// Each member's slope on the members' mean, in the data's units.
    pub weights: Vec<(usize, f64)>,
    pub stability: f64,
}

/// A module is always raised or lowered, since its columns were chosen by their level.
pub fn describe(
    background: &Background,
    members: &PerAxis<Members>,
    is_module: bool,
    random: &mut Generator,
) -> Description {
    let PerAxis([rows, columns]) = members;
    let activity = activity(background, rows);
    let (inside, outside): (Vec<_>, Vec<_>) =
        (0..activity.len()).partition(|&j| columns.contains(j));
    let level = |columns: &[usize]| mean(columns.iter().map(|&j| activity[j]));
    let shift = (level(&inside) - level(&outside)) * (activity.len() as f32).sqrt();
    let kind = match shift {
        _ if !(is_module || shift.abs() > SHIFTED) => Character::Coherent,
        ..0.0 => Character::Lowered,
        _ => Character::Raised,
    };
    let thinned = |columns: &[usize]| -> Vec<usize> {
        columns.iter().copied().step_by(columns.len().div_ceil(MAX_COLUMNS).max(1)).collect()
    };
    let telling = match kind {
        Character::Coherent => thinned(&inside),
        _ => [thinned(&inside), thinned(&outside)].concat(),
    };
    let mut profile = vec![0.0; activity.len()];
    let (shown, centre) = if kind == Character::Coherent {
        (&inside, level(&inside))
    } else {
        (&[inside.clone(), outside].concat(), 0.0)
    };
    shown.iter().for_each(|&j| profile[j] = activity[j] - centre);
    let energy = dot(&profile, &profile).max(f32::MIN_POSITIVE);
    let slope = |row| {
        rows.sign(row) * dot(background.row(row), &profile) * background.lengths[row] / energy
    };
    let slopes: Vec<f32> = rows.iter().map(slope).collect();
    // Membership fixes the sign, and no member's weight is zero.
    let least = 1e-3 * mean(slopes.iter().map(|slope| slope.abs())).max(1e-6);
    let weight = |(row, slope): (usize, f32)| {
        (row, f64::from(rows.sign(row) * slope.max(least)) * background.unit)
    };
    let weights = rows.iter().zip(slopes).map(weight).collect();
    Description {
        kind,
        weights,
        stability: stability(background, rows, &profile, &telling, random),
    }
}

/// The mean Jaccard index between the rows that fit best on all the columns, as many as there are
/// members, and those that do in a bootstrap sample of the columns.
fn stability(
    background: &Background,
    rows: &Members,
    profile: &[f32],
    columns: &[usize],
    random: &mut Generator,
) -> f64 {
    let mut rivals: Vec<(f32, usize)> = (0..background.shape[Axis::Rows])
        .filter(|&row| background.lengths[row] > 0.0)
        .map(|row| {
            let fit = columns.iter().map(|&j| background.row(row)[j] * profile[j]).sum::<f32>();
            (
                if rows.contains(row) {
                    f32::INFINITY
                } else {
                    fit.abs() / background.lengths[row]
                },
                row,
            )
        })
        .collect();
    keep_best(&mut rivals, RIVALS * rows.count() + 16, |rival| rival.0);
    let own_part = |row: usize| {
        if rows.contains(row) {
            rows.sign(row) / (background.lengths[row] * rows.count() as f32)
        } else {
            0.0
        }
    };
    let counts =
        Array2::from_shape_fn((RESAMPLES + 1, columns.len()), |(at, _)| f32::from(at == 0));
    let mut counts = counts;
    for mut sample in counts.axis_iter_mut(Dimension(0)).skip(1) {
        (0..columns.len()).for_each(|_| sample[random.random_range(0..columns.len())] += 1.0);
    }
    let shared: Vec<f32> = columns.iter().map(|&j| profile[j]).collect();
    // For each rival, in each sample, its squared correlation with the mean of the other members.
    let fits: Vec<Vec<f32>> = rivals
        .iter()
        .map(|&(_, row)| {
            let x: Vec<f32> = columns.iter().map(|&j| background.row(row)[j]).collect();
            let mut y = shared.clone();
            add_scaled(&mut y, -own_part(row), &x);
            let times =
                |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).collect::<Vec<_>>();
            let terms = [times(&x, &x), times(&y, &y), times(&x, &y), x, y];
            let fit = |counts: ndarray::ArrayView1<'_, f32>| {
                let counts = counts.to_slice().expect("samples are contiguous");
                let [xx, yy, xy, x, y] =
                    terms.each_ref().map(|term| dot(term, counts) / columns.len() as f32);
                ((xy - x * y).powi(2) / ((xx - x * x) * (yy - y * y))).max(0.0)
            };
            counts.rows().into_iter().map(fit).collect()
        })
        .collect();
    let best = |sample: usize| {
        let mut places: Vec<usize> = (0..fits.len()).collect();
        keep_best(&mut places, rows.count(), |&at| fits[at][sample]);
        Members::new(fits.len(), places)
    };
    let whole = best(0);
    let jaccard = |sample| {
        let shared = whole.shared_with(&best(sample));
        shared as f64 / (2 * whole.count() - shared).max(1) as f64
    };
    mean((1..=RESAMPLES).map(jaccard))
}
