//! Repeated values. A cell that equals many others of its row or column would fit a constant
//! block exactly, yet shows little: no model can give it a probability above one.

use matrix::{Control, Result, parallel};

use crate::grid::{Axis, Grid, PerAxis, Table};

const SAMPLE: usize = 4096;
/// Ties are the nature of the data, not a constant bicluster, once this share of lines has some.
const ENDEMIC: f32 = 0.75;

pub struct Ties {
    /// The most evidence that each cell can give: minus the log of its value's probability.
    pub ceiling: Grid<f32>,
    /// The step between values, if they lie on a lattice.
    pub resolution: f64,
}

fn sorted(cells: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = cells.filter(|x| !x.is_nan()).map(|x| x + 0.0).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// At most `count` cells of the table, scattered over its rows and columns.
fn sample(table: &Table, count: usize) -> Vec<f64> {
    let cells = table.cells();
    // A prime above any number of cells visits none twice.
    sorted(
        (0..count.min(cells.len()))
            .map(|at| cells[(at as u64 * 2_654_435_761 % cells.len() as u64) as usize]),
    )
}

fn has_ties(sorted: &[f64]) -> bool {
    sorted.windows(2).any(|pair| pair[0] == pair[1])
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
        let share = (run.len() - 1) as f32 / (order.len() - 1) as f32;
        run.iter().for_each(|cell| shares[cell.1 as usize] = share);
    }
    shares
}

impl Ties {
    /// `None` if a sample of the table holds no value twice.
    pub fn find(table: &Table, control: &Control) -> Result<Option<Self>> {
        let sample = sample(table, SAMPLE);
        if !has_ties(&sample) {
            return Ok(None);
        }
        let runs = || sample.chunk_by(|a, b| a == b);
        let commonest = runs().max_by_key(|run| run.len()).expect("the sample has ties");
        let (mode, mode_share) = (commonest[0], commonest.len() as f32 / (sample.len() + 1) as f32);
        let gaps = sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);

        let shares = PerAxis::from_fn(|axis| {
            let line =
                |line| control.check().map_or(Vec::new(), |()| tied_shares(table.line(axis, line)));
            parallel::map(0..table.shape[axis], line)
        });
        control.check()?;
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
        let width = table.shape[Axis::Columns];
        let ceiling = Grid::from_rows(table.shape, control, |first, cells: &mut [f32]| {
            for (row, cells) in (first..).zip(cells.chunks_exact_mut(width)) {
                (0..).zip(cells).for_each(|(column, cell)| *cell = -probability(row, column).ln());
            }
        })?;
        let resolution = gaps.reduce(f64::min).filter(|_| endemic).unwrap_or(0.0);
        Ok(Some(Self { ceiling, resolution }))
    }
}
