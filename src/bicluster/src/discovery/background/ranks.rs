//! Normal scores: each cell as the value that a normal sample has at its rank. Whatever a row's
//! distribution, in a random order they behave as noise of at most unit variance, ties and all.

use matrix::algebra::dot;
use matrix::{Control, Result, vectorised};

use super::profile::shared_profile;
use crate::state::grid::{Axis, PerAxis};
use crate::statistics::sorted_order;

/// Scores are stored in steps of this size, a byte each.
const STEP: f32 = 1.0 / 32.0;
const MISSING: i8 = i8::MIN;
pub const OCTAVES: usize = 32;

#[derive(Clone)]
pub struct Ranks {
    scores: Vec<i8>,
    /// The degrees of freedom of a row.
    pub freedom: f32,
    /// The score that all rows share in each column, and the factor that brings the column's
    /// variance down to at most one.
    shifts: Vec<f32>,
    gains: Vec<f32>,
    /// The root of what each column counts for, if some are replicates.
    discounts: Option<Vec<f32>>,
    /// The binary logarithm of each row's rank by variance, which no reordering of it changes.
    pub octaves: Vec<u8>,
    pub octave_sizes: [usize; OCTAVES],
}

/// The columns of one batch, and the running totals of the scores that a full row has on them.
#[derive(Clone)]
pub struct Batch {
    pub columns: Vec<usize>,
    totals: Vec<f64>,
}

impl Batch {
    pub fn new(columns: Vec<usize>) -> Self {
        Self { totals: running_totals(columns.len()), columns }
    }
}

/// Sums of Blom's normal scores, by Tukey's approximation of the quantile. Their variance `v` makes
/// the evidence of two rows in one order, `-(count - 1) / 2 ln(1 - v)`, exactly `ln(count!)`.
fn running_totals(count: usize) -> Vec<f64> {
    let score = |rank: usize| {
        let p = (rank as f32 + 0.625) / (count as f32 + 0.25);
        f64::from(p.powf(0.14) - (1.0 - p).powf(0.14))
    };
    let (scores, freedom): (Vec<f64>, _) =
        ((0..count).map(score).collect(), count.max(2) as f64 - 1.0);
    let variance = -(-2.0 * libm::lgamma(freedom + 2.0) / freedom).exp_m1();
    let gain = (variance * freedom / scores.iter().map(|x| x * x).sum::<f64>().max(1e-9)).sqrt();
    let mut totals = vec![0.0];
    scores.iter().for_each(|score| totals.push(totals[totals.len() - 1] + gain * score));
    totals
}

/// Writes a row's scores within each batch. Tied cells share the mean of theirs.
pub fn score_row(row: &[f32], batches: &[Batch], scores: &mut [i8]) {
    scores.fill(MISSING);
    for batch in batches {
        let order = sorted_order(batch.columns.iter().map(|&column| (row[column], column)));
        let with_gaps = (order.len() < batch.columns.len()).then(|| running_totals(order.len()));
        let (totals, mut rank) = (with_gaps.as_ref().unwrap_or(&batch.totals), 0);
        for run in order.chunk_by(|&a, &b| row[a] == row[b]) {
            let score = (totals[rank + run.len()] - totals[rank]) as f32 / run.len() as f32;
            let stored = (score / STEP + 0.5f32.copysign(score)).clamp(-127.0, 127.0) as i8;
            run.iter().for_each(|&column| scores[column] = stored);
            rank += run.len();
        }
    }
}

#[inline(always)]
fn value(stored: i8) -> f32 {
    if stored == MISSING { 0.0 } else { f32::from(stored) * STEP }
}

impl Ranks {
    pub fn new(shape: PerAxis<usize>, batches: usize) -> Self {
        let width = shape[Axis::Columns];
        Self {
            scores: vec![0; shape.area()],
            freedom: width.saturating_sub(batches) as f32,
            shifts: vec![0.0; width],
            gains: vec![1.0; width],
            discounts: None,
            octaves: vec![0; shape[Axis::Rows]],
            octave_sizes: [0; OCTAVES],
        }
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksMut<'_, i8> {
        self.scores.chunks_mut(self.shifts.len())
    }

    fn stored(&self, row: usize) -> &[i8] {
        &self.scores[row * self.shifts.len()..][..self.shifts.len()]
    }

    pub fn specified(&self, row: usize) -> impl Iterator<Item = bool> {
        self.stored(row).iter().map(|&stored| stored != MISSING)
    }

    pub fn specified_share(&self) -> f64 {
        self.scores.iter().filter(|&&stored| stored != MISSING).count() as f64
            / self.scores.len() as f64
    }

    /// Measures what is left of the columns' effects, and ranks the rows by their `lengths`.
    pub fn calibrate(&mut self, lengths: &[f32], control: &Control) -> Result<()> {
        let (height, width) = (lengths.len() as f32, self.shifts.len());
        let (mut means, mut squares) = (vec![0.0; width], vec![0.0; width]);
        for row in self.scores.chunks(width) {
            vectorised!(for ((mean, square), &x) in means.iter_mut().zip(&mut squares).zip(row) {
                *mean += value(x) / height;
                *square += value(x) * value(x) / height;
            });
        }
        let variances = squares.iter().zip(&means).map(|(square, mean)| square - mean * mean);
        self.gains = variances.map(|variance| variance.max(1.0).sqrt().recip()).collect();
        let with_gaps = |&x: &i8| if x == MISSING { f32::NAN } else { value(x) };
        let row = |row| self.stored(row).iter().map(with_gaps).collect();
        self.shifts = shared_profile(lengths, width, true, row, control)?.levels;
        let order = sorted_order(lengths.iter().map(|length| -length).zip(0..));
        let mut rank = 0usize;
        self.octave_sizes.fill(0);
        for run in order.chunk_by(|&a, &b| lengths[a] == lengths[b]) {
            rank += run.len();
            run.iter().for_each(|&row| self.octaves[row] = rank.ilog2() as u8);
            self.octave_sizes[rank.ilog2() as usize] += run.len();
        }
        Ok(())
    }

    /// Makes each column count for one over its design effect.
    pub fn discount(&mut self, design_effects: &[f32]) {
        let roots = || design_effects.iter().map(|effect| effect.sqrt().recip()).collect();
        self.discounts = design_effects.iter().any(|&effect| effect > 1.0).then(roots);
    }

    /// A row's scores times `sign`, without the columns' effects; zero where it is missing.
    ///
    /// They are never longer than the row's own scores, whose length holds the evidence of an order
    /// to `ln(count!)`. A shift would lengthen the rows that run against it, and with few columns
    /// those that share an order by chance would then pass for a module.
    pub fn row(&self, row: usize, sign: f32) -> Vec<f32> {
        let (stored, mut scores) = (self.stored(row), vec![0.0; self.shifts.len()]);
        vectorised!(scores.iter_mut().zip(stored).for_each(|(score, &x)| *score = value(x)));
        let own = dot(&scores, &scores);
        let cells = stored.iter().zip(&self.shifts).zip(&self.gains);
        vectorised!(for (score, ((&x, shift), gain)) in scores.iter_mut().zip(cells) {
            *score = sign * gain * (*score - shift * f32::from(x != MISSING));
        });
        let shifted = dot(&scores, &scores);
        if shifted > own {
            let factor = (own / shifted).sqrt();
            vectorised!(scores.iter_mut().for_each(|x| *x *= factor));
        }
        if let Some(roots) = &self.discounts {
            // The row's level is its weighted mean, or replicates would pull all the rest.
            scores.iter_mut().zip(roots).for_each(|(x, root)| *x *= root);
            let level = dot(&scores, roots) / dot(roots, roots);
            vectorised!(for ((score, root), &x) in scores.iter_mut().zip(roots).zip(stored) {
                *score -= if x == MISSING { 0.0 } else { level * root };
            });
        }
        scores
    }
}
