//! Cheng and Church's multiple and single deletion, on a complete table.
//!
//! A deletion changes every residue, but only the worst lines matter. So each line keeps an upper
//! bound on the norm of its residues, and is measured only when that bound is the highest. When one
//! of `n` rows leaves, with residues `r`:
//!
//! - column `j`'s sum of squares falls by exactly `n / (n - 1) r_j^2`;
//! - every other row's residues move by `r / (n - 1)`, so its norm rises by at most the norm of that.
//!
//! The same holds for a column. The lines deleted are those that a full recount would choose.

use std::borrow::Cow;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use matrix::simd::{sum, sum_pairs};
use matrix::{Control, Result, parallel, vectorised};

use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;

/// Multiple deletion drops the lines whose residue is this many times the bicluster's...
const EXCESS: f64 = 1.2;
/// ...on axes longer than this.
const LONG: usize = 100;
/// The block is packed once its area falls to this share, which keeps its lines short...
const REPACK: f64 = 0.2;
/// ...and summed afresh once its misfit falls to this, which clears the errors of terms that left.
const RECOUNT: f64 = 0.01;

/// Deletes lines from the whole table until its residue is within `max_residue`, or until only
/// two rows and two columns are left. `None` if time ran out.
pub fn delete(
    table: &Values,
    max_residue: f64,
    control: &Control,
) -> Result<Option<PerAxis<Members>>> {
    let origins = PerAxis::from_fn(|axis| (0..table.shape[axis]).collect());
    let mut block = Block::new(Cow::Borrowed(table), origins);
    while block.residue() > max_residue {
        if control.out_of_time() {
            return Ok(None);
        }
        let area = block.area();
        for axis in Axis::BOTH {
            if block.residue() > max_residue && block.sides[axis].count > LONG {
                let poor = block.take_poor(axis);
                block.remove(axis, &poor, control)?;
            }
        }
        if block.area() == area {
            let Some((axis, line)) = block.take_worst() else { break };
            block.remove(axis, &[line], control)?;
        }
    }
    let origins = block.origins();
    Ok(Some(PerAxis::from_fn(|axis| Members::new(table.shape[axis], origins[axis].clone()))))
}

/// The lines of one axis.
#[derive(Default)]
struct Side {
    count: usize,
    /// Each line's place in the whole table.
    origins: Vec<usize>,
    /// Each line's mean; NaN once it has left.
    means: Vec<f64>,
    /// A line's norm is at most its bound plus `drift`, and equal to that if it was measured at the
    /// block's present area.
    bounds: Vec<f64>,
    drift: f64,
    measured_at: Vec<usize>,
    /// The lines, by the [`key`] of their bounds.
    queue: BinaryHeap<(i64, usize)>,
}

/// An integer in the order of the floats.
fn key(bound: f64) -> i64 {
    let magnitude = bound.abs().to_bits() as i64;
    if bound < 0.0 { -magnitude } else { magnitude }
}

impl Side {
    fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.means.len()).filter(|&line| !self.means[line].is_nan())
    }

    fn requeue(&mut self) {
        let mut lines = std::mem::take(&mut self.queue).into_vec();
        lines.clear();
        lines.extend(self.present().map(|line| (key(self.bounds[line]), line)));
        self.queue = lines.into();
    }
}

struct Block<'a> {
    table: Cow<'a, Values>,
    sides: PerAxis<Side>,
    mean: f64,
    /// The sum of squared residues, now and at the last recount.
    misfit: f64,
    counted_misfit: f64,
}

/// `x`, or zero if it is negative or NaN.
#[inline(always)]
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { 0.0 }
}

/// The sum of squared residues of a line whose mean is `effect` above the block's.
fn misfit(cells: &[f64], effect: f64, crossing_means: &[f64]) -> f64 {
    vectorised!(sum_pairs(cells, crossing_means, |x, mean| positive((x - mean - effect).powi(2))))
}

impl<'a> Block<'a> {
    fn new(table: Cow<'a, Values>, origins: PerAxis<Vec<usize>>) -> Self {
        let sides = PerAxis(origins.0.map(|origins| {
            let (count, means) = (origins.len(), vec![0.0; origins.len()]);
            Side { count, origins, means, ..Side::default() }
        }));
        let mut block = Self { table, sides, mean: 0.0, misfit: 0.0, counted_misfit: 0.0 };
        block.recount();
        block
    }

    /// Maps the cells and mean of each line that is present, beside the means of its crossings.
    fn each_line(&self, axis: Axis, map: impl Fn(&[f64], f64, &[f64]) -> f64 + Sync) -> Vec<f64> {
        parallel::map(self.sides[axis].means.iter().enumerate(), |(line, &mean)| {
            match mean.is_nan() {
                true => mean,
                false => map(self.table.line(axis, line), mean, &self.sides[axis.other()].means),
            }
        })
    }

    fn recount(&mut self) {
        let present = |x: f64, mean: f64| if mean.is_nan() { 0.0 } else { x };
        let total = |cells: &[f64], means: &[f64]| vectorised!(sum_pairs(cells, means, present));
        for axis in Axis::BOTH {
            let length = self.sides[axis.other()].count as f64;
            self.sides[axis].means =
                self.each_line(axis, |cells, _, means| total(cells, means) / length);
        }
        let (Side { means, count, .. }, area) = (&self.sides[Axis::Rows], self.area());
        self.mean = total(means, means) / *count as f64;
        for axis in Axis::BOTH {
            let bounds = self.each_line(axis, |cells, mean, means| {
                misfit(cells, mean - self.mean, means).sqrt()
            });
            let side = &mut self.sides[axis];
            (side.measured_at, side.bounds, side.drift) = (vec![area; bounds.len()], bounds, 0.0);
            side.requeue();
        }
        self.misfit = sum(&self.sides[Axis::Rows].bounds, |norm| positive(norm * norm));
        self.counted_misfit = self.misfit;
    }

    fn area(&self) -> usize {
        PerAxis::from_fn(|axis| self.sides[axis].count).area()
    }

    fn residue(&self) -> f64 {
        self.misfit / self.area() as f64
    }

    fn origins(&self) -> PerAxis<Vec<usize>> {
        PerAxis::from_fn(|axis| {
            self.sides[axis].present().map(|at| self.sides[axis].origins[at]).collect()
        })
    }

    /// A bound on the mean squared residue of any line of an axis.
    fn ceiling(&self, axis: Axis) -> f64 {
        let side = &self.sides[axis];
        let norm = side.queue.peek().map_or(0.0, |&(_, line)| side.bounds[line] + side.drift);
        norm * norm / self.sides[axis.other()].count as f64
    }

    /// Takes the line of highest bound off the queue if that bound is exact, or else makes it so.
    fn take_or_measure(&mut self, axis: Axis) -> Option<usize> {
        let area = self.area();
        let (side, crossings) = self.sides.both_mut(axis);
        let mut top = side.queue.peek_mut()?;
        let line = top.1;
        if std::mem::replace(&mut side.measured_at[line], area) == area {
            return Some(PeekMut::pop(top).1);
        }
        let effect = side.means[line] - self.mean;
        let norm = misfit(self.table.line(axis, line), effect, &crossings.means).sqrt();
        side.bounds[line] = norm - side.drift;
        top.0 = key(side.bounds[line]);
        None
    }

    /// The lines that multiple deletion drops.
    fn take_poor(&mut self, axis: Axis) -> Vec<usize> {
        let mut poor = Vec::new();
        while self.ceiling(axis) > EXCESS * self.residue() {
            poor.extend(self.take_or_measure(axis));
        }
        poor
    }

    /// The line of highest mean squared residue, on an axis that has more than two.
    fn take_worst(&mut self) -> Option<(Axis, usize)> {
        loop {
            let open = Axis::BOTH.into_iter().filter(|&axis| self.sides[axis].count > 2);
            let axis = open.reduce(|a, b| if self.ceiling(b) > self.ceiling(a) { b } else { a })?;
            if let Some(line) = self.take_or_measure(axis) {
                return Some((axis, line));
            }
        }
    }

    /// Removes lines that have been taken off the queue.
    fn remove(&mut self, axis: Axis, lines: &[usize], control: &Control) -> Result<()> {
        if lines.is_empty() {
            return control.check();
        }
        let (side, crossings) = self.sides.both_mut(axis);
        let [mut moves, mut losses] = [(); 2].map(|()| vec![0.0; crossings.means.len()]);
        vectorised!({
            for &line in lines {
                side.count -= 1;
                let (effect, share) = (side.means[line] - self.mean, 1.0 / side.count as f64);
                let cells = self.table.line(axis, line).iter().zip(&mut crossings.means);
                for ((x, mean), (moved, loss)) in cells.zip(moves.iter_mut().zip(&mut losses)) {
                    let residue = x - *mean - effect;
                    *moved += share * residue;
                    *loss += (1.0 + share) * positive(residue * residue);
                    *mean += share * (*mean - x);
                }
                self.mean -= share * effect;
                side.means[line] = f64::NAN;
            }
            self.misfit -= sum(&losses, |loss| loss);
            side.drift += sum(&moves, |moved| positive(moved * moved)).sqrt();
            let drift = std::mem::take(&mut crossings.drift);
            for (bound, loss) in crossings.bounds.iter_mut().zip(&losses) {
                *bound = positive((*bound + drift).powi(2) - loss).sqrt();
            }
        });
        crossings.requeue();
        if (self.area() as f64) < REPACK * self.table.shape.area() as f64 {
            let lines = PerAxis::from_fn(|axis| self.sides[axis].present().collect());
            *self = Self::new(Cow::Owned(self.table.part(&lines, control)?), self.origins());
        } else if self.misfit < RECOUNT * self.counted_misfit {
            self.recount();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use matrix::Matrix;
    use ndarray::{Array2, Axis as Dimension};

    use super::*;
    use crate::tests::noise;

    /// The paper's algorithms 1 and 2, with every residue counted afresh for each choice.
    fn direct(cells: &Array2<f64>, max_residue: f64) -> [Vec<usize>; 2] {
        let mut lines = [cells.nrows(), cells.ncols()].map(|length| Vec::from_iter(0..length));
        let measure = |lines: &[Vec<usize>; 2]| {
            let mut block = cells.select(Dimension(0), &lines[0]).select(Dimension(1), &lines[1]);
            for across in [0, 1].map(Dimension) {
                block -= &block.mean_axis(across).unwrap().insert_axis(across);
            }
            let each = [1, 0].map(|across| block.pow2().mean_axis(Dimension(across)).unwrap());
            (block.pow2().mean().unwrap(), each)
        };
        while measure(&lines).0 > max_residue {
            let before = lines.clone();
            for axis in 0..2 {
                let (residue, each) = measure(&lines);
                if residue > max_residue && lines[axis].len() > 100 {
                    let mut each = each[axis].iter();
                    lines[axis].retain(|_| *each.next().unwrap() <= 1.2 * residue);
                }
            }
            if lines == before {
                let (each, open) = (measure(&lines).1, (0..2).filter(|&a| lines[a].len() > 2));
                let all = open.flat_map(|axis| (0..lines[axis].len()).map(move |at| (axis, at)));
                let worst = all.max_by(|a, b| each[a.0][a.1].total_cmp(&each[b.0][b.1]));
                let Some((axis, at)) = worst else { break };
                lines[axis].remove(at);
            }
        }
        lines
    }

    #[test]
    fn deletes_the_lines_that_a_full_recount_does() {
        for (seed, shape) in (0..).zip([(130, 110), (300, 12), (15, 200), (9, 7)]) {
            let plain = noise(shape, seed);
            let unequal = &plain * noise((shape.0, 1), 9).exp() + noise((1, shape.1), 8) * 5.0;
            // An offset and wild cells expose cancellation in the running sums.
            for cells in [&plain + 1e6, unequal, (&plain * 9.0).exp()] {
                let control = Control::default();
                let table = Values::read(&Matrix::dense(cells.view()), &control).unwrap();
                for max_residue in [0.9, 0.3, 1e-3] {
                    let kept = delete(&table, max_residue, &control).unwrap().unwrap();
                    let kept = kept.0.map(|lines| Vec::from_iter(lines.iter()));
                    assert_eq!(kept, direct(&cells, max_residue), "{shape:?} {max_residue}");
                }
            }
        }
    }
}
