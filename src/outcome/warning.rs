//! What a user should be told of a run that succeeded.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::image::metadata::loss::Loss;
use crate::message::{Message, Setting, message};
use crate::name::{self, Name};

/// Something that a user should be told, though the work was done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's own line describes its fields")]
pub enum Warning {
    /// The output lacks something that the input holds.
    Loss(Loss),
    /// The CPU did work that was meant for the GPU, for this reason.
    UsingCpu(Message),
    /// So many NaN or infinite samples were left out, in the first frame that had any.
    NonFinite { count: Option<u64>, frame: Option<usize> },
    /// The format holds one frame of the several that there are.
    OneFrameOnly {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        #[serde(deserialize_with = "name::deserialize")]
        extension: Name,
        total: Option<usize>,
    },
    /// A blur across frames was given a single image.
    RadiusZOnStill,
    /// A mesh has no sure inside.
    OpenMesh,
    /// A video does not say how its luma and chroma make colours.
    AssumedMatrix {
        #[serde(deserialize_with = "name::deserialize")]
        name: Name,
    },
    /// The output is no video, and the input has sound.
    NoSound {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// A video was scaled to this size, which its codec can hold.
    EvenSides([usize; 2]),
    /// A Y4M's colour matrix is not the one that players assume.
    UnstatedMatrix,
    /// An interlaced video no longer is.
    FieldsMixed,
    /// A GIF has more frames a second than browsers show.
    FastGif,
    /// An image has more colours than a GIF.
    GifColours,
    /// A conversion to sRGB had nothing to start from.
    NoProfileForSrgb,
    /// No metadata was wanted, and the colours are not sRGB.
    ProfileDropped,
    /// A GPS position or the name of a place was left out.
    PlaceDropped,
    /// A map's place was left out.
    GeoreferenceDropped,
    /// The format cannot say what shape the pixels have.
    NonSquarePixels {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
    },
    /// Only TIFF holds this part of a map or a stack.
    NeedsTiff {
        #[serde(deserialize_with = "name::deserialize")]
        format: Name,
        #[serde(deserialize_with = "name::deserialize")]
        what: Name,
    },
    /// An array cannot say that this value stands for no data.
    NoDataInArray(f64),
    /// Numbered files of an earlier, longer run lie after the last that was written.
    StaleFrames { first: PathBuf, more: usize },
    /// The output took the place of one of the user's own files.
    KeptCopy { path: PathBuf, copy: PathBuf },
    /// GDAL's pyramid lay beside a file that was replaced.
    StaleOverviews { path: PathBuf, is_removed: bool },
    /// An input, or its labels, changed after they were read.
    ChangedDuringRun(PathBuf),
    /// Nothing says which way up the labels of a rotated photo were made.
    LabelsOnTurnedPhoto,
    /// A shape in pixels looks like one in normalised coordinates.
    ShapeUnderAPixel,
    /// The labels say nothing of these frames, perhaps because the detector skipped some.
    UnlabelledFrames { stretches: Vec<Range<usize>>, looks_skipped: bool },
    /// The only labels that there are name another image.
    LabelsNameAnother { labels: PathBuf, name: String },
    /// An entry was taken whose folder is not the image's.
    MatchedAcrossFolders { labels: PathBuf, name: String },
    /// An entry that may be another image's was applied too.
    DoubtfulEntry { labels: PathBuf, name: String },
    /// The class and the score leave no label of this set.
    AllLabelsFiltered(PathBuf),
    /// This label file holds a copy of an image that is to be redacted.
    EmbeddedImage(PathBuf),
    /// A resize has averaged the colours of a palette, whose indices may have been classes.
    PaletteMixed,
    /// A mask has alpha, all of it opaque.
    OpaqueMask { name: String },
    /// A mask covers nothing fully, and so may hold class numbers.
    FaintMask { name: String },
}

impl Warning {
    /// Whether it follows from a run's settings more than from one file, so that once in a run is enough.
    pub fn is_about_settings(&self) -> bool {
        matches!(
            self,
            Self::LabelsOnTurnedPhoto
                | Self::PaletteMixed
                | Self::PlaceDropped
                | Self::Loss(Loss::Thumbnail | Loss::MakerNotes)
        )
    }

    /// Whether the other says the same of another frame.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::NonFinite { .. }, Self::NonFinite { .. }))
    }

    /// Returns its words.
    pub fn message(&self) -> Message {
        match self {
            Self::Loss(loss) => loss.message(),
            Self::UsingCpu(cause) => message!["using the CPU: ", cause.clone()],
            Self::NonFinite { count, frame } => {
                let noun = if *count == Some(1) { "sample was" } else { "samples were" };
                let place =
                    frame.map(|frame| format!(" in frame {frame}, the first with any")).unwrap_or_default();
                let count = count.map_or("some".into(), |count| count.to_string());
                format!("{count} NaN or infinite {noun} left out of the blur{place}").into()
            }
            Self::OneFrameOnly { format, extension, total } => {
                let of_all = total.map(|total| format!(" of {total}")).unwrap_or_default();
                format!(
                    "{format} holds one frame, so only the first{of_all} was written; use GIF, PNG, WebP or \
                     TIFF, or a name such as frame_%04d.{extension}"
                )
                .into()
            }
            Self::RadiusZOnStill => message![
                Setting::RadiusZ,
                " does nothing to a single image; to blur across files, name them as frames/%04d.png"
            ],
            Self::OpenMesh => message![
                "the mesh is not closed, so its inside may leak or be missing; repair it, or try ",
                Setting::Surface
            ],
            Self::AssumedMatrix { name } => {
                format!("it does not state its colour matrix, so {name} is assumed").into()
            }
            Self::NoSound { format } => format!("{format} has no sound").into(),
            Self::EvenSides([width, height]) => {
                format!("this video's sides must be even, so it was scaled to {width}×{height}").into()
            }
            Self::UnstatedMatrix => {
                "Y4M cannot state its colour matrix, which is not the usual one at this size".into()
            }
            Self::FieldsMixed => "its two fields were mixed, so it is no longer marked as interlaced".into(),
            Self::FastGif => {
                "browsers slow down a GIF of over 50 frames a second; WebP and PNG have no such limit".into()
            }
            Self::GifColours => "GIF holds 256 colours, so the image's were reduced".into(),
            Self::NoProfileForSrgb => message![
                Setting::Srgb,
                " has no usable profile to convert it through, so its colours stay as they are"
            ],
            Self::ProfileDropped => message![
                "the colour profile or gamma is not sRGB's, and ",
                Setting::NoMetadata,
                " drops it; colours may shift"
            ],
            Self::PlaceDropped => message![
                "its GPS position and place names were left out, as any other file's are; ",
                Setting::KeepMetadata,
                " carries them"
            ],
            Self::GeoreferenceDropped => message![
                "its georeferencing tells where it was taken, and was dropped; ",
                Setting::KeepMetadata,
                " carries it"
            ],
            Self::NonSquarePixels { format } => {
                format!("its pixels are not square, which this {format} does not say").into()
            }
            Self::NeedsTiff { format, what } => {
                format!("{format} has no room for its {what}; use TIFF to keep that").into()
            }
            Self::NoDataInArray(value) => format!(
                "its no-data value, {value}, is an ordinary sample in an array; make it NaN, which the steps leave out"
            )
            .into(),
            Self::StaleFrames { first, more } => {
                format!("{} and {more} more after it are from an earlier run, and were left", first.display())
                    .into()
            }
            Self::KeptCopy { path, copy } => format!(
                "gpublur did not write {}, so that file was kept as {}",
                path.display(),
                copy.display()
            )
            .into(),
            Self::StaleOverviews { path, is_removed } => {
                let fate = if *is_removed { "was removed" } else { "cannot be removed" };
                format!("{} shows the picture as it was, and {fate}", path.display()).into()
            }
            Self::ChangedDuringRun(path) => message![
                path.display().to_string(),
                " changed during the run, too late for this output; ",
                Setting::Resume,
                " makes it again"
            ],
            Self::LabelsOnTurnedPhoto => message![
                "its EXIF orientation turns it, and its labels are taken to be for the turned picture; say ",
                Setting::DisplayedCoordinates,
                ", or ",
                Setting::StoredCoordinates,
                " if they were made as Pillow opens it"
            ],
            Self::ShapeUnderAPixel => {
                "a shape is under a pixel in size; for a fraction of the image, write 10% and not 0.1".into()
            }
            Self::UnlabelledFrames { stretches, looks_skipped } => {
                unlabelled_frames(stretches, *looks_skipped)
            }
            Self::LabelsNameAnother { labels, name } => {
                format!("given the labels in {}, which names {name}", labels.display()).into()
            }
            Self::MatchedAcrossFolders { labels, name } => {
                format!("taken to be {name} in {}, though its folder has another name", labels.display())
                    .into()
            }
            Self::DoubtfulEntry { labels, name } => format!(
                "also given the labels of {name} in {}, which may be another file's",
                labels.display()
            )
            .into(),
            Self::AllLabelsFiltered(labels) => message![
                format!("{}: ", labels.display()),
                Setting::Class,
                " and ",
                Setting::MinScore,
                " leave none of its labels"
            ],
            Self::EmbeddedImage(labels) => message![
                labels.display().to_string(),
                ": this and such files hold the whole image, which stays unredacted; pass on only the labels that ",
                Setting::CopyOtherFiles,
                " writes"
            ],
            Self::PaletteMixed => message![
                "its palette's colours were mixed; if its indices are classes, give ",
                Setting::NearestFilter,
                " or ",
                Setting::ClassMasks
            ],
            Self::OpaqueMask { name } => format!(
                "{name} covers everything, as its alpha is opaque; to use its grey, save it without alpha"
            )
            .into(),
            Self::FaintMask { name } => message![
                format!("{name} is dark all over, and so selects almost nothing; if it holds classes, pick one with "),
                Setting::Class
            ],
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

fn unlabelled_frames(stretches: &[Range<usize>], looks_skipped: bool) -> Message {
    const MOST_NAMED: usize = 10;
    let name = |stretch: &Range<usize>| match stretch.len() {
        1 => stretch.start.to_string(),
        _ => format!("{} to {}", stretch.start, stretch.end - 1),
    };
    let noun = if matches!(stretches, [only] if only.len() == 1) { "frame" } else { "frames" };
    let names: Vec<String> = stretches.iter().take(MOST_NAMED).map(name).collect();
    let mut words = Message::from(format!("counting from 0, {noun} {} had no label", names.join(", ")));
    if stretches.len() > MOST_NAMED {
        let more = stretches.len() - MOST_NAMED;
        words =
            message![words, format!(", nor had {more} more stretches, which "), Setting::Report, " lists"];
    }
    if looks_skipped {
        words = message![
            words,
            "; if the detector skipped frames, as with vid_stride, give ",
            Setting::FrameStep
        ];
    }
    words
}
