//! Runs a list of images, each through a pipeline of its own, in batches on the threads of rayon's pool.

use std::cell::RefCell;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::owned::{Array, Layout};
use crate::batch::one_image::CallersWriter;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::device::cuda::context::CallersContext;
use crate::device::strided::ArrayView;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::outcome::Outcome;
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::sink::Sink;
use crate::run::source::Source;
use crate::run::task::Task;
use crate::run::together::{ENOUGH_LANE_BYTES, MOST_LANES, contain_panic, lane_bytes};

/// One image of a list.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ListInput<'a> {
    /// A still in a file.
    File(&'a Path),
    /// The bytes of such a file.
    Bytes(&'a [u8]),
    /// Pixels, which are never changed.
    Array(ArrayView),
}

/// What becomes of each result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ListOutput {
    /// It is only measured.
    Nothing,
    /// It becomes the image of its outcome, on the host.
    Images,
    /// It becomes the bytes of a file.
    Files(Format),
    /// Each of its frames becomes an array on the engine's device.
    Arrays(Layout),
    /// All the results, which must have one shape, become one array on that device.
    Stack(Layout),
}

/// What one image of a list gave.
#[derive(Default)]
#[non_exhaustive]
pub struct ListItem {
    /// Its warnings and its measurements.
    pub outcome: Outcome,
    /// Its frames, for [`ListOutput::Arrays`].
    pub arrays: Vec<Array>,
    /// Its file, for [`ListOutput::Files`].
    pub file: Vec<u8>,
}

/// What a list gave.
#[non_exhaustive]
pub struct ListResult {
    /// There is one for each input, in order.
    pub items: Vec<Result<ListItem>>,
    /// The array for [`ListOutput::Stack`], unless some item failed.
    pub stack: Option<Array>,
}

struct List<'a> {
    engine: &'a Engine,
    inputs: &'a [(ListInput<'a>, &'a Pipeline)],
    output: ListOutput,
    options: &'a FileOptions,
    /// The array for [`ListOutput::Stack`], which takes the shape of the first result.
    stack: Mutex<Option<Arc<Array>>>,
    /// The shape of a result that does not fit the stack.
    misfit: OnceLock<Shape>,
}

impl Engine {
    /// Runs each input through its pipeline. Small ones share their launches, and a bad one costs only itself.
    /// The calling thread's CUDA context is left as it was.
    ///
    /// # Errors
    /// If the GPU is required and is not usable, or the results for a stack differ in shape.
    pub fn run_list(
        &self,
        inputs: &[(ListInput, &Pipeline)],
        output: ListOutput,
        options: &FileOptions,
    ) -> Result<ListResult> {
        let _callers = self.may_use_gpu().then(CallersContext::save);
        let gpu = self.gpu()?;
        let has_gpu_arrays =
            inputs.iter().any(|(input, _)| matches!(input, ListInput::Array(view) if view.is_on_gpu));
        if has_gpu_arrays && let Some(gpu) = gpu {
            gpu.shared.lender.queue()?.wait()?;
        }
        let options = &options.with_environment()?;
        let list =
            List { engine: self, inputs, output, options, stack: Mutex::default(), misfit: OnceLock::new() };
        let share = match gpu {
            None => 1,
            // Arrays on the GPU leave the cores little to do, so they go in the fewest launches.
            Some(_) if has_gpu_arrays => MOST_LANES,
            Some(_) => inputs.len().div_ceil(rayon::current_num_threads()).clamp(1, MOST_LANES),
        };
        let parts: Vec<_> = (0..inputs.len().div_ceil(share))
            .into_par_iter()
            .with_max_len(1)
            .map(|part| list.run(part * share, share))
            .collect();
        let items: Vec<_> = parts.into_iter().flatten().collect();
        if let Some(gpu) = gpu {
            // One huge image must not keep memory from the caller's other libraries for good.
            gpu.shared.context.trim(gpu.shared.budget_bytes)?;
        }
        let stack = list.stack.into_inner().unwrap().and_then(Arc::into_inner);
        if let (Some(stack), Some(misfit)) = (&stack, list.misfit.get()) {
            return Err(Error::unsupported(format!(
                "one batch cannot hold both {} and {misfit}",
                stack.shape
            )));
        }
        Ok(ListResult { stack: stack.filter(|_| items.iter().all(Result::is_ok)), items })
    }

    /// Returns the handle of a CUDA stream that [`Engine::run_list`] waits for before it reads an array on the GPU.
    /// It is what DLPack's `stream` asks for.
    ///
    /// # Errors
    /// If the engine is not on a GPU.
    pub fn lending_stream(&self) -> Result<u64> {
        let _callers = self.may_use_gpu().then(CallersContext::save);
        let gpu = self.gpu()?.ok_or_else(|| Error::usage("this engine is not on a GPU"))?;
        Ok(gpu.shared.lender.queue()?.handle()? as u64)
    }
}

impl<'a> List<'a> {
    /// Runs so many inputs from the first on, in as few batches as their memory allows.
    fn run(&self, first: usize, count: usize) -> Vec<Result<ListItem>> {
        let mut results = Vec::new();
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        for index in first..self.inputs.len().min(first + count) {
            let opened = contain_panic(|| self.open(index));
            let bytes = opened.as_ref().ok().and_then(|(_, bytes)| *bytes);
            if bytes.is_none() || batch_bytes >= ENOUGH_LANE_BYTES {
                results.extend(self.run_batch(&batch, batch_bytes));
                batch.clear();
                batch_bytes = 0;
            }
            match opened {
                Ok((task, Some(bytes))) => {
                    batch.push((index, task));
                    batch_bytes += bytes;
                }
                Ok((task, None)) => results.extend(self.run_batch(&[(index, task)], 0)),
                Err(error) => results.push(Err(error)),
            }
        }
        results.extend(self.run_batch(&batch, batch_bytes));
        results
    }

    /// Returns an input's task, and its memory if it can be a lane.
    fn open(&self, index: usize) -> Result<(Task, Option<u64>)> {
        let (input, pipeline) = self.inputs[index];
        let source = match input {
            ListInput::File(path) => Source::File(InputFile::image(path, None)?),
            ListInput::Bytes(bytes) => Source::of_bytes(bytes, self.options)?,
            ListInput::Array(view) => Source::Array(view),
        };
        let mut task = Task::new(source, pipeline.clone(), self.options);
        task.detect(self.engine)?;
        let (opened, plan) = task.open()?;
        self.options.only_frame(opened.source_frames).map_err(|error| task.blame(error))?;
        if plan.frames != Some(1) && matches!(self.output, ListOutput::Stack(_)) {
            return Err(Error::usage("a batch holds one frame of each image"));
        }
        let bytes = lane_bytes(opened.header, &plan).filter(|_| task.detected.is_none());
        drop(opened);
        Ok((task, bytes))
    }

    fn run_batch(&self, batch: &[(usize, Task)], bytes: u64) -> Vec<Result<ListItem>> {
        let arrays: Vec<RefCell<Vec<Array>>> = batch.iter().map(|_| RefCell::default()).collect();
        let takers: Vec<_> = (batch.iter().zip(&arrays))
            .map(|((index, _), arrays)| {
                move |backend: &Backend, buffer| self.take(*index, backend, buffer, arrays)
            })
            .collect();
        let mut files = vec![Vec::new(); batch.len()];
        let writers: Vec<_> = files.iter_mut().map(|file| CallersWriter::new(file)).collect();
        let sink = |lane: usize| match self.output {
            ListOutput::Nothing => Sink::Nowhere,
            ListOutput::Images => Sink::Memory,
            ListOutput::Files(format) => Sink::File(format, &writers[lane]),
            ListOutput::Arrays(_) | ListOutput::Stack(_) => Sink::Buffers(&takers[lane]),
        };
        let tasks: Vec<_> = batch.iter().enumerate().map(|(lane, (_, task))| (task, sink(lane))).collect();
        let outcomes = self.engine.execute_together(&tasks, bytes);
        let mut items = Vec::new();
        for ((outcome, arrays), file) in outcomes.into_iter().zip(&arrays).zip(files) {
            items.push(outcome.map(|outcome| ListItem { outcome, arrays: arrays.take(), file }));
        }
        items
    }

    /// Keeps a finished frame of the input at `index`, in the stack or as one more of that input's `arrays`.
    fn take(
        &self,
        index: usize,
        backend: &Backend,
        buffer: Buffer,
        arrays: &RefCell<Vec<Array>>,
    ) -> Result<()> {
        let layout = match self.output {
            ListOutput::Stack(layout) => layout,
            ListOutput::Arrays(layout) => {
                let array = Array::of_buffer(backend, buffer, layout)?;
                arrays.borrow_mut().push(array);
                return Ok(());
            }
            _ => unreachable!("no other output takes buffers"),
        };
        let stack = self.stack_for(backend, buffer.shape(), layout)?;
        if buffer.shape() != stack.shape {
            _ = self.misfit.set(buffer.shape());
            return Ok(());
        }
        // SAFETY: only this input's task writes the image of this index.
        unsafe { stack.write(index, backend, &buffer) }
    }

    /// Returns the stack. The first call allocates it, for images of this shape.
    fn stack_for(&self, backend: &Backend, shape: Shape, layout: Layout) -> Result<Arc<Array>> {
        let mut slot = self.stack.lock().unwrap();
        if let Some(stack) = &*slot {
            return Ok(stack.clone());
        }
        let stack = Arc::new(Array::stack(backend, shape, layout, self.inputs.len())?);
        *slot = Some(stack.clone());
        Ok(stack)
    }
}
