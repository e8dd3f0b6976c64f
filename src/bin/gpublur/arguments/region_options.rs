//! The options that describe a region, which several commands share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gpublur::{Labels, Length, Region};

use super::usage::usage;
use super::values;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Unlabelled {
    /// Name it, do not write it, and exit with status 1
    Fail,
    /// Take it to have nothing in it
    Copy,
}

#[derive(Args)]
#[command(next_help_heading = "Region (the union of all that are given; numbers in pixels or %)")]
pub struct RegionOptions {
    /// A box by its top left corner and its size
    #[arg(long = "box", value_name = "X,Y,W,H", value_parser = values::lengths::<4>, allow_hyphen_values = true)]
    rectangles: Vec<[Length; 4]>,
    /// The ellipse that fills such a box
    #[arg(long, value_name = "X,Y,W,H", value_parser = values::lengths::<4>, allow_hyphen_values = true)]
    ellipse: Vec<[Length; 4]>,
    /// A circle by its centre and radius
    #[arg(long, value_name = "X,Y,R", value_parser = values::lengths::<3>, allow_hyphen_values = true)]
    circle: Vec<[Length; 3]>,
    /// A polygon by its corners
    #[arg(long, value_name = "X,Y,X,Y,...", value_parser = values::corners, allow_hyphen_values = true)]
    polygon: Vec<values::Corners>,
    /// An image of the same size: its alpha, else its grey. Or a folder of them, named as the inputs are
    #[arg(long, value_name = "PATH")]
    mask: Option<PathBuf>,
    /// Detector output: COCO .json, CSV (file,x,y,w,h or file,xmin,ymin,xmax,ymax), or a YOLO .txt or folder
    #[arg(long, value_name = "PATH")]
    boxes: Vec<PathBuf>,
    /// Only the labels of these classes, by name or number
    #[arg(long, value_name = "CLASS", value_delimiter = ',', requires = "boxes")]
    class: Vec<String>,
    /// Drop the labels that score lower
    #[arg(long, value_name = "S", value_parser = values::number, requires = "boxes")]
    min_score: Option<f64>,
    /// What to do with an image that the labels or masks have no entry for
    #[arg(long, default_value = "fail", alias = "unlabeled", value_name = "ACTION", ignore_case = true)]
    unlabelled: Unlabelled,
    /// Grow each shape on every side; % is of its own size
    #[arg(long, value_name = "N", value_parser = values::distance, allow_hyphen_values = true)]
    pad: Option<Length>,
    /// Fade outwards over this distance
    #[arg(long, value_name = "F", value_parser = values::distance, allow_hyphen_values = true)]
    feather: Option<Length>,
    /// Take the rest of the image instead
    #[arg(long)]
    invert: bool,
}

pub const SHAPE_OPTIONS: &str = "--box, --ellipse, --circle, --polygon, --mask or --boxes";

impl RegionOptions {
    pub fn region(&self, max_pixels: u64) -> Result<Option<Region>> {
        let shapes = self.rectangles.len() + self.ellipse.len() + self.circle.len() + self.polygon.len();
        if shapes + self.boxes.len() == 0 && self.mask.is_none() {
            return match self.pad.is_some() || self.feather.is_some() || self.invert {
                true => Err(usage(format!("--pad, --feather and --invert need a region: {SHAPE_OPTIONS}"))),
                false => Ok(None),
            };
        }
        let mut region =
            Region::new().invert(self.invert).copy_unlabelled(self.unlabelled == Unlabelled::Copy);
        region = region.pad(self.pad.unwrap_or_default())?.feather(self.feather.unwrap_or_default())?;
        region =
            self.rectangles.iter().try_fold(region, |region, &[x, y, w, h]| region.rectangle(x, y, w, h))?;
        region = self.ellipse.iter().try_fold(region, |region, &[x, y, w, h]| region.ellipse(x, y, w, h))?;
        region =
            self.circle.iter().try_fold(region, |region, &[x, y, radius]| region.circle(x, y, radius))?;
        region = self.polygon.iter().try_fold(region, |region, corners| region.polygon(corners.0.clone()))?;
        if let Some(path) = &self.mask {
            region = gpublur::for_cli::mask_files(region, path, max_pixels)?;
        }
        for path in &self.boxes {
            if !path.exists() && values::lengths::<4>(&path.to_string_lossy()).is_ok() {
                return Err(usage("--boxes takes a file of labels; for one box, write --box"));
            }
            let labels = self.class.iter().try_fold(Labels::open(path)?, |labels, class| labels.class(class));
            let labels = labels.map_err(|error| usage(format!("--class: in {}, {error}", path.display())))?;
            let labels = self.min_score.into_iter().try_fold(labels, Labels::min_score);
            region = region.labels(labels.map_err(|error| usage(format!("--min-score: {error}")))?);
        }
        Ok(Some(region))
    }
}
