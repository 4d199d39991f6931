//! One pass over the rows: label each by a rule, and add it into statistics by column.

mod audit;
mod dense;
mod effects;
mod layout;
mod panel;
pub(crate) mod sparse;

use std::ops::Range;

use matrix::random::stream;
use matrix::{Control, Result, ensure, parallel};
use ndarray::{Array1, Array2};
use rand::RngExt;

pub use self::audit::Audit;
use self::layout::{Layout, Sums, Weights};
use self::panel::{Panel, tally};
use crate::adjust::Cells;
use crate::by_column::{ByColumn, Number};
use crate::rule::{Linear, Rule, Stage};
use crate::shares::Shares;
use crate::table::Table;

/// All that the rest of the engine learns of the data. Its size does not depend on the rows'.
#[derive(Clone)]
pub struct Totals {
    /// The weight of rows in each cluster.
    pub sizes: Array1<f64>,
    /// The entropy of the row memberships.
    pub entropy: f64,
    /// For each table, statistics by column, statistic and row cluster.
    pub tables: Vec<ByColumn<f64>>,
}

/// The rows of all tables, wherever they are kept.
pub trait Source: Sync {
    fn sweep(&self, rule: &Rule) -> Result<Totals>;

    /// Each row's cluster under a rule that gives it a single one.
    fn labels(&self, rule: &Rule) -> Result<Vec<u32>>;

    fn scores(&self, linear: &Linear) -> Result<Array2<f32>>;

    /// A rule that gives this source's rows the same labels, and is quicker to apply again.
    fn pinned(&self, rule: &Rule) -> Result<Rule> {
        Ok(rule.clone())
    }
}

/// Consecutive rows of every table, in this process.
pub struct Shard<'a> {
    layouts: Vec<Layout<'a>>,
    cells: &'a [Cells<'a>],
    /// The rows' numbers in the whole data.
    rows: Range<usize>,
    /// How many identical rows each one stands for.
    repeats: Option<&'a [f32]>,
    /// Only one window of rows in this many is visited.
    stride: usize,
    control: &'a Control,
}

/// A [`Linear`] as the kernels read it.
struct Scorer<'a> {
    tables: Vec<Weights<'a>>,
    bias: Vec<f64>,
}

/// A few rows of every table, and their memberships.
struct Window<'a> {
    rows: Range<usize>,
    panels: Vec<Panel<'a>>,
    shares: Shares,
}

struct ChunkSums {
    sizes: Vec<f64>,
    entropy: f64,
    tables: Vec<Sums>,
}

impl<'a> Shard<'a> {
    pub fn new(
        tables: &'a [Table],
        cells: &'a [Cells<'a>],
        first_row: usize,
        repeats: Option<&'a [f32]>,
        control: &'a Control,
    ) -> Result<Self> {
        let n_rows = cells.first().map_or(0, |cells| cells.matrix.shape().0);
        let shapes = cells.iter().map(|cells| cells.matrix.shape());
        ensure!(
            shapes.eq(tables.iter().map(|table| (n_rows, table.width)))
                && repeats.is_none_or(|repeats| repeats.len() == n_rows),
            "the tables do not have the shapes that the model expects"
        );
        let layouts =
            tables.iter().zip(cells).map(|(table, cells)| Layout::new(table, &cells.matrix));
        let rows = first_row..first_row + n_rows;
        Ok(Self { layouts: layouts.collect(), cells, rows, repeats, stride: 1, control })
    }

    /// An evenly spread sample of the rows, one part in `stride`, for sweeping.
    #[must_use]
    pub fn thinned(self, stride: usize) -> Self {
        Self { stride: stride.max(1), ..self }
    }

    fn is_dense(&self) -> bool {
        self.layouts.iter().any(|layout| layout.dense)
    }

    fn has_strips(&self) -> bool {
        self.layouts.iter().any(|layout| layout.n_strips() > 1)
    }

    /// The rows in a window. Dense sums are rounded once a window, and a checkpoint knows its data
    /// by such sums: another height needs another file format.
    fn window(&self) -> usize {
        if self.is_dense() { 48 } else { 240 }
    }

    /// The rows in a chunk, which must hold enough cells to repay sums for so many `clusters`.
    /// It does not depend on the number of threads.
    fn chunk(&self, window: usize, clusters: usize) -> usize {
        let (mut work, mut sums) = (4 * self.rows.len(), 15_000);
        for (layout, cells) in self.layouts.iter().zip(self.cells) {
            // A dense cell is a tenth of the work of a sparse one, and grows with the clusters.
            let (stored, width) = (cells.matrix.stored(), layout.table.width);
            work += if layout.dense { stored / 10 } else { stored };
            sums += if layout.dense { 20 * width } else { layout.length() * f64::line(clusters) };
        }
        let work = work / self.stride;
        // A second thread repays any sums, unless strips already give it work.
        let fewest = if self.has_strips() { 1 } else { (work / 15_000).clamp(1, 2) };
        let chunks = 1 << (work / sums).clamp(fewest, 128).ilog2();
        self.rows.len().div_ceil(chunks).max(1).next_multiple_of(window)
    }

    /// Folds each chunk's windows into a value of its own, and merges those in a fixed order.
    /// The windows' panels are loaded only if `loaded`.
    fn fold<T: Send>(
        &self,
        loaded: bool,
        clusters: usize,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut Window<'a>) + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> Result<T> {
        let height = self.window();
        let chunk = self.chunk(height, clusters);
        let fold_chunk = |rows: Range<usize>| {
            self.control.check()?;
            let panels = self
                .layouts
                .iter()
                .zip(self.cells)
                .map(|(&layout, cells)| Panel::new(layout, cells));
            let rows_so_far = rows.start..rows.start;
            let mut window =
                Window { rows: rows_so_far, panels: panels.collect(), shares: Shares::new() };
            let mut value = start();
            while window.rows.end < rows.end {
                self.control.check()?;
                // Windows are cut by row number, so that rounding does not depend on the shards.
                let first = window.rows.end;
                window.rows = first..(first + 1).next_multiple_of(height).min(rows.end);
                if !(first / height).is_multiple_of(self.stride) {
                    continue;
                }
                let positions = self.positions(&window.rows);
                if loaded {
                    window.panels.iter_mut().for_each(|panel| panel.load(positions.clone()));
                }
                window.shares.reset(positions.len());
                if let Some(repeats) = self.repeats {
                    window.shares.weights.copy_from_slice(&repeats[positions]);
                }
                visit(&mut value, &mut window);
                ensure!(
                    !window.shares.overflowed,
                    "a row's likelihood is beyond single precision: check the table's units, and \
                     any dispersion or prior that was given"
                );
            }
            Ok(value)
        };
        parallel::map_reduce(self.rows.clone(), chunk, &fold_chunk, &|a, b| Ok(merge(a?, b?)))
    }

    /// Where rows with these numbers lie in the shard's matrices.
    fn positions(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start - self.rows.start..rows.end - self.rows.start
    }

    fn scorer<'l>(&self, linear: &'l Linear) -> Scorer<'l> {
        let (mut bias, tables) = (linear.bias.to_vec(), self.layouts.iter().zip(&linear.weights));
        let tables: Vec<_> = tables.map(|(layout, weights)| layout.pack(weights)).collect();
        for (layout, packed) in self.layouts.iter().zip(&tables) {
            if layout.table.column_effects.is_none() {
                bias.iter_mut().zip(&packed.whole_rows).for_each(|(b, &w)| *b += f64::from(w));
            }
        }
        Scorer { tables, bias }
    }

    /// A function that labels a window by `rule`, and returns the entropy of its memberships.
    fn labeller(&self, rule: &Rule) -> Result<impl Fn(&mut Window<'a>) -> f64 + Sync> {
        rule.check(self.layouts.iter().map(|layout| layout.table), self.rows.end)?;
        let scorers: Vec<_> =
            rule.0.iter().map(|stage| Some(self.scorer(stage.linear()?))).collect();
        let margins = self.layouts.iter().all(|layout| layout.table.column_effects.is_some());
        Ok(move |window: &mut Window<'a>| {
            let mut entropy = 0.0;
            for (stage, scorer) in rule.0.iter().zip(&scorers) {
                let assigned_only = matches!(stage, Stage::Bisect(_) | Stage::Project(_));
                scorer.iter().for_each(|scorer| window.score(scorer, assigned_only));
                entropy += window.apply(stage, margins);
            }
            entropy
        })
    }
}

impl Window<'_> {
    fn score(&mut self, scorer: &Scorer<'_>, assigned_only: bool) {
        self.shares.start_scores(&scorer.bias);
        for (panel, weights) in self.panels.iter().zip(&scorer.tables) {
            panel.score(weights, assigned_only, &mut self.shares);
        }
    }

    fn apply(&mut self, stage: &Stage, margins: bool) -> f64 {
        let shares = &mut self.shares;
        let assigned_score =
            |shares: &Shares, i: usize| shares.scores_of(i)[shares.labels[i] as usize];
        match stage {
            Stage::Given(labels) => shares.labels.copy_from_slice(&labels[self.rows.clone()]),
            Stage::Best(_) => shares.pick_best(),
            Stage::Draw(_, seed) => shares.draw(*seed, self.rows.start),
            Stage::Soft(_) => return shares.soften(),
            Stage::Bisect(_) => (0..self.rows.len()).for_each(|i| {
                shares.labels[i] =
                    2 * shares.labels[i] + u32::from(assigned_score(shares, i) > 0.0);
            }),
            Stage::Toss(seed) => {
                for (label, row) in shares.labels.iter_mut().zip(self.rows.clone()) {
                    *label = 2 * *label + u32::from(stream(*seed, row as u64).random::<bool>());
                }
            }
            Stage::Relabel(new) => shares.labels.iter_mut().for_each(|k| *k = new[*k as usize]),
            Stage::Pin(known) => {
                return -shares.pin(known.lines(self.rows.start, self.rows.len()), known.weight);
            }
            Stage::Project(_) => (0..self.rows.len()).for_each(|i| {
                // With margins, a score's variance is proportional to the row's effect.
                let effect: f64 = self.panels.iter().map(|panel| panel.effects[i]).sum();
                let variance = if margins && effect > 0.0 { effect as f32 } else { 1.0 };
                shares.weights[i] *= assigned_score(shares, i) / variance;
            }),
        }
        0.0
    }
}

pub(crate) fn add(totals: &mut [f64], more: &[f64]) {
    matrix::vectorised!(totals.iter_mut().zip(more).for_each(|(total, more)| *total += more));
}

fn concatenate<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
    first.extend(second);
    first
}

impl<'a> Source for Shard<'a> {
    fn sweep(&self, rule: &Rule) -> Result<Totals> {
        let (label, clusters) = (self.labeller(rule)?, rule.n_clusters());
        let sums = self.fold(
            true,
            clusters,
            || ChunkSums {
                sizes: vec![0.0; clusters],
                entropy: 0.0,
                tables: self.layouts.iter().map(|layout| layout.empty_sums(clusters)).collect(),
            },
            |sums, window| {
                sums.entropy += label(window);
                tally(&window.shares, |_| 1.0, &mut sums.sizes);
                for (panel, sums) in window.panels.iter_mut().zip(&mut sums.tables) {
                    panel.add_to(&window.shares, sums);
                }
            },
            |mut sums, more| {
                sums.entropy += more.entropy;
                add(&mut sums.sizes, &more.sizes);
                sums.tables.iter_mut().zip(&more.tables).for_each(|(sums, more)| sums.add(more));
                sums
            },
        )?;
        let tables = self.layouts.iter().zip(sums.tables).map(|(layout, mut of_table)| {
            if layout.whole_rows && layout.table.column_effects.is_none() {
                of_table.whole_rows.clone_from(&sums.sizes);
            }
            layout.unpack(of_table)
        });
        Ok(Totals { tables: tables.collect(), sizes: sums.sizes.into(), entropy: sums.entropy })
    }

    fn pinned(&self, rule: &Rule) -> Result<Rule> {
        // Reading a dense row costs more than scoring a few clusters, so a pass would not pay.
        let cheap = self.is_dense() && !self.has_strips() && rule.n_clusters() <= 8;
        if rule.0.is_empty() || self.stride > 1 || self.rows.start > 0 || cheap {
            return Ok(rule.clone());
        }
        Ok(Stage::Given(self.labels(rule)?.into()).into())
    }

    fn labels(&self, rule: &Rule) -> Result<Vec<u32>> {
        let label = self.labeller(rule)?;
        let visit = |labels: &mut Vec<u32>, window: &mut Window<'a>| {
            label(window);
            labels.extend(&window.shares.labels);
        };
        self.fold(rule.reads_cells(), 0, Vec::new, visit, concatenate)
    }

    fn scores(&self, linear: &Linear) -> Result<Array2<f32>> {
        ensure!(
            linear.fits(self.layouts.iter().map(|layout| layout.table)),
            "the scores do not fit the tables"
        );
        let (scorer, outputs) = (self.scorer(linear), linear.bias.len());
        let visit = |scores: &mut Vec<f32>, window: &mut Window<'a>| {
            window.score(&scorer, false);
            (0..window.rows.len())
                .for_each(|i| scores.extend(&window.shares.scores_of(i)[..outputs]));
        };
        let scores = self.fold(true, 0, Vec::new, visit, concatenate)?;
        Ok(Array2::from_shape_vec((self.rows.len(), outputs), scores).expect("a line per row"))
    }
}
