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
