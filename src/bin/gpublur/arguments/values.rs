//! Parsers for option values. clap puts the option's name in front of their errors.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::ValueEnum;
use gpublur::{
    BlendMode, Blur, Channels, Chroma, Color, Combine, Compression, Depth, Device, Edge, Fit, KeepMetadata,
    Kernel, Length, Mask, MorphOp, MorphShape, RedactStyle, Resize, ResizeFilter,
};

use super::habits;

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
    /// The mean of a square, 2R+1 pixels a side; R is whole
    Box,
    /// Row 2R of Pascal's triangle, so radius 1 is 1-2-1; R is whole
    Binomial,
    /// A lens out of focus, which turns lights into discs; R is 500 at most
    Disc,
    /// A streak from -R to R along --angle; R is 500 at most
    Motion,
    /// Smooths, and keeps the edges that are stronger than --threshold; R is whole
    Guided,
});

names!(CombineName for Combine {
    /// The input minus the result, which takes away a background
    Subtract,
    /// The input divided by the result, which evens out the light; a ratio of 1 is white
    Divide,
});

names!(MorphOpName for MorphOp {
    /// Take the least, so bright parts shrink
    Erode,
    /// Take the greatest, so bright parts grow
    Dilate,
    /// Erode and then dilate, which removes bright specks
    Open,
    /// Dilate and then erode, which fills dark gaps
    Close,
});

names!(MorphShapeName for MorphShape {
    /// The pixels within the radius
    Disc,
    /// The pixels within the radius along each axis
    Square,
});

names!(FitName for Fit {
    /// Keep the proportions, and stay within the size
    Inside,
    /// Fill the size, and crop off what is left over
    Cover,
    /// Stay within the size, and pad to it
    Contain,
    /// Take the size, and give up the proportions
    Stretch,
});

names!(FilterName for ResizeFilter {
    /// The sharpest, with three lobes
    Lanczos,
    /// Catmull-Rom
    Cubic,
    /// Softer, and never overshoots
    Linear,
    /// The plain mean, which enlarges a pixel to a square
    Box,
    /// The nearest pixel, for label masks
    Nearest,
});

names!(BlendName for BlendMode {
    /// Cover the input
    Over,
    /// Show only where the input is transparent
    Under,
    /// Darken
    Multiply,
    /// Lighten
    Screen,
    /// Show how far apart the two are
    Difference,
});

names!(ChromaName for Chroma {
    #[value(name = "420", alias = "4:2:0")] Quarter,
    #[value(name = "422", alias = "4:2:2")] Half,
    #[value(name = "444", alias = "4:4:4")] Full,
});

names!(StyleName for RedactStyle {
    /// One colour; nothing is left
    Fill,
    /// Large squares; text under them can be recovered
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
    /// All of it, which includes the GPS position
    #[value(name = "keep")] All,
    /// All but the GPS position and the names of places
    NoPlace,
    /// Colour, creator and copyright, but no place, time or camera
    Credit,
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
    let radius = number(text).map_err(|error| habits::radius(text).unwrap_or(error))?;
    Blur::gaussian(radius).map(|_| radius).map_err(|error| error.to_string())
}

/// Parses one radius, or one for each axis.
pub fn radii(text: &str) -> Parsed<[Length; 2]> {
    let one = |text: &str| {
        if text.trim().ends_with('%') { coordinate(text) } else { radius(text).map(Length::Pixels) }
    };
    if text.contains(',') { pair(text, "RX,RY", one) } else { one(text).map(|radius| [radius; 2]) }
}

pub fn tint(text: &str) -> Parsed<(Color, f64)> {
    match Color::parse_with_opacity(text) {
        Ok((colour, opacity)) if opacity < 1.0 => Ok((colour, opacity)),
        _ => Err("expected a see-through colour, such as '#ffffff40' or 'rgb(0 0 0 / 30%)'".into()),
    }
}

fn list(text: &str) -> Parsed<Vec<Length>> {
    text.split(',').map(coordinate).collect()
}

pub fn lengths<const N: usize>(text: &str) -> Parsed<[Length; N]> {
    list(text)
        .map_err(|error| habits::geometry(text).unwrap_or(error))?
        .try_into()
        .map_err(|given: Vec<_>| format!("expected {N} values, not {}", given.len()))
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

fn side(text: &str) -> Parsed<usize> {
    match text.trim().parse() {
        Ok(0) | Err(_) => Err(format!("'{}' is not a whole number above 0", text.trim())),
        Ok(side) => Ok(side),
    }
}

pub fn size(text: &str) -> Parsed<[usize; 2]> {
    pair(&text.replace(['x', 'X', '×'], ","), "640x480", side)
}

pub fn new_size(text: &str) -> Parsed<Resize> {
    match habits::size_flag(text) {
        Some(hint) => Err(hint),
        None => text.parse().map_err(|error: gpublur::Error| error.to_string()),
    }
}

pub fn threads(text: &str) -> Parsed<NonZeroUsize> {
    const MOST: usize = 1024;
    text.parse()
        .ok()
        .filter(|count: &NonZeroUsize| count.get() <= MOST)
        .ok_or(format!("expected a whole number from 1 to {MOST}"))
}

pub fn quality(text: &str) -> Parsed<u8> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|quality| (1..=100).contains(quality)).ok_or("expected a whole number from 1 to 100".into())
}

/// A colour, or none at all.
#[derive(Clone, Copy)]
pub struct Background {
    pub colour: Option<Color>,
    /// Some numbers are colours too: 114 is a grey, and 000080 is hex.
    pub sample: Option<f64>,
    pub is_level: bool,
}

pub fn background(text: &str) -> Parsed<Background> {
    if ["none", "transparent"].iter().any(|name| text.trim().eq_ignore_ascii_case(name)) {
        return Ok(Background { colour: None, sample: None, is_level: false });
    }
    match (text.parse::<Color>(), number(text).ok()) {
        (Err(error), None) => Err(error.to_string()),
        (colour, sample) => {
            Ok(Background { colour: colour.ok(), sample, is_level: sample.is_some() && text.len() <= 3 })
        }
    }
}

/// Parses a plain factor or a percentage, as CSS does.
pub fn factor(text: &str) -> Parsed<f64> {
    match coordinate(text)? {
        Length::Percent(percent) => Ok(percent / 100.0),
        _ => number(text),
    }
}
