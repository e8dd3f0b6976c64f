//! The name that a file of a batch is written under.

use std::path::{Path, PathBuf};

use super::find::Found;
use super::job::Job;
use super::pattern::Pattern;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::error::{Error, Result};
use crate::run::pipeline::Pipeline;
use crate::run::source::Source;
use crate::run::together::contain_panic;

/// Returns its place under the input folder, with the extension of the format that it is written in.
pub fn renamed(found: &Found, options: &FileOptions) -> PathBuf {
    let mut name = found.relative.clone();
    let named = Format::of_path(&name);
    let mut format = options.format;
    // Only a name that gpublur cannot write is worth opening the file for.
    if format.is_none() && named.is_none_or(is_read_only) {
        format = substitute_format(&found.path, options);
    }
    match (format, named) {
        (Some(format), Some(named)) if format != named => _ = name.set_extension(format.extension()),
        (Some(format), None) => name.as_mut_os_string().push(format!(".{}", format.extension())),
        _ => {}
    }
    name
}

fn is_read_only(format: Format) -> bool {
    format.writer().is_err()
}

/// Returns the format that a file is written in, if its contents have a format that gpublur only reads.
fn substitute_format(path: &Path, options: &FileOptions) -> Option<Format> {
    let input = InputFile::image(path, None).ok()?;
    is_read_only(input.format?).then(|| input.usual_format(options))
}

pub fn by_pattern(
    pattern: &Pattern,
    found: &Found,
    pipeline: &Pipeline,
    options: &FileOptions,
) -> Result<PathBuf> {
    let size = if pattern.needs_size() {
        contain_panic(|| size_of_result(found, pipeline, options))?
    } else {
        [0; 2]
    };
    let mut name = renamed(found, options);
    if name.extension().is_none()
        && let Some(format) = InputFile::image(&found.path, None)?.format
    {
        name.set_extension(format.extension());
    }
    Ok(pattern.filled(&name, size))
}

fn size_of_result(found: &Found, pipeline: &Pipeline, options: &FileOptions) -> Result<[usize; 2]> {
    if super::atomic::is_pipe(&found.path) {
        return Err(Error::unsupported("a pipe cannot be read twice, so its size cannot be part of a name")
            .about(&found.path));
    }
    let job = Job::new(Source::of_path(&found.path, options)?, Some(found.subject()), pipeline, options)?;
    let plan = job.task.open()?.1;
    if pipeline.crops_to_detections() || plan.effects.iter().any(|effect| effect.is_provisional) {
        return Err(Error::usage(
            "the size of a trimmed picture, or of a crop to what is detected, is not known in time to be part of its name",
        ));
    }
    Ok([plan.output.width, plan.output.height])
}
