//! What each operation means, and how it is planned. No device is named here.

pub mod blur;
pub mod mask;
pub mod operation;
pub mod particles;
pub mod pipeline;
pub mod plan;
pub mod redact;
pub mod reduce;
pub mod resize;
pub mod sharpen;
pub mod voxelize;

use blur::parameters::Blur;
use mask::Mask;
use operation::Operation;
use particles::Particles;
use redact::Redact;
use reduce::parameters::Reduce;
use resize::Resize;
use sharpen::Sharpen;

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// One operation of a [`Pipeline`](crate::Pipeline). Each converts into it, so it seldom has to be named.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Step {
            $($(#[$doc])* $name($name),)*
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

        $(impl From<$name> for Step {
            fn from(operation: $name) -> Self {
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
