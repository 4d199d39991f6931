//! FLOC, Cheng-Church and the measures of a bicluster.

use bicluster::{Axis, Character, Constraints, Found, Members, Order, PerAxis, Settings, Start};
use ndarray::Array2;
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

/// The parameters of `gingham.FLOC`, validated, with `None` for "auto" and "mixed".
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Parameters<'py> {
    n_clusters: Option<usize>,
    max_residue: Option<f64>,
    min_row_variance: f64,
    min_occupancy: Option<f64>,
    max_overlap: Option<f64>,
    min_rows: usize,
    min_columns: usize,
    min_volume: Option<f64>,
    max_volume: Option<f64>,
    balance: Option<(f64, f64)>,
    min_row_coverage: f64,
    min_column_coverage: f64,
    inverted_rows: bool,
    init: Option<Init<'py>>,
    seed_size: Option<f64>,
    action_order: String,
    batch: Option<Vec<usize>>,
}

#[derive(FromPyObject)]
enum Init<'py> {
    Masks(PyReadonlyArray2<'py, bool>, PyReadonlyArray2<'py, bool>),
    Random(#[allow(dead_code)] String),
}

impl Parameters<'_> {
    fn settings(&self, seed: u64) -> Settings {
        let free = Constraints::default();
        let constraints = Constraints {
            max_residue: self.max_residue.unwrap_or(free.max_residue),
            min_row_variance: self.min_row_variance,
            min_occupancy: free.min_occupancy,
            max_overlap: self.max_overlap.unwrap_or(free.max_overlap),
            min_size: PerAxis([self.min_rows, self.min_columns]),
            min_volume: self.min_volume.unwrap_or(free.min_volume),
            max_volume: self.max_volume.unwrap_or(free.max_volume),
            balance: self.balance.unwrap_or(free.balance),
            min_coverage: PerAxis([self.min_row_coverage, self.min_column_coverage]),
            inverted_rows: self.inverted_rows,
        };
        let start = match &self.init {
            None => Start::Auto,
            Some(Init::Random(_)) => Start::Random(self.seed_size),
            Some(Init::Masks(rows, columns)) => Start::Given(
                members(rows)
                    .into_iter()
                    .zip(members(columns))
                    .map(|(r, c)| PerAxis([r, c]))
                    .collect(),
            ),
        };
        let order = match self.action_order.as_str() {
            "fixed" => Order::Fixed,
            "random" => Order::Random,
            _ => Order::Weighted,
        };
        let (min_occupancy, batch) = (self.min_occupancy, self.batch.clone());
        Settings { count: self.n_clusters, constraints, min_occupancy, start, order, batch, seed }
    }
}

fn members(masks: &PyReadonlyArray2<'_, bool>) -> Vec<Members> {
    let lines = |mask: ndarray::ArrayView1<'_, bool>| {
        Members::new(mask.len(), (0..mask.len()).filter(|&line| mask[line]))
    };
    masks.as_array().outer_iter().map(lines).collect()
}

/// The fitted attributes, by name.
fn attributes<'py>(
    py: Python<'py>,
    found: &[Found],
    (height, width): (usize, usize),
) -> PyResult<Bound<'py, PyDict>> {
    let bytes = found.len() * (10 * height + width);
    matrix::memory::ensure_room(bytes).map_err(translate)?;
    let masks = |axis: Axis, length, has: fn(&Members, usize) -> bool| {
        Array2::from_shape_fn((found.len(), length), |(at, line)| {
            has(&found[at].members[axis], line)
        })
        .into_pyarray(py)
    };
    let each =
        |value: fn(&Found) -> f64| found.iter().map(value).collect::<Vec<_>>().into_pyarray(py);
    let volumes: Vec<i64> = found.iter().map(|found| found.measures.volume as i64).collect();
    let mut weights = Array2::zeros((found.len(), height));
    for (mut weights, found) in weights.rows_mut().into_iter().zip(found) {
        found.description.weights.iter().for_each(|&(row, weight)| weights[row] = weight);
    }
    let kind = |found: &Found| match found.description.kind {
        Character::Raised => "raised",
        Character::Lowered => "lowered",
        Character::Coherent => "coherent",
    };
    let fitted = PyDict::new(py);
    fitted.set_item("kinds_", found.iter().map(kind).collect::<Vec<_>>())?;
    fitted.set_item("row_weights_", weights.into_pyarray(py))?;
    fitted.set_item("stabilities_", each(|found| found.description.stability))?;
    fitted.set_item("rows_", masks(Axis::Rows, height, Members::contains))?;
    fitted.set_item("columns_", masks(Axis::Columns, width, Members::contains))?;
    fitted.set_item("inverted_", masks(Axis::Rows, height, Members::is_inverted))?;
    fitted.set_item("volumes_", volumes.into_pyarray(py))?;
    fitted.set_item("residues_", each(|found| found.measures.residue()))?;
    fitted.set_item("row_variances_", each(|found| found.measures.row_variance()))?;
    fitted.set_item("scores_", each(|found| found.score))?;
    Ok(fitted)
}

#[pyfunction]
fn floc<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    matrix: BorrowedMatrix<'py>,
    parameters: Parameters<'py>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let (matrix, settings) = (matrix.view()?, parameters.settings(seed));
    let outcome = runtime.run(py, |control| bicluster::floc(&matrix, &settings, control))?;
    let fitted = attributes(py, &outcome.found, matrix.shape())?;
    fitted.set_item("significant", outcome.significant)?;
    Ok(fitted)
}

#[pyfunction]
fn cheng_church<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    matrix: BorrowedMatrix<'py>,
    n_clusters: usize,
    max_residue: Option<f64>,
    inverted_rows: bool,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let matrix = matrix.view()?;
    let (found, max_residue) = runtime.run(py, |control| {
        bicluster::cheng_church(&matrix, n_clusters, max_residue, inverted_rows, seed, control)
    })?;
    let fitted = attributes(py, &found, matrix.shape())?;
    fitted.del_item("scores_")?;
    fitted.set_item("max_residue_", max_residue)?;
    Ok(fitted)
}

/// Biclusters whose `signs` are 1 for a row, and -1 if it is inverted.
fn signed_biclusters(
    signs: &PyReadonlyArray2<'_, i8>,
    columns: &PyReadonlyArray2<'_, bool>,
) -> Vec<PerAxis<Members>> {
    let rows = |signs: ndarray::ArrayView1<'_, i8>| {
        let members = signs.indexed_iter().filter(|row| *row.1 != 0);
        Members::signed(signs.len(), members.map(|(row, &sign)| (row, sign < 0)))
    };
    let signs = signs.as_array();
    let pairs = signs.outer_iter().map(rows).zip(members(columns));
    pairs.map(|(rows, columns)| PerAxis([rows, columns])).collect()
}

/// The volume, residue and row variance of each given bicluster.
#[pyfunction]
fn measure_biclusters<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    matrix: BorrowedMatrix<'py>,
    signs: PyReadonlyArray2<'py, i8>,
    columns: PyReadonlyArray2<'py, bool>,
) -> PyResult<Vec<[f64; 3]>> {
    let (matrix, biclusters) = (matrix.view()?, signed_biclusters(&signs, &columns));
    runtime.run(py, |control| {
        let measured = |members| bicluster::measure(&matrix, members, control);
        let all = matrix::parallel::try_map(&biclusters, control, measured)?.into_iter();
        all.map(|each| each.map(|m| [m.volume, m.residue(), m.row_variance()])).collect()
    })
}

/// The fitted attributes of given biclusters.
#[pyfunction]
fn given_biclusters<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    matrix: BorrowedMatrix<'py>,
    signs: PyReadonlyArray2<'py, i8>,
    columns: PyReadonlyArray2<'py, bool>,
    batch: Option<Vec<usize>>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let (matrix, biclusters) = (matrix.view()?, signed_biclusters(&signs, &columns));
    let found = runtime.run(py, |control| {
        bicluster::given(&matrix, biclusters, batch.as_deref(), seed, control)
    })?;
    attributes(py, &found, matrix.shape())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(floc, module)?)?;
    module.add_function(wrap_pyfunction!(measure_biclusters, module)?)?;
    module.add_function(wrap_pyfunction!(given_biclusters, module)?)?;
    module.add_function(wrap_pyfunction!(cheng_church, module)?)
}
