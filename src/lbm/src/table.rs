use matrix::vectorised;
use ndarray::Array3;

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

    #[inline(always)]
    pub(crate) fn column_effect(&self, column: usize) -> f64 {
        self.column_effects.as_ref().map_or(1.0, |effects| effects[column])
    }
}

/// For each column, a matrix that its statistics are multiplied by.
///
/// It does to every cell what a [`crate::Step`] can do only to the stored ones, and costs nothing per cell.
pub struct ColumnMaps(pub Array3<f64>);

impl ColumnMaps {
    /// Maps totals by column, statistic and cluster or, if `transposed`, weights of that shape.
    pub(crate) fn apply(&self, values: &mut Array3<f64>, transposed: bool) {
        let (_, statistics, clusters) = values.dim();
        let mut before = vec![0.0; statistics * clusters];
        let maps = self.0.as_slice().expect("standard").chunks_exact(statistics * statistics);
        let columns = values.as_slice_mut().expect("standard").chunks_exact_mut(before.len());
        vectorised!(for (column, map) in columns.zip(maps) {
            before.copy_from_slice(column);
            for (to, line) in column.chunks_exact_mut(clusters).enumerate() {
                line.fill(0.0);
                for (from, terms) in before.chunks_exact(clusters).enumerate() {
                    let factor = map
                        [if transposed { from * statistics + to } else { to * statistics + from }];
                    line.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
                }
            }
        });
    }
}
