//! A new output starts as a file with no name, where the file system has those. It then takes its
//! folder's lock once and not twice, and a process that is killed leaves nothing behind.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::LazyLock;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

pub fn create_in(folder: &Path) -> Option<File> {
    static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").is_dir());
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    if !*CAN_LINK {
        return None;
    }
    open(folder, flags, Mode::from_raw_mode(0o666)).ok().map(File::from)
}

/// Gives the file its name.
pub fn link(file: &File, place: &Path, no_clobber: bool) -> io::Result<()> {
    let own = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW).map_err(io::Error::from);
    match link(place) {
        // A link cannot replace a file.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !no_clobber => {
            // The name follows from the output's, so that a rerun clears away what a killed one left.
            let mut hasher = DefaultHasher::new();
            place.file_name().hash(&mut hasher);
            let beside = place.with_file_name(format!(".gpublur-{:016x}", hasher.finish()));
            link(&beside).or_else(|_| fs::remove_file(&beside).and_then(|()| link(&beside)))?;
            fs::rename(&beside, place).inspect_err(|_| _ = fs::remove_file(&beside))
        }
        result => result,
    }
}
