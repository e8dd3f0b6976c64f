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

    pub(crate) fn extension(self) -> &'static str {
        self.codec().extensions[0]
    }

    /// The Netpbm formats differ only in what they write.
    pub(crate) fn family(self) -> Self {
        if matches!(self, Self::Pgm | Self::Ppm | Self::Pam) { Self::Pnm } else { self }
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
