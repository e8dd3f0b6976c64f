//! The file formats, by their names and extensions.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// An image file format. It parses from its usual extensions, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// WebP.
    WebP,
    /// TIFF.
    Tiff,
    /// GIF.
    Gif,
    /// Windows bitmap.
    Bmp,
    /// Netpbm: grey or colour, as the image is.
    Pnm,
    /// Netpbm, always grey.
    Pgm,
    /// Netpbm, always colour.
    Ppm,
    /// Netpbm with alpha.
    Pam,
    /// The Quite OK Image format.
    Qoi,
    /// Truevision TGA.
    Tga,
    /// OpenEXR.
    Exr,
    /// Radiance HDR.
    Hdr,
    /// AVIF, through the system's libheif.
    Avif,
    /// HEIC, which is only read, through the system's libheif.
    Heic,
    /// JPEG XL, which is only read.
    JpegXl,
    /// YUV4MPEG2, the raw video that ffmpeg pipes.
    Y4m,
    /// An MP4 video. It and the videos below go through the user's ffmpeg.
    Mp4,
    /// A QuickTime video.
    Mov,
    /// A Matroska video.
    Matroska,
    /// A WebM video.
    WebM,
    /// An AVI video.
    Avi,
    /// An MPEG transport stream.
    MpegTs,
    /// A transport stream as camcorders and Blu-ray discs have it.
    M2ts,
    /// An MPEG program stream, as on a DVD. It and the videos below are only read.
    MpegPs,
    /// A Flash video.
    Flv,
    /// A Windows Media video.
    Wmv,
    /// A Theora video.
    Ogg,
    /// A broadcaster's MXF video.
    Mxf,
}

struct Names {
    name: &'static str,
    /// The first is the one that gpublur writes.
    extensions: &'static [&'static str],
}

/// Makes the list and the match from one table, so that a format cannot be left out of the list.
macro_rules! names {
    ($($format:ident => $name:literal, $extensions:expr;)*) => {
        impl Format {
            /// Signatures are tried in this order.
            pub(crate) const ALL: &[Self] = &[$(Self::$format),*];

            fn names(self) -> Names {
                match self {
                    $(Self::$format => Names { name: $name, extensions: $extensions },)*
                }
            }
        }
    };
}

names! {
    Png => "PNG", &["png", "apng"];
    Jpeg => "JPEG", &["jpg", "jpeg", "jpe", "jfif", "mjpeg", "mjpg"];
    WebP => "WebP", &["webp"];
    Tiff => "TIFF", &["tif", "tiff"];
    Gif => "GIF", &["gif"];
    Bmp => "BMP", &["bmp"];
    Pnm => "PNM", &["pnm"];
    Pgm => "PGM", &["pgm"];
    Ppm => "PPM", &["ppm"];
    Pam => "PAM", &["pam"];
    Qoi => "QOI", &["qoi"];
    Tga => "TGA", &["tga"];
    Exr => "EXR", &["exr"];
    Hdr => "HDR", &["hdr"];
    Avif => "AVIF", &["avif"];
    Heic => "HEIC", &["heic", "heif", "hif"];
    JpegXl => "JPEG XL", &["jxl"];
    Y4m => "Y4M", &["y4m"];
    Mov => "QuickTime", &["mov"];
    Mp4 => "MP4", &["mp4", "m4v"];
    WebM => "WebM", &["webm"];
    Matroska => "Matroska", &["mkv"];
    Avi => "AVI", &["avi"];
    MpegTs => "MPEG-TS", &["ts", "m2t"];
    M2ts => "M2TS", &["m2ts", "mts"];
    MpegPs => "MPEG-PS", &["mpg", "mpeg", "vob"];
    Flv => "FLV", &["flv"];
    Wmv => "WMV", &["wmv", "asf"];
    Ogg => "Ogg Theora", &["ogv"];
    Mxf => "MXF", &["mxf"];
}

impl Format {
    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        let has =
            |format: &Self| format.names().extensions.iter().any(|own| own.eq_ignore_ascii_case(extension));
        Self::ALL.iter().copied().find(has)
    }

    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        Self::of_extension(path.extension()?.to_str()?)
    }

    pub(crate) fn name(self) -> &'static str {
        self.names().name
    }

    pub(crate) fn extensions(self) -> &'static [&'static str] {
        self.names().extensions
    }

    pub(crate) fn extension(self) -> &'static str {
        self.names().extensions[0]
    }

    /// The Netpbm formats differ only in what they write.
    pub(crate) fn family(self) -> Self {
        if matches!(self, Self::Pgm | Self::Ppm | Self::Pam) { Self::Pnm } else { self }
    }

    /// Whether its files can follow each other in a stream, as ffmpeg's `image2pipe` has them.
    pub(crate) fn can_be_joined(self) -> bool {
        matches!(self.family(), Self::Png | Self::Jpeg | Self::Pnm)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
