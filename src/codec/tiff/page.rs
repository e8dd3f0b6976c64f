//! One page: what its samples mean, and the reading of any window of it.

use std::sync::Arc;

use super::chunks::Chunks;
use super::directory::Directory;
use super::grid::Grid;
use super::layout::{Compression, Layout, Number, Photometric};
use super::{description, page_metadata, picture, tags};
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Stored, guarded};
use crate::error::{Error, ErrorKind, Result};
use crate::image::codes::{self, Handling};
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::raster::Integers;
use crate::image::orientation::Orientation;
use crate::image::window::Window;
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;

/// A slide scanner's or a satellite's largest pictures have about a tenth of this.
pub const MOST_PIXELS: u64 = 1 << 40;
/// A header that claims more than this is checked against the file before any memory is taken.
const TRUSTED_BYTES: usize = 256 << 20;
/// The side of the tiles of an output that must have some, and whose input's are missing or odd.
const USUAL_TILE: usize = 256;

/// The smaller copies that a viewer shows in a page's place.
#[derive(Clone, Copy, Debug)]
pub struct Overviews {
    /// The longer side of the smallest.
    pub least_side: usize,
    /// Whether they hang from their page, as OME has them, and do not follow it, as GDAL has them.
    pub are_subdirectories: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Companions {
    /// The offset of its mask's directory.
    pub mask: Option<u64>,
    pub overviews: Option<Overviews>,
    /// Whether it or an earlier page describes a stack.
    pub is_slice: bool,
}

pub struct Page<'a> {
    pub(super) chunks: Chunks<'a>,
    pub(super) mask: Option<Chunks<'a>>,
    /// The palette through which its indices become colours.
    colours: Option<Arc<[[u16; 4]]>>,
    /// The sample that a sparse file leaves out.
    pub(super) blank: f64,
    /// Whether large integers become places among the distinct ones, and are not rounded.
    pub keeps_integers: bool,
    /// Its picture as it is stored, with the pixel type that it is held in.
    pub shape: Shape,
    pub orientation: Orientation,
    pub metadata: Metadata,
    pub losses: Vec<Loss>,
    pub overviews: Option<Overviews>,
}

impl<'a> Page<'a> {
    pub fn new(
        directory: Directory<'a>,
        companions: Companions,
        pages: usize,
        options: &FileOptions,
    ) -> Result<Self> {
        let mut layout = Layout::read(&directory)?;
        if layout.shape.pixels() as u64 > MOST_PIXELS {
            let Shape { width, height, .. } = layout.shape;
            let message = format!("{width}×{height} is too large: a TIFF can have 2⁴⁰ pixels at most");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let described_as = directory.text(tags::DESCRIPTION).unwrap_or_default();
        let slices = description::imagej_slices(&described_as);
        let has_room = directory.file.parts.len() / slices as u64 >= layout.bytes() as u64;
        if pages == 1 && slices > 1 && layout.compression == Compression::None && has_room {
            return Err(unsupported(Format::Tiff, format!("{slices} ImageJ slices on one page")));
        }
        let mut metadata = Metadata::default();
        let mut losses = Vec::new();
        metadata.raster.stack = description::read(described_as, layout.shape, pages).map(Arc::new);
        metadata.raster.is_slice = companions.is_slice || metadata.raster.stack.is_some();
        page_metadata::read(&directory, &layout, &mut metadata)?;
        let blank = metadata.raster.nodata.unwrap_or(0.0);
        options.annotate(&mut metadata);
        let orientation = Orientation::from_tag(directory.number(tags::ORIENTATION)?.unwrap_or(1) as u32);
        if orientation != Orientation::UPRIGHT && metadata.raster.georeference.take().is_some() {
            losses.push(Loss::TurnedGeoreference);
        }
        let mask =
            companions.mask.and_then(|offset| mask_of(directory.file.directory(offset).ok()?, &layout));
        if companions.mask.is_some() && mask.is_none() {
            losses.push(Loss::TransparencyMask);
        }
        let colours = settle_meaning(&directory, &mut layout, &mut metadata, options)?;
        note_what_is_left_out(&directory, &layout, &mut metadata);

        let raster = &mut metadata.raster;
        let mut shape = layout.shape;
        if let Some(stack) = &mut raster.stack {
            Arc::make_mut(stack).shape = shape;
        }
        // Among colours, no value is free to stand for no-data.
        raster.has_mask = mask.is_some() || colours.is_some() && raster.nodata.is_some();
        if raster.has_mask && !shape.depth.is_float() {
            raster.integers = Some(Integers::new(false, shape.depth.bytes()));
            shape.depth = Depth::F32;
        }
        // A plain picture's one reduced copy is a thumbnail.
        let grid = layout.grid;
        let overviews = companions.overviews.filter(|_| grid.is_tiled || raster.georeference.is_some());
        let is_usual = grid.is_tiled && grid.chunk.iter().all(|side| side % 16 == 0 && *side <= 2048);
        let tile = if is_usual { grid.chunk } else { [USUAL_TILE; 2] };
        raster.tile = (grid.is_tiled || overviews.is_some()).then_some(tile);
        let keeps_integers = options.handling != Handling::Computes && !shape.channels.has_alpha();
        let chunks = Chunks::new(directory, layout)?;
        Ok(Self {
            chunks,
            mask,
            colours,
            blank,
            keeps_integers,
            shape,
            orientation,
            metadata,
            losses,
            overviews,
        })
    }

    pub fn grid(&self) -> Grid {
        self.chunks.layout.grid
    }

    /// Whether its samples are a map's numbers, and not a photo's, as an aerial one is.
    pub fn holds_measurements(&self) -> bool {
        let raster = &self.metadata.raster;
        let is_photo = self.shape.depth == Depth::U8 && self.shape.channels != Channels::Grey;
        let is_map = raster.georeference.is_some() && !is_photo;
        is_map || raster.integers.is_some() || raster.nodata.is_some() || raster.has_mask || self.bands() > 0
    }

    /// Whether a window may come as places among its own distinct integers, which mean nothing in another window.
    pub fn may_have_distinct(&self) -> bool {
        self.keeps_integers && self.metadata.raster.integers.is_some_and(|own| own.bytes() >= 4)
    }

    /// Returns the number of its bands besides its picture's.
    pub fn bands(&self) -> usize {
        self.chunks.layout.samples - self.chunks.layout.picture_samples
    }

    /// Returns how many pixels each of its own counts as against the pixel limit: one for every four samples.
    pub fn weight(&self) -> u64 {
        self.chunks.layout.samples.div_ceil(4) as u64
    }

    /// Returns the memory that reading it takes besides its picture. Each band is held before and after a step.
    pub fn scratch_bytes(&self) -> usize {
        let band_bytes = self.shape.pixels() * self.shape.depth.bytes();
        self.chunks.layout.bytes().saturating_add(band_bytes.saturating_mul(2 * self.bands()))
    }

    /// Refuses to hold all of it if it is over the limit.
    pub fn check_limit(&self, max_pixels: u64) -> Result<()> {
        self.shape.within(max_pixels / self.weight())?;
        // A small picture may lie in a tile of the usual size.
        let [width, height] = self.grid().chunk;
        Shape { width, height, ..self.shape }.within(max_pixels.max(1 << 20))?;
        self.check_claim()
    }

    pub fn check_claim(&self) -> Result<()> {
        if self.chunks.layout.bytes() > TRUSTED_BYTES { self.chunks.check_claim() } else { Ok(()) }
    }

    /// Decodes a window on the CPU.
    pub fn read(&self, window: Window) -> Result<Stored> {
        guarded(Format::Tiff, || {
            let mut metadata = self.metadata.clone();
            let mut losses = self.losses.clone();
            let source = picture::Source {
                chunks: &self.chunks,
                blank: self.blank,
                keeps_integers: self.keeps_integers,
            };
            let mut image = source.decode(window, &mut metadata, &mut losses)?;
            let mut is_data = self.mask.as_ref().map(|mask| read_mask(mask, window)).transpose()?;
            if let Some(palette) = &self.colours {
                if let Some(no_data) = metadata.raster.nodata.take() {
                    exclude_index(&image, no_data, is_data.get_or_insert_with(|| vec![1; window.pixels()]));
                }
                let bands = std::mem::take(&mut image.bands);
                image = codes::coloured(&image, palette, None)?;
                image.bands = bands;
            }
            if let Some(is_data) = is_data {
                let hole = *metadata.raster.nodata.get_or_insert(f64::NAN) as f32;
                let masked = |plane: &Image| with_holes(plane, self.shape.depth, &is_data, hole);
                let bands = image.bands.iter().map(masked).collect::<Result<_>>()?;
                image = masked(&image)?;
                image.bands = bands;
            }
            Ok(Stored { image, metadata, orientation: self.orientation, losses })
        })
    }
}

/// Decides whether the samples are kept as numbers, or become what they look like. Returns any palette for that.
fn settle_meaning(
    directory: &Directory,
    layout: &mut Layout,
    metadata: &mut Metadata,
    options: &FileOptions,
) -> Result<Option<Arc<[[u16; 4]]>>> {
    let raster = &mut metadata.raster;
    let is_map = raster.nodata.is_some() || raster.georeference.is_some() || raster.gdal_items.is_some();
    if layout.photometric == Photometric::Palette {
        let palette = palette_of(directory, layout.bits)?;
        let can_bear =
            options.handling == Handling::Moves || is_map && options.handling == Handling::Compares;
        // A microscope's table only tints what was measured.
        let is_kept = options.keeps_indices || raster.is_slice || can_bear;
        layout.is_stretched = false;
        if !is_kept {
            metadata.leave_out(Loss::Palette);
            return Ok(Some(palette));
        }
        metadata.palette = Some(palette);
        layout.keep_numbers();
        return Ok(None);
    }
    let is_inverted = layout.photometric == Photometric::WhiteIsZero;
    if layout.bits == 1 && (options.is_mask || raster.is_slice) {
        // tifffile tags booleans as a fax would.
        if is_inverted {
            layout.photometric = Photometric::BlackIsZero;
        }
    } else if is_map && !matches!(layout.photometric, Photometric::Cmyk | Photometric::YCbCr) {
        raster.bits = layout.is_stretched.then_some(layout.bits as u32);
        raster.is_inverted = is_inverted;
        layout.keep_numbers();
    }
    Ok(None)
}

fn note_what_is_left_out(directory: &Directory, layout: &Layout, metadata: &mut Metadata) {
    let left_out = &mut metadata.left_out;
    if directory.has(tags::PHOTOSHOP_LAYERS) {
        left_out.push(Loss::PhotoshopLayers);
    }
    if directory.has(tags::IMAGEJ_EXTRAS) {
        left_out.push(Loss::ImageJExtras);
    }
    if directory.entries.iter().any(|entry| tags::is_private(entry.tag)) {
        left_out.push(Loss::PrivateData("private tags"));
    }
    if layout.is_stretched && layout.bits != 1 {
        left_out.push(Loss::SampleScale(layout.bits as u32));
    }
}

fn palette_of(directory: &Directory, bits: usize) -> Result<Arc<[[u16; 4]]>> {
    let levels = directory.numbers(tags::PALETTE)?;
    let entries = levels.len() / 3;
    if entries != 1 << bits {
        return Err(corrupt(Format::Tiff, "its palette does not fit its samples"));
    }
    // Old programs wrote 8-bit levels here.
    let factor = if levels.iter().all(|&level| level < 256) { 257 } else { 1 };
    let level = |channel: usize, index: usize| (levels[channel * entries + index] * factor) as u16;
    Ok((0..entries).map(|index| [level(0, index), level(1, index), level(2, index), u16::MAX]).collect())
}

/// Returns the chunks of a mask, if it is one bit or byte for each pixel of the picture.
fn mask_of<'a>(directory: Directory<'a>, picture: &Layout) -> Option<Chunks<'a>> {
    let layout = Layout::read(&directory).ok()?;
    let is_plain = layout.samples == 1 && layout.bits <= 8 && layout.number == Number::Unsigned;
    let has_small_chunks = layout.grid.chunk.iter().product::<usize>() <= picture.shape.pixels().max(1 << 22);
    let fits = is_plain && has_small_chunks && layout.grid.size == picture.grid.size;
    if fits { Chunks::new(directory, layout).ok() } else { None }
}

/// Returns a byte for each pixel, which is 0 for no-data.
fn read_mask(mask: &Chunks, window: Window) -> Result<Vec<u8>> {
    let mut is_data = memory::zeroed(window.pixels())?;
    mask.read(window, &[0], &mut is_data)?;
    Ok(is_data)
}

fn exclude_index(indices: &Image, no_data: f64, is_data: &mut [u8]) {
    for (y, row) in is_data.chunks_mut(indices.width()).enumerate() {
        for (own, pixel) in
            row.iter_mut().zip(indices.view().widened_row(y).chunks(indices.channels().count()))
        {
            *own *= u8::from(f64::from(pixel[0]) != no_data);
        }
    }
}

/// Returns a plane as floats of this depth, with the same numbers but for the holes.
fn with_holes(plane: &Image, depth: Depth, is_data: &[u8], hole: f32) -> Result<Image> {
    let shape = plane.shape();
    let colours = shape.channels.count() - usize::from(shape.channels.has_alpha());
    Image::painted(Shape { depth, ..shape }, &|y| {
        let mut row = plane.view().widened_row(y);
        for (pixel, &is_data) in row.chunks_mut(shape.channels.count()).zip(&is_data[y * shape.width..]) {
            if is_data == 0 {
                pixel[..colours].fill(hole);
            }
            pixel[colours..].iter_mut().for_each(|alpha| *alpha /= shape.depth.full_scale());
        }
        row
    })
}
