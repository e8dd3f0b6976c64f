//! What each operation means, and how it is planned. No device is named here.

pub mod blur;
mod blur_plan;
pub mod blur_stages;
pub mod color;
pub mod field;
pub mod filter;
pub mod focus;
pub mod gather;
pub mod glide;
pub mod length;
pub mod lookup;
pub mod marks;
pub mod mask;
pub mod operation;
pub mod outline;
pub mod particles;
pub mod patch;
pub mod pipeline;
pub mod plan;
pub mod redact;
pub mod reduce;
pub mod region;
pub mod resize;
pub mod sharpen;
pub mod srgb;
mod timeline;
pub mod volume;
pub mod voxelize;
pub mod window;

/// The part of this module that the library exports.
pub mod exports {
    pub use crate::ops::Step;
    pub use crate::ops::blur::{Blur, Edge, Kernel};
    pub use crate::ops::color::Color;
    pub use crate::ops::length::Length;
    pub use crate::ops::mask::Mask;
    pub use crate::ops::particles::Particles;
    pub use crate::ops::redact::{Redact, RedactStyle};
    pub use crate::ops::reduce::{ChannelStatistics, Reduce, Statistics};
    pub use crate::ops::region::Region;
    pub use crate::ops::resize::{Fit, Resize, ResizeFilter};
    pub use crate::ops::sharpen::Sharpen;
    pub use crate::ops::voxelize::Voxelize;
}

use operation::Operation;

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// One operation of a [`Pipeline`](crate::Pipeline). Each converts into it, so it seldom has to be named.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Step {
            $($(#[$doc])* $name(exports::$name),)*
        }

        /// The number of kinds of step, against which the command line checks its own list.
        pub const STEP_KINDS: usize = [$(stringify!($name)),*].len();

        impl Step {
            pub(crate) fn operation(&self) -> &dyn Operation {
                match self {
                    $(Self::$name(operation) => operation,)*
                }
            }

            pub(crate) fn operation_mut(&mut self) -> &mut dyn Operation {
                match self {
                    $(Self::$name(operation) => operation,)*
                }
            }
        }

        $(impl From<exports::$name> for Step {
            fn from(operation: exports::$name) -> Self {
                Self::$name(operation)
            }
        })*
    };
}

steps! {
    /// Blurs the image.
    Blur,
    /// Cuts the image to a circle or a region.
    Mask,
    /// Hides a part of the image.
    Redact,
    /// Dissolves the image into the frames of an animation.
    Particles,
    /// Measures the image as it is at this point.
    Reduce,
    /// Changes the image's size.
    Resize,
    /// Sharpens the image.
    Sharpen,
}
