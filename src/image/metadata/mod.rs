//! What travels with an image besides its pixels. Nothing here can hold a second picture.

pub mod loss;
pub mod raster;
pub mod video;

use super::shape::Depth;
use super::transform::Transform;
use loss::Loss;
use raster::Raster;
use video::{Clip, Video};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub colour: Colour,
    /// Pixels an inch, along x and y.
    pub resolution: Option<[f64; 2]>,
    /// A TIFF structure rebuilt from harmless tags, with the orientation reset.
    pub exif: Option<Vec<u8>>,
    /// How the source was compressed, if with loss.
    pub lossy: Option<Lossy>,
    /// The source was Radiance HDR, so writing that again loses nothing more.
    pub shared_exponent: bool,
    pub windows: Option<Windows>,
    pub timing: Option<Timing>,
    /// An EXR's pixel width over its height.
    pub pixel_aspect: Option<f32>,
    pub captions: Captions,
    pub raster: Raster,
    /// The red, green, blue and alpha of each index, if the grey samples are such.
    pub palette: Option<std::sync::Arc<[[u16; 4]]>>,
    /// The bits that a PNG gave each index or class, if that was fewer than 8.
    pub packed_bits: Option<u8>,
    pub video: Option<Video>,
    /// How the pixels have moved since the rest of this was read. It is applied when that is written.
    pub transform: Transform,
    /// What the source holds and no output will, such as a gain map.
    pub left_out: Vec<Loss>,
    /// Its samples are bare fractions of white, such as a mask's or a stretched map's, and not light.
    pub is_bare: bool,
    /// It is the mask that gpublur drew, and may replace.
    pub drawn_mask: bool,
    /// Something in it was hidden, so where and by whom it was taken should be too.
    pub redacted: bool,
    /// The file that [`crate::FileOptions::open`] read it from.
    pub opened_from: Option<std::path::PathBuf>,
}

/// Credits, captions and keywords, with no embedded picture and no pointer to one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Captions {
    pub xmp: Option<String>,
    /// IPTC's IIM data sets.
    pub iptc: Option<Vec<u8>>,
    /// Each has one of PNG's keywords, which for any other format's comment is `Comment`.
    pub comments: Vec<(String, String)>,
}

/// A frame's place in an animation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub delay: std::time::Duration,
    /// How often the whole is shown; 0 is for ever.
    pub plays: u32,
}

pub const METRES_AN_INCH: f64 = 0.0254;

impl Metadata {
    /// Notes that a step has made measurements into fractions of white. They run from 0 to 1 if the user knows
    /// them as floats, by the `stated` depth, and the step `is_whole` and not within a region.
    pub fn become_fractions(&mut self, stated: Depth, is_whole: bool) {
        let raster = &mut self.raster;
        if raster.holds_measurements() && stated.is_float() && is_whole {
            self.is_bare = true;
        }
        raster.numbers_objects = false;
        raster.is_rescaled |= is_whole;
        // Signed and wide integers are held as floats, and cannot hold fractions.
        if raster.masked_depth().is_none() {
            raster.integers = None;
        }
    }

    pub fn leave_out(&mut self, loss: Loss) {
        if !self.left_out.contains(&loss) {
            self.left_out.push(loss);
        }
    }

    /// Returns the clip of a video's frame that is still luma and chroma.
    pub fn planar_clip(&self) -> Option<&Clip> {
        self.video.as_ref().filter(|video| video.is_planar).map(|video| &*video.clip)
    }

    /// Sets the resolution from dots a unit, with so many units to an inch. A zero or absurd density clears it.
    pub fn set_resolution(&mut self, density: [f64; 2], units_an_inch: f64) {
        let resolution = density.map(|dots| dots * units_an_inch);
        self.resolution = resolution.iter().all(|dots| (0.01..1e6).contains(dots)).then_some(resolution);
    }
}

/// Where an EXR's pixels lie, and the frame that is shown: each a corner and a size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    pub data: ([i32; 2], [usize; 2]),
    pub display: ([i32; 2], [usize; 2]),
}

/// What it takes to show the samples as the right colours.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Colour {
    pub icc: Option<Vec<u8>>,
    /// PNG's chunks about colour and light levels, as they stood.
    pub png_chunks: Vec<([u8; 4], Vec<u8>)>,
    /// EXR's red, green, blue and white, as CIE x and y.
    pub chromaticities: Option<[[f32; 2]; 4]>,
}

/// What an HDR picture says of the display that it was made on, in the units of SMPTE ST 2086.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mastering {
    /// The display's red, green, blue and white as x and y in 50,000ths, and then its most and least light in
    /// 10,000ths of a cd/m².
    pub display: Option<([u16; 8], [u32; 2])>,
    /// The light of the brightest pixel and of the brightest frame, in cd/m².
    pub light_levels: Option<[u32; 2]>,
}

impl Colour {
    fn chunk(&self, wanted: &[u8; 4]) -> Option<&[u8]> {
        self.png_chunks.iter().find(|(name, _)| name == wanted).map(|(_, data)| &data[..])
    }

    /// Returns the ITU-T H.273 code points for its primaries, its curve, its matrix and its range, if it states them.
    pub fn code_points(&self) -> Option<[u8; 4]> {
        // An ICC profile has its count of tags at byte 128, and then 12 bytes for each: a name, an offset and a size.
        let of_profile = || {
            let profile = self.icc.as_deref()?;
            let number = |bytes: &[u8]| Some(u32::from_be_bytes(*bytes.first_chunk()?) as usize);
            let mut tags = profile.get(132..)?.chunks_exact(12).take(number(&profile[128..])?);
            let offset = number(&tags.find(|tag| tag.starts_with(b"cicp"))?[4..])?;
            profile.get(offset + 8..)
        };
        self.chunk(b"cICP").or_else(of_profile)?.first_chunk().copied()
    }

    pub fn mastering(&self) -> Mastering {
        let word = |bytes: &[u8], index: usize| u32::from_be_bytes(bytes.as_chunks().0[index]);
        let display = |bytes: &[u8]| {
            let points = std::array::from_fn(|index| u16::from_be_bytes(bytes.as_chunks().0[index]));
            (points, [word(bytes, 4), word(bytes, 5)])
        };
        Mastering {
            display: self.chunk(b"mDCV").map(display),
            light_levels: self.chunk(b"cLLI").map(|bytes| [0, 1].map(|index| word(bytes, index) / 10_000)),
        }
    }

    pub fn add_mastering(&mut self, mastering: Mastering) {
        if let Some((points, light)) = mastering.display {
            let bytes =
                [points.map(u16::to_be_bytes).as_flattened(), light.map(u32::to_be_bytes).as_flattened()]
                    .concat();
            self.png_chunks.push((*b"mDCV", bytes));
        }
        if let Some(levels) = mastering.light_levels {
            let bytes = levels.map(|level| level.saturating_mul(10_000).to_be_bytes()).concat();
            self.png_chunks.push((*b"cLLI", bytes));
        }
    }

    /// Whether PNG's chunks say that the samples are not the sRGB that other formats assume.
    pub fn chunks_deny_srgb(&self) -> bool {
        if let Some(code_points) = self.chunk(b"cICP") {
            return !code_points.starts_with(&[1, 13]);
        }
        if self.chunk(b"sRGB").is_some() {
            return false;
        }
        // These are sRGB's white, red, green and blue, and its gamma of 1 / 2.2, all times 100,000.
        const POINTS: [u32; 8] = [31_270, 32_900, 64_000, 33_000, 30_000, 60_000, 15_000, 6000];
        const GAMMA: u32 = 45_455;
        let differs = |name, usual: &[u32]| {
            let numbers = self.chunk(name).unwrap_or_default().as_chunks().0;
            numbers.iter().zip(usual).any(|(&own, &usual)| u32::from_be_bytes(own).abs_diff(usual) > 1000)
        };
        differs(b"cHRM", &POINTS) || differs(b"gAMA", &[GAMMA])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lossy {
    /// On libjpeg's scale.
    pub quality: Option<u8>,
    /// Luma samples to a chroma sample, along x and y.
    pub subsampling: Option<[u8; 2]>,
    /// Whether it is an upright JPEG whose coded data is exactly its picture, so that another file may have that as it is.
    pub is_reusable: bool,
}
