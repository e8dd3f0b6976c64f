//! Mask images: one for every input, or a folder of them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::{Index, Indexed, files_under, name_under};
use super::matching::Survey;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::codec::plain;
use crate::error::{Error, ErrorKind, Result};
use crate::image::codes::Handling;
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::message::{Setting, message};
use crate::ops::blur::Blur;
use crate::ops::overlay::Overlay;
use crate::ops::reduce::Reduce;
use crate::outcome::warning::Warning;
use crate::region::annotations::Annotations;
use crate::region::lookup::{Lookup, SourceFile, Subject};
use crate::region::parameters::Region;
use crate::region::patch::{coverage_of, levels_of};

/// The brightest colour that label palettes give a class, short of white, is below this.
const NEARLY_FULL: u16 = u16::MAX / 10 * 9;

/// What is taken from each image.
#[derive(Clone, Debug, PartialEq)]
enum Reading {
    /// Its alpha, or if it has none its grey.
    Coverage,
    /// The pixels with these palette indices or grey values.
    Classes(Vec<u16>),
    /// Its grey, as a blur's map.
    Map,
    /// All of it, as an overlay.
    Picture,
    /// Its palette indices or grey values, as they are.
    Labels,
}

struct Loaded {
    coverage: Image,
    /// The highest coverage of any pixel.
    strongest: u16,
    is_opaque: bool,
}

#[derive(Clone)]
struct Masks {
    files: Arc<Index<PathBuf>>,
    reading: Reading,
    /// A single file is read once.
    common: Option<(SourceFile, Arc<[Loaded]>)>,
    survey: Option<Arc<Survey>>,
}

impl Indexed for PathBuf {
    fn has_labels(&self) -> bool {
        true
    }
}

impl fmt::Debug for Masks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masks")
            .field("path", &self.files.origin)
            .field("reading", &self.reading)
            .finish_non_exhaustive()
    }
}

/// Returns the picture, or each page of a stack.
fn load(path: &Path, reading: &Reading, max_pixels: u64) -> Result<Arc<[Loaded]>> {
    let is_mask = !matches!(reading, Reading::Map | Reading::Picture);
    let options = FileOptions {
        keeps_indices: matches!(reading, Reading::Classes(_) | Reading::Labels),
        handling: if *reading == Reading::Labels { Handling::Moves } else { Handling::Computes },
        is_mask,
        max_pixels,
        ..FileOptions::new()
    };
    let read = || {
        let file = InputFile::image(path, None)?;
        let mut reader = file.reader(&options)?;
        if !is_mask && reader.header.frames != Some(1) {
            return Err(Error::unsupported("it has several frames, and only a mask can"));
        }
        let mut pages = Vec::new();
        let mut pixels = 0;
        while let Some(page) = reader.frame(pages.len())? {
            pixels += page.image.shape().pixels() as u64;
            if pixels > max_pixels {
                return Err(Error::new(
                    ErrorKind::TooLarge,
                    message!["its frames together are over ", Setting::MaxPixels],
                ));
            }
            pages.push(Loaded::new(page.image, reading)?);
        }
        Ok(pages.into())
    };
    read().map_err(|error| error.about(path))
}

impl Loaded {
    fn new(mut mask: Image, reading: &Reading) -> Result<Self> {
        if *reading == Reading::Picture {
            mask = plain::as_it_looks(&mask, false)?;
        }
        if matches!(reading, Reading::Picture | Reading::Labels) {
            return Ok(Self { coverage: mask, strongest: u16::MAX, is_opaque: false });
        }
        let is_opaque =
            *reading == Reading::Coverage && mask.channels().has_alpha() && convert::is_opaque(&mask);
        let coverage = match reading {
            Reading::Coverage => coverage_of(&mask)?,
            Reading::Classes(classes) => of_classes(&mask, classes)?,
            Reading::Map | Reading::Picture | Reading::Labels => levels_of(&mask, false)?,
        };
        Ok(Self { strongest: coverage.data().iter().copied().fold(0, u16::max), coverage, is_opaque })
    }

    fn annotations(&self, name: &str) -> Annotations {
        let mut annotations = Annotations::of_mask(self.coverage.clone(), name.into());
        if self.strongest == 0 {
            annotations.mask = None;
        }
        annotations
    }
}

fn of_classes(mask: &Image, classes: &[u16]) -> Result<Image> {
    let shape = mask.shape();
    let count = mask.channels().count();
    if shape.channels.has_colour() && convert::any_pixel(mask, |pixel| pixel[..3] != [pixel[0]; 3]) {
        return Err(Error::unsupported(message![
            Setting::Class,
            " needs grey values, or the palette of a PNG or a TIFF, and this has colours"
        ]));
    }
    Image::filled(Shape { channels: Channels::Grey, depth: Depth::U16, ..shape }, |coverage: &mut [u16]| {
        let mut values = vec![0.0; shape.row_samples()];
        for (y, row) in coverage.chunks_mut(shape.width).enumerate() {
            with_sample!(shape.depth, T => T::widen(mask.row(y), &mut values));
            for (own, &value) in row.iter_mut().zip(values.iter().step_by(count)) {
                *own = if classes.iter().any(|&class| f32::from(class) == value) { u16::MAX } else { 0 };
            }
        }
        Ok(())
    })
}

impl Region {
    /// Adds each file's [mask](Region::mask) from this image file, or from the one in this folder
    /// that has its relative path and stem. As for [`Region::labels`], that needs a file's name.
    ///
    /// # Errors
    /// If the file cannot be read, or the folder listed.
    pub fn mask_files(self, path: impl AsRef<Path>) -> Result<Self> {
        self.mask_files_within(path.as_ref(), Vec::new(), FileOptions::DEFAULT_MAX_PIXELS)
    }

    /// Does the same within a pixel limit. With `classes`, the mask is the pixels that have those palette indices or
    /// grey values.
    ///
    /// # Errors
    /// As for [`Region::mask_files`].
    pub fn mask_files_within(self, path: &Path, classes: Vec<u16>, max_pixels: u64) -> Result<Self> {
        let reading = if classes.is_empty() { Reading::Coverage } else { Reading::Classes(classes) };
        self.with_files(path, reading, max_pixels)
    }

    /// A single mask is read at once, within this limit. A folder's are read within their run's.
    fn with_files(mut self, path: &Path, reading: Reading, max_pixels: u64) -> Result<Self> {
        let mut files = Index::new(path, false);
        let mut common = None;
        if path.is_dir() {
            let all = files_under(path).map_err(|error| error.about(path))?;
            for file in all.into_iter().filter(|file| Format::of_path(file).is_some()) {
                files.add(Some(&name_under(path, &file)), file)?;
            }
        } else {
            files.add(None, path.to_owned())?;
            common = Some((SourceFile::now(path), load(path, &reading, max_pixels)?));
        }
        files.sort();
        self.lookups.push(Arc::new(Masks { files: Arc::new(files), reading, common, survey: None }));
        Ok(self)
    }
}

impl Blur {
    /// Takes each file's [map](Blur::map) from this image file, or from the one in this folder that
    /// has its relative path and stem. That needs a file's name, as [`Region::labels`] does.
    ///
    /// # Errors
    /// If the file cannot be read or the folder listed, and as for [`Blur::ramp`].
    pub fn map_files(self, path: impl AsRef<Path>) -> Result<Self> {
        self.map_files_within(path.as_ref(), false, FileOptions::DEFAULT_MAX_PIXELS)
    }

    /// Does the same within a pixel limit. If it `copies_unlabelled`, a file with no map stays as it is.
    ///
    /// # Errors
    /// As for [`Blur::map_files`].
    pub fn map_files_within(self, path: &Path, copies_unlabelled: bool, max_pixels: u64) -> Result<Self> {
        let region = Region::new().copy_unlabelled(copies_unlabelled);
        self.with_map(region.with_files(path, Reading::Map, max_pixels)?)
    }
}

impl Overlay {
    /// Takes each file's overlay from this image file, which is decoded once, or from the one in this folder that has
    /// its relative path and stem. If it `copies_unlabelled`, a file that has none there stays as it is.
    ///
    /// # Errors
    /// If the file cannot be read or is over the pixel limit, or the folder cannot be listed.
    pub fn of_files(path: &Path, copies_unlabelled: bool, max_pixels: u64) -> Result<Self> {
        let region = Region::new().copy_unlabelled(copies_unlabelled);
        Ok(Self::of_region(region.with_files(path, Reading::Picture, max_pixels)?))
    }
}

impl Reduce {
    /// Takes each file's [labels](Reduce::per_label) from this image file, or from the one in this folder that has its
    /// relative path and stem. If it `copies_unlabelled`, a file that has none there has no entries.
    ///
    /// # Errors
    /// If the file cannot be read or is over the pixel limit, or the folder cannot be listed.
    pub fn per_label_of_files(self, path: &Path, copies_unlabelled: bool, max_pixels: u64) -> Result<Self> {
        let region = Region::new().copy_unlabelled(copies_unlabelled);
        let labels = region.with_files(path, Reading::Labels, max_pixels)?;
        Ok(Self { per_class: true, labels: Some(labels), ..self })
    }
}

impl Lookup for Masks {
    fn find(
        &self,
        subject: Subject,
        is_inverted: bool,
        max_pixels: u64,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Annotations>> {
        let mut annotations = Vec::new();
        let kind = match self.reading {
            Reading::Map => "map",
            Reading::Picture => "overlay",
            _ => "mask",
        };
        for path in self.files.find(subject, self.survey.as_deref(), warnings)? {
            let name = format!("the {kind} {}", path.display());
            let loaded = match &self.common {
                Some((_, pages)) => Ok(pages.clone()),
                None => load(path, &self.reading, max_pixels),
            };
            let loaded = loaded.map_err(|error| {
                Error::new(error.kind(), message![format!("its {kind} "), error.message()])
            })?;
            if self.reading == Reading::Map {
                annotations.push(Annotations::of_mask(loaded[0].coverage.clone(), name));
                continue;
            }
            let opaque = || Warning::OpaqueMask { name: name.clone() };
            let is_opaque = loaded.iter().all(|page| page.is_opaque);
            match loaded.iter().map(|page| page.strongest).fold(0, u16::max) {
                // The image has nothing of these classes.
                0 if self.reading != Reading::Coverage => {}
                0 => {
                    return Err(Error::new(
                        ErrorKind::Unlabelled,
                        message![
                            format!("{name} is empty; "),
                            Setting::CopyUnlabelled,
                            " lets such a file through"
                        ],
                    ));
                }
                _ if is_opaque && is_inverted => return Err(Error::unsupported(opaque().message())),
                _ if is_opaque => warnings.push(opaque()),
                1..NEARLY_FULL => warnings.push(Warning::FaintMask { name: name.clone() }),
                _ => {}
            }
            let is_stack = loaded.len() > 1;
            for (index, page) in loaded.iter().enumerate() {
                annotations.push(Annotations {
                    frame: is_stack.then_some(index),
                    stack_length: is_stack.then_some(loaded.len()),
                    ..page.annotations(&name)
                });
            }
        }
        Ok(annotations)
    }

    fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>> {
        if let Some((source, _)) = &self.common {
            return Some(vec![source.clone()]);
        }
        let own = self.files.find(subject, self.survey.as_deref(), &mut Vec::new()).ok()?;
        Some(own.into_iter().map(|path| SourceFile::now(path)).collect())
    }

    fn files(&self) -> Vec<&Path> {
        (0..self.files.len())
            .map(|place| self.files.value(place))
            .chain(&self.files.common)
            .map(PathBuf::as_path)
            .collect()
    }

    fn for_batch(&self, subjects: &[Subject]) -> Result<(Arc<dyn Lookup>, Vec<String>)> {
        let survey = Arc::new(self.files.survey(subjects));
        Ok((Arc::new(Self { survey: Some(survey.clone()), ..self.clone() }), survey.unmatched.clone()))
    }

    fn check_lookalikes(&self, subject: Subject) -> Result<()> {
        self.files.check_lookalikes(subject, self.survey.as_deref())
    }
}
