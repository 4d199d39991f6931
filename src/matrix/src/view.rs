//! Borrowed matrices of any numeric type, read a few rows at a time as `f64`.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use num_traits::AsPrimitive;

use crate::{Result, ensure, vectorised};

/// A dense or sparse matrix in which NaN is a missing cell.
pub enum Matrix<'a> {
    Dense(Dense<'a>),
    Sparse(Sparse<'a>),
}

impl<'a> Matrix<'a> {
    pub fn dense<T: AsPrimitive<f64> + Sync>(view: ArrayView2<'a, T>) -> Self {
        Self::Dense(Dense::new(view))
    }

    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(dense) => dense.shape,
            Self::Sparse(sparse) => (sparse.offsets.len() - 1, sparse.n_columns),
        }
    }

    /// The number of cells held in memory.
    pub fn stored(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.shape.0 * dense.shape.1,
            Self::Sparse(sparse) => sparse.columns.len(),
        }
    }

    /// The number of cells of these rows that are held in memory.
    pub fn stored_in(&self, rows: Range<usize>) -> usize {
        match self {
            Self::Dense(dense) => rows.len() * dense.shape.1,
            Self::Sparse(sparse) => sparse.offsets.get(rows.end) - sparse.offsets.get(rows.start),
        }
    }

    /// Writes every cell of `rows` to `out`, row after row. An absent sparse entry is zero.
    pub fn read(&self, rows: Range<usize>, out: &mut [f64]) {
        match self {
            Self::Dense(dense) => dense.cells.read(rows, 0..dense.shape.1, out),
            Self::Sparse(_) => {
                let width = self.shape().1;
                let mut stored = StoredRows::default();
                self.read_stored(rows.clone(), &mut stored);
                out.fill(0.0);
                for row in 0..rows.len() {
                    stored.row(row).for_each(|(column, x)| out[row * width + column] = x);
                }
            }
        }
    }

    /// Reads the cells of `rows` that are held in memory: all of them, if the matrix is dense.
    pub fn read_stored(&self, rows: Range<usize>, out: &mut StoredRows) {
        self.read_strip(rows, 0..self.shape().1, out);
    }

    /// As [`Self::read_stored`], for some `columns` of a dense matrix. A sparse one gives all.
    pub fn read_strip(&self, rows: Range<usize>, columns: Range<usize>, out: &mut StoredRows) {
        out.offsets.clear();
        out.columns.clear();
        out.first_column = columns.start;
        match self {
            Self::Dense(dense) => {
                out.offsets.extend((0..=rows.len()).map(|row| row * columns.len()));
                out.values.resize(rows.len() * columns.len(), 0.0);
                dense.cells.read(rows, columns, &mut out.values);
            }
            Self::Sparse(sparse) => {
                let entries = sparse.offsets.get(rows.start)..sparse.offsets.get(rows.end);
                let start = entries.start;
                sparse.offsets.append(rows.start..rows.end + 1, &mut out.offsets, |o| o - start);
                sparse.columns.append(entries.clone(), &mut out.columns, |j| j as u32);
                out.values.resize(entries.len(), 0.0);
                sparse.values.cells.read(0..1, entries, &mut out.values);
            }
        }
    }

    /// A row-major copy of the whole matrix.
    pub fn to_array(&self) -> Array2<f64> {
        let mut array = Array2::zeros(self.shape());
        self.read(0..self.shape().0, array.as_slice_mut().expect("a new array is contiguous"));
        array
    }
}

/// The stored cells of a few consecutive rows.
#[derive(Default)]
pub struct StoredRows {
    /// Row `i` holds `values[offsets[i]..offsets[i + 1]]`.
    pub offsets: Vec<usize>,
    /// Each value's column; empty for dense rows.
    pub columns: Vec<u32>,
    /// Where dense rows begin.
    pub first_column: usize,
    pub values: Vec<f64>,
}

impl StoredRows {
    /// The `(column, value)` pairs of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.offsets[row]..self.offsets[row + 1];
        let columns = self.columns.get(entries.clone());
        let cells = self.values[entries].iter().enumerate();
        cells.map(move |(at, &x)| {
            (columns.map_or(self.first_column + at, |columns| columns[at] as usize), x)
        })
    }
}

/// A strided array whose element type is hidden, so that each model is compiled once.
pub struct Dense<'a> {
    cells: Box<dyn Cells + 'a>,
    shape: (usize, usize),
}

impl<'a> Dense<'a> {
    pub fn new<T: AsPrimitive<f64> + Sync>(view: ArrayView2<'a, T>) -> Self {
        Self { shape: view.dim(), cells: Box::new(view) }
    }
}

trait Cells: Sync + Send {
    fn read(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64]);
}

impl<T: AsPrimitive<f64> + Sync> Cells for ArrayView2<'_, T> {
    fn read(&self, rows: Range<usize>, columns: Range<usize>, out: &mut [f64]) {
        let block = self.slice(s![rows, columns]);
        if let Some(cells) = block.as_slice() {
            return vectorised!(out.iter_mut().zip(cells).for_each(|(out, x)| *out = x.as_()));
        }
        // Tiles keep a column-major source's cache lines in use from one row to the next.
        const TILE: usize = 64;
        let width = block.ncols();
        for (tile, cells) in block.axis_chunks_iter(Axis(1), TILE).enumerate() {
            for (row, out) in cells.outer_iter().zip(out.chunks_mut(width)) {
                out[tile * TILE..].iter_mut().zip(row).for_each(|(out, x)| *out = x.as_());
            }
        }
    }
}

/// Positions in either of SciPy's index types.
#[derive(Clone, Copy)]
pub enum Indices<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

impl Indices<'_> {
    fn len(self) -> usize {
        match self {
            Self::Narrow(indices) => indices.len(),
            Self::Wide(indices) => indices.len(),
        }
    }

    fn get(self, at: usize) -> usize {
        match self {
            Self::Narrow(indices) => indices[at] as usize,
            Self::Wide(indices) => indices[at] as usize,
        }
    }

    fn append<T>(self, range: Range<usize>, out: &mut Vec<T>, convert: impl Fn(usize) -> T) {
        vectorised!(match self {
            Self::Narrow(indices) => out.extend(indices[range].iter().map(|&i| convert(i as _))),
            Self::Wide(indices) => out.extend(indices[range].iter().map(|&i| convert(i as _))),
        });
    }
}

/// Compressed sparse rows.
pub struct Sparse<'a> {
    offsets: Indices<'a>,
    columns: Indices<'a>,
    values: Dense<'a>,
    n_columns: usize,
}

impl<'a> Sparse<'a> {
    /// The caller vouches that offsets rise and that each row's columns are distinct and in range.
    pub fn new<T: AsPrimitive<f64> + Sync>(
        offsets: Indices<'a>,
        columns: Indices<'a>,
        values: ArrayView1<'a, T>,
        n_columns: usize,
    ) -> Result<Self> {
        let entries = values.len();
        ensure!(n_columns <= i32::MAX as usize, "a matrix can have at most 2^31 - 1 columns");
        ensure!(
            offsets.len() > 0
                && columns.len() == entries
                && offsets.get(offsets.len() - 1) <= entries,
            "the sparse matrix's index arrays do not match its values"
        );
        Ok(Self { offsets, columns, values: Dense::new(values.insert_axis(Axis(0))), n_columns })
    }
}
