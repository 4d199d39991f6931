//! The evidence on each drug and effect, as columns.

use matrix::{Control, Matrix};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use signals::{Evidence, Interaction, Lines, Reports, Settings, Strata};

use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

/// `gingham.pharmacovigilance._strata.Strata`.
#[derive(FromPyObject)]
struct BorrowedStrata<'py> {
    codes: PyReadonlyArray1<'py, u32>,
    sizes: Vec<f64>,
    levels: Vec<Vec<u32>>,
    n_matched: usize,
}

/// `gingham.pharmacovigilance._model.Design`.
#[derive(FromPyObject)]
struct BorrowedDesign<'py> {
    drugs: BorrowedMatrix<'py>,
    strata: BorrowedStrata<'py>,
    weights: PyReadonlyArray1<'py, f32>,
    min_ratio: f64,
    min_cases: f64,
}

type Analysis<T> = fn(&Reports, &Matrix, Settings, &Control) -> matrix::Result<Lines<T>>;

/// The lines that an analysis found, on their way to becoming columns.
struct Columns<'py, T> {
    lines: Vec<T>,
    columns: Bound<'py, PyDict>,
}

impl<'py, T: Send> Columns<'py, T> {
    fn find(
        py: Python<'py>,
        runtime: &Runtime,
        design: BorrowedDesign<'py>,
        effects: BorrowedMatrix<'py>,
        analysis: Analysis<T>,
    ) -> PyResult<Self> {
        let BorrowedDesign { drugs, strata, weights, min_ratio, min_cases } = design;
        let BorrowedStrata { codes, sizes, levels, n_matched } = strata;
        let reports = Reports {
            drugs: &drugs.view()?,
            strata: &Strata::new(sizes.len(), levels, n_matched).map_err(translate)?,
            stratum_of: codes.as_slice()?,
            weights: weights.as_slice()?,
        };
        let (effects, settings) = (effects.view()?, Settings { min_ratio, min_cases });
        let Lines { lines, per_effect } =
            runtime.run(py, |control| analysis(&reports, &effects, settings, control))?;
        let columns = PyDict::new(py);
        columns.set_item("lines_per_effect", per_effect)?;
        Ok(Self { lines, columns })
    }

    fn column<Cell: Element>(&self, name: &str, cell: impl Fn(&T) -> Cell) -> PyResult<()> {
        let cells: Vec<Cell> = self.lines.iter().map(cell).collect();
        self.columns.set_item(name, cells.into_pyarray(self.columns.py()))
    }
}

#[pyfunction]
fn weigh_signals<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    design: BorrowedDesign<'py>,
    effects: BorrowedMatrix<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let min_ratio = design.min_ratio;
    let pairs: Columns<Evidence> = Columns::find(py, runtime, design, effects, signals::weigh)?;
    let position = |drug: Option<u32>| drug.map_or(-1, |drug| drug as i32);
    pairs.column("drug", |pair| pair.drug as i32)?;
    pairs.column("explainer", |pair| position(pair.explainer))?;
    pairs.column("rival", |pair| position(pair.rival))?;
    pairs.column("duplicates", |pair| pair.left_out as i32)?;
    pairs.column("cases", |pair| pair.cases as i32)?;
    pairs.column("compared", |pair| pair.comparison.cases as i32)?;
    pairs.column("expected", |pair| pair.comparison.expected as f32)?;
    pairs.column("support", |pair| pair.comparison.support as f32)?;
    pairs.column("score", |pair| pair.comparison.score(min_ratio) as f32)?;
    Ok(pairs.columns)
}

#[pyfunction]
fn weigh_interactions<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    design: BorrowedDesign<'py>,
    effects: BorrowedMatrix<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let min_ratio = design.min_ratio;
    let lines: Columns<Interaction> =
        Columns::find(py, runtime, design, effects, signals::interactions)?;
    for (at, name) in ["drug", "other_drug"].into_iter().enumerate() {
        lines.column(name, |line| line.drugs[at] as i32)?;
        lines.column(&format!("{name}_cases"), |line| line.alone[at].cases)?;
        lines.column(&format!("{name}_expected"), |line| line.alone[at].expected)?;
    }
    lines.column("cases", |line| line.against_each.cases as i32)?;
    lines.column("expected", |line| line.against_each.expected)?;
    lines.column("support", |line| line.against_each.support)?;
    lines.column("score", |line| line.against_each.score(1.0))?;
    lines.column("neither_expected", |line| line.against_neither.expected)?;
    lines.column("neither_score", |line| line.against_neither.score(min_ratio))?;
    Ok(lines.columns)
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
    module.add_function(wrap_pyfunction!(weigh_interactions, module)?)?;
    module.add_function(wrap_pyfunction!(weigh_signals, module)?)
}
