//! Which candidates to report: each must be significant, and add something to those before it.

use matrix::algebra::{add_scaled, dot, normalise};

use super::background::Background;
use super::score::{Agreement, SIGNIFICANT, row_cost};
use super::{Candidate, Source};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::choices;

/// Parts are unrelated if their variances add up to this share of the variance of their sum.
const UNRELATED: f32 = 0.7;
/// The share of their variance below which what is left of rows is rounding error.
const ROUNDING: f32 = 0.02;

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
    /// The members of each bicluster kept, and its unit activity.
    kept: Vec<(PerAxis<Members>, Vec<f32>)>,
    /// For each row, the modules that hold it.
    holders: Vec<Vec<usize>>,
}

impl<'a> Selection<'a> {
    pub fn new(background: &'a Background, max_overlap: f64) -> Self {
        let holders = vec![Vec::new(); background.shape[Axis::Rows]];
        Self { background, max_overlap, kept: Vec::new(), holders }
    }

    pub fn overlaps(&self, members: &PerAxis<Members>) -> bool {
        self.kept.iter().any(|(other, _)| members.jaccard(other) > self.max_overlap)
    }

    /// Whether a candidate is neither a near copy nor a blend of those kept.
    pub fn wants(&self, Candidate { members, .. }: &Candidate) -> bool {
        !self.overlaps(members) && !self.explains(&members[Axis::Rows])
    }

    pub fn keep(&mut self, Candidate { members, source, .. }: &Candidate) {
        let mut activity = Agreement::new(self.scores(&members[Axis::Rows])).total;
        normalise(&mut activity);
        if *source != Source::Pattern {
            members[Axis::Rows].iter().for_each(|row| self.holders[row].push(self.kept.len()));
        }
        self.kept.push((members.clone(), activity));
    }

    fn scores(&self, rows: &Members) -> impl Iterator<Item = Vec<f32>> {
        rows.iter().map(|row| self.background.ranks.row(row, rows.sign(row)))
    }

    /// Whether rows correlate only through the modules that already hold them. If those modules
    /// are themselves related, their union is a programme in its own right, and is not explained.
    fn explains(&self, rows: &Members) -> bool {
        let (mut parts, mut largest) = (vec![0.0; self.kept.len()], 0);
        let residuals = rows.iter().zip(self.scores(rows)).map(|(row, mut scores)| {
            for &module in &self.holders[row] {
                let (members, activity) = &self.kept[module];
                let part = dot(&scores, activity);
                add_scaled(&mut scores, -part, activity);
                parts[module] += part;
                largest = members[Axis::Rows].count().max(largest);
            }
            scores
        });
        let (rest, mut whole) = (Agreement::new(residuals), Agreement::new(self.scores(rows)));
        add_scaled(&mut whole.total, -1.0, &rest.total);
        // The rows were picked for their correlation, so what is left must pay for that choice.
        let free: Vec<usize> = rows.iter().filter(|&row| self.holders[row].is_empty()).collect();
        let held = rows.count() - free.len();
        let cost = choices(largest.max(held), held) + row_cost(self.background, &free);
        // Ties and a small number of orders keep scores below unit variance. No activity explains
        // that slack, and each takes a degree of freedom.
        let slack = (self.background.full_square() - whole.square).max(ROUNDING * whole.square);
        let freedom = self.background.effective_freedom() - f32::from(held > 0);
        rest.evidence(freedom, rest.square + slack) - cost < SIGNIFICANT
            && dot(&parts, &parts) > UNRELATED * dot(&whole.total, &whole.total)
    }
}
