//! The levels and scales that all rows share, such as a sample's depth or a variable's unit.
//!
//! They are removed only if they clearly differ: an estimate that is mostly error would itself
//! make quiet rows look alike, and would blur exact patterns.

use std::f32::consts::FRAC_PI_2;

use matrix::parallel::try_map;
use matrix::simd::LANES;
use matrix::{Control, Result};

use crate::statistics::{commonest, mean, median, robust_spread, variance};

/// Effects are real if their variance is this many times that of their errors.
const CLEAR: f32 = 4.0;
/// Scales whose logarithms have a smaller deviation differ as the samples of one study do.
const USUAL_SCALES: f32 = 0.2;
/// The variances of a normal sample's log median distance, and of its median, times its size.
const SCALE_ERROR: f32 = 1.361;
const LEVEL_ERROR: f32 = 1.571;
/// A smaller distance is a tie, blurred by rounding.
const TIE: f32 = 1e-5;
/// A value that fills this share of a row, such as a zero count, is a floor and no measurement.
const FLOOR_SHARE: f32 = 0.1;

/// Adjusts rows that are centred on their medians, `levels`.
pub fn remove_effects(cells: &mut [f32], levels: &mut [f32], control: &Control) -> Result<()> {
    let height = levels.len() as f32;
    let mut floors = try_map(cells.chunks(cells.len() / levels.len()), control, |row| {
        commonest(row, FLOOR_SHARE, 3)
    })?;
    let raw = each_column(cells, levels.len(), control, |column| {
        for ((x, level), floor) in column.iter_mut().zip(&*levels).zip(&floors) {
            *x = if Some(*x) == *floor { f32::NAN } else { *x + level };
        }
        let centre = median(column.iter().copied());
        let distances =
            column.iter().map(|x| (x - centre).abs()).filter(|&distance| distance > TIE);
        (centre, median(distances.clone()).ln(), distances.count() as f32)
    })?;
    let usual = median(raw.iter().map(|c| c.1));
    let spread = FRAC_PI_2 * mean(raw.iter().map(|c| (c.1 - usual).abs())).powi(2);
    if spread > USUAL_SCALES.powi(2) + CLEAR * SCALE_ERROR / median(raw.iter().map(|c| c.2)) {
        let gain =
            |log_scale: f32| if log_scale.is_nan() { 1.0 } else { (usual - log_scale).exp() };
        let maps: Vec<_> = raw
            .iter()
            .map(|&(centre, log_scale, _)| {
                (if centre.is_nan() { 0.0 } else { centre }, gain(log_scale))
            })
            .collect();
        adjust(cells, levels, &mut floors, control, |x, level, j| {
            (x + level - maps[j].0) * maps[j].1 - level
        })?;
    }
    let centred = each_column(cells, levels.len(), control, |column| {
        let centre = median(column.iter().copied());
        (centre, robust_spread(column.iter().map(|x| x - centre)))
    })?;
    let error = LEVEL_ERROR * mean(centred.iter().map(|c| c.1 * c.1)) / height;
    if variance(centred.iter().map(|c| c.0)) > CLEAR * error {
        adjust(cells, levels, &mut floors, control, |x, _, j| x - centred[j].0)?;
    }
    Ok(())
}

/// Maps a copy of each column.
fn each_column<T: Send>(
    cells: &[f32],
    height: usize,
    control: &Control,
    map: impl Fn(&mut [f32]) -> T + Sync,
) -> Result<Vec<T>> {
    let width = cells.len() / height;
    let bands = try_map((0..width).step_by(LANES), control, |first| {
        let mut columns = vec![0.0; height * LANES.min(width - first)];
        for (i, row) in cells.chunks(width).enumerate() {
            columns.chunks_mut(height).zip(&row[first..]).for_each(|(column, &x)| column[i] = x);
        }
        columns.chunks_mut(height).map(&map).collect::<Vec<_>>()
    })?;
    Ok(bands.into_iter().flatten().collect())
}

/// Applies `map(cell, row level, column)`, and centres the rows again. A row's floor stays tied.
fn adjust(
    cells: &mut [f32],
    levels: &mut [f32],
    floors: &mut [Option<f32>],
    control: &Control,
    map: impl Fn(f32, f32, usize) -> f32 + Sync,
) -> Result<()> {
    let width = cells.len() / levels.len();
    try_map(cells.chunks_mut(width).zip(levels).zip(floors), control, |((row, level), floor)| {
        let mut adjusted: Vec<f32> = (0..width).map(|j| map(row[j], *level, j)).collect();
        let tied = || (0..width).filter(|&j| Some(row[j]) == *floor);
        let shared = mean(tied().map(|j| adjusted[j]));
        tied().for_each(|j| adjusted[j] = shared);
        let centre = median(adjusted.iter().copied());
        row.iter_mut().zip(adjusted).for_each(|(x, adjusted)| *x = adjusted - centre);
        (*level, *floor) = (*level + centre, floor.map(|_| shared - centre));
    })
    .map(drop)
}
