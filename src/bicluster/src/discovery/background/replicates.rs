//! Replicate columns agree in every row, so together they are less evidence than as many others.
//!
//! A column with `k` replicates at correlation `r` counts for `1 / (1 + k r)` of a column (Kish's
//! design effect). Its replicates are its few nearest columns, if a clear gap sets them apart from
//! the rest. Biology, in contrast, gives correlations that fall smoothly or join many columns.

use matrix::algebra::combine;
use matrix::{Control, Result, parallel};
use ndarray::Array2;

use super::ranks::Ranks;
use crate::state::grid::PerAxis;
use crate::statistics::{keep_best, mean, median};

/// A larger group of columns is a class, and so is one of more than a third of them.
const MAX_GROUP: usize = 12;
/// The columns whose replicates are sought, and the most cells that show them.
const PROBES: usize = 64;
const MAX_CELLS: usize = 1 << 19;
/// The cost of naming rows already covers replicates that correlate less than this.
const HARMLESS: f32 = 0.1;
/// The excess over that is doubled: positive parts show only about 0.8 of a correlation, and chance
/// favours the rows whose replicates agree best.
const ALLOWANCE: f32 = 2.0;
/// A column of scores that spreads less than this is all ties, and correlates with nothing.
const TIED: f32 = 0.1;

/// The factor by which the usual column's replicates inflate the evidence that rows agree.
///
/// Replicates agree in high values and in low ones, and the columns of a raised block only in the
/// high. So each side of the rows' medians is measured alone, and the smaller effect holds.
pub fn design_effect(ranks: &Ranks, shape: PerAxis<usize>, control: &Control) -> Result<f32> {
    let PerAxis([height, width]) = shape;
    let step = shape.area().div_ceil(MAX_CELLS);
    let rows = parallel::try_map((0..height).step_by(step), control, |row| {
        let scores = ranks.row(row, 1.0);
        (median(scores.iter().copied()), scores)
    })?;
    let error = (rows.len() as f32).sqrt().recip();
    // For each probe, its correlation with every column in some part of the scores.
    let correlations = |part: fn(f32, f32) -> f32| {
        let cell = |(j, i): (usize, usize)| part(rows[i].1[j], rows[i].0);
        let mut columns = Array2::from_shape_fn((width, rows.len()), cell);
        for mut column in columns.rows_mut() {
            column -= mean(column.iter().copied());
            column /= column.dot(&column).sqrt().max(TIED / error);
        }
        let probes = (0..width).step_by(width.div_ceil(PROBES)).map(|j| columns.row(j).to_vec());
        combine(&probes.collect::<Vec<_>>(), columns.t(), control)
    };
    let groups: Vec<_> = correlations(|x, _| x)?.iter().map(|all| replicates(all, error)).collect();
    let of_side = |part| {
        let repeats = |(group, all): (&Option<[Vec<usize>; 2]>, Vec<f32>)| {
            let Some([replicates, next]) = group else { return 0.0 };
            let usual = |columns: &[usize]| mean(columns.iter().map(|&j| all[j]));
            let r = ALLOWANCE * (usual(replicates) - usual(next) - error.max(HARMLESS));
            replicates.len() as f32 * r.clamp(0.0, 1.0)
        };
        Ok(1.0 + median(groups.iter().zip(correlations(part)?).map(repeats)))
    };
    let high: f32 = of_side(|x, middle| (x - middle).max(0.0))?;
    Ok(high.min(of_side(|x, middle| (middle - x).max(0.0))?))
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
