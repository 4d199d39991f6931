//! The evidence on each drug and effect, as columns.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use signals::{Evidence, Settings, Strata};

use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

/// `gingham.pharmacovigilance._strata.Strata`.
#[derive(FromPyObject)]
struct BorrowedStrata<'py> {
    codes: PyReadonlyArray1<'py, u32>,
    sizes: Vec<f64>,
    factors: Vec<Vec<u32>>,
}

#[pyfunction]
fn weigh_signals<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    drugs: BorrowedMatrix<'py>,
    effects: BorrowedMatrix<'py>,
    strata: BorrowedStrata<'py>,
    min_ratio: f64,
    min_cases: f64,
) -> PyResult<Bound<'py, PyDict>> {
    let (drugs, effects, codes) = (drugs.view()?, effects.view()?, strata.codes.as_slice()?);
    let strata = Strata::new(strata.sizes, strata.factors).map_err(translate)?;
    let settings = Settings { min_ratio, min_cases };
    let evidence = runtime
        .run(py, |control| signals::weigh(&drugs, &effects, codes, &strata, settings, control))?;

    let pairs = || evidence.iter().flatten();
    let real = |of: fn(&Evidence) -> f64| Vec::from_iter(pairs().map(of)).into_pyarray(py);
    let drug = |of: fn(&Evidence) -> Option<u32>| {
        Vec::from_iter(pairs().map(|pair| of(pair).map_or(-1, |drug| drug as i32))).into_pyarray(py)
    };
    let columns = PyDict::new(py);
    columns.set_item("pairs_per_effect", Vec::from_iter(evidence.iter().map(Vec::len)))?;
    columns.set_item("drug", drug(|pair| Some(pair.drug)))?;
    columns.set_item("explainer", drug(|pair| pair.explainer))?;
    columns.set_item("rival", drug(|pair| pair.rival))?;
    columns.set_item("observed", real(|pair| pair.observed))?;
    columns.set_item("score", real(|pair| pair.score))?;
    columns.set_item("attributed", real(|pair| pair.attributed))?;
    columns.set_item("explained", real(|pair| pair.explained))?;
    Ok(columns)
}

#[pyfunction]
fn paired_products<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    left: BorrowedMatrix<'py>,
    right: BorrowedMatrix<'py>,
    rows: PyReadonlyArray1<'py, u32>,
    columns: PyReadonlyArray1<'py, u32>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (left, right, rows, columns) =
        (left.view()?, right.view()?, rows.as_slice()?, columns.as_slice()?);
    let work = |control: &_| signals::paired_products(&left, &right, rows, columns, control);
    Ok(runtime.run(py, work)?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(paired_products, module)?)?;
    module.add_function(wrap_pyfunction!(weigh_signals, module)?)
}
