use super::blur::Blur;
use super::mask::Mask;
use super::reduce::Reduce;

/// One operation of a [`Pipeline`]. Each converts into it, so it seldom has to be named.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Blurs the image.
    Blur(Blur),
    /// Cuts the image to a circle.
    Mask(Mask),
    /// Measures the image as it is at this point.
    Reduce(Reduce),
}

impl Step {
    pub(crate) fn changes_pixels(&self) -> bool {
        match self {
            Self::Blur(blur) => blur.radii != [0.0; 2],
            Self::Mask(_) => true,
            Self::Reduce(_) => false,
        }
    }

    pub(crate) fn adds_alpha(&self) -> bool {
        matches!(self, Self::Mask(mask) if mask.background.is_none())
    }
}

macro_rules! into_step {
    ($($name:ident),*) => {$(
        impl From<$name> for Step {
            fn from(step: $name) -> Self {
                Self::$name(step)
            }
        }
    )*};
}
into_step!(Blur, Mask, Reduce);

/// Steps that run one after another, with one upload before them and one download after.
///
/// The result is that of running each alone on the one before's output.
///
/// ```
/// use gpublur::{Blur, Mask, Pipeline, Reduce};
///
/// let pipeline =
///     Pipeline::new().then(Blur::gaussian(3.0)?).then(Mask::circle(64.0, 64.0, 60.0)?).then(Reduce::new());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
}

impl Pipeline {
    /// A pipeline that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step at the end.
    #[must_use]
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.steps.push(step.into());
        self
    }
}
