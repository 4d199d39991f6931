//! Changes to a table's cells, built once and lent to shards.

use lbm::{Batches, Curves, Factors};
use ndarray::{Ix1, Ix2};
use pyo3::prelude::*;

use super::convert::{Labels, Owned};
use crate::runtime::translate;

/// See [`lbm::Step`].
#[pyclass(frozen, module = "gingham._core")]
pub struct Step(pub lbm::Step);

pub type Line = Owned<f64, Ix1>;

pub fn factors(rows: &Line, columns: &Line) -> Factors {
    Factors { rows: rows.0.to_vec(), columns: columns.0.to_vec() }
}

#[pymethods]
impl Step {
    #[staticmethod]
    fn shift(rows: Line, columns: Line) -> Self {
        Self(lbm::Step::Shift(factors(&rows, &columns)))
    }

    #[staticmethod]
    fn scale(rows: Line, columns: Line) -> Self {
        Self(lbm::Step::Scale(factors(&rows, &columns)))
    }

    #[staticmethod]
    fn damp(rows: Line, columns: Line, unit: f64) -> Self {
        Self(lbm::Step::Damp(factors(&rows, &columns), unit))
    }

    #[staticmethod]
    fn batches(of_rows: Labels, effects: Owned<f64, Ix2>, multiplicative: bool) -> Self {
        Self(lbm::Step::Batches(Batches {
            of_rows: of_rows.0.to_vec(),
            effects: effects.0,
            multiplicative,
        }))
    }

    #[staticmethod]
    fn within(lowest: f64, highest: f64) -> Self {
        Self(lbm::Step::Within(lowest, highest))
    }

    #[staticmethod]
    fn curves(
        places: Owned<f64, Ix2>,
        heights: Owned<f64, Ix2>,
        log_slopes_at: Owned<f64, Ix2>,
    ) -> PyResult<Self> {
        let curves = Curves::new(&places.0, &heights.0, &log_slopes_at.0).map_err(translate)?;
        Ok(Self(lbm::Step::Curves(curves)))
    }
}
