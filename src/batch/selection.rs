//! Decides what becomes of each file, before any is touched.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::atomic;
use super::find::{Finds, Found};
use super::worklist::{FileReport, Status, Worklist};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::is_standard_stream;
use crate::error::{Error, Result};
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;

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
        }
    }

    /// Writes into this folder: a file under its own name, a folder's images as they lie in it.
    #[must_use]
    pub fn out_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::Folder(folder.into()), ..self }
    }

    /// Replaces each input.
    #[must_use]
    pub fn in_place(self) -> Self {
        Self { destination: Destination::InPlace, ..self }
    }

    /// Sets how the files are read and written.
    #[must_use]
    pub fn options(self, options: FileOptions) -> Self {
        Self { options, ..self }
    }

    /// Skips each file whose output is no older than it, its labels and its mask are.
    #[must_use]
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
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
    /// If two inputs share an output, or an output would replace an input without [`Batch::in_place`].
    pub fn plan(&self, pipeline: &Pipeline) -> Result<Worklist> {
        let real_folder = self.check_destination()?;
        let mut finds = Finds::default();
        self.inputs.iter().for_each(|input| finds.add(input, real_folder.as_deref()));
        let outputs: Vec<Option<PathBuf>> = finds.files.iter().map(|found| self.output_of(found)).collect();
        // Over every shard, or two machines could each write their half of a collision.
        self.check_collisions(&finds.files, &outputs)?;

        let own = finds
            .files
            .into_iter()
            .zip(outputs)
            .filter(|(found, _)| share_of(&found.relative, self.shard[1]) == self.shard[0]);
        let files = own.map(|(Found { path: input, relative, error }, output)| {
            let status = match (error, &output) {
                (Some(error), _) => Status::Failed(error),
                (None, Some(output))
                    if self.resume
                        && is_up_to_date(Subject { path: &input, relative: &relative }, output, pipeline) =>
                {
                    Status::UpToDate
                }
                (None, Some(output)) if self.options.no_clobber && atomic::would_clobber(output) => {
                    Status::Kept
                }
                _ => Status::Pending,
            };
            FileReport { input, output, status, relative }
        });
        Ok(Worklist {
            files: files.collect(),
            skipped: finds.skipped,
            pipeline: pipeline.clone(),
            options: self.options.clone(),
        })
    }

    /// Returns the output folder's real path, if it exists.
    fn check_destination(&self) -> Result<Option<PathBuf>> {
        let folder = match &self.destination {
            Destination::Nowhere if self.resume => {
                return Err(Error::usage("--resume needs outputs to look at"));
            }
            Destination::Nowhere => return Ok(None),
            _ if self.inputs.iter().any(|input| is_standard_stream(input)) => {
                return Err(Error::usage(
                    "standard input has no name to write it under; give it an OUT of its own",
                ));
            }
            Destination::InPlace if self.resume => {
                return Err(Error::usage(
                    "--resume cannot be used with --in-place: a done file looks like any other",
                ));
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
            return Err(
                Error::usage("it is both input and output; --in-place replaces the files").about(folder)
            );
        }
        Ok(real)
    }

    fn output_of(&self, found: &Found) -> Option<PathBuf> {
        let mut output = match &self.destination {
            Destination::Nowhere => return None,
            Destination::InPlace => return Some(found.path.clone()),
            Destination::Folder(folder) => folder.join(&found.relative),
        };
        match (self.options.format, Format::of_path(&output)) {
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
                Err(Error::usage("an output would replace this input; use --in-place, or another folder")
                    .about(&found.path))
            }),
            _ => Ok(()),
        }
    }
}

fn is_up_to_date(input: Subject, output: &Path, pipeline: &Pipeline) -> bool {
    let written = fs::metadata(output).ok().filter(|file| file.is_file() && file.len() > 0);
    let Some(written) = written.and_then(|file| file.modified().ok()) else { return false };
    let is_older = |source: PathBuf| {
        fs::metadata(source).and_then(|file| file.modified()).is_ok_and(|time| time <= written)
    };
    is_older(input.path.to_owned())
        && pipeline.sources(input).is_some_and(|sources| sources.into_iter().all(is_older))
}

/// Running shards rely on this never changing.
fn share_of(relative: &Path, count: u32) -> u32 {
    let names: Vec<&[u8]> = relative.iter().map(|name| name.as_encoded_bytes()).collect();
    // The multiplication breaks up the patterns that a CRC keeps between numbered names.
    let mixed = crc32fast::hash(&names.join(&b'/')).wrapping_mul(0x9e37_79b1);
    ((u64::from(mixed) * u64::from(count)) >> 32) as u32
}
