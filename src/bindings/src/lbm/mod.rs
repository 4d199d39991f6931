//! The block-model engine's classes.

mod convert;
mod engine;
mod model;
mod network;
mod rule;
mod shard;
mod step;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(model::pooled, module)?)?;
    module.add_function(wrap_pyfunction!(model::negative_binomial, module)?)?;
    module.add_function(wrap_pyfunction!(model::normal_posteriors, module)?)?;
    module.add_class::<network::Adjacency>()?;
    module.add_class::<network::Graph>()?;
    module.add_class::<network::Network>()?;
    module.add_class::<rule::Rule>()?;
    module.add_class::<step::Step>()?;
    module.add_class::<shard::Shard>()?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::State>()
}
