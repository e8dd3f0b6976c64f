//! Each format's codec, and what follows from it.

use std::str::FromStr;

use super::common::parts::Parts;
use super::failure::corrupt;
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Decoded, Landmarks, Open, Reader, Writer, guarded};
use super::{exr, gif, heif, jpeg, jxl, png, simple, tiff, videos, webp};
use crate::error::{Error, Result};

impl Format {
    pub(crate) fn codec(self) -> &'static Codec {
        match self {
            Self::Png => &png::PNG,
            Self::Jpeg => &jpeg::JPEG,
            Self::WebP => &webp::WEBP,
            Self::Tiff => &tiff::TIFF,
            Self::Gif => &gif::GIF,
            Self::Bmp => &simple::BMP,
            Self::Pnm => &simple::PNM,
            Self::Pgm => &simple::PGM,
            Self::Ppm => &simple::PPM,
            Self::Pam => &simple::PAM,
            Self::Qoi => &simple::QOI,
            Self::Tga => &simple::TGA,
            Self::Exr => &exr::EXR,
            Self::Hdr => &simple::HDR,
            Self::Avif => &heif::AVIF,
            Self::Heic => &heif::HEIC,
            Self::JpegXl => &jxl::JPEG_XL,
            Self::Y4m => &videos::Y4M,
            Self::Mov => &videos::MOV,
            Self::Mp4 => &videos::MP4,
            Self::WebM => &videos::WEBM,
            Self::Matroska => &videos::MATROSKA,
            Self::Avi => &videos::AVI,
            Self::MpegTs => &videos::MPEG_TS,
            Self::M2ts => &videos::M2TS,
            Self::MpegPs => &videos::MPEG_PS,
            Self::Flv => &videos::FLV,
            Self::Wmv => &videos::WMV,
            Self::Ogg => &videos::OGG,
            Self::Mxf => &videos::MXF,
        }
    }

    /// Returns the format that a sequence in this one is written in, unless another is named.
    pub(crate) fn usual_for_sequence(self) -> Self {
        match self.writer() {
            Ok(_) => self,
            Err(_) if self.is_video() => Self::Mp4,
            Err(_) => Self::Png,
        }
    }

    /// Whether gpublur can write several frames to one such file.
    pub(crate) fn holds_frames(self) -> bool {
        self.codec().writer.as_ref().is_some_and(|writer| writer.sequence.is_some())
    }

    pub(crate) fn is_video(self) -> bool {
        matches!(self.codec().open, Open::AsStream)
    }

    /// Reads a file's header. The file has at least one frame.
    pub(crate) fn open<'a>(self, file: Parts<'a>, options: &'a FileOptions) -> Result<Reader<'a>> {
        self.open_with(file, &Landmarks::new(), options)
    }

    pub(crate) fn open_with<'a>(
        self,
        file: Parts<'a>,
        landmarks: &Landmarks,
        options: &'a FileOptions,
    ) -> Result<Reader<'a>> {
        let mut reader = guarded(self, || match (&self.codec().open, file) {
            (Open::InParts(open), _) => open(file, options),
            (Open::Whole(open), Parts::Memory(bytes)) => open(bytes, self, options),
            (Open::Searched(open), Parts::Memory(bytes)) => open(bytes, landmarks, options),
            (Open::AsStream, _) => {
                Err(Error::unsupported("it is a video, and not one image; take a frame of it first"))
            }
            (Open::Whole(_) | Open::Searched(_), Parts::File(..)) => {
                unreachable!("such a file is read whole")
            }
        })?;
        if reader.header.frames == Some(0) {
            return Err(corrupt(self, "it has no frames"));
        }
        // A TIFF's page applies the options itself, since they bear on how its samples are read.
        reader.options = (self != Self::Tiff).then_some(options);
        Ok(reader)
    }

    /// Decodes the one frame that the file has, or that the options pick.
    pub(crate) fn decode(self, file: Parts, options: &FileOptions) -> Result<Decoded> {
        let mut reader = self.open(file, options)?;
        let index = options.only_frame(reader.header.frames)?;
        reader.frame(index)?.ok_or_else(|| FileOptions::no_such_frame(index, None))
    }

    pub(crate) fn writer(self) -> Result<&'static Writer> {
        let read_only =
            || Error::usage(format!("gpublur reads {self} but cannot write it; name another format"));
        self.codec().writer.as_ref().ok_or_else(read_only)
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
