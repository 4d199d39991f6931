//! A few rows of one table, decoded into features that stay in cache for both products.
//!
//! Rows too long for that are decoded for each product, a strip at a time and in parallel.

use std::borrow::Cow;
use std::ops::Range;

use matrix::algebra::add_scaled;
use matrix::{Matrix, StoredRows, parallel, simd, vectorised};

use super::effects::Effects;
use super::layout::{Layout, Sums, Weights};
use super::{dense, sparse};
use crate::adjust::Cells;
use crate::shares::{Aligned, SPREAD, Shares, zeros};

/// Dense rows shorter than this are not worth reading one at a time.
const SHORT_ROW: usize = 200;

pub struct Panel<'a> {
    layout: Layout<'a>,
    source: &'a Cells<'a>,
    /// The sum of the column effects.
    all_columns: f64,
    rows: Range<usize>,
    /// Each row's effect; all 1 without margins.
    pub effects: Vec<f64>,
    cells: StoredRows,
    /// Dense: each row's planes side by side. Sparse: each plane of all the stored cells.
    planes: Aligned<f32>,
    /// Sparse: the planes' non-zero values, row by row.
    listed: Listed,
    /// Dense: by cluster, its rows and their weights.
    members: Vec<Vec<(usize, f32)>>,
}

#[derive(Default)]
struct Listed {
    offsets: Vec<usize>,
    features: Vec<u32>,
    values: Vec<f32>,
}

impl<'a> Panel<'a> {
    pub fn new(layout: Layout<'a>, source: &'a Cells<'a>) -> Self {
        Self {
            layout,
            source,
            all_columns: layout.table.all_columns(),
            rows: 0..0,
            effects: Vec::new(),
            cells: StoredRows::default(),
            planes: zeros(0),
            listed: Listed::default(),
            members: Vec::new(),
        }
    }

    pub fn load(&mut self, rows: Range<usize>) {
        self.effects.clear();
        let Layout { table, dense, .. } = self.layout;
        let (length, n_planes, step) =
            (self.layout.length(), self.layout.n_planes(), self.layout.strip);
        self.rows = rows.clone();
        if !dense {
            self.source.read(rows, &mut self.cells);
            self.planes.resize(self.cells.values.len() * n_planes, 0.0);
            self.encode(0, self.cells.values.len());
            if !self.is_listed_as_stored() {
                self.list();
            }
        } else if self.layout.n_strips() > 1 && table.column_effects.is_none() {
            self.effects.resize(rows.len(), 1.0);
        } else if self.layout.n_strips() > 1 {
            let effect = |row| Self::new(self.layout, self.source).read(row..row + 1).1[0];
            self.effects = parallel::map(rows, effect);
        } else if table.width >= SHORT_ROW {
            self.planes.resize(rows.len() * length, 0.0);
            for (at, row) in rows.enumerate() {
                self.source.read(row..row + 1, &mut self.cells);
                self.encode(at * length, step);
            }
        } else {
            // Short rows are encoded together, past the end, and then put in their places.
            let (end, cells) = (rows.len() * length, rows.len() * table.width);
            self.source.read(rows, &mut self.cells);
            self.planes.resize(end + cells * n_planes + step, 0.0);
            self.encode(end, cells);
            let (places, encoded) = self.planes.split_at_mut(end);
            vectorised!(for (row, places) in places.chunks_exact_mut(length.max(1)).enumerate() {
                for (plane, place) in places.chunks_exact_mut(step).enumerate() {
                    // The padding takes the next row's values; its weights are zero and its sums unread.
                    let vectors = encoded[plane * cells + row * table.width..].as_chunks::<16>().0;
                    place
                        .as_chunks_mut::<16>()
                        .0
                        .iter_mut()
                        .zip(vectors)
                        .for_each(|(to, from)| *to = *from);
                }
            });
        }
    }

    /// The cells of `rows` as they are stored, and the rows' effects.
    pub fn read(&mut self, rows: Range<usize>) -> (&StoredRows, &[f64]) {
        self.source.read(rows, &mut self.cells);
        self.effects.clear();
        self.append_effects();
        (&self.cells, &self.effects)
    }

    fn append_effects(&mut self) {
        let (table, cells) = (self.layout.table, &self.cells);
        let Some(column_effects) = &table.column_effects else {
            return self.effects.extend(cells.offsets[1..].iter().map(|_| 1.0));
        };
        let rows = Effects {
            layout: self.layout,
            all_columns: self.all_columns,
            column_effects,
            cells,
            out: &mut self.effects,
        };
        simd::arch().dispatch(rows);
    }

    /// Writes the planes of `self.cells`, `step` apart from `start`.
    fn encode(&mut self, start: usize, step: usize) {
        let first_row = self.effects.len();
        self.append_effects();
        encode(
            self.layout,
            &self.cells,
            &self.effects[first_row..],
            &mut self.planes[start..],
            step,
        );
    }

    /// Dense: each row's planes in one strip.
    fn features(&self, strip: usize) -> Cow<'_, Aligned<f32>> {
        let (layout, mut cells) = (self.layout, StoredRows::default());
        if layout.n_strips() == 1 {
            return Cow::Borrowed(&self.planes);
        }
        let mut planes = zeros(self.rows.len() * layout.length());
        let rows = self.rows.clone().zip(&self.effects);
        for ((row, &effect), planes) in rows.zip(planes.chunks_exact_mut(layout.length())) {
            self.source.read_strip(row..row + 1, layout.columns_of(strip), &mut cells);
            encode(layout, &cells, &[effect], planes, layout.strip);
        }
        Cow::Owned(planes)
    }

    /// A sparse table with one plane needs no list: its features are its columns.
    fn is_listed_as_stored(&self) -> bool {
        self.layout.n_planes() == 1 && matches!(self.source.matrix, Matrix::Sparse(_))
    }

    fn list(&mut self) {
        let (n_planes, stored) = (self.layout.n_planes(), self.cells.values.len());
        let Listed { offsets, features, values } = &mut self.listed;
        features.resize(self.planes.len(), 0);
        values.resize(self.planes.len(), 0.0);
        offsets.clear();
        offsets.push(0);
        let mut end = 0;
        for row in 0..self.effects.len() {
            for plane in 0..n_planes {
                let encoded = &self.planes[plane * stored + self.cells.offsets[row]..];
                for ((column, _), &value) in self.cells.row(row).zip(encoded) {
                    (features[end], values[end]) = ((column * n_planes + plane) as u32, value);
                    end += usize::from(value != 0.0);
                }
            }
            offsets.push(end);
        }
    }

    fn entries(&self) -> sparse::Entries<'_> {
        let (offsets, features, values) = if self.is_listed_as_stored() {
            (&self.cells.offsets, &self.cells.columns, &self.planes[..])
        } else {
            (&self.listed.offsets, &self.listed.features, &self.listed.values[..])
        };
        sparse::Entries { offsets, features, values }
    }

    /// Adds this table's part of a linear score, less what [`Weights::whole_rows`] gives to rows
    /// that all have the same effect. With `assigned_only`, just each row's own cluster is sure of it.
    pub fn score(&self, weights: &Weights<'_>, assigned_only: bool, shares: &mut Shares) {
        if self.layout.table.column_effects.is_some() {
            let rows = shares.scores.chunks_exact_mut(shares.stride).zip(&self.effects);
            vectorised!(for (scores, &effect) in rows {
                scores
                    .iter_mut()
                    .zip(&weights.whole_rows)
                    .for_each(|(s, w)| *s += effect as f32 * w);
            });
        }
        let (clusters, length) = (weights.whole_rows.len(), self.layout.length());
        let (twins, weights) = (&weights.twins, &weights.planes[..]);
        // A table of one level has no features.
        if length == 0 {
            return;
        }
        let score_strip = |strip: usize, shares: &mut Shares| {
            let weights = &weights[strip * clusters * length..][..clusters * length];
            let score = dense::Score { features: &self.features(strip), weights, length, shares };
            if assigned_only { score.assigned() } else { simd::arch().dispatch(score) }
        };
        if self.layout.n_strips() > 1 {
            let parts = parallel::map(0..self.layout.n_strips(), |strip| {
                let mut part = shares.unscored();
                score_strip(strip, &mut part);
                part.scores
            });
            parts.iter().for_each(|part| add_scaled(&mut shares.scores, 1.0, part));
        } else if self.layout.dense {
            score_strip(0, shares);
        } else {
            let mut entries = self.entries();
            let features: Vec<_>;
            if !twins.is_empty() {
                features =
                    entries.features.iter().map(|&feature| twins[feature as usize]).collect();
                entries.features = &features;
            }
            sparse::score(entries, weights, clusters, assigned_only, shares);
        }
    }

    /// Adds the rows' statistics to the sums of their clusters.
    pub fn add_to(&mut self, shares: &Shares, sums: &mut Sums) {
        let clusters = sums.whole_rows.len();
        if self.layout.whole_rows && self.layout.table.column_effects.is_some() {
            // Rounded as in the exposure plane, so that missing cells cancel exactly.
            tally(shares, |row| f64::from(self.effects[row] as f32), &mut sums.whole_rows);
        }
        let sums = &mut sums.planes[..];
        if self.layout.dense {
            self.members.resize(clusters, Vec::new());
            self.members.iter_mut().for_each(Vec::clear);
            for row in 0..self.effects.len() {
                shares.for_each_share(row, |k, weight| self.members[k].push((row, weight)));
            }
            let (members, length) = (&self.members, self.layout.length());
            let gather = |(strip, sums)| {
                let features = &self.features(strip);
                simd::arch().dispatch(dense::Gather { features, length, members, sums });
            };
            match self.layout.n_strips() {
                1 => gather((0, sums)),
                _ => drop(parallel::map(sums.chunks_mut(clusters * length).enumerate(), gather)),
            }
        } else {
            sparse::scatter(self.entries(), shares, clusters, sums);
        }
    }
}

/// Writes the planes of some rows with these `effects`, `step` apart.
fn encode(
    layout: Layout<'_>,
    cells: &StoredRows,
    effects: &[f64],
    planes: &mut [f32],
    step: usize,
) {
    let Layout { table, first, whole_rows, .. } = layout;
    for statistic in first..table.n_statistics() {
        let plane = &mut planes[(statistic - first) * step..][..cells.values.len()];
        if statistic > 0 {
            table.family.encode(&cells.values, statistic - 1, plane);
            continue;
        }
        table.family.mark_observed(&cells.values, plane);
        if whole_rows || table.column_effects.is_some() {
            for (row, &effect) in cells.offsets.windows(2).zip(effects) {
                for seen in &mut plane[row[0]..row[1]] {
                    *seen = (*seen - f32::from(whole_rows)) * effect as f32;
                }
            }
        }
    }
}

/// `totals[k] += value(i) * (row i's weight in cluster k)`.
pub fn tally(shares: &Shares, value: impl Fn(usize) -> f64, totals: &mut [f64]) {
    vectorised!(for (row, &label) in shares.labels.iter().enumerate() {
        let value = value(row) * f64::from(shares.weights[row]);
        if label == SPREAD {
            let pairs = totals.iter_mut().zip(shares.scores_of(row));
            pairs.for_each(|(total, &share)| *total += value * f64::from(share));
        } else {
            totals[label as usize] += value;
        }
    });
}
