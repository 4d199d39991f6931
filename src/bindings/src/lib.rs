//! `gingham._core`: borrow arrays, release the GIL, call the core, translate errors.

use pyo3::prelude::*;

mod arrays;
mod bicluster;
mod lbm;
mod runtime;
mod signals;
mod text;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    lbm::register(module)?;
    module.add_class::<runtime::Runtime>()?;
    bicluster::register(module)?;
    signals::register(module)?;
    text::register(module)?;
    Ok(())
}
