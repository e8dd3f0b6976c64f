//! All that can be known of a JPEG without decoding it.

use super::markers::{
    self, APP0, APP1, APP2, APP13, COM, DQT, EOI, EXIF_PREFIX, ICC_PREFIX, JFIF_PREFIX, PHOTOSHOP_PREFIX,
    SOF0, SOF1, SOS, XMP_PREFIX,
};
use super::private::PrivateSegments;
use super::trailer::Trailer;
use crate::codec::failure::{corrupt, truncated, unsupported};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::metadata::{captions, exif, photoshop};
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Lossy, Metadata};
use crate::image::orientation::Orientation;
use crate::image::{Channels, Depth, Shape};

/// The standard's luminance table (Annex K), in the zigzag order in which files hold it.
const STANDARD_LUMA: [u8; 64] = [
    16, 11, 12, 14, 12, 10, 16, 14, 13, 14, 18, 17, 16, 19, 24, 40, 26, 24, 22, 22, 24, 49, 35, 37, 29, 40,
    58, 51, 61, 60, 57, 51, 56, 55, 64, 72, 92, 78, 64, 68, 87, 69, 55, 56, 80, 109, 81, 87, 95, 98, 103,
    104, 103, 62, 77, 113, 121, 112, 100, 120, 92, 101, 103, 99,
];

#[derive(Clone, Copy, Debug)]
pub struct Component {
    pub id: u8,
    pub sampling: [u8; 2],
    pub table: u8,
    /// A bit for each coefficient whose last bit some scan has brought.
    finished: u64,
}

#[derive(Clone, Debug)]
pub struct JpegHeader {
    /// The shape as it is stored. Four components stand as RGBA.
    pub shape: Shape,
    pub components: Vec<Component>,
    pub metadata: Metadata,
    pub orientation: Orientation,
    /// Whether it has sequential Huffman coding in one scan.
    pub is_simple: bool,
    pub is_progressive: bool,
    pub is_arithmetic: bool,
    /// Whether it is progressive, with signs that its last scan may have been cut.
    pub may_stop_short: bool,
    /// The offset just past the end marker, if there is one.
    pub end: Option<usize>,
    /// Where the segment after each scan starts.
    pub scan_ends: Vec<usize>,
    pub has_other_picture: bool,
}

impl JpegHeader {
    /// Notes that its scans have turned out to be ordinary and sound.
    pub fn note_sound_scans(&mut self) {
        if let Some(lossy) = &mut self.metadata.lossy {
            lossy.is_reusable = self.end.is_some() && self.orientation == Orientation::UPRIGHT;
        }
    }

    pub fn read(bytes: &[u8], options: &FileOptions) -> Result<Self> {
        Self::read_searched(bytes, &markers::scan_ends(bytes), options)
    }

    pub fn read_searched(bytes: &[u8], scan_ends: &[usize], options: &FileOptions) -> Result<Self> {
        let frame = markers::segments(bytes)
            .find(|segment| markers::is_frame_header(segment.marker))
            .ok_or_else(|| truncated(Format::Jpeg))?;
        let (shape, mut components) = read_frame(frame.marker, frame.data)?;
        let shape = shape.within(options.max_pixels)?;
        let progressive = frame.marker & 3 == 2;

        let mut metadata = Metadata::default();
        let mut profile_parts = Vec::new();
        let mut exif = None;
        let mut quality = None;
        let mut end = None;
        let mut scans = 0;
        let mut private = PrivateSegments::default();
        for segment in markers::segments_past(bytes, scan_ends) {
            private.note(segment.marker, segment.data);
            let after = |prefix: &[u8]| segment.data.strip_prefix(prefix);
            match segment.marker {
                APP0 => {
                    if let Some(&[_, _, unit @ (1 | 2), x0, x1, y0, y1, ..]) = after(JFIF_PREFIX) {
                        let density = [[x0, x1], [y0, y1]].map(|dots| u16::from_be_bytes(dots).into());
                        metadata.set_resolution(density, exif::units_an_inch(Some(u32::from(unit) + 1)));
                    }
                }
                APP1 => match after(XMP_PREFIX) {
                    Some(xmp) if metadata.captions.xmp.is_none() => captions::absorb_xmp(xmp, &mut metadata),
                    _ => exif = exif.or(after(EXIF_PREFIX)),
                },
                APP13 => photoshop::absorb(after(PHOTOSHOP_PREFIX).unwrap_or_default(), &mut metadata),
                COM => captions::absorb_comment(captions::PLAIN_COMMENT, segment.data, &mut metadata),
                APP2 => profile_parts.extend(after(ICC_PREFIX).and_then(<[u8]>::split_first_chunk::<2>)),
                DQT if quality.is_none() => {
                    quality = quantisation_table(segment.data, components[0].table).map(estimate_quality);
                }
                SOS => {
                    scans += 1;
                    note_scan(segment.data, progressive, &mut components);
                }
                EOI => end = Some(segment.end),
                _ => {}
            }
        }
        // A progressive file may leave detail out by design, but then it says that it has ended.
        // Arithmetic data decodes to something wherever it stops, so it must say so too.
        let finished = components.iter().all(|component| component.finished == u64::MAX);
        let arithmetic = frame.marker & 8 != 0;
        let is_whole = if end.is_some() { finished || progressive } else { finished && !arithmetic };
        if scans == 0 || !is_whole {
            return Err(truncated(Format::Jpeg));
        }
        let may_stop_short = progressive && !arithmetic && !(finished && end.is_some());

        metadata.colour.icc = joined_profile(&mut profile_parts);
        if metadata.colour.icc.is_none() && !profile_parts.is_empty() {
            metadata.left_out.push(Loss::DamagedProfile);
        }
        let trailer = end.map(|end| Trailer::read(bytes, end)).unwrap_or_default();
        if trailer.has_gain_map {
            metadata.left_out.push(Loss::GainMap);
        }
        if trailer.has_video {
            metadata.left_out.push(Loss::MotionVideo);
        }
        if trailer.has_preview {
            metadata.leave_out(Loss::Thumbnail);
        }
        private.add_losses(trailer.other_bytes, exif, &mut metadata);
        let subsampling = match components[..] {
            [luma, blue, red, ..] => {
                Some([0, 1].map(|axis| luma.sampling[axis] / blue.sampling[axis].max(red.sampling[axis])))
            }
            _ => None,
        };
        metadata.lossy = Some(Lossy { quality, subsampling, is_reusable: false });
        let orientation = exif.map_or(Orientation::UPRIGHT, |exif| exif::absorb(exif, &mut metadata));
        let is_simple = matches!(frame.marker, SOF0 | SOF1) && scans == 1;
        Ok(Self {
            shape,
            components,
            metadata,
            orientation,
            is_simple,
            is_progressive: progressive,
            is_arithmetic: arithmetic,
            may_stop_short,
            end,
            scan_ends: scan_ends.into(),
            has_other_picture: trailer.has_other_picture,
        })
    }
}

/// Joins a colour profile's parts, each of which has its number and their count. Returns `None` if any is missing.
fn joined_profile(parts: &mut Vec<(&[u8; 2], &[u8])>) -> Option<Vec<u8>> {
    parts.sort_by_key(|&(&[number, _], _)| number);
    parts.dedup_by_key(|&mut (&[number, _], _)| number);
    let &(&[_, count], _) = parts.first()?;
    if usize::from(count) != parts.len() {
        return None;
    }
    Some(parts.iter().flat_map(|(_, part)| *part).copied().collect())
}

fn read_frame(marker: u8, data: &[u8]) -> Result<(Shape, Vec<Component>)> {
    let broken = || corrupt(Format::Jpeg, "its frame header is damaged");
    let (&[precision, h0, h1, w0, w1, count], rest) = data.split_first_chunk().ok_or_else(broken)?;
    let [width, height] = [[w0, w1], [h0, h1]].map(|side| usize::from(u16::from_be_bytes(side)));
    let refuse = |what: &str| Err(unsupported(Format::Jpeg, what));
    if marker & 3 == 3 {
        return refuse("lossless coding");
    }
    if marker & 4 != 0 {
        return refuse("hierarchical coding");
    }
    if precision != 8 {
        return refuse(&format!("{precision}-bit samples"));
    }
    if height == 0 {
        return refuse("its height in a DNL marker");
    }
    let channels = match count {
        1 => Channels::Grey,
        3 => Channels::Rgb,
        4 => Channels::Rgba,
        _ => return refuse(&format!("{count} components")),
    };
    let component = |&[id, sampling, table]: &[u8; 3]| Component {
        id,
        sampling: [sampling >> 4, sampling & 15],
        table,
        finished: 0,
    };
    let components: Vec<Component> = rest.as_chunks().0.iter().map(component).collect();
    let sound = |component: &Component| component.sampling.iter().all(|factor| (1..=4).contains(factor));
    if components.len() != channels.count() || !components.iter().all(sound) {
        return Err(broken());
    }
    Ok((Shape::new(width, height, channels, Depth::U8)?, components))
}

/// Marks the coefficients whose last bit the scan with this header brings.
fn note_scan(data: &[u8], progressive: bool, components: &mut [Component]) {
    let [_, selectors @ .., first, last, bits] = data else { return };
    let brought = if !progressive {
        u64::MAX
    } else if bits & 15 != 0 {
        0
    } else {
        (*first..=*last.min(&63)).fold(0, |mask, coefficient| mask | 1 << coefficient)
    };
    for component in components {
        if selectors.iter().step_by(2).any(|&id| id == component.id) {
            component.finished |= brought;
        }
    }
}

/// Returns the quantisation table with this number in zigzag order, if this DQT segment has it.
pub fn quantisation_table(mut tables: &[u8], wanted: u8) -> Option<[u16; 64]> {
    loop {
        let (&kind, rest) = tables.split_first()?;
        let entry_bytes = if kind >> 4 == 0 { 1 } else { 2 };
        let table;
        (table, tables) = rest.split_at_checked(64 * entry_bytes)?;
        if kind & 15 == wanted {
            let entry = |index: usize| &table[index * entry_bytes..][..entry_bytes];
            return Some(std::array::from_fn(|index| {
                entry(index).iter().fold(0, |step, &byte| step << 8 | u16::from(byte))
            }));
        }
    }
}

/// The quality at which libjpeg's table is nearest to this one.
fn estimate_quality(quantisation_table: [u16; 64]) -> u8 {
    let distance = |&quality: &u8| -> u32 {
        let scale = if quality < 50 { 5000 / u32::from(quality) } else { 200 - 2 * u32::from(quality) };
        let apart = |(step, standard): (u16, u8)| {
            u32::from(step.min(255)).abs_diff(((u32::from(standard) * scale + 50) / 100).clamp(1, 255))
        };
        quantisation_table.into_iter().zip(STANDARD_LUMA).map(apart).sum()
    };
    (1..=100).rev().min_by_key(distance).expect("there are qualities")
}
