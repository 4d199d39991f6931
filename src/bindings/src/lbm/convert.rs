//! The engine's values as plain tuples and arrays, which can be pickled, added up and saved.

use std::sync::Arc;

use lbm::{Blocks, ByColumn, Known, Linear, Model, Rule, Stage, Totals};
use ndarray::{Array, Dimension, Ix1, Ix3};
use numpy::{Element, IntoPyArray, PyArray, PyReadonlyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An array that crosses to or from NumPy by value.
pub struct Owned<T, D>(pub Array<T, D>);

impl<'py, T: Element + Clone, D: Dimension> FromPyObject<'_, 'py> for Owned<T, D> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // An array that came over the network can lie anywhere in its message.
        let aligned = array.getattr("flags")?.getattr("aligned")?.is_truthy()?;
        let array: PyReadonlyArray<'py, T, D> =
            if aligned { array.extract()? } else { array.call_method0("copy")?.extract()? };
        Ok(Self(array.as_array().as_standard_layout().into_owned()))
    }
}

impl<'py, T: Element, D: Dimension> IntoPyObject<'py> for Owned<T, D> {
    type Target = PyArray<T, D>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0.into_pyarray(py))
    }
}

pub fn wrap<T, D>(arrays: Vec<Array<T, D>>) -> Vec<Owned<T, D>> {
    arrays.into_iter().map(Owned).collect()
}

fn unwrap<T, D>(arrays: Vec<Owned<T, D>>) -> Vec<Array<T, D>> {
    arrays.into_iter().map(|array| array.0).collect()
}

pub type Labels = Owned<u32, Ix1>;
pub type ByTable = Vec<Owned<f64, Ix3>>;

/// A value with a plain form.
pub trait Plain: Sized {
    type Form;
    fn into_plain(self) -> Self::Form;
    fn from_plain(form: Self::Form) -> PyResult<Self>;
}

impl Plain for Vec<u32> {
    type Form = Labels;

    fn into_plain(self) -> Labels {
        Owned(self.into())
    }

    fn from_plain(labels: Labels) -> PyResult<Self> {
        Ok(labels.0.into_raw_vec_and_offset().0)
    }
}

pub type PlainColumns = Vec<Labels>;

impl Plain for Vec<Vec<u32>> {
    type Form = PlainColumns;

    fn into_plain(self) -> PlainColumns {
        self.into_iter().map(Plain::into_plain).collect()
    }

    fn from_plain(tables: PlainColumns) -> PyResult<Self> {
        tables.into_iter().map(Plain::from_plain).collect()
    }
}

/// Weights and bias.
pub type PlainLinear = (ByTable, Owned<f64, Ix1>);

impl Plain for Linear {
    type Form = PlainLinear;

    fn into_plain(self) -> PlainLinear {
        (self.weights.iter().map(|weights| Owned(weights.to_weights())).collect(), Owned(self.bias))
    }

    fn from_plain((weights, bias): PlainLinear) -> PyResult<Self> {
        if weights.iter().any(|weights| weights.0.is_empty()) {
            return Err(PyValueError::new_err("the scores do not fit the tables"));
        }
        let weights = weights.iter().map(|weights| ByColumn::from_weights(weights.0.view()));
        Ok(Self { weights: weights.collect(), bias: bias.0 })
    }
}

/// For each stage: its name, scores, labels and seed, with `None` for those that it lacks.
pub type PlainRule = Vec<(String, Option<PlainLinear>, Option<Labels>, Option<u64>)>;

impl Plain for Rule {
    type Form = PlainRule;

    fn into_plain(self) -> PlainRule {
        let stages = self.0.into_iter().map(|stage| {
            let (name, linear, labels, seed) = match stage {
                Stage::Given(labels) => ("given", None, Some(labels), None),
                Stage::Best(linear) => ("best", Some(linear), None, None),
                Stage::Draw(linear, seed) => ("draw", Some(linear), None, Some(seed)),
                Stage::Soft(linear) => ("soft", Some(linear), None, None),
                Stage::Bisect(linear) => ("bisect", Some(linear), None, None),
                Stage::Toss(seed) => ("toss", None, None, Some(seed)),
                Stage::Relabel(labels) => ("relabel", None, Some(labels), None),
                Stage::Pin(known) => ("pin", None, Some(known.labels), None),
                Stage::Project(linear) => ("project", Some(linear), None, None),
            };
            let linear = linear.map(|linear| Arc::unwrap_or_clone(linear).into_plain());
            (name.to_owned(), linear, labels.map(|labels| labels.to_vec().into_plain()), seed)
        });
        stages.collect()
    }

    fn from_plain(stages: PlainRule) -> PyResult<Self> {
        let stages = stages.into_iter().map(|(name, linear, labels, seed)| {
            let linear = linear.map(Linear::from_plain).transpose()?.map(Arc::new);
            let labels: Option<Arc<[u32]>> = labels.map(|labels| Arc::from(labels.0.to_vec()));
            Ok(match (name.as_str(), linear, labels, seed) {
                ("given", _, Some(labels), _) => Stage::Given(labels),
                ("best", Some(linear), ..) => Stage::Best(linear),
                ("draw", Some(linear), _, Some(seed)) => Stage::Draw(linear, seed),
                ("soft", Some(linear), ..) => Stage::Soft(linear),
                ("bisect", Some(linear), ..) => Stage::Bisect(linear),
                ("toss", _, _, Some(seed)) => Stage::Toss(seed),
                ("relabel", _, Some(labels), _) => Stage::Relabel(labels),
                ("pin", _, Some(labels), _) => Stage::Pin(Known::new(labels.to_vec())),
                ("project", Some(linear), ..) => Stage::Project(linear),
                _ => return Err(PyValueError::new_err(format!("malformed stage {name:?}"))),
            })
        });
        stages.collect::<PyResult<_>>().map(Self)
    }
}

/// Sizes, entropy and tables.
pub type PlainTotals = (Owned<f64, Ix1>, f64, ByTable);

pub fn plain_totals(Totals { sizes, entropy, tables }: Totals, model: &Model) -> PlainTotals {
    let tables = tables.iter().zip(&model.tables);
    (Owned(sizes), entropy, tables.map(|(totals, table)| Owned(totals.to_totals(table))).collect())
}

pub fn totals_from((sizes, entropy, tables): PlainTotals, model: &Model) -> PyResult<Totals> {
    let shapes =
        model.tables.iter().map(|table| (table.width, table.n_statistics(), sizes.0.len()));
    if sizes.0.is_empty() || !shapes.eq(tables.iter().map(|totals| totals.0.dim())) {
        return Err(PyValueError::new_err("the totals do not fit the model"));
    }
    let tables = tables.iter().zip(&model.tables);
    let tables = tables.map(|(totals, table)| ByColumn::from_totals(table, totals.0.view()));
    Ok(Totals { tables: tables.collect(), sizes: sizes.0, entropy })
}

/// Sizes by axis and statistics by table.
pub type PlainBlocks = (Vec<Owned<f64, Ix1>>, ByTable);

impl Plain for Blocks {
    type Form = PlainBlocks;

    fn into_plain(self) -> PlainBlocks {
        (wrap(self.sizes), wrap(self.statistics))
    }

    fn from_plain((sizes, statistics): PlainBlocks) -> PyResult<Self> {
        Ok(Self { sizes: unwrap(sizes), statistics: unwrap(statistics) })
    }
}
