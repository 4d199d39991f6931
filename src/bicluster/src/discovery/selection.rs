//! Which candidates to report: each must be significant, and add something to those before it.

use matrix::algebra::{add_scaled, dot, normalise};

use super::background::Background;
use super::score::{Agreement, SIGNIFICANT, choices, row_cost};
use super::{Candidate, Source};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;

/// Parts are unrelated if their variances add up to this share of the variance of their sum.
const UNRELATED: f32 = 0.7;

/// The patterns, strongest first, that have most of their cells to themselves.
pub fn distinct_patterns<'a>(
    patterns: impl Iterator<Item = &'a Candidate>,
    shape: PerAxis<usize>,
) -> Vec<Candidate> {
    let mut patterns: Vec<_> = patterns.cloned().collect();
    patterns.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut claimed = vec![false; shape.area()];
    patterns.retain(|Candidate { members: PerAxis([rows, columns]), .. }| {
        let cells =
            || rows.iter().flat_map(|i| columns.iter().map(move |j| i * shape[Axis::Columns] + j));
        let is_new =
            3 * cells().filter(|&cell| claimed[cell]).count() < 2 * rows.count() * columns.count();
        cells().for_each(|cell| claimed[cell] |= is_new);
        is_new
    });
    patterns
}

pub struct Selection<'a> {
    background: &'a Background,
    max_overlap: f64,
    kept: Vec<PerAxis<Members>>,
    /// The unit activity of each module kept, and for each row the modules that hold it.
    activities: Vec<Vec<f32>>,
    sizes: Vec<usize>,
    holders: Vec<Vec<usize>>,
}

impl<'a> Selection<'a> {
    pub fn new(background: &'a Background, max_overlap: f64) -> Self {
        let holders = vec![Vec::new(); background.shape[Axis::Rows]];
        Self {
            background,
            max_overlap,
            kept: Vec::new(),
            activities: Vec::new(),
            sizes: Vec::new(),
            holders,
        }
    }

    pub fn overlaps(&self, members: &PerAxis<Members>) -> bool {
        self.kept.iter().any(|other| members.jaccard(other) > self.max_overlap)
    }

    /// Whether a candidate is significant, and neither a near copy nor a blend of those kept.
    pub fn wants(&self, candidate: &Candidate) -> bool {
        candidate.score > SIGNIFICANT
            && !self.overlaps(&candidate.members)
            && (candidate.source == Source::Pattern
                || !self.explains(&candidate.members[Axis::Rows]))
    }

    pub fn keep(&mut self, candidate: &Candidate) {
        self.kept.push(candidate.members.clone());
        if candidate.source != Source::Pattern {
            let rows = &candidate.members[Axis::Rows];
            let mut activity = Agreement::new(self.scores(rows)).total;
            normalise(&mut activity);
            rows.iter().for_each(|row| self.holders[row].push(self.activities.len()));
            self.activities.push(activity);
            self.sizes.push(rows.count());
        }
    }

    fn scores(&self, rows: &Members) -> impl Iterator<Item = Vec<f32>> {
        rows.iter().map(|row| self.background.ranks.row(row, rows.sign(row)))
    }

    /// Whether rows correlate only through the modules that already hold them. If those modules
    /// are themselves related, their union is a programme in its own right, and is not explained.
    fn explains(&self, rows: &Members) -> bool {
        let mut parts = vec![0.0; self.activities.len()];
        let residuals = rows.iter().zip(self.scores(rows)).map(|(row, mut scores)| {
            for &module in &self.holders[row] {
                let part = dot(&scores, &self.activities[module]);
                add_scaled(&mut scores, -part, &self.activities[module]);
                parts[module] += part;
            }
            scores
        });
        let (rest, whole) = (Agreement::new(residuals), Agreement::new(self.scores(rows)));
        let mut explained = whole.total;
        add_scaled(&mut explained, -1.0, &rest.total);
        // The rows were picked for their correlation, so what is left must pay for that choice.
        let (count, freedom) = (rows.count(), self.background.ranks.freedom);
        let largest =
            rows.iter().flat_map(|row| &self.holders[row]).map(|&module| self.sizes[module]).max();
        let free: Vec<usize> = rows.iter().filter(|&row| self.holders[row].is_empty()).collect();
        let held = count - free.len();
        let choice =
            choices(largest.unwrap_or(0).max(held), held) + row_cost(self.background, &free);
        rest.evidence(freedom, rest.squares.max(0.02 * whole.squares) / (freedom * count as f32))
            < choice + SIGNIFICANT
            && dot(&parts, &parts) > UNRELATED * dot(&explained, &explained)
    }
}
