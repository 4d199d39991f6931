use ndarray::Array3;

use crate::by_column::Number;
use crate::family::Family;

/// Which of a table's cells are observed.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Complete,
    /// All but the NaN cells and those that the family does not know.
    Gaps,
    /// As `Gaps`, and the absent entries of a sparse matrix are missing too.
    Stored,
}

/// How one table is modelled. The data itself is in [`crate::Shard`]s.
pub struct Table {
    pub family: Box<dyn Family>,
    pub width: usize,
    pub coverage: Coverage,
    /// With margins, each column's effect. A row's effect is then its total over the sum of its
    /// observed columns' effects.
    pub column_effects: Option<Vec<f64>>,
    pub column_maps: Option<ColumnMaps>,
}

impl Table {
    /// The length of a block's statistics: exposure, then each feature.
    pub fn n_statistics(&self) -> usize {
        1 + self.family.n_features()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.coverage == Coverage::Complete
    }

    #[inline(always)]
    pub(crate) fn column_effect(&self, column: usize) -> f64 {
        self.column_effects.as_ref().map_or(1.0, |effects| effects[column])
    }

    /// The sum of the column effects.
    pub(crate) fn all_columns(&self) -> f64 {
        let sum = |effects: &Vec<f64>| matrix::simd::sum(effects, |effect| effect);
        self.column_effects.as_ref().map_or(self.width as f64, sum)
    }
}

/// For each column, a matrix that its exposure and two features are multiplied by. It leaves the
/// exposure as it is.
///
/// It does to every cell what a [`crate::Step`] can do only to the stored ones, and costs nothing per cell.
pub struct ColumnMaps(pub Array3<f64>);

impl ColumnMaps {
    #[inline(always)]
    fn of(&self, column: usize) -> [[f64; 3]; 2] {
        let lines = self.0.as_slice().expect("standard").as_chunks().0;
        [lines[3 * column + 1], lines[3 * column + 2]]
    }

    /// Maps the lines of one column's totals.
    #[inline(always)]
    pub(crate) fn map_totals(&self, column: usize, exposure: &[f64], features: &mut [f64]) {
        let ([a, b], (first, second)) = (self.of(column), features.split_at_mut(exposure.len()));
        for ((e, u), v) in exposure.iter().zip(first).zip(second) {
            (*u, *v) = (a[0] * e + a[1] * *u + a[2] * *v, b[0] * e + b[1] * *u + b[2] * *v);
        }
    }

    /// Turns the lines of weights for one column's mapped statistics into those for its plain ones.
    #[inline(always)]
    pub(crate) fn map_weights(&self, column: usize, exposure: &mut [f64], features: &mut [f32]) {
        let ([a, b], (first, second)) = (self.of(column), features.split_at_mut(exposure.len()));
        for ((e, first), second) in exposure.iter_mut().zip(first).zip(second) {
            let (u, v) = (f64::from(*first), f64::from(*second));
            *e += a[0] * u + b[0] * v;
            (*first, *second) = (f32::of(a[1] * u + b[1] * v), f32::of(a[2] * u + b[2] * v));
        }
    }
}
