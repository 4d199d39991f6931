//! What every returned bicluster must satisfy.

use matrix::{Error, Result, ensure};

use crate::state::grid::{Axis, PerAxis};
use crate::state::members::jaccard;
use crate::state::sums::Measures;

/// Keeps results clear of a limit by more than rounding, so that a recount agrees.
const MARGIN: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    pub max_residue: f64,
    pub min_row_variance: f64,
    pub min_occupancy: f64,
    pub max_overlap: f64,
    pub min_size: PerAxis<usize>,
    pub min_volume: f64,
    pub max_volume: f64,
    /// The lowest and highest number of rows per column.
    pub balance: (f64, f64),
    pub min_coverage: PerAxis<f64>,
    pub inverted_rows: bool,
}

/// Nothing but two rows and two columns.
impl Default for Constraints {
    fn default() -> Self {
        Self {
            max_residue: f64::INFINITY,
            min_row_variance: 0.0,
            min_occupancy: 0.0,
            max_overlap: 1.0,
            min_size: PerAxis([2, 2]),
            min_volume: 0.0,
            max_volume: f64::INFINITY,
            balance: (0.0, f64::INFINITY),
            min_coverage: PerAxis([0.0, 0.0]),
            inverted_rows: false,
        }
    }
}

/// By how much `value` passes `limit`, relative to both: 0 if it does not, and below 1.
#[inline(always)]
pub fn excess(value: f64, limit: f64) -> f64 {
    if value > limit { (value - limit) / (value + limit) } else { 0.0 }
}

impl Constraints {
    /// The same, without the limit on the residue.
    pub fn of_shape(&self) -> Self {
        Self { max_residue: f64::INFINITY, ..*self }
    }

    pub fn without_coverage(&self) -> Self {
        Self { min_coverage: PerAxis::default(), ..*self }
    }

    /// How far a bicluster is from each constraint that concerns it alone.
    #[inline(always)]
    fn shortfalls(&self, measures: &Measures) -> [(&'static str, f64); 7] {
        let [rows, columns] = measures.size.0.map(|count| count as f64);
        let ratio = rows / columns.max(1.0);
        [
            ("max_residue", excess(measures.residue(), self.max_residue * (1.0 - MARGIN))),
            (
                "min_row_variance",
                excess(self.min_row_variance * (1.0 + MARGIN), measures.row_variance()),
            ),
            ("min_rows", excess(self.min_size[Axis::Rows] as f64, rows)),
            ("min_columns", excess(self.min_size[Axis::Columns] as f64, columns)),
            ("min_volume", excess(self.min_volume, measures.volume)),
            ("max_volume", excess(measures.volume, self.max_volume)),
            ("balance", excess(self.balance.0, ratio) + excess(ratio, self.balance.1)),
        ]
    }

    /// Zero if a bicluster meets every constraint that concerns it alone.
    #[inline(always)]
    pub fn violation(&self, measures: &Measures) -> f64 {
        self.shortfalls(measures).iter().map(|(_, amount)| amount).sum()
    }

    pub fn broken(&self, measures: &Measures) -> Vec<&'static str> {
        let broken = self.shortfalls(measures).into_iter().filter(|&(_, amount)| amount > 0.0);
        broken.map(|(name, _)| name).collect()
    }

    /// Zero if two biclusters that share `shared` cells overlap little enough.
    #[inline(always)]
    pub fn overlap_violation(&self, shared: usize, areas: usize) -> f64 {
        excess(jaccard(shared, areas), self.max_overlap)
    }

    /// The fewest and most lines along `axis` that a complete bicluster of `crossings` may have.
    pub fn lines_allowed(&self, axis: Axis, crossings: usize) -> (usize, usize) {
        let crossings = crossings.max(1) as f64;
        let (low, high) = match axis {
            Axis::Rows => (self.balance.0 * crossings, self.balance.1 * crossings),
            Axis::Columns => (crossings / self.balance.1, crossings / self.balance.0),
        };
        let fewest = low.max(self.min_volume / crossings).ceil() as usize;
        (fewest.max(self.min_size[axis]), high.min(self.max_volume / crossings) as usize)
    }

    /// Refuses limits on size that no bicluster in a matrix of this shape could meet.
    pub fn check(&self, shape: PerAxis<usize>) -> Result<()> {
        let ([rows, columns], [min_rows, min_columns]) = (shape.0, self.min_size.0);
        ensure!(min_rows <= rows, "min_rows={min_rows} cannot be met with n_samples={rows}");
        ensure!(
            min_columns <= columns,
            "min_columns={min_columns} cannot be met with n_features={columns}"
        );
        let possible = (min_columns..=columns).any(|width| {
            let (fewest, most) = self.lines_allowed(Axis::Rows, width);
            fewest <= most.min(rows)
        });
        let sizes = Self {
            min_size: self.min_size,
            min_volume: self.min_volume,
            max_volume: self.max_volume,
            balance: self.balance,
            ..Self::default()
        };
        ensure!(
            possible,
            "no bicluster of a {rows} x {columns} matrix can meet {}",
            sizes.describe()
        );
        Ok(())
    }

    /// The error for a search that ended short of `broken`.
    pub fn unmet(&self, found: &str, broken: &[&str]) -> Error {
        Error::Invalid(format!(
            "{found}: {} could not be met under {}; relax one of them",
            broken.join(" and "),
            self.describe()
        ))
    }

    /// The constraints in force, as the caller would write them.
    fn describe(&self) -> String {
        let (set, free) = (self.settings(), Self::default().settings());
        let set = set.into_iter().zip(free).filter(|(set, free)| set != free);
        set.map(|(set, _)| set).collect::<Vec<_>>().join(", ")
    }

    fn settings(&self) -> [String; 11] {
        [
            format!("max_residue={:?}", self.max_residue),
            format!("min_row_variance={:?}", self.min_row_variance),
            format!("min_occupancy={:.2}", self.min_occupancy),
            format!("max_overlap={}", self.max_overlap),
            format!("min_rows={}", self.min_size[Axis::Rows]),
            format!("min_columns={}", self.min_size[Axis::Columns]),
            format!("min_volume={}", self.min_volume),
            format!("max_volume={}", self.max_volume),
            format!("balance={:?}", self.balance),
            format!("min_row_coverage={}", self.min_coverage[Axis::Rows]),
            format!("min_column_coverage={}", self.min_coverage[Axis::Columns]),
        ]
    }
}
