//! What the model computes from block statistics alone.

use lbm::family::{Estimate, family};
use lbm::{Blocks, Coverage, Merge, Table};
use ndarray::Ix1;
use pyo3::prelude::*;

use super::convert::{ByTable, Owned, Plain, PlainBlocks, PlainColumns, PlainLinear, wrap};
use crate::runtime::{Runtime, translate};

/// A `gingham._lbm.families.TableModel`.
#[derive(FromPyObject)]
struct TableModel {
    family: String,
    prior: Vec<f64>,
    settings: Vec<f64>,
    width: usize,
    coverage: String,
    column_effects: Option<Owned<f64, Ix1>>,
}

impl TableModel {
    fn build(self) -> matrix::Result<Table> {
        Ok(Table {
            family: family(&self.family, &self.prior, &self.settings)?,
            width: self.width,
            coverage: match self.coverage.as_str() {
                "complete" => Coverage::Complete,
                "stored" => Coverage::Stored,
                _ => Coverage::Gaps,
            },
            column_effects: self.column_effects.map(|effects| effects.0.to_vec()),
        })
    }
}

#[pyclass(frozen, module = "gingham._core")]
pub struct Model(pub lbm::Model);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (tables, proportion_prior=1.0))]
    fn new(tables: Vec<TableModel>, proportion_prior: f64) -> PyResult<Self> {
        let tables: matrix::Result<_> = tables.into_iter().map(TableModel::build).collect();
        tables
            .and_then(|tables| lbm::Model::new(tables, proportion_prior))
            .map(Self)
            .map_err(translate)
    }

    fn icl(&self, blocks: PlainBlocks) -> PyResult<f64> {
        Ok(self.0.icl(&self.blocks(blocks)?))
    }

    /// The complete log-likelihood at its maximum.
    fn log_likelihood(&self, blocks: PlainBlocks) -> PyResult<f64> {
        let blocks = self.blocks(blocks)?;
        Ok(self.0.log_likelihood(&blocks, &self.0.estimate(&blocks, Estimate::Likelihood)))
    }

    fn posterior_means(&self, blocks: PlainBlocks) -> PyResult<ByTable> {
        Ok(wrap(self.0.estimate(&self.blocks(blocks)?, Estimate::Mean).blocks))
    }

    fn row_scores(
        &self,
        blocks: PlainBlocks,
        columns: PlainColumns,
        centred: bool,
    ) -> PyResult<PlainLinear> {
        let (blocks, columns): (_, Vec<Vec<u32>>) =
            (self.blocks(blocks)?, Plain::from_plain(columns)?);
        self.0.check_columns(&columns, Some(&blocks)).map_err(translate)?;
        Ok(self.0.row_scores(&blocks, &columns, centred).into_plain())
    }

    fn row_sums(&self, columns: PlainColumns) -> PyResult<PlainLinear> {
        let columns: Vec<Vec<u32>> = Plain::from_plain(columns)?;
        self.0.check_columns(&columns, None).map_err(translate)?;
        Ok(self.0.row_sums(&columns).into_plain())
    }

    fn merges(
        &self,
        py: Python<'_>,
        runtime: &Runtime,
        blocks: PlainBlocks,
        bounds: Vec<(usize, usize)>,
    ) -> PyResult<Vec<(usize, usize, usize, f64)>> {
        let blocks = self.blocks(blocks)?;
        let work = blocks.counts().iter().sum::<usize>().pow(3);
        let merges =
            runtime.run_sized(py, work, |control| self.0.merges(&blocks, &bounds, control))?;
        Ok(merges
            .iter()
            .map(|&Merge { axis, first, second, gain }| (axis, first, second, gain))
            .collect())
    }
}

impl Model {
    fn blocks(&self, plain: PlainBlocks) -> PyResult<Blocks> {
        let blocks = Blocks::from_plain(plain)?;
        self.0.check_blocks(&blocks).map_err(translate)?;
        Ok(blocks)
    }
}
