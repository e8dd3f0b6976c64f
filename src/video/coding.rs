//! Chooses the codec for a video, and the nearest layout to its frames' that the codec and the container hold.
//!
//! gpublur converts the samples itself, since ffmpeg's hidden conversions differ between its versions.

use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::Remarks;
use crate::color::hdr::Hdr;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::{BT_601, BT_709, BT_2020, Clip, Layout, SQUARE, VideoFile, usual_matrix};
use crate::image::metadata::{Colour, Metadata};
use crate::image::transform::Transform;
use crate::image::{Depth, Image, Shape};
use crate::outcome::warning::Warning;

/// Encoding one of these again loses no more than saving a JPEG again does.
const DELIVERY_CODECS: [&str; 10] =
    ["h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mpeg2video", "mpeg1video", "msmpeg4v3", "h263"];

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    /// YUV4MPEG2 holds the planes as they are.
    Raw,
    H264,
    Hevc,
    Vp9,
    Av1,
    Mpeg4,
    ProRes,
    Ffv1,
    Png,
}

/// How a video is to be written.
pub struct Coding {
    pub format: Format,
    pub codec: Codec,
    pub is_lossless: bool,
    /// This has the output's layout, and the source's rate and file.
    pub clip: Clip,
    pub colour: Colour,
    /// The size of the frames, and the one that the codec takes.
    pub size: Shape,
    pub coded_size: [usize; 2],
    pub pixel_aspect: [u32; 2],
    /// Whether the frames were converted from the colours that their file states.
    pub is_recoloured: bool,
    /// Whether the frames are pictures with delays, and no video's.
    pub is_animation: bool,
}

/// Whether frames with this metadata are to be written with no loss.
pub fn is_lossless(metadata: &Metadata, options: &FileOptions) -> bool {
    let file = metadata.video.as_ref().and_then(|video| video.clip.file.as_ref());
    file.is_some_and(|file| file.is_lossless) && options.quality.is_none()
}

/// Returns the clip of pictures that are no video's, in a layout that any player takes.
fn clip_of_still(frame: &Image, format: Format) -> Clip {
    let delay = frame.metadata().timing.map(|timing| timing.delay.as_micros() as u32);
    let delay = delay.filter(|&micros| micros > 0).unwrap_or(40_000);
    let is_raw = format == Format::Y4m;
    let is_grey = is_raw && !frame.channels().has_colour();
    let layout = Layout {
        is_rgb: false,
        subsampling: (!is_grey).then_some([2, 2]),
        has_alpha: false,
        bits: if is_raw && frame.depth() != Depth::U8 { 16 } else { 8 },
        is_full_range: is_grey,
        matrix: usual_matrix(frame.shape()),
    };
    let rate = if 1_000_000_u32.is_multiple_of(delay) { [1_000_000 / delay, 1] } else { [1_000_000, delay] };
    Clip { layout, states_matrix: !is_raw, first_field: None, rate, parameters: Vec::new(), file: None }
}

/// Returns a frame's clip, in the layout that the steps have left it fit for.
fn clip_of(frame: &Image, format: Format) -> Clip {
    let own = frame.metadata().video.as_ref().map(|video| Clip::clone(&video.clip));
    let mut clip = own.unwrap_or_else(|| clip_of_still(frame, format));
    if frame.metadata().planar_clip().is_some() {
        return clip;
    }
    let layout = &mut clip.layout;
    layout.has_alpha = frame.channels().has_alpha();
    if layout.subsampling.is_none() && (frame.channels().has_colour() || layout.has_alpha) {
        *layout = Layout { subsampling: Some([2, 2]), is_full_range: false, ..*layout };
    }
    if frame.depth() == Depth::U8 {
        layout.bits = 8;
    }
    clip
}

impl Codec {
    fn choose(format: Format, clip: &Clip, size: Shape, is_lossless: bool, is_hdr: bool) -> Self {
        let Layout { is_rgb, has_alpha, bits, .. } = clip.layout;
        let is_deep_hevc = bits > 8 && clip.file.as_ref().is_some_and(|file| file.picture.codec == "hevc");
        // AVI has no colour tags of its own, and for a large picture players disagree about the matrix.
        let is_open_to_doubt = clip.states_matrix && usual_matrix(size) != BT_601;
        let needs_tags = !is_rgb
            && (clip.layout.is_full_range || is_open_to_doubt || clip.layout.matrix != usual_matrix(size));
        let most_bits_of_h264 = if is_rgb { 8 } else { 10 };
        match format {
            Format::Y4m => Self::Raw,
            Format::Avif => Self::Av1,
            Format::WebM => Self::Vp9,
            Format::Matroska if is_lossless || has_alpha && (bits > 8 || is_hdr) => Self::Ffv1,
            Format::Matroska if has_alpha => Self::Vp9,
            Format::Mov if is_lossless && is_rgb && !is_hdr => Self::Png,
            Format::Mov if is_lossless && (has_alpha || bits > 12) => Self::Ffv1,
            Format::Mov if has_alpha => Self::ProRes,
            Format::Avi if is_lossless && (!needs_tags || has_alpha || bits > 10) => Self::Ffv1,
            Format::Avi if is_lossless || is_open_to_doubt => Self::H264,
            Format::Avi => Self::Mpeg4,
            _ if is_hdr || is_deep_hevc || is_lossless && bits > most_bits_of_h264 => Self::Hevc,
            _ => Self::H264,
        }
    }

    /// Returns its depths for this layout, in rising order.
    fn depths(self, layout: Layout) -> &'static [u32] {
        match self {
            Self::Mpeg4 => &[8],
            Self::Vp9 if layout.has_alpha => &[8],
            Self::H264 => &[8, 10],
            Self::ProRes => &[10],
            Self::Hevc | Self::Vp9 | Self::Av1 => &[8, 10, 12],
            Self::Png => &[8, 16],
            Self::Ffv1 if layout.has_alpha && !layout.is_rgb => &[8, 10, 16],
            Self::Ffv1 if layout.has_alpha || layout.subsampling.is_none() => &[8, 10, 12, 16],
            Self::Ffv1 | Self::Raw => &[8, 9, 10, 12, 14, 16],
        }
    }

    /// Whether it takes no odd side where chroma is halved.
    fn needs_even_sides(self) -> bool {
        matches!(self, Self::H264 | Self::Hevc | Self::Mpeg4)
    }
}

impl Coding {
    /// `first` has been fitted to the format, after the steps moved its pixels by `transform`. What the video will
    /// lack is added to `remarks`.
    pub fn new(
        first: &Image,
        transform: Transform,
        format: Format,
        options: &FileOptions,
        remarks: &mut Remarks,
    ) -> Self {
        let metadata = first.metadata();
        let size = first.shape();
        let clip = clip_of(first, format);
        let is_lossless = is_lossless(metadata, options);
        let is_hdr = Hdr::of(&metadata.colour).is_some();
        let was_tagged = clip.file.as_ref().is_some_and(|file| file.code_points() != [1, 13]);
        let mut coding = Self {
            format,
            codec: Codec::choose(format, &clip, size, is_lossless, is_hdr),
            is_lossless,
            colour: metadata.colour.clone(),
            size,
            coded_size: [size.width, size.height],
            pixel_aspect: metadata.video.as_ref().map_or(SQUARE, |video| video.pixel_aspect),
            is_recoloured: was_tagged && metadata.colour.code_points().is_none(),
            is_animation: metadata.video.is_none(),
            clip,
        };
        let own = coding.clip.layout;
        coding.fit_samples(is_hdr);
        coding.fit_levels(own);
        coding.fit_size(remarks);
        coding.drop_what_is_untrue(transform, remarks);
        if metadata.video.as_ref().is_some_and(|video| video.clip.layout != coding.clip.layout) {
            coding.clip.parameters.clear();
        }
        coding.note_losses(own, options, remarks);
        coding
    }

    pub fn file(&self) -> Option<&VideoFile> {
        self.clip.file.as_ref()
    }

    fn fit_samples(&mut self, is_hdr: bool) {
        let layout = &mut self.clip.layout;
        let is_vp9_alpha = self.codec == Codec::Vp9 && layout.has_alpha;
        layout.is_rgb &= self.is_lossless && !is_vp9_alpha && !matches!(self.codec, Codec::Raw | Codec::Av1);
        layout.subsampling = match self.codec {
            Codec::Mpeg4 => Some([2, 2]),
            Codec::ProRes => Some([1, 1]),
            _ if is_vp9_alpha => Some([2, 2]),
            Codec::Vp9 | Codec::Av1 => layout.subsampling.or(Some([2, 2])),
            _ => layout.subsampling,
        };
        let wanted = if is_hdr { layout.bits.max(10) } else { layout.bits };
        let depths = self.codec.depths(*layout);
        layout.bits = depths.iter().copied().find(|&bits| bits >= wanted).unwrap_or(depths[depths.len() - 1]);
    }

    /// Sets the range and the matrix. Where the output cannot state them, they must be what players assume.
    fn fit_levels(&mut self, own: Layout) {
        let layout = &mut self.clip.layout;
        if layout.is_rgb {
            return;
        }
        let needs_new_matrix = self.is_recoloured || own.is_rgb || self.is_animation;
        if needs_new_matrix {
            let is_bt_2020 = self.colour.code_points().is_some_and(|[primaries, ..]| primaries == 9);
            layout.matrix = if is_bt_2020 { BT_2020 } else { usual_matrix(self.size) };
            layout.is_full_range &= !own.is_rgb;
            self.clip.states_matrix = true;
        }
        let is_untagged = self.format == Format::Avi && self.codec != Codec::H264;
        if is_untagged {
            layout.matrix = usual_matrix(self.size);
        }
        if (needs_new_matrix || is_untagged)
            && let Some(file) = &mut self.clip.file
        {
            file.matrix = None;
        }
        // QuickTime's colour tags have no place for the range. Grey is taken to have the full one.
        if is_untagged || self.format == Format::Mov && matches!(self.codec, Codec::ProRes | Codec::Ffv1) {
            layout.is_full_range = layout.subsampling.is_none();
        }
    }

    fn fit_size(&mut self, remarks: &mut Remarks) {
        if !self.codec.needs_even_sides() {
            return;
        }
        let Some([across, down]) = self.clip.layout.subsampling else { return };
        let [width, height] = self.coded_size;
        let even = [(width / across).max(1) * across, (height / down).max(1) * down];
        if even == self.coded_size {
            return;
        }
        if self.is_lossless {
            self.clip.layout.subsampling = Some([1, 1]);
        } else {
            self.coded_size = even;
            remarks.notes.push(Warning::EvenSides(even));
        }
    }

    fn drop_what_is_untrue(&mut self, transform: Transform, remarks: &mut Remarks) {
        // Each field of H.264 has whole rows of chroma.
        let fits_codec = self.codec != Codec::H264 || self.coded_size[1].is_multiple_of(4);
        let keeps_rows = transform.scale[1] == 1.0 && transform.shift[1] % 2.0 == 0.0;
        if !(fits_codec && keeps_rows) && self.clip.first_field.take().is_some() {
            remarks.notes.push(Warning::FieldsMixed);
        }
        if transform.is_reframed
            && let Some(file) = &mut self.clip.file
        {
            if file.sphere.take().is_some() {
                remarks.losses.push(Loss::UntrueOfCrop);
            }
            file.stereo_mode = None;
        }
    }

    fn note_losses(&self, own: Layout, options: &FileOptions, remarks: &mut Remarks) {
        let layout = self.clip.layout;
        if self.codec == Codec::Raw
            && layout.subsampling.is_some()
            && layout.matrix != usual_matrix(self.size)
        {
            remarks.notes.push(Warning::UnstatedMatrix);
        }
        let Some(file) = self.file() else { return };
        if layout.bits < own.bits {
            remarks.losses.push(Loss::Bits { format: self.format.name(), from: own.bits, to: layout.bits });
        }
        let has_less_chroma = layout.subsampling > own.subsampling && own.subsampling.is_some();
        let is_exact = self.is_lossless
            && layout == Layout { bits: layout.bits, subsampling: layout.subsampling, ..own };
        let is_delivery = !file.is_lossless && DELIVERY_CODECS.contains(&&*file.picture.codec);
        if has_less_chroma || !(is_exact || is_delivery || options.quality.is_some()) {
            remarks.losses.push(Loss::Coding(file.picture.codec.clone()));
        }
    }

    /// Returns ffmpeg's name for the matrix, if the output is to state it.
    pub fn matrix_name(&self) -> Option<&str> {
        let layout = self.clip.layout;
        if layout.is_rgb {
            return None;
        }
        // A resize can change the matrix that players would assume.
        let is_needed = self.clip.states_matrix || layout.matrix != usual_matrix(self.size);
        let own = match layout.matrix {
            BT_709 => "bt709",
            BT_2020 => "bt2020nc",
            _ => "smpte170m",
        };
        let stated = self.file().and_then(|file| file.matrix.as_deref());
        stated.or(is_needed.then_some(own))
    }
}
