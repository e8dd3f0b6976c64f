//! What the paths on the command line mean.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpublur::files::is_pattern;

use super::common_options::Common;
use super::mask_options::MaskOptions;
use super::step_options::StepCommand;
use super::usage::usage;

/// What the paths mean.
pub enum Form<'a> {
    Drawing(&'a MaskOptions),
    One(&'a Path, Option<&'a Path>),
    /// The inputs and the folder that their outputs go to, or the pattern of their names.
    Many(&'a [PathBuf], Option<&'a Path>),
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Says whether two paths name one file, whether or not it exists yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    real(a) == real(b) || gpublur::files::is_one_file(a, b)
}

fn ends_in_slash(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

fn is_number(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().all(u8::is_ascii_digit)
}

pub fn form(commands: &[StepCommand]) -> Result<Form<'_>> {
    let Common { paths, run, .. } = commands[0].common();
    let folders = &run.folders;
    let output = run.files.output.as_deref();
    let only_measures = commands.iter().all(|command| matches!(command, StepCommand::Reduce(_)));
    let ends_measuring = matches!(commands.last(), Some(StepCommand::Reduce(_)));
    let has_destination = folders.out_dir.is_some() || folders.in_place;
    let has_list = folders.files_from.is_some();
    let lists = commands.iter().any(|command| matches!(command, StepCommand::Reduce(reduce) if reduce.list));
    if folders.null && !has_list && !lists {
        return Err(usage("-0 is for --files-from, or for `reduce --list`"));
    }
    if only_measures && (has_destination || output.is_some()) {
        return Err(usage(
            "reduce measures images and writes none; redirect its report with >, or draw it with --plot",
        ));
    }
    if paths.is_empty() && !has_list {
        return match &commands[0] {
            StepCommand::Mask(mask) if !has_destination => Ok(Form::Drawing(mask)),
            _ => Err(usage("no input; name an image or a folder, or - for standard input")),
        };
    }
    if let [input, missing] = &paths[..]
        && only_measures
        && input.is_file()
        && !missing.exists()
        && !is_standard_output(missing)
    {
        bail!(
            "{}: no such file. reduce measures images and does not scale them: every path is an input",
            missing.display()
        );
    }

    let (input, output) = match (&paths[..], output) {
        (inputs, Some(pattern)) if is_pattern(pattern) => return Ok(Form::Many(inputs, Some(pattern))),
        ([inputs @ .., pattern], None)
            if !has_destination
                && !only_measures
                && is_pattern(pattern)
                && !pattern.exists()
                && (has_list || !inputs.is_empty()) =>
        {
            return Ok(Form::Many(inputs, Some(pattern)));
        }
        _ if has_destination => return Ok(Form::Many(paths, folders.out_dir.as_deref())),
        ([input], None) if !has_list && ends_measuring => (input, None),
        (_, None) if only_measures || (has_list && ends_measuring) => return Ok(Form::Many(paths, None)),
        ([input], Some(output)) if !has_list => (input, Some(output)),
        ([input, output], None) if !has_list => (input, Some(output.as_path())),
        ([only], None) if !has_list => {
            // Following that advice would replace a photo with the mask.
            let is_free = !only.exists();
            let only = only.display();
            let drawing = if is_free && matches!(commands[0], StepCommand::Mask(_)) {
                format!(", or `-o {only}` alone to draw the mask there")
            } else {
                String::new()
            };
            return Err(usage(format!("no output for {only}; give a second path, or --in-place{drawing}")));
        }
        _ if run.verbosity.quiet && paths.iter().any(|path| is_number(path) && !path.exists()) => {
            return Err(usage("-q is --quiet, and takes no number; did you mean --quality?"));
        }
        // A glob of folders, as in `*/`, also ends in a slash, and its last one is no place for the others.
        ([inputs @ .., folder], None)
            if ends_in_slash(folder) && !has_list && !inputs.iter().all(|input| ends_in_slash(input)) =>
        {
            return Ok(Form::Many(inputs, Some(folder)));
        }
        _ => return Err(usage("several inputs need --out-dir DIR or --in-place")),
    };
    let is_folder = |path: &Path| path.is_dir() || ends_in_slash(path);
    let is_batch = input.is_dir() || output.is_some_and(is_folder);
    Ok(if is_batch { Form::Many(&paths[..1], output) } else { Form::One(input, output) })
}
