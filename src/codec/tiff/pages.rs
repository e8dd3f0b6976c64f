//! Finds the pages of a TIFF, and the masks and overviews that belong to each.

use super::description;
use super::directory::{Directory, TiffFile};
use super::page::{Companions, Overviews, Page};
use super::tags::{self, MASK, REDUCED};
use crate::codec::common::parts::Parts;
use crate::codec::failure::{CAMERA_RAW, refusal, truncated};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, guarded};
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::window::Window;

pub struct Pages<'a> {
    file: TiffFile<'a>,
    /// Each page has the offset of its directory, and its mask and overviews.
    all: Vec<(u64, Companions)>,
    has_reduced_copies: bool,
}

fn subfile_type(directory: &Directory) -> Result<u64> {
    let is_reduced_the_old_way = directory.number(tags::SUBFILE_TYPE)? == Some(2);
    let kind = directory.number(tags::NEW_SUBFILE_TYPE)?.unwrap_or(0) & (REDUCED | MASK);
    Ok(if is_reduced_the_old_way { kind | REDUCED } else { kind })
}

/// A raw file's first directory is a preview, which must not be taken for the photo.
fn is_camera_raw(first: &Directory) -> Result<bool> {
    const SENSOR_DATA: [u64; 2] = [32803, 34892];
    Ok(first.has(tags::DNG_VERSION)
        || (subfile_type(first)? != 0 && first.has(tags::SUBDIRECTORIES))
        || first.number(tags::PHOTOMETRIC)?.is_some_and(|kind| SENSOR_DATA.contains(&kind)))
}

fn overviews_down_to(smallest: &Directory, are_subdirectories: bool) -> Option<Overviews> {
    let side = |tag| smallest.number(tag).ok()?;
    Some(Overviews { least_side: side(tags::WIDTH)?.max(side(tags::HEIGHT)?) as usize, are_subdirectories })
}

impl<'a> Pages<'a> {
    pub fn find(parts: Parts<'a>) -> Result<Self> {
        let file = TiffFile::new(parts)?;
        let mut pages = Self { file, all: Vec::new(), has_reduced_copies: false };
        let mut first = None;
        file.each_directory(|offset, directory| {
            if first.is_none() {
                first = Some(offset);
                if is_camera_raw(directory)? {
                    return Err(refusal(CAMERA_RAW));
                }
            }
            let kind = subfile_type(directory)?;
            pages.has_reduced_copies |= directory.has(tags::SUBDIRECTORIES) || kind & REDUCED != 0;
            match (kind, pages.all.last_mut()) {
                (0, _) => {
                    let levels = directory.numbers(tags::SUBDIRECTORIES).unwrap_or_default();
                    let smallest = levels.last().and_then(|&offset| file.directory(offset).ok());
                    let overviews = smallest.and_then(|smallest| overviews_down_to(&smallest, true));
                    let is_slice = match pages.all.first() {
                        Some((_, first)) => first.is_slice,
                        None => {
                            description::is_of_stack(&directory.text(tags::DESCRIPTION).unwrap_or_default())
                        }
                    };
                    pages.all.push((offset, Companions { mask: None, overviews, is_slice }));
                }
                (MASK, Some((_, companions))) => companions.mask = Some(offset),
                (REDUCED, Some((_, companions))) => {
                    companions.overviews = overviews_down_to(directory, false)
                }
                _ => {}
            }
            Ok(())
        })?;
        if pages.all.is_empty() {
            pages.all.push((first.ok_or_else(|| truncated(Format::Tiff))?, Companions::default()));
            pages.has_reduced_copies = false;
        }
        Ok(pages)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Reads a page's header. It is not held to the pixel limit, since it may be read in windows.
    pub fn page(&self, index: usize, options: &FileOptions) -> Result<Page<'a>> {
        let (offset, companions) = self.all[index];
        let open = || Page::new(self.file.directory(offset)?, companions, self.len(), options);
        let mut page = guarded(Format::Tiff, open)?;
        if self.has_reduced_copies {
            page.metadata.left_out.insert(0, Loss::Pyramid);
        }
        Ok(page)
    }

    /// Returns the first page that the options ask for, and the header of a source that starts with it.
    pub fn first(&self, options: &FileOptions) -> Result<(Page<'a>, Header)> {
        let page = self.page(options.frame.filter(|&frame| frame < self.len()).unwrap_or(0), options)?;
        let header = Header {
            shape: page.orientation.displayed(page.shape),
            frames: Some(self.len()),
            scratch_bytes: page.scratch_bytes(),
        };
        Ok((page, header))
    }
}

pub fn open<'a>(parts: Parts<'a>, options: &'a FileOptions) -> Result<Reader<'a>> {
    let pages = Pages::find(parts)?;
    let (first, header) = pages.first(options)?;
    first.check_limit(options.max_pixels)?;
    let read = move |index: usize| {
        let page = pages.page(index, options)?;
        page.check_limit(options.max_pixels)?;
        page.read(Window::whole(page.shape)).map(Some)
    };
    Ok(Reader::new(Format::Tiff, header, read).turned(first.orientation))
}
