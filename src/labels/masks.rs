//! Mask images: one for every input, or a folder of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::Index;
use crate::codec::convert;
use crate::codec::file_options::{DEFAULT_MAX_PIXELS, FileOptions};
use crate::codec::format::Format;
use crate::codec::input::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::ops::patch::coverage_of;
use crate::ops::region::{Lookup, Marks, Region, Subject};

const FAINT: u16 = u16::MAX / 16;

#[derive(Debug)]
struct Loaded {
    coverage: Image,
    strongest: u16,
    is_opaque: bool,
}

#[derive(Debug)]
struct Masks {
    files: Index<PathBuf>,
    /// A single file is read once.
    common: Option<Arc<Loaded>>,
}

fn load(path: &Path, max_pixels: u64) -> Result<Arc<Loaded>> {
    let mask = Input::image(path, None)?.decode(&FileOptions::new().max_pixels(max_pixels))?;
    let is_opaque = mask.channels().has_alpha() && convert::is_opaque(&mask);
    let coverage = coverage_of(&mask)?;
    Ok(Arc::new(Loaded { strongest: coverage.view().iter().copied().fold(0, u16::max), coverage, is_opaque }))
}

impl Region {
    /// Adds each file's [mask](Region::mask) from this image file, or from the one in this folder
    /// that has its relative path and stem. As for [`Region::labels`], that needs a file's name.
    ///
    /// # Errors
    /// If the file cannot be read, or the folder listed.
    pub fn mask_files(self, path: impl AsRef<Path>) -> Result<Self> {
        self.mask_files_within(path.as_ref(), DEFAULT_MAX_PIXELS)
    }

    /// A single mask is read at once, within this limit. A folder's are read within their run's.
    pub(crate) fn mask_files_within(mut self, path: &Path, max_pixels: u64) -> Result<Self> {
        self.lookups.push(Arc::new(if path.is_dir() {
            let files = Index::folder(path, |file| Format::of_path(file).map(|_| file.to_owned()));
            Masks { files: files.map_err(|error| error.about(path))?, common: None }
        } else {
            Masks { files: Index::common(path, path.to_owned()), common: Some(load(path, max_pixels)?) }
        }));
        Ok(self)
    }
}

impl Lookup for Masks {
    fn find(
        &self,
        subject: Subject,
        region: &Region,
        max_pixels: u64,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Marks>> {
        let mut marks = Vec::new();
        for path in self.files.find(subject, warnings)? {
            let name = format!("the mask {}", path.display());
            let loaded = self.common.clone().map_or_else(|| load(path, max_pixels), Ok);
            let loaded = loaded.map_err(|error| Error::new(error.kind(), format!("its mask {error}")))?;
            let opaque = || {
                format!(
                    "{name} covers everything, as its alpha is opaque; to use its grey, save it without alpha"
                )
            };
            match loaded.strongest {
                0 => {
                    return Err(Error::new(
                        ErrorKind::Unlabelled,
                        format!("{name} is empty; --unlabelled copy lets such a file through"),
                    ));
                }
                _ if loaded.is_opaque && region.invert => return Err(Error::unsupported(opaque())),
                _ if loaded.is_opaque => warnings.push(opaque()),
                1..FAINT => warnings.push(format!(
                    "{name} is nearly black all over; if it holds class numbers, make them white"
                )),
                _ => {}
            }
            marks.push(Marks::of_mask(loaded.coverage.clone(), name));
        }
        Ok(marks)
    }

    fn sources(&self, subject: Subject) -> Option<Vec<PathBuf>> {
        Some(self.files.find(subject, &mut Vec::new()).ok()?.into_iter().cloned().collect())
    }
}
