//! Checks on what callers pass in, which may have come from a damaged file.

use matrix::{Result, ensure};

use crate::known::Known;
use crate::model::{Blocks, Model};
use crate::rule::{Linear, Rule, Stage, count_clusters};
use crate::table::Table;

impl Model {
    pub fn new(tables: Vec<Table>, proportion_prior: f64) -> Result<Self> {
        for table in &tables {
            let effects = table.column_effects.as_ref().map_or(table.width, Vec::len);
            ensure!(
                effects == table.width && effects > 0,
                "the column effects do not fit the table"
            );
            let (shape, two_features) = ((table.width, 3, 3), table.n_statistics() == 3);
            ensure!(
                table.column_maps.as_ref().is_none_or(|maps| two_features && maps.0.dim() == shape),
                "the column maps do not fit the table"
            );
            ensure!(
                table.width.saturating_mul(table.n_statistics()) < u32::MAX as usize,
                "a table can have at most 2^32 columns times levels"
            );
        }
        Ok(Self { known: vec![Known::default(); 1 + tables.len()], tables, proportion_prior })
    }

    /// The model with some lines of each axis held in their clusters.
    pub fn knowing(self, known: Vec<Known>) -> Result<Self> {
        ensure!(known.len() == self.n_axes(), "the known labels do not fit the model");
        Ok(Self { known, ..self })
    }

    pub fn check_blocks(&self, blocks: &Blocks) -> Result<()> {
        let counts = blocks.counts();
        ensure!(counts.len() == self.n_axes() && !counts.contains(&0), "an axis has no clusters");
        let shapes =
            self.tables.iter().zip(&counts[1..]).map(|(t, &l)| (counts[0], l, t.n_statistics()));
        ensure!(
            shapes.eq(blocks.statistics.iter().map(|s| s.dim())),
            "the block statistics do not fit the model"
        );
        Ok(())
    }

    pub fn check_columns(&self, columns: &[Vec<u32>], blocks: Option<&Blocks>) -> Result<()> {
        let fits = |(table, labels): (usize, &Vec<u32>)| {
            let most = blocks.map_or(labels.len(), |blocks| blocks.sizes[1 + table].len());
            labels.len() == self.tables[table].width && count_clusters(labels) <= most
        };
        ensure!(
            columns.len() == self.tables.len() && columns.iter().enumerate().all(fits),
            "the column labels do not fit the model"
        );
        Ok(())
    }
}

impl Linear {
    pub(crate) fn fits<'a>(&self, tables: impl Iterator<Item = &'a Table>) -> bool {
        let shapes = tables.map(|table| (table.width, table.n_statistics(), self.bias.len()));
        !self.bias.is_empty() && shapes.eq(self.weights.iter().map(|weights| weights.dim()))
    }
}

impl Rule {
    /// Checks that the rule can label the first `n_rows` rows of these tables.
    pub(crate) fn check<'a>(
        &self,
        tables: impl Iterator<Item = &'a Table> + Clone,
        n_rows: usize,
    ) -> Result<()> {
        let mut clusters = 1;
        for (at, stage) in self.0.iter().enumerate() {
            let last = self.0[at + 1..].iter().all(|stage| matches!(stage, Stage::Pin(_)));
            let follows = match stage {
                Stage::Given(labels) => labels.len() >= n_rows,
                Stage::Relabel(new) => new.len() >= clusters,
                Stage::Bisect(linear) => linear.bias.len() == clusters,
                Stage::Project(linear) => linear.bias.len() == clusters && last,
                Stage::Soft(_) => last,
                Stage::Best(_) | Stage::Draw(..) | Stage::Toss(_) | Stage::Pin(_) => true,
            };
            clusters = stage.n_clusters(clusters);
            let scores = stage.linear().is_none_or(|linear| linear.fits(tables.clone()));
            ensure!(follows && scores && clusters <= 1 << 16, "the rule does not fit the tables");
        }
        Ok(())
    }
}
