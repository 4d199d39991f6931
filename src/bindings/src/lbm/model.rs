//! What the model computes from block statistics alone.

use std::collections::HashMap;

use lbm::family::{Estimate, Settings, family};
use lbm::{Blocks, ColumnMaps, Coverage, Known, Merge, Posteriors, Table};
use matrix::random::stream;
use ndarray::{Array2, Axis, Ix1, Ix2, Ix3, IxDyn};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::convert::{
    ByTable, Labels, Owned, Plain, PlainBlocks, PlainColumns, PlainLinear, PlainTotals,
    totals_from, wrap,
};
use crate::runtime::{Runtime, translate};

/// A `gingham._blocks.table_model.TableModel`.
#[derive(FromPyObject)]
struct TableModel<'py> {
    family: PlainFamily<'py>,
    width: usize,
    has_gaps: bool,
    absent_missing: bool,
    column_effects: Option<Owned<f64, Ix1>>,
    column_maps: Option<Owned<f64, Ix3>>,
}

/// A `gingham._blocks.families.Family`.
#[derive(FromPyObject)]
struct PlainFamily<'py> {
    name: String,
    settings: HashMap<String, Bound<'py, PyAny>>,
}

impl TableModel<'_> {
    fn build(self) -> PyResult<Table> {
        let mut settings = Settings::default();
        for (name, value) in self.family.settings {
            let values = value.extract().map(|number| vec![number]).or_else(|_| value.extract())?;
            settings.0.insert(name, values);
        }
        Ok(Table {
            family: family(&self.family.name, &settings).map_err(translate)?,
            width: self.width,
            coverage: match (self.absent_missing, self.has_gaps) {
                (true, _) => Coverage::Stored,
                (false, true) => Coverage::Gaps,
                (false, false) => Coverage::Complete,
            },
            column_effects: self.column_effects.map(|effects| effects.0.to_vec()),
            column_maps: self.column_maps.map(|maps| ColumnMaps(maps.0)),
        })
    }
}

/// See [`lbm::pooled`].
#[pyfunction]
pub fn pooled(values: Owned<f64, IxDyn>, axis: usize, new: Labels) -> PyResult<Owned<f64, IxDyn>> {
    let new: Vec<u32> = Plain::from_plain(new)?;
    if values.0.is_empty() || values.0.shape().get(axis) != Some(&new.len()) {
        return Err(PyValueError::new_err("the labels do not fit the values to be pooled"));
    }
    Ok(Owned(lbm::pooled(&values.0, Axis(axis), &new)))
}

/// See [`lbm::family::negative_binomial`].
#[pyfunction]
pub fn negative_binomial(
    py: Python<'_>,
    cells: PyReadonlyArray2<'_, f64>,
) -> PyResult<Owned<f64, Ix1>> {
    let cells = cells.as_array();
    let lines = cells.as_slice().filter(|_| cells.nrows() == 3);
    let lines = lines.ok_or_else(|| PyValueError::new_err("expected three lines of numbers"))?;
    Ok(Owned(py.detach(|| lbm::family::negative_binomial(lines)).into()))
}

/// The means, variances and summed covariances of [`Posteriors::new`].
#[pyfunction]
pub fn normal_posteriors(
    py: Python<'_>,
    runtime: &Runtime,
    prior: Owned<f64, Ix2>,
    precisions: Owned<f64, Ix2>,
    evidence: Owned<f64, Ix2>,
) -> PyResult<[Owned<f64, Ix2>; 3]> {
    let found = runtime.run_sized(py, prior.0.len() * precisions.0.nrows(), |control| {
        Posteriors::new(prior.0.view(), precisions.0.view(), evidence.0.view(), control)
    })?;
    Ok([found.means, found.variances, found.covariances].map(Owned))
}

#[pyclass(frozen, module = "gingham._core")]
pub struct Model(pub lbm::Model);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (tables, proportion_prior=1.0, known=None))]
    fn new(
        tables: Vec<TableModel<'_>>,
        proportion_prior: f64,
        known: Option<PlainColumns>,
    ) -> PyResult<Self> {
        let tables = tables.into_iter().map(TableModel::build).collect::<PyResult<_>>()?;
        let model = lbm::Model::new(tables, proportion_prior).map_err(translate)?;
        let Some(known) = known else { return Ok(Self(model)) };
        let known = known.into_iter().map(|labels| Known::new(labels.0.to_vec()));
        model.knowing(known.collect()).map(Self).map_err(translate)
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

    /// Block parameters drawn from their posterior.
    fn draw(&self, blocks: PlainBlocks, seed: u64) -> PyResult<ByTable> {
        Ok(wrap(self.0.draw(&self.blocks(blocks)?, &mut stream(seed, 0)).blocks))
    }

    /// The parameters of highest likelihood for each line of one table's statistics.
    fn likeliest(&self, table: usize, statistics: Owned<f64, Ix2>) -> Owned<f64, Ix2> {
        let family = &self.0.tables[table].family;
        let mut parameters = Array2::zeros((statistics.0.nrows(), family.n_parameters()));
        let lines =
            statistics.0.as_slice().expect("standard").chunks_exact(1 + family.n_features());
        let places =
            parameters.as_slice_mut().expect("new").chunks_exact_mut(family.n_parameters());
        lines
            .zip(places)
            .for_each(|(line, place)| family.estimate(line, Estimate::Likelihood, place));
        Owned(parameters)
    }

    /// The ICL and the labels of [`lbm::Model::cluster_columns`].
    fn cluster_columns(
        &self,
        py: Python<'_>,
        runtime: &Runtime,
        totals: PlainTotals,
        start: PlainColumns,
        most: usize,
    ) -> PyResult<(f64, PlainColumns)> {
        let size = totals.2.iter().map(|table| table.0.len()).sum();
        let (totals, start): (_, Vec<Vec<u32>>) =
            (totals_from(totals, &self.0)?, Plain::from_plain(start)?);
        self.0.check_columns(&start, None).map_err(translate)?;
        let state = runtime
            .run_sized(py, size, |control| self.0.cluster_columns(totals, start, most, control))?;
        Ok((state.icl, state.columns.into_plain()))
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
