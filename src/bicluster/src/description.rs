//! What a bicluster looks like, whichever search found it: its kind, the weights of its rows, and
//! how well they hold when the columns are resampled.

use matrix::algebra::{add_scaled, dot};
use matrix::random::Generator;
use ndarray::Array2;
use rand::RngExt;

use crate::discovery::background::Background;
use crate::discovery::modules::activity;
use crate::state::grid::PerAxis;
use crate::state::members::{Members, jaccard};
use crate::statistics::{keep_best, mean, variance};

/// Rows that lie this many of their standard deviations from their level elsewhere are shifted.
const SHIFTED: f32 = 0.75;
const RESAMPLES: usize = 16;
/// The most columns inside a bicluster, and outside it, that are resampled.
const MAX_COLUMNS: usize = 256;
/// The rows that compete for a place are those that fit best: this many for each member.
const RIVALS: usize = 4;
/// Rivals are sought among about this many cells' worth of rows.
const MAX_CELLS: usize = 1 << 22;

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

/// A module's columns were chosen by their level, so it is raised or lowered by any margin, unless
/// its activity goes both ways.
pub fn describe(
    background: &Background,
    PerAxis([rows, columns]): &PerAxis<Members>,
    is_module: bool,
    random: &mut Generator,
) -> Description {
    let mut profile = activity(background, rows);
    let width = profile.len();
    let (inside, mut outside): (Vec<_>, Vec<_>) = (0..width).partition(|&j| columns.contains(j));
    let on_inside = inside.iter().map(|&j| profile[j]);
    let (level, spread) = (mean(on_inside.clone()), variance(on_inside).sqrt());
    let shift = level - mean(outside.iter().map(|&j| profile[j]));
    let least = if is_module { 0.5 * spread } else { SHIFTED / (width as f32).sqrt() };
    let kind = match shift {
        _ if shift > least => Character::Raised,
        _ if shift < -least => Character::Lowered,
        _ => Character::Coherent,
    };
    if kind == Character::Coherent {
        inside.iter().for_each(|&j| profile[j] -= level);
        outside.drain(..).for_each(|j| profile[j] = 0.0);
    }
    let thinned = |all: Vec<usize>| {
        let step = all.len().div_ceil(MAX_COLUMNS).max(1);
        all.into_iter().step_by(step)
    };
    let telling: Vec<usize> = thinned(inside).chain(thinned(outside)).collect();
    let stability = stability(background, rows, &profile, &telling, random);
    Description { kind, weights: weights(background, rows, &profile), stability }
}

fn weights(background: &Background, rows: &Members, profile: &[f32]) -> Vec<(usize, f64)> {
    let energy = dot(profile, profile).max(f32::MIN_POSITIVE);
    let slope = |row| dot(background.row(row), profile) * background.lengths[row] / energy;
    let slopes: Vec<f32> = rows.iter().map(|row| rows.sign(row) * slope(row)).collect();
    // Membership fixes the sign, and no member's weight is zero.
    let least = 1e-3 * mean(slopes.iter().map(|slope| slope.abs())).max(1e-6);
    let weight = |row, slope: f32| f64::from(rows.sign(row) * slope.max(least)) * background.unit;
    rows.iter().zip(slopes).map(|(row, slope)| (row, weight(row, slope))).collect()
}

/// The members, and the other rows that correlate best with their profile.
fn rivals(background: &Background, rows: &Members, profile: &[f32]) -> Vec<usize> {
    let (lengths, step) = (&background.lengths, background.shape.area().div_ceil(MAX_CELLS));
    let others =
        (0..lengths.len()).step_by(step).filter(|&i| !rows.contains(i) && lengths[i] > 0.0);
    let fit = |row| (dot(background.row(row), profile).abs() / lengths[row], row);
    let mut others: Vec<(f32, usize)> = others.map(fit).collect();
    keep_best(&mut others, RIVALS * rows.count(), |other| other.0);
    rows.iter().chain(others.into_iter().map(|other| other.1)).collect()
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
    let (width, rivals) = (columns.len(), rivals(background, rows, profile));
    // The first sample is the columns themselves.
    let mut shares = Array2::zeros((width, RESAMPLES + 1));
    shares.column_mut(0).fill(1.0 / width as f32);
    for sample in 1..=RESAMPLES {
        (0..width)
            .for_each(|_| shares[(random.random_range(0..width), sample)] += 1.0 / width as f32);
    }
    let shared: Vec<f32> = columns.iter().map(|&j| profile[j]).collect();
    // In each sample, a row's squared correlation with the mean of the other members.
    let fits_of_band = |band: &[usize]| {
        let mut terms = Vec::with_capacity(5 * band.len() * width);
        for &row in band {
            let (cells, mut y) = (background.row(row), shared.clone());
            let x: Vec<f32> = columns.iter().map(|&j| cells[j]).collect();
            if rows.contains(row) && background.lengths[row] > 0.0 {
                let part = rows.sign(row) / (background.lengths[row] * rows.count() as f32);
                add_scaled(&mut y, -part, &x);
            }
            for (a, b) in [(&x, &x), (&y, &y), (&x, &y)] {
                terms.extend(a.iter().zip(b).map(|(a, b)| a * b));
            }
            terms.extend_from_slice(&x);
            terms.extend_from_slice(&y);
        }
        let terms =
            Array2::from_shape_vec((5 * band.len(), width), terms).expect("five terms a row");
        let means = terms.dot(&shares);
        let fit = |at: usize, sample| {
            let [xx, yy, xy, x, y] = std::array::from_fn(|term| means[(5 * at + term, sample)]);
            ((xy - x * y).powi(2) / ((xx - x * x) * (yy - y * y))).max(0.0)
        };
        let fits = (0..band.len()).map(|at| std::array::from_fn(|sample| fit(at, sample)));
        fits.collect::<Vec<[f32; RESAMPLES + 1]>>()
    };
    let fits: Vec<_> = rivals.chunks(64).flat_map(fits_of_band).collect();
    let best = |sample: usize| {
        let mut places: Vec<usize> = (0..fits.len()).collect();
        keep_best(&mut places, rows.count(), |&at| fits[at][sample]);
        Members::new(fits.len(), places)
    };
    let whole = best(0);
    mean((1..=RESAMPLES).map(|sample| jaccard(whole.shared_with(&best(sample)), 2 * rows.count())))
}
