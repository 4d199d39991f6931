//! Rows held by this process.

use lbm::{Linear, Profile, Rule, Source};
use matrix::{Control, Matrix};
use ndarray::{Ix1, Ix2, Ix3};
use pyo3::prelude::*;

use super::convert::{Labels, Owned, Plain, PlainColumns, PlainLinear, PlainRule, PlainTotals};
use super::model::Model;
use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

#[pyclass(frozen, module = "gingham._core")]
pub struct Shard {
    matrices: Vec<Py<PyAny>>,
    runtime: Py<Runtime>,
    first_row: usize,
    repeats: Option<Vec<f32>>,
    stride: usize,
}

/// Statistics, squares and constant.
type PlainAudit = (Owned<f64, Ix3>, Owned<f64, Ix2>, f64);

#[pymethods]
impl Shard {
    #[new]
    #[pyo3(signature = (matrices, runtime, first_row=0, repeats=None, stride=1))]
    fn new(
        matrices: Vec<Py<PyAny>>,
        runtime: Py<Runtime>,
        first_row: usize,
        repeats: Option<Owned<f32, Ix1>>,
        stride: usize,
    ) -> Self {
        Self {
            matrices,
            runtime,
            first_row,
            repeats: repeats.map(|repeats| repeats.0.to_vec()),
            stride,
        }
    }

    /// For each table: stored, missing, non-zero and fractional cells; lowest and highest value.
    #[expect(clippy::type_complexity)]
    fn profiles(&self, py: Python<'_>) -> PyResult<Vec<(usize, u64, u64, u64, f64, f64)>> {
        self.with_matrices(py, |matrices, control| {
            let profiles = matrices.iter().map(|matrix| {
                let Profile { missing, non_zero, fractional, lowest, highest } =
                    Profile::of(matrix, control)?;
                Ok((matrix.stored(), missing, non_zero, fractional, lowest, highest))
            });
            profiles.collect()
        })
    }

    fn levels(&self, py: Python<'_>, table: usize, limit: usize) -> PyResult<Vec<f64>> {
        self.with_matrices(py, |matrices, control| lbm::levels(&matrices[table], limit, control))
    }

    fn sweep(&self, py: Python<'_>, model: &Model, rule: PlainRule) -> PyResult<PlainTotals> {
        let rule = Rule::from_plain(rule)?;
        Ok(self.with_rows(py, model, |rows, _| rows.sweep(&rule))?.into_plain())
    }

    fn labels(&self, py: Python<'_>, model: &Model, rule: PlainRule) -> PyResult<Labels> {
        let rule = Rule::from_plain(rule)?;
        Ok(self.with_rows(py, model, |rows, _| rows.labels(&rule))?.into_plain())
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

    fn audit(
        &self,
        py: Python<'_>,
        model: &Model,
        rule: PlainRule,
        columns: PlainColumns,
    ) -> PyResult<Vec<PlainAudit>> {
        let (rule, columns): (_, Vec<Vec<u32>>) =
            (Rule::from_plain(rule)?, Plain::from_plain(columns)?);
        model.0.check_columns(&columns, None).map_err(translate)?;
        let audits = self.with_rows(py, model, |rows, _| rows.audit(&rule, &columns))?;
        Ok(audits
            .into_iter()
            .map(|a| (Owned(a.statistics), Owned(a.squares), a.constant))
            .collect())
    }
}

impl Shard {
    fn with_matrices<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&[Matrix<'_>], &Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        let borrowed: Vec<BorrowedMatrix<'_>> =
            self.matrices.iter().map(|matrix| matrix.extract(py)).collect::<PyResult<_>>()?;
        let matrices: Vec<_> =
            borrowed.iter().map(BorrowedMatrix::view).collect::<PyResult<_>>()?;
        let cells = matrices.iter().map(|m| m.stored() + m.shape().0 + m.shape().1).sum();
        self.runtime.get().run_sized(py, cells, |control| work(&matrices, control))
    }

    pub fn with_rows<T: Send>(
        &self,
        py: Python<'_>,
        model: &Model,
        work: impl FnOnce(&lbm::Shard<'_>, &Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        self.with_matrices(py, |matrices, control| {
            let repeats = self.repeats.as_deref();
            let rows =
                lbm::Shard::new(&model.0.tables, matrices, self.first_row, repeats, control)?;
            work(&rows.thinned(self.stride), control)
        })
    }
}
