//! The options that describe a region, which several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use gpublur::{Detector, Labels, Length, Region};

use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Unlabelled {
    /// Name it, do not write it, and exit with status 1
    Fail,
    /// Take it to have nothing in it
    Copy,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Region (all shapes together; numbers in pixels or %)")]
#[command(group(clap::ArgGroup::new("labels").args(["boxes", "mask", "detect"]).multiple(true)))]
#[command(group(clap::ArgGroup::new("scored").args(["boxes", "detect"]).multiple(true)))]
pub struct RegionOptions {
    /// A box, by its top left corner and its size
    #[arg(long = "box", value_name = "X,Y,W,H", value_parser = values::lengths::<4>, allow_hyphen_values = true)]
    rectangles: Vec<[Length; 4]>,
    /// The ellipse that fills such a box
    #[arg(long, value_name = "X,Y,W,H", value_parser = values::lengths::<4>, allow_hyphen_values = true, hide_short_help = true)]
    ellipse: Vec<[Length; 4]>,
    /// A circle, by its centre and radius
    #[arg(long, value_name = "X,Y,R", value_parser = values::lengths::<3>, allow_hyphen_values = true)]
    circle: Vec<[Length; 3]>,
    /// A polygon, by its corners
    #[arg(long, value_name = "X,Y,...", value_parser = values::corners, allow_hyphen_values = true, hide_short_help = true)]
    polygon: Vec<values::Corners>,
    /// The white part of an image, or of each in a folder
    ///
    /// A mask has the input's size. If it has alpha, its opaque part counts. A folder of masks is matched to the
    /// inputs by name.
    #[arg(long, value_name = "PATH")]
    pub mask: Option<PathBuf>,
    /// What a detector finds: `faces`, or the path of an .onnx model
    ///
    /// The file is a YuNet model or an Ultralytics export. It needs ONNX Runtime, and `gpublur devices`
    /// shows which runtime and model are installed. No detector finds every face.
    #[arg(long, value_name = "MODEL")]
    pub detect: Vec<PathBuf>,
    /// Look only for faces of so many pixels or more, which is quicker [default: 16]
    #[arg(long, value_name = "N", value_parser = values::number, requires = "detect", hide_short_help = true)]
    min_face: Option<f64>,
    /// A detector's labels: a file, a folder, or - for standard input
    ///
    /// The labels can be YOLO, an Ultralytics data.yaml, COCO, Pascal VOC, LabelMe, CVAT, MOT or CSV.
    #[arg(long, value_name = "PATH", hide_short_help = true)]
    pub boxes: Vec<PathBuf>,
    /// The COCO data set that names the images of a list of results
    #[arg(long, value_name = "FILE", requires = "boxes", hide_short_help = true)]
    images: Option<PathBuf>,
    /// Take COCO's polygons and run lengths in place of its boxes
    #[arg(long, requires = "boxes", hide_short_help = true)]
    outlines: bool,
    /// Only the labels of these classes, by name or number
    ///
    /// With --mask and no --boxes, the classes are the palette indices or grey values to take.
    #[arg(long, value_name = "CLASS", value_delimiter = ',', requires = "labels", hide_short_help = true)]
    pub class: Vec<String>,
    /// Drop the labels that score lower [default: none; with --detect, 0.4 to 0.6 for faces and otherwise 0.25]
    #[arg(long, value_name = "S", value_parser = values::number, requires = "scored", hide_short_help = true)]
    min_score: Option<f64>,
    /// Also apply each frame's labels so many frames before and after [default: 1 in redact, else 0]
    #[arg(long, value_name = "N", requires = "scored", hide_short_help = true)]
    hold: Option<usize>,
    /// The detector saw one frame in every N and numbered only those, as with Ultralytics' vid_stride
    #[arg(long, value_name = "N", requires = "boxes", value_parser = clap::value_parser!(u32).range(1..), hide_short_help = true)]
    frame_step: Option<u32>,
    /// What to do with an image that has no labels
    #[arg(
        long,
        default_value = "fail",
        alias = "unlabeled",
        value_name = "ACTION",
        ignore_case = true,
        hide_short_help = true
    )]
    unlabelled: Unlabelled,
    /// Grow each shape on every side; % is of its own size
    ///
    /// What --detect finds has a margin already, to which this adds. 0 takes that margin away.
    #[arg(long, value_name = "N", value_parser = values::distance, allow_hyphen_values = true, hide_short_help = true)]
    pad: Option<Length>,
    /// Round the corners of every box, or with `mask` alone the picture's own
    #[arg(long, value_name = "R", value_parser = values::distance, allow_hyphen_values = true, hide_short_help = true)]
    corners: Option<Length>,
    /// Fade outwards over this distance
    #[arg(long, value_name = "F", value_parser = values::distance, allow_hyphen_values = true)]
    pub feather: Option<Length>,
    /// Take the rest of the image instead
    #[arg(long)]
    pub invert: bool,
}

pub const SHAPE_OPTIONS: &str = "--box, --ellipse, --circle, --polygon, --mask, --boxes or --detect";

impl RegionOptions {
    pub fn copies_unlabelled(&self) -> bool {
        self.unlabelled == Unlabelled::Copy
    }

    /// Returns the classes that are a mask's values, and not names in labels or in a model.
    pub fn mask_classes(&self) -> &[String] {
        if self.boxes.is_empty() && self.detect.is_empty() { &self.class } else { &[] }
    }

    fn has_shapes(&self) -> bool {
        let shapes = self.rectangles.len() + self.ellipse.len() + self.circle.len() + self.polygon.len();
        shapes + self.boxes.len() + self.detect.len() > 0 || self.mask.is_some()
    }

    /// Whether there is any option but `--feather` and `--invert`.
    pub fn has_more_than_an_edge(&self) -> bool {
        self.has_shapes() || self.pad.is_some() || self.corners.is_some()
    }

    pub fn region(&self, run: &RunOptions) -> Result<Option<Region>> {
        if self.has_shapes() {
            self.build(run).map(Some)
        } else if self.has_more_than_an_edge() || self.feather.is_some() || self.invert {
            Err(usage(format!("--pad, --corners, --feather and --invert need a region: {SHAPE_OPTIONS}")))
        } else {
            Ok(None)
        }
    }

    /// Like [`Self::region`], but `--corners` alone rounds the whole image.
    pub fn region_or_rounded_image(&self, run: &RunOptions) -> Result<Option<Region>> {
        if self.has_shapes() {
            return self.region(run);
        }
        if self.corners.is_none() {
            return Ok(None);
        }
        let whole = Length::Percent(100.0);
        Ok(Some(self.build(run)?.rectangle(0.0, 0.0, whole, whole)?))
    }

    fn build(&self, run: &RunOptions) -> Result<Region> {
        let mut region = Region::new().invert(self.invert).copy_unlabelled(self.copies_unlabelled());
        region = region.pad(self.pad.unwrap_or_default())?.feather(self.feather.unwrap_or_default())?;
        if let Some(corners) = self.corners {
            region = region.corners(corners)?;
        }
        if let Some(hold) = self.hold {
            region = region.hold(hold);
        }
        for &[x, y, width, height] in &self.rectangles {
            region = region.rectangle(x, y, width, height)?;
        }
        for &[x, y, width, height] in &self.ellipse {
            region = region.ellipse(x, y, width, height)?;
        }
        for &[x, y, radius] in &self.circle {
            region = region.circle(x, y, radius)?;
        }
        for corners in &self.polygon {
            region = region.polygon(corners.0.clone())?;
        }
        if let Some(path) = &self.mask {
            let number = |class: &String| {
                class.trim().parse().map_err(|_| {
                    usage(format!(
                        "--class: a mask's class is a palette index or a grey value, not '{class}'"
                    ))
                })
            };
            let classes = self.mask_classes().iter().map(number).collect::<Result<_>>()?;
            region = region.mask_files_within(path, classes, run.files.max_pixels)?;
        }
        let mut all_labels =
            self.boxes.iter().map(|path| self.labels(path, run)).collect::<Result<Vec<_>>>()?;
        let mut detectors =
            self.detect.iter().map(|model| self.detector(model)).collect::<Result<Vec<_>>>()?;
        for class in &self.class {
            self.keep_class(class, &mut detectors, &mut all_labels)?;
        }
        for detector in detectors {
            region = region.detect(detector);
        }
        for labels in all_labels {
            region = region.labels(labels);
        }
        Ok(region)
    }

    /// Fails unless a model or a label file has the class. A model that lacks every class keeps all its
    /// own, which hides more and not less.
    fn keep_class(&self, class: &str, detectors: &mut [Detector], all_labels: &mut [Labels]) -> Result<()> {
        let mut is_detected = false;
        let mut first_refusal = None;
        for detector in detectors {
            match detector.clone().class(class) {
                Ok(narrowed) => {
                    *detector = narrowed;
                    is_detected = true;
                }
                Err(error) => first_refusal = first_refusal.or(Some(error)),
            }
        }
        let in_labels = Labels::class_in_any(all_labels, class);
        if is_detected {
            return Ok(());
        }
        if all_labels.is_empty()
            && let Some(error) = first_refusal
        {
            return Err(of_option("--class")(error));
        }
        in_labels.map_err(|error| usage(format!("--class: in {}, {error}", self.boxes[0].display())))
    }

    fn detector(&self, model: &Path) -> Result<Detector> {
        let mut detector = match model.to_str() {
            Some("faces" | "face") => Detector::faces()?,
            _ if model.extension().is_none() && !model.is_file() => {
                return Err(usage(format!(
                    "--detect takes `faces` or an .onnx file, not '{}'",
                    model.display()
                )));
            }
            _ => Detector::open(model)?,
        };
        if let Some(score) = self.min_score {
            detector = detector.min_score(score).map_err(of_option("--min-score"))?;
        }
        if let Some(pixels) = self.min_face {
            detector = detector.min_face(pixels).map_err(of_option("--min-face"))?;
        }
        Ok(detector.tight(self.pad.is_some_and(Length::is_zero)))
    }

    fn labels(&self, path: &Path, run: &RunOptions) -> Result<Labels> {
        if !path.exists() && values::lengths::<4>(&path.to_string_lossy()).is_ok() {
            return Err(usage("--boxes takes a file of labels; for one box, write --box"));
        }
        let open = if self.outlines { Labels::open_outlines } else { Labels::open_with };
        let labels = open(path, self.images.as_deref(), run.folders.coordinates())?;
        let labels = labels.frame_step(self.frame_step.unwrap_or(1))?;
        match self.min_score {
            Some(score) => labels.min_score(score).map_err(of_option("--min-score")),
            None => Ok(labels),
        }
    }
}
