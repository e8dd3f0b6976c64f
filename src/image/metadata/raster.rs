//! What maps and microscope stacks say of their samples, beyond what a photo does.

use std::sync::Arc;

use crate::image::shape::Shape;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Raster {
    /// The file's own sample type, where the image holds such integers as f32.
    pub integers: Option<Integers>,
    /// Whether those integers number objects, which clipping would merge.
    pub numbers_objects: bool,
    /// The sample value that stands for no data.
    pub nodata: Option<f64>,
    /// The index among the image's extra bands of one that is alpha.
    pub alpha_band: Option<usize>,
    /// Pixels to a unit along x and y, and TIFF's number for that unit.
    pub scale: Option<([f64; 2], u16)>,
    pub georeference: Option<Arc<Georeference>>,
    /// GDAL's XML, with the bands' names, units and scales.
    pub gdal_items: Option<String>,
    pub stack: Option<Arc<Stack>>,
}

impl Raster {
    /// Whether the samples are heights, counts or the like, whose numbers matter more than their look.
    pub fn holds_measurements(&self) -> bool {
        self.integers.is_some()
            || self.nodata.is_some()
            || self.georeference.is_some()
            || self.stack.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    I8,
    I16,
    I32,
    U32,
}

impl Integers {
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::U32 => 4,
        }
    }

    /// Returns the least and the largest value.
    pub fn range(self) -> [f64; 2] {
        let count = 256_f64.powi(self.bytes() as i32);
        if self == Self::U32 { [0.0, count - 1.0] } else { [-count / 2.0, count / 2.0 - 1.0] }
    }
}

/// A picture's place on the map, as GeoTIFF's tags give it. A tag that the file lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Georeference {
    pub pixel_scale: Vec<f64>,
    pub tie_points: Vec<f64>,
    pub transformation: Vec<f64>,
    /// A satellite camera's rational polynomial coefficients.
    pub camera_model: Vec<f64>,
    /// The coordinate system: its keys, and the numbers and the text that they point into.
    pub keys: Vec<u16>,
    pub key_numbers: Vec<f64>,
    pub key_text: Vec<u8>,
}

/// What ImageJ, OME or tifffile says of a file's pages.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub description: String,
    /// The shape of the page that has the description, and the number of pages in the file.
    pub shape: Shape,
    pub pages: usize,
    /// How the pages lie along z, or why that cannot be made out.
    pub series: Result<Vec<Series>, &'static str>,
}

/// Pages that follow each other in a file, and have the same axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Series {
    /// The number of slices along z.
    pub depth: usize,
    /// The pages from one slice to the next, which are so many channels or times in turn.
    pub stride: usize,
    /// How often such a run of `depth` × `stride` pages comes.
    pub repeats: usize,
}
