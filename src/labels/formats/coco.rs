//! COCO JSON: a data set, or a list of results.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{check_depth, items, number, read};
use crate::error::{Error, ErrorKind, Result};
use crate::labels::label::{Geometry, LabelSet, Parsed, at_line, check_finite, class_name};
use crate::labels::runs::{self, Order, Runs};
use crate::memory;
use crate::message::{Message, Setting, message};

const COCO: &str = "COCO";

/// Each item stays as text until it is read, so that its line is known.
#[derive(Deserialize, Default)]
struct DataSet<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    categories: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Picture {
    id: Value,
    file_name: String,
    #[serde(default)]
    width: Value,
    #[serde(default)]
    height: Value,
}

#[derive(Deserialize)]
struct Category {
    id: Value,
    name: Option<Value>,
}

#[derive(Deserialize)]
struct Annotation<'a> {
    image_id: Value,
    file_name: Option<String>,
    category_id: Option<Value>,
    bbox: Option<[Value; 4]>,
    #[serde(borrow)]
    segmentation: Option<&'a RawValue>,
    score: Option<Value>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

/// Returns an id or a name in one spelling, since numbers are written with and without quotes.
pub fn key(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        text.trim().to_owned()
    } else if let Some(id) = value.as_u64() {
        id.to_string()
    } else {
        class_name(&value.to_string())
    }
}

pub const ROTATED: &str = "this box is rotated, which COCO cannot say; export it as CVAT's XML";

/// CVAT notes a rotation in the attributes, beside the box as it was before.
pub fn is_rotated(attributes: &str) -> bool {
    let turn = || number(serde_json::from_str::<Value>(attributes).ok()?.get("rotation")?);
    attributes.contains("rotation") && turn().is_some_and(|degrees| degrees % 180.0 != 0.0)
}

/// An object's outline.
pub enum Segmentation {
    Polygons(Vec<Vec<[f64; 2]>>),
    /// `size` is the picture's. The counts are text if they are packed.
    Runs {
        runs: Runs,
        size: [u32; 2],
        is_packed: bool,
    },
}

impl Segmentation {
    /// Parses a `segmentation` field. Run lengths must be for a picture of this size, if that is known.
    pub fn read(text: &str, picture: Option<[f64; 2]>) -> Parsed<Self> {
        #[derive(Deserialize)]
        struct RunLengths {
            size: [u32; 2],
            counts: Value,
        }
        let unknown = || "this \"segmentation\" is neither polygons nor run lengths".to_owned();
        if text.starts_with('[') {
            // Some tools leave out the outer list.
            let lists: Vec<Vec<f64>> = serde_json::from_str(text)
                .or_else(|_| serde_json::from_str(text).map(|only| vec![only]))
                .map_err(|_| unknown())?;
            let mut polygons = Vec::new();
            for numbers in lists.iter().filter(|numbers| !numbers.is_empty()) {
                let (corners, []) = numbers.as_chunks::<2>() else { return Err(unknown()) };
                check_finite(numbers)?;
                polygons.push(corners.to_vec());
            }
            return Ok(Self::Polygons(polygons));
        }
        let RunLengths { size: [height, width], counts } =
            serde_json::from_str(text).map_err(|_| unknown())?;
        if picture.is_some_and(|size| size != [width, height].map(f64::from)) {
            return Err(format!(
                "these run lengths are for a {width}×{height} picture, and its picture has another size"
            ));
        }
        let is_packed = counts.is_string();
        let counts = match counts {
            Value::String(text) => runs::unpacked(&text),
            list => serde_json::from_value(list).ok(),
        };
        let runs = Runs::of_counts(&counts.ok_or_else(unknown)?, [0, 0, width, height], Order::Columns)?;
        Ok(Self::Runs { runs, size: [width, height], is_packed })
    }
}

/// What a data set says of its images and classes, by their ids.
#[derive(Default)]
pub struct Catalogue {
    pictures: HashMap<String, (String, [Option<f64>; 2])>,
    classes: HashMap<String, String>,
}

impl Catalogue {
    /// Reads the data set that a list of results was made for.
    pub fn read(text: &str) -> Result<Self> {
        check_depth(text)?;
        Self::of(text, read(COCO, text, 1)?)
    }

    fn of(text: &str, set: DataSet) -> Result<Self> {
        let mut catalogue = Self::default();
        for category in items(COCO, text, set.categories.unwrap_or_default()) {
            let (_, Category { id, name }) = category?;
            catalogue.classes.insert(key(&id), name.as_ref().map(key).unwrap_or_default());
        }
        memory::check_available(set.images.len() * 256)?;
        for picture in items(COCO, text, set.images) {
            let (line, Picture { id, file_name, width, height }) = picture?;
            if catalogue.pictures.insert(key(&id), (file_name, [&width, &height].map(number))).is_some() {
                return Err(at_line(line, format_args!("two images have the id {id}")));
            }
        }
        Ok(catalogue)
    }
}

/// Reads a data set, or a list of results, which may come with the `catalogue` of its data set.
pub fn parse(set: &mut LabelSet, text: &str, catalogue: Option<Catalogue>) -> Result<()> {
    check_depth(text)?;
    // The lists point to each item, and double as they grow.
    memory::check_available(3 * size_of::<&RawValue>() * memchr::memchr_iter(b'{', text.as_bytes()).count())?;
    let is_results = text.trim_start().starts_with('[');
    let (annotations, mut catalogue) = if is_results {
        (read(COCO, text, 1)?, catalogue.unwrap_or_default())
    } else {
        let mut whole: DataSet = read(COCO, text, 1)?;
        let annotations = whole.annotations.take().ok_or_else(|| at_line(1, "it has no \"annotations\""))?;
        (annotations, Catalogue::of(text, whole)?)
    };
    for (name, size) in catalogue.pictures.values() {
        set.start_image(Some(name), *size)?;
    }
    for annotation in items(COCO, text, annotations) {
        let (line, Annotation { image_id, file_name, category_id, bbox, segmentation, score, attributes }) =
            annotation?;
        if attributes.is_some_and(|own| is_rotated(own.get())) {
            return Err(at_line(line, ROTATED));
        }
        // A result's own file name outranks its id, which results of several folders may share.
        let id = key(&image_id);
        if is_results {
            let known_name = catalogue.pictures.get(&id).map(|(name, _)| name);
            let new_name = match (file_name, known_name) {
                (Some(name), _) if Some(&name) != known_name => Some(name),
                (None, None) => image_id.as_str().map(String::from),
                _ => None,
            };
            if let Some(name) = new_name {
                catalogue.pictures.insert(id.clone(), (name, [None; 2]));
            }
        }
        let Some((name, size)) = catalogue.pictures.get(&id) else {
            let advice = if is_results {
                message!["; name its data set with ", Setting::Images]
            } else {
                Message::default()
            };
            let cause =
                format!("line {line}: no \"images\" entry gives a file name for the image_id {image_id}");
            return Err(Error::new(ErrorKind::Corrupt, message![cause, advice]));
        };
        set.start_image(Some(name), *size)?;
        let outline = segmentation.filter(|_| set.takes_outlines || bbox.is_none());
        let class = category_id.as_ref().map(key);
        for geometry in shapes(bbox, outline, *size).map_err(|cause| at_line(line, cause))? {
            let names = class.iter().chain(class.as_ref().and_then(|id| catalogue.classes.get(id)));
            let mut label = set.label(geometry, names, line);
            label.score = score.as_ref().and_then(number).unwrap_or(f64::NAN);
            set.add(label)?;
        }
    }
    Ok(())
}

/// Returns the parts of an outline, or the box if there are none.
fn shapes(
    bbox: Option<[Value; 4]>,
    outline: Option<&RawValue>,
    [width, height]: [Option<f64>; 2],
) -> Parsed<Vec<Geometry>> {
    let size = width.zip(height).map(<[f64; 2]>::from).filter(|size| size[0] >= 1.0);
    match outline.map(|own| Segmentation::read(own.get(), size)).transpose()? {
        Some(Segmentation::Polygons(polygons))
            if !polygons.is_empty() && polygons.iter().all(|own| own.len() >= 3) =>
        {
            polygons.iter().map(|corners| Geometry::of_polygon(corners)).collect()
        }
        Some(Segmentation::Runs { runs, size, .. }) if runs.area() > 0 => {
            Ok(vec![Geometry::Runs(runs.into(), size)])
        }
        _ => {
            let numbers = bbox.ok_or("this annotation has no \"bbox\"")?;
            Ok(vec![Geometry::of_box(numbers.each_ref().map(|value| number(value).unwrap_or(f64::NAN)))?])
        }
    }
}
