//! Makes a data set's other files fit to pass on with its redacted images.
//!
//! Only kinds that are known are passed on, and without what could lead to the originals or to their place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use yaml_rust2::{Yaml, YamlEmitter};

use super::formats::{csv, mot, ultralytics};
use super::index::parts;
use super::reading::{self, Kind};
use crate::codec::format::Format;
use crate::codec::metadata::captions::may_hold_picture;
use crate::codec::metadata::location::{has_coordinates, names_a_place};
use crate::text::range_in;
use crate::xml;

const LICENCES: [&str; 4] = ["license", "licence", "copying", "notice"];
const CLASS_LISTS: [&str; 4] = ["classes.txt", "labels.txt", "labelmap.txt", "_darknet.labels"];
const SPLITS: [&str; 3] = ["train", "val", "test"];
const DATA_SET_KEYS: [&str; 10] =
    ["path", "train", "val", "test", "nc", "names", "channels", "kpt_shape", "kpt_names", "flip_idx"];
/// The fields that name an image, in lower case and with letters only.
const NAMING_FIELDS: [&str; 7] = ["file", "filename", "filepath", "image", "imagename", "imagepath", "name"];
/// The fields in which map tools keep a position as text.
const MAP_FIELDS: [&str; 6] = ["geometry", "geom", "wkt", "coords", "coordinates", "position"];

type Edits = Vec<(Range<usize>, String)>;

/// Where a file comes from and goes to.
pub struct Move {
    /// The input folder's absolute paths, as it was named and with links resolved.
    pub from: Vec<PathBuf>,
    /// The output folder's absolute path.
    pub to: PathBuf,
    /// The file's place under both.
    pub relative: PathBuf,
}

impl Move {
    /// Returns the text to pass on, or `None` unless the file holds labels, classes, a split or a licence.
    pub fn scrubbed(&self, text: &str) -> Option<String> {
        let name = self.relative.file_name()?.to_string_lossy().to_lowercase();
        if LICENCES.iter().any(|start| name.starts_with(start)) {
            let is_encoded = may_hold_picture(text)
                || ["%PDF", "%!PS", "<svg", "{\\rtf"].iter().any(|mark| text.contains(mark));
            return (!is_encoded).then(|| text.into());
        } else if CLASS_LISTS.iter().any(|end| name.ends_with(end)) || name.ends_with(".names") {
            return text.lines().all(|line| line.len() < 200 && !is_url(line)).then(|| text.into());
        } else if name.ends_with(".yaml") || name.ends_with(".yml") {
            return self.data_set(text);
        }
        match reading::kind_of(&self.relative, text) {
            Some(Kind::Json) => {
                let mut edits = Vec::new();
                self.json(text, serde_json::from_str(text).ok()?, "", &mut edits)?;
                Some(xml::edited(text, edits))
            }
            Some(Kind::Xml) => self.xml(text.trim_start()),
            Some(Kind::Table) => csv::with_cells_changed(text, |column, cell| self.value(column, cell)),
            // A GPS log with no header reads as MOT's tracks.
            Some(Kind::Lines) if mot::is_tracks(text) && has_coordinates(text) => None,
            Some(Kind::Lines) => Some(without_comments(text)),
            None if name.ends_with(".txt") => self.split_list(&name, text),
            None => None,
        }
    }

    /// Returns what is to stand for a field's value, unless it can stay.
    fn value(&self, field: &str, value: &str) -> Option<String> {
        let plain_field: String = field.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
        let is_link =
            is_url(value) && !NAMING_FIELDS.contains(&&*plain_field) || plain_field.starts_with("flickr");
        // Run lengths and LabelMe's masks are labels, though they look encoded.
        let is_picture =
            field == "imageData" || !["counts", "mask"].contains(&field) && may_hold_picture(value);
        if is_link || is_picture || names_a_place(field) || MAP_FIELDS.contains(&&*plain_field) {
            return (!value.is_empty()).then(String::new);
        }
        self.relinked(value)
    }

    /// Returns a path that leads to the originals as one that leads to the copies, or else as a bare name.
    fn relinked(&self, path: &str) -> Option<String> {
        let has_drive = path.get(1..3).is_some_and(|start| start == ":\\" || start == ":/");
        let steps_up = path.split(['/', '\\']).take_while(|part| *part == "..").count();
        let is_absolute = path.starts_with(['/', '\\']) || has_drive || is_url(path);
        let leaves_the_set = steps_up >= self.relative.iter().count();
        if !is_absolute && !leaves_the_set {
            return None;
        }
        Some(self.in_output(path).unwrap_or_else(|| {
            let name = parts(path).next_back().unwrap_or_default();
            name.split('?').next().unwrap_or_default().into()
        }))
    }

    fn in_output(&self, path: &str) -> Option<String> {
        let within = self.from.iter().find_map(|root| Path::new(path).strip_prefix(root).ok())?;
        Some(self.to.join(within).to_string_lossy().into())
    }

    /// Adds the edits for a value that lies in `text`. All else stays as it was written.
    fn json(&self, text: &str, value: &RawValue, field: &str, edits: &mut Edits) -> Option<()> {
        let own = value.get();
        let range = range_in(text, own);
        if own.starts_with('"') {
            match self.value(field, &serde_json::from_str::<String>(own).ok()?) {
                // LabelMe reads the image from beside the file if this is null.
                Some(_) if field == "imageData" => edits.push((range, "null".into())),
                Some(changed) => edits.push((range, serde_json::to_string(&changed).ok()?)),
                None => {}
            }
        } else if names_a_place(field) && !["true", "false"].contains(&own) {
            edits.push((range, "null".into()));
        } else if own.starts_with('{') {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(own).ok()?;
            for (field, value) in fields.iter().filter(|(field, _)| *field != "licenses") {
                self.json(text, value, field, edits)?;
            }
        } else if own.starts_with('[') && own.contains('"') {
            for item in serde_json::from_str::<Vec<&RawValue>>(own).ok()? {
                self.json(text, item, field, edits)?;
            }
        }
        Some(())
    }

    fn xml(&self, text: &str) -> Option<String> {
        let document = xml::parse(text).ok()?;
        let mut edits = xml::Edits::default();
        let mut pending = vec![document.root()];
        while let Some(node) = pending.pop() {
            // CVAT names a shape's attribute in an attribute, and VOC in a child.
            let child_name =
                node.children().find(|child| child.has_tag_name("name")).and_then(|child| child.text());
            let given_name = node.attribute("name").or(child_name).filter(|_| node.has_tag_name("attribute"));
            if node.is_comment() || names_a_place(given_name.unwrap_or(node.tag_name().name())) {
                edits.remove(node);
                continue;
            }
            if node.is_text()
                && let Some(value) = self.value(node.parent()?.tag_name().name(), node.text()?.trim())
            {
                edits.replace(node.range(), &value);
            }
            for attribute in node.attributes() {
                if let Some(value) = self.value(attribute.name(), attribute.value()) {
                    edits.replace(attribute.range_value(), &value);
                }
            }
            pending.extend(node.children());
        }
        Some(edits.applied_to(text).unwrap_or(text.into()))
    }

    /// Keeps the folders, the classes and the poses of an Ultralytics `data.yaml`.
    fn data_set(&self, text: &str) -> Option<String> {
        let settings = ultralytics::load(text).ok().filter(|settings| !settings["names"].is_badvalue())?;
        let mut kept = settings.as_hash()?.clone();
        kept.retain(|key, _| key.as_str().is_some_and(|key| DATA_SET_KEYS.contains(&key)));
        if let Some(root) = settings["path"].as_str().filter(|root| self.relinked(root).is_some()) {
            // With no root, the folders start from the file's own.
            match self.in_output(root) {
                Some(copy) => kept.replace(Yaml::from_str("path"), Yaml::String(copy)),
                None => kept.remove(&Yaml::from_str("path")),
            };
        }
        for (key, value) in kept.iter_mut() {
            if !key.as_str().is_some_and(|key| SPLITS.contains(&key)) {
                continue;
            }
            let folders =
                if let Yaml::Array(all) = value { &mut all[..] } else { std::slice::from_mut(value) };
            for folder in folders {
                // Roboflow starts its folders with a needless `..`.
                if let Some(path) = folder.as_str()
                    && !path.starts_with("..")
                    && let Some(relinked) = self.relinked(path)
                {
                    *folder = Yaml::String(relinked);
                }
            }
        }
        let kept = Yaml::Hash(kept);
        if kept == settings && !is_url(text) {
            return Some(text.into());
        }
        let mut written = String::new();
        YamlEmitter::new(&mut written).dump(&kept).ok()?;
        Some(written + "\n")
    }

    /// A split names an image on each line. Pascal VOC's have stems, and perhaps a class's flag.
    fn split_list(&self, name: &str, text: &str) -> Option<String> {
        let is_named_as_split = SPLITS.iter().any(|split| name.contains(split));
        let mut written = String::new();
        for line in text.split_inclusive('\n') {
            let entry = match line.trim().rsplit_once(' ') {
                Some((entry, flag)) if flag.parse::<i16>().is_ok() => entry.trim(),
                _ => line.trim(),
            };
            let is_stem =
                is_named_as_split && !entry.contains([' ', '\t', ',', ';', '.']) && entry.len() < 200;
            let is_image = Format::of_path(Path::new(entry)).is_some() && !entry.contains([',', '\t', ';']);
            if !(entry.is_empty() || is_stem || is_image) {
                return None;
            }
            written += &self.relinked(entry).map_or(line.into(), |path| line.replacen(entry, &path, 1));
        }
        Some(written)
    }
}

/// Returns a LabelMe file without the image that it embeds, if it has one.
pub fn without_embedded_image(text: &str) -> Option<String> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let image = fields.get("imageData")?.get();
    (image != "null").then(|| xml::edited(text, vec![(range_in(text, image), "null".into())]))
}

fn is_url(text: &str) -> bool {
    text.contains("://")
}

fn without_comments(text: &str) -> String {
    let uncommented =
        |line: &str| line.split_once('#').map_or(line.into(), |(before, _)| format!("{before}\n"));
    text.split_inclusive('\n').map(uncommented).collect()
}
