//! What a batch is asked to do.

use std::path::{Path, PathBuf};

use super::data_set::SetOptions;
use super::pattern::Pattern;
use crate::codec::file_options::FileOptions;
use crate::error::{Error, Result};
use crate::region::annotations::Coordinates;

#[derive(Clone, Debug)]
pub(super) enum Destination {
    Nowhere,
    Folder(PathBuf),
    Pattern(Pattern),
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
/// let total = work.files().len();
/// let mut seen = 0;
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
    pub(super) inputs: Vec<PathBuf>,
    pub(super) destination: Destination,
    pub(super) options: FileOptions,
    pub(super) resume: bool,
    pub(super) shard: [u32; 2],
    pub(super) takes_videos: bool,
    pub(super) copies_other_files: bool,
    pub(super) set: SetOptions,
    /// The command line that an interrupted run's journal names.
    pub(super) command: String,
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
            set: SetOptions::default(),
            command: String::new(),
        }
    }

    /// Writes into this folder: a file under its own name, a folder's images as they lie in it.
    #[must_use]
    pub fn out_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::Folder(folder.into()), ..self }
    }

    /// Writes each file under this name, in which `{dir}` is its folder under the input folder, `{stem}` and `{ext}`
    /// are the parts of its own name, and `{width}` and `{height}` are the result's.
    ///
    /// # Errors
    /// If the name has other places, or no extension.
    pub fn out_pattern(self, pattern: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { destination: Destination::Pattern(Pattern::new(pattern.as_ref())?), ..self })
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

    /// Also copies the folders' labels and sidecars. Labels follow their pictures, as they always do in place.
    #[must_use]
    pub fn copy_other_files(self, copies_other_files: bool) -> Self {
        Self { copies_other_files, ..self }
    }

    /// Takes the images under this folder for class masks. Each follows its photo's geometry and nothing else, by the
    /// nearest pixel. The folder may be named from an input folder. Pascal VOC's masks count without this.
    #[must_use]
    pub fn class_masks(mut self, folder: impl Into<PathBuf>) -> Self {
        self.set.mask_folders.push(folder.into());
        self
    }

    /// Sets the class that a mask's padding gets; 255 by default.
    #[must_use]
    pub fn ignore_index(mut self, class: u16) -> Self {
        self.set.ignore_index = class;
        self
    }

    /// Says which pixels of a rotated photo its labels and class masks were made on, where their sizes do not tell.
    #[must_use]
    pub fn coordinates(mut self, coordinates: Coordinates) -> Self {
        self.set.coordinates = coordinates;
        self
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
}
