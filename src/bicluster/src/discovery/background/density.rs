//! How surprising each cell's exact value is, which is what a coherent pattern has to explain.
//!
//! A cell has the highest of the densities that its row and its column give it. A line is normal,
//! unless its values clearly have another shape, such as a tight baseline with rare peaks.

use std::f32::consts::TAU;

use matrix::parallel::try_map;
use matrix::{Control, Result, memory};

use super::Background;
use crate::state::grid::{Axis, Grid, PerAxis};
use crate::statistics::{commonest, mean, median, shrunk, sorted_order, variance};

/// Values closer than this share of the usual spread count as equal.
const FINEST: f32 = 2e-3;
/// A shorter line cannot show its shape; if all are, the whole matrix does.
const SHAPELY: usize = 20;
/// The most cells from which the resolution is estimated.
const SAMPLE: usize = 4096;
/// A value that fills this share of a row is its baseline, which no pattern has to explain.
const BASELINE_SHARE: f32 = 0.3;

pub struct Cells {
    /// The data less the rows' levels. Twins, constant rows and baselines are missing.
    pub values: Grid<f32>,
    /// Minus the log density of each cell.
    pub surprises: Grid<f32>,
    /// The least noise of a pattern: on a lattice, no value may have a probability above one.
    pub min_noise: f32,
}

impl Cells {
    pub fn new(background: &Background, control: &Control) -> Result<Self> {
        let (shape, levels) = (background.shape, &background.levels);
        memory::ensure_room(28 * shape.area())?;
        let raw = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            let shown = background.twins[row].is_none() && background.lengths[row] > 0.0;
            let level = if shown { levels[row] } else { f32::NAN };
            out.iter_mut().zip(background.values(row)).for_each(|(out, x)| *out = x + level);
            let baseline = commonest(out, BASELINE_SHARE, SHAPELY / 2);
            out.iter_mut().filter(|x| Some(**x) == baseline).for_each(|x| *x = f32::NAN);
        })?;
        let resolution = resolution(&raw);
        let [(centres, by_row), (_, by_column)] = [
            line_densities(&raw, Axis::Rows, resolution, control)?,
            line_densities(&raw, Axis::Columns, resolution, control)?,
        ];
        let pooled = is_small(shape).then(|| {
            let cells = || raw.cells().iter().copied();
            surprises(raw.cells(), mean(cells()), variance(cells()).sqrt(), Some(resolution))
        });
        let surprises = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            for (column, out) in out.iter_mut().enumerate() {
                let whole = pooled
                    .as_ref()
                    .map_or(f32::NAN, |all| all[row * shape[Axis::Columns] + column]);
                *out = by_row[row][column].min(by_column[column][row]).min(whole);
            }
        })?;
        drop((by_row, by_column));
        let values = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            out.iter_mut()
                .zip(raw.line(Axis::Rows, row))
                .for_each(|(out, x)| *out = x - centres[row]);
        })?;
        Ok(Self { values, surprises, min_noise: resolution / TAU.sqrt() })
    }

    #[inline(always)]
    pub fn shape(&self) -> PerAxis<usize> {
        self.values.shape
    }
}

/// The usual gap between the distinct values of a row, if rows have ties at all.
fn resolution(raw: &Grid<f32>) -> f32 {
    let mut sample: Vec<f32> =
        raw.scattered_cells().take(SAMPLE).map(|cell| raw.get(cell)).collect();
    sample.retain(|x| !x.is_nan());
    sample.sort_unstable_by(f32::total_cmp);
    let gaps: Vec<f32> = sample
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .filter(|&gap| gap > 0.01 * FINEST)
        .collect();
    let on_lattice = 4 * gaps.len() < 3 * sample.len();
    if on_lattice { median(gaps).max(FINEST) } else { FINEST }
}

fn is_small(shape: PerAxis<usize>) -> bool {
    shape[shape.longer()] < 5 * SHAPELY
}

/// The centre of each line of an axis, and the surprises of its cells.
fn line_densities(
    raw: &Grid<f32>,
    axis: Axis,
    resolution: f32,
    control: &Control,
) -> Result<(Vec<f32>, Vec<Vec<f32>>)> {
    let (lines, length) = (0..raw.shape[axis], raw.shape[axis.other()] as f32);
    let moments = try_map(lines.clone(), control, |line| {
        let cells = raw.line(axis, line).iter().copied();
        (mean(cells.clone()), variance(cells))
    })?;
    let centres = shrunk(moments.iter().map(|m| m.0), median(moments.iter().map(|m| m.1)) / length);
    let log_spread = |m: &(f32, f32)| 0.5 * (m.1 + resolution * resolution / 12.0).ln();
    let log_spreads = shrunk(moments.iter().map(log_spread), 0.5 / (length - 1.0));
    let shapely = !is_small(raw.shape) || length >= SHAPELY as f32;
    let each = |line| {
        surprises(
            raw.line(axis, line),
            centres[line],
            log_spreads[line].exp(),
            shapely.then_some(resolution),
        )
    };
    let surprises = try_map(lines, control, each)?;
    Ok((centres, surprises))
}

/// Minus the log density of each value: normal, or from the spacing of its neighbours in order
/// (Vasicek 1976) if that fits clearly better.
pub fn surprises(values: &[f32], centre: f32, spread: f32, resolution: Option<f32>) -> Vec<f32> {
    let base = (spread * TAU.sqrt()).ln();
    let normal: Vec<f32> =
        values.iter().map(|x| base + 0.5 * ((x - centre) / spread).powi(2)).collect();
    let order = sorted_order(values.iter().copied().zip(0..));
    let Some(resolution) = resolution.filter(|_| order.len() > 2) else { return normal };
    let is_short = values.len() < SHAPELY;
    let (count, reach) = (order.len(), order.len().isqrt());
    // The estimate is raised by its standard error, which would add up over a large pattern.
    let error = (2.0 * reach as f32).sqrt().recip();
    let (mut spaced, mut rank, mut gain) = (normal.clone(), 0usize, 0.0);
    for run in order.chunk_by(|&a, &b| values[b] - values[a] < 0.01 * resolution) {
        let (low, high) = (rank.saturating_sub(reach), (rank + run.len() + reach).min(count) - 1);
        // A gap on one side, such as that to an outlier, says nothing of the density here.
        let [lowest, value, highest] = [low, rank, high].map(|rank| values[order[rank]]);
        let side = |ranks: usize, width: f32| {
            if ranks >= reach { 0.5 * ranks as f32 / (width + resolution) } else { 0.0 }
        };
        let sides = side(rank - low, value - lowest).max(side(high - rank, highest - value));
        let both = (high - low) as f32 / (highest - lowest + resolution);
        let ties = if run.len() > 2 { (run.len() - 1) as f32 / resolution } else { 0.0 };
        let density =
            if is_short { (-normal[run[0]]).exp() * count as f32 } else { both.max(sides) };
        let surprise = -(density.max(ties) / count as f32).max(f32::MIN_POSITIVE).ln();
        for &at in run {
            gain += normal[at] - surprise;
            spaced[at] = surprise - error;
        }
        rank += run.len();
    }
    if gain > reach as f32 { spaced } else { normal }
}
