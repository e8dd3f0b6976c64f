//! Files to images and back. Each format is one [`Codec`] in the table below.

mod boxes;
pub mod captions;
mod deflate;
pub mod exif;
mod exr;
mod gif;
pub mod hdr;
pub mod heif;
pub mod icc;
pub mod jpeg;
mod jxl;
mod mend;
mod photoshop;
pub mod png;
mod simple;
mod tiff;
pub mod typed_colour;
mod unread;
mod videos;
mod webp;

pub mod card;
pub mod convert;
pub mod failure;
pub mod file_options;
pub mod fit;
mod fit_metadata;
pub mod format;
mod frame_writing;
pub mod input;
pub mod interface;
pub mod location;
pub mod mesh;
pub mod numbering;
pub mod parts;
pub mod sniff;

use format::Format;
use interface::Codec;

/// Makes the list and the match from one table, so that a format without a codec does not compile.
macro_rules! codecs {
    ($($format:ident => $codec:expr,)*) => {
        impl Format {
            pub(crate) const ALL: &[Self] = &[$(Self::$format),*];

            pub(crate) fn codec(self) -> &'static Codec {
                match self {
                    $(Self::$format => &$codec,)*
                }
            }
        }
    };
}

codecs! {
    Png => png::PNG,
    Jpeg => jpeg::JPEG,
    WebP => webp::WEBP,
    Tiff => tiff::TIFF,
    Gif => gif::GIF,
    Bmp => simple::BMP,
    Pnm => simple::PNM,
    Pgm => simple::PGM,
    Ppm => simple::PPM,
    Pam => simple::PAM,
    Qoi => simple::QOI,
    Tga => simple::TGA,
    Exr => exr::EXR,
    Hdr => simple::HDR,
    Avif => heif::AVIF,
    Heic => heif::HEIC,
    JpegXl => jxl::JPEG_XL,
    Y4m => videos::Y4M,
    Mov => videos::MOV,
    Mp4 => videos::MP4,
    WebM => videos::WEBM,
    Matroska => videos::MATROSKA,
    Avi => videos::AVI,
    MpegTs => videos::MPEG_TS,
    M2ts => videos::M2TS,
    MpegPs => videos::MPEG_PS,
    Flv => videos::FLV,
    Wmv => videos::WMV,
    Ogg => videos::OGG,
    Mxf => videos::MXF,
}
