//! The last pass of a fit: its block statistics again, cell by cell in double precision.

use matrix::{Result, StoredRows};
use ndarray::{Array2, Array3, Axis};

use super::Shard;
use super::layout::Layout;
use crate::rule::{Rule, count_clusters};

/// Exact sums over one table.
pub struct Audit {
    /// By row cluster, column cluster and statistic.
    pub statistics: Array3<f64>,
    /// By block, the sum of `x^2 / exposure`, for Pearson's measure of dispersion.
    pub squares: Array2<f64>,
    /// The part of the log-likelihood that depends on no label or parameter.
    pub constant: f64,
}

/// What is known of a table before its cells are read.
struct Auditor<'a> {
    layout: Layout<'a>,
    labels: &'a [u32],
    /// By column cluster, the sum of the column effects.
    widths: Vec<f64>,
    /// By column, the effect's logarithm and its inverse.
    effects: Vec<(f64, f64)>,
    /// `log_base` of the small whole numbers.
    bases: [f64; 256],
}

impl Shard<'_> {
    /// Audits each table under a rule for the rows and labels for its columns.
    pub fn audit(&self, rule: &Rule, columns: &[Vec<u32>]) -> Result<Vec<Audit>> {
        let (label, clusters) = (self.labeller(rule)?, rule.n_clusters());
        let auditors: Vec<_> =
            self.layouts.iter().zip(columns).map(|(&l, labels)| Auditor::new(l, labels)).collect();
        self.fold(
            || auditors.iter().map(|auditor| auditor.start(clusters)).collect::<Vec<_>>(),
            |audits, window| {
                label(window);
                let rows = self.positions(&window.rows);
                for ((auditor, audit), panel) in auditors.iter().zip(audits).zip(&mut window.panels)
                {
                    let (cells, effects) = panel.read(rows.clone());
                    let members =
                        window.shares.labels.iter().zip(&window.shares.weights).zip(effects);
                    let rows: Vec<_> = members
                        .map(|((&k, &n), &effect)| Row {
                            cluster: k as usize,
                            repeats: n.into(),
                            effect,
                        })
                        .collect();
                    auditor.add_statistics(cells, &rows, &mut audit.statistics);
                    auditor.add_count_terms(cells, &rows, audit);
                }
            },
            |mut audits, more| {
                for (audit, more) in audits.iter_mut().zip(more) {
                    audit.statistics += &more.statistics;
                    audit.squares += &more.squares;
                    audit.constant += more.constant;
                }
                audits
            },
        )
    }
}

struct Row {
    cluster: usize,
    repeats: f64,
    effect: f64,
}

/// The logarithm and inverse of an effect. One of zero has only zeros, which count for nothing.
fn log_and_inverse(effect: f64) -> (f64, f64) {
    if effect > 0.0 { (effect.ln(), effect.recip()) } else { (0.0, 0.0) }
}

impl<'a> Auditor<'a> {
    fn new(layout: Layout<'a>, labels: &'a [u32]) -> Self {
        let table = layout.table;
        let mut widths = vec![0.0; count_clusters(labels)];
        labels.iter().enumerate().for_each(|(j, &l)| widths[l as usize] += table.column_effect(j));
        let effects = (0..table.width).map(|j| log_and_inverse(table.column_effect(j))).collect();
        let bases = std::array::from_fn(|x| table.family.log_base(x as f64));
        Self { layout, labels, widths, effects, bases }
    }

    fn start(&self, clusters: usize) -> Audit {
        let (columns, statistics) = (self.widths.len(), self.layout.table.n_statistics());
        Audit {
            statistics: Array3::zeros((clusters, columns, statistics)),
            squares: Array2::zeros((clusters, columns)),
            constant: 0.0,
        }
    }

    fn add_statistics(&self, cells: &StoredRows, rows: &[Row], statistics: &mut Array3<f64>) {
        let Layout { table, whole_rows, first, .. } = self.layout;
        let mut plane = vec![0.0; cells.values.len()];
        for (statistic, mut totals) in statistics.axis_iter_mut(Axis(2)).enumerate() {
            if statistic > 0 {
                table.family.encode_exactly(&cells.values, statistic - 1, &mut plane);
            } else if first == 0 {
                let mut observed = vec![0.0; plane.len()];
                table.family.mark_observed(&cells.values, &mut observed);
                plane = observed.iter().map(|&o| f64::from(o) - f64::from(whole_rows)).collect();
            }
            for (i, row) in rows.iter().enumerate() {
                let mut totals = totals.row_mut(row.cluster);
                let weight = row.repeats * if statistic == 0 { row.effect } else { 1.0 };
                if statistic == 0 && whole_rows {
                    totals.scaled_add(weight, &ndarray::aview1(&self.widths));
                }
                if statistic >= first {
                    for ((column, _), value) in cells.row(i).zip(&plane[cells.offsets[i]..]) {
                        let effect = if statistic == 0 { table.column_effect(column) } else { 1.0 };
                        totals[self.labels[column] as usize] += weight * effect * value;
                    }
                }
            }
        }
    }

    /// Adds the terms that only families of counts have.
    fn add_count_terms(&self, cells: &StoredRows, rows: &[Row], audit: &mut Audit) {
        let family = &self.layout.table.family;
        let power = family.exposure_power();
        if power == 0.0 && self.bases.iter().all(|&base| base == 0.0) {
            return;
        }
        for (i, row) in rows.iter().enumerate() {
            let (log_row, inverse_row) = log_and_inverse(row.effect);
            let (mut squares, mut constant) = (audit.squares.row_mut(row.cluster), 0.0);
            for (column, x) in cells.row(i) {
                let (x, (log_column, inverse_column)) = (x.max(0.0), self.effects[column]);
                let small = x as u8;
                constant += if f64::from(small) == x {
                    self.bases[usize::from(small)]
                } else {
                    family.log_base(x)
                };
                constant += power * x * (log_row + log_column);
                squares[self.labels[column] as usize] +=
                    row.repeats * inverse_row * x * x * inverse_column;
            }
            audit.constant += row.repeats * constant;
        }
    }
}
