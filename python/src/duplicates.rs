//! Groups pictures by their fingerprints.

use gpublur::Fingerprint;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Takes a JSON list of those that `process` gave.
#[pyfunction]
pub fn groups(py: Python, fingerprints: &str) -> PyResult<Vec<Vec<usize>>> {
    let all: Vec<Fingerprint> =
        serde_json::from_str(fingerprints).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    Ok(py.detach(|| Fingerprint::groups(&all.iter().collect::<Vec<_>>())))
}
