//! COCO JSON: a data set, or a list of results. Only the boxes are used.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{check_depth, items, number, read};
use crate::error::{Error, ErrorKind, Result};
use crate::labels::label::{Geometry, LabelSet, at_line, class_name};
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
    bbox: [Value; 4],
    score: Option<Value>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

/// Ids and numbers are written with and without quotes.
fn key(value: &Value) -> String {
    value.as_str().map_or_else(
        || value.as_u64().map_or_else(|| class_name(&value.to_string()), |id| id.to_string()),
        |text| text.trim().to_owned(),
    )
}

/// As CVAT notes it, beside the box as it was before.
fn is_rotated(attributes: &RawValue) -> bool {
    let turn = || number(serde_json::from_str::<Value>(attributes.get()).ok()?.get("rotation")?);
    attributes.get().contains("rotation") && turn().is_some_and(|degrees| degrees % 180.0 != 0.0)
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

/// A list of results may come with the `catalogue` of its data set.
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
        let (line, Annotation { image_id, file_name, category_id, bbox, score, attributes }) = annotation?;
        if attributes.is_some_and(is_rotated) {
            return Err(at_line(line, "this box is rotated, which COCO cannot say; export it as CVAT's XML"));
        }
        // A result's own file name outranks its id, which results of several folders may share.
        let id = key(&image_id);
        let own_name = file_name.filter(|_| is_results);
        let is_renamed = |name: &String| catalogue.pictures.get(&id).is_none_or(|known| known.0 != *name);
        let first_name = image_id.as_str().filter(|_| is_results && !catalogue.pictures.contains_key(&id));
        if let Some(name) = own_name.or(first_name.map(String::from)).filter(is_renamed) {
            catalogue.pictures.insert(id.clone(), (name, [None; 2]));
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
        let geometry = Geometry::of_box(bbox.each_ref().map(|value| number(value).unwrap_or(f64::NAN)));
        let class = category_id.as_ref().map(key);
        let names = class.iter().chain(class.as_ref().and_then(|id| catalogue.classes.get(id)));
        let mut label = set.label(geometry.map_err(|cause| at_line(line, cause))?, names, line);
        label.score = score.as_ref().and_then(number).unwrap_or(f64::NAN);
        set.add(label)?;
    }
    Ok(())
}
