use std::path::PathBuf;
use std::sync::Arc;

use super::blur::Blur;
use super::mask::Mask;
use super::outcome::Outcome;
use super::particles::Particles;
use super::redact::Redact;
use super::reduce::Reduce;
use super::region::{Region, Subject};
use crate::error::Result;
use crate::image::metadata::Metadata;

/// One operation of a [`Pipeline`]. Each converts into it, so it seldom has to be named.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Step {
    /// Blurs the image.
    Blur(Blur),
    /// Cuts the image to a circle.
    Mask(Mask),
    /// Hides a part of the image.
    Redact(Redact),
    /// Dissolves the image into the frames of an animation.
    Particles(Particles),
    /// Measures the image as it is at this point.
    Reduce(Reduce),
}

impl Step {
    pub(crate) fn changes_pixels(&self) -> bool {
        match self {
            Self::Blur(blur) => blur.radii != [0.0; 2],
            Self::Mask(_) | Self::Redact(_) | Self::Particles(_) => true,
            Self::Reduce(_) => false,
        }
    }

    fn region(&self) -> Option<&Region> {
        match self {
            Self::Blur(Blur { region, .. })
            | Self::Reduce(Reduce { region, .. })
            | Self::Particles(Particles { region, .. }) => region.as_ref(),
            Self::Redact(redact) => Some(&redact.region),
            Self::Mask(_) => None,
        }
    }

    fn with_region(self, region: Region) -> Self {
        match self {
            Self::Blur(blur) => blur.region(region).into(),
            Self::Redact(redact) => Redact { region, ..redact }.into(),
            Self::Reduce(reduce) => reduce.region(region).into(),
            Self::Particles(particles) => particles.region(region).into(),
            Self::Mask(_) => self,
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
into_step!(Blur, Mask, Particles, Redact, Reduce);

/// Steps that run one after another, with one upload before them and one download after.
///
/// The result is that of running each alone on the one before's output.
///
/// ```
/// use gpublur::{Blur, Device, Engine, FileOptions, Pipeline, Reduce};
///
/// let rate = Reduce::new().sharpness(true);
/// let pipeline = Pipeline::new().then(rate.clone()).then(Blur::gaussian(3.0)?).then(rate);
/// let photo = FileOptions::new().open("samples/dandelions.jpg")?;
/// let outcome = Engine::new(Device::Auto).run(&photo, &pipeline)?;
/// assert!(outcome.statistics[1].sharpness < outcome.statistics[0].sharpness);
/// assert_eq!(outcome.image.unwrap().width(), photo.width());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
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
        let mut step = step.into();
        if let Step::Reduce(reduce) = &mut step {
            reduce.number = self.steps.iter().filter(|step| matches!(step, Step::Reduce(_))).count();
        }
        self.steps.push(step);
        self
    }

    pub(crate) fn makes_frames(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Particles(_)))
    }

    /// With this file's labels and masks looked up.
    pub(crate) fn for_file(&self, subject: Subject, notes: &mut Outcome) -> Result<Self> {
        let own = |step: &Step| match step.region() {
            Some(region) => Ok(step.clone().with_region(region.for_file(subject, notes)?)),
            None => Ok(step.clone()),
        };
        Ok(Self { steps: self.steps.iter().map(own).collect::<Result<_>>()? })
    }

    /// The label and mask files that this file's result depends on; `None` if one is missing.
    pub(crate) fn sources(&self, subject: Subject) -> Option<Vec<PathBuf>> {
        let each = self.steps.iter().filter_map(Step::region).flat_map(|region| {
            region
                .lookups
                .iter()
                .map(move |lookup| lookup.sources(subject).or(region.copies_unlabelled.then(Vec::new)))
        });
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    /// About the most memory that masks, particles and the planes of a region's blur take, on an image this large.
    pub(crate) fn working_bytes(&self, pixels: u64) -> u64 {
        let bytes_a_pixel = |step: &Step| match (step, step.region()) {
            (Step::Particles(_), _) => 80,
            (Step::Blur(_), Some(region)) if region.invert => 32,
            (_, Some(region)) if region.invert || region.lookups.iter().any(|lookup| lookup.has_masks()) => 8,
            _ => 0,
        };
        pixels.saturating_mul(self.steps.iter().map(bytes_a_pixel).max().unwrap_or(0))
    }

    /// The result's metadata.
    pub(crate) fn carry(&self, metadata: &Metadata) -> Arc<Metadata> {
        let redacted = metadata.redacted || self.steps.iter().any(|step| matches!(step, Step::Redact(_)));
        Arc::new(Metadata { redacted, ..metadata.clone() })
    }
}
