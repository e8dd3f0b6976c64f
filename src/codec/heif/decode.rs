//! Reads the pictures of a HEIC or an AVIF. libheif joins their tiles, and crops, turns and mirrors them.

use std::ffi::CStr;
use std::ptr::null;

use super::library::{CodePoints, Heif, INTERLEAVED, Owned, RGB, chroma, library};
use crate::codec::failure::{corrupt, truncated};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, Stored};
use crate::codec::sniff::has_brand;
use crate::codec::{captions, convert, exif, icc};
use crate::error::Result;
use crate::image::loss::Loss;
use crate::image::metadata::{Lossy, Metadata};
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;

/// The matrix that leaves red, green and blue as they are, which only lossless files use.
const IDENTITY_MATRIX: i32 = 0;

/// One of the file's pictures. The library keeps the file's context alive for it.
struct Picture {
    heif: &'static Heif,
    format: Format,
    handle: Owned,
}

/// libheif reads only what a picture needs, and so may not notice that the file was cut.
fn is_whole(mut rest: &[u8]) -> bool {
    while let Some((&len, after)) = rest.split_first_chunk().filter(|_| rest.len() >= 8) {
        let len = match u32::from_be_bytes(len) {
            0 => return true,
            1 => after[4..].first_chunk().map_or(u64::MAX, |len| u64::from_be_bytes(*len)),
            len => len.into(),
        };
        match rest.get(len.max(8) as usize..) {
            Some(later) => rest = later,
            // Phones append data of their own, which is not a box.
            None => return !matches!(&after[..4], b"mdat" | b"meta"),
        }
    }
    true
}

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let heif = library(format)?;
    if !is_whole(bytes) {
        return Err(truncated(format));
    }
    // SAFETY: the context is new, the reader that owns it borrows the bytes, and the list has room for its count.
    let (context, ids) = unsafe {
        let (context, mut primary) = (Owned((heif.context_alloc)(), heif.context_free), 0);
        (heif.context_read_from_memory_without_copy)(context.0, bytes.as_ptr(), bytes.len(), null())
            .check(format)?;
        (heif.context_get_primary_image_ID)(context.0, &mut primary).check(format)?;
        let count = (heif.context_get_number_of_top_level_images)(context.0);
        let mut ids = vec![0; count as usize];
        (heif.context_get_list_of_top_level_image_IDs)(context.0, ids.as_mut_ptr(), count);
        ids.retain(|&id| id != primary);
        ids.insert(0, primary);
        (context, ids)
    };
    let count = ids.len();
    let picture = move |index: usize| {
        let context = &context;
        // SAFETY: the context is live, and the id is one of its own.
        let find = |handle| unsafe { (heif.context_get_image_handle)(context.0, ids[index], handle) };
        Owned::made(format, heif.image_handle_release, find).map(|handle| Picture { heif, format, handle })
    };
    let first = picture(options.frame.filter(|&frame| frame < count).unwrap_or(0))?;
    let (shape, is_lossy) = (first.shape(options)?, first.is_lossy());
    let header = Header { shape, frames: Some(count), scratch_bytes: 3 * shape.bytes() };
    let is_animated = has_brand(bytes, &[b"avis", b"msf1"]);
    let mut reader = Reader::new(format, header, move |index| {
        let mut stored = picture(index)?.decode(options)?;
        stored.losses.extend(is_animated.then_some(Loss::Animation));
        Ok(Some(stored))
    });
    reader.is_lossy = is_lossy;
    Ok(reader)
}

impl Picture {
    fn ask(&self, question: unsafe extern "C" fn(super::library::Object) -> i32) -> usize {
        // SAFETY: each of these functions takes a live handle and nothing else.
        unsafe { question(self.handle.0) }.max(0) as usize
    }

    fn shape(&self, options: &FileOptions) -> Result<Shape> {
        let heif = self.heif;
        let channels = Channels::new(true, self.ask(heif.image_handle_has_alpha_channel) > 0);
        let depth =
            if self.ask(heif.image_handle_get_luma_bits_per_pixel) > 8 { Depth::U16 } else { Depth::U8 };
        Shape::new(
            self.ask(heif.image_handle_get_width),
            self.ask(heif.image_handle_get_height),
            channels,
            depth,
        )?
        .within(options.max_pixels)
    }

    fn code_points(&self) -> Option<CodePoints> {
        // SAFETY: the handle is live, and the object that it gives starts as `CodePoints` does.
        unsafe {
            let get = |profile| (self.heif.image_handle_get_nclx_color_profile)(self.handle.0, profile);
            let profile = Owned::made(self.format, self.heif.nclx_color_profile_free, get).ok()?;
            profile.0.cast::<CodePoints>().as_ref().copied()
        }
    }

    fn is_lossy(&self) -> bool {
        self.code_points().is_none_or(|points| points.matrix != IDENTITY_MATRIX)
    }

    fn decode(&self, options: &FileOptions) -> Result<Stored> {
        let (heif, shape) = (self.heif, self.shape(options)?);
        let layout = chroma(shape.depth == Depth::U16, shape.channels.has_alpha());
        // SAFETY: the handle is live, and null stands for the default options.
        let decode = |pixels| unsafe { (heif.decode_image)(self.handle.0, pixels, RGB, layout, null()) };
        let (decoded, mut pitch) = (Owned::made(self.format, heif.image_release, decode)?, 0);
        // SAFETY: the image is live, and the pointer is to a live integer.
        let (size, plane) = unsafe {
            let questions =
                [heif.image_get_width, heif.image_get_height, heif.image_get_bits_per_pixel_range];
            let size = questions.map(|question| question(decoded.0, INTERLEAVED).max(0) as usize);
            (size, (heif.image_get_plane)(decoded.0, INTERLEAVED, &mut pitch))
        };
        let [width, height, bits] = size;
        // Some versions give a handle the size from before a turn or a crop.
        let shape = Shape::new(width, height, shape.channels, shape.depth)?.within(options.max_pixels)?;
        if plane.is_null() || (pitch.max(0) as usize) < shape.row_bytes() || !(8..=16).contains(&bits) {
            return Err(corrupt(self.format, "its pixels are not as its header says"));
        }
        let mut image = Image::filled(shape, |pixels: &mut [u8]| {
            for (y, row) in pixels.chunks_mut(shape.row_bytes()).enumerate() {
                // SAFETY: the plane has this many rows, each at least this long.
                row.copy_from_slice(unsafe {
                    std::slice::from_raw_parts(plane.add(y * pitch as usize), row.len())
                });
            }
            if shape.depth == Depth::U16 {
                let scale = 65535.0 / ((1 << bits) - 1) as f32;
                for sample in bytemuck::cast_slice_mut::<u8, u16>(pixels) {
                    *sample = (f32::from(u16::from_le(*sample)) * scale + 0.5) as u16;
                }
            }
            Ok(())
        })?;
        let mut losses = Vec::new();
        if self.ask(heif.image_handle_is_premultiplied_alpha) > 0 {
            image = convert::unpremultiplied(image, &mut losses)?;
        }
        Ok(Stored { metadata: self.metadata()?, losses, ..Stored::new(image) })
    }

    fn metadata(&self) -> Result<Metadata> {
        const NEITHER_ALPHA_NOR_DEPTH: i32 = 0b110;
        let (heif, handle) = (self.heif, self.handle.0);
        let mut metadata = Metadata { lossy: self.is_lossy().then(Lossy::default), ..Metadata::default() };
        // SAFETY: the handle is live, and the profile's buffer has the size that the library has just given.
        let others = unsafe {
            let mut profile = memory::zeroed((heif.image_handle_get_raw_color_profile_size)(handle))?;
            if !profile.is_empty() {
                (heif.image_handle_get_raw_color_profile)(handle, profile.as_mut_ptr()).check(self.format)?;
                metadata.colour.icc = Some(profile);
            }
            (heif.image_handle_get_number_of_auxiliary_images)(handle, NEITHER_ALPHA_NOR_DEPTH)
        };
        if others > 0 || self.ask(heif.image_handle_has_depth_image) > 0 {
            metadata.left_out.push(Loss::AuxiliaryImages);
        }
        if self.ask(heif.image_handle_get_number_of_thumbnails) > 0 {
            metadata.leave_out(Loss::Thumbnail);
        }
        if !self.is_lossy() {
            metadata.leave_out(Loss::Coding("lossless coding".into()));
        }
        if let Some(points) = self.code_points().filter(|_| metadata.colour.icc.is_none()) {
            metadata.colour = icc::colour_of_code_points(points.primaries as u8, points.transfer as u8);
        }
        // The block starts with the offset of its TIFF header. Its orientation only repeats the file's own.
        if let Some((&offset, rest)) = self.block(c"Exif")?.split_first_chunk() {
            exif::absorb(rest.get(u32::from_be_bytes(offset) as usize..).unwrap_or_default(), &mut metadata);
        }
        captions::absorb_xmp(&self.block(c"mime")?, &mut metadata);
        Ok(metadata)
    }

    /// Returns the first block of metadata of this type, which is empty if there is none.
    fn block(&self, kind: &CStr) -> Result<Vec<u8>> {
        let (heif, handle, mut id) = (self.heif, self.handle.0, 0);
        // SAFETY: the handle is live, there is room for one id, and the buffer has the block's size.
        unsafe {
            if (heif.image_handle_get_list_of_metadata_block_IDs)(handle, kind.as_ptr(), &mut id, 1) < 1 {
                return Ok(Vec::new());
            }
            let mut block = memory::zeroed((heif.image_handle_get_metadata_size)(handle, id))?;
            (heif.image_handle_get_metadata)(handle, id, block.as_mut_ptr())
                .check(self.format)
                .map(|()| block)
        }
    }
}
