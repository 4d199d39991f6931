//! `gingham._core`: borrow arrays, release the GIL, call the core, translate errors.

use pyo3::prelude::*;

mod arrays;
mod runtime;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<runtime::Runtime>()?;
    Ok(())
}
