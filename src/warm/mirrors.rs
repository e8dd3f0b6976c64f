//! Private twins of the public types, through which serde reads and writes them. Deriving on the
//! types themselves would make serde part of the library's interface. The compiler holds each twin
//! against its type, so a field or a variant cannot be left out.

#![allow(dead_code, reason = "serde uses the twins as descriptions, and builds none")]

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{As, Bytes, DeserializeAs, Same, SerializeAs};

use crate::codec::file_options::{CardCodecs, Chroma, Compression, FileOptions, KeepMetadata};
use crate::codec::format::Format;
use crate::color::rgb::Color;
use crate::convolution::kernel::Kernel;
use crate::convolution::resample::ResizeFilter;
use crate::device::edge::Edge;
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::Step;
use crate::ops::blur::Blur;
use crate::ops::mask::{Mask, World};
use crate::ops::particles::Particles;
use crate::ops::redact::{Redact, RedactStyle};
use crate::ops::reduce::Reduce;
use crate::ops::reduce::sums::channel_named;
use crate::ops::resize::{Fit, Resize};
use crate::ops::sharpen::Sharpen;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::outcome::statistics::{ChannelStatistics, Statistics};
use crate::region::glide::Glides;
use crate::region::length::Length;
use crate::region::lookup::Lookup;
use crate::region::marks::{Coordinates, Counting, Figure, Marks};
use crate::region::parameters::Region;
use crate::run::pipeline::Pipeline;

/// The adapter for every mirrored type: a field of `Option<Region>` goes `with = "As::<Option<Mirror>>"`.
pub struct Mirror;

macro_rules! mirrors {
    ($($remote:literal $type:ty => $kind:ident $twin:ident $body:tt)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(remote = $remote)]
        $kind $twin $body

        impl SerializeAs<$type> for Mirror {
            fn serialize_as<S: Serializer>(value: &$type, serializer: S) -> Result<S::Ok, S::Error> {
                $twin::serialize(value, serializer)
            }
        }

        impl<'de> DeserializeAs<'de, $type> for Mirror {
            fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<$type, D::Error> {
                $twin::deserialize(deserializer)
            }
        }
    )*};
}

mirrors! {
    "Step" Step => enum StepTwin {
        Blur(#[serde(with = "As::<Mirror>")] Blur),
        Mask(#[serde(with = "As::<Mirror>")] Mask),
        Redact(#[serde(with = "As::<Mirror>")] Redact),
        Particles(#[serde(with = "As::<Mirror>")] Particles),
        Reduce(#[serde(with = "As::<Mirror>")] Reduce),
        Resize(#[serde(with = "As::<Mirror>")] Resize),
        Sharpen(#[serde(with = "As::<Mirror>")] Sharpen),
    }
    "Pipeline" Pipeline => struct PipelineTwin {
        #[serde(with = "As::<Vec<Mirror>>")] steps: Vec<Step>,
    }

    "Kernel" Kernel => enum KernelTwin { Gaussian, Box, Binomial, Disc, Motion }
    "Edge" Edge => enum EdgeTwin { Clamp, Mirror, Wrap }
    "Blur" Blur => struct BlurTwin {
        #[serde(with = "As::<Mirror>")] kernel: Kernel,
        #[serde(with = "As::<[Radius; 2]>")] radii: [f64; 2],
        #[serde(with = "As::<Radius>")] radius_z: f64,
        is_relative: bool,
        angle: f64,
        highlights: f64,
        #[serde(with = "As::<Option<(Mirror, Same)>>")] tint: Option<(Color, f32)>,
        #[serde(with = "As::<Option<[[Mirror; 2]; 2]>>")] ramp: Option<[[Length; 2]; 2]>,
        #[serde(with = "As::<Option<Mirror>>")] map: Option<Region>,
        focus: f64,
        #[serde(with = "As::<Mirror>")] edge: Edge,
        linear: bool,
        #[serde(with = "As::<Option<Mirror>>")] region: Option<Region>,
    }

    "World" World => struct WorldTwin { scale: [f64; 2], origin: [f64; 2] }
    "Mask" Mask => struct MaskTwin {
        #[serde(with = "As::<[Mirror; 2]>")] center: [Length; 2],
        #[serde(with = "As::<Mirror>")] radius: Length,
        #[serde(with = "As::<Mirror>")] feather: Length,
        invert: bool,
        crop: bool,
        #[serde(with = "As::<Option<Mirror>>")] background: Option<Color>,
        #[serde(with = "As::<Option<Mirror>>")] world: Option<World>,
        #[serde(with = "As::<Option<Mirror>>")] region: Option<Region>,
    }

    "RedactStyle" RedactStyle => enum RedactStyleTwin { Fill, Pixelate, Blur }
    "Redact" Redact => struct RedactTwin {
        #[serde(with = "As::<Mirror>")] region: Region,
        #[serde(with = "As::<Mirror>")] style: RedactStyle,
        #[serde(with = "As::<Mirror>")] color: Color,
    }

    "Particles" Particles => struct ParticlesTwin {
        frames: usize,
        seed: u64,
        fps: f64,
        #[serde(with = "As::<Mirror>")] gravity: Length,
        #[serde(with = "As::<Mirror>")] wind: Length,
        #[serde(with = "As::<Option<Mirror>>")] region: Option<Region>,
    }

    "Reduce" Reduce => struct ReduceTwin {
        histogram: bool,
        sharpness: bool,
        focus: bool,
        skip_transparent: bool,
        #[serde(with = "As::<Option<Mirror>>")] region: Option<Region>,
        number: usize,
    }

    "Fit" Fit => enum FitTwin { Inside, Cover, Contain, Stretch }
    "ResizeFilter" ResizeFilter => enum ResizeFilterTwin { Lanczos, Cubic, Linear, Box, Nearest }
    "Resize" Resize => struct ResizeTwin {
        size: [Option<usize>; 2],
        factor: f64,
        #[serde(with = "As::<Mirror>")] fit: Fit,
        #[serde(with = "As::<Mirror>")] filter: ResizeFilter,
        #[serde(with = "As::<Option<Mirror>>")] background: Option<Color>,
        #[serde(with = "As::<Option<Mirror>>")] backdrop: Option<Blur>,
        may_enlarge: bool,
        linear: bool,
    }

    "Sharpen" Sharpen => struct SharpenTwin { #[serde(with = "As::<Mirror>")] blur: Blur, amount: f64, threshold: f64 }

    "Voxelize" Voxelize => struct VoxelizeTwin { resolution: usize, surface: bool }

    "Length" Length => enum LengthTwin { Pixels(f64), Percent(f64) }
    "Figure" Figure => enum FigureTwin {
        Box(#[serde(with = "As::<[Mirror; 4]>")] [Length; 4]),
        Ellipse(#[serde(with = "As::<[Mirror; 4]>")] [Length; 4]),
        Circle(#[serde(with = "As::<[Mirror; 3]>")] [Length; 3]),
        Polygon(#[serde(with = "As::<Vec<[Mirror; 2]>>")] Vec<[Length; 2]>),
    }
    "Coordinates" Coordinates => enum CoordinatesTwin { Unstated, Displayed, Stored }
    "Marks" Marks => struct MarksTwin {
        #[serde(with = "As::<Vec<(Mirror, Same)>>")] figures: Vec<(Figure, Option<String>)>,
        glides: Glides,
        counting: Counting,
        #[serde(with = "As::<Option<Mirror>>")] mask: Option<Image>,
        size: Option<([usize; 2], String)>,
        belong_to_input: bool,
        #[serde(with = "As::<Option<Mirror>>")] coordinates: Option<Coordinates>,
        frame: Option<usize>,
        names_file: bool, empty_file: Option<String>,
    }
    "Region" Region => struct RegionTwin {
        #[serde(with = "As::<Vec<Mirror>>")] marks: Vec<Marks>,
        #[serde(with = "As::<Mirror>")] pad: Length,
        #[serde(with = "As::<Mirror>")] feather: Length,
        invert: bool,
        #[serde(with = "As::<Mirror>")] corners: Length,
        hold: Option<usize>,
        // The client sends no task that still has any.
        #[serde(skip)] lookups: Vec<Arc<dyn Lookup>>,
        copies_unlabelled: bool,
        is_let_through: bool,
    }

    "Channels" Channels => enum ChannelsTwin { Grey, GreyAlpha, Rgb, Rgba }
    "Depth" Depth => enum DepthTwin { U8, U16, F16, F32 }
    "Compression" Compression => enum CompressionTwin { Fast, Small }
    "KeepMetadata" KeepMetadata => enum KeepMetadataTwin { All, Color, None, Credit, NoPlace }
    "Chroma" Chroma => enum ChromaTwin { Quarter, Half, Full }
    "CardCodecs" CardCodecs => enum CardCodecsTwin { Auto, Always, Never }
    "FileOptions" FileOptions => struct FileOptionsTwin {
        #[serde(with = "As::<Option<Mirror>>")] format: Option<Format>,
        quality: Option<u8>,
        #[serde(with = "As::<Mirror>")] compression: Compression,
        #[serde(with = "As::<Option<Mirror>>")] metadata: Option<KeepMetadata>,
        #[serde(with = "As::<Mirror>")] background: Color,
        max_pixels: u64,
        frame: Option<usize>,
        numbers_frames: bool,
        no_clobber: bool,
        allows_loss: bool,
        drops_audio: bool,
        nodata: Option<f64>,
        keeps_indices: bool,
        to_srgb: bool,
        is_progressive: bool,
        #[serde(with = "As::<Option<Mirror>>")] chroma: Option<Chroma>,
        is_live: bool,
        waits_for_stages: bool,
        #[serde(with = "As::<Mirror>")] card_codecs: CardCodecs,
    }

    "ChannelStatistics" ChannelStatistics => struct ChannelStatisticsTwin {
        #[serde(with = "As::<ChannelName>")] name: StaticName,
        min: Option<f64>,
        max: Option<f64>,
        sum: Option<f64>,
        exact_sum: Option<u128>,
        mean: Option<f64>,
        stddev: Option<f64>,
        non_finite: u64,
        histogram: Option<Vec<u64>>,
    }
    "Statistics" Statistics => struct StatisticsTwin {
        frame: Option<usize>,
        step: usize,
        width: usize,
        height: usize,
        #[serde(with = "As::<Mirror>")] depth: Depth,
        count: u64,
        sharpness: Option<f64>,
        focus: Option<f64>,
        #[serde(with = "As::<Vec<Mirror>>")] channels: Vec<ChannelStatistics>,
    }
    "Outcome" Outcome => struct OutcomeTwin {
        // A helper writes files, and returns no pixels.
        #[serde(skip)] image: Option<Image>,
        #[serde(with = "As::<Vec<Mirror>>")] statistics: Vec<Statistics>,
        warnings: Vec<String>,
        on_gpu: bool,
        unlabelled: bool,
        shapes: usize,
        unlabelled_frames: Vec<Range<usize>>,
        frames: Range<usize>,
        timings: Vec<(Cow<'static, str>, Duration)>,
        size: [usize; 2],
    }
}

/// Under this name serde does not try to borrow it from the message.
type StaticName = &'static str;
struct ChannelName;
/// The kernels rely on a radius being in range, so one that arrives is checked again.
struct Radius;

/// Sends one type as another that holds the same, and checks it when it arrives.
macro_rules! sent_as {
    ($($adapter:ty: $type:ty => $sent:ty, $how:ty, $into:expr, $from:expr;)*) => {$(
        impl SerializeAs<$type> for $adapter {
            fn serialize_as<S: Serializer>(value: &$type, serializer: S) -> Result<S::Ok, S::Error> {
                let convert: fn(&$type) -> $sent = $into;
                <$how>::serialize_as(&convert(value), serializer)
            }
        }

        impl<'de> DeserializeAs<'de, $type> for $adapter {
            fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<$type, D::Error> {
                let convert: fn($sent) -> Option<$type> = $from;
                convert(<$how>::deserialize_as(deserializer)?).ok_or_else(|| D::Error::custom("out of range"))
            }
        }
    )*};
}

sent_as! {
    Radius: f64 => f64, Same, |&radius| radius, |radius| Blur::gaussian(radius).ok().map(|_| radius);
    ChannelName: StaticName => String, Same, |&name| name.into(), |name| channel_named(&name);
    Mirror: Color => [u8; 3], Same, |colour| colour.0, |levels| Some(Color(levels));
    Mirror: Format => String, Same, |format| format.extension().into(), |extension| Format::of_extension(&extension);
    Mirror: Shape => (usize, usize, Channels, Depth), (Same, Same, Mirror, Mirror),
        |shape| (shape.width, shape.height, shape.channels, shape.depth),
        |(width, height, channels, depth)| Shape::new(width, height, channels, depth).ok();
    Mirror: Image => (Shape, Vec<u8>), (Mirror, Bytes),
        |image| (image.shape(), image.data().to_vec()),
        |(shape, bytes)| (bytes.len() == shape.bytes()).then(|| Image::copied(shape, &bytes).ok())?;
}
