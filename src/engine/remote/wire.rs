//! Requests and replies as bytes. Both ends are the same build, so the layout is free to change.
//!
//! It is written by hand because a derived one would make serde's traits part of the public API.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Reply, Request, Task};
use crate::engine::Start;
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::blur::{Blur, Edge, Kernel};
use crate::ops::color::Color;
use crate::ops::length::Length;
use crate::ops::mask::{Mask, World};
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::{Pipeline, Step};
use crate::ops::redact::{Redact, RedactStyle};
use crate::ops::reduce::{ChannelStatistics, Reduce, Statistics};
use crate::ops::region::{Figure, Lookup, Region};

/// `None` is a value that cannot be sent, or bytes that are not one.
pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>) -> Option<()>;
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) -> Option<()> {
                out.extend(self.to_ne_bytes());
                Some(())
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                bytes.split_off(..size_of::<Self>())?.try_into().ok().map(Self::from_ne_bytes)
            }
        }
    )*};
}
numbers!(u8, u64, u128, usize, f64);

/// A struct by its fields, with the default for any that are not listed after `..`.
macro_rules! fields {
    ($($type:ident { $($field:ident),* $(, ..$rest:expr)? } $(if $is_sound:expr)?;)*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) -> Option<()> {
                $(self.$field.put(out)?;)*
                Some(())
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?,)* $(..$rest)? })$(.filter($is_sound))?
            }
        }
    )*};
}

/// An enum by the number of its variant, and that variant's values.
macro_rules! variants {
    ($($type:ident { $($number:literal: $variant:ident $(($($value:ident),*))?),* })*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) -> Option<()> {
                match self {
                    $(Self::$variant $(($($value),*))? => {
                        out.push($number);
                        $($($value.put(out)?;)*)?
                    })*
                    #[allow(unreachable_patterns, reason = "some list every variant")]
                    _ => return None,
                }
                Some(())
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(match u8::take(bytes)? {
                    $($number => {
                        $($(let $value = Wire::take(bytes)?;)*)?
                        Self::$variant $(($($value),*))?
                    })*
                    _ => return None,
                })
            }
        }
    )*};
}

/// One type as another that holds the same.
macro_rules! by_way_of {
    ($($type:ty => $other:ty: $into:expr, $from:expr;)*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) -> Option<()> {
                let other: $other = $into(self);
                other.put(out)
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                <$other>::take(bytes).and_then($from)
            }
        }
    )*};
}

fields! {
    Shape { width, height, channels, depth } if |shape| Shape::new(shape.width, shape.height, shape.channels, shape.depth).is_ok();
    Blur { kernel, radii, radius_z, edge, linear, region } if |blur| Blur::new(blur.kernel, blur.radii[0], blur.radii[1]).is_ok();
    World { scale, origin };
    Mask { center, radius, feather, invert, crop, background, world };
    Region { figures, masks, pad, feather, invert, sizes, lookups, ..Region::new() };
    Redact { region, style, color };
    Reduce { histogram, sharpness, skip_transparent, region, number };
    Pipeline { steps };
    ChannelStatistics { name, min, max, sum, exact_sum, mean, stddev, non_finite, histogram };
    Statistics { frame, step, width, height, depth, count, sharpness, channels };
    Outcome { image, statistics, warnings, on_gpu, unlabelled, timings };
    Request { identity, idle, pipeline, task };
    Reply { card, outcome };
}

variants! {
    Channels { 0: Grey, 1: GreyAlpha, 2: Rgb, 3: Rgba }
    Depth { 0: U8, 1: U16, 2: F16, 3: F32 }
    Kernel { 0: Gaussian, 1: Box, 2: Binomial }
    Edge { 0: Clamp, 1: Mirror, 2: Wrap }
    RedactStyle { 0: Fill, 1: Pixelate, 2: Blur }
    Length { 0: Pixels(number), 1: Percent(number) }
    Figure { 0: Box(numbers), 1: Ellipse(numbers), 2: Circle(numbers), 3: Polygon(corners) }
    Step { 0: Blur(step), 1: Mask(step), 2: Redact(step), 3: Reduce(step) }
    Start { 0: Image(image), 1: Drawing(mask, canvas) }
    Task { 0: Pixels(start, wants_image) }
}

by_way_of! {
    bool => u8: |&flag| u8::from(flag), |byte| (byte < 2).then_some(byte == 1);
    Duration => f64: Duration::as_secs_f64, |seconds| Duration::try_from_secs_f64(seconds).ok();
    Color => [u8; 3]: |colour: &Color| colour.0, |levels| Some(Color(levels));
    String => Vec<u8>: |text: &String| text.as_bytes().into(), |bytes| String::from_utf8(bytes).ok();
    &'static str => String: |&text| String::from(text), |text| Some(interned(text));
}

/// Only replies have these, and they are a few names.
fn interned(text: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap();
    let name = names.get(&*text).copied().unwrap_or_else(|| text.leak());
    names.insert(name);
    name
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.is_some().put(out)?;
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.0.put(out).and(self.1.put(out))
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..N).map(|_| T::take(bytes)).collect::<Option<Vec<T>>>()?.try_into().ok()
    }
}

/// A length that is a lie runs out of bytes before it takes any memory.
impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.len().put(out)?;
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.try_reserve(bytes.len() + 1024).ok()?;
    bytes.len().put(out).map(|()| out.extend_from_slice(bytes))
}

fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::take(bytes)?;
    bytes.split_off(..len)
}

/// It needs the caller's files.
impl Wire for Arc<dyn Lookup> {
    fn put(&self, _: &mut Vec<u8>) -> Option<()> {
        None
    }

    fn take(_: &mut &[u8]) -> Option<Self> {
        None
    }
}

/// Without its metadata, which stays with the caller.
impl Wire for Image {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.shape().put(out).and(put_bytes(self.view(), out))
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let (shape, samples) = (Shape::take(bytes)?, take_bytes(bytes)?);
        (samples.len() == shape.bytes()).then(|| Image::copied(shape, samples).ok())?
    }
}
