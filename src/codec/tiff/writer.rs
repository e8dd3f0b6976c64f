//! Lays out a file. Each page's directories come before its chunks, so that no write has to go back.

use std::io::{self, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use super::encode;
use super::encode_tags::directories;
use super::fields::{Fields, Form, chained};
use super::grid::Grid;
use super::storage::{Coded, Storage};
use crate::codec::interface::SeekWrite;
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::image::window::Window;
use crate::sequence::Sequence;

/// A coded page, and the metadata that it is written with.
pub struct CodedPage {
    pub coded: Coded,
    pub metadata: Arc<Metadata>,
}

impl CodedPage {
    pub fn of(image: &Image) -> Self {
        Self::in_chunks(image, None)
    }

    pub fn in_chunks(image: &Image, chunk: Option<[usize; 2]>) -> Self {
        let storage = Storage::new(image.shape(), image.bands.len(), &image.metadata().raster, chunk);
        Self { coded: encode::code(image, storage), metadata: image.metadata().clone() }
    }
}

/// Returns the form for so many pages like this one. If their number is not known, it is BigTIFF.
pub fn form_for(storage: Storage, metadata: &Metadata, pages: Option<usize>) -> io::Result<Form> {
    let tag_bytes = chained(&directories(storage, metadata), Form::Big, 0, 0)?.len() as u64;
    // A stack's long description stands on its first page alone.
    let described = metadata.raster.stack.as_ref().map_or(0, |stack| stack.description.len() as u64);
    let page_bytes = storage.most_bytes().saturating_add(tag_bytes - described);
    Ok(Form::for_file_of(
        page_bytes.saturating_mul(pages.unwrap_or(usize::MAX) as u64).saturating_add(described),
    ))
}

pub struct TiffWriter<Out> {
    out: Out,
    form: Form,
    position: u64,
}

impl<Out: Write> TiffWriter<Out> {
    /// The text lies between the file's head and its first directory.
    pub fn new(mut out: Out, form: Form, text: &str) -> io::Result<Self> {
        let head = form.head(text)?;
        out.write_all(&head)?;
        Ok(Self { out, form, position: head.len() as u64 })
    }

    /// Returns where the chunks start that follow these directories.
    pub(super) fn end_of(&self, directories: &[Fields]) -> io::Result<u64> {
        Ok(self.position + chained(directories, self.form, 0, 0)?.len() as u64)
    }

    /// Writes the directories of a page whose chunks will end at this offset.
    pub(super) fn write_directories(
        &mut self,
        directories: &[Fields],
        end: u64,
        is_last: bool,
    ) -> io::Result<()> {
        let next = if is_last { 0 } else { end.next_multiple_of(2) };
        self.write(&chained(directories, self.form, self.position, next)?).map(drop)
    }

    /// Returns where the bytes lie.
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        self.out.write_all(bytes)?;
        self.position += bytes.len() as u64;
        Ok(self.position - bytes.len() as u64..self.position)
    }

    /// A directory starts at an even offset.
    pub(super) fn end_page(&mut self) -> io::Result<()> {
        self.write(&[0][..(self.position % 2) as usize]).map(drop)
    }

    fn write_page(&mut self, page: &CodedPage, is_last: bool) -> io::Result<()> {
        let planes = [&page.coded.pixels, &page.coded.mask];
        let mut directories = directories(page.coded.storage, &page.metadata);
        let mut end = self.end_of(&directories)?;
        for (fields, plane) in directories.iter_mut().zip(planes) {
            let mut extents = Vec::new();
            for chunk in plane.chunks() {
                extents.push(end..end + chunk.len() as u64);
                end += chunk.len() as u64;
            }
            fields.set_chunks(&extents);
        }
        self.write_directories(&directories, end, is_last)?;
        for chunk in planes.iter().flat_map(|plane| plane.chunks()) {
            self.write(chunk)?;
        }
        self.end_page()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub fn write_pages(first: CodedPage, rest: &mut Sequence<CodedPage>, out: &mut dyn Write) -> io::Result<()> {
    let count = rest.remaining().map(|rest| rest + 1);
    let form = form_for(first.coded.storage, &first.metadata, count)?;
    let mut writer = TiffWriter::new(out, form, "")?;
    let mut page = first;
    while let Some(next) = rest.pull()? {
        writer.write_page(&std::mem::replace(&mut page, next), false)?;
    }
    writer.write_page(&page, true)
}

/// A page whose windows are written as they come. Its directories are written again at its end.
pub struct OpenPage {
    grid: Grid,
    start: u64,
    directories: Vec<Fields>,
    /// Where the chunks of its pixels lie, and those of its mask.
    extents: [Vec<Range<u64>>; 2],
}

impl<Out: SeekWrite> TiffWriter<Out> {
    pub fn open_page(&mut self, storage: Storage, metadata: &Metadata) -> io::Result<OpenPage> {
        let grid = storage.grid;
        let extents = vec![0..0; grid.len()];
        let directories = directories(storage, metadata);
        let page = OpenPage { grid, start: self.position, directories, extents: [extents.clone(), extents] };
        self.write_directories(&page.directories, 0, true)?;
        Ok(page)
    }

    /// The window must be made of whole chunks.
    pub fn write_window(&mut self, page: &mut OpenPage, window: Window, coded: &Coded) -> io::Result<()> {
        for (extents, plane) in page.extents.iter_mut().zip([&coded.pixels, &coded.mask]) {
            for (index, chunk) in page.grid.indices(window).zip(plane.chunks()) {
                extents[index] = self.write(chunk)?;
            }
        }
        Ok(())
    }

    pub fn close_page(&mut self, mut page: OpenPage, is_last: bool) -> io::Result<()> {
        for (fields, extents) in page.directories.iter_mut().zip(&page.extents) {
            fields.set_chunks(extents);
        }
        let end = self.position;
        self.position = self.out.seek(SeekFrom::Start(page.start))?;
        self.write_directories(&page.directories, end, is_last)?;
        self.position = self.out.seek(SeekFrom::Start(end))?;
        self.end_page()
    }
}
