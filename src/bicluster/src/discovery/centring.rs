//! Taking out the data's offsets and units, in full precision, so that the rest can use `f32`.

use matrix::{Control, Result, parallel, vectorised};

use crate::state::grid::{Axis, Grid, PerAxis, Table};

/// Values further out than this many units are all alike, and their squares still fit an `f32`.
const MAX_VALUE: f64 = 1e6;
/// A line whose values all lie within this many units of each other counts as constant.
const FLAT: f64 = 0.05;
const MEDIAN_SAMPLE: usize = 31;

/// The map `x -> (x - row level - column level) / unit`. Constant lines have a level of NaN.
pub struct Centring {
    levels: PerAxis<Vec<f64>>,
    pub unit: f64,
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let at = (values.len() as f64 * share) as usize;
    (at < values.len()).then(|| *values.select_nth_unstable_by(at, f64::total_cmp).1)
}

/// The median of some evenly spaced specified values; 0 if there are none.
fn median(values: impl Fn(usize) -> f64, length: usize) -> f64 {
    let every =
        |step| (0..length).step_by(step).map(&values).filter(|x| !x.is_nan()).collect::<Vec<_>>();
    let sample = every(length.div_ceil(MEDIAN_SAMPLE));
    quantile(if sample.len() < 8 { every(1) } else { sample }, 0.5).unwrap_or(0.0)
}

fn is_flat(cells: &[f64], tolerance: f64) -> bool {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    cells.iter().all(|&x| {
        (low, high) = (low.min(x), high.max(x));
        high - low <= tolerance
    })
}

impl Centring {
    /// A rough centring, by medians.
    pub fn new(table: &Table) -> Self {
        let mut levels = PerAxis::from_fn(|axis| vec![0.0; table.shape[axis]]);
        let long = table.shape.longer();
        for axis in [long.other(), long, long.other()] {
            let across = &levels[axis.other()];
            levels[axis] = parallel::map(0..table.shape[axis], |line| {
                let cells = table.line(axis, line);
                if is_flat(cells, 0.0) {
                    f64::NAN
                } else {
                    median(|at| cells[at] - across[at], cells.len())
                }
            });
        }
        let unit = usual_residual(table, &levels);
        for axis in Axis::BOTH {
            let usual = median(|at| levels[axis][at], table.shape[axis]);
            for (line, level) in levels[axis].iter_mut().enumerate() {
                if is_flat(table.line(axis, line), FLAT * unit) {
                    *level = f64::NAN;
                } else if (*level - usual).abs() < 2.0 * unit {
                    // A median's own error would show as a pattern in the quieter crossings.
                    *level = usual;
                }
            }
        }
        Self { levels, unit }
    }

    /// Takes out further levels, given in units.
    pub fn absorb(&mut self, further: &PerAxis<Vec<f32>>) {
        for (levels, further) in self.levels.0.iter_mut().zip(&further.0) {
            for (level, further) in levels.iter_mut().zip(further) {
                *level += f64::from(*further) * self.unit;
            }
        }
    }

    /// Leaves the differences between columns in the values, and returns them in units.
    pub fn release_columns(&mut self) -> Vec<f32> {
        let levels = &mut self.levels[Axis::Columns];
        let usual = median(|at| levels[at], levels.len());
        let release = |level: &mut f64| match level.is_nan() {
            true => 0.0,
            false => narrow((std::mem::replace(level, usual) - usual) / self.unit),
        };
        levels.iter_mut().map(release).collect()
    }

    pub fn apply(&self, table: &Table, control: &Control) -> Result<Grid<f32>> {
        let ([rows, columns], scale) = (&self.levels.0, 1.0 / self.unit);
        Grid::from_rows(table.shape, control, |row, out: &mut [f32]| {
            let cells = table.line(Axis::Rows, row).iter().zip(columns);
            vectorised!(for (out, (x, level)) in out.iter_mut().zip(cells) {
                *out = narrow((x - rows[row] - level) * scale);
            });
        })
    }
}

#[inline(always)]
fn narrow(x: f64) -> f32 {
    x.clamp(-MAX_VALUE, MAX_VALUE) as f32
}

/// The usual size of the residuals that are more than rounding error; infinite if none is.
fn usual_residual(table: &Table, levels: &PerAxis<Vec<f64>>) -> f64 {
    let [rows, columns] = &levels.0;
    let residual = |(row, column): (usize, usize)| {
        let x = table.get((row, column));
        let size = (x - rows[row] - columns[column]).abs();
        (size > 1e-13 * (x.abs() + rows[row].abs() + columns[column].abs())).then_some(size)
    };
    let sizes = table.scattered_cells().take(1 << 22).filter_map(residual).take(2048);
    quantile(sizes.collect(), 0.7).unwrap_or(f64::INFINITY)
}
