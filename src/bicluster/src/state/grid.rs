//! A matrix held both by rows and by columns, so that either axis can be vectorised.

use std::ops::{Index, IndexMut};

pub use matrix::simd::LANES;
use matrix::{Control, Matrix, Result, ensure, memory};

use crate::state::members::Members;
use matrix::parallel::try_map;

/// The most cells that a table may have; a sparse matrix counts in full.
const MAX_CELLS: usize = 200_000_000;

/// Rows or columns. A *line* is either; the lines of the other axis are its *crossings*.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Axis {
    #[default]
    Rows,
    Columns,
}

impl Axis {
    pub const BOTH: [Self; 2] = [Self::Rows, Self::Columns];

    #[inline(always)]
    pub fn other(self) -> Self {
        if self == Self::Rows { Self::Columns } else { Self::Rows }
    }

    /// The row and column where a line of this axis meets a crossing.
    #[inline(always)]
    pub fn cell(self, line: usize, crossing: usize) -> (usize, usize) {
        if self == Self::Rows { (line, crossing) } else { (crossing, line) }
    }
}

/// One value for the rows and one for the columns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PerAxis<T>(pub [T; 2]);

impl<T> PerAxis<T> {
    pub fn from_fn(value: impl FnMut(Axis) -> T) -> Self {
        Self(Axis::BOTH.map(value))
    }

    pub fn along(axis: Axis, this: T, other: T) -> Self {
        Self(if axis == Axis::Rows { [this, other] } else { [other, this] })
    }

    /// The value of `axis`, and the other.
    pub fn both_mut(&mut self, axis: Axis) -> (&mut T, &mut T) {
        let [rows, columns] = &mut self.0;
        if axis == Axis::Rows { (rows, columns) } else { (columns, rows) }
    }
}

impl PerAxis<usize> {
    #[inline(always)]
    pub fn area(self) -> usize {
        self.0[0] * self.0[1]
    }

    pub fn longer(self) -> Axis {
        if self.0[0] >= self.0[1] { Axis::Rows } else { Axis::Columns }
    }
}

impl<T> Index<Axis> for PerAxis<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, axis: Axis) -> &T {
        &self.0[axis as usize]
    }
}

impl<T> IndexMut<Axis> for PerAxis<T> {
    #[inline(always)]
    fn index_mut(&mut self, axis: Axis) -> &mut T {
        &mut self.0[axis as usize]
    }
}

/// The cells, row after row and column after column, each followed by [`LANES`] spare values.
#[derive(Clone, Default)]
pub struct Grid<T> {
    pub shape: PerAxis<usize>,
    cells: PerAxis<Vec<T>>,
}

impl<T: Copy + Default + Send + Sync> Grid<T> {
    /// Builds a grid from `fill(row, cells)`.
    pub fn from_rows(
        shape: PerAxis<usize>,
        control: &Control,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Self> {
        Self::from_bands(shape, control, |first, band| {
            (first..)
                .zip(band.chunks_exact_mut(shape[Axis::Columns]))
                .for_each(|(row, cells)| fill(row, cells));
        })
    }

    /// Builds a grid from `fill(first_row, cells)`, which writes several whole rows.
    fn from_bands(
        shape: PerAxis<usize>,
        control: &Control,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Self> {
        let [height, width] = shape.0;
        let by_row = Self::layout(height, width, control, fill)?;
        let by_column = Self::layout(width, height, control, |first, columns| {
            for (row, cells) in by_row.chunks_exact(width).take(height).enumerate() {
                let columns = columns.chunks_exact_mut(height);
                columns.zip(&cells[first..]).for_each(|(column, &x)| column[row] = x);
            }
        })?;
        Ok(Self { shape, cells: PerAxis([by_row, by_column]) })
    }

    fn layout(
        lines: usize,
        length: usize,
        control: &Control,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        memory::ensure_room(lines * length * size_of::<T>())?;
        let mut cells = vec![T::default(); lines * length + LANES];
        memory::prefer_huge_pages(cells.as_ptr(), cells.len());
        let step = (8192 / length).max(LANES);
        let pieces = cells[..lines * length].chunks_mut(step * length).enumerate();
        try_map(pieces, control, |(at, piece)| fill(at * step, piece))?;
        Ok(cells)
    }

    #[inline(always)]
    pub fn line(&self, axis: Axis, line: usize) -> &[T] {
        let length = self.shape[axis.other()];
        &self.cells[axis][line * length..][..length]
    }

    /// The cells of lines `first..first + LANES` at one crossing; those past the end are junk.
    #[inline(always)]
    pub fn lanes(&self, axis: Axis, first: usize, crossing: usize) -> [T; LANES] {
        let cells = &self.cells[axis.other()][crossing * self.shape[axis] + first..];
        *cells.first_chunk().expect("each layout is padded")
    }

    /// Every cell, row after row.
    pub fn cells(&self) -> &[T] {
        &self.cells[Axis::Rows][..self.shape.area()]
    }

    /// Every cell's position, in an order that soon visits all parts of the grid.
    pub fn scattered_cells(&self) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let (area, width) = (self.shape.area(), self.shape[Axis::Columns]);
        // Multiples of a prime above any number of cells visit none twice.
        let positions = (0..area as u64).map(move |at| (at * 2_654_435_761 % area as u64) as usize);
        positions.map(move |at| (at / width, at % width))
    }

    /// Overwrites the cells of a bicluster.
    pub fn fill(&mut self, members: &PerAxis<Members>, value: T) {
        for axis in Axis::BOTH {
            let (crossings, length): (Vec<_>, _) =
                (members[axis.other()].iter().collect(), self.shape[axis.other()]);
            for line in members[axis].iter() {
                crossings
                    .iter()
                    .for_each(|crossing| self.cells[axis][line * length + crossing] = value);
            }
        }
    }

    pub fn get(&self, (row, column): (usize, usize)) -> T {
        self.line(Axis::Rows, row)[column]
    }

    pub fn set(&mut self, (row, column): (usize, usize), value: T) {
        let [height, width] = self.shape.0;
        self.cells[Axis::Rows][row * width + column] = value;
        self.cells[Axis::Columns][column * height + row] = value;
    }
}

/// The data, with NaN for a missing cell.
pub type Values = Grid<f64>;

impl Values {
    pub fn read(matrix: &Matrix<'_>, control: &Control) -> Result<Self> {
        let (height, width) = matrix.shape();
        check_shape(height, width, MAX_CELLS)?;
        let table = Self::from_bands(PerAxis([height, width]), control, |first, cells| {
            matrix.read(first..first + cells.len() / width, cells);
        })?;
        check_values(table.largest_magnitude())?;
        Ok(table)
    }

    /// The cells at some rows and columns of a matrix that has been checked.
    pub fn read_part(
        matrix: &Matrix<'_>,
        lines: &PerAxis<Vec<usize>>,
        control: &Control,
    ) -> Result<Self> {
        let PerAxis([rows, columns]) = lines;
        Self::from_rows(PerAxis([rows.len(), columns.len()]), control, |at, cells| {
            let mut row = vec![0.0; matrix.shape().1];
            matrix.read(rows[at]..rows[at] + 1, &mut row);
            cells.iter_mut().zip(columns).for_each(|(cell, &column)| *cell = row[column]);
        })
    }

    /// The cells at some of the rows and columns.
    pub fn part(&self, lines: &PerAxis<Vec<usize>>, control: &Control) -> Result<Self> {
        let PerAxis([rows, columns]) = lines;
        Self::from_rows(PerAxis([rows.len(), columns.len()]), control, |at, cells| {
            let row = self.line(Axis::Rows, rows[at]);
            cells.iter_mut().zip(columns).for_each(|(cell, &column)| *cell = row[column]);
        })
    }

    /// NaN if every cell is missing.
    pub fn largest_magnitude(&self) -> f64 {
        self.cells().iter().fold(f64::NAN, |largest, x| largest.max(x.abs()))
    }
}

pub fn check_shape(height: usize, width: usize, most: usize) -> Result<()> {
    ensure!(height > 0 && width > 0, "the matrix has no cells");
    ensure!(
        height.saturating_mul(width) <= most,
        "this search takes at most {most} cells, zeros included, and the matrix is \
         {height} x {width}; keep its most variable rows, or use LatentBlockModel"
    );
    Ok(())
}

/// Refuses a matrix by the largest magnitude of its specified cells.
pub fn check_values(largest: f64) -> Result<()> {
    ensure!(!largest.is_nan(), "every cell of the matrix is missing");
    ensure!(largest.is_finite(), "the matrix holds infinity; mark missing cells with NaN");
    ensure!(
        largest == 0.0 || (1e-100..=1e100).contains(&largest),
        "the largest value has magnitude {largest:e}; rescale it to between 1e-100 and 1e100"
    );
    Ok(())
}
