//! COCO JSON: a data set, or a list of results that name their files. Only the boxes are used.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::index::Index;
use super::label::{Entry, Label, at_line, check_box, class_name};
use crate::error::Result;
use crate::text::Lines;

const MAX_DEPTH: usize = 64;

/// Each item stays as text until it is read, so that its line is known.
#[derive(Deserialize, Default)]
struct DataSet<'a> {
    #[serde(borrow)]
    images: Vec<&'a RawValue>,
    #[serde(borrow)]
    annotations: Vec<&'a RawValue>,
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

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// As CVAT notes it, beside the box as it was before.
fn is_rotated(attributes: &RawValue) -> bool {
    let turn = || number(serde_json::from_str::<Value>(attributes.get()).ok()?.get("rotation")?);
    attributes.get().contains("rotation") && turn().is_some_and(|degrees| degrees % 180.0 != 0.0)
}

/// `text` starts on line `first`.
fn read<'a, T: Deserialize<'a>>(text: &'a str, first: usize) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        // The parser counts its own lines and columns from the start of `text`.
        let within = if first > 1 && error.line() > 0 { " of this entry" } else { "" };
        let cause = format!("not valid COCO JSON: {:.200}{within}", error.to_string());
        at_line(first + error.line().saturating_sub(1), cause)
    })
}

/// Each item of a list in `text`, with its line.
fn items<'a, T: Deserialize<'a>>(
    text: &'a str,
    list: Vec<&'a RawValue>,
) -> impl Iterator<Item = Result<(usize, T)>> {
    let mut lines = Lines::of(text);
    list.into_iter().map(move |item| {
        let line = lines.at(item.get().as_ptr().addr() - text.as_ptr().addr());
        Ok((line, read(item.get(), line)?))
    })
}

pub fn parse(path: &Path, text: &str) -> Result<Index<Entry>> {
    check_depth(text)?;
    let is_results = text.trim_start().starts_with('[');
    let set = if is_results {
        DataSet { annotations: read(text, 1)?, ..DataSet::default() }
    } else {
        read(text, 1)?
    };
    let mut classes: HashMap<String, Arc<[String]>> = HashMap::new();
    for category in items(text, set.categories.unwrap_or_default()) {
        let (_, Category { id, name }) = category?;
        classes
            .insert(key(&id), [&id].into_iter().chain(&name).map(|value| class_name(&key(value))).collect());
    }

    let mut pictures = HashMap::new();
    for picture in items(text, set.images) {
        let (line, Picture { id, file_name, width, height }) = picture?;
        let side = |value| number(value).map(|side| side as usize).filter(|&side| side > 0);
        let size = side(&width).zip(side(&height)).map(Into::into);
        if pictures.insert(key(&id), (line, file_name, size, Vec::new())).is_some() {
            return Err(at_line(line, format_args!("two images have the id {id}")));
        }
    }
    for annotation in items(text, set.annotations) {
        let (line, Annotation { image_id, file_name, category_id, bbox, score, attributes }) = annotation?;
        if attributes.is_some_and(is_rotated) {
            return Err(at_line(
                line,
                "this box is rotated, and only upright ones are read; export it as a YOLO polygon",
            ));
        }
        let id = key(&image_id);
        if let Some(name) = file_name.or_else(|| image_id.as_str().map(str::to_owned)).filter(|_| is_results)
        {
            pictures.entry(id.clone()).or_insert((line, name, None, Vec::new()));
        }
        let Some((.., labels)) = pictures.get_mut(&id) else {
            return Err(at_line(
                line,
                format_args!("no \"images\" entry gives a file name for the image_id {image_id}"),
            ));
        };
        let numbers = check_box(bbox.each_ref().map(|value| number(value).unwrap_or(f64::NAN)));
        let class = category_id
            .map(|id| classes.entry(key(&id)).or_insert_with_key(|id| [class_name(id)].into()).clone());
        labels.push(Label {
            figure: Label::pixel_box(numbers.map_err(|cause| at_line(line, cause))?),
            class: class.unwrap_or_default(),
            score: score.as_ref().and_then(number),
            line,
        });
    }

    let (mut index, source) = (Index::list(path), Arc::<Path>::from(path));
    let mut pictures: Vec<_> = pictures.into_values().collect();
    pictures.sort_unstable_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    for (_, name, size, labels) in pictures {
        index.entry(&name, || Entry::empty(&source, size)).extend(labels);
    }
    Ok(index)
}

fn check_depth(text: &str) -> Result<()> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(at_line(
                Lines::of(text).at(offset),
                format_args!("JSON can nest {MAX_DEPTH} deep at most"),
            ));
        }
    }
    Ok(())
}
