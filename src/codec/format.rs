//! The file formats, by their names and extensions.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::error::{Error, Result};

/// An image file format. It parses from its usual extensions, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl Format {
    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        let has =
            |format: &Self| format.codec().extensions.iter().any(|own| own.eq_ignore_ascii_case(extension));
        Self::ALL.iter().copied().find(has)
    }

    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        Self::of_extension(path.extension()?.to_str()?)
    }

    pub(crate) fn name(self) -> &'static str {
        self.codec().name
    }

    pub(crate) fn extension(self) -> &'static str {
        self.codec().extensions[0]
    }

    /// The Netpbm formats differ only in what they write.
    pub(crate) fn family(self) -> Self {
        if matches!(self, Self::Pgm | Self::Ppm | Self::Pam) { Self::Pnm } else { self }
    }

    /// Returns the format that a sequence in this one is written in, unless another is named.
    pub(crate) fn usual_for_sequence(self) -> Self {
        match self.writer() {
            Ok(_) => self,
            Err(_) if self.is_video() => Self::Mp4,
            Err(_) => Self::Png,
        }
    }

    /// Whether its files can follow each other in a stream, as ffmpeg's `image2pipe` has them.
    pub(crate) fn can_be_joined(self) -> bool {
        matches!(self.family(), Self::Png | Self::Jpeg | Self::Pnm)
    }

    /// Whether gpublur can write several frames to one such file.
    pub(crate) fn holds_frames(self) -> bool {
        self.codec().writer.as_ref().is_some_and(|writer| writer.sequence.is_some())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_written = |format: &Self| format.codec().writer.is_some();
        Self::of_extension(text.trim_start_matches('.')).filter(is_written).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().copied().filter(is_written).map(Self::extension).collect();
            Error::usage(format!("'{text}' is not a format that gpublur writes: {}", known.join(", ")))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.codec().name)
    }
}
