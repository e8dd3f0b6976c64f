//! Decides whether a TIFF goes through in windows, and how far.

use std::sync::Arc;

use super::cutting::Lead;
use crate::codec::tiff::page::{MOST_PIXELS, Page};
use crate::error::{Error, ErrorKind, Result};
use crate::image::Shape;
use crate::image::orientation::Orientation;
use crate::image::window::Window;
use crate::message::{Setting, message};
use crate::ops::Step;
use crate::step::part::NeedsWhole;
use crate::step::plan::Plan;

/// A picture whose plan takes more memory than this goes in windows if it can.
const MOST_WHOLE_BYTES: usize = 768 << 20;
/// From this size on, it pays to read only the part that is cropped out.
const LEAST_CROPPED_BYTES: usize = 16 << 20;

/// A plan for a source, and the way that its frames go.
pub struct Route {
    pub plan: Arc<Plan>,
    /// The number of the first steps that work in windows, if any do. Any others get the whole of what those make.
    pub windowed: Option<usize>,
}

/// Chooses the route for a page. `plan_within` plans the pipeline for it, within a limit on pixels.
pub fn choose(
    page: &Page,
    steps: &[Step],
    max_pixels: u64,
    plan_within: &dyn Fn(u64) -> Result<Arc<Plan>>,
) -> Result<Route> {
    let whole = page.check_limit(max_pixels).and_then(|()| plan_within(max_pixels));
    let plan = match &whole {
        Ok(plan) => plan.clone(),
        Err(error) if error.kind() == ErrorKind::TooLarge => {
            page.check_claim()?;
            plan_within(MOST_PIXELS)?
        }
        Err(error) => return Err(error.clone()),
    };
    let (count, obstacle) = windowed_steps(page, steps, &plan);
    let lead = Lead { page, steps: &steps[..count], plan: &plan };
    let mut rest =
        [lead.output()].into_iter().chain(plan.effects[count..].iter().map(|effect| effect.output.shape));
    let rest_fits = rest.all(|shape| shape.pixels() as u64 * page.weight() <= max_pixels);
    let is_windowed = match (&whole, obstacle) {
        (Ok(_), None) => gains(lead),
        (Ok(_), Some(_)) => lead.output().pixels() < plan.source.pixels() && gains(lead),
        (Err(error), Some(NeedsWhole(what))) if count == 0 || !rest_fits => {
            let message = message![format!("{what} needs the whole picture at once, and "), error.message()];
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        // With one long strip, no window is smaller than the picture.
        (Err(error), _)
            if lead.held(Window { start: [0; 2], end: [1; 2] }) as u64 * page.weight() > max_pixels =>
        {
            return Err(error.clone());
        }
        (Err(_), _) => true,
    };
    Ok(Route { windowed: is_windowed.then_some(count), plan })
}

/// Returns how many of the first steps can work in windows, and what stops the next.
pub fn windowed_steps(page: &Page, steps: &[Step], plan: &Plan) -> (usize, Option<NeedsWhole>) {
    if page.orientation != Orientation::UPRIGHT {
        return (0, Some(NeedsWhole("turning it upright")));
    }
    if plan.keeps_source {
        return (0, Some(NeedsWhole("an overlay of the input")));
    }
    for (index, (step, effect)) in steps.iter().zip(&plan.effects).enumerate() {
        if let Err(obstacle) = step.operation().part(effect, Window::whole(effect.output.shape)) {
            return (index, Some(obstacle));
        }
    }
    (steps.len(), None)
}

/// Whether windows are better for a page that could be held whole.
fn gains(lead: Lead) -> bool {
    let Lead { page, plan, steps } = lead;
    let pixels = plan.source.pixels();
    if page.grid().len() == 1 {
        return false;
    }
    // The plan knows nothing of no-data, which is filtered as floats with weights.
    let weighted_bytes = if page.metadata.raster.nodata.is_some() { 28 * plan.source.samples() } else { 0 };
    let is_large = plan.peak_bytes.max(weighted_bytes) + page.scratch_bytes() > MOST_WHOLE_BYTES;
    let is_cropped = plan.source.bytes() >= LEAST_CROPPED_BYTES
        && !matches!(steps.first(), Some(Step::Reduce(_)))
        && lead.read(Window::whole(lead.output())) < pixels / 2;
    // f32 can number only so many distinct integers.
    let may_round =
        page.may_have_distinct() && pixels * (1 + page.bands()) > 1 << 24 && !steps.iter().any(ranks);
    is_large || is_cropped || may_round
}

/// Whether a step finds percentiles, and so compares samples from all over the picture.
pub fn ranks(step: &Step) -> bool {
    matches!(step, Step::Reduce(reduce) if !reduce.percents.is_empty())
}

/// Refuses to join windows into a picture that is over the limit.
pub fn check_joined(lead: Lead, max_pixels: u64) -> Result<()> {
    let Shape { width, height, .. } = lead.output();
    if lead.output().pixels() as u64 * lead.page.weight() <= max_pixels {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::TooLarge,
        message![
            format!(
                "{width}×{height} is over the limit of {max_pixels} pixels, and only one TIFF is written in windows; write that, or raise "
            ),
            Setting::MaxPixels
        ],
    ))
}
