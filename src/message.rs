//! Text for people, in which the settings that it mentions stay apart, since each front end has its own names for them.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! settings {
    ($($variant:ident => $name:literal $(= $value:literal)?,)*) => {
        /// A setting that a [`Message`] mentions, perhaps with a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Setting {
            $(#[doc = concat!("`", $name, $(" = ", $value,)? "`.")] $variant,)*
        }

        impl Setting {
            /// Every setting.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name, such as `max_pixels`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The value that is meant, if any.
            pub fn value(self) -> Option<&'static str> {
                match self {
                    $(Self::$variant => None$(.or(Some($value)))?,)*
                }
            }
        }
    };
}

settings! {
    AllowLoss => "allow_loss",
    Background => "background",
    Class => "class",
    ClassMasks => "class_masks",
    DisplayedCoordinates => "coordinates" = "displayed",
    StoredCoordinates => "coordinates" = "stored",
    CopyOtherFiles => "copy_other_files",
    Cpu => "cpu",
    Crop => "crop",
    NearestFilter => "filter" = "nearest",
    Frame => "frame",
    FrameStep => "frame_step",
    GpuIndex => "gpu_index",
    IgnoreIndex => "ignore_index",
    Images => "images",
    InPlace => "in_place",
    DiscKernel => "kernel" = "disc",
    MotionKernel => "kernel" = "motion",
    Map => "map",
    MaxPixels => "max_pixels",
    KeepMetadata => "metadata" = "keep",
    NoData => "nodata",
    NoMetadata => "metadata" = "none",
    MinScore => "min_score",
    NoClobber => "no_clobber",
    Quality => "quality",
    RadiusZ => "radius_z",
    Ramp => "ramp",
    Report => "report",
    Resolution => "resolution",
    Resume => "resume",
    Srgb => "srgb",
    Surface => "surface",
    CopyUnlabelled => "unlabelled" = "copy",
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value() {
            Some(value) => write!(f, "`{} = {value}`", self.name()),
            None => write!(f, "`{}`", self.name()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Part {
    Text(String),
    Setting(Setting),
}

/// The words of an error or a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message(Vec<Part>);

impl Message {
    /// Returns its text, with each setting as `spell` names it.
    pub fn spelled(&self, spell: impl Fn(Setting) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Setting(setting) => spell(*setting),
        };
        self.0.iter().map(text).collect()
    }

    pub(crate) fn joined(messages: Vec<Self>) -> Self {
        Self(messages.into_iter().flat_map(|message| message.0).collect())
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Self(vec![Part::Setting(setting)])
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(|setting| setting.to_string()))
    }
}

/// Joins texts, settings and other messages.
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        $crate::message::Message::joined(vec![$($part.into()),*])
    };
}
pub(crate) use message;
