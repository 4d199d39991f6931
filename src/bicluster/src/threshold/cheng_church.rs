//! Cheng and Church's greedy deletion and addition (ISMB 2000), the baseline of FLOC's paper.

use matrix::random::{Generator, stream};
use matrix::{Control, Result, ensure, memory};
use rand::RngExt;

use crate::state::bicluster::Bicluster;
use crate::state::biclustering::Biclustering;
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;
use crate::state::repair::Means;
use crate::threshold::deletion::delete;

/// The paper's threshold on yeast is about this share of the whole matrix's residue.
const USUAL_SHARE: f64 = 0.25;

/// The threshold used when none is given.
pub fn usual_max_residue(table: &Values) -> f64 {
    let whole = PerAxis::from_fn(|axis| Members::new(table.shape[axis], 0..table.shape[axis]));
    let rounding = (1e-12 * table.largest_magnitude()).powi(2).max(f64::MIN_POSITIVE);
    (USUAL_SHARE * Bicluster::new(table, whole).measures().residue()).max(rounding)
}

/// Finds up to `count` biclusters, masking each with random values before the next.
///
/// Of `constraints`, it reads the residue, the occupancy and whether rows may be inverted.
pub fn search(
    table: &Values,
    count: usize,
    constraints: Constraints,
    seed: u64,
    control: &Control,
) -> Result<Vec<PerAxis<Members>>> {
    let [height, width] = table.shape.0;
    ensure!(
        height > 1 && width > 1,
        "a bicluster needs two rows and two columns, but n_samples={height} and n_features={width}"
    );
    // The masked table, in both layouts.
    memory::ensure_room(2 * size_of::<f64>() * table.shape.area())?;
    let mut masked = Masked::new(table, stream(seed, 0), control)?;
    let mut found = Vec::new();
    // Deletion can end on masked cells, which lead to no bicluster or to one already found.
    for _ in 0..4 * count + 20 {
        if found.len() == count || control.out_of_time() {
            break;
        }
        let Some(members) = delete(&masked.table, constraints.max_residue, control)? else { break };
        masked.mask(&members);
        let mut state = Biclustering::new(table, constraints);
        let at = state.push(Bicluster::new(table, members));
        if state.repair(at, Means::Removal, control)? {
            add(&mut state, at, control)?;
            let bicluster = state.biclusters()[at].members().clone();
            masked.mask(&bicluster);
            if !found.iter().any(|earlier| bicluster.shared_cells(earlier) == bicluster.area()) {
                found.push(bicluster);
                control.advance(1);
            }
        }
    }
    Ok(found)
}

/// Adds the columns, rows and mirrored rows whose own residue is no larger than the bicluster's.
fn add(state: &mut Biclustering<'_>, at: usize, control: &Control) -> Result<()> {
    let mut grew = true;
    while std::mem::take(&mut grew) && !control.out_of_time() {
        for axis in [Axis::Columns, Axis::Rows] {
            control.check()?;
            state.face(at, axis);
            let (now, mut joiners) = (state.biclusters()[at].measures(), Vec::new());
            // A joining line adds n / (n + 1) of its squared residues to the misfit.
            let lines = now.size[axis] as f64;
            let allowed =
                now.residue() * lines / (lines + 1.0) + 1e-9 * state.constraints.max_residue;
            state.biclusters()[at].for_each_action(
                state.constraints.inverted_rows,
                |action, after| {
                    if action.step() > 0
                        && after.misfit - now.misfit <= allowed * (after.volume - now.volume)
                    {
                        joiners.push(action);
                    }
                },
            );
            for action in joiners {
                grew |= state.attempt(at, action, |violation| violation == 0.0);
            }
        }
    }
    Ok(())
}

/// The data, with uniform random values over missing cells and over the biclusters found.
struct Masked {
    table: Values,
    range: (f64, f64),
    random: Generator,
}

impl Masked {
    fn new(data: &Values, random: Generator, control: &Control) -> Result<Self> {
        let (cells, width) = (data.cells(), data.shape[Axis::Columns]);
        let range =
            cells.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let mut masked = Self { table: data.clone(), range, random };
        for (row, cells) in cells.chunks_exact(width).enumerate() {
            control.check()?;
            (0..width)
                .filter(|&j| cells[j].is_nan())
                .for_each(|column| masked.overwrite(row, column));
        }
        Ok(masked)
    }

    fn overwrite(&mut self, row: usize, column: usize) {
        let (low, high) = self.range;
        self.table.set((row, column), low + (high - low) * self.random.random::<f64>());
    }

    fn mask(&mut self, members: &PerAxis<Members>) {
        let columns: Vec<_> = members[Axis::Columns].iter().collect();
        for row in members[Axis::Rows].iter() {
            columns.iter().for_each(|&column| self.overwrite(row, column));
        }
    }
}
