//! Which candidates to report: each must be significant, and add something to those before it.

use matrix::algebra::dot;

use super::background::Background;
use super::score::{Explained, Rest, SIGNIFICANT, row_cost};
use super::{Candidate, Source};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::choices;

/// Parts are unrelated if their variances add up to this share of the variance of their sum.
const UNRELATED: f32 = 0.7;

/// The patterns, strongest first, with two fifths of their cells to themselves. Twins join them.
pub fn distinct_patterns(mut patterns: Vec<Candidate>, background: &Background) -> Vec<Candidate> {
    patterns.sort_by(|a, b| b.score.total_cmp(&a.score));
    let (mut claimed, width) = (vec![false; background.shape.area()], background.shape.0[1]);
    patterns.retain_mut(|Candidate { members: PerAxis([rows, columns]), .. }| {
        for (row, twin) in background.twins.iter().enumerate() {
            if let Some(twin) = twin.filter(|&twin| rows.contains(twin)) {
                rows.insert(row, rows.is_inverted(twin));
            }
        }
        let cells = || rows.iter().flat_map(|i| columns.iter().map(move |j| i * width + j));
        let is_new = 5 * cells().filter(|&cell| !claimed[cell]).count() > 2 * cells().count();
        cells().for_each(|cell| claimed[cell] |= is_new);
        is_new
    });
    patterns
}

pub struct Selection<'a> {
    background: &'a Background,
    max_overlap: f64,
    kept: Vec<PerAxis<Members>>,
    /// The modules among them, and the number of rows of each.
    modules: Explained<'a>,
    sizes: Vec<usize>,
}

impl<'a> Selection<'a> {
    pub fn new(background: &'a Background, max_overlap: f64) -> Self {
        let modules = Explained::new(background);
        Self { background, max_overlap, kept: Vec::new(), modules, sizes: Vec::new() }
    }

    pub fn overlaps(&self, members: &PerAxis<Members>) -> bool {
        self.kept.iter().any(|other| members.jaccard(other) > self.max_overlap)
    }

    /// Whether a candidate is neither a near copy nor a blend of those kept.
    pub fn wants(&self, Candidate { members, .. }: &Candidate) -> bool {
        !self.overlaps(members) && !self.explains(&members[Axis::Rows])
    }

    pub fn keep(&mut self, Candidate { members, source, .. }: &Candidate) {
        if *source != Source::Pattern {
            self.modules.add(&members[Axis::Rows]);
            self.sizes.push(members[Axis::Rows].count());
        }
        self.kept.push(members.clone());
    }

    /// Whether rows correlate only through the modules that already hold them. If those modules
    /// are themselves related, their union is a programme in its own right, and is not explained.
    fn explains(&self, rows: &Members) -> bool {
        let Rest { evidence, parts } = self.modules.rest(rows.iter().map(|i| (i, rows.sign(i))));
        // The rows were picked for their correlation, so what is left must pay for that choice.
        let holders = &self.modules.holders;
        let free: Vec<usize> = rows.iter().filter(|&row| holders[row].is_empty()).collect();
        let held = rows.count() - free.len();
        let sizes = rows.iter().flat_map(|row| &holders[row]).map(|&module| self.sizes[module]);
        let cost = choices(sizes.fold(held, usize::max), held) + row_cost(self.background, &free);
        evidence - cost < SIGNIFICANT
            && dot(&parts, &parts) > UNRELATED * self.modules.variance_of(&parts)
    }
}
