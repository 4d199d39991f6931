//! Repeated values. A cell that equals many others of its row or column would fit a constant
//! block exactly, yet shows little: no model can give it a probability above one.

use matrix::random::stream;
use matrix::{Control, Result};
use rand::RngExt;

use crate::state::grid::{Axis, Grid, PerAxis, Table};
use crate::try_map;

const SAMPLE: usize = 4096;
/// Ties are the nature of the data, not a constant bicluster, once this share of lines has some.
const ENDEMIC: f32 = 0.75;

/// A value is very common if its cell can give no more evidence than this.
const COMMON: f32 = 1.3;

pub struct Ties {
    /// The most evidence that each cell can give: minus the log of its value's probability.
    pub ceiling: Grid<f32>,
    /// The step between values, if they lie on a lattice.
    pub resolution: f32,
}

/// For each cell of a line, the share of the line's other cells that equal it.
fn tied_shares(cells: &[f64]) -> Vec<f32> {
    let mut order: Vec<_> = cells
        .iter()
        .zip(0..)
        .filter(|c| !c.0.is_nan())
        .map(|(x, at)| ((x + 0.0).to_bits(), at))
        .collect();
    order.sort_unstable_by_key(|cell: &(u64, u32)| cell.0);
    let mut shares = vec![0.0; cells.len()];
    for run in order.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
        // One tie in a short line is mostly luck.
        let share = (run.len() as f32 - 1.7) / (order.len() as f32 - 1.7);
        run.iter().for_each(|cell| shares[cell.1 as usize] = share);
    }
    shares
}

impl Ties {
    /// `None` if a sample of the table holds no value twice.
    pub fn find(table: &Table, unit: f64, control: &Control) -> Result<Option<Self>> {
        let sample = table.scattered_cells().take(SAMPLE).map(|cell| table.get(cell) + 0.0);
        let mut sample: Vec<_> = sample.filter(|x| !x.is_nan()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        if sample.windows(2).all(|pair| pair[0] != pair[1]) {
            return Ok(None);
        }
        let runs = || sample.chunk_by(|a, b| a == b);
        let commonest = runs().max_by_key(|run| run.len()).expect("the sample has ties");
        let (mode, mode_share) = (commonest[0], commonest.len() as f32 / (sample.len() + 1) as f32);
        let gaps = sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);

        let shares = |axis| {
            try_map(0..table.shape[axis], control, |line| tied_shares(table.line(axis, line)))
        };
        let shares = PerAxis([shares(Axis::Rows)?, shares(Axis::Columns)?]);
        let endemic = shares.0.iter().any(|lines| {
            let tied = lines.iter().filter(|shares| shares.iter().any(|&share| share > 0.0));
            tied.count() as f32 > ENDEMIC * lines.len() as f32
        });
        let odds = |share: f32| share / (1.0 - share).max(1e-6);
        let probability = |row: usize, column: usize| {
            let (in_row, in_column) =
                (shares[Axis::Rows][row][column], shares[Axis::Columns][column][row]);
            if !endemic && in_row > 0.0 && in_column > 0.0 {
                0.0
            } else if mode_share > 0.05 && table.line(Axis::Rows, row)[column] == mode {
                // Zeros gather where a sparse row meets a sparse column.
                let joint = odds(in_row) * odds(in_column) / odds(mode_share);
                (joint / (1.0 + joint)).max(in_row).max(in_column)
            } else {
                in_row.max(in_column)
            }
        };
        let ceiling = Grid::from_rows(table.shape, control, |row, cells: &mut [f32]| {
            (0..).zip(cells).for_each(|(column, cell)| *cell = -probability(row, column).ln());
        })?;
        let resolution = gaps.reduce(f64::min).filter(|_| endemic).map_or(0.0, |gap| gap / unit);
        Ok(Some(Self { ceiling, resolution: resolution as f32 }))
    }

    /// Spreads a row's values over their step on the lattice, and very common ones further, so that
    /// a smooth density can describe them.
    pub fn dither(&self, row: usize, cells: &mut [f32]) {
        let mut random = stream(0, row as u64);
        for (x, &ceiling) in cells.iter_mut().zip(self.ceiling.line(Axis::Rows, row)) {
            let common = if ceiling < COMMON { 2.0 * (-ceiling).exp() } else { 0.0 };
            *x += self.resolution.max(common) * (random.random::<f32>() - 0.5);
        }
    }
}
