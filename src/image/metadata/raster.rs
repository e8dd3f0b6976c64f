//! What maps and microscope stacks say of their samples, beyond what a photo does.

use std::sync::Arc;

use crate::image::shape::{Depth, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Raster {
    /// The file's own sample type, where the image holds such integers as f32.
    pub integers: Option<Integers>,
    /// Where f32 would round those integers, each sample is an index into these, which are in order.
    pub distinct: Option<Arc<[i128]>>,
    /// Whether the samples number objects, which scaling or clipping would merge.
    pub numbers_objects: bool,
    /// The sample value that stands for no data.
    pub nodata: Option<f64>,
    /// Whether the file marks its no-data with a mask. Unless it has a value for that too, the samples there are NaN.
    pub has_mask: bool,
    /// The bits that the samples had, if those are fewer than their depth has and they were not scaled up.
    pub bits: Option<u32>,
    /// Whether 0 is shown as white.
    pub is_inverted: bool,
    /// The width and height of the file's tiles, if it has any.
    pub tile: Option<[usize; 2]>,
    /// The index among the image's extra bands of one that is alpha.
    pub alpha_band: Option<usize>,
    /// Pixels to a unit along x and y, and TIFF's number for that unit.
    pub scale: Option<([f64; 2], u16)>,
    pub georeference: Option<Arc<Georeference>>,
    /// GDAL's XML, with the bands' names, units and scales.
    pub gdal_items: Option<String>,
    /// Whether a step has scaled the samples, which makes those units and scales untrue.
    pub is_rescaled: bool,
    pub stack: Option<Arc<Stack>>,
    /// Whether it is a page of such a stack. Only the first has the description.
    pub is_slice: bool,
}

impl Raster {
    /// Whether the samples are heights, counts or the like, whose numbers matter more than their look.
    pub fn holds_measurements(&self) -> bool {
        self.integers.is_some()
            || self.nodata.is_some()
            || self.georeference.is_some()
            || self.is_slice
            || self.numbers_objects
    }

    /// Returns the depth of unsigned integers that are held as f32 only to have room for a mask's NaN.
    pub fn masked_depth(&self) -> Option<Depth> {
        match self.integers? {
            Integers::U8 => Some(Depth::U8),
            Integers::U16 => Some(Depth::U16),
            _ => None,
        }
    }

    /// Returns the sample that stands for a value, or else for the nearest one below it.
    pub fn sample_for(&self, value: f64) -> f64 {
        let Some(distinct) = self.distinct.as_ref().filter(|_| !value.is_nan()) else { return value };
        let below = distinct.partition_point(|&own| (own as f64) < value);
        let is_there = distinct.get(below).is_some_and(|&own| own as f64 == value);
        below as f64 - if is_there { 0.0 } else { 1.0 }
    }

    /// Returns the value that a sample stands for.
    pub fn value_of(&self, sample: f64) -> f64 {
        match &self.distinct {
            Some(distinct) if !sample.is_nan() => distinct[sample as usize] as f64,
            _ => sample,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl Integers {
    pub fn new(is_signed: bool, bytes: usize) -> Self {
        let kinds = if is_signed {
            [Self::I8, Self::I16, Self::I32, Self::I64]
        } else {
            [Self::U8, Self::U16, Self::U32, Self::U64]
        };
        kinds[bytes.ilog2() as usize]
    }

    pub fn bytes(self) -> usize {
        1 << (self as usize / 2)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn name(self) -> &'static str {
        ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"][self as usize]
    }

    /// Returns the least and the largest value.
    pub fn limits(self) -> [i128; 2] {
        let count = 1 << (8 * self.bytes());
        if self.is_signed() { [-count / 2, count / 2 - 1] } else { [0, count - 1] }
    }

    pub fn range(self) -> [f64; 2] {
        self.limits().map(|limit| limit as f64)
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

impl Georeference {
    /// Takes the numbers of a world file, whose last two are the place of the first pixel's centre.
    pub fn set_world(&mut self, [east_across, north_across, east_down, north_down, east, north]: [f64; 6]) {
        let east = east - (east_across + east_down) / 2.0;
        let north = north - (north_across + north_down) / 2.0;
        if north_across == 0.0 && east_down == 0.0 && east_across > 0.0 && north_down < 0.0 {
            self.pixel_scale = vec![east_across, -north_down, 0.0];
            self.tie_points = vec![0.0, 0.0, 0.0, east, north, 0.0];
        } else {
            let rows = [
                [east_across, east_down, 0.0, east],
                [north_across, north_down, 0.0, north],
                [0.0; 4],
                [0.0, 0.0, 0.0, 1.0],
            ];
            self.transformation = rows.concat();
        }
    }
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
