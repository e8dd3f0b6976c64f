//! Writes AVIF, with 8 bits: given more, some releases of libheif, such as 1.15, abort the process.

use std::ffi::c_void;
use std::ptr::null;

use super::library::{AV1, ByteWriter, INTERLEAVED, Object, Owned, RGB, Status, chroma, library};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory;

const AVIF: Format = Format::Avif;
/// AVIF's scale is not JPEG's: this looks about as good as a JPEG of 90.
const DEFAULT_QUALITY: u8 = 75;

/// # Safety
/// `bytes` must be `len` long, and `file` must point to a `Vec<u8>`.
unsafe extern "C" fn append(_: Object, bytes: *const u8, len: usize, file: *mut c_void) -> Status {
    // SAFETY: the caller vouches for both.
    unsafe { (*file.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, len)) };
    Status::OK
}

pub fn encode(image: &Image, options: &FileOptions) -> Result<Vec<u8>> {
    let heif = library(AVIF)?;
    let metadata = image.metadata();
    let mut file = Vec::<u8>::new();
    memory::check_available(40 * image.shape().pixels())?;
    let pixels = copied(image)?;
    let quality = options.quality.unwrap_or(DEFAULT_QUALITY);
    let no_encoder =
        |_| Error::unsupported("this libheif cannot write AVIF; apt install libheif-plugin-aomenc");
    // SAFETY: every object is live and of the kind that its function takes, each buffer goes with its
    // own length, and the writer gets the vector that it expects.
    unsafe {
        let context = Owned((heif.context_alloc)(), heif.context_free);
        let find = |encoder| (heif.context_get_encoder_for_format)(context.0, AV1, encoder);
        let encoder = Owned::made(AVIF, heif.encoder_release, find).map_err(no_encoder)?;
        (heif.encoder_set_lossy_quality)(encoder.0, quality.into()).check(AVIF)?;
        if let Some(profile) = &metadata.colour.icc {
            (heif.image_set_raw_color_profile)(pixels.0, c"prof".as_ptr(), profile.as_ptr(), profile.len())
                .check(AVIF)?;
        }
        let encode = |handle| (heif.context_encode_image)(context.0, pixels.0, encoder.0, null(), handle);
        let handle = Owned::made(AVIF, heif.image_handle_release, encode)?;
        if let Some(exif) = &metadata.exif {
            (heif.context_add_exif_metadata)(context.0, handle.0, exif.as_ptr(), exif.len() as i32)
                .check(AVIF)?;
        }
        if let Some(xmp) = &metadata.captions.xmp {
            (heif.context_add_XMP_metadata)(context.0, handle.0, xmp.as_ptr(), xmp.len() as i32)
                .check(AVIF)?;
        }
        (heif.context_write)(context.0, &ByteWriter { version: 1, write: append }, (&raw mut file).cast())
            .check(AVIF)?;
    }
    Ok(file)
}

/// Returns the pixels as an image of the library's.
fn copied(image: &Image) -> Result<Owned> {
    let heif = library(AVIF)?;
    let mut pitch = 0;
    let width = image.width() as i32;
    let height = image.height() as i32;
    let layout = chroma(false, image.channels().has_alpha());
    // SAFETY: the plane is made for this size and pixel type before it is asked for.
    let (pixels, plane) = unsafe {
        let pixels = Owned::made(AVIF, heif.image_release, |made| {
            (heif.image_create)(width, height, RGB, layout, made)
        })?;
        (heif.image_add_plane)(pixels.0, INTERLEAVED, width, height, 8).check(AVIF)?;
        let plane = (heif.image_get_plane)(pixels.0, INTERLEAVED, &mut pitch);
        (pixels, plane)
    };
    for (y, row) in image.data::<u8>().chunks(image.shape().row_bytes()).enumerate() {
        // SAFETY: the plane has this many rows, each at least this long, and nothing else uses it yet.
        let target = unsafe { std::slice::from_raw_parts_mut(plane.add(y * pitch as usize), row.len()) };
        target.copy_from_slice(row);
    }
    Ok(pixels)
}
