//! Outputs that appear whole or not at all: written beside their place, then renamed into it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

#[cfg(target_os = "linux")]
use super::unnamed;
use crate::codec::input::is_standard_stream;
use crate::error::{Error, ErrorKind, Result};
use crate::run::sink::BUFFER_BYTES;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The temporary files that exist now; `None` once they have been abandoned.
static UNFINISHED: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));
/// Shared by threads that are making a temporary file, so that none appears after the sweep.
static CREATING: std::sync::RwLock<()> = std::sync::RwLock::new(());

fn unfinished() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary file of every output that is being written, and lets no new one start.
/// For a program that is about to exit on a signal; call it from a thread, not from the handler.
pub fn abandon_outputs() {
    let _nobody_creating = CREATING.write();
    for path in unfinished().take().unwrap_or_default() {
        _ = fs::remove_file(path);
    }
}

/// Lists a temporary file for as long as it lives.
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().iter_mut().for_each(|paths| paths.retain(|path| *path != self.0));
    }
}

fn cannot_write(error: io::Error) -> Error {
    Error::io("write", &error)
}

/// Returns an output's name for messages.
pub fn name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("standard output") } else { path }
}

pub fn would_clobber(path: &Path) -> bool {
    !is_standard_stream(path) && fs::metadata(path).is_ok_and(|metadata| metadata.is_file())
}

fn exists_already() -> Error {
    Error::new(ErrorKind::Io, "it exists, and --no-clobber keeps it")
}

/// Refuses what can be refused before any work is done.
pub fn check(path: &Path, no_clobber: bool) -> Result<()> {
    if is_standard_stream(path) && io::stdout().is_terminal() {
        return Err(Error::usage(
            "it is a terminal, which cannot show an image; redirect it, or name a file",
        ));
    }
    if no_clobber && would_clobber(path) { Err(exists_already()) } else { Ok(()) }
}

pub fn write(
    path: &Path,
    no_clobber: bool,
    contents: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    write_to(path, no_clobber, |opening| match opening {
        Opening::File(file) => fill(file, |out| contents(out)),
        Opening::Stream(stream) => fill(stream, |out| contents(out)),
    })
}

/// Writes contents that need a real file. A pipe gets them by way of a temporary one.
pub fn write_file(path: &Path, no_clobber: bool, contents: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    write_to(path, no_clobber, |opening| match opening {
        Opening::File(file) => contents(file),
        Opening::Stream(stream) => {
            let mut spool =
                tempfile::tempfile().map_err(|error| Error::io("make a temporary file", &error))?;
            contents(&spool)?;
            spool
                .rewind()
                .and_then(|()| io::copy(&mut spool, stream))
                .and_then(|_| stream.flush())
                .map_err(cannot_write)
        }
    })
}

enum Opening<'a> {
    File(&'a File),
    Stream(&'a mut dyn Write),
}

fn write_to(path: &Path, no_clobber: bool, contents: impl FnOnce(Opening) -> Result<()>) -> Result<()> {
    if is_standard_stream(path) {
        return contents(Opening::Stream(&mut io::stdout().lock()));
    }
    let existing = fs::metadata(path).ok();
    let place = follow_links(path).filter(|_| existing.as_ref().is_none_or(Metadata::is_file));
    // A device or a pipe cannot be replaced. Nor is a file that its owner made read-only.
    let open = || OpenOptions::new().append(place.is_none()).write(true).open(path).map_err(cannot_write);
    let Some(place) = &place else {
        let mut stream = open()?;
        return if stream.is_terminal() {
            Err(Error::usage("it is a terminal"))
        } else {
            contents(Opening::Stream(&mut stream))
        };
    };
    if existing.is_some() {
        open()?;
    }

    #[cfg(target_os = "linux")]
    if existing.is_none()
        && let Some(file) = unnamed::create_in(folder_of(place))
    {
        contents(Opening::File(&file))?;
        return unnamed::link(&file, place, no_clobber).map_err(cannot_place);
    }
    let (_listed, temporary) = create_beside(place, existing.as_ref())?;
    contents(Opening::File(temporary.as_file()))?;
    if existing.is_some() {
        // Or a power cut could leave the new name on data that never reached the disk.
        temporary.as_file().sync_data().map_err(cannot_write)?;
    }
    let placed = if no_clobber { temporary.persist_noclobber(place) } else { temporary.persist(place) };
    placed.map(drop).map_err(|failure| cannot_place(failure.error))
}

fn cannot_place(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::AlreadyExists { exists_already() } else { cannot_write(error) }
}

fn fill<W: Write>(sink: W, contents: impl FnOnce(&mut BufWriter<W>) -> Result<()>) -> Result<()> {
    let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, sink);
    contents(&mut buffered)?;
    buffered.flush().map_err(cannot_write)
}

/// Where a link leads, even to nothing yet, so that the link stays and its target is replaced.
/// `None` for a loop, and for the likes of `/dev/stdout`, which stand for an open descriptor.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut place = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&place) else { return Some(place) };
        if folder_of(&place).canonicalize().is_ok_and(|folder| folder.starts_with("/proc")) {
            return None;
        }
        place = folder_of(&place).join(target);
    }
    None
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn create_beside(place: &Path, replaced: Option<&Metadata>) -> Result<(Listed, NamedTempFile)> {
    let _creating = CREATING.read();
    if unfinished().is_none() {
        return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
    }
    // Made as any new file is, so that the umask and the folder's default ACL apply.
    let temporary =
        tempfile::Builder::new().prefix(".gpublur-").make_in(folder_of(place), |path| File::create_new(path));
    let temporary = temporary.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new(ErrorKind::Io, "cannot write: its folder does not exist"),
        _ => cannot_write(error),
    })?;
    unfinished().iter_mut().for_each(|paths| paths.push(temporary.path().to_owned()));
    let listed = Listed(temporary.path().to_owned());
    if let Some(replaced) = replaced {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, but its group can often be kept.
            _ = fchown(temporary.as_file(), None, Some(replaced.gid()));
            _ = fchown(temporary.as_file(), Some(replaced.uid()), None);
        }
        // Some file systems have no permissions to set.
        _ = temporary.as_file().set_permissions(replaced.permissions());
    }
    Ok((listed, temporary))
}
