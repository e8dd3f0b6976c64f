//! Keeps a run's outputs from destroying what it reads, or what cannot be made again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::atomic::is_pipe;
use crate::codec::input::folder_of;
use crate::error::{Error, ErrorKind, Result};
use crate::outcome::warning::Warning;
use crate::run::pipeline::Pipeline;

#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = PathBuf;

/// Returns an identifier that is the same for every name of a regular file.
pub fn identity(path: &Path) -> Option<Identity> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    return Some((std::os::unix::fs::MetadataExt::dev(&file), std::os::unix::fs::MetadataExt::ino(&file)));
    #[cfg(not(unix))]
    return path.canonicalize().ok().filter(|_| file.is_file());
}

/// Whether two paths name one regular file that exists, by any links.
pub fn is_one_file(a: &Path, b: &Path) -> bool {
    identity(a).is_some_and(|own| identity(b) == Some(own))
}

/// Whether two paths lie in one folder, by any links.
pub fn share_a_folder(a: &Path, b: &Path) -> bool {
    folder_of(a).canonicalize().ok() == folder_of(b).canonicalize().ok()
}

/// The label and mask files of a pipeline.
pub struct Protected<'a> {
    pipeline: &'a Pipeline,
    /// They are looked at only once some output turns out to exist.
    files: OnceLock<HashSet<Identity>>,
}

impl<'a> Protected<'a> {
    pub fn of(pipeline: &'a Pipeline) -> Self {
        Self { pipeline, files: OnceLock::new() }
    }

    /// Refuses an output that is one of those files.
    pub fn check(&self, output: &Path) -> Result<()> {
        if self.pipeline.lookups().next().is_none() {
            return Ok(());
        }
        let Some(own) = identity(output) else { return Ok(()) };
        let all = || self.pipeline.lookups().flat_map(|lookup| lookup.files()).filter_map(identity).collect();
        if self.files.get_or_init(all).contains(&own) {
            return Err(Error::usage("this run reads it as labels or a mask, so it cannot also write it")
                .about(output));
        }
        Ok(())
    }
}

impl Pipeline {
    /// Refuses an output that is one of its label or mask files.
    ///
    /// # Errors
    /// If it is one.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        Protected::of(self).check(output)
    }
}

/// Removes what an earlier run left where a failed redaction was to write, since the folder is taken to be safe.
/// Returns the error, which then says so. A file beside the input is the user's own, and stays.
pub fn remove_stale_output(input: &Path, output: &Path, error: Error) -> Error {
    let is_about_file = !matches!(error.kind(), ErrorKind::Usage | ErrorKind::NoGpu | ErrorKind::Interrupted);
    let is_separate = !share_a_folder(input, output) && identity(input) != identity(output);
    let is_stale = !is_pipe(output) && identity(output).is_some() && input.is_file();
    if !(is_about_file && is_separate && is_stale) {
        return error;
    }
    let shown = output.display();
    match fs::remove_file(output) {
        Ok(()) => error.followed_by(format_args!("the earlier {shown} was removed")),
        Err(_) => {
            error.followed_by(format_args!("the earlier {shown} cannot be removed, and may show the picture"))
        }
    }
}

/// Removes GDAL's pyramid from beside a file that was replaced, since viewers would show the old picture from it.
/// Returns the warning for that.
pub fn remove_overviews(output: &Path) -> Option<Warning> {
    let mut overviews = output.to_owned();
    overviews.as_mut_os_string().push(".ovr");
    identity(&overviews)?;
    Some(Warning::StaleOverviews { is_removed: fs::remove_file(&overviews).is_ok(), path: overviews })
}

/// Keeps a file under its name with `~` after it, and a number if that is taken. Returns that name.
///
/// # Errors
/// If it can be neither linked nor copied.
pub fn keep_copy(path: &Path) -> Result<PathBuf> {
    let name = |number: usize| {
        let mut name = path.as_os_str().to_owned();
        name.push(if number == 1 { "~".into() } else { format!("~{number}") });
        PathBuf::from(name)
    };
    let free =
        (1..).map(name).find(|name| name.symlink_metadata().is_err()).expect("there are always more numbers");
    // Some file systems have no links.
    let kept = path
        .canonicalize()
        .and_then(|real| fs::hard_link(real, &free))
        .or_else(|_| fs::copy(path, &free).map(drop));
    kept.map_err(|error| Error::io("keep a copy of it", &error).about(path))?;
    Ok(free)
}
