//! How surprising each cell's exact value is, which is what a coherent pattern has to explain.
//!
//! A cell has the highest of the densities that its row and its column give it. A line is normal,
//! unless its values clearly have another shape, such as a tight baseline with rare peaks.
//!
//! A flat or constant bicluster is itself a narrow peak in each of its lines, and would hide behind
//! it while it has few columns. So patterns grow against densities without narrow peaks, and only
//! the finished pattern has to pay for them.

use std::f32::consts::TAU;

use matrix::parallel::try_map;
use matrix::{Control, Result, memory};
use ndarray::Array2;

use super::Background;
use crate::state::grid::{Axis, Grid, PerAxis};
use crate::statistics::density::{SHAPELY, Surprises, surprises};
use crate::statistics::{mean, median, shrunk, variance};

/// Values closer than this share of the usual spread count as equal.
const FINEST: f32 = 2e-3;
/// A matrix with no longer axis than this pools all its cells to show their shape.
const SMALL: usize = 100;
/// The most cells from which the resolution is estimated.
const SAMPLE: usize = 4096;

pub struct Cells {
    /// The data less the rows' levels. Twins and constant rows are missing.
    pub values: Grid<f32>,
    /// Minus the log density of each cell without narrow peaks, and what those take off it.
    pub surprises: Grid<f32>,
    pub peaks: Array2<f32>,
    /// The least noise of a pattern: on a lattice, no value may have a probability above one.
    pub min_noise: f32,
    /// Those of the [`Background`].
    pub design_effects: Vec<f32>,
    pub inverted_rows: bool,
}

impl Cells {
    pub fn new(background: &Background, inverted_rows: bool, control: &Control) -> Result<Self> {
        let (shape, levels) = (background.shape, &background.levels);
        memory::ensure_room(36 * shape.area())?;
        let raw = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            let shown = background.twins[row].is_none() && background.lengths[row] > 0.0;
            let level = if shown { levels[row] } else { f32::NAN };
            out.iter_mut().zip(background.values(row)).for_each(|(out, x)| *out = x + level);
        })?;
        let resolution = resolution(&raw);
        let (centres, by_row) = line_densities(&raw, Axis::Rows, resolution, control)?;
        let (_, by_column) = line_densities(&raw, Axis::Columns, resolution, control)?;
        let all = if shape[shape.longer()] < SMALL { raw.cells() } else { &[] };
        let (centre, spread) = (mean(all.iter().copied()), variance(all.iter().copied()).sqrt());
        let pooled = surprises(all, Surprises::normal(all, centre, spread), resolution);
        let width = shape[Axis::Columns];
        // A cell's least surprise without narrow peaks, and with them.
        let least = |row: usize, column: usize| {
            let in_pool = row * width + column;
            let all = [by_row[row].at(column), by_column[column].at(row), pooled.at(in_pool)];
            [0, 1].map(|kind| all[0][kind].min(all[1][kind]).min(all[2][kind]))
        };
        let (mut smooth, mut peaks) = (vec![0.0; shape.area()], vec![0.0; shape.area()]);
        let each = smooth.chunks_mut(width).zip(peaks.chunks_mut(width)).zip(0..);
        try_map(each, control, |((smooth, peaks), row)| {
            for column in 0..width {
                let [without, with] = least(row, column);
                (smooth[column], peaks[column]) = (without, (without - with).max(0.0));
            }
        })?;
        drop((by_row, by_column));
        let surprises = Grid::from_rows(shape, control, |row, out| {
            out.copy_from_slice(&smooth[row * width..][..width])
        })?;
        drop(smooth);
        let peaks = Array2::from_shape_vec(shape.0, peaks).expect("there is one for each cell");
        let values = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            let cells = raw.line(Axis::Rows, row);
            out.iter_mut().zip(cells).for_each(|(out, x)| *out = x - centres[row]);
        })?;
        let (min_noise, design_effects) =
            (resolution / TAU.sqrt(), background.design_effects.clone());
        Ok(Self { values, surprises, peaks, min_noise, design_effects, inverted_rows })
    }

    #[inline(always)]
    pub fn shape(&self) -> PerAxis<usize> {
        self.values.shape
    }
}

/// The usual gap between distinct values, if a quarter of the values repeat others.
fn resolution(raw: &Grid<f32>) -> f32 {
    let mut sample: Vec<_> = raw.scattered_cells().take(SAMPLE).map(|at| raw.get(at)).collect();
    sample.retain(|x| !x.is_nan());
    sample.sort_unstable_by(f32::total_cmp);
    let gaps = sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.01 * FINEST);
    if 4 * gaps.clone().count() < 3 * sample.len() { median(gaps).max(FINEST) } else { FINEST }
}

/// The centre of each line of an axis, and the surprises of its cells.
fn line_densities(
    raw: &Grid<f32>,
    axis: Axis,
    resolution: f32,
    control: &Control,
) -> Result<(Vec<f32>, Vec<Surprises>)> {
    let (lines, length) = (0..raw.shape[axis], raw.shape[axis.other()] as f32);
    let moments = try_map(lines.clone(), control, |line| {
        let cells = raw.line(axis, line).iter().copied();
        (mean(cells.clone()), variance(cells))
    })?;
    let centres = shrunk(moments.iter().map(|m| m.0), median(moments.iter().map(|m| m.1)) / length);
    // Rounding adds a twelfth of the squared resolution to a variance.
    let log_spread = |m: &(f32, f32)| 0.5 * (m.1 + resolution * resolution / 12.0).ln();
    let log_spreads = shrunk(moments.iter().map(log_spread), 0.5 / (length - 1.0));
    let pools = raw.shape[raw.shape.longer()] < SMALL && length < SHAPELY as f32;
    let surprises = try_map(lines, control, |line| {
        let cells = raw.line(axis, line);
        let normal = Surprises::normal(cells, centres[line], log_spreads[line].exp());
        if pools { normal } else { surprises(cells, normal, resolution) }
    })?;
    Ok((centres, surprises))
}
