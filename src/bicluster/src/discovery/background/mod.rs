//! The data as every search sees it, and what it would be with no bicluster in it: each row's own
//! values in another order, within each batch, once the columns' levels and scales are removed.
//! Replicate columns stay together in that order.

mod columns;
pub mod density;
mod profile;
pub mod ranks;
mod replicates;

use matrix::algebra::dot;
use matrix::parallel::try_map;
use matrix::{Control, Matrix, Result, memory};
use ndarray::{Array2, ArrayView2};

use crate::state::grid::{Axis, PerAxis, check_shape, check_values};
use crate::state::members::Members;
use crate::statistics::{mean, median};
use ranks::{Batch, Ranks};

/// The most cells in a search without a threshold; a sparse matrix counts in full.
const MAX_CELLS: usize = 500_000_000;
/// Values are held within this many of the usual spread, so that sums of squares stay finite.
const WILDEST: f64 = 1e6;
/// The rows that a thread takes at a time.
const BAND: usize = 16;

#[derive(Clone)]
pub struct Background {
    pub shape: PerAxis<usize>,
    /// Each centred row over the root of its norm, and zero where it is missing. Rows that vary
    /// much then count for more than quiet ones, but do not drown them.
    rows: Array2<f32>,
    /// The norms of `rows`. A row times its length is the centred data, in units of `unit`.
    pub lengths: Vec<f32>,
    pub unit: f64,
    /// What centring took from each row, less that of the usual row.
    pub levels: Vec<f32>,
    pub ranks: Ranks,
    /// For each column, how many like it count as one, because they are replicates.
    pub design_effects: Vec<f32>,
    /// What a column counts for, on average.
    pub column_weight: f32,
    /// For a row that only repeats another, as a second probe does, that other.
    pub twins: Vec<Option<usize>>,
    batches: Vec<Batch>,
}

impl Background {
    /// `batch` numbers each column's batch from zero.
    pub fn fit(matrix: &Matrix<'_>, batch: Option<&[usize]>, control: &Control) -> Result<Self> {
        let (height, width) = matrix.shape();
        check_shape(height, width, MAX_CELLS)?;
        memory::ensure_room(5 * height * width + 64 * (height + BAND * width))?;
        let mut rows = Array2::zeros((height, width));
        let cells = rows.as_slice_mut().expect("a new array is in row order");
        let (unit, mut levels) = read(matrix, cells, control)?;
        columns::remove_effects(cells, &mut levels, control)?;
        let mut batches = vec![Vec::new(); batch.and_then(|b| b.iter().max()).map_or(1, |b| b + 1)];
        (0..width).for_each(|column| batches[batch.map_or(0, |b| b[column])].push(column));
        let batches: Vec<_> = batches.into_iter().map(Batch::new).collect();
        let shape = PerAxis([height, width]);
        let mut ranks = Ranks::new(shape, batches.len());
        let each = cells.chunks_mut(width).zip(ranks.rows_mut()).zip(&mut levels);
        let lengths = try_map(each, control, |((row, scores), level)| {
            ranks::score_row(row, &batches, scores);
            *level += centre(row, &batches);
            shorten(row)
        })?;
        ranks.calibrate(&lengths, control)?;
        let design_effects = replicates::design_effects(&ranks, shape, control)?;
        ranks.discount(&design_effects);
        let column_weight = mean(design_effects.iter().map(|effect| effect.recip()));
        let twins = vec![None; height];
        Ok(Self {
            shape,
            rows,
            lengths,
            unit,
            levels,
            ranks,
            design_effects,
            column_weight,
            twins,
            batches,
        })
    }

    /// The degrees of freedom of a row, with replicates counted for what they add. The row's
    /// level still takes a whole degree.
    pub fn effective_freedom(&self) -> f32 {
        ((self.ranks.freedom + 1.0) * self.column_weight - 1.0).max(0.0)
    }

    /// The sum of squares that a row's scores would have at unit variance.
    pub fn full_square(&self) -> f32 {
        self.ranks.freedom * self.column_weight
    }

    /// The columns of each batch.
    pub fn batches(&self) -> impl Iterator<Item = &[usize]> {
        self.batches.iter().map(|batch| &batch.columns[..])
    }

    pub fn rows(&self) -> ArrayView2<'_, f32> {
        self.rows.view()
    }

    pub fn row(&self, row: usize) -> &[f32] {
        self.rows.row(row).to_slice().expect("rows are contiguous")
    }

    pub fn unit_row(&self, row: usize, sign: f32) -> Vec<f32> {
        self.row(row).iter().map(|x| sign * x / self.lengths[row]).collect()
    }

    /// A row's centred values, with NaN where they are missing.
    pub fn values(&self, row: usize) -> impl Iterator<Item = f32> {
        let cells = self.row(row).iter().zip(self.ranks.specified(row));
        cells.map(move |(x, specified)| if specified { x * self.lengths[row] } else { f32::NAN })
    }

    /// Treats a bicluster's cells as missing, so that they are no evidence for another.
    pub fn hide(&mut self, members: &PerAxis<Members>) {
        for row in members[Axis::Rows].iter() {
            let mut values: Vec<f32> = self.values(row).collect();
            members[Axis::Columns].iter().for_each(|column| values[column] = f32::NAN);
            let scores = self.ranks.rows_mut().nth(row).expect("a member is a row");
            ranks::score_row(&values, &self.batches, scores);
            centre(&mut values, &self.batches);
            self.lengths[row] = shorten(&mut values);
            self.rows.row_mut(row).assign(&ndarray::aview1(&values));
        }
    }
}

/// Writes each row less its median, in units of the usual row's spread, which keeps the digits
/// that matter at any scale and offset. Returns that unit, and the medians in it.
fn read(matrix: &Matrix<'_>, cells: &mut [f32], control: &Control) -> Result<(f64, Vec<f32>)> {
    let width = matrix.shape().1;
    let bands = try_map(cells.chunks_mut(BAND * width).enumerate(), control, |(at, band)| {
        let mut values = vec![0.0; band.len()];
        matrix.read(at * BAND..at * BAND + band.len() / width, &mut values);
        let standardise = |(row, out): (&[f64], &mut [f32])| {
            let centre = median(row.iter().copied());
            let spread = mean(row.iter().map(|x| (x - centre).abs()));
            let divisor = if spread > 0.0 { spread } else { 1.0 };
            out.iter_mut().zip(row).for_each(|(out, x)| *out = ((x - centre) / divisor) as f32);
            [centre, spread, row.iter().fold(f64::NAN, |largest, x| largest.max(x.abs()))]
        };
        values.chunks(width).zip(band.chunks_mut(width)).map(standardise).collect::<Vec<_>>()
    })?;
    let rows = bands.concat();
    check_values(rows.iter().fold(f64::NAN, |largest, row| largest.max(row[2])))?;
    let usual = median(rows.iter().map(|row| row[0]));
    let unit = median(rows.iter().map(|row| row[1]).filter(|&spread| spread > 0.0));
    let unit = if unit.is_nan() { 1.0 } else { unit };
    let in_units = |x: f64| (x / unit).clamp(-WILDEST, WILDEST) as f32;
    let levels =
        try_map(cells.chunks_mut(width).zip(rows), control, |(row, [centre, spread, _])| {
            let factor = in_units(spread);
            row.iter_mut().for_each(|x| *x *= factor);
            in_units(centre - usual)
        })?;
    Ok((unit, levels))
}

/// Centres a row within each batch, with zero for a missing cell, and returns the mean that it had.
fn centre(row: &mut [f32], batches: &[Batch]) -> f32 {
    let level = mean(row.iter().copied());
    for Batch { columns: batch, .. } in batches {
        let level = mean(batch.iter().map(|&column| row[column]));
        for &column in batch {
            row[column] = if row[column].is_nan() { 0.0 } else { row[column] - level };
        }
    }
    level
}

/// Divides a row by the root of its norm, which is then its length.
fn shorten(row: &mut [f32]) -> f32 {
    let length = dot(row, row).sqrt().sqrt();
    row.iter_mut().for_each(|x| *x /= length.max(f32::MIN_POSITIVE));
    length
}
