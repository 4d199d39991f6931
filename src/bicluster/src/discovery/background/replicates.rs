//! Replicate columns agree in every row, so together they are less evidence than as many others.
//!
//! A column with `k` replicates at correlation `r` counts for `1 / (1 + k r)` of a column (Kish's
//! design effect). Its replicates are its few nearest columns, if a clear gap sets them apart from
//! the rest. Biology, in contrast, gives correlations that fall smoothly or join many columns.

use matrix::algebra::{combine, dot};
use matrix::{Control, Result, parallel};
use ndarray::Array2;

use super::ranks::Ranks;
use crate::state::grid::PerAxis;
use crate::statistics::{keep_best, mean, median};

/// A larger group of columns is a class, and so is one of more than a third of them.
const MAX_GROUP: usize = 12;
/// Replicates are sought for each of up to `MAX_PROBES` columns. Of more columns, `FEW_PROBES` show
/// the usual one's.
const MAX_PROBES: usize = 512;
const FEW_PROBES: usize = 64;
/// The most cells that show them.
const MAX_CELLS: usize = 1 << 19;
/// The cost of naming rows already covers replicates that correlate less than this.
const HARMLESS: f32 = 0.1;
/// The excess over that is raised by this factor, because chance favours the rows whose replicates
/// agree best. It was set on simulated replicates.
const ALLOWANCE: f32 = 1.6;
/// A column of scores that spreads less than this is all ties, and correlates with nothing.
const TIED: f32 = 0.1;

/// For each column, the factor by which its replicates inflate the evidence that rows agree. It is
/// at least that of the usual column, since some replicates go unrecognised.
pub fn design_effects(ranks: &Ranks, shape: PerAxis<usize>, control: &Control) -> Result<Vec<f32>> {
    let PerAxis([height, width]) = shape;
    let step = shape.area().div_ceil(MAX_CELLS);
    let rows = parallel::try_map((0..height).step_by(step), control, |row| {
        let scores = ranks.row(row, 1.0);
        (median(scores.iter().copied()), scores)
    })?;
    let error = (rows.len() as f32).sqrt().recip();
    let mut columns = Array2::from_shape_fn((width, rows.len()), |(j, i)| rows[i].1[j]);
    for mut column in columns.rows_mut() {
        column -= mean(column.iter().copied());
        column /= column.dot(&column).sqrt().max(TIED / error);
    }
    let column = |j: usize| columns.row(j).to_slice().expect("a new array is in row order");
    let probe_step = if width <= MAX_PROBES { 1 } else { width / FEW_PROBES };
    let probes: Vec<usize> = (0..width).step_by(probe_step).collect();
    let correlations =
        combine(&probes.iter().map(|&j| column(j)).collect::<Vec<_>>(), columns.t(), control)?;

    // Replicates agree among high values and among low ones, and the columns of a raised block only
    // among the high. So each side of the rows' medians is measured alone, and the smaller holds.
    let repeats = parallel::try_map(probes.iter().zip(&correlations), control, |(&probe, all)| {
        let Some([replicates, next]) = replicates(all, error) else { return 0.0 };
        let on_side = |side: f32| {
            let taken = rows.iter().map(|(middle, scores)| side * (scores[probe] - middle) > 0.0);
            let weights = slope_weights(column(probe), taken);
            let slope = |group: &[usize]| mean(group.iter().map(|&j| dot(&weights, column(j))));
            slope(&replicates) - slope(&next)
        };
        // The smaller of two estimates is too low by about their error.
        let usual = |group: &[usize]| mean(group.iter().map(|&j| all[j]));
        let agreement =
            (on_side(1.0).min(on_side(-1.0)) + error).min(usual(&replicates) - usual(&next));
        let r = ALLOWANCE * (agreement - error.max(HARMLESS));
        replicates.len() as f32 * r.clamp(0.0, 1.0)
    })?;
    let usual = median(repeats.iter().copied());
    let mut effects = vec![1.0 + usual; width];
    // Among other columns, the cost of naming rows covers less than one whole repeat.
    for (&probe, own) in probes.iter().zip(repeats).filter(|probe| probe.1 >= 1.0) {
        effects[probe] = 1.0 + own.max(usual);
    }
    Ok(effects)
}

/// The weights that give any column's slope on `probe`, over the rows `taken`. For normal scores
/// that slope is their correlation, whichever part of the probe's range is taken.
fn slope_weights(probe: &[f32], taken: impl Iterator<Item = bool>) -> Vec<f32> {
    let mut weights: Vec<f32> =
        probe.iter().zip(taken).map(|(&x, taken)| if taken { x } else { f32::NAN }).collect();
    let centre = mean(weights.iter().copied());
    weights.iter_mut().for_each(|x| *x = if x.is_nan() { 0.0 } else { *x - centre });
    let energy = dot(&weights, &weights).max(TIED * TIED);
    weights.iter().map(|x| x / energy).collect()
}

/// A column's replicates, and the columns that come next, from its correlations with every column.
fn replicates(correlations: &[f32], error: f32) -> Option<[Vec<usize>; 2]> {
    let mut nearest: Vec<usize> = (0..correlations.len()).collect();
    keep_best(&mut nearest, MAX_GROUP.min(correlations.len() / 3) + 1, |&j| correlations[j]);
    let gap = |size: usize| correlations[nearest[size - 1]] - correlations[nearest[size]];
    let size = (2..nearest.len()).max_by(|&a, &b| gap(a).total_cmp(&gap(b)))?;
    // Past a clear gap, the next column is nearer to the usual one than to the last replicate,
    // once the error by which it came to be next is taken off.
    let rest = correlations[nearest[size]] - median(correlations.iter().copied()) - error;
    // The nearest of all is the column itself.
    (gap(size) > rest.max(error)).then(|| [nearest[1..size].to_vec(), nearest[size..].to_vec()])
}
