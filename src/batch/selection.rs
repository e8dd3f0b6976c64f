//! Decides what becomes of each file, before any is touched.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::atomic;
use super::claim::Territory;
use super::find::{Finds, Found};
use super::journal::{self, Command, Resumption};
use super::other_files::OtherFile;
use super::protection::Protected;
use super::receipt::{self, Ingredients, Recipe};
use super::report::{FileReport, Status};
use super::worklist::Worklist;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::{InputFile, is_standard_stream};
use crate::error::{Error, Result};
use crate::message::{Setting, message};
use crate::region::lookup::{SourceFile, Subject};
use crate::run::pipeline::Pipeline;

#[derive(Clone, Debug)]
enum Destination {
    Nowhere,
    Folder(PathBuf),
    InPlace,
}

/// Many files and folders for one pipeline. With no destination set, they are only measured.
///
/// ```
/// use std::ops::ControlFlow;
/// use gpublur::{Batch, Blur, Device, Engine, Pipeline, Status};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let blurred = scratch.path().join("blurred");
/// let pipeline = Pipeline::new().then(Blur::gaussian(3.0)?);
/// let work = Batch::new(["samples"]).out_dir(&blurred).plan(&pipeline)?;
/// let (mut seen, total) = (0, work.files().len());
/// work.run(&Engine::new(Device::Auto), |file| {
///     seen += 1;
///     match file.status {
///         Status::Failed(error) => eprintln!("{error}"),
///         _ => println!("{seen} of {total}: {}", file.input.display()),
///     }
///     ControlFlow::Continue(())
/// })?;
/// assert!(blurred.join("dandelions.jpg").exists());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Batch {
    inputs: Vec<PathBuf>,
    destination: Destination,
    options: FileOptions,
    resume: bool,
    shard: [u32; 2],
    takes_videos: bool,
    copies_other_files: bool,
    /// The command line that an interrupted run's journal names.
    command: String,
}

impl Batch {
    /// Takes these files, and the images under these folders. Hidden entries and links to folders are skipped.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let inputs = inputs.into_iter().map(Into::into).collect();
        Self {
            inputs,
            destination: Destination::Nowhere,
            options: FileOptions::new(),
            resume: false,
            shard: [0, 1],
            takes_videos: false,
            copies_other_files: false,
            command: String::new(),
        }
    }

    /// Writes into this folder: a file under its own name, a folder's images as they lie in it.
    #[must_use]
    pub fn out_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::Folder(folder.into()), ..self }
    }

    /// Replaces each input. A journal in a hidden folder lets the same batch finish a run that was
    /// interrupted, with each file changed exactly once.
    #[must_use]
    pub fn in_place(self) -> Self {
        Self { destination: Destination::InPlace, ..self }
    }

    /// Sets how the files are read and written.
    #[must_use]
    pub fn options(self, options: FileOptions) -> Self {
        Self { options, ..self }
    }

    /// Skips each file whose output this pipeline and these options made, from the same input, labels and masks.
    #[must_use]
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Also takes the videos under the folders, which are skipped by default.
    #[must_use]
    pub fn videos(self, takes_videos: bool) -> Self {
        Self { takes_videos, ..self }
    }

    /// Also lists the folders' labels and sidecars in [`Worklist::copies`].
    #[must_use]
    pub fn copy_other_files(self, copies_other_files: bool) -> Self {
        Self { copies_other_files, ..self }
    }

    /// Names the run in its journal. Any later release finishes an interrupted run of the same name.
    #[must_use]
    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: command.into(), ..self }
    }

    /// Takes share `index`, from 0, of `count`. A file's share depends on its relative path alone,
    /// and is the same on every machine and in every release.
    ///
    /// # Errors
    /// If `index` is not below `count`.
    pub fn shard(self, index: u32, count: u32) -> Result<Self> {
        if index >= count {
            return Err(Error::usage(format!("there is no shard {index} of {count}; they count from 0")));
        }
        Ok(Self { shard: [index, count], ..self })
    }

    /// Finds the files and their outputs. Nothing is written.
    ///
    /// # Errors
    /// If two inputs share an output, an output would replace a label, a mask or (without
    /// [`Batch::in_place`]) an input, or another pipeline has left these files half done.
    pub fn plan(&self, pipeline: &Pipeline) -> Result<Worklist> {
        let mut finds = Finds {
            takes_videos: self.takes_videos,
            avoided: self.check_destination()?,
            image_folders: pipeline.image_folders(),
            ..Finds::default()
        };
        self.inputs.iter().for_each(|input| finds.add(input));
        // These come before the journals are read, so that no change falls between the two.
        let is_in_place = matches!(self.destination, Destination::InPlace);
        let originals: Vec<Option<SourceFile>> = finds
            .files
            .iter()
            .map(|found| (is_in_place && self.is_own(found)).then(|| SourceFile::now(&found.path)))
            .collect();
        let outputs: Vec<Option<PathBuf>> = finds.files.iter().map(|found| self.output_of(found)).collect();
        // Over every shard, or two machines could each write their half of a collision.
        self.check_collisions(&finds.files, &outputs)?;
        let copies = self.copies(std::mem::take(&mut finds.others), &outputs);
        let protected = Protected::of(pipeline);
        outputs
            .iter()
            .flatten()
            .chain(copies.iter().map(|copy| &copy.to))
            .try_for_each(|output| protected.check(output))?;
        let settings = format!("{pipeline:?} {:?}", self.options.bearing_on_contents());
        let resumption = self.resumption(&finds.files, &settings)?;
        let settings = Recipe::of(settings);
        let subjects = finds.files.iter().map(Found::subject).collect::<Vec<_>>();
        let mut pipeline = pipeline.clone();
        let unmatched = pipeline.prepare_for_batch(&subjects)?;
        let is_empty = finds.files.is_empty();

        let is_done = |input: &Path| {
            let done = resumption.as_ref().map(|own| &own.done).filter(|done| !done.is_empty());
            done.is_some_and(|done| input.canonicalize().is_ok_and(|real| done.contains(&real)))
        };
        let own =
            finds.files.into_iter().zip(outputs).zip(originals).filter(|((found, _), _)| self.is_own(found));
        let files = own.map(|((found, output), original)| {
            let settings = Recipe::of((settings, found.root, &found.relative));
            let status = match (&found.error, &output) {
                (Some(error), _) => Status::Failed(error.clone()),
                (None, Some(output))
                    if is_done(output)
                        || self.resume && is_up_to_date(found.subject(), output, &pipeline, settings) =>
                {
                    Status::UpToDate
                }
                (None, Some(output)) if self.options.no_clobber && atomic::would_clobber(output) => {
                    Status::Kept
                }
                _ => Status::Pending,
            };
            FileReport { input: found.path, output, status, relative: found.relative, settings, original }
        });
        let files = files.collect();
        let options = self.options.clone();
        Ok(Worklist {
            files,
            skipped: finds.skipped - copies.len(),
            skipped_videos: finds.skipped_videos,
            found_nothing: is_empty,
            unmatched,
            copies,
            resumption,
            pipeline,
            options,
        })
    }

    fn is_own(&self, found: &Found) -> bool {
        share_of(&found.relative, self.shard[1]) == self.shard[0]
    }

    /// Returns each of this shard's other files that is to be copied. An image's output comes first.
    fn copies(&self, others: Vec<Found>, outputs: &[Option<PathBuf>]) -> Vec<OtherFile> {
        let (Destination::Folder(folder), true) = (&self.destination, self.copies_other_files) else {
            return Vec::new();
        };
        let mut taken: HashSet<PathBuf> = outputs.iter().flatten().cloned().collect();
        let placed = others.into_iter().filter(|found| self.is_own(found)).map(|found| OtherFile {
            from: found.path,
            to: folder.join(&found.relative),
            relative: found.relative,
        });
        placed
            .filter(|OtherFile { to, .. }| {
                taken.insert(to.clone()) && !(self.options.no_clobber && atomic::would_clobber(to))
            })
            .collect()
    }

    fn resumption(&self, files: &[Found], settings: &str) -> Result<Option<Resumption>> {
        if !matches!(self.destination, Destination::InPlace) {
            return Ok(None);
        }
        let (is_own, real): (Vec<bool>, Vec<PathBuf>) = files
            .iter()
            .filter_map(|found| Some((self.is_own(found), found.path.canonicalize().ok()?)))
            .unzip();
        let own = real.iter().zip(is_own).filter(|&(_, is_own)| is_own).map(|(path, _)| path.as_path());
        Resumption::survey(
            &real,
            Territory::new(own, journal::FOLDER),
            Command::new(self.command.clone(), settings),
            self.shard,
        )
    }

    /// Returns the output folder's real path, if it exists.
    fn check_destination(&self) -> Result<Option<PathBuf>> {
        let folder = match &self.destination {
            Destination::Nowhere if self.resume => {
                return Err(Error::usage(message![Setting::Resume, " needs outputs to look at"]));
            }
            Destination::Nowhere => return Ok(None),
            _ if self.inputs.iter().any(|input| is_standard_stream(input)) => {
                return Err(Error::usage(
                    "standard input has no name to write it under; give it an OUT of its own",
                ));
            }
            Destination::InPlace if self.resume => {
                return Err(Error::usage(message![
                    Setting::Resume,
                    " cannot be used with ",
                    Setting::InPlace,
                    ": the same command finishes an interrupted run by itself"
                ]));
            }
            Destination::InPlace => return Ok(None),
            Destination::Folder(folder) => folder,
        };
        if is_standard_stream(folder) || (folder.exists() && !folder.is_dir()) {
            return Err(Error::usage("not a folder; several images need a folder to go to").about(folder));
        }
        let real = folder.canonicalize().ok();
        if real.is_some()
            && self.inputs.iter().any(|input| input.is_dir() && input.canonicalize().ok() == real)
        {
            return Err(Error::usage(message![
                "it is both input and output; ",
                Setting::InPlace,
                " replaces the files"
            ])
            .about(folder));
        }
        Ok(real)
    }

    fn output_of(&self, found: &Found) -> Option<PathBuf> {
        let mut output = match &self.destination {
            Destination::Nowhere => return None,
            Destination::InPlace => return Some(found.path.clone()),
            Destination::Folder(folder) => folder.join(&found.relative),
        };
        let is_read_only = |format: &Format| format.writer().is_err();
        let usual = || {
            let input = InputFile::image(&found.path, None)
                .ok()
                .filter(|input| input.format.as_ref().is_some_and(is_read_only))?;
            Some(input.usual_format(&self.options))
        };
        // Only a name that gpublur cannot write is worth opening the file for.
        let named = Format::of_path(&output);
        match (self.options.format.or_else(|| named.as_ref().is_none_or(is_read_only).then(usual)?), named) {
            (Some(format), Some(named)) if format != named => _ = output.set_extension(format.extension()),
            (Some(format), None) => output.as_mut_os_string().push(format!(".{}", format.extension())),
            _ => {}
        }
        Some(output)
    }

    fn check_collisions(&self, files: &[Found], outputs: &[Option<PathBuf>]) -> Result<()> {
        // By real paths where the files exist, since links give one file many names.
        let mut writers: HashMap<PathBuf, &Path> = HashMap::new();
        let mut any_exists = false;
        for (found, output) in files.iter().zip(outputs) {
            let Some(output) = output else { continue };
            let real = output.exists().then(|| output.canonicalize().ok()).flatten();
            any_exists |= real.is_some();
            if let Some(other) = writers.insert(real.unwrap_or_else(|| output.clone()), &found.path) {
                let message = format!(
                    "both {} and {} would be written here; nothing was done",
                    other.display(),
                    found.path.display()
                );
                return Err(Error::usage(message).about(output));
            }
        }
        let is_written =
            |found: &&Found| found.path.canonicalize().is_ok_and(|real| writers.contains_key(&real));
        match self.destination {
            Destination::Folder(_) if any_exists => files.iter().find(is_written).map_or(Ok(()), |found| {
                Err(Error::usage(message![
                    "an output would replace this input; use ",
                    Setting::InPlace,
                    ", or another folder"
                ])
                .about(&found.path))
            }),
            _ => Ok(()),
        }
    }
}

fn is_up_to_date(input: Subject, output: &Path, pipeline: &Pipeline, settings: Recipe) -> bool {
    let Some(made_from) = receipt::read(output).filter(|&recipe| recipe != Recipe::UNKNOWN) else {
        return false;
    };
    made_from == Ingredients::now(input, pipeline).recipe(settings)
}

/// Running shards rely on this never changing.
fn share_of(relative: &Path, count: u32) -> u32 {
    let names: Vec<&[u8]> = relative.iter().map(|name| name.as_encoded_bytes()).collect();
    // The multiplication breaks up the patterns that a CRC keeps between numbered names.
    let mixed = crc32fast::hash(&names.join(&b'/')).wrapping_mul(0x9e37_79b1);
    ((u64::from(mixed) * u64::from(count)) >> 32) as u32
}
