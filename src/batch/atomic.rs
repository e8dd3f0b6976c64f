//! Outputs that appear whole or not at all: written beside their place, then renamed into it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use tempfile::NamedTempFile;

#[cfg(target_os = "linux")]
use super::unnamed;
use crate::codec::input::{folder_of, is_standard_stream};
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Setting, message};
use crate::run::sink::BUFFER_BYTES;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The temporary files that exist now; `None` once they have been abandoned.
static UNFINISHED: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));
/// A thread holds this for reading while it makes a temporary file, so that none appears after `abandon_outputs`.
static CREATING: RwLock<()> = RwLock::new(());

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
        if let Some(paths) = unfinished().as_mut() {
            paths.retain(|path| *path != self.0);
        }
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

/// Whether `path` is a stream or a device, which is written as it goes and cannot be replaced.
pub fn is_pipe(path: &Path) -> bool {
    is_standard_stream(path)
        || path == Path::new("/dev/stdout")
        || fs::metadata(path).is_ok_and(|file| !file.is_file())
}

fn exists_already() -> Error {
    Error::new(ErrorKind::Io, message!["it exists, and ", Setting::NoClobber, " keeps it"])
        .caused_by(io::ErrorKind::AlreadyExists)
}

type FileHook<'a> = &'a dyn Fn(&File) -> Result<()>;

/// How a finished output takes its place.
#[derive(Clone, Copy, Default)]
pub struct Placing<'a> {
    pub no_clobber: bool,
    /// If there is a file in that place, this is called with the finished output just before it is replaced.
    pub before_replacing: Option<FileHook<'a>>,
    /// This is called with the finished output, unless that went to a pipe.
    pub when_written: Option<&'a dyn Fn(&File)>,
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
    placing: Placing,
    contents: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    write_stream(path, placing, |file| {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, file);
        contents(&mut buffered)?;
        buffered.flush().map_err(cannot_write)
    })
}

/// Writes contents that need a real file. A pipe gets them by way of a temporary one.
pub fn write_file(path: &Path, placing: Placing, contents: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    write_to(path, placing, |opening| match opening {
        Opening::File(file) => contents(file),
        Opening::Stream(mut stream) => {
            let mut spool =
                tempfile::tempfile().map_err(|error| Error::io("make a temporary file", &error))?;
            contents(&spool)?;
            spool.rewind().map_err(cannot_write)?;
            io::copy(&mut spool, &mut stream).map_err(cannot_write)?;
            stream.flush().map_err(cannot_write)
        }
    })
}

/// Writes contents that go to a pipe as they are made.
pub fn write_stream(path: &Path, placing: Placing, contents: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    write_to(path, placing, |(Opening::File(file) | Opening::Stream(file))| contents(file))
}

/// Returns standard output as a plain file, since `Stdout` would search all that is written for the ends of lines.
fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let own = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let own = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    io::stdout().flush().and(own.map(File::from))
}

enum Opening<'a> {
    File(&'a File),
    Stream(&'a File),
}

fn write_to(path: &Path, placing: Placing, contents: impl FnOnce(Opening) -> Result<()>) -> Result<()> {
    if is_standard_stream(path) {
        return contents(Opening::Stream(&standard_output().map_err(cannot_write)?));
    }
    let existing = fs::metadata(path).ok();
    let place = follow_links(path).filter(|_| existing.as_ref().is_none_or(Metadata::is_file));
    let Some(place) = &place else {
        // A device or a pipe cannot be replaced, so it is written directly.
        let stream = OpenOptions::new().append(true).open(path).map_err(cannot_write)?;
        if stream.is_terminal() {
            return Err(Error::usage("it is a terminal"));
        }
        return contents(Opening::Stream(&stream));
    };
    if existing.is_some() {
        // A rename would replace even a file that its owner made read-only, so the right to write it is tested.
        OpenOptions::new().write(true).open(path).map_err(cannot_write)?;
    }

    let Placing { no_clobber, before_replacing, when_written } = placing;
    let finish = |file: &File| {
        if let Some(replaced) = &existing {
            take_over(file, replaced);
        }
        contents(Opening::File(file))?;
        if let Some(note) = when_written {
            note(file);
        }
        if existing.is_none() {
            return Ok(());
        }
        // Without the sync, a power cut could leave the new name on data that never reached the disk.
        file.sync_data().map_err(cannot_write)?;
        before_replacing.map_or(Ok(()), |prepare| prepare(file))
    };
    #[cfg(target_os = "linux")]
    if (existing.is_none() || before_replacing.is_some())
        && let Some(file) = unnamed::create_in(folder_of(place))
    {
        finish(&file)?;
        let _creating = CREATING.read();
        return unnamed::link(&file, place, no_clobber).map_err(cannot_place);
    }
    let (_listed, temporary) = create_beside(place)?;
    finish(temporary.as_file())?;
    let placed = if no_clobber { temporary.persist_noclobber(place) } else { temporary.persist(place) };
    placed.map(drop).map_err(|failure| cannot_place(failure.error))
}

fn cannot_place(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::AlreadyExists { exists_already() } else { cannot_write(error) }
}

/// Returns where a link leads, even if nothing is there yet, so that the link stays and its target is replaced.
/// Returns `None` for a loop, and for the likes of `/dev/stdout`, which stand for an open descriptor.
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

fn create_beside(place: &Path) -> Result<(Listed, NamedTempFile)> {
    let _creating = CREATING.read();
    if unfinished().is_none() {
        return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
    }
    // The file is made as any new one is, so that the umask and the folder's default ACL apply.
    let temporary =
        tempfile::Builder::new().prefix(".gpublur-").make_in(folder_of(place), |path| File::create_new(path));
    let temporary = temporary.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new(ErrorKind::Io, "cannot write: its folder does not exist"),
        _ => cannot_write(error),
    })?;
    if let Some(paths) = unfinished().as_mut() {
        paths.push(temporary.path().to_owned());
    }
    Ok((Listed(temporary.path().to_owned()), temporary))
}

/// Gives a new file the owner and the permissions of the one that it is to replace.
fn take_over(file: &File, replaced: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but its group can often be kept.
        _ = fchown(file, None, Some(replaced.gid()));
        _ = fchown(file, Some(replaced.uid()), None);
    }
    // Some file systems have no permissions to set.
    _ = file.set_permissions(replaced.permissions());
}
