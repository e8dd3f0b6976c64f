//! The commands that work on images: a chain of steps, on whatever the paths name.

use std::fs::DirEntry;
use std::path::Path;

use anyhow::Result;

use super::request::Request;
use super::{folder, single};
use crate::arguments::paths::{Form, form};
use crate::arguments::step_options::StepCommand;
use crate::arguments::usage::usage;
use crate::process;

/// Returns whether every file succeeded.
pub fn run(commands: &[StepCommand]) -> Result<bool> {
    let form = form(commands)?;
    let run = &commands[0].common().run;
    let is_one_file = match form {
        Form::Many(inputs, _) => {
            run.folders.files_from.is_none() && matches!(inputs, [input] if !input.is_dir())
        }
        _ => true,
    };
    if is_one_file {
        process::use_cuda_connections(1);
    } else if matches!(form, Form::Many([first, ..], _) if has_many_large_pngs(first)) {
        process::use_cuda_connections(16);
    }
    process::hide_later_gpus(run.device.gpu_index);
    process::watch_signals()?;
    // Reading a mask would start a thread a core. Otherwise they can wait: a call to a helper needs none.
    if run.device.threads.is_some() {
        process::start_pool(run.device.threads)?;
    }
    let mut request = Request::new(commands, matches!(form, Form::Drawing(_)))?;
    match form {
        Form::Drawing(_) | Form::One(..) if !request.other_sizes.is_empty() => {
            Err(usage("several sizes need a name for each output, such as '{stem}-{width}.{ext}'"))
        }
        Form::Drawing(_) | Form::One(..) if !run.folders.class_masks.is_empty() => {
            Err(usage("--class-masks is for a folder of photos"))
        }
        Form::Drawing(mask) => single::draw(&mut request, mask, commands).map(|()| true),
        Form::One(input, output) => single::run(&mut request, input, output).map(|()| true),
        Form::Many(..) if request.voxelize.is_some() => {
            Err(usage("voxelize takes one mesh and one output, such as slices.tif or slices/%04d.png"))
        }
        Form::Many(inputs, out_dir) => folder::run(&mut request, inputs, out_dir),
    }
}

/// Undoing a large PNG's filters takes few threads and a long time, and holds up the files in the queue behind it.
fn has_many_large_pngs(folder: &Path) -> bool {
    const MANY: usize = 400;
    const LARGE_BYTES: u64 = 4 << 20;
    let entries = || folder.read_dir().into_iter().flatten().flatten();
    let is_large_png = |entry: DirEntry| {
        entry.path().extension().is_some_and(|own| own.eq_ignore_ascii_case("png"))
            && entry.metadata().is_ok_and(|own| own.len() >= LARGE_BYTES)
    };
    entries().take(4).any(is_large_png) && entries().nth(MANY).is_some()
}
