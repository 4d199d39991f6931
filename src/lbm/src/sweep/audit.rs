//! A sweep in double precision, for the figures that a fit reports.

use matrix::{Result, StoredRows, ensure, vectorised};
use ndarray::Array3;

use super::Shard;
use super::layout::{self, Layout};
use crate::rule::{Rule, Stage};
use crate::shares::padded;

/// Exact sums over one table.
pub struct Audit {
    /// By column, statistic and row cluster.
    pub totals: Array3<f64>,
    /// The part of the log-likelihood that depends on no label or parameter.
    pub constant: f64,
}

/// What is known of a table before its cells are read.
struct Auditor<'a> {
    layout: Layout<'a>,
    log_column_effects: Vec<f64>,
    /// `log_base` of the small whole numbers.
    bases: [f64; 256],
}

struct Sums {
    statistics: layout::Sums,
    constant: f64,
}

struct Row {
    cluster: usize,
    repeats: f64,
    effect: f64,
}

impl Shard<'_> {
    /// Audits each table under a rule that gives each row one cluster.
    pub fn audit(&self, rule: &Rule) -> Result<Vec<Audit>> {
        let (label, clusters) = (self.labeller(rule)?, rule.n_clusters());
        ensure!(
            !rule.0.iter().any(|stage| matches!(stage, Stage::Soft(_))),
            "an audit needs labels"
        );
        let auditors: Vec<_> = self.layouts.iter().copied().map(Auditor::new).collect();
        let sums = self.fold(
            rule.reads_cells(),
            clusters,
            || auditors.iter().map(|auditor| auditor.start(clusters)).collect::<Vec<_>>(),
            |sums, window| {
                label(window);
                let positions = self.positions(&window.rows);
                for ((auditor, sums), panel) in auditors.iter().zip(sums).zip(&mut window.panels) {
                    let (cells, effects) = panel.read(positions.clone());
                    let members = window.shares.labels.iter().zip(&window.shares.weights);
                    let rows = members.zip(effects).map(|((&label, &repeats), &effect)| Row {
                        cluster: label as usize,
                        repeats: repeats.into(),
                        effect,
                    });
                    let rows: Vec<_> = rows.collect();
                    auditor.add_statistics(cells, &rows, &mut sums.statistics);
                    sums.constant += auditor.constant(cells, &rows);
                }
            },
            |mut sums, more| {
                for (sums, more) in sums.iter_mut().zip(more) {
                    sums.statistics.add(&more.statistics);
                    sums.constant += more.constant;
                }
                sums
            },
        )?;
        Ok(auditors.iter().zip(sums).map(|(auditor, sums)| auditor.finish(sums)).collect())
    }
}

/// An effect of zero has only zeros, which count for nothing.
fn log_effect(effect: f64) -> f64 {
    if effect > 0.0 { effect.ln() } else { 0.0 }
}

impl<'a> Auditor<'a> {
    fn new(layout: Layout<'a>) -> Self {
        // Whatever the cells' layout, a row adds to the lines of one cluster.
        let (table, layout) =
            (layout.table, Layout { dense: true, strip: padded(layout.table.width), ..layout });
        let log_column_effects = (0..table.width).map(|j| log_effect(table.column_effect(j)));
        let bases = std::array::from_fn(|x| table.family.log_base(x as f64));
        Self { layout, log_column_effects: log_column_effects.collect(), bases }
    }

    fn start(&self, clusters: usize) -> Sums {
        Sums { statistics: self.layout.empty_sums(clusters), constant: 0.0 }
    }

    /// Where the sums of one statistic in one row cluster begin.
    fn start_of(&self, cluster: usize, statistic: usize) -> usize {
        (cluster * self.layout.n_planes() + statistic - self.layout.first) * self.layout.strip
    }

    fn add_statistics(&self, cells: &StoredRows, rows: &[Row], sums: &mut layout::Sums) {
        let Layout { table, whole_rows, first, .. } = self.layout;
        let (mut plane, mut observed) = (Vec::new(), Vec::new());
        for (row, bounds) in rows.iter().zip(cells.offsets.windows(2)) {
            let values = &cells.values[bounds[0]..bounds[1]];
            sums.whole_rows[row.cluster] += f64::from(whole_rows) * row.repeats * row.effect;
            for statistic in first..table.n_statistics() {
                if statistic > 0 {
                    plane.resize(values.len(), 0.0);
                    table.family.encode_exactly(values, statistic - 1, &mut plane);
                } else {
                    observed.resize(values.len(), 0.0);
                    table.family.mark_observed(values, &mut observed);
                    let exposure = |&seen| row.effect * (f64::from(seen) - f64::from(whole_rows));
                    plane.clear();
                    plane.extend(observed.iter().map(exposure));
                }
                let sums = &mut sums.planes[self.start_of(row.cluster, statistic)..];
                if let Some(columns) = cells.columns.get(bounds[0]..bounds[1]) {
                    columns
                        .iter()
                        .zip(&plane)
                        .for_each(|(&j, x)| sums[j as usize] += row.repeats * x);
                } else {
                    vectorised!(
                        sums.iter_mut().zip(&plane).for_each(|(sum, x)| *sum += row.repeats * x)
                    );
                }
            }
        }
    }

    fn constant(&self, cells: &StoredRows, rows: &[Row]) -> f64 {
        let family = &self.layout.table.family;
        let power = family.exposure_power();
        if power == 0.0 && self.bases.iter().all(|&base| base == 0.0) {
            return 0.0;
        }
        let of_row = |(at, row): (usize, &Row)| {
            let log_row = log_effect(row.effect);
            let cells = cells.row(at).filter(|(_, x)| !x.is_nan()).map(|(column, x)| {
                let small = x as u8;
                let known = f64::from(small) == x;
                let base = if known { self.bases[usize::from(small)] } else { family.log_base(x) };
                base + power * x * (log_row + self.log_column_effects[column])
            });
            row.repeats * cells.sum::<f64>()
        };
        rows.iter().enumerate().map(of_row).sum()
    }

    fn finish(&self, Sums { statistics, constant }: Sums) -> Audit {
        Audit { totals: self.layout.unpack(statistics).to_totals(self.layout.table), constant }
    }
}
