//! How a page's samples are stored, and what picture they make.

use super::directory::Directory;
use super::tags;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::error::Result;
use crate::image::metadata::raster::Integers;
use crate::image::{Channels, Depth, Shape};

pub const ASSOCIATED_ALPHA: u64 = 1;
pub const UNASSOCIATED_ALPHA: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Photometric {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    /// CCITT's run lengths alone, its Group 3, and its Group 4.
    FaxRuns,
    Fax3,
    Fax4,
    Lzw,
    Jpeg,
    Deflate,
    PackBits,
    Lzma,
    Zstd,
    WebP,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Unsigned,
    Signed,
    Float,
}

pub struct Layout {
    /// The picture that it makes, without its further bands.
    pub shape: Shape,
    pub photometric: Photometric,
    pub compression: Compression,
    pub number: Number,
    pub bits: usize,
    /// The samples of a pixel: all of them, those of its colour, and those of its colour and alpha.
    pub samples: usize,
    pub colours: usize,
    pub picture_samples: usize,
    /// What each sample after the colour's is.
    pub extra_samples: Vec<u64>,
    pub is_planar: bool,
    pub is_tiled: bool,
    /// The width and height of a strip or a tile.
    pub chunk: [usize; 2],
    /// Luma samples to a chroma sample, along x and y, unless JPEG sees to that.
    pub subsampling: [usize; 2],
}

fn refuse<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(unsupported(Format::Tiff, what))
}

impl Compression {
    fn of(number: u64) -> Result<Self> {
        Ok(match number {
            1 => Self::None,
            2 => Self::FaxRuns,
            3 => Self::Fax3,
            4 => Self::Fax4,
            5 => Self::Lzw,
            6 => return refuse("old-style JPEG compression"),
            7 => Self::Jpeg,
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            33003 | 33005 | 34712 => return refuse("JPEG 2000 compression"),
            34887 => return refuse("LERC compression"),
            34925 => Self::Lzma,
            50000 => Self::Zstd,
            50001 => Self::WebP,
            _ => return refuse(format_args!("compression number {number}")),
        })
    }
}

impl Photometric {
    fn of(number: Option<u64>, samples: usize) -> Result<Self> {
        Ok(match number {
            Some(0) => Self::WhiteIsZero,
            None if samples >= 3 => Self::Rgb,
            Some(1 | 4) | None => Self::BlackIsZero,
            Some(2) => Self::Rgb,
            Some(3) => Self::Palette,
            Some(5) => Self::Cmyk,
            Some(6) => Self::YCbCr,
            Some(8..=10) => return refuse("L*a*b* colour"),
            Some(number) => return refuse(format_args!("colour space number {number}")),
        })
    }
}

impl Layout {
    pub fn read(page: &Directory, max_pixels: u64) -> Result<Self> {
        let number = |tag, usual: usize| Ok(page.number(tag)?.map_or(usual, |own| own.min(1 << 32) as usize));
        let all_alike = |tag, usual: usize| match &page.numbers(tag)?[..] {
            [first, rest @ ..] if rest.iter().any(|own| own != first) => refuse("bands of different types"),
            _ => number(tag, usual),
        };
        let damaged = |what: &str| Err(corrupt(Format::Tiff, format_args!("its {what} is damaged")));
        if !page.has(tags::WIDTH) || !page.has(tags::HEIGHT) {
            return damaged("size");
        }
        let width = number(tags::WIDTH, 0)?;
        let height = number(tags::HEIGHT, 0)?;
        let samples = number(tags::SAMPLES, 1)?;
        let size = Shape::new(width, height, Channels::Grey, Depth::U8)?.within(max_pixels)?;
        let compression = Compression::of(number(tags::COMPRESSION, 1)? as u64)?;
        let photometric = Photometric::of(page.number(tags::PHOTOMETRIC)?, samples)?;
        let colours = match photometric {
            Photometric::Rgb | Photometric::YCbCr => 3,
            Photometric::Cmyk => 4,
            _ => 1,
        };
        if !(colours..=usize::from(u16::MAX)).contains(&samples) {
            return damaged("count of samples");
        }
        // The limit is on pixels of up to four samples.
        size.within(max_pixels / samples.div_ceil(4) as u64)?;
        let extra_samples = page.numbers(tags::EXTRA_SAMPLES)?;
        let has_alpha = match extra_samples.first() {
            Some(&first) => samples > colours && matches!(first, ASSOCIATED_ALPHA | UNASSOCIATED_ALPHA),
            None => samples == colours + 1,
        } && photometric != Photometric::Cmyk;

        let bits = all_alike(tags::BITS, 1)?;
        let is_plain = matches!(photometric, Photometric::BlackIsZero | Photometric::Rgb);
        let (kind, depth) = match (all_alike(tags::SAMPLE_FORMAT, 1)?, bits) {
            (1 | 4, 1..=8) => (Number::Unsigned, Depth::U8),
            (1 | 4, 9..=16) => (Number::Unsigned, Depth::U16),
            (1 | 4, 24 | 32) if is_plain => (Number::Unsigned, Depth::F32),
            (2, 8 | 16 | 32) if is_plain => (Number::Signed, Depth::F32),
            (3, 16 | 32 | 64) if photometric != Photometric::Palette => {
                (Number::Float, if bits == 16 { Depth::F16 } else { Depth::F32 })
            }
            (5 | 6, _) => return refuse("complex samples"),
            _ => return refuse(format_args!("{bits}-bit samples of this kind")),
        };

        let is_tiled = page.has(tags::TILE_WIDTH);
        let chunk = match is_tiled {
            true => [number(tags::TILE_WIDTH, 0)?, number(tags::TILE_HEIGHT, 0)?],
            // Some writers put 0 for all of the rows.
            false if number(tags::ROWS_A_STRIP, 0)? == 0 => [width, height],
            false => [width, number(tags::ROWS_A_STRIP, height)?.min(height)],
        };
        if chunk.contains(&0) {
            return damaged("strip or tile size");
        }
        // A small picture may lie in a tile of the usual size.
        Shape::new(chunk[0], chunk[1], Channels::Grey, depth)?.within(max_pixels.max(1 << 20))?;
        let is_planar = samples > 1 && number(tags::PLANAR, 1)? == 2;
        let subsampling = match page.numbers(tags::SUBSAMPLING)?[..] {
            _ if photometric != Photometric::YCbCr || compression == Compression::Jpeg && !is_planar => {
                [1, 1]
            }
            [across @ (1 | 2 | 4), down @ (1 | 2 | 4)] => [across as usize, down as usize],
            [] => [2, 2],
            _ => return damaged("chroma subsampling"),
        };
        if subsampling != [1, 1] && (is_planar || bits != 8 || samples != 3) {
            return refuse("this kind of subsampled chroma");
        }
        let channels = Channels::new(colours > 1 || photometric == Photometric::Palette, has_alpha);
        Ok(Self {
            shape: Shape { channels, depth, ..size },
            photometric,
            compression,
            number: kind,
            bits,
            samples,
            colours,
            picture_samples: colours + usize::from(has_alpha),
            extra_samples,
            is_planar,
            is_tiled,
            chunk,
            subsampling,
        })
    }

    /// Returns the bytes that an unpacked sample takes.
    pub fn sample_bytes(&self) -> usize {
        self.bits.div_ceil(8).next_power_of_two()
    }

    /// Returns the samples that a strip or a tile has for each pixel.
    pub fn chunk_samples(&self) -> usize {
        if self.is_planar { 1 } else { self.samples }
    }

    /// Returns the bytes of all the unpacked samples.
    pub fn bytes(&self) -> usize {
        self.shape.pixels() * self.samples * self.sample_bytes()
    }

    pub fn integers(&self) -> Option<Integers> {
        match (self.number, self.bits) {
            (Number::Signed, 8) => Some(Integers::I8),
            (Number::Signed, 16) => Some(Integers::I16),
            (Number::Signed, _) => Some(Integers::I32),
            (Number::Unsigned, 17..) => Some(Integers::U32),
            _ => None,
        }
    }
}
