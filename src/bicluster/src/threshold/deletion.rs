//! Cheng and Church's multiple and single deletion, on a complete table.

use matrix::{Control, Result, vectorised};

use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;
use matrix::simd::sum;

/// Multiple deletion drops the lines whose residue is this many times the bicluster's...
const EXCESS: f64 = 1.2;
/// ...on axes longer than this.
const LONG: usize = 100;

/// Deletes lines from the whole table until its residue is within `max_residue`, or until only
/// two rows and two columns are left. `None` if time ran out.
pub fn delete(
    table: &Values,
    max_residue: f64,
    control: &Control,
) -> Result<Option<PerAxis<Members>>> {
    let mut block = Block::whole(table);
    while block.residue() > max_residue {
        control.check()?;
        if control.out_of_time() {
            return Ok(None);
        }
        let mut dropped = false;
        for axis in Axis::BOTH {
            dropped |= block.residue() > max_residue && block.drop_all_poor(axis);
        }
        if !dropped && !block.drop_worst() {
            break;
        }
    }
    Ok(Some(PerAxis::from_fn(|axis| {
        Members::new(table.shape[axis], block.lines[axis].iter().copied())
    })))
}

/// The residues of the lines still in, packed so that loops run along the table's longer axis.
struct Block {
    long: Axis,
    lines: PerAxis<Vec<usize>>,
    /// For each line of the shorter axis, its residues.
    strips: Vec<Vec<f64>>,
    /// Each line's sum of squared residues.
    misfits: PerAxis<Vec<f64>>,
    total: f64,
}

impl Block {
    fn whole(table: &Values) -> Self {
        let long = table.shape.longer();
        let lines = PerAxis::from_fn(|axis| (0..table.shape[axis]).collect::<Vec<_>>());
        let strips =
            lines[long.other()].iter().map(|&j| table.line(long.other(), j).to_vec()).collect();
        let mut block = Self { long, lines, strips, misfits: PerAxis::default(), total: 0.0 };
        block.centre(true);
        block
    }

    fn size(&self) -> PerAxis<usize> {
        PerAxis::from_fn(|axis| self.lines[axis].len())
    }

    fn residue(&self) -> f64 {
        self.total / self.size().area() as f64
    }

    /// Restores zero means along the strips, and `across` them if one has gone, and sums the squares.
    fn centre(&mut self, across: bool) {
        let (length, width) = (self.size()[self.long], self.strips.len() as f64);
        let (mut levels, mut misfits) = (vec![0.0; length], vec![0.0; length]);
        let mut strip_misfits = Vec::with_capacity(self.strips.len());
        vectorised!({
            for strip in self.strips.iter().filter(|_| across) {
                levels.iter_mut().zip(strip).for_each(|(level, x)| *level += x / width);
            }
            let overall = sum(&levels, |x| x);
            for strip in &mut self.strips {
                let mean = (sum(strip, |x| x) - overall) / length as f64;
                for ((x, level), misfit) in strip.iter_mut().zip(&levels).zip(&mut misfits) {
                    *x -= level + mean;
                    *misfit += *x * *x;
                }
                strip_misfits.push(sum(strip, |x| x * x));
            }
        });
        self.total = strip_misfits.iter().sum();
        self.misfits = PerAxis::along(self.long, misfits, strip_misfits);
    }

    /// Removes a line and moves the last into its place.
    fn remove(&mut self, axis: Axis, at: usize) {
        self.lines[axis].swap_remove(at);
        self.misfits[axis].swap_remove(at);
        if axis == self.long {
            self.strips.iter_mut().for_each(|strip| _ = strip.swap_remove(at));
        } else {
            self.strips.swap_remove(at);
        }
    }

    fn drop_all_poor(&mut self, axis: Axis) -> bool {
        let count = self.size()[axis];
        let limit = EXCESS * self.total / count as f64;
        for at in (0..count).rev().filter(|_| count > LONG) {
            if self.misfits[axis][at] > limit && self.size()[axis] > 2 {
                self.remove(axis, at);
            }
        }
        let dropped = self.size()[axis] < count;
        if dropped {
            self.centre(axis != self.long);
        }
        dropped
    }

    /// The mean squared residue and position of an axis's worst line, unless only two are left.
    fn worst(&self, axis: Axis) -> Option<(f64, usize)> {
        let misfits = self.misfits[axis].iter().copied().zip(0..);
        let (misfit, at) = misfits.reduce(|a, b| if b.0 > a.0 { b } else { a })?;
        (self.size()[axis] > 2).then(|| (misfit / self.size()[axis.other()] as f64, at))
    }

    fn drop_worst(&mut self) -> bool {
        let (axis, at) = match Axis::BOTH.map(|axis| self.worst(axis)) {
            [Some(row), Some(column)] if column.0 > row.0 => (Axis::Columns, column.1),
            [Some(row), _] => (Axis::Rows, row.1),
            [None, Some(column)] => (Axis::Columns, column.1),
            [None, None] => return false,
        };
        self.remove(axis, at);
        self.centre(axis != self.long);
        true
    }
}
