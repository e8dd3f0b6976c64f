//! Reads the pictures of a HEIC or an AVIF. libheif decodes them and joins their tiles.

use std::ffi::CStr;
use std::ptr::null;

use super::items::Items;
use super::library::{
    AS_CODED, CodePoints, DecodingOptions, Heif, INTERLEAVED, LUMA, Object, Owned, RED, RGB, Status,
    check_deep_samples, chroma, library,
};
use super::transform;
use crate::codec::common::boxes::{after_boxes, has_sequence_brand};
use crate::codec::failure::{corrupt, truncated};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, Stored};
use crate::codec::metadata::{captions, exif};
use crate::color::hdr::Hdr;
use crate::color::icc;
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Lossy, Metadata};
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::memory;

/// The matrix that leaves red, green and blue as they are, which only lossless files use.
const IDENTITY_MATRIX: i32 = 0;

/// One of the file's pictures. The library keeps the file's context alive for it.
struct Picture<'a> {
    items: Items<'a>,
    id: u32,
    heif: &'static Heif,
    format: Format,
    handle: Owned,
}

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let heif = library(format)?;
    // libheif reads only what a picture needs, and so may not notice that the file was cut.
    if matches!(after_boxes(bytes).get(4..8), Some(b"mdat" | b"meta")) {
        return Err(truncated(format));
    }
    // SAFETY: the context is new, the reader that owns it borrows the bytes, and the list has room for its count.
    let (context, ids) = unsafe {
        let context = Owned((heif.context_alloc)(), heif.context_free);
        let mut primary = 0;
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
    let picture = move |index: usize| -> Result<Picture<'a>> {
        let context = &context;
        // SAFETY: the context is live, and the id is one of its own.
        let find = |handle| unsafe { (heif.context_get_image_handle)(context.0, ids[index], handle) };
        let handle = Owned::made(format, heif.image_handle_release, find)?;
        Ok(Picture { items: Items::of(bytes), id: ids[index], heif, format, handle })
    };
    let first = picture(options.frame.filter(|&frame| frame < count).unwrap_or(0))?;
    let shape = first.shape(options)?;
    let is_lossy = first.is_lossy();
    let header = Header { shape, frames: Some(count), scratch_bytes: 3 * shape.bytes() };
    let is_animated = has_sequence_brand(bytes);
    let mut reader = Reader::new(format, header, move |index| {
        let mut stored = picture(index)?.decode(options)?;
        if is_animated {
            stored.losses.push(Loss::Animation);
        }
        Ok(Some(stored))
    });
    reader.is_lossy = is_lossy;
    Ok(reader)
}

impl Picture<'_> {
    fn ask(&self, question: unsafe extern "C" fn(Object) -> i32) -> usize {
        // SAFETY: each of these functions takes a live handle and nothing else.
        unsafe { question(self.handle.0) }.max(0) as usize
    }

    fn shape(&self, options: &FileOptions) -> Result<Shape> {
        let heif = self.heif;
        // Before 1.17, libheif overlooks an alpha that is not turned as its picture is.
        let has_alpha =
            self.items.alpha_of(self.id).is_some() || self.ask(heif.image_handle_has_alpha_channel) > 0;
        let channels = Channels::new(true, has_alpha);
        let depth =
            if self.ask(heif.image_handle_get_luma_bits_per_pixel) > 8 { Depth::U16 } else { Depth::U8 };
        let width = self.ask(heif.image_handle_get_width);
        let height = self.ask(heif.image_handle_get_height);
        Shape::new(width, height, channels, depth)?.within(options.max_pixels)
    }

    fn code_points(&self) -> Option<CodePoints> {
        self.code_points_of(&self.handle, self.heif.image_handle_get_nclx_color_profile)
    }

    /// `get` is the function for the kind of object that `owner` is.
    fn code_points_of(
        &self,
        owner: &Owned,
        get: unsafe extern "C" fn(Object, *mut Object) -> Status,
    ) -> Option<CodePoints> {
        // SAFETY: the owner is live, and the object that it gives starts as `CodePoints` does.
        unsafe {
            let profile =
                Owned::made(self.format, self.heif.nclx_color_profile_free, |made| get(owner.0, made))
                    .ok()?;
            profile.0.cast::<CodePoints>().as_ref().copied()
        }
    }

    fn is_lossy(&self) -> bool {
        self.code_points().is_none_or(|points| points.matrix != IDENTITY_MATRIX)
    }

    /// Decodes a picture as RGB, or with `Channels::Grey` only its first plane. The samples fill their range.
    fn pixels(
        &self,
        handle: &Owned,
        channels: Channels,
        ignores_transformations: bool,
        options: &FileOptions,
    ) -> Result<Image> {
        let heif = self.heif;
        let is_deep = self.shape(options)?.depth == Depth::U16;
        let [space, layout, mut channel] = match channels {
            Channels::Grey => [AS_CODED, AS_CODED, LUMA],
            _ => [RGB, chroma(is_deep, channels.has_alpha()), INTERLEAVED],
        };
        let mut pitch = 0;
        // SAFETY: the handle is live, the settings start as `DecodingOptions` does, and the image outlives its plane.
        let (decoded, size, plane) = unsafe {
            let settings = Owned((heif.decoding_options_alloc)(), heif.decoding_options_free);
            (*settings.0.cast::<DecodingOptions>()).ignores_transformations = ignores_transformations.into();
            let decode = |pixels| (heif.decode_image)(handle.0, pixels, space, layout, settings.0);
            let decoded = Owned::made(self.format, heif.image_release, decode)?;
            // Before 1.17, tiles are joined as RGB whatever is asked for.
            if channel == LUMA && (heif.image_has_channel)(decoded.0, LUMA) == 0 {
                channel = RED;
            }
            let questions =
                [heif.image_get_width, heif.image_get_height, heif.image_get_bits_per_pixel_range];
            let size = questions.map(|question| question(decoded.0, channel).max(0) as usize);
            let plane = (heif.image_get_plane)(decoded.0, channel, &mut pitch);
            (decoded, size, plane)
        };
        let [width, height, bits] = size;
        // Some versions give a handle the size from before a turn or a crop.
        let shape = Shape::new(width, height, channels, if bits > 8 { Depth::U16 } else { Depth::U8 })?;
        let shape = shape.within(options.max_pixels)?;
        if plane.is_null() || (pitch.max(0) as usize) < shape.row_bytes() || !(8..=16).contains(&bits) {
            return Err(corrupt(self.format, "its pixels are not as its header says"));
        }
        let step = (1 << (bits - 8)) as f32;
        let is_limited = channels == Channels::Grey && !self.has_full_range(handle, &decoded);
        let [black, range] = if is_limited { [16.0 * step, 219.0 * step] } else { [0.0, 256.0 * step - 1.0] };
        let scale = shape.depth.full_scale() / range;
        Image::filled(shape, |pixels: &mut [u8]| {
            let mut levels = vec![0.0; shape.row_samples()];
            for (y, row) in pixels.chunks_mut(shape.row_bytes()).enumerate() {
                // SAFETY: the plane has this many rows, each at least this long.
                row.copy_from_slice(unsafe {
                    std::slice::from_raw_parts(plane.add(y * pitch as usize), row.len())
                });
                if scale != 1.0 {
                    with_sample!(shape.depth, T => {
                        T::widen(bytemuck::cast_slice(row), &mut levels);
                        levels.iter_mut().for_each(|level| *level = (*level - black) * scale);
                        T::narrow(&levels, bytemuck::cast_slice_mut(row));
                    });
                }
            }
            Ok(())
        })
    }

    /// libheif widens a limited range only where it converts chroma, and so not for grey or alpha.
    fn has_full_range(&self, handle: &Owned, decoded: &Owned) -> bool {
        // HEVC's own flag is mostly left unset, so there only the container's counts.
        if self.format == Format::Avif
            && let Some(coded) = self.code_points_of(decoded, self.heif.image_get_nclx_color_profile)
        {
            return coded.is_full_range != 0;
        }
        // The container's flag is that of the picture, and not of its alpha.
        let is_alpha = handle.0 != self.handle.0;
        is_alpha || self.code_points().is_none_or(|stated| stated.is_full_range != 0)
    }

    fn decode(&self, options: &FileOptions) -> Result<Stored> {
        let shape = self.shape(options)?;
        if shape.depth == Depth::U16 {
            // SAFETY: the function takes no arguments, and the library stays loaded.
            check_deep_samples(unsafe { (self.heif.get_version_number)() })?;
        }
        let alpha_id = self.items.alpha_of(self.id);
        let has_other_alpha = shape.channels.has_alpha() && alpha_id.is_none();
        let is_grey = self.items.is_grey(self.id) && !has_other_alpha;
        let channels = Channels::new(!is_grey, has_other_alpha);
        let mut image = self.pixels(&self.handle, channels, alpha_id.is_some(), options)?;
        if is_grey {
            image = convert::map_pixels(&image, Channels::Rgb, image.depth(), &|_| ())?;
        }
        if let Some(id) = alpha_id {
            // SAFETY: the handle is live.
            let find = |alpha| unsafe {
                (self.heif.image_handle_get_auxiliary_image_handle)(self.handle.0, id, alpha)
            };
            let handle = Owned::made(self.format, self.heif.image_handle_release, find)?;
            let alpha = self.pixels(&handle, Channels::Grey, true, options)?;
            image = transform::apply(with_alpha(&image, &alpha)?, &self.items.properties(self.id))?;
        }
        let mut losses = Vec::new();
        if self.ask(self.heif.image_handle_is_premultiplied_alpha) > 0 {
            image = convert::unpremultiplied(image, &mut losses)?;
        }
        Ok(Stored { metadata: self.metadata()?, losses, ..Stored::new(image) })
    }

    fn metadata(&self) -> Result<Metadata> {
        const NEITHER_ALPHA_NOR_DEPTH: i32 = 0b110;
        let heif = self.heif;
        let handle = self.handle.0;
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
        if self.items.has_gain_map() {
            metadata.leave_out(Loss::GainMap);
        }
        if let Some(points) = self.code_points() {
            let stated = icc::colour_of_code_points(points.primaries as u8, points.transfer as u8);
            // Beside HDR's code points, a profile is only a stand-in for viewers that lack HDR.
            if metadata.colour.icc.is_none() || Hdr::of(&stated).is_some() {
                metadata.colour = stated;
            }
        }
        metadata.colour.add_mastering(self.items.mastering(self.id));
        exif::absorb_box(&self.block(c"Exif")?, &mut metadata);
        captions::absorb_xmp(&self.block(c"mime")?, &mut metadata);
        Ok(metadata)
    }

    /// Returns the first block of metadata of this type, which is empty if there is none.
    fn block(&self, kind: &CStr) -> Result<Vec<u8>> {
        let heif = self.heif;
        let handle = self.handle.0;
        let mut id = 0;
        // SAFETY: the handle is live, there is room for one id, and the buffer has the block's size.
        unsafe {
            if (heif.image_handle_get_list_of_metadata_block_IDs)(handle, kind.as_ptr(), &mut id, 1) < 1 {
                return Ok(Vec::new());
            }
            let mut block = memory::zeroed((heif.image_handle_get_metadata_size)(handle, id))?;
            (heif.image_handle_get_metadata)(handle, id, block.as_mut_ptr()).check(self.format)?;
            Ok(block)
        }
    }
}

/// Joins a picture and its alpha, which may have another depth and fewer pixels.
fn with_alpha(colour: &Image, alpha: &Image) -> Result<Image> {
    let shape = Shape { channels: Channels::Rgba, ..colour.shape() };
    let alpha = convert::map_pixels(alpha, Channels::Grey, shape.depth, &|_| ())?;
    with_sample!(shape.depth, T => Image::filled(shape, |samples: &mut [T]| {
        for (y, row) in samples.chunks_mut(shape.row_samples()).enumerate() {
            let alphas = alpha.row::<T>(y * alpha.height() / shape.height);
            for (x, (pixel, own)) in row.chunks_exact_mut(4).zip(colour.row::<T>(y).chunks_exact(3)).enumerate() {
                pixel[..3].copy_from_slice(own);
                pixel[3] = alphas[x * alphas.len() / shape.width];
            }
        }
        Ok(())
    }))
}
