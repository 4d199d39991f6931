//! The sums that price the move of a line exactly, in time linear in its crossings.
//!
//! Take a row with base `a` and, for each column `j`, its count `n_j`, the mean `y_j` of its cells
//! less their row bases, and the mean `b_j` of those bases. With volume `v` and overall base `m`,
//! adding (`s = 1`) or removing (`s = -1`) the row's `n` specified cells changes the sum of squared
//! residues by
//!
//! `sum_j w_j ((x_j - a - y_j)^2 - (a - b_j)^2) + s n v / (v + s n) (a - m)^2`,
//!
//! where `w_j = s n_j / (n_j + s)`. Only differences are squared, so large offsets do no harm.
//! The same holds for a column, with the axes swapped.

use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;

/// What the gain and the constraints need to know of a bicluster.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measures {
    pub size: PerAxis<usize>,
    /// The number of specified cells.
    pub volume: f64,
    /// The sum of squared residues.
    pub misfit: f64,
    /// The sum of squared distances from row bases.
    pub scatter: f64,
}

impl Measures {
    #[inline(always)]
    pub fn residue(&self) -> f64 {
        self.misfit.max(0.0) / self.volume.max(1.0)
    }

    #[inline(always)]
    pub fn row_variance(&self) -> f64 {
        self.scatter.max(0.0) / self.volume.max(1.0)
    }

    #[inline(always)]
    pub fn after(mut self, axis: Axis, lines: isize, change: Change) -> Self {
        self.size[axis] = self.size[axis].wrapping_add_signed(lines);
        self.volume += change.volume;
        self.misfit += change.misfit;
        self.scatter += change.scatter;
        self
    }
}

/// What a move adds to the [`Measures`] of the same names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change<T = f64> {
    pub volume: T,
    pub misfit: T,
    pub scatter: T,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Crossing {
    pub index: usize,
    pub count: f64,
    sign: f64,
    deviation: f64,
    base: f64,
    joining_weight: f64,
    leaving_weight: f64,
}

impl Crossing {
    fn reweigh(&mut self) {
        self.joining_weight = self.count / (self.count + 1.0);
        self.leaving_weight = if self.count > 1.0 { self.count / (1.0 - self.count) } else { 0.0 };
    }
}

#[inline(always)]
pub fn sign(negative: bool) -> f64 {
    if negative { -1.0 } else { 1.0 }
}

struct Line {
    index: usize,
    sign: f64,
    count: f64,
    base: f64,
}

/// Visits each specified cell, signed. It runs along the longer axis, whose cells lie close together.
#[inline(always)]
fn for_each_cell(
    table: &Values,
    axis: Axis,
    lines: &mut [Line],
    crossings: &mut [Crossing],
    mut visit: impl FnMut(&mut Line, &mut Crossing, f64),
) {
    let mut meet = |line: &mut Line, crossing: &mut Crossing, x: f64| {
        if !x.is_nan() {
            visit(line, crossing, line.sign * crossing.sign * x);
        }
    };
    if axis == table.shape.longer() {
        for crossing in crossings {
            let cells = table.line(axis.other(), crossing.index);
            lines.iter_mut().for_each(|line| meet(line, crossing, cells[line.index]));
        }
    } else {
        for line in lines {
            let cells = table.line(axis, line.index);
            crossings.iter_mut().for_each(|crossing| meet(line, crossing, cells[crossing.index]));
        }
    }
}

/// A bicluster's sums for moves along one axis.
#[derive(Clone, Debug)]
pub struct Sums {
    pub axis: Axis,
    pub measures: Measures,
    pub crossings: Vec<Crossing>,
    base: f64,
}

impl Sums {
    /// Sums from scratch, in three passes over the bicluster's cells.
    pub fn new(table: &Values, members: &PerAxis<Members>, axis: Axis) -> Self {
        let (along, across) = (&members[axis], &members[axis.other()]);
        let line =
            |index| Line { index, sign: sign(along.is_inverted(index)), count: 0.0, base: 0.0 };
        let crossing =
            |index| Crossing { index, sign: sign(across.is_inverted(index)), ..Default::default() };
        let mut lines: Vec<Line> = along.iter().map(line).collect();
        let mut crossings: Vec<Crossing> = across.iter().map(crossing).collect();
        for_each_cell(table, axis, &mut lines, &mut crossings, |line, _, x| {
            line.count += 1.0;
            line.base += x;
        });
        let volume: f64 = lines.iter().fold(0.0, |total, line| total + line.count);
        let base = lines.iter().map(|line| line.base).sum::<f64>() / volume.max(1.0);
        lines.iter_mut().for_each(|line| line.base /= line.count.max(1.0));
        for_each_cell(table, axis, &mut lines, &mut crossings, |line, crossing, x| {
            crossing.count += 1.0;
            crossing.deviation += x - line.base;
            crossing.base += line.base;
        });
        for crossing in &mut crossings {
            crossing.deviation /= crossing.count.max(1.0);
            crossing.base /= crossing.count.max(1.0);
            crossing.reweigh();
        }
        let (mut misfit, mut scatter) = (0.0, 0.0);
        for_each_cell(table, axis, &mut lines, &mut crossings, |line, c, x| {
            let row_base = if axis == Axis::Rows { line.base } else { c.deviation + c.base };
            misfit += (x - line.base - c.deviation - (c.base - base)).powi(2);
            scatter += (x - row_base).powi(2);
        });
        let size = PerAxis::from_fn(|axis| members[axis].count());
        Self { axis, measures: Measures { size, volume, misfit, scatter }, crossings, base }
    }

    /// The base of a line and the number of its specified cells.
    fn line_base(&self, cells: &[f64], sign: f64) -> (f64, f64) {
        let specified =
            self.crossings.iter().map(|c| c.sign * cells[c.index]).filter(|x| !x.is_nan());
        let (total, count) = specified.fold((0.0, 0), |(total, count), x| (total + x, count + 1));
        (sign * total / f64::from(count.max(1)), f64::from(count))
    }

    /// The change that each of `lines`, at most `N`, would make by joining or leaving, given their
    /// cells at any crossing.
    #[inline(always)]
    pub fn price<'a, const N: usize>(
        &self,
        lines: usize,
        cells: impl Fn(usize) -> &'a [f64],
        leaving: [bool; N],
        inverted: [bool; N],
    ) -> Change<[f64; N]> {
        let lines = lines.min(N);
        let (mut count, mut base) = ([0.0; N], [0.0; N]);
        for crossing in &self.crossings {
            let x = &cells(crossing.index)[..lines];
            for l in 0..lines {
                count[l] += if x[l].is_nan() { 0.0 } else { 1.0 };
                base[l] += if x[l].is_nan() { 0.0 } else { crossing.sign * x[l] };
            }
        }
        let (mut signs, mut step) = ([0.0; N], [0.0; N]);
        for l in 0..lines {
            (signs[l], step[l]) = (sign(inverted[l]), sign(leaving[l]));
            base[l] *= signs[l] / f64::max(count[l], 1.0);
        }
        let (mut misfit, mut scatter) = ([0.0; N], [0.0; N]);
        let by_rows = self.axis == Axis::Rows;
        for &c in &self.crossings {
            let x = &cells(c.index)[..lines];
            for l in 0..lines {
                let weight = if step[l] < 0.0 { c.leaving_weight } else { c.joining_weight };
                let deviation = signs[l] * c.sign * x[l] - base[l];
                let (gap, level) = (deviation - c.deviation, base[l] - c.base);
                let (rise, share) =
                    if by_rows { (deviation, step[l]) } else { (gap + level, weight) };
                misfit[l] += if x[l].is_nan() { 0.0 } else { weight * (gap * gap - level * level) };
                scatter[l] += if x[l].is_nan() { 0.0 } else { share * rise * rise };
            }
        }
        let volume = self.measures.volume;
        for l in 0..lines {
            count[l] *= step[l];
            let weight = count[l] * volume / f64::max(volume + count[l], 1.0);
            misfit[l] += weight * (base[l] - self.base) * (base[l] - self.base);
        }
        Change { volume: count, misfit, scatter }
    }

    pub fn price_line(&self, cells: &[f64], leaving: bool, inverted: bool) -> Change {
        let Change { volume: [volume], misfit: [misfit], scatter: [scatter] } =
            self.price(1, |crossing| &cells[crossing..], [leaving], [inverted]);
        Change { volume, misfit, scatter }
    }

    /// Adds or removes a line.
    pub fn toggle(&mut self, cells: &[f64], leaving: bool, inverted: bool) {
        let change = self.price_line(cells, leaving, inverted);
        let (base, _) = self.line_base(cells, sign(inverted));
        self.measures = self.measures.after(self.axis, if leaving { -1 } else { 1 }, change);
        self.base += change.volume * (base - self.base) / self.measures.volume.max(1.0);
        for c in self.crossings.iter_mut().filter(|c| !cells[c.index].is_nan()) {
            c.count += sign(leaving);
            let share = sign(leaving) / c.count.max(1.0);
            c.deviation += share * (sign(inverted) * c.sign * cells[c.index] - base - c.deviation);
            c.base += share * (base - c.base);
            c.reweigh();
        }
    }
}
