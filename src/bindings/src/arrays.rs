//! NumPy and SciPy arrays, borrowed as a [`Matrix`] without a copy.

use matrix::{Indices, Matrix, Sparse};
use ndarray::Dimension;
use numpy::{PyArray, PyArrayMethods, PyReadonlyArray, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::runtime::translate;

/// Declares `Numbers`, an array of any listed type, and `with_view!`, which opens one.
macro_rules! numbers {
    ($($variant:ident: $element:ty),*) => {
        pub enum Numbers<'py, D: Dimension> {
            $($variant(PyReadonlyArray<'py, $element, D>)),*
        }

        impl<'py, D: Dimension> FromPyObject<'_, 'py> for Numbers<'py, D> {
            type Error = PyErr;

            fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                $(if let Ok(array) = array.cast::<PyArray<$element, D>>() {
                    return Ok(Self::$variant(array.try_readonly()?));
                })*
                Err(PyTypeError::new_err("expected an array of real numbers"))
            }
        }

        macro_rules! with_view {
            ($numbers:expr, $function:expr) => {
                match $numbers { $(Numbers::$variant(array) => $function(array.as_array())),* }
            };
        }
    };
}

numbers!(F64: f64, F32: f32, U8: u8, I8: i8, I64: i64, I32: i32, I16: i16, U16: u16, U32: u32, U64: u64);

#[derive(FromPyObject)]
pub enum IndexArray<'py> {
    Narrow(PyReadonlyArray1<'py, i32>),
    Wide(PyReadonlyArray1<'py, i64>),
}

impl IndexArray<'_> {
    fn view(&self) -> PyResult<Indices<'_>> {
        Ok(match self {
            Self::Narrow(array) => Indices::Narrow(array.as_slice()?),
            Self::Wide(array) => Indices::Wide(array.as_slice()?),
        })
    }
}

/// A two-dimensional array or a `csr_array`, as `gingham._input.as_matrix` leaves them.
#[derive(FromPyObject)]
pub enum BorrowedMatrix<'py> {
    Sparse {
        indptr: IndexArray<'py>,
        indices: IndexArray<'py>,
        data: Numbers<'py, ndarray::Ix1>,
        shape: (usize, usize),
    },
    Dense(Numbers<'py, ndarray::Ix2>),
}

impl BorrowedMatrix<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        match self {
            Self::Dense(cells) => Ok(with_view!(cells, Matrix::dense)),
            Self::Sparse { indptr, indices, data, shape } => {
                let (offsets, columns) = (indptr.view()?, indices.view()?);
                with_view!(data, |values| Sparse::new(offsets, columns, values, shape.1))
                    .map(Matrix::Sparse)
                    .map_err(translate)
            }
        }
    }
}
