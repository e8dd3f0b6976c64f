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
    if !matches!(form, Form::Many(..)) {
        process::use_one_cuda_connection();
    }
    // Reading a mask already needs them.
    process::start_threads(commands[0].common().run.device.threads)?;
    let mut request = Request::new(commands, matches!(form, Form::Drawing(_)))?;
    match form {
        Form::Drawing(mask) => single::draw(&mut request, mask, commands).map(|()| true),
        Form::One(input, output) => single::run(&mut request, input, output).map(|()| true),
        Form::Many(..) if request.voxelize.is_some() => {
            Err(usage("voxelize takes one mesh and one output, such as slices.tif or slices/%04d.png"))
        }
        Form::Many(inputs, out_dir) => folder::run(&mut request, inputs, out_dir),
    }
}
