//! How a page's samples are stored, and what picture they make.

use half::f16;

use super::directory::Directory;
use super::grid::Grid;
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

#[derive(Clone)]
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
    pub grid: Grid,
    /// Whether samples that do not fill their depth are scaled up to it.
    pub is_stretched: bool,
    /// Whether 24-bit samples have GDAL's order of bytes, which is the opposite of the file's.
    pub has_gdals_order: bool,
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
    pub fn read(page: &Directory) -> Result<Self> {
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
        let size = Shape::new(width, height, Channels::Grey, Depth::U8)?;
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
        let extra_samples = page.numbers(tags::EXTRA_SAMPLES)?;
        let has_alpha_sample = match extra_samples.first() {
            Some(&first) => samples > colours && matches!(first, ASSOCIATED_ALPHA | UNASSOCIATED_ALPHA),
            None => samples == colours + 1,
        };
        let has_alpha = has_alpha_sample && photometric != Photometric::Cmyk;

        let bits = all_alike(tags::BITS, 1)?;
        let is_plain = matches!(photometric, Photometric::BlackIsZero | Photometric::Rgb);
        let (kind, depth) = match (all_alike(tags::SAMPLE_FORMAT, 1)?, bits) {
            (1 | 4, 1..=8) => (Number::Unsigned, Depth::U8),
            (1 | 4, 9..=16) => (Number::Unsigned, Depth::U16),
            (1 | 4, 24 | 32 | 64) if is_plain => (Number::Unsigned, Depth::F32),
            (2, 8 | 16 | 32 | 64) if is_plain => (Number::Signed, Depth::F32),
            (3, 16 | 32 | 64) if photometric != Photometric::Palette => {
                (Number::Float, if bits == 16 { Depth::F16 } else { Depth::F32 })
            }
            (5 | 6, _) => return refuse("complex samples"),
            _ => return refuse(format_args!("{bits}-bit samples of this kind")),
        };

        let is_tiled = page.has(tags::TILE_WIDTH);
        let chunk = if is_tiled {
            [number(tags::TILE_WIDTH, 0)?, number(tags::TILE_HEIGHT, 0)?]
        } else {
            // Some writers put 0 for all of the rows.
            let rows = number(tags::ROWS_A_STRIP, 0)?;
            [width, if rows == 0 { height } else { rows.min(height) }]
        };
        if chunk.contains(&0) {
            return damaged("strip or tile size");
        }
        // This refuses a chunk that is too large to be a picture.
        Shape::new(chunk[0], chunk[1], Channels::Grey, depth)?;
        let is_planar = samples > 1 && number(tags::PLANAR, 1)? == 2;
        if compression == Compression::Jpeg && samples == 2 && !is_planar {
            return refuse("JPEG compression of two bands");
        }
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
            grid: Grid { size: [width, height], chunk, is_tiled },
            is_stretched: !depth.is_float() && bits != 8 * depth.bytes(),
            // The other programs that write such samples name themselves or the document, and GDAL does not.
            has_gdals_order: !page.has(tags::SOFTWARE) && !page.has(tags::DOCUMENT_NAME),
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
        self.shape.pixels().saturating_mul(self.samples * self.sample_bytes())
    }

    /// Returns the type of its samples, if they are integers that are held as f32.
    pub fn integers(&self) -> Option<Integers> {
        let is_held_as_float = self.number != Number::Float && self.shape.depth.is_float();
        is_held_as_float.then(|| Integers::new(self.number == Number::Signed, self.sample_bytes()))
    }

    /// Returns the bytes of an unpacked sample of this value.
    pub fn sample_of(&self, value: f64) -> Vec<u8> {
        match (self.number, self.sample_bytes()) {
            (Number::Float, 2) => f16::from_f64(value).to_ne_bytes().into(),
            (Number::Float, 4) => (value as f32).to_ne_bytes().into(),
            (Number::Float, _) => value.to_ne_bytes().into(),
            (_, 1) => (value as i64 as u8).to_ne_bytes().into(),
            (_, 2) => (value as i64 as u16).to_ne_bytes().into(),
            (_, 4) => (value as i64 as u32).to_ne_bytes().into(),
            _ => ((value as i128).min(u64::MAX.into()) as u64).to_ne_bytes().into(),
        }
    }

    /// Has its samples taken as the numbers that they are, whatever they look like.
    pub fn keep_numbers(&mut self) {
        self.is_stretched = false;
        if matches!(self.photometric, Photometric::Palette | Photometric::WhiteIsZero) {
            self.photometric = Photometric::BlackIsZero;
            self.shape.channels = Channels::new(false, self.shape.channels.has_alpha());
        }
    }
}
