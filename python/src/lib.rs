//! The native half of the Python module. `gpublur/_native.pyi` describes it, and the rest of `gpublur/` is its
//! only caller.

mod array;
mod borrowed;
mod detectors;
mod dlpack;
mod duplicates;
mod errors;
mod options;
mod process;
mod runtime;
mod steps;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // A decoder's panic is caught and reported as a damaged file.
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !gpublur::diagnostics::is_decoding() {
            default(panic);
        }
    }));
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<array::Array>()?;
    module.add_class::<borrowed::Borrowed>()?;
    module.add_class::<options::Picture>()?;
    module.add_function(wrap_pyfunction!(duplicates::groups, module)?)?;
    module.add_function(wrap_pyfunction!(process::process, module)?)?;
    module.add_function(wrap_pyfunction!(runtime::lending_stream, module)?)
}
