//! Greedy actions that bring biclusters within the constraints, and out to their limits.

use matrix::{Control, Result};

use crate::state::bicluster::{Action, Kind};
use crate::state::biclustering::Biclustering;
use crate::state::grid::Axis;
use crate::state::sums::Measures;

/// Which actions a repair may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Means {
    Any,
    Removal,
}

/// A repair that has not ended after this many rounds is going nowhere.
const MAX_ROUNDS: usize = 500;

/// Sorts by the first field, lowest first.
pub fn rank<T>(items: &mut [(f64, T)]) {
    items.sort_by(|a, b| a.0.total_cmp(&b.0));
}

impl Biclustering<'_> {
    /// Takes the actions that remove most violation for each cell moved. Returns whether the
    /// bicluster then meets every constraint but coverage.
    pub fn repair(&mut self, at: usize, means: Means, control: &Control) -> Result<bool> {
        for _ in 0..MAX_ROUNDS {
            control.check()?;
            if self.violation(at) == 0.0 {
                self.refresh(at);
                if self.violation(at) == 0.0 {
                    return Ok(true);
                }
            }
            let long = self.table.shape.longer();
            let mut remedies = self.remedies(at, long.other(), means);
            remedies.extend(self.remedies(at, long, means));
            rank(&mut remedies);
            let Some(&(_, Action { axis, .. })) = remedies.first() else { break };
            // Prices go stale as the bicluster changes, so take only a few before pricing again.
            let batch = self.biclusters()[at].measures().size[axis].div_ceil(8).max(1);
            for (_, action) in remedies.into_iter().take_while(|(_, a)| a.axis == axis).take(batch)
            {
                let violation = self.violation(at);
                self.attempt(at, action, |after| after < violation);
            }
        }
        Ok(false)
    }

    /// The actions that lower a bicluster's violation, each with a key by which the best is least.
    fn remedies(&mut self, at: usize, axis: Axis, means: Means) -> Vec<(f64, Action)> {
        self.face(at, axis);
        let (bicluster, rivals) = (&self.biclusters()[at], self.rivals(at, axis));
        let (now, violation) = (bicluster.measures(), self.violation(at));
        let mut remedies = Vec::new();
        let consider = |remedies: &mut Vec<_>, action: Action, after: Measures| {
            let relief = violation - self.violation_after(at, action, &after, &rivals);
            if relief > 1e-14 && self.permits(at, action) {
                let harm = (after.residue() - now.residue())
                    / (after.residue() + now.residue() + f64::MIN_POSITIVE);
                let cells = now.size[axis.other()].max(1) as f64;
                remedies.push(((0.01 * harm - relief) / cells, action));
            }
        };
        if means == Means::Any {
            bicluster.for_each_action(self.constraints.inverted_rows, |action, after| {
                consider(&mut remedies, action, after)
            });
        } else {
            for line in bicluster.members()[axis].iter() {
                let action = Action { axis, line, kind: Kind::Leave };
                consider(&mut remedies, action, bicluster.after(action));
            }
        }
        remedies
    }

    /// Performs an action if it is still open, is permitted and leaves an acceptable violation.
    pub fn attempt(&mut self, at: usize, action: Action, accept: impl Fn(f64) -> bool) -> bool {
        self.face(at, action.axis);
        let bicluster = &self.biclusters()[at];
        if bicluster.members()[action.axis].contains(action.line) == (action.step() > 0) {
            return false;
        }
        let after = bicluster.after(action);
        let taken = accept(self.constraints.violation(&after))
            && accept(self.violation_after(at, action, &after, &self.rivals(at, action.axis)))
            && self.permits(at, action);
        if taken {
            self.perform(at, action);
        }
        taken
    }

    /// Adds lines to a valid bicluster, best fitting first, for as long as it stays valid.
    pub fn fill(&mut self, at: usize, control: &Control) -> Result<()> {
        let long = self.table.shape.longer();
        let mut grew = true;
        while std::mem::take(&mut grew) && !control.out_of_time() {
            for axis in [long.other(), long] {
                control.check()?;
                self.face(at, axis);
                let (mut joiners, rivals) = (Vec::new(), self.rivals(at, axis));
                self.biclusters()[at].for_each_action(
                    self.constraints.inverted_rows,
                    |action, after| {
                        if action.step() > 0
                            && after.residue() <= self.constraints.max_residue
                            && self.violation_after(at, action, &after, &rivals) == 0.0
                        {
                            joiners.push((after.residue(), action));
                        }
                    },
                );
                rank(&mut joiners);
                for (_, action) in joiners {
                    grew |= self.attempt(at, action, |violation| violation == 0.0);
                }
            }
        }
        Ok(())
    }

    /// Meets the coverage constraints: uncovered lines join where they do least harm, and repairs
    /// then shed lines that are covered twice.
    pub fn cover(&mut self, control: &Control) -> Result<()> {
        for (axis, name) in
            [(Axis::Columns, "min_column_coverage"), (Axis::Rows, "min_row_coverage")]
        {
            if self.coverage_lacking(axis) == 0 {
                continue;
            }
            self.face_all(axis);
            let mut outsiders = Vec::new();
            for line in (0..self.table.shape[axis]).filter(|&line| !self.covers(axis, line)) {
                control.check()?;
                outsiders.extend(self.best_home(axis, line).map(|(harm, _)| (harm, line)));
            }
            rank(&mut outsiders);
            for (_, line) in outsiders {
                control.check()?;
                if self.coverage_lacking(axis) > 0
                    && let Some((_, (at, action))) = self.best_home(axis, line)
                {
                    self.perform(at, action);
                }
            }
            let mut broken = vec![name];
            for at in 0..self.count() {
                if !self.repair(at, Means::Any, control)? {
                    broken = [vec![name], self.broken(at)].concat();
                }
            }
            if self.coverage_lacking(axis) > 0 || broken.len() > 1 {
                let found = format!("with {} biclusters", self.count());
                return Err(self.constraints.unmet(&found, &broken));
            }
        }
        Ok(())
    }

    /// The way in for an uncovered line that adds least violation and then least misfit.
    fn best_home(&self, axis: Axis, line: usize) -> Option<(f64, (usize, Action))> {
        let signs = if self.constraints.inverted_rows && axis == Axis::Rows { 2 } else { 1 };
        let mut homes = Vec::new();
        for (at, bicluster) in self.biclusters().iter().enumerate() {
            for inverted in [false, true].into_iter().take(signs) {
                let action = Action { axis, line, kind: Kind::Join { inverted } };
                if self.permits(at, action) {
                    let (now, after) = (bicluster.measures(), bicluster.after(action));
                    let added = (after.misfit - now.misfit).max(0.0) / (after.volume - now.volume);
                    let strain = 1.0 + 10.0 * self.constraints.violation(&after);
                    homes.push((added * strain.powi(2), (at, action)));
                }
            }
        }
        homes.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
