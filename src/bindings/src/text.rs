//! Delimited text.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use text::{Column, Dialect, Layout, Spelling};

use crate::runtime::{Runtime, translate};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(csv_rows, module)?)?;
    module.add_function(wrap_pyfunction!(text_head, module)?)?;
    module.add_function(wrap_pyfunction!(text_body, module)?)
}

/// The first records from `start`: each one's line and end, counted from there, and its fields.
#[pyfunction]
fn text_head(
    data: &[u8],
    start: usize,
    delimiter: u8,
    quoted: bool,
) -> PyResult<Vec<(u64, usize, Vec<String>)>> {
    let rows = text::head(data.get(start..).unwrap_or_default(), Dialect { delimiter, quoted });
    Ok(rows.map_err(translate)?.into_iter().map(|row| (row.line, row.end, row.fields)).collect())
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    start: usize,
    first_line: u64,
    delimiter: u8,
    quoted: bool,
    decimal_comma: bool,
    missing: Vec<String>,
    width: usize,
    numbers: Vec<usize>,
    names: Vec<usize>,
    keep_broken: bool,
}

/// A code for each row, and the names that the codes stand for.
type Coded<'py> = (Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<Py<PyAny>>>);

/// Lines, numbers, stray words as (column, count, line, word), (codes, names) by column, and
/// broken records as (line, text).
#[derive(IntoPyObject)]
struct Body<'py>(
    Bound<'py, PyArray1<u64>>,
    Bound<'py, PyArray1<f64>>,
    Vec<(usize, usize, u64, String)>,
    Vec<Coded<'py>>,
    Vec<(u64, String)>,
);

#[pyfunction]
fn text_body<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    data: &[u8],
    request: Request,
) -> PyResult<Body<'py>> {
    let Request { delimiter, quoted, decimal_comma, missing, width, numbers, names, .. } = request;
    if width == 0 || numbers.iter().chain(&names).any(|&position| position >= width) {
        return Err(PyValueError::new_err("a column lies outside the table"));
    }
    let (dialect, spelling) = (Dialect { delimiter, quoted }, Spelling { decimal_comma, missing });
    let layout =
        Layout { dialect, spelling, width, numbers, names, keep_broken: request.keep_broken };
    let body = data.get(request.start..).unwrap_or_default();
    let table =
        runtime.run(py, |control| text::read(body, request.first_line, &layout, control))?;

    let words = table.words.into_iter().map(|(j, w)| (j, w.count, w.first.0, w.first.1));
    let names = table.names.into_iter().map(|names| {
        let text = |name: &[u8]| PyString::new(py, &String::from_utf8_lossy(name)).into_any();
        let distinct: Vec<_> = names.distinct.iter().map(|name| text(name).unbind()).collect();
        (names.codes.into_pyarray(py), distinct.into_pyarray(py))
    });
    let (lines, numbers) = (table.lines.into_pyarray(py), table.numbers.into_pyarray(py));
    Ok(Body(lines, numbers, words.collect(), names.collect(), table.broken))
}

#[derive(FromPyObject)]
enum BorrowedColumn<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Names(PyReadonlyArray1<'py, i64>, Vec<String>),
}

#[pyfunction]
fn csv_rows<'py>(
    py: Python<'py>,
    runtime: &Runtime,
    columns: Vec<BorrowedColumn<'py>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let columns = columns.iter().map(|column| {
        Ok(match column {
            BorrowedColumn::Floats(values) => Column::Floats(values.as_slice()?),
            BorrowedColumn::Integers(values) => Column::Integers(values.as_slice()?),
            BorrowedColumn::Names(codes, names) => Column::Names(codes.as_slice()?, names),
        })
    });
    let columns = columns.collect::<PyResult<Vec<_>>>()?;
    Ok(PyBytes::new(py, &runtime.run(py, |control| text::write(&columns, control))?))
}
