//! One bicluster, kept up to date as rows and columns come and go.

use matrix::vectorised;

use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;
use crate::state::sums::{Change, Measures, Sums};

/// The lines priced at once.
const PANEL: usize = 64;

/// A change to one line's place in a bicluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    pub axis: Axis,
    pub line: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Join { inverted: bool },
    Leave,
    Invert,
}

impl Action {
    pub fn apply(self, members: &mut PerAxis<Members>) {
        let members = &mut members[self.axis];
        let was_inverted = members.is_inverted(self.line);
        members.remove(self.line);
        match self.kind {
            Kind::Join { inverted } => members.insert(self.line, inverted),
            Kind::Invert => members.insert(self.line, !was_inverted),
            Kind::Leave => {}
        }
    }

    /// The change in the number of lines.
    #[inline(always)]
    pub fn step(self) -> isize {
        match self.kind {
            Kind::Join { .. } => 1,
            Kind::Leave => -1,
            Kind::Invert => 0,
        }
    }
}

/// The [`Change`] of every line of an axis: members by leaving, others by joining.
pub type Prices = Change<Vec<f64>>;

impl Prices {
    #[inline(always)]
    pub fn of(&self, line: usize) -> Change {
        Change { volume: self.volume[line], misfit: self.misfit[line], scatter: self.scatter[line] }
    }
}

/// A set of rows and columns with its running sums.
///
/// The sums serve one axis at a time. Turning to the other rebuilds them, which also clears any
/// rounding drift.
#[derive(Clone)]
pub struct Bicluster<'a> {
    pub table: &'a Values,
    members: PerAxis<Members>,
    sums: Sums,
}

impl<'a> Bicluster<'a> {
    pub fn new(table: &'a Values, members: PerAxis<Members>) -> Self {
        let sums = Sums::new(table, &members, table.shape.longer());
        Self { table, members, sums }
    }

    #[inline(always)]
    pub fn members(&self) -> &PerAxis<Members> {
        &self.members
    }

    #[inline(always)]
    pub fn measures(&self) -> Measures {
        self.sums.measures
    }

    /// Readies the sums for actions along `axis`.
    pub fn face(&mut self, axis: Axis) {
        if self.sums.axis != axis {
            self.sums = Sums::new(self.table, &self.members, axis);
        }
    }

    pub fn refresh(&mut self) {
        self.sums = Sums::new(self.table, &self.members, self.sums.axis);
    }

    /// Prices every line of the axis faced; outsiders join `inverted` or not.
    pub fn prices(&self, inverted: bool) -> Prices {
        let axis = self.sums.axis;
        let length = self.table.shape[axis];
        let column = || Vec::with_capacity(length);
        let mut prices = Change { volume: column(), misfit: column(), scatter: column() };
        vectorised!(for first in (0..length).step_by(PANEL) {
            let [leaving, mut signs] = self.members[axis].flags::<PANEL>(first);
            signs.iter_mut().zip(leaving).for_each(|(sign, leaving)| *sign |= inverted & !leaving);
            let lines = PANEL.min(length - first);
            let cells = |crossing| &self.table.line(axis.other(), crossing)[first..];
            let change = self.sums.price(lines, cells, leaving, signs);
            prices.volume.extend_from_slice(&change.volume[..lines]);
            prices.misfit.extend_from_slice(&change.misfit[..lines]);
            prices.scatter.extend_from_slice(&change.scatter[..lines]);
        });
        prices
    }

    /// Calls `visit` with every action along the axis faced and the measures that it leads to.
    pub fn for_each_action(&self, inverted_rows: bool, mut visit: impl FnMut(Action, Measures)) {
        let axis = self.sums.axis;
        for inverted in [false, true] {
            if inverted && !(inverted_rows && axis == Axis::Rows) {
                break;
            }
            let prices = self.prices(inverted);
            for line in 0..self.table.shape[axis] {
                let kind = match (self.members[axis].contains(line), inverted) {
                    (false, _) => Kind::Join { inverted },
                    (true, false) => Kind::Leave,
                    (true, true) => Kind::Invert,
                };
                let action = Action { axis, line, kind };
                let after = match kind {
                    Kind::Invert => self.after(action),
                    _ => self.measures().after(axis, action.step(), prices.of(line)),
                };
                visit(action, after);
            }
        }
    }

    /// The measures that an action along the axis faced would lead to.
    pub fn after(&self, action: Action) -> Measures {
        debug_assert_eq!(action.axis, self.sums.axis);
        let cells = self.table.line(action.axis, action.line);
        let was_inverted = self.members[action.axis].is_inverted(action.line);
        let change = match action.kind {
            Kind::Join { inverted } => self.sums.price_line(cells, false, inverted),
            Kind::Leave => self.sums.price_line(cells, true, was_inverted),
            Kind::Invert => {
                let mut without = self.sums.clone();
                without.toggle(cells, true, was_inverted);
                let change = without.price_line(cells, false, !was_inverted);
                return without.measures.after(action.axis, 1, change);
            }
        };
        self.measures().after(action.axis, action.step(), change)
    }

    pub fn perform(&mut self, action: Action) {
        let Action { axis, line, .. } = action;
        self.face(axis);
        for leaving in [true, false] {
            if self.members[axis].contains(line) {
                self.sums.toggle(
                    self.table.line(axis, line),
                    leaving,
                    self.members[axis].is_inverted(line),
                );
            }
            if leaving {
                action.apply(&mut self.members);
            }
        }
    }

    /// Whether the line that moves and all its crossings would have `occupancy` afterwards.
    pub fn keeps_occupancy(&self, action: Action, occupancy: f64) -> bool {
        let cells = self.table.line(action.axis, action.line);
        let lines = self.measures().size[action.axis].wrapping_add_signed(action.step());
        let (step, least) = (action.step() as f64, least_cells(occupancy, lines));
        let mut specified = 0.0;
        let crossings_hold = self.sums.crossings.iter().all(|crossing| {
            let present = f64::from(!cells[crossing.index].is_nan());
            specified += present;
            crossing.count + step * present >= least
        });
        crossings_hold
            && (step < 0.0 || specified >= least_cells(occupancy, self.sums.crossings.len()))
    }

    /// Drops the emptiest lines until all have `occupancy`.
    pub fn drop_sparse_lines(&mut self, occupancy: f64) {
        while self.measures().volume < self.measures().size.area() as f64 {
            let mut sparse = Vec::new();
            for axis in Axis::BOTH {
                self.face(axis);
                let lines = self.measures().size[axis];
                let short =
                    self.sums.crossings.iter().filter(|c| c.count < least_cells(occupancy, lines));
                sparse.extend(short.map(|c| (c.count / lines as f64, axis.other(), c.index)));
            }
            sparse.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Lines of one axis at a time, since they change the occupancy of the other's.
            let Some(&(_, axis, _)) = sparse.first() else { return };
            let emptiest = sparse.iter().take(sparse.len().div_ceil(2));
            emptiest.take_while(|s| s.1 == axis).for_each(|s| self.members[axis].remove(s.2));
            self.refresh();
        }
    }
}

/// The fewest specified cells that a line of `length` needs: never none.
pub fn least_cells(occupancy: f64, length: usize) -> f64 {
    (occupancy * length as f64 - 1e-9).max(1.0)
}
