//! Keeps two runs from replacing the same files at once.
//!
//! A run lists its files in a locked file in its journal's folder, and then looks for another run's list that names
//! one of them. The lock dies with its process, so a killed run claims nothing.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::error::{Error, ErrorKind, Result};
use crate::region::lookup::SourceFile;

pub const EXTENSION: &str = "claim";

/// The files that one run is to replace.
#[derive(Clone, Debug)]
pub struct Territory {
    /// A checksum of each file's real path.
    files: HashSet<u64>,
    /// The folders in which a run over any of those files would keep its journal.
    journal_folders: BTreeSet<PathBuf>,
}

impl Territory {
    /// `journal_folder` is the name of the folder that holds the runs' journals.
    pub fn new<'a>(real_paths: impl Iterator<Item = &'a Path>, journal_folder: &str) -> Self {
        let mut files = HashSet::new();
        let mut folders = BTreeSet::new();
        for path in real_paths {
            let mut hasher = DefaultHasher::new();
            path.hash(&mut hasher);
            files.insert(hasher.finish());
            folders.extend(path.ancestors().skip(1));
        }
        Self {
            files,
            journal_folders: folders.into_iter().map(|folder| folder.join(journal_folder)).collect(),
        }
    }

    /// Fails if a run at work has claimed any of the files, besides the one whose claim is `own`.
    pub fn check_free(&self, own: Option<&Path>) -> Result<()> {
        let children =
            |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for run in self.journal_folders.iter().flat_map(|folder| children(folder)) {
            let mut claims =
                children(&run).filter(|path| path.extension().is_some_and(|own| own == EXTENSION));
            if claims.any(|claim| Some(&*claim) != own && self.overlaps(&claim).unwrap_or(false)) {
                let cause = "another run is replacing some of these files now; wait for it to end";
                return Err(Error::new(ErrorKind::Io, cause).about(run.ancestors().nth(2).unwrap_or(&run)));
            }
        }
        Ok(())
    }

    /// Whether a claim is locked by a run at work, and names any of these files.
    fn overlaps(&self, claim: &Path) -> io::Result<bool> {
        let mut file = File::open(claim)?;
        if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return Ok(false);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(bytes.as_chunks().0.iter().any(|&checksum| self.files.contains(&u64::from_le_bytes(checksum))))
    }

    /// Claims the files until the result is dropped. `run` is the folder of this run's journal.
    pub fn claim(&self, run: &Path) -> Result<NamedTempFile> {
        const TRIES: usize = 5;
        let mut tries = 1;
        loop {
            let claim = self.announce(run).map_err(|error| Error::io("keep a journal", &error).about(run))?;
            match self.check_free(Some(claim.path())) {
                Ok(()) => return Ok(claim),
                Err(error) if tries == TRIES => return Err(error),
                Err(_) => drop(claim),
            }
            // Two runs that start together both step back, and the first to return wins.
            std::thread::sleep(Duration::from_millis(RandomState::new().hash_one(tries) % 50));
            tries += 1;
        }
    }

    fn announce(&self, run: &Path) -> io::Result<NamedTempFile> {
        fs::create_dir_all(run)?;
        let suffix = format!(".{EXTENSION}");
        // The claim is made as any new file is, so that other users' runs can read it.
        let mut claim =
            tempfile::Builder::new().suffix(&suffix).make_in(run, |path| File::create_new(path))?;
        // Some file systems have no locks. There only `hold_unchanged` stands between two runs.
        _ = claim.as_file().lock();
        let checksums: Vec<u8> = self.files.iter().flat_map(|checksum| checksum.to_le_bytes()).collect();
        claim.write_all(&checksums)?;
        Ok(claim)
    }
}

/// Fails if a file is no longer as it was. Otherwise no other run replaces it until the result is dropped.
pub fn hold_unchanged(before: &SourceFile) -> Result<File> {
    // Another run holds the lock only to rename, but a script may hold it round this whole run.
    const PATIENCE: Duration = Duration::from_secs(2);
    let file = File::open(&before.path).map_err(|error| Error::io("read", &error))?;
    let start = Instant::now();
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    if SourceFile::now(&before.path) != *before {
        let cause =
            "something else changed it during this run, so it was not replaced; run the command again";
        return Err(Error::new(ErrorKind::Io, cause));
    }
    Ok(file)
}
