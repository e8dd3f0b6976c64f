//! The one call that does the work.

use std::path::PathBuf;

use gpublur::arrays::{Layout, ListInput, ListItem, ListOutput};
use gpublur::{Format, Pipeline};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::array::Array;
use crate::borrowed::Borrowed;
use crate::errors::{Raised, Result, usage, worded};
use crate::options::{Options, Picture};
use crate::{runtime, steps};

#[derive(FromPyObject)]
enum Source<'py> {
    Array(Bound<'py, Borrowed>),
    Bytes(Bound<'py, PyBytes>),
    Path(PathBuf),
}

/// What `process` gives back.
#[derive(IntoPyObject)]
pub struct Processed<'py> {
    /// Each image's result, which is `None` if it failed or is part of the batch.
    results: Bound<'py, PyList>,
    batch: Option<Array>,
    /// These two have the index of the image.
    errors: Vec<(usize, PyErr)>,
    warnings: Vec<(usize, String)>,
}

/// Takes each source through the steps. A source that is a batch must be the only one.
#[pyfunction]
pub fn process<'py>(
    py: Python<'py>,
    sources: Vec<Bound<'py, PyAny>>,
    steps: Vec<(String, Bound<'py, PyDict>)>,
    settings: &Bound<'py, PyDict>,
) -> Result<Processed<'py>> {
    let settings = Options::new(settings)?;
    let layout: Layout = settings.required("layout")?;
    let gpu: Option<usize> = settings.get("gpu")?;
    let kind: String = settings.required("output")?;
    let output = match &*kind {
        "statistics" => ListOutput::Nothing,
        "pictures" => ListOutput::Images,
        "files" => ListOutput::Files(settings.required::<String>("format")?.parse::<Format>()?),
        "batch" => ListOutput::Stack(layout),
        _ => ListOutput::Arrays(layout),
    };
    let files = steps::file_options(&settings)?;
    let sources = sources.iter().map(|source| source.extract()).collect::<PyResult<Vec<Source>>>()?;
    let inputs = inputs_of(&sources, layout, gpu);
    let pipelines = pipelines_of(&steps, inputs.len())?;

    let mut errors = Vec::new();
    let mut indices = Vec::new();
    let mut list = Vec::new();
    let count = inputs.len();
    for (index, input) in inputs.into_iter().enumerate() {
        match input {
            Ok(input) => {
                indices.push(index);
                list.push((input, &pipelines[index % pipelines.len()]));
            }
            Err(error) => errors.push((index, error.into())),
        }
    }
    let engine = runtime::engine(py, gpu)?;
    let pool = runtime::pool(py)?;
    let run = || engine.run_list(&list, output, &files);
    // Waking a thread would take longer than the kernels of one array on the GPU.
    let is_one_on_gpu = gpu.is_some() && matches!(list[..], [(ListInput::Array(_), _)]);
    let done = py.detach(|| if is_one_on_gpu { run() } else { pool.install(run) })?;

    let results = PyList::new(py, (0..count).map(|_| py.None()))?;
    let mut warnings = Vec::new();
    for (index, item) in indices.into_iter().zip(done.items) {
        match item {
            Ok(item) => {
                warnings
                    .extend(item.outcome.warnings.iter().map(|warning| (index, worded(&warning.message()))));
                let is_flat =
                    matches!(sources.get(index), Some(Source::Array(array)) if array.get().sides.len() == 2);
                let needless_axis = is_flat.then_some(if layout == Layout::Hwc { 2 } else { 0 });
                put_result(&results, index, item, output, &|array| Array::new(array, gpu, needless_axis))?;
            }
            Err(error) => errors.push((index, Raised::from(error).into())),
        }
    }
    Ok(Processed { results, batch: done.stack.map(|stack| Array::new(stack, gpu, None)), errors, warnings })
}

fn inputs_of<'a>(sources: &'a [Source], layout: Layout, gpu: Option<usize>) -> Vec<Result<ListInput<'a>>> {
    let image = |array: &Borrowed, index| {
        if array.gpu != gpu {
            return Err(usage("all the images of a call must be on one device"));
        }
        // SAFETY: the input borrows from the source, which keeps the array.
        unsafe { array.view(index, layout) }.map(ListInput::Array)
    };
    if let [Source::Array(array)] = sources
        && let [count, _, _, _] = array.get().sides[..]
    {
        return (0..count).map(|index| image(array.get(), index)).collect();
    }
    let input = |source: &'a Source| match source {
        Source::Array(array) => image(array.get(), 0),
        Source::Bytes(bytes) => Ok(ListInput::Bytes(bytes.as_bytes())),
        Source::Path(path) => Ok(ListInput::File(path)),
    };
    sources.iter().map(input).collect()
}

/// Returns a pipeline for each image, or one for all.
fn pipelines_of(steps: &[(String, Bound<PyDict>)], count: usize) -> Result<Vec<Pipeline>> {
    let mut all_options =
        steps.iter().map(|(_, options)| Options::new(options)).collect::<Result<Vec<_>>>()?;
    let count = if all_options.iter().any(Options::vary) { count } else { 1 };
    let mut pipelines = Vec::new();
    for index in 0..count {
        let mut pipeline = Pipeline::new();
        for ((command, _), options) in steps.iter().zip(&mut all_options) {
            options.index = index;
            let step = steps::step(command, options)
                .map_err(|error| if count > 1 { error.of_item(index) } else { error })?;
            pipeline = pipeline.then(step);
        }
        pipelines.push(pipeline);
    }
    Ok(pipelines)
}

fn put_result(
    results: &Bound<PyList>,
    index: usize,
    item: ListItem,
    output: ListOutput,
    wrap: &dyn Fn(gpublur::arrays::Array) -> Array,
) -> PyResult<()> {
    match output {
        ListOutput::Nothing => results.set_item(index, serde_json::to_string(&item.outcome.statistics).ok()),
        ListOutput::Images => results.set_item(index, item.outcome.image.map(Picture)),
        ListOutput::Files(_) => results.set_item(index, PyBytes::new(results.py(), &item.file)),
        ListOutput::Arrays(_) => {
            results.set_item(index, item.arrays.into_iter().map(wrap).collect::<Vec<_>>())
        }
        _ => Ok(()),
    }
}
