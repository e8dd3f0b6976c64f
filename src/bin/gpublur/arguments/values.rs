//! Parsers for option values. clap puts the option's name in front of their errors.

use std::time::Duration;

use clap::ValueEnum;
use gpublur::{
    Blur, Channels, Compression, Depth, Device, Edge, KeepMetadata, Kernel, Length, Mask, RedactStyle,
};

type Parsed<T> = Result<T, String>;

/// An enum of names on the command line, and the library's value for each.
macro_rules! names {
    ($name:ident for $type:ty { $($(#[$meta:meta])* $variant:ident,)* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($(#[$meta])* $variant,)* }

        impl From<$name> for $type {
            fn from(name: $name) -> Self {
                match name { $($name::$variant => Self::$variant,)* }
            }
        }
    };
}

names!(EdgeName for Edge {
    /// Repeat the outermost pixel
    Clamp,
    /// Reflect the image
    Mirror,
    /// Tile the image
    Wrap,
});

names!(KernelName for Kernel {
    /// The radius is the standard deviation
    Gaussian,
    /// The mean of 2R+1 pixels a side
    Box,
    /// Row 2R of Pascal's triangle: radius 1 is 1-2-1
    Binomial,
});

names!(StyleName for RedactStyle {
    /// One colour; nothing is left
    Fill,
    /// Eight squares across each shape; text under them can be recovered
    #[value(alias = "pixellate")] Pixelate,
    /// A blur sized to each shape; text under it can be recovered
    Blur,
});

names!(DepthName for Depth {
    #[value(name = "8")] U8,
    #[value(name = "16")] U16,
    F16,
    F32,
});

names!(ChannelsName for Channels {
    #[value(alias = "gray")] Grey,
    #[value(alias = "gray-alpha")] GreyAlpha,
    Rgb,
    Rgba,
});

names!(DeviceName for Device { Auto, Gpu, Cpu, });
names!(CompressionName for Compression { Fast, Small, });

names!(MetadataName for KeepMetadata {
    /// The colour profile, gamma, resolution and EXIF
    #[value(name = "keep")] All,
    /// Only what colour needs
    #[value(alias = "colour")] Color,
    /// Nothing
    None,
});

pub fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn pair<T>(text: &str, shape: &str, parse: impl Fn(&str) -> Parsed<T>) -> Parsed<[T; 2]> {
    match text.split(',').collect::<Vec<_>>()[..] {
        [first, second] => Ok([parse(first)?, parse(second)?]),
        _ => Err(format!("expected two values, as in {shape}")),
    }
}

fn coordinate(text: &str) -> Parsed<Length> {
    text.parse().map_err(|error: gpublur::Error| error.to_string())
}

pub fn number(text: &str) -> Parsed<f64> {
    match coordinate(text) {
        Ok(Length::Pixels(number)) => Ok(number),
        _ => Err(format!("'{}' is not a plain number", text.trim())),
    }
}

pub fn radius(text: &str) -> Parsed<f64> {
    let radius = number(text)?;
    Blur::gaussian(radius).map(|_| radius).map_err(|error| error.to_string())
}

pub fn radii(text: &str) -> Parsed<[f64; 2]> {
    if text.contains(',') { pair(text, "RX,RY", radius) } else { radius(text).map(|radius| [radius; 2]) }
}

fn list(text: &str) -> Parsed<Vec<Length>> {
    text.split(',').map(coordinate).collect()
}

pub fn lengths<const N: usize>(text: &str) -> Parsed<[Length; N]> {
    list(text)?.try_into().map_err(|given: Vec<_>| format!("expected {N} values, not {}", given.len()))
}

#[derive(Clone)]
pub struct Corners(pub Vec<[Length; 2]>);

pub fn corners(text: &str) -> Parsed<Corners> {
    match list(text)?.as_chunks() {
        (corners, []) => Ok(Corners(corners.to_vec())),
        _ => Err("expected an x and a y for each corner".into()),
    }
}

pub fn point(text: &str) -> Parsed<[Length; 2]> {
    pair(text, "X,Y", coordinate)
}

pub fn distance(text: &str) -> Parsed<Length> {
    let length = coordinate(text)?;
    Mask::circle(0.0, 0.0, length).map(|_| length).map_err(|_| "it cannot be negative".to_owned())
}

pub fn numbers(text: &str) -> Parsed<[f64; 2]> {
    pair(text, "X,Y", number)
}

/// An empty variable is an unset one.
pub fn seconds(text: &str) -> Parsed<Duration> {
    let seconds = if text.is_empty() { 0.0 } else { number(text.trim_end_matches('s'))? };
    Duration::try_from_secs_f64(seconds).map_err(|_| "it cannot be negative".into())
}

pub fn shard(text: &str) -> Parsed<[u32; 2]> {
    match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
        Some((Ok(index), Ok(count))) if index < count => Ok([index, count]),
        _ => Err("expected K/N with K from 0 to N−1, as in 0/4".into()),
    }
}

pub fn size(text: &str) -> Parsed<[usize; 2]> {
    pair(&text.replace(['x', 'X', '×'], ","), "640x480", |side| match side.trim().parse() {
        Ok(0) | Err(_) => Err(format!("'{}' is not a whole number above 0", side.trim())),
        Ok(side) => Ok(side),
    })
}
