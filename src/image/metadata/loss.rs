//! The one list of what an input can hold and its output lack.

use std::fmt;

use crate::image::shape::Depth;

/// How much a loss weighs when the output would replace the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gravity {
    /// It is made from the picture, and would show that as it was. It always goes.
    Preview,
    /// It is data of its own that could show the picture as it was, so a redaction may drop it.
    Revealing,
    /// It describes the picture, so it may go when the user asks for less metadata.
    Metadata,
    /// Nothing but the user's word lets it go.
    Data,
}

/// Where a variant has a `format`, that is the output's name.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    Thumbnail,
    MakerNotes,
    Pyramid,
    GainMap,
    AuxiliaryImages,

    MorePictures,
    MotionVideo,
    PhotoshopLayers,
    ExtraChannels {
        count: usize,
        layer_read: Option<String>,
    },
    ColourlessParts(usize),
    /// Blocks that gpublur does not know, or bytes after the file's end.
    PrivateData(&'static str),
    EncodedComment,
    ImageJExtras,
    RowsPastEnd,
    /// A video's track of this kind, besides its picture and its sound.
    Track(String),

    /// Something that describes the picture, and that gpublur does not write.
    Description(&'static str),
    DamagedXmp,
    CutMetadata,
    NoRoom {
        format: &'static str,
        what: String,
    },
    UntrueOfCrop,
    StackDescription,
    Subtitles,

    Frames,
    Format {
        from: &'static str,
        to: &'static str,
    },
    Animation,
    NoEndMarker,
    Palette,
    PaletteNodata,
    /// Its samples had so many bits, and were scaled up to fill a byte or two.
    SampleScale(u32),
    Inks,
    InksProfile,
    DamagedProfile,
    Profile {
        format: &'static str,
    },
    Hdr {
        format: &'static str,
    },
    Glow,
    DoublePrecision,
    LargeIntegers,
    TurnedGeoreference,
    TransparencyMask,
    Bands {
        format: &'static str,
        count: usize,
    },
    BandsInParticles,
    Clipped {
        format: &'static str,
        largest: f32,
    },
    Depth {
        format: &'static str,
        from: Depth,
        to: Depth,
        is_clipped: bool,
    },
    Bits {
        format: &'static str,
        from: u32,
        to: u32,
    },
    SharedExponent(Depth),
    Alpha {
        format: &'static str,
    },
    PartialAlpha,
    Colour {
        format: &'static str,
    },
    /// It was compressed in this way, which keeps more than the output's does.
    Coding(String),
    Sound,
    SoundCoding {
        format: &'static str,
        codec: String,
    },
    Blank,
}

impl Loss {
    pub fn gravity(&self) -> Gravity {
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
    pub fn is_routine(&self) -> bool {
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
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Loss::*;
        match self {
            Thumbnail => write!(f, "its thumbnail was dropped, as it shows the picture as it was"),
            MakerNotes => write!(f, "its maker notes were dropped, as they may hold a preview"),
            Pyramid => write!(f, "its pyramid levels or thumbnails were dropped"),
            GainMap => write!(f, "its HDR gain map was dropped"),
            AuxiliaryImages => write!(f, "its gain map, depth map or mattes were dropped"),

            MorePictures => write!(f, "it holds more pictures after the first, which were left out"),
            MotionVideo => write!(f, "its motion photo's video was dropped"),
            PhotoshopLayers => write!(f, "its Photoshop layers were dropped"),
            ExtraChannels { count, layer_read } => {
                if let Some(layer) = layer_read {
                    write!(f, "the layer {layer} was read, and ")?;
                }
                write!(f, "{count} channels besides colour and alpha were dropped")
            }
            ColourlessParts(count) => write!(f, "{count} of its parts have no colour, and were dropped"),
            PrivateData(what) | Description(what) => write!(f, "its {what} cannot be carried over"),
            EncodedComment => {
                write!(f, "a comment that is not plain text was dropped, as it may hold a picture")
            }
            ImageJExtras => write!(f, "ImageJ's colour tables, labels and overlays were dropped"),
            RowsPastEnd => {
                write!(
                    f,
                    "it has data past its last row, which was left out; check the picture, as damage can cause that"
                )
            }
            Track(kind) => write!(f, "its {kind} track was dropped"),

            DamagedXmp => write!(f, "its XMP is damaged, and was dropped"),
            CutMetadata => {
                write!(f, "it is cut short after its pixels, so its orientation or captions may be missing")
            }
            NoRoom { format, what } => write!(f, "{format} has no room for its {what}, so that was dropped"),
            UntrueOfCrop => {
                write!(f, "its panorama projection or face regions are untrue of a crop, and were dropped")
            }
            StackDescription => {
                write!(f, "its description of the stack is untrue of these pages, and was dropped")
            }
            Subtitles => write!(f, "its subtitle track was dropped"),

            Frames => write!(f, "its other frames were left out"),
            Format { from, to } => write!(f, "this {from} becomes {to}"),
            Animation => write!(f, "it is animated, and only its still picture was read"),
            NoEndMarker => write!(f, "it has no end marker, so later frames may be missing"),
            Palette => write!(f, "its palette's indices became colours"),
            PaletteNodata => {
                write!(f, "its palette became colours, among which its no-data index means nothing")
            }
            SampleScale(bits) => {
                write!(f, "its {bits}-bit samples were scaled up, which changes their values")
            }
            Inks => write!(f, "its CMYK inks were converted to RGB"),
            InksProfile => write!(f, "its CMYK profile cannot be used, so the colours are approximate"),
            DamagedProfile => write!(f, "its colour profile is damaged, and was dropped; colours may shift"),
            Profile { format } => {
                write!(
                    f,
                    "the colour profile or gamma does not fit this {format} and was dropped; colours may shift"
                )
            }
            Hdr { format } => write!(f, "this {format} cannot hold HDR, so it was tone-mapped to sRGB"),
            Glow => write!(f, "light in fully transparent pixels was dropped"),
            DoublePrecision => write!(f, "its 64-bit floats were rounded to f32"),
            LargeIntegers => write!(f, "its integers beyond 16,777,216 were rounded to 24 significant bits"),
            TurnedGeoreference => {
                write!(f, "its georeferencing is for the pixels before they were turned, and was dropped")
            }
            TransparencyMask => write!(f, "its separate transparency mask was dropped"),
            Bands { format, count } => write!(f, "{format} cannot hold its {count} further bands; use TIFF"),
            BandsInParticles => write!(f, "its further bands were dropped"),
            Clipped { format, largest } => {
                write!(f, "{format} cannot hold its integers, so they were clipped to 0 to {largest}")
            }
            Depth { format, from, to, is_clipped } => {
                let more = if *is_clipped { ", and those outside 0 to 1 were clipped" } else { "" };
                write!(f, "{format} cannot hold {from} samples, so they became {to}{more}")
            }
            Bits { format, from, to } => {
                write!(f, "this {format} cannot hold {from} bits, so they became {to}")
            }
            SharedExponent(depth) => {
                write!(f, "HDR has 8 bits of precision and no sign, so the {depth} samples were rounded")
            }
            Alpha { format } => {
                write!(
                    f,
                    "this {format} has no alpha, so the image was flattened onto the --background colour"
                )
            }
            PartialAlpha => {
                write!(
                    f,
                    "GIF has no partial alpha, so soft edges were flattened onto the --background colour"
                )
            }
            Colour { format } => write!(f, "{format} has no colour, so the image became grey"),
            Coding(name) => write!(f, "its {name} became a coding that keeps less"),
            Sound => write!(f, "a track of its audio was dropped"),
            SoundCoding { format, codec } => {
                write!(f, "{format} cannot hold its {codec} sound, which was encoded again")
            }
            Blank => write!(f, "the mask keeps no part of the image, so the result is blank"),
        }
    }
}
