//! PNGs whose pixels are indices of up to 8 bits. Grey of fewer than 8 bits, or with a colour key, counts as such.

use png::{ColorType, Info};

use crate::image::{Channels, Depth, Shape};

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
