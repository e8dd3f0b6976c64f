use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};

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

/// The first extension of each is the one that gpublur writes.
const EXTENSIONS: &[(Format, &[&str])] = &[
    (Format::Png, &["png", "apng"]),
    (Format::Jpeg, &["jpg", "jpeg", "jpe", "jfif"]),
    (Format::WebP, &["webp"]),
    (Format::Tiff, &["tif", "tiff"]),
    (Format::Gif, &["gif"]),
    (Format::Bmp, &["bmp"]),
    (Format::Pnm, &["pnm"]),
    (Format::Pgm, &["pgm"]),
    (Format::Ppm, &["ppm"]),
    (Format::Pam, &["pam"]),
    (Format::Qoi, &["qoi"]),
    (Format::Tga, &["tga"]),
    (Format::Exr, &["exr"]),
    (Format::Hdr, &["hdr"]),
];

/// Enough of a file's start to tell its format.
pub const SIGNATURE_BYTES: usize = 64;

impl Format {
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    pub(crate) fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|(format, _)| *format == self).expect("every format is listed").1[0]
    }

    /// The Netpbm formats differ only in what they write.
    pub(crate) fn family(self) -> Self {
        if matches!(self, Self::Pgm | Self::Ppm | Self::Pam) { Self::Pnm } else { self }
    }

    /// From the first bytes. What the file is `named` as matters only to TGA, which has no signature.
    pub(crate) fn sniff(head: &[u8], named: Option<Self>) -> Result<Self> {
        if let Some(kind) = foreign(head) {
            return Err(refusal(kind));
        }
        let at = |offset: usize, signature: &[u8]| {
            head.get(offset..).is_some_and(|rest| rest.starts_with(signature))
        };
        let bmp_header = |size| at(14, &[size, 0, 0, 0]);
        Ok(match head {
            [] => return Err(Error::new(ErrorKind::Corrupt, "the file is empty")),
            _ if at(0, b"\x89PNG") => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            _ if at(0, b"RIFF") && at(8, b"WEBP") => Self::WebP,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            _ if at(0, b"GIF87a") || at(0, b"GIF89a") => Self::Gif,
            [b'B', b'M', ..] if [12, 16, 40, 52, 56, 64, 108, 124].into_iter().any(bmp_header) => Self::Bmp,
            [b'P', b'1'..=b'6', space, ..] if space.is_ascii_whitespace() => Self::Pnm,
            [b'P', b'7', b'\n', ..] => Self::Pam,
            _ if at(0, b"qoif") => Self::Qoi,
            [0x76, 0x2f, 0x31, 0x01, ..] => Self::Exr,
            _ if at(0, b"#?RADIANCE") || at(0, b"#?RGBE") => Self::Hdr,
            _ if named == Some(Self::Tga) => Self::Tga,
            _ => {
                let known = "PNG, JPEG, WebP, TIFF, GIF, BMP, PNM, QOI, EXR, HDR, and TGA named .tga";
                return Err(Error::new(ErrorKind::Corrupt, format!("not an image; gpublur reads {known}")));
            }
        })
    }
}

pub(super) const CAMERA_RAW: &str = "camera raw";

pub(super) fn refusal(kind: &str) -> Error {
    Error::unsupported(format!("{kind} files are not supported; convert it to TIFF, PNG or JPEG first"))
}

/// The name of an image format that gpublur knows but does not read.
fn foreign(head: &[u8]) -> Option<&'static str> {
    if head.get(4..8) == Some(b"ftyp") {
        let has = |wanted: &[&[u8]]| head[8..].chunks(4).any(|brand| wanted.contains(&brand));
        return match () {
            () if has(&[b"avif", b"avis"]) => Some("AVIF"),
            () if has(&[b"crx "]) => Some(CAMERA_RAW),
            () if has(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]) => Some("HEIC"),
            () => None,
        };
    }
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| head.starts_with(signature));
    let is_cr2 = starts(&[b"II*\0"]) && head.get(8..11) == Some(b"CR\x02");
    match () {
        () if starts(&[b"\xff\x0a", b"\0\0\0\x0cJXL "]) => Some("JPEG XL"),
        () if is_cr2 || starts(&[b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"FOVb", b"\0MRM"]) => {
            Some(CAMERA_RAW)
        }
        () => None,
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wanted = text.trim_start_matches('.').to_ascii_lowercase();
        EXTENSIONS.iter().find(|(_, names)| names.contains(&&*wanted)).map(|&(format, _)| format).ok_or_else(
            || {
                let known: Vec<_> = EXTENSIONS.iter().map(|(_, names)| names[0]).collect();
                Error::usage(format!("'{text}' is not a format that gpublur writes: {}", known.join(", ")))
            },
        )
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("{self:?}");
        f.write_str(&if *self == Self::WebP { name } else { name.to_uppercase() })
    }
}
