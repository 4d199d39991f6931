//! The levels and scales that all rows share, such as a sample's depth or a variable's unit.
//!
//! They are removed only if they clearly differ: an estimate that is mostly error would itself
//! make quiet rows look alike, and would blur exact patterns.

use std::f32::consts::FRAC_PI_2;

use matrix::parallel::try_map;
use matrix::simd::LANES;
use matrix::{Control, Result};

use super::profile::{Profile, shared_profile};
use crate::statistics::{commonest, keep_best, mean, median, variance};

/// Effects are real if their variance is this many times that of their errors.
const CLEAR: f32 = 4.0;
/// Scales whose logarithms have a smaller deviation differ as the samples of one study do.
const USUAL_SCALES: f32 = 0.2;
/// The variance of a normal sample's log median distance, times its size.
const SCALE_ERROR: f32 = 1.361;
/// Scales are checked on the quietest quarter of the rows, or on at least this many, whose log
/// scale has a standard error of about `USUAL_SCALES`: the root of `SCALE_ERROR / 30` is 0.21.
const FEWEST_QUIET: usize = 30;
/// A smaller distance is a tie, blurred by rounding: it is about a hundred times `f32::EPSILON`.
const TIE: f32 = 1e-5;
/// A value that fills this share of a row, such as a zero count, is a floor and no measurement.
const FLOOR_SHARE: f32 = 0.1;

/// Rows that are centred on their medians, `levels`, and the floor of each that has one.
struct Rows<'a> {
    cells: &'a mut [f32],
    levels: &'a mut [f32],
    floors: Vec<Option<f32>>,
    width: usize,
    control: &'a Control,
}

/// A column's median, and the logarithm and number of its cells' distances from that.
struct Spread {
    centre: f32,
    log_scale: f32,
    count: f32,
}

/// Adjusts rows that are centred on their medians, `levels`.
pub fn remove_effects(cells: &mut [f32], levels: &mut [f32], control: &Control) -> Result<()> {
    let width = cells.len() / levels.len();
    let floors = try_map(cells.chunks(width), control, |row| commonest(row, FLOOR_SHARE, 3))?;
    let mut rows = Rows { cells, levels, floors, width, control };
    rows.remove_levels()?;
    if rows.remove_scales()? {
        rows.remove_levels()?;
    }
    Ok(())
}

impl Rows<'_> {
    fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.width..][..self.width]
    }

    fn variances(&self) -> Result<Vec<f32>> {
        try_map(self.cells.chunks(self.width), self.control, |row| variance(row.iter().copied()))
    }

    fn remove_levels(&mut self) -> Result<()> {
        let Profile { levels, error } = shared_profile(
            &self.variances()?,
            self.width,
            false,
            |row| self.row(row).to_vec(),
            self.control,
        )?;
        if variance(levels.iter().copied()) > CLEAR * error {
            self.adjust(|x, _, j| x - levels[j])?;
        }
        Ok(())
    }

    /// Returns whether the scales differed. A broad bicluster widens its columns too, but not in
    /// the rows outside it, which are the quietest. So those have to show the difference as well.
    fn remove_scales(&mut self) -> Result<bool> {
        // How far a row rises from its floor depends on the column's depth, and is no scale.
        let mut rows: Vec<usize> =
            (0..self.levels.len()).filter(|&row| self.floors[row].is_none()).collect();
        let spreads = self.spreads(&rows)?;
        if !scales_differ(&spreads) {
            return Ok(false);
        }
        let variances = self.variances()?;
        rows.retain(|&row| variances[row] > 0.0);
        let mut quiet = rows.clone();
        keep_best(&mut quiet, FEWEST_QUIET.max(rows.len() / 4), |&row| -variances[row]);
        if !scales_differ(&self.spreads(&quiet)?) {
            return Ok(false);
        }
        let usual = median(spreads.iter().map(|spread| spread.log_scale));
        let or = |x: f32, otherwise| if x.is_nan() { otherwise } else { x };
        let map =
            |spread: &Spread| (or(spread.centre, 0.0), or((usual - spread.log_scale).exp(), 1.0));
        let maps: Vec<(f32, f32)> = spreads.iter().map(map).collect();
        let rescale = |x: f32, level: f32, j: usize| (x + level - maps[j].0) * maps[j].1 - level;
        // Units scale the rows' levels too. If that makes the usual row vary more, they are no units.
        let growth = |&row: &usize| {
            let cells =
                self.row(row).iter().zip(0..).map(|(&x, j)| rescale(x, self.levels[row], j));
            (variance(cells) / variances[row]).ln()
        };
        let are_units =
            mean(rows.iter().map(growth)) < 2.0 * mean(maps.iter().map(|map| map.1.ln()));
        if are_units {
            self.adjust(rescale)?;
        }
        Ok(are_units)
    }

    /// Each column's spread over these rows, with their levels.
    fn spreads(&self, rows: &[usize]) -> Result<Vec<Spread>> {
        let bands = try_map((0..self.width).step_by(LANES), self.control, |first| {
            let mut columns = vec![Vec::with_capacity(rows.len()); LANES.min(self.width - first)];
            for &row in rows {
                for (column, &x) in columns.iter_mut().zip(&self.row(row)[first..]) {
                    column.push(x + self.levels[row]);
                }
            }
            columns.iter().map(|column| Spread::of(column)).collect::<Vec<_>>()
        })?;
        Ok(bands.into_iter().flatten().collect())
    }

    /// Applies `map(cell, row level, column)`, and centres the rows again. A floor stays tied.
    fn adjust(&mut self, map: impl Fn(f32, f32, usize) -> f32 + Sync) -> Result<()> {
        let width = self.width;
        let each = self.cells.chunks_mut(width).zip(&mut *self.levels).zip(&mut self.floors);
        try_map(each, self.control, |((row, level), floor)| {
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
}

impl Spread {
    fn of(column: &[f32]) -> Self {
        let centre = median(column.iter().copied());
        let distances =
            column.iter().map(|x| (x - centre).abs()).filter(|&distance| distance > TIE);
        Self { centre, log_scale: median(distances.clone()).ln(), count: distances.count() as f32 }
    }
}

fn scales_differ(spreads: &[Spread]) -> bool {
    let log_scales = || spreads.iter().map(|spread| spread.log_scale);
    let usual = median(log_scales());
    let variance = FRAC_PI_2 * mean(log_scales().map(|x| (x - usual).abs())).powi(2);
    let error = SCALE_ERROR / median(spreads.iter().map(|spread| spread.count));
    variance > USUAL_SCALES.powi(2) + CLEAR * error
}
