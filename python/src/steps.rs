//! Makes each command's step from its options.

use gpublur::{
    Adjust, Blur, Color, Convert, Crop, FileOptions, Kernel, Length, Mask, Median, Morph, Overlay, Particles,
    Redact, Reduce, Region, Resize, Shadow, Sharpen, Step, Threshold,
};

use crate::detectors;
use crate::errors::{Result, usage};
use crate::options::{Options, Several};

const SHAPES: &str = "`box`, `ellipse`, `circle`, `polygon`, `mask` or `detect`";

pub fn step(command: &str, options: &Options) -> Result<Step> {
    Ok(match command {
        "adjust" => adjust(options)?.into(),
        "overlay" => overlay(options)?.into(),
        "shadow" => shadow(options)?.into(),
        "crop" if options.has("trim") && has_shapes(options) => return Err(usage("`trim` takes no region")),
        "crop" if options.has("trim") => Crop::trim().into(),
        "blur" => blur(options)?.into(),
        "convert" => convert(options)?.into(),
        "crop" => Crop::new(required_region(options)?).into(),
        "mask" => mask(options)?.into(),
        "median" => median(options)?.into(),
        "morph" => morph(options)?.into(),
        "threshold" => threshold(options)?.into(),
        "particles" => particles(options)?.into(),
        "redact" => redact(options)?.into(),
        "reduce" => reduce(options)?.into(),
        "resize" => resize(options)?.into(),
        "sharpen" => sharpen(options)?.into(),
        _ => return Err(usage(format!("there is no command {command}"))),
    })
}

pub fn file_options(options: &Options) -> Result<FileOptions> {
    let mut files = options.try_set(FileOptions::new(), "quality", FileOptions::quality)?;
    files = options.set(files, "progressive", FileOptions::progressive)?;
    files = options.set(files, "chroma", FileOptions::chroma)?;
    files = options.set(files, "compression", FileOptions::compression)?;
    files = options.set(files, "background", FileOptions::background)?;
    files = options.set(files, "depth", FileOptions::depth)?;
    files = options.set(files, "srgb", FileOptions::srgb)?;
    files = options.set(files, "frame", FileOptions::frame)?;
    options.set(files, "max_pixels", FileOptions::max_pixels)
}

fn has_shapes(options: &Options) -> bool {
    ["box", "ellipse", "circle", "polygon", "mask", "detect"].iter().any(|name| options.has(name))
}

fn region(options: &Options) -> Result<Option<Region>> {
    if has_shapes(options) {
        return with_edge(shapes(options)?, options).map(Some);
    }
    for name in ["pad", "corners", "feather", "invert"] {
        if options.has(name) {
            return Err(usage(format!("`{name}` needs a region: {SHAPES}")));
        }
    }
    Ok(None)
}

fn required_region(options: &Options) -> Result<Region> {
    region(options)?.ok_or_else(|| usage(format!("a region is needed: {SHAPES}")))
}

/// Gives a step its region, if there is one.
fn within<Op>(operation: Op, options: &Options, set: fn(Op, Region) -> Op) -> Result<Op> {
    match region(options)? {
        Some(region) => Ok(set(operation, region)),
        None => Ok(operation),
    }
}

fn shapes(options: &Options) -> Result<Region> {
    let mut region = options.set(Region::new(), "mask", Region::mask)?;
    for [x, y, width, height] in options.or_default::<Several<[Length; 4]>>("box")?.0 {
        region = region.rectangle(x, y, width, height)?;
    }
    for [x, y, width, height] in options.or_default::<Several<[Length; 4]>>("ellipse")?.0 {
        region = region.ellipse(x, y, width, height)?;
    }
    for [x, y, radius] in options.or_default::<Several<[Length; 3]>>("circle")?.0 {
        region = region.circle(x, y, radius)?;
    }
    for corners in options.or_default::<Several<Vec<[Length; 2]>>>("polygon")?.0 {
        region = region.polygon(corners)?;
    }
    if let Some(detector) = detectors::of(options)? {
        region = region.detect(detector);
    }
    Ok(region)
}

fn with_edge(mut region: Region, options: &Options) -> Result<Region> {
    region = options.try_set::<_, Length>(region, "pad", Region::pad)?;
    region = options.try_set::<_, Length>(region, "corners", Region::corners)?;
    region = options.try_set::<_, Length>(region, "feather", Region::feather)?;
    options.set(region, "invert", Region::invert)
}

fn blur(options: &Options) -> Result<Blur> {
    let kernel = options.get("kernel")?.unwrap_or(Kernel::Gaussian);
    let mut blur = match options.required::<Several<Length>>("radius")?.0[..] {
        [Length::Pixels(both)] => Blur::new(kernel, both, both)?,
        [Length::Percent(both)] => Blur::percent(kernel, both, both)?,
        [Length::Pixels(x), Length::Pixels(y)] => Blur::new(kernel, x, y)?,
        [Length::Percent(x), Length::Percent(y)] => Blur::percent(kernel, x, y)?,
        _ => {
            return Err(usage(
                "`radius` is one length, or a tuple of two in one unit; a list has one for each image",
            ));
        }
    };
    blur = options.set(blur, "edge", Blur::edge)?;
    blur = options.set(blur, "linear", Blur::linear)?;
    blur = options.set(blur, "combine", Blur::combine)?;
    blur = options.try_set(blur, "threshold", Blur::threshold)?;
    blur = options.try_set(blur, "angle", Blur::angle)?;
    blur = options.try_set(blur, "highlights", Blur::highlights)?;
    blur =
        options.try_set(blur, "ramp", |blur, [x1, y1, x2, y2]: [Length; 4]| blur.ramp([x1, y1], [x2, y2]))?;
    blur = options.try_set(blur, "map", Blur::map)?;
    blur = options.try_set(blur, "focus", Blur::focus)?;
    blur = options.try_set(blur, "tint", |blur, text: String| {
        let (colour, opacity) = Color::parse_with_opacity(&text)?;
        blur.tint(colour, opacity)
    })?;
    within(blur, options, Blur::region)
}

fn convert(options: &Options) -> Result<Convert> {
    let mut convert = options.set(Convert::new(), "mode", Convert::channels)?;
    convert = options.set(convert, "depth", Convert::depth)?;
    options.set(convert, "background", Convert::background)
}

fn mask(options: &Options) -> Result<Mask> {
    let mut mask = if options.has("center") || options.has("radius") {
        fading_circle(options)?
    } else if options.has("corners") && !has_shapes(options) {
        let whole = Length::Percent(100.0);
        Mask::region(with_edge(Region::new().rectangle(0.0, 0.0, whole, whole)?, options)?)
    } else {
        Mask::region(required_region(options)?)
    };
    mask = options.set(mask, "crop", Mask::crop)?;
    if let Ok(Some(sample)) = options.get::<f64>("background") {
        return Ok(mask.background_value(sample)?);
    }
    options.set(mask, "background", Mask::background)
}

fn fading_circle(options: &Options) -> Result<Mask> {
    for name in ["box", "ellipse", "circle", "polygon", "mask", "detect", "pad", "corners"] {
        if options.has(name) {
            return Err(usage(format!(
                "`center` and `radius` do not mix with `{name}`; give that circle as `circle`"
            )));
        }
    }
    let [x, y]: [Length; 2] = options.required("center")?;
    let mut mask = Mask::circle(x, y, options.required::<Length>("radius")?)?;
    mask = options.try_set::<_, Length>(mask, "feather", Mask::feather)?;
    mask = options.set(mask, "invert", Mask::invert)?;
    let origin = options.or_default("origin")?;
    options.try_set(mask, "scale", |mask, scale| mask.world(scale, origin))
}

fn median(options: &Options) -> Result<Median> {
    let mut median =
        options.try_set(Median::new(options.required("radius")?)?, "percentile", Median::percentile)?;
    median = options.set(median, "edge", Median::edge)?;
    median = options.set(median, "combine", Median::combine)?;
    within(median, options, Median::region)
}

fn morph(options: &Options) -> Result<Morph> {
    let mut morph = Morph::new(options.required("op")?, options.required("radius")?)?;
    morph = options.set(morph, "shape", Morph::shape)?;
    morph = options.set(morph, "edge", Morph::edge)?;
    morph = options.set(morph, "combine", Morph::combine)?;
    within(morph, options, Morph::region)
}

fn threshold(options: &Options) -> Result<Threshold> {
    let mut threshold = match options.get::<String>("level") {
        Ok(Some(text)) if text == "otsu" => Threshold::otsu(),
        _ => Threshold::new(options.required::<Length>("level")?)?,
    };
    threshold = options.set(threshold, "inverts_level", Threshold::invert)?;
    threshold = options.set(threshold, "fill_holes", Threshold::fill_holes)?;
    threshold = options.set(threshold, "min_area", Threshold::min_area)?;
    threshold = options.set(threshold, "objects", Threshold::objects)?;
    within(threshold, options, Threshold::region)
}

fn particles(options: &Options) -> Result<Particles> {
    let mut particles = options.set(Particles::new(options.required("frames")?)?, "seed", Particles::seed)?;
    particles = options.try_set(particles, "fps", Particles::fps)?;
    particles = options.try_set::<_, Length>(particles, "gravity", Particles::gravity)?;
    particles = options.try_set::<_, Length>(particles, "wind", Particles::wind)?;
    within(particles, options, Particles::region)
}

fn redact(options: &Options) -> Result<Redact> {
    let redact = options.set(Redact::new(required_region(options)?), "style", Redact::style)?;
    options.set(options.try_set(redact, "cells", Redact::cells)?, "color", Redact::color)
}

fn reduce(options: &Options) -> Result<Reduce> {
    let mut reduce = options.set(Reduce::new(), "histogram", Reduce::histogram)?;
    reduce = options.set(reduce, "sharpness", Reduce::sharpness)?;
    reduce = options.set(reduce, "focus", Reduce::focus)?;
    reduce = options.set(reduce, "opaque", Reduce::skip_transparent)?;
    reduce = options.set(reduce, "per_class", Reduce::per_class)?;
    reduce = options.set(reduce, "duplicates", Reduce::fingerprint)?;
    reduce = options.set(reduce, "labels", Reduce::per_label)?;
    reduce = options
        .try_set(reduce, "range", |reduce, [low, high]: [f64; 2]| reduce.histogram_across(low, high))?;
    for percent in options.or_default::<Several<f64>>("percentiles")?.0 {
        reduce = reduce.percentile(percent)?;
    }
    within(reduce, options, Reduce::region)
}

fn resize(options: &Options) -> Result<Resize> {
    let mut resize = options.required::<String>("size")?.parse::<Resize>()?;
    resize = options.set(resize, "fit", Resize::fit)?;
    resize = options.try_set(resize, "anchor", |resize, text: String| {
        Ok(if text == "detail" { resize.keep_detail() } else { resize.anchor(text.parse()?) })
    })?;
    resize = options.set(resize, "filter", Resize::filter)?;
    resize = options.set(resize, "linear", Resize::linear)?;
    resize = options.set(resize, "background", Resize::background)?;
    resize = options.try_set::<_, Length>(resize, "backdrop", Resize::backdrop)?;
    Ok(resize.enlarge(!options.or_default::<bool>("no_enlarge")?))
}

fn sharpen(options: &Options) -> Result<Sharpen> {
    let mut sharpen =
        options.try_set(Sharpen::new(options.required("radius")?)?, "amount", Sharpen::amount)?;
    sharpen = options.try_set(sharpen, "threshold", Sharpen::threshold)?;
    within(sharpen, options, Sharpen::region)
}

fn adjust(options: &Options) -> Result<Adjust> {
    let mut adjust = match options.get::<String>("levels") {
        Ok(Some(text)) if text == "auto" => Adjust::new().auto_levels(),
        _ => options.try_set(Adjust::new(), "levels", |adjust, [black, white]: [Length; 2]| {
            adjust.levels(black, white)
        })?,
    };
    adjust = options.try_set(adjust, "brightness", Adjust::brightness)?;
    adjust = options.try_set(adjust, "contrast", Adjust::contrast)?;
    adjust = options.try_set(adjust, "saturation", Adjust::saturation)?;
    within(options.set(adjust, "grey", Adjust::grey)?, options, Adjust::region)
}

fn overlay(options: &Options) -> Result<Overlay> {
    let mut overlay = options.set(Overlay::new(options.required("image")?), "mode", Overlay::mode)?;
    overlay =
        options.try_set(overlay, "anchor", |overlay, text: String| Ok(overlay.anchor(text.parse()?)))?;
    overlay = options.try_set(overlay, "size", |overlay, text: String| Ok(overlay.size(text.parse()?)))?;
    overlay = options.try_set::<_, Length>(overlay, "margin", Overlay::margin)?;
    options.try_set(overlay, "opacity", Overlay::opacity)
}

fn shadow(options: &Options) -> Result<Shadow> {
    let shadow = Shadow::new(options.required::<Length>("radius")?)?;
    let shadow = options.try_set(shadow, "offset", |shadow, [x, y]: [Length; 2]| shadow.offset(x, y))?;
    if let Ok(Some(opaque)) = options.get("color") {
        return Ok(shadow.color(opaque, 1.0)?);
    }
    options.try_set(shadow, "color", |shadow, text: String| {
        let (colour, opacity) = Color::parse_with_opacity(&text)?;
        shadow.color(colour, opacity)
    })
}
