//! What the matrix would look like with no bicluster in it.

use matrix::{Control, Result, parallel, vectorised};

use super::effects::Effects;
use super::marginal::Marginal;
use super::ties::Ties;
use crate::grid::{Axis, Grid, LANES, PerAxis, Table};
use crate::vector::{if_specified, lanes, lesser};

/// The least noise that a bicluster is credited with, as a share of the background's.
const MIN_NOISE: f32 = 1e-3;
/// Values further out than this many spreads are all alike, and their squares still fit an `f32`.
const MAX_VALUE: f64 = 1e6;
/// The most cells from which a median or the marginal distribution is taken.
const MEDIAN_SAMPLE: usize = 63;
const MARGINAL_SAMPLE: usize = 200_000;

pub struct Background {
    /// The data, centred and in units of its usual spread. Constant lines count as missing.
    pub values: Grid<f32>,
    /// The same, without the cells that biclusters explain.
    pub unexplained: Grid<f32>,
    /// Minus the log density of each cell under the best explanation so far; 0 if it is missing.
    pub surprise: Grid<f32>,
    /// For each line of the shorter axis, the normal scores of its residuals, padded with zeros.
    pub normal_scores: Vec<Vec<f32>>,
    pub effects: Effects,
    pub ties: Option<Ties>,
    /// The step between values on a lattice, or zero.
    pub resolution: f32,
    pub inverted_rows: bool,
    /// The cells that biclusters explain, each with its surprise under that explanation.
    explained: Vec<((usize, usize), f32)>,
}

/// A median of at most [`MEDIAN_SAMPLE`] evenly spaced specified values; 0 if there are none.
fn median(values: impl Fn(usize) -> f64, length: usize) -> f64 {
    let every =
        |step| (0..length).step_by(step).map(&values).filter(|x| !x.is_nan()).collect::<Vec<_>>();
    let mut sample = every(length.div_ceil(MEDIAN_SAMPLE));
    if sample.len() < 8 {
        sample = every(1);
    }
    let middle = sample.len() / 2;
    if sample.is_empty() { 0.0 } else { *sample.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

/// Rough levels that take out the data's offsets, in full precision; NaN for constant lines.
fn rough_levels(table: &Table) -> PerAxis<Vec<f64>> {
    let mut levels = PerAxis::from_fn(|axis| vec![0.0; table.shape[axis]]);
    let long = table.shape.longer();
    for axis in [long.other(), long, long.other()] {
        let across = &levels[axis.other()];
        levels[axis] = parallel::map(0..table.shape[axis], |line| {
            let cells = table.line(axis, line);
            let mut specified = cells.iter().filter(|x| !x.is_nan());
            let constant = specified.next().is_none_or(|first| specified.all(|x| x == first));
            if constant { f64::NAN } else { median(|at| cells[at] - across[at], cells.len()) }
        });
    }
    levels
}

/// The usual size of the residuals that are more than rounding error.
fn rough_spread(table: &Table, levels: &PerAxis<Vec<f64>>) -> f64 {
    let ([height, width], [rows, columns]) = (table.shape.0, &levels.0);
    let residual = |at: usize| {
        let (row, column) = (at * 7919 % height, (at + at / height) * 104_729 % width);
        let x = table.line(Axis::Rows, row)[column];
        let size = (x - rows[row] - columns[column]).abs();
        (size > 1e-13 * (x.abs() + rows[row].abs() + columns[column].abs())).then_some(size)
    };
    let mut sizes: Vec<_> = (0..table.shape.area()).filter_map(residual).take(2048).collect();
    let at = sizes.len() * 2 / 3;
    if sizes.is_empty() {
        f64::INFINITY
    } else {
        *sizes.select_nth_unstable_by(at, f64::total_cmp).1
    }
}

impl Background {
    pub fn fit(table: &Table, inverted_rows: bool, control: &Control) -> Result<Self> {
        let mut levels = rough_levels(table);
        let unit = rough_spread(table, &levels);
        let centred = |levels: &PerAxis<Vec<f64>>| {
            Grid::from_rows(table.shape, control, |first, out: &mut [f32]| {
                for (row, out) in (first..).zip(out.chunks_exact_mut(table.shape[Axis::Columns])) {
                    let (cells, level) = (table.line(Axis::Rows, row), levels[Axis::Rows][row]);
                    vectorised!(for ((out, x), other) in
                        out.iter_mut().zip(cells).zip(&levels[Axis::Columns])
                    {
                        *out = ((x - level - other) / unit).clamp(-MAX_VALUE, MAX_VALUE) as f32;
                    });
                }
            })
        };
        let mut effects = Effects::neutral(table.shape);
        effects.fit(&centred(&levels)?, control)?;
        for axis in Axis::BOTH {
            for (rough, fitted) in levels[axis].iter_mut().zip(&mut effects.level[axis]) {
                *rough += f64::from(std::mem::take(fitted)) * unit;
            }
        }
        if inverted_rows {
            // A mirrored row mirrors the column effects too, so these must stay in the values.
            let columns = &mut levels[Axis::Columns];
            let usual = median(|at| columns[at], columns.len());
            for (level, kept) in
                columns.iter_mut().zip(&mut effects.level[Axis::Columns]).filter(|l| !l.0.is_nan())
            {
                (*kept, *level) =
                    (((*level - usual) / unit).clamp(-MAX_VALUE, MAX_VALUE) as f32, usual);
            }
        }
        let (values, ties) = (centred(&levels)?, Ties::find(table, control)?);
        let mut background = Self {
            unexplained: values.clone(),
            surprise: values.clone(),
            values,
            normal_scores: Vec::new(),
            effects,
            resolution: ties.as_ref().map_or(0.0, |ties| (ties.resolution / unit) as f32),
            ties,
            inverted_rows,
            explained: Vec::new(),
        };
        background.measure_surprise(control)?;
        Ok(background)
    }

    pub fn shape(&self) -> PerAxis<usize> {
        self.values.shape
    }

    /// The least noise of a bicluster: on a lattice, no value may have a probability above one.
    pub fn min_noise(&self) -> f32 {
        MIN_NOISE.max(0.4 * self.resolution)
    }

    /// Credits a cell to a bicluster, under which it has this surprise.
    pub fn explain(&mut self, cell: (usize, usize), surprise: f32) {
        self.unexplained.set(cell, f32::NAN);
        self.surprise.set(cell, self.surprise.get(cell).min(surprise));
        self.explained.push((cell, surprise));
    }

    /// Fits the background again without the explained cells, which distorted it.
    pub fn refit(&mut self, control: &Control) -> Result<()> {
        self.effects.fit(&self.unexplained, control)?;
        self.measure_surprise(control)?;
        for &(cell, surprise) in &self.explained {
            self.surprise.set(cell, self.surprise.get(cell).min(surprise));
        }
        Ok(())
    }

    fn measure_surprise(&mut self, control: &Control) -> Result<()> {
        let (shape, effects) = (self.shape(), &self.effects);
        let (long, short) = (shape.longer(), shape.longer().other());
        let residuals = |values: &Grid<f32>, axis: Axis, line| {
            let mut residuals = vec![0.0; shape[axis.other()]];
            vectorised!(effects.standardise(axis, line, values.line(axis, line), &mut residuals));
            residuals
        };
        let sampled = (0..shape[long]).step_by(shape.area().div_ceil(MARGINAL_SAMPLE));
        let sample = sampled.flat_map(|line| residuals(&self.unexplained, long, line));
        let marginal = Marginal::fit(&sample.filter(|z| !z.is_nan()).collect::<Vec<_>>());

        self.surprise = Grid::from_rows(shape, control, |first, out: &mut [f32]| {
            for (row, out) in (first..).zip(out.chunks_exact_mut(shape[Axis::Columns])) {
                effects.standardise(Axis::Rows, row, self.values.line(Axis::Rows, row), out);
                let spread = effects.spread[Axis::Rows][row];
                vectorised!(for (z, other) in out.iter_mut().zip(&effects.spread[Axis::Columns]) {
                    *z = if_specified(*z, marginal.surprise(*z, spread * other));
                });
            }
        })?;
        self.normal_scores =
            parallel::map((0..shape[short]).filter(|_| control.check().is_ok()), |line| {
                let mut scores = residuals(&self.values, short, line);
                vectorised!(
                    scores
                        .iter_mut()
                        .for_each(|z| *z = if_specified(*z, marginal.normal_score(*z)))
                );
                scores.resize(scores.len().next_multiple_of(LANES), 0.0);
                scores
            });
        control.check()
    }

    /// The evidence of cells that a bicluster predicts exactly, with log density `peak`.
    #[inline(always)]
    pub fn best_evidence(
        &self,
        axis: Axis,
        first: usize,
        crossing: usize,
        peak: f32,
    ) -> [f32; LANES] {
        let surprise = self.surprise.lanes(axis, first, crossing);
        match &self.ties {
            None => lanes(|l| surprise[l] + peak),
            Some(ties) => {
                let ceiling = ties.ceiling.lanes(axis, first, crossing);
                lanes(|l| lesser(surprise[l] + peak, ceiling[l]))
            }
        }
    }
}
