//! Several biclusters, with the counts that the overlap and coverage constraints need.

use matrix::parallel;

use crate::state::bicluster::{Action, Bicluster};
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::sums::Measures;

#[derive(Clone)]
pub struct Biclustering<'a> {
    pub table: &'a Values,
    pub constraints: Constraints,
    biclusters: Vec<Bicluster<'a>>,
    /// The lines that each pair has in common; not kept when overlap is free.
    shared: Vec<Vec<PerAxis<usize>>>,
    /// How many biclusters hold each line.
    holders: PerAxis<Vec<u32>>,
    covered: PerAxis<usize>,
}

impl<'a> Biclustering<'a> {
    pub fn new(table: &'a Values, constraints: Constraints) -> Self {
        let holders = PerAxis::from_fn(|axis| vec![0; table.shape[axis]]);
        let (biclusters, shared, covered) = Default::default();
        Self { table, constraints, biclusters, shared, holders, covered }
    }

    pub fn biclusters(&self) -> &[Bicluster<'a>] {
        &self.biclusters
    }

    pub fn count(&self) -> usize {
        self.biclusters.len()
    }

    /// Adds a bicluster, less any lines that are too empty, and returns its position.
    pub fn push(&mut self, mut bicluster: Bicluster<'a>) -> usize {
        bicluster.drop_sparse_lines(self.constraints.min_occupancy);
        for axis in Axis::BOTH {
            bicluster.members()[axis].iter().for_each(|line| self.hold(axis, line, 1));
        }
        let mut shared = Vec::new();
        if self.constraints.max_overlap < 1.0 {
            for (other, theirs) in self.biclusters.iter().zip(&mut self.shared) {
                let common = |axis| bicluster.members()[axis].shared_with(&other.members()[axis]);
                shared.push(PerAxis::from_fn(common));
                theirs.extend(shared.last());
            }
            shared.push(PerAxis::default());
        }
        self.shared.push(shared);
        self.biclusters.push(bicluster);
        self.count() - 1
    }

    pub fn remove(&mut self, at: usize) -> Bicluster<'a> {
        let bicluster = self.biclusters.remove(at);
        for axis in Axis::BOTH {
            bicluster.members()[axis].iter().for_each(|line| self.hold(axis, line, -1));
        }
        self.shared.remove(at);
        for shared in self.shared.iter_mut().filter(|shared| !shared.is_empty()) {
            shared.remove(at);
        }
        bicluster
    }

    fn hold(&mut self, axis: Axis, line: usize, step: isize) {
        let holders = &mut self.holders[axis][line];
        self.covered[axis] -= usize::from(*holders > 0);
        *holders = holders.wrapping_add_signed(step as i32);
        self.covered[axis] += usize::from(*holders > 0);
    }

    pub fn face(&mut self, at: usize, axis: Axis) {
        self.biclusters[at].face(axis);
    }

    pub fn face_all(&mut self, axis: Axis) {
        parallel::map(&mut self.biclusters, |bicluster| bicluster.face(axis));
    }

    pub fn refresh(&mut self, at: usize) {
        self.biclusters[at].refresh();
    }

    pub fn perform(&mut self, at: usize, action: Action) {
        let Action { axis, line, .. } = action;
        self.biclusters[at].perform(action);
        self.hold(axis, line, action.step());
        for other in (0..self.shared[at].len()).filter(|&other| other != at) {
            if self.biclusters[other].members()[axis].contains(line) {
                let count = self.shared[at][other][axis].wrapping_add_signed(action.step());
                (self.shared[at][other][axis], self.shared[other][at][axis]) = (count, count);
            }
        }
    }

    /// The biclusters whose overlap with this one is too large, or could be after one action.
    pub fn rivals(&self, at: usize, axis: Axis) -> Vec<usize> {
        let size = self.biclusters[at].measures().size;
        let close = |&other: &usize| {
            let shared = self.shared[at][other];
            let areas = size.area() + self.biclusters[other].measures().size.area();
            let (most, least) =
                (shared.area() + shared[axis.other()], areas - size[axis.other()].min(areas));
            other != at && self.constraints.overlap_violation(most, least.max(most)) > 0.0
        };
        (0..self.shared[at].len()).filter(close).collect()
    }

    /// How far a bicluster's overlaps pass the limit.
    pub fn overlap_violation(&self, at: usize) -> f64 {
        let area = self.biclusters[at].measures().size.area();
        let violation = |(shared, other): (&PerAxis<usize>, &Bicluster<'_>)| {
            self.constraints.overlap_violation(shared.area(), area + other.measures().size.area())
        };
        self.shared[at].iter().zip(&self.biclusters).map(violation).sum()
    }

    /// Zero if a bicluster meets every constraint but coverage.
    pub fn violation(&self, at: usize) -> f64 {
        self.constraints.violation(&self.biclusters[at].measures()) + self.overlap_violation(at)
    }

    /// [`Self::violation`] after an action that leads to `after`.
    #[inline]
    pub fn violation_after(
        &self,
        at: usize,
        action: Action,
        after: &Measures,
        rivals: &[usize],
    ) -> f64 {
        let overlap = |&other: &usize| {
            let (mut shared, other) = (self.shared[at][other], &self.biclusters[other]);
            let common = isize::from(other.members()[action.axis].contains(action.line));
            shared[action.axis] = shared[action.axis].wrapping_add_signed(common * action.step());
            let areas = after.size.area() + other.measures().size.area();
            self.constraints.overlap_violation(shared.area(), areas)
        };
        self.constraints.violation(after) + rivals.iter().map(overlap).sum::<f64>()
    }

    /// Whether an action along the axis faced keeps occupancy and coverage.
    pub fn permits(&self, at: usize, action: Action) -> bool {
        let Action { axis, line, .. } = action;
        let uncovers = action.step() < 0 && self.holders[axis][line] == 1;
        !(uncovers && self.covered[axis] <= self.coverage_needed(axis))
            && self.biclusters[at].keeps_occupancy(action, self.constraints.min_occupancy)
    }

    fn coverage_needed(&self, axis: Axis) -> usize {
        (self.constraints.min_coverage[axis] * self.table.shape[axis] as f64 - 1e-9).ceil() as usize
    }

    /// How many more lines must be covered.
    pub fn coverage_lacking(&self, axis: Axis) -> usize {
        self.coverage_needed(axis).saturating_sub(self.covered[axis])
    }

    pub fn covers(&self, axis: Axis, line: usize) -> bool {
        self.holders[axis][line] > 0
    }

    /// The names of the constraints that a bicluster breaks.
    pub fn broken(&self, at: usize) -> Vec<&'static str> {
        let mut broken = self.constraints.broken(&self.biclusters[at].measures());
        broken.extend((self.overlap_violation(at) > 0.0).then_some("max_overlap"));
        broken
    }
}
