//! Rows held by this process.

use lbm::{Cells, Linear, Means, Profile, Source};
use matrix::Control;
use ndarray::{Ix2, Ix3};
use numpy::PyReadwriteArray1;
use pyo3::prelude::*;

use super::convert::{Labels, Owned, Plain, PlainLinear, PlainTotals, plain_totals};
use super::model::Model;
use super::rule::Rule;
use super::step::{Line, Step, factors};
use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

#[pyclass(frozen, module = "gingham._core")]
pub struct Shard {
    /// Each table's matrix, and the steps that its cells go through.
    tables: Vec<(Py<PyAny>, Vec<Py<Step>>)>,
    runtime: Py<Runtime>,
    first_row: usize,
    repeats: Option<Vec<f32>>,
    stride: usize,
}

/// Stored, missing, non-zero, negative and fractional cells; the lowest and the highest value.
type PlainProfile = (usize, u64, u64, u64, u64, f64, f64);

#[pymethods]
impl Shard {
    #[new]
    #[pyo3(signature = (tables, runtime, first_row=0, repeats=None, stride=1))]
    fn new(
        tables: Vec<(Py<PyAny>, Vec<Py<Step>>)>,
        runtime: Py<Runtime>,
        first_row: usize,
        repeats: Option<Owned<f32, ndarray::Ix1>>,
        stride: usize,
    ) -> Self {
        let repeats = repeats.map(|repeats| repeats.0.to_vec());
        Self { tables, runtime, first_row, repeats, stride }
    }

    /// The first table's [`Profile`].
    fn profile(&self, py: Python<'_>) -> PyResult<PlainProfile> {
        self.with_cells(py, |tables, control| {
            let Profile { missing, non_zero, negative, fractional, lowest, highest } =
                Profile::of(&tables[0], control)?;
            Ok((
                tables[0].matrix.stored(),
                missing,
                non_zero,
                negative,
                fractional,
                lowest,
                highest,
            ))
        })
    }

    /// The first table's levels; see [`lbm::levels`].
    fn levels(&self, py: Python<'_>, limit: usize) -> PyResult<Vec<f64>> {
        self.with_cells(py, |tables, control| lbm::levels(&tables[0], limit, control))
    }

    /// The first table's [`Cells::log_jacobian`]. Its stored cells are written to any `copy`.
    #[pyo3(signature = (copy=None))]
    fn log_jacobian(
        &self,
        py: Python<'_>,
        mut copy: Option<PyReadwriteArray1<'_, f32>>,
    ) -> PyResult<Line> {
        let copy = copy.as_mut().map(|copy| copy.as_slice_mut()).transpose()?;
        let sums = self.with_cells(py, |tables, control| match copy {
            Some(copy) => tables[0].copy_to(copy, control),
            None => tables[0].log_jacobian(control),
        })?;
        Ok(Owned(sums.into()))
    }

    /// The first table's [`Means::residuals`], by row and by column.
    fn residuals(
        &self,
        py: Python<'_>,
        labels: (Labels, Labels),
        effects: (Line, Line),
        blocks: Owned<f64, Ix2>,
        absent_missing: bool,
    ) -> PyResult<[Owned<f64, Ix2>; 2]> {
        let means = Means {
            rows: Plain::from_plain(labels.0)?,
            columns: Plain::from_plain(labels.1)?,
            effects: factors(&effects.0, &effects.1),
            blocks: blocks.0,
        };
        let sums = self.with_cells(py, |tables, control| {
            means.residuals(&tables[0], absent_missing, control)
        })?;
        Ok(sums.map(Owned))
    }

    fn sweep(&self, py: Python<'_>, model: &Model, rule: &Rule) -> PyResult<PlainTotals> {
        Ok(plain_totals(self.with_rows(py, model, |rows, _| rows.sweep(&rule.0))?, &model.0))
    }

    fn labels(&self, py: Python<'_>, model: &Model, rule: &Rule) -> PyResult<Labels> {
        Ok(self.with_rows(py, model, |rows, _| rows.labels(&rule.0))?.into_plain())
    }

    fn scores(
        &self,
        py: Python<'_>,
        model: &Model,
        linear: PlainLinear,
    ) -> PyResult<Owned<f32, Ix2>> {
        let linear = Linear::from_plain(linear)?;
        self.with_rows(py, model, |rows, _| rows.scores(&linear)).map(Owned)
    }

    /// Each table's exact totals and constant.
    fn audit(
        &self,
        py: Python<'_>,
        model: &Model,
        rule: &Rule,
    ) -> PyResult<Vec<(Owned<f64, Ix3>, f64)>> {
        let audits = self.with_rows(py, model, |rows, _| rows.audit(&rule.0))?;
        Ok(audits.into_iter().map(|audit| (Owned(audit.totals), audit.constant)).collect())
    }
}

impl Shard {
    fn with_cells<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&[Cells<'_>], &Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        let borrowed: Vec<BorrowedMatrix<'_>> =
            self.tables.iter().map(|(matrix, _)| matrix.extract(py)).collect::<PyResult<_>>()?;
        let tables = borrowed.iter().zip(&self.tables).map(|(matrix, (_, steps))| {
            let steps = steps.iter().map(|step| &step.get().0).collect();
            Cells::new(matrix.view()?, steps, self.repeats.as_deref()).map_err(translate)
        });
        let tables: Vec<_> = tables.collect::<PyResult<_>>()?;
        let matrices = tables.iter().map(|table| &table.matrix);
        let size = matrices.map(|m| m.stored() + m.shape().0 + m.shape().1).sum();
        self.runtime.get().run_sized(py, size, |control| work(&tables, control))
    }

    pub fn with_rows<T: Send>(
        &self,
        py: Python<'_>,
        model: &Model,
        work: impl FnOnce(&lbm::Shard<'_>, &Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        self.with_cells(py, |tables, control| {
            let repeats = self.repeats.as_deref();
            let rows = lbm::Shard::new(&model.0.tables, tables, self.first_row, repeats, control)?;
            work(&rows.thinned(self.stride), control)
        })
    }
}
