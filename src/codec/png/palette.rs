//! PNGs whose pixels are indices of up to 8 bits. Grey of fewer than 8 bits, or with a colour key, counts as such.

use std::io::{self, Write};
use std::sync::Arc;

use png::{ColorType, Info};

use super::chunk::write_chunk;
use crate::image::{Channels, Depth, Image, Shape};

pub struct Palette {
    /// The bits of an index.
    pub bits: usize,
    /// Each index's pixel, in its first bytes.
    pub pixels: [[u8; 4]; 256],
}

impl Palette {
    /// Returns the table that gives what the png crate does, if the file has indices and its chunks are regular.
    pub fn of(info: &Info, keeps_indices: bool) -> Option<Self> {
        let bits = info.bit_depth as usize;
        let opacities = info.trns.as_deref().unwrap_or_default();
        let pixels = match info.color_type {
            ColorType::Indexed | ColorType::Grayscale if bits <= 8 && keeps_indices => {
                std::array::from_fn(|index| [index as u8; 4])
            }
            ColorType::Indexed => {
                let (colours, rest) = info.palette.as_deref()?.as_chunks::<3>();
                if !rest.is_empty() || !(opacities.len()..=256).contains(&colours.len()) {
                    return None;
                }
                std::array::from_fn(|index| {
                    let [red, green, blue] = colours.get(index).copied().unwrap_or_default();
                    [red, green, blue, opacities.get(index).copied().unwrap_or(255)]
                })
            }
            ColorType::Grayscale if bits <= 8 => std::array::from_fn(|index| {
                let level = index * (255 / ((1 << bits) - 1));
                let is_key = opacities.first() == Some(&(index as u8));
                [level as u8, if is_key { 0 } else { 255 }, 0, 0]
            }),
            _ => return None,
        };
        Some(Self { bits, pixels })
    }

    /// Returns the shape of a picture's packed indices, as rows of bytes.
    pub fn packed(&self, picture: Shape) -> Shape {
        Shape {
            width: (picture.width * self.bits).div_ceil(8),
            channels: Channels::Grey,
            depth: Depth::U8,
            ..picture
        }
    }
}

/// Returns the red, green, blue and alpha of each index, if the file has a palette.
pub fn entries(info: &Info) -> Option<Arc<[[u16; 4]]>> {
    let colours = info.palette.as_deref().filter(|_| info.color_type == ColorType::Indexed)?;
    let opacities = info.trns.as_deref().unwrap_or_default();
    let entry = |(index, &[red, green, blue]): (usize, &[u8; 3])| {
        [red, green, blue, opacities.get(index).copied().unwrap_or(255)].map(|level| 257 * u16::from(level))
    };
    Some(colours.as_chunks().0.iter().enumerate().take(256).map(entry).collect())
}

/// Writes the chunks that hold as much of a palette as indices of so many bits can reach.
pub fn write(palette: &[[u16; 4]], bits: u8, out: &mut dyn Write) -> io::Result<()> {
    let entries = palette.iter().take(1 << bits).map(|entry| entry.map(|level| (level >> 8) as u8));
    let colours: Vec<u8> = entries.clone().flat_map(|[red, green, blue, _]| [red, green, blue]).collect();
    let opacities: Vec<u8> = entries.map(|[.., alpha]| alpha).collect();
    write_chunk(out, b"PLTE", &colours)?;
    match opacities.iter().rposition(|&alpha| alpha < 255) {
        Some(last) => write_chunk(out, b"tRNS", &opacities[..=last]),
        None => Ok(()),
    }
}

/// Returns 8-bit grey rows with so many bits a sample, unless a sample needs more.
pub fn packed(image: &Image, bits: u8) -> Option<Image> {
    let shape = image.shape();
    let is_narrow = image.data::<u8>().iter().fold(0, |all, own| all | own) >> bits == 0;
    if shape.pixel_bytes() != 1 || !is_narrow {
        return None;
    }
    let in_byte = usize::from(8 / bits);
    let mut bytes = Vec::new();
    for samples in (0..shape.height).flat_map(|y| image.row::<u8>(y).chunks(in_byte)) {
        bytes.push((1..).zip(samples).fold(0, |byte, (count, sample)| byte | sample << (8 - count * bits)));
    }
    Image::copied(Shape { width: shape.width.div_ceil(in_byte), ..shape }, &bytes).ok()
}
