//! The profile that every row shares, as opposed to one that many rows follow.
//!
//! Both move the columns' means. But a bicluster, however broad, is also a direction in which rows
//! differ from each other, that is a factor, and a shared profile is not. So the profile is the
//! columns' means, moved along each factor to where rows that do not follow it would lie.

use matrix::algebra::{add_scaled, dot};
use matrix::parallel::try_map;
use matrix::{Control, Result, memory};
use ndarray::ArrayView2;

use crate::statistics::factors::{promax, varimax};
use crate::statistics::spectrum::Spectrum;
use crate::statistics::splits::has_two_levels;
use crate::statistics::{mean, median, sorted_order};

/// Only broad biclusters move the means much, and they are the leading factors. This and the sample
/// below bound the work.
const FACTORS: usize = 8;
/// The factors come from one row in `THINNING`, or from at least `FEWEST` rows.
const THINNING: usize = 8;
const FEWEST: usize = 512;
/// A normal value rarely lies more than this many standard deviations from its mean.
const PLAUSIBLE: f32 = 3.0;
/// Rows can be at rest at zero only if at least this share of them lie on each side of it. It
/// is the usual 5% test: a smaller share puts zero in the tail of the rows, and not among them.
const LEAST_SIDE: f32 = 0.05;
/// The mean has left the bulk once this share of the rows are nearer to the median than it is. For
/// normal loadings, that is 0.4 standard deviations away.
const BULK: f32 = 1.0 / 3.0;

pub struct Profile {
    pub levels: Vec<f32>,
    /// The variance of a level's estimate.
    pub error: f32,
}

/// `row(i)` gives the cells of a row, with NaN where they are missing. A sample of the rows is
/// spread evenly over their `sizes`, which are zero if constant, so their order does not matter.
/// Rank scores are all equally precise, and were levelled before, so no large level is plausible.
pub fn shared_profile(
    sizes: &[f32],
    width: usize,
    are_scores: bool,
    row: impl Fn(usize) -> Vec<f32> + Sync,
    control: &Control,
) -> Result<Profile> {
    let varying = sorted_order(sizes.iter().copied().zip(0..).filter(|row| row.0 > 0.0));
    if varying.is_empty() {
        return Ok(Profile { levels: vec![0.0; width], error: 0.0 });
    }
    let centred = |i| {
        let mut cells = row(i);
        let level = mean(cells.iter().copied());
        cells.iter_mut().for_each(|x| *x -= level);
        cells
    };
    let step = (varying.len() / FEWEST).clamp(1, THINNING);
    let sample: Vec<usize> = varying.iter().copied().step_by(step).collect();
    memory::ensure_room(8 * sample.len() * width)?;
    let mut cells = vec![0.0; sample.len() * width];
    try_map(cells.chunks_mut(width).zip(&sample), control, |(out, &i)| {
        out.copy_from_slice(&centred(i))
    })?;
    // A row counts by its precision around a first guess, with a cap, since few columns estimate
    // that badly.
    let guess = weighted_means(cells.chunks(width), width, |_| 1.0).levels;
    let scatter = |cells: &[f32]| mean(cells.iter().zip(&guess).map(|(x, y)| (x - y).powi(2)));
    let usual = median(cells.chunks(width).map(scatter)).max(f32::EPSILON);
    let weight = |cells: &[f32]| if are_scores { 0.5 } else { (scatter(cells) + usual).recip() };
    let mut profile = weighted_means(varying.iter().copied().map(centred), width, weight);

    // From here, `cells` holds the sample's weighted departures from those means.
    let scales: Vec<f32> = cells.chunks(width).map(|row| weight(row).sqrt()).collect();
    for (row, scale) in cells.chunks_mut(width).zip(&scales) {
        for (x, level) in row.iter_mut().zip(&profile.levels) {
            *x = if x.is_nan() { 0.0 } else { scale * (*x - level) };
        }
    }
    let departures =
        ArrayView2::from_shape((sample.len(), width), &cells).expect("the rows are whole");
    let mut factors = Spectrum::new(departures, width as f32 - 1.0, FACTORS, control)?.activities;
    // After this, each factor lies on few columns, and so stands for one bicluster.
    varimax(&mut factors, control);
    let along: Vec<f32> = factors.iter().map(|factor| dot(factor, &profile.levels)).collect();
    // Off the factors only levels move the means, which shows how large a level can be.
    let rest = dot(&profile.levels, &profile.levels) - dot(&along, &along);
    let rest = if are_scores { 0.0 } else { rest };
    let spread = (rest.max(0.0) / (width - 1 - factors.len()).max(1) as f32).sqrt();
    // Biclusters on different columns correlate negatively, once rows are centred. On orthogonal
    // factors, the rows of one would not be at rest on another.
    let means = profile.levels.clone();
    for [factor, dual] in promax(&factors) {
        let mean_loading = dot(&dual, &means);
        let loading = |(cells, scale): (&[f32], _)| mean_loading + dot(cells, &dual) / scale;
        let loadings: Vec<f32> = cells.chunks(width).zip(&scales).map(loading).collect();
        if let Some(rest) = resting_loading(&loadings, spread * dot(&dual, &dual).sqrt()) {
            add_scaled(&mut profile.levels, rest - mean_loading, &factor);
        }
    }
    // Constant rows are usually dead ones. If they are the majority, they are the background.
    if 2 * varying.len() < sizes.len() {
        profile.levels.iter_mut().for_each(|x| *x *= varying.len() as f32 / sizes.len() as f32);
    }
    Ok(profile)
}

/// Where rows at rest lie on a factor. Three places compete:
///
/// - The mean, which gives `None`, unless a bicluster has drawn it away from the bulk of the rows.
/// - The median, if levels of this `spread` can have put it there, or if nearly all rows lie to one
///   side of zero. A broad bicluster draws the median too, or even holds it.
/// - Otherwise zero, which is no correction.
fn resting_loading(loadings: &[f32], spread: f32) -> Option<f32> {
    let (centre, middle) = (mean(loadings.iter().copied()), median(loadings.iter().copied()));
    let nearer =
        mean(loadings.iter().map(|x| f32::from((x - middle).abs() < (centre - middle).abs())));
    let across_zero = mean(loadings.iter().map(|x| f32::from(x * middle < 0.0)));
    if nearer < BULK && !has_two_levels(loadings) {
        None
    } else if middle.abs() < PLAUSIBLE * spread || across_zero < LEAST_SIDE {
        Some(middle)
    } else {
        Some(0.0)
    }
}

/// The columns' means, in which a row counts by its `weight`.
fn weighted_means(
    rows: impl Iterator<Item = impl AsRef<[f32]>>,
    width: usize,
    weight: impl Fn(&[f32]) -> f32,
) -> Profile {
    let (mut totals, mut weights) = (vec![0f64; width], vec![0f64; width]);
    for cells in rows {
        let (cells, weight) = (cells.as_ref(), f64::from(weight(cells.as_ref())));
        for ((total, sum), &x) in totals.iter_mut().zip(&mut weights).zip(cells) {
            if !x.is_nan() {
                (*total, *sum) = (*total + weight * f64::from(x), *sum + weight);
            }
        }
    }
    let level = |(total, weight): (&f64, &f64)| (total / weight.max(f64::MIN_POSITIVE)) as f32;
    let levels = totals.iter().zip(&weights).map(level).collect();
    // The usual row's weight is half its precision.
    Profile { levels, error: 0.5 / mean(weights) as f32 }
}
