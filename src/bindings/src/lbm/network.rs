//! The stochastic block model's steps.

use lbm::network::{self, Direction, Groups, Pairs, Passes};
use ndarray::{Ix1, Ix3};
use pyo3::prelude::*;

use super::convert::{Labels, Owned, Plain};
use super::model::Model;
use crate::arrays::BorrowedMatrix;
use crate::runtime::{Runtime, translate};

/// Sizes and statistics.
type PlainGroups = (Owned<f64, Ix1>, Owned<f64, Ix3>);

/// Links, corrections, effects and partner effects.
type PlainDirection<'py> =
    (BorrowedMatrix<'py>, BorrowedMatrix<'py>, Owned<f64, Ix1>, Owned<f64, Ix1>);

#[pyclass(frozen, module = "gingham._core")]
pub struct Graph(network::Graph);

#[pymethods]
impl Graph {
    #[new]
    fn new(network: &Network, directions: Vec<PlainDirection<'_>>) -> PyResult<Self> {
        let network = network.network()?;
        let directions = directions.iter().map(|(links, corrections, effects, partner_effects)| {
            let effects = [effects.0.to_vec(), partner_effects.0.to_vec()];
            Direction::new(network, [&links.view()?, &corrections.view()?], effects)
                .map_err(translate)
        });
        network::Graph::new(directions.collect::<PyResult<_>>()?).map(Self).map_err(translate)
    }

    /// The labels and their groups after [`network::Network::move_nodes`].
    #[pyo3(signature = (runtime, network, labels, most, tolerance=0.0, seed=None))]
    fn move_nodes(
        &self,
        runtime: &Bound<'_, Runtime>,
        network: &Network,
        labels: Labels,
        most: usize,
        tolerance: f64,
        seed: Option<u64>,
    ) -> PyResult<(Labels, PlainGroups)> {
        let mut labels: Vec<u32> = Plain::from_plain(labels)?;
        let (network, passes) = (network.network()?, Passes { most, tolerance, seed });
        let groups = runtime.get().run_sized(runtime.py(), self.0.size(), |control| {
            network.move_nodes(&self.0, &mut labels, &passes, control)
        })?;
        Ok((labels.into_plain(), (Owned(groups.sizes), Owned(groups.statistics))))
    }
}

#[pyclass(frozen, module = "gingham._core")]
pub struct Adjacency {
    links: network::Adjacency,
    runtime: Py<Runtime>,
}

#[pymethods]
impl Adjacency {
    #[new]
    fn new(
        runtime: Bound<'_, Runtime>,
        links: BorrowedMatrix<'_>,
        labels: Labels,
    ) -> PyResult<Self> {
        let (links, labels): (_, Vec<u32>) = (links.view()?, Plain::from_plain(labels)?);
        let within = |_: &_| network::Adjacency::within(&links, &labels);
        let links = runtime.get().run_sized(runtime.py(), links.stored(), within)?;
        Ok(Self { links, runtime: runtime.unbind() })
    }

    fn __matmul__(&self, py: Python<'_>, vector: Owned<f64, Ix1>) -> PyResult<Owned<f64, Ix1>> {
        let times = |_: &_| self.links.times(&vector.0.to_vec());
        Ok(Owned(self.runtime.get().run_sized(py, self.links.size(), times)?.into()))
    }
}

/// The model at the level of groups.
#[pyclass(frozen, module = "gingham._core")]
pub struct Network {
    model: Py<Model>,
    pairs: Pairs,
}

#[pymethods]
impl Network {
    #[new]
    fn new(model: Py<Model>, directed: bool, pooled: bool, weight: f64) -> Self {
        Self { model, pairs: Pairs { directed, pooled, weight } }
    }

    fn icl(&self, groups: PlainGroups) -> PyResult<f64> {
        Ok(self.network()?.icl(&self.checked(groups)?))
    }

    fn posterior_means(&self, groups: PlainGroups) -> PyResult<Owned<f64, Ix3>> {
        Ok(Owned(self.network()?.estimate(&self.checked(groups)?).blocks.remove(0)))
    }

    fn merges(
        &self,
        py: Python<'_>,
        runtime: &Runtime,
        groups: PlainGroups,
    ) -> PyResult<Vec<(usize, usize, usize, f64)>> {
        let (network, groups) = (self.network()?, self.checked(groups)?);
        let work = groups.sizes.len().pow(3) / 16;
        let merges = runtime.run_sized(py, work, |control| network.merges(groups, control))?;
        Ok(merges.iter().map(|merge| (merge.axis, merge.first, merge.second, merge.gain)).collect())
    }
}

impl Network {
    fn network(&self) -> PyResult<network::Network<'_>> {
        network::Network::new(&self.model.get().0, self.pairs).map_err(translate)
    }

    fn checked(&self, (sizes, statistics): PlainGroups) -> PyResult<Groups> {
        let groups = Groups { sizes: sizes.0, statistics: statistics.0 };
        self.network()?.check(&groups).map_err(translate)?;
        Ok(groups)
    }
}
