//! The operations, a folder each. To add one, declare its module and give it a line of `steps!`.

pub mod adjust;
pub mod blur;
pub mod combine;
pub mod convert;
pub mod crop;
pub mod mask;
pub mod median;
pub mod morph;
pub mod overlay;
pub mod particles;
pub mod redact;
pub mod reduce;
pub mod resize;
pub mod shadow;
pub mod sharpen;
pub mod threshold;
pub mod voxelize;

use crate::step::example::OwnExample;
use crate::step::operation::Operation;

/// Each line has an operation, any other types that the library exports with it, and its module.
macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident $(, $other:ident)* in $module:ident;)*) => {
        pub mod exports {
            $(pub use super::$module::{$name $(, $other)*};)*
        }

        /// One operation of a [`Pipeline`](crate::Pipeline). Each converts into it, so it seldom has to be named.
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum Step {
            $($(#[$doc])* $name($module::$name),)*
        }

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

        $(impl From<$module::$name> for Step {
            fn from(operation: $module::$name) -> Self {
                Self::$name(operation)
            }
        })*

        /// Shows each kind of step's examples to the visitor.
        pub fn visit_examples(visitor: &mut impl ExampleVisitor) {
            $(visitor.visit($module::$name::EXAMPLES);)*
        }
    };
}

steps! {
    /// Blurs the image.
    Blur in blur;
    /// Cuts the image to a circle or a region.
    Mask in mask;
    /// Hides a part of the image.
    Redact, RedactStyle in redact;
    /// Dissolves the image into the frames of an animation.
    Particles in particles;
    /// Measures the image as it is at this point.
    Reduce in reduce;
    /// Changes the image's size.
    Resize, Fit in resize;
    /// Sharpens the image.
    Sharpen in sharpen;
    /// Cuts the image to a rectangle.
    Crop in crop;
    /// Changes the image's channels or its depth.
    Convert in convert;
    /// Changes the image's tones.
    Adjust in adjust;
    /// Lays a picture over the image.
    Overlay, BlendMode in overlay;
    /// Puts a shadow under the image.
    Shadow in shadow;
    /// Takes the median round each sample.
    Median, Combine in median;
    /// Erodes, dilates, opens or closes the image.
    Morph, MorphOp, MorphShape in morph;
    /// Makes a mask of what is above a level.
    Threshold in threshold;
}

pub trait ExampleVisitor {
    fn visit<Op: Into<Step>>(&mut self, examples: &'static [OwnExample<Op>]);
}
