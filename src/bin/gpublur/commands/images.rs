//! The commands that work on images: a chain of steps, on whatever the paths name.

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
        process::use_one_cuda_connection();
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
            Err(usage("several sizes need an input, and an output such as '{stem}-{width}.{ext}'"))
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
