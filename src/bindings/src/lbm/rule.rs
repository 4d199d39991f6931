//! Recipes for the rows' clusters.

use std::sync::Arc;

use lbm::{Linear, Stage};
use pyo3::prelude::*;

use super::convert::{Labels, Plain, PlainLinear, PlainRule};

/// See [`lbm::Rule`].
#[pyclass(frozen, module = "gingham._core")]
pub struct Rule(pub lbm::Rule);

#[pymethods]
impl Rule {
    /// From what `stages` gave. With none, every row is in cluster 0.
    #[new]
    #[pyo3(signature = (stages=Vec::new()))]
    fn new(stages: PlainRule) -> PyResult<Self> {
        lbm::Rule::from_plain(stages).map(Self)
    }

    #[staticmethod]
    fn given(labels: Labels) -> Self {
        Self(Stage::Given(labels.0.into_iter().collect()).into())
    }

    #[staticmethod]
    fn best(scores: PlainLinear) -> PyResult<Self> {
        Ok(Self(Stage::Best(Arc::new(Linear::from_plain(scores)?)).into()))
    }

    fn tossed(&self, seed: u64) -> Self {
        Self(self.0.then(Stage::Toss(seed)))
    }

    fn relabelled(&self, new: Labels) -> Self {
        Self(self.0.then(Stage::Relabel(new.0.into_iter().collect())))
    }

    /// The rule as tuples and arrays, for saving.
    #[getter]
    fn stages(&self) -> PlainRule {
        self.0.clone().into_plain()
    }

    fn __getnewargs__(&self) -> (PlainRule,) {
        (self.stages(),)
    }
}
