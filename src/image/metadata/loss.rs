//! The one list of what an input can hold and its output lack.

use serde::{Deserialize, Serialize};

use crate::image::shape::Depth;
use crate::message::{Message, Setting, message};
use crate::name::{self, Name};

/// How much a loss weighs when the output would replace the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gravity {
    /// It is made from the picture, and would show that as it was. It always goes.
    Preview,
    /// It is data of its own that could show the picture as it was, so a redaction may drop it.
    Revealing,
    /// It describes the picture, so it may go when the user asks for less metadata.
    Metadata,
    /// It is dropped only if the user allows the loss.
    Data,
}

/// Something that an input holds and its output lacks. Where a variant has a `format`, that is the output's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's own line describes its fields")]
pub enum Loss {
    /// An embedded thumbnail.
    Thumbnail,
    /// A camera maker's own notes.
    MakerNotes,
    /// Smaller copies of the picture.
    Pyramid,
    /// An HDR gain map.
    GainMap,
    /// A gain map, a depth map or mattes.
    AuxiliaryImages,

    /// Pictures after the first.
    MorePictures,
    /// A motion photo's video.
    MotionVideo,
    /// Photoshop's layers.
    PhotoshopLayers,
    /// An EXR's channels besides colour and alpha.
    ExtraChannels { count: usize, layer_read: Option<String> },
    /// So many parts of an EXR.
    ColourlessParts(usize),
    /// Blocks that gpublur does not know, or bytes after the file's end.
    PrivateData(#[serde(deserialize_with = "name::deserialize")] Name),
    /// A comment that is not plain text.
    EncodedComment,
    /// ImageJ's colour tables, labels and overlays.
    ImageJExtras,
    /// Data after the last row.
    RowsPastEnd,
    /// A video's track of this kind, besides its picture and its sound.
    Track(String),

    /// Something that describes the picture, and that gpublur does not write.
    Description(#[serde(deserialize_with = "name::deserialize")] Name),
    /// XMP that does not parse.
    DamagedXmp,
    /// Whatever followed the pixels of a file that is cut short.
    CutMetadata,
    /// Captions that the format has no place for.
    NoRoom {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        what: String,
    },
    /// A projection or face regions that a crop has made untrue.
    UntrueOfCrop,
    /// A stack's axes.
    StackDescription,
    /// A subtitle track.
    Subtitles,

    /// The other frames.
    Frames,
    /// The input's format.
    Format {
        #[serde(deserialize_with = "name::deserialize")]
        from: Name,
        #[serde(deserialize_with = "name::deserialize")]
        to: Name,
    },
    /// The animation beside a file's still picture.
    Animation,
    /// Any frames after the place at which the file stops.
    NoEndMarker,
    /// A palette's indices.
    Palette,
    /// Its samples had so many bits, and were scaled up to fill a byte or two.
    SampleScale(u32),
    /// CMYK inks.
    Inks,
    /// A CMYK profile that cannot be used.
    InksProfile,
    /// A colour profile that does not parse.
    DamagedProfile,
    /// A colour profile or a gamma that the format cannot hold.
    Profile {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// High dynamic range.
    Hdr {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// Light in fully transparent pixels.
    Glow,
    /// The precision of 64-bit floats.
    DoublePrecision,
    /// The last bits of integers beyond 2²⁴.
    LargeIntegers,
    /// Georeferencing for pixels that were then turned.
    TurnedGeoreference,
    /// A TIFF's separate transparency mask.
    TransparencyMask,
    /// Bands besides colour and alpha.
    Bands {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        count: usize,
    },
    /// Bands, which particles do not have.
    BandsInParticles,
    /// Integers outside the format's range.
    Clipped {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        largest: f32,
    },
    /// The sample type.
    Depth {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        from: Depth,
        to: Depth,
        is_clipped: bool,
    },
    /// Some of a video's bits.
    Bits {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        from: u32,
        to: u32,
    },
    /// Precision and sign, which Radiance HDR lacks.
    SharedExponent(Depth),
    /// Transparency.
    Alpha {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// Partial transparency.
    PartialAlpha,
    /// Colour.
    Colour {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// It was compressed in this way, which keeps more than the output's does.
    Coding(String),
    /// A track of sound.
    Sound,
    /// The sound's own coding.
    SoundCoding {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        codec: String,
    },
    /// All of the picture.
    Blank,
}

impl Loss {
    pub(crate) fn gravity(&self) -> Gravity {
        use Loss::*;
        match self {
            Thumbnail | MakerNotes | Pyramid | GainMap | AuxiliaryImages => Gravity::Preview,
            MorePictures
            | MotionVideo
            | PhotoshopLayers
            | ExtraChannels { .. }
            | ColourlessParts(_)
            | PrivateData(_)
            | EncodedComment
            | ImageJExtras
            | RowsPastEnd
            | Track(_) => Gravity::Revealing,
            Description(_)
            | DamagedXmp
            | CutMetadata
            | NoRoom { .. }
            | UntrueOfCrop
            | StackDescription
            | Subtitles => Gravity::Metadata,
            _ => Gravity::Data,
        }
    }

    /// Whether people expect it of any new file, so that it is mentioned only when the input is replaced.
    pub(crate) fn is_routine(&self) -> bool {
        use Loss::*;
        matches!(
            self,
            Thumbnail
                | MakerNotes
                | PrivateData(_)
                | Description(_)
                | Frames
                | Format { .. }
                | Palette
                | SampleScale(_)
                | Coding(_)
        )
    }

    /// Returns its words.
    pub fn message(&self) -> Message {
        use Loss::*;
        match self {
            Thumbnail => "its thumbnail was dropped, as it shows the picture as it was".into(),
            MakerNotes => "its maker notes were dropped, as they may hold a preview".into(),
            Pyramid => "its pyramid levels or thumbnails were dropped".into(),
            GainMap => "its HDR gain map was dropped".into(),
            AuxiliaryImages => "its gain map, depth map or mattes were dropped".into(),

            MorePictures => "it holds more pictures after the first, which were left out".into(),
            MotionVideo => "its motion photo's video was dropped".into(),
            PhotoshopLayers => "its Photoshop layers were dropped".into(),
            ExtraChannels { count, layer_read } => {
                let layer = layer_read.as_ref().map(|layer| format!("the layer {layer} was read, and ")).unwrap_or_default();
                format!("{layer}{count} channels besides colour and alpha were dropped").into()
            }
            ColourlessParts(count) => format!("{count} of its parts have no colour, and were dropped").into(),
            PrivateData(what) | Description(what) => format!("its {what} cannot be carried over").into(),
            EncodedComment => {
                "a comment that is not plain text was dropped, as it may hold a picture".into()
            }
            ImageJExtras => "ImageJ's colour tables, labels and overlays were dropped".into(),
            RowsPastEnd => {
                "it has data past its last row, which was left out; check the picture, as damage can cause that".into()
            }
            Track(kind) => format!("its {kind} track was dropped").into(),

            DamagedXmp => "its XMP is damaged, and was dropped".into(),
            CutMetadata => {
                "it is cut short after its pixels, so its orientation or captions may be missing".into()
            }
            NoRoom { format, what } => format!("{format} has no room for its {what}, so that was dropped").into(),
            UntrueOfCrop => {
                "its panorama projection or face regions are untrue of a crop, and were dropped".into()
            }
            StackDescription => {
                "its description of the stack is untrue of these pages, and was dropped".into()
            }
            Subtitles => "its subtitle track was dropped".into(),

            Frames => "its other frames were left out".into(),
            Format { from, to } => format!("this {from} becomes {to}").into(),
            Animation => "it is animated, and only its still picture was read".into(),
            NoEndMarker => "it has no end marker, so later frames may be missing".into(),
            Palette => "its palette's indices became colours".into(),
            SampleScale(bits) => {
                format!("its {bits}-bit samples were scaled up, which changes their values").into()
            }
            Inks => "its CMYK inks were converted to RGB".into(),
            InksProfile => "its CMYK profile cannot be used, so the colours are approximate".into(),
            DamagedProfile => "its colour profile is damaged, and was dropped; colours may shift".into(),
            Profile { format } => {
                format!("the colour profile or gamma does not fit this {format} and was dropped; colours may shift").into()
            }
            Hdr { format } => format!("this {format} cannot hold HDR, so it was tone-mapped to sRGB").into(),
            Glow => "light in fully transparent pixels was dropped".into(),
            DoublePrecision => "its 64-bit floats were rounded to f32".into(),
            LargeIntegers => "its integers beyond 16,777,216 were rounded to 24 significant bits".into(),
            TurnedGeoreference => {
                "its georeferencing is for the pixels before they were turned, and was dropped".into()
            }
            TransparencyMask => "its separate transparency mask was dropped".into(),
            Bands { format, count } => format!("{format} cannot hold its {count} further bands; use TIFF").into(),
            BandsInParticles => "its further bands were dropped".into(),
            Clipped { format, largest } => {
                format!("{format} holds only whole numbers from 0 to {largest}, so its samples were clipped to those").into()
            }
            Depth { format, from, to, is_clipped } => {
                let more = if *is_clipped { ", and those outside 0 to 1 were clipped" } else { "" };
                format!("{format} cannot hold {from} samples, so they became {to}{more}").into()
            }
            Bits { format, from, to } => {
                format!("this {format} cannot hold {from} bits, so they became {to}").into()
            }
            SharedExponent(depth) => {
                format!("HDR has 8 bits of precision and no sign, so the {depth} samples were rounded").into()
            }
            Alpha { format } => {
                message![format!("this {format} has no alpha, so the image was flattened onto the "), Setting::Background, " colour"]
            }
            PartialAlpha => {
                message!["GIF has no partial alpha, so soft edges were flattened onto the ", Setting::Background, " colour"]
            }
            Colour { format } => format!("{format} has no colour, so the image became grey").into(),
            Coding(name) => format!("its {name} became a coding that keeps less").into(),
            Sound => "a track of its audio was dropped".into(),
            SoundCoding { format, codec } => {
                format!("{format} cannot hold its {codec} sound, which was encoded again").into()
            }
            Blank => "the mask keeps no part of the image, so the result is blank".into(),
        }
    }
}
