//! The record that lets an interrupted `--in-place` run be finished with each file changed exactly once.
//!
//! A file's new length and checksum are recorded just before it is replaced. So whenever the run is
//! killed, a file has been done exactly if it has a record that its contents match. `docs/folders.md`
//! has the format.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::claim::{self, Territory};
use crate::error::{Error, Result};
use crate::image::reframing::Reframing;

const VERSION: u32 = 2;
/// This holds a folder for each unfinished run, which holds a file for each of its shards.
pub const FOLDER: &str = ".gpublur-journal";
/// The file of a run's folder in which other commands record their changes to its files.
const LATER_CHANGES: &str = "later.jsonl";

/// What a run does to each file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub version: u32,
    /// The command line, which is empty for a program that uses the library.
    pub command: String,
    /// A checksum of the steps and the options, however they were spelled.
    pub settings: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Replaced {
        file: String,
        bytes: u64,
        crc32: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reframing: Option<Reframing>,
    },
    Followed(Followed),
    Ended {
        failed: usize,
    },
    Started(Command),
    Later {
        version: u32,
    },
}

/// A label file that was about to take in the changes of some pictures.
#[derive(Serialize, Deserialize)]
struct Followed {
    labels: String,
    /// Its length and checksum.
    before: (u64, u32),
    after: (u64, u32),
    pictures: Vec<String>,
}

/// A run's journal, as it was left.
#[derive(Default)]
struct Earlier {
    command: Option<Command>,
    /// Each file's real path, with what it was to become.
    replaced: HashMap<PathBuf, Vec<(u64, u32)>>,
    reframings: HashMap<PathBuf, Reframing>,
    /// Each label file's records, by its real path.
    followed: HashMap<PathBuf, Vec<Followed>>,
    /// Each shard's name, with its count of failures if it came to its end.
    shards: HashMap<String, Option<usize>>,
}

/// What the journals that exist mean for a run, and where its own is to be.
#[derive(Clone, Debug)]
pub struct Resumption {
    command: Command,
    /// The folders to try for its journal.
    places: Vec<PathBuf>,
    shard: [u32; 2],
    /// The name of this run's file, if it does only a part of the run whose journal it adds to.
    part: Option<String>,
    /// The journals of other commands that have nothing left to do.
    stale: Vec<PathBuf>,
    /// The journals of other commands that ended with failures, each with the files that it has done.
    unfinished: Vec<(PathBuf, HashSet<PathBuf>)>,
    /// The real paths of the files that are done, each with how it moved if anything follows it.
    pub done: HashMap<PathBuf, Option<Reframing>>,
    territory: Territory,
}

pub struct Journal<'a> {
    run: &'a Resumption,
    folder: &'a Path,
    file: File,
    _claim: NamedTempFile,
}

impl Command {
    pub fn new(command: String, settings: &str) -> Self {
        Self { version: VERSION, command, settings: crc32fast::hash(settings.as_bytes()) }
    }

    /// Another release may give the same settings another checksum, so the same command line counts too.
    fn is_same(&self, other: &Self) -> bool {
        self.settings == other.settings || (!self.command.is_empty() && self.command == other.command)
    }
}

fn length_and_checksum(mut file: &File) -> io::Result<(u64, u32)> {
    let mut sum = crc32fast::Hasher::new();
    let mut buffer = vec![0; 64 << 10];
    let mut len = 0;
    file.rewind()?;
    loop {
        let count = file.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        sum.update(&buffer[..count]);
        len += count as u64;
    }
    Ok((len, sum.finalize()))
}

/// Returns the folder that the paths in a run's journal start from.
fn base_of(run: &Path) -> &Path {
    run.ancestors().nth(2).unwrap_or(run)
}

/// A name that is not Unicode is recorded as nearly as it can be, so paths are compared in that form.
fn as_recorded(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

fn name_in(run: &Path, real: &Path) -> String {
    real.strip_prefix(base_of(run)).unwrap_or(real).to_string_lossy().into()
}

fn shard_name([index, count]: [u32; 2]) -> String {
    format!("{index}-of-{count}.jsonl")
}

impl Earlier {
    fn read(run: &Path) -> Result<Self> {
        let mut earlier = Self::default();
        for entry in fs::read_dir(run).into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|own| own == claim::EXTENSION) {
                continue;
            }
            let text = match fs::read(entry.path()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                text => text.map_err(|error| Error::io("read", &error).about(&entry.path()))?,
            };
            let end = earlier.shards.entry(entry.file_name().to_string_lossy().into()).or_default();
            // A kill may have torn a line, whose file had then not been replaced.
            for line in text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
            {
                *end = None;
                match line {
                    Line::Started(command @ Command { version: 1..=VERSION, .. }) => {
                        earlier.command = Some(command)
                    }
                    Line::Started(Command { version, .. }) | Line::Later { version } => {
                        let message = format!(
                            "this journal has version {version}; finish its run with a later gpublur"
                        );
                        return Err(Error::usage(message).about(run));
                    }
                    Line::Replaced { file, bytes, crc32, reframing } => {
                        let real = as_recorded(base_of(run)).join(file);
                        if let Some(reframing) = reframing {
                            earlier.reframings.insert(real.clone(), reframing);
                        }
                        earlier.replaced.entry(real).or_default().push((bytes, crc32));
                    }
                    Line::Followed(own) => {
                        let real = as_recorded(base_of(run)).join(&own.labels);
                        earlier.followed.entry(real).or_default().push(own);
                    }
                    Line::Ended { failed } => *end = Some(failed),
                }
            }
        }
        Ok(earlier)
    }

    fn has_done(&self, file: &Path) -> bool {
        let Some(records) = self.replaced.get(&as_recorded(file)) else { return false };
        File::open(file).and_then(|file| length_and_checksum(&file)).is_ok_and(|own| records.contains(&own))
    }

    /// Returns the count of failures, if all of so many shards came to their ends.
    fn failures(&self, shards: u32) -> Option<usize> {
        (0..shards).map(|index| *self.shards.get(&shard_name([index, shards]))?).sum()
    }

    /// Returns the count of failures, if the run came to its end.
    fn failures_at_end(&self) -> Option<usize> {
        let shard_count = |name: &String| name.strip_suffix(".jsonl")?.split_once("-of-")?.1.parse().ok();
        self.shards.keys().filter_map(shard_count).filter_map(|shards| self.failures(shards)).min()
    }
}

impl Resumption {
    /// Looks for journals in and above the folders of these files, which are the real paths of all the shards' inputs.
    /// Returns `None` for a lone file that no journal knows and no labels follow, since one replacement needs none.
    /// `territory` has this shard's files, and `labels` are the real paths of those that may follow them.
    pub fn survey(
        files: &[PathBuf],
        territory: Territory,
        command: Command,
        shard: [u32; 2],
        labels: &[PathBuf],
    ) -> Result<Option<Self>> {
        territory.check_free(None)?;
        let files: BTreeSet<&Path> = files.iter().map(PathBuf::as_path).collect();
        let (Some(first), Some(last)) = (files.first(), files.last()) else { return Ok(None) };
        // The journal's names must hold if the whole set is moved.
        let holds_all =
            |folder: &&Path| last.starts_with(folder) && labels.iter().all(|own| own.starts_with(folder));
        let base = first.ancestors().skip(1).find(holds_all).unwrap_or(first);
        let mut sum = crc32fast::Hasher::new_with_initial(command.settings);
        for file in &files {
            sum.update(file.strip_prefix(base).unwrap_or(file).as_os_str().as_encoded_bytes());
        }
        let name = format!("{:08x}", sum.finalize());
        // The folder that holds them all may not be ours to write in.
        let places =
            [base, first.parent().unwrap_or(base)].map(|folder| folder.join(FOLDER).join(&name)).into();
        let mut own = Self {
            command,
            places,
            shard,
            part: None,
            stale: Vec::new(),
            unfinished: Vec::new(),
            done: HashMap::new(),
            territory,
        };

        let folders: BTreeSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        for run in folders.iter().flat_map(|folder| fs::read_dir(folder.join(FOLDER))).flatten().flatten() {
            let run = run.path();
            // A journal with an extension was being removed when its run was killed.
            if run.extension().is_some() {
                own.stale.push(run);
                continue;
            }
            let earlier = Earlier::read(&run)?;
            let done: Vec<&Path> = files.iter().copied().filter(|file| earlier.has_done(file)).collect();
            let Some(theirs) = &earlier.command else { continue };
            if done.is_empty() {
                continue;
            }
            if own.command.is_same(theirs) {
                let known: HashSet<PathBuf> = files.iter().map(|file| as_recorded(file)).collect();
                let is_whole = earlier.replaced.keys().all(|file| known.contains(file) || !file.exists());
                own.part = (!is_whole).then(|| format!("{name}-{}", shard_name(shard).replace("-of-", ".")));
                for file in done {
                    let reframing = earlier.reframings.get(&as_recorded(file)).copied();
                    own.done.insert(file.into(), reframing);
                }
                own.places = vec![run];
                continue;
            }
            match earlier.failures_at_end() {
                Some(0) => own.stale.push(run),
                Some(_) => own.unfinished.push((run, done.into_iter().map(PathBuf::from).collect())),
                None => return Err(half_done(theirs, done.len(), &run)),
            }
        }
        let is_known = !own.done.is_empty() || !own.unfinished.is_empty();
        let needs_journal = files.len() > 1 || !labels.is_empty() || is_known;
        Ok(needs_journal.then_some(own))
    }

    pub fn start(&self) -> Result<Journal<'_>> {
        // Another run may remove the empty outer folder while this one makes its own, so each place gets two tries.
        let mut places = self.places.iter().flat_map(|folder| [folder; 2]);
        let folder = places.find(|folder| fs::create_dir_all(folder).is_ok()).unwrap_or(&self.places[0]);
        let claim = self.territory.claim(folder).inspect_err(|_| {
            _ = fs::remove_dir(folder);
            _ = fs::remove_dir(folder.with_file_name(""));
        })?;
        for run in &self.stale {
            remove(run);
        }
        let name = self.part.clone().unwrap_or_else(|| shard_name(self.shard));
        let file = File::options().append(true).create(true).open(folder.join(name));
        let file = file.map_err(|error| Error::io("keep a journal", &error).about(folder))?;
        let journal = Journal { run: self, folder, file, _claim: claim };
        journal.append("\n", &Line::Started(self.command.clone()))?;
        // The journal's name must reach the disk before any file's new contents do.
        for folder in folder.ancestors().take(3) {
            _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(journal)
    }
}

fn half_done(earlier: &Command, count: usize, run: &Path) -> Error {
    let what =
        if earlier.command.is_empty() { "another program".into() } else { format!("`{}`", earlier.command) };
    Error::usage(format!(
        "{what} has changed {count} of these files in place, and has not finished; run it again with all its \
         shards, or to leave it unfinished delete {}",
        run.display()
    ))
}

/// The rename ends the journal at one stroke, where removing its files one by one could leave a part.
fn remove(run: &Path) {
    let ended = run.with_extension("ended");
    _ = fs::rename(run, &ended);
    _ = fs::remove_dir_all(ended);
    _ = fs::remove_dir(run.with_file_name(""));
}

fn append(mut file: &File, before: &str, line: &Line) -> io::Result<()> {
    let text =
        format!("{before}{}\n", serde_json::to_string(line).expect("a line has only text and numbers"));
    file.write_all(text.as_bytes())?;
    file.sync_data()
}

impl Journal<'_> {
    fn append(&self, before: &str, line: &Line) -> Result<()> {
        append(&self.file, before, line)
            .map_err(|error| Error::io("keep a journal", &error).about(self.folder))
    }

    /// Records that the file at this path is about to get these contents.
    pub fn record(&self, path: &Path, contents: &File, reframing: Option<Reframing>) -> Result<()> {
        let cannot_read = |error: io::Error| Error::io("read", &error);
        let real = path.canonicalize().map_err(cannot_read)?;
        let (bytes, crc32) = length_and_checksum(contents).map_err(cannot_read)?;
        let line_for =
            |run: &Path, reframing| Line::Replaced { file: name_in(run, &real), bytes, crc32, reframing };
        // Another command's unfinished journal gets the record too. Otherwise that command, when it is run again for
        // its failures, would take this file for one that it has not done.
        for (run, _) in self.run.unfinished.iter().filter(|(_, done)| done.contains(&real)) {
            let later = File::options().append(true).create(true).open(run.join(LATER_CHANGES));
            let written = later.and_then(|file| append(&file, "\n", &line_for(run, None)));
            written.map_err(|error| Error::io("keep a journal", &error).about(run))?;
        }
        self.append("", &line_for(self.folder, reframing))
    }

    /// Records that a label file is about to get these contents, which take in the changes of these pictures.
    pub fn record_labels(&self, path: &Path, contents: &File, pictures: &[PathBuf]) -> Result<()> {
        let name = |path: &Path| path.canonicalize().map(|real| name_in(self.folder, &real));
        let line = || {
            Ok(Followed {
                labels: name(path)?,
                before: length_and_checksum(&File::open(path)?)?,
                after: length_and_checksum(contents)?,
                pictures: pictures.iter().map(|picture| name(picture)).collect::<io::Result<_>>()?,
            })
        };
        self.append("", &Line::Followed(line().map_err(|error| Error::io("read", &error))?))
    }

    /// Returns what has been done to the label files. No other shard changes one until the result is dropped.
    pub fn label_history(&self) -> Result<LabelHistory> {
        let lock = File::open(self.folder).map_err(|error| Error::io("read", &error).about(self.folder))?;
        // Some file systems have no locks. There a file that another shard changes meanwhile fails by name.
        _ = lock.lock();
        let followed = Earlier::read(self.folder)?.followed;
        Ok(LabelHistory { base: base_of(self.folder).into(), followed, _lock: lock })
    }

    /// Records that the run came to its end. The journal goes once no shard has a file left to do.
    pub fn end(&self, failed: usize) -> Result<()> {
        self.append("", &Line::Ended { failed })?;
        let whole = Earlier::read(self.folder)?;
        let is_needless =
            whole.failures(self.run.shard[1]).is_some_and(|failed| failed == 0 || whole.replaced.is_empty());
        if self.run.part.is_none() && is_needless {
            remove(self.folder);
        }
        Ok(())
    }
}

pub struct LabelHistory {
    base: PathBuf,
    followed: HashMap<PathBuf, Vec<Followed>>,
    _lock: File,
}

impl LabelHistory {
    /// Returns the real paths of the pictures whose changes a label file has taken in.
    pub fn applied(&self, labels: &Path) -> HashSet<PathBuf> {
        if self.followed.is_empty() {
            return HashSet::new();
        }
        let Ok(real) = labels.canonicalize() else { return HashSet::new() };
        let Some(records) = self.followed.get(&as_recorded(&real)) else { return HashSet::new() };
        let now = File::open(labels).and_then(|file| length_and_checksum(&file)).ok();
        // The states that the file is known to have been in.
        let states: Vec<_> = records.iter().map(|record| record.before).chain(now).collect();
        // A kill leaves the file as it was before. If someone has edited it since, neither of its states comes again.
        let took_effect = |record: &&Followed| {
            states.contains(&record.after)
                || states.iter().filter(|&&state| state == record.before).count() == 1
        };
        records
            .iter()
            .filter(took_effect)
            .flat_map(|record| &record.pictures)
            .map(|name| self.base.join(name))
            .collect()
    }
}
