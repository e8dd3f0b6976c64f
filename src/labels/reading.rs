//! Tells which kind of labels a file or a folder holds, and reads them.

use std::collections::HashMap;
use std::path::Path;

use super::formats::coco::{self, Catalogue};
use super::formats::ultralytics::{self, CLASS_LIST, Scheme};
use super::formats::{csv, cvat, json, labelme, mot, voc, yolo};
use super::frame_files::video_and_number;
use super::index::{Index, files_under, name_under};
use super::label::{Label, LabelSet, at_line, not_read};
use crate::error::{Error, ErrorKind, Result};
use crate::region::lookup::SourceFile;
use crate::{memory, text, xml};

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Reads a file or a folder. `images` is the COCO data set that a list of results was made for.
pub fn open(path: &Path, images: Option<&Path>, takes_outlines: bool) -> Result<LabelSet> {
    let origin = crate::codec::input::name(path);
    let mut set = LabelSet::new(Index::new(origin, !path.is_dir()));
    set.takes_outlines = takes_outlines;
    let catalogue = |images: &Path| {
        text::read(images).and_then(|text| Catalogue::read(&text)).map_err(|error| error.about(images))
    };
    set.companions.extend(images.map(SourceFile::now));
    let catalogue = images.map(catalogue).transpose()?;
    let result = if path.is_dir() {
        let scheme = Scheme::near(path, &mut set.companions);
        read_folder(&mut set, path, Path::new(""), &scheme)
    } else if has_extension(path, &["yaml", "yml"]) {
        read_data_set(&mut set, path)
    } else {
        set.start_file(origin);
        text::read(path).and_then(|text| parse(&mut set, path, &text, catalogue))
    };
    result.map_err(|error| error.about(origin))?;
    set.entries.sort();
    Ok(set)
}

fn read_data_set(set: &mut LabelSet, path: &Path) -> Result<()> {
    set.companions.push(SourceFile::now(path));
    let settings = ultralytics::load(&text::read(path)?)?;
    let scheme = Scheme::of(&settings);
    let folders = ultralytics::folders(&settings, path)?;
    // A run over one part of the set may ask for a class that only another part has.
    for (number, name) in scheme.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        set.class([&number.to_string(), name]);
    }
    set.image_folders = folders.iter().filter_map(|[images, _]| images.canonicalize().ok()).collect();
    let results: Vec<_> =
        folders.iter().map(|[images, labels]| read_folder(set, labels, images, &scheme)).collect();
    for error in results.into_iter().filter_map(Result::err) {
        // A split may have nothing but backgrounds, as long as another has label files.
        if set.sources.is_empty() || error.kind() != ErrorKind::Usage {
            return Err(error);
        }
    }
    Ok(())
}

/// Reads a file for each image. The images have the files' own names, under `images`.
fn read_folder(set: &mut LabelSet, folder: &Path, images: &Path, scheme: &Scheme) -> Result<()> {
    let files = files_under(folder)?;
    let known = set.sources.len();
    let mut subfolders = HashMap::from([(folder, None)]);
    for path in &files {
        if !has_extension(path, &["txt", "xml", "json"]) || path.ends_with(CLASS_LIST) {
            continue;
        }
        let name = images.join(name_under(folder, path));
        let source = SourceFile::now(path);
        let name = name.to_string_lossy();
        let text = text::read(path);
        if text.as_ref().is_ok_and(|text| !looks_like_labels(path, text)) {
            continue;
        }
        set.sources.push(source);
        let subfolder = subfolders.entry(path.parent().unwrap_or(folder));
        let own_scheme = subfolder.or_insert_with_key(|own| scheme.within(own, &mut set.companions));
        let scheme = own_scheme.as_ref().unwrap_or(scheme);
        let result = text.and_then(|text| parse_own_file(set, path, &text, &name, scheme));
        if let Err(error) = result {
            set.start_image(Some(&name), [None; 2])?;
            set.entries.last_mut().error = Some(Box::new(error.about(path)));
        }
    }
    if set.sources.len() == known {
        return Err(Error::usage(
            "it holds no YOLO .txt, VOC .xml or LabelMe .json files; for COCO or CSV, name the file itself",
        ));
    }
    Ok(())
}

/// Tells labels from the notes and settings that a set's folder also holds as XML and JSON.
fn looks_like_labels(path: &Path, text: &str) -> bool {
    has_extension(path, &["txt"])
        || text.contains("<annotation") && !text.contains("<annotations")
        || text.contains("\"shapes\"")
        || text.trim().is_empty()
        || unread_json_format(text).is_some()
}

/// Reads a file of a folder, which is for the image of this name.
fn parse_own_file(set: &mut LabelSet, path: &Path, text: &str, name: &str, scheme: &Scheme) -> Result<()> {
    if has_extension(path, &["txt"]) {
        parse_lines(set, text, Some(name), scheme)
    } else if text.trim().is_empty() {
        Err(empty_file())
    } else if has_extension(path, &["xml"]) {
        parse_xml(set, text.trim_start(), Some(name))
    } else {
        labelme::parse(set, text, Some(name))
            .map_err(|error| unread_json_format(text).map_or(error, not_read))
    }
}

fn empty_file() -> Error {
    Error::new(ErrorKind::Corrupt, "it is empty; did the program that wrote it fail?")
}

fn parse_lines(set: &mut LabelSet, text: &str, name: Option<&str>, scheme: &Scheme) -> Result<()> {
    set.start_image(name, [None; 2])?;
    if mot::is_tracks(text) {
        mot::parse(set, text)
    } else {
        yolo::parse(set, text, scheme, name.and_then(video_and_number).is_some())
    }
}

/// Parses a label file's XML, and refuses LabelMe's, which has the same root as Pascal VOC's.
pub fn xml_document(text: &str) -> Result<roxmltree::Document<'_>> {
    // The parser holds the whole tree.
    memory::check_available(8 * text.len())?;
    let document = xml::parse(text).map_err(|cause| Error::new(ErrorKind::Corrupt, cause))?;
    let root = document.root_element();
    if root.tag_name().name() == "annotation" && root.descendants().any(|node| node.has_tag_name("pt")) {
        return Err(not_read("LabelMe XML"));
    }
    Ok(document)
}

fn parse_xml(set: &mut LabelSet, text: &str, name: Option<&str>) -> Result<()> {
    let document = xml_document(text)?;
    let root = document.root_element();
    match root.tag_name().name() {
        "annotation" => voc::parse(set, root, name),
        "annotations" => cvat::parse(set, root),
        "dataset" => Err(not_read("dlib")),
        other => Err(at_line(1, format_args!("<{other:.40}> starts neither Pascal VOC's XML nor CVAT's"))),
    }
}

pub fn has_keys(json: &str, keys: &[&str]) -> bool {
    keys.iter().all(|key| json.contains(&format!("\"{key}\"")))
}

/// Returns the name of the labelling tool that wrote this, if it is one whose JSON is not read.
pub fn unread_json_format(json: &str) -> Option<&'static str> {
    let formats: [(&str, &[&str]); 5] = [
        ("Label Studio", &["from_name", "to_name"]),
        ("Create ML", &["coordinates", "annotations"]),
        ("VGG Image Annotator", &["shape_attributes"]),
        ("Supervisely", &["geometryType"]),
        ("BDD100K", &["box2d"]),
    ];
    formats.iter().find(|(_, keys)| has_keys(json, keys)).map(|(format, _)| *format)
}

fn parse_json(set: &mut LabelSet, text: &str, catalogue: Option<Catalogue>) -> Result<()> {
    if text.trim_start().starts_with('{') && has_keys(text, &["shapes"]) && !has_keys(text, &["annotations"])
    {
        return labelme::parse(set, text, None);
    }
    coco::parse(set, text, catalogue).map_err(|error| unread_json_format(text).map_or(error, not_read))
}

/// Whether a file has a name that YOLO's can have. `gt.txt` and `det.txt` are those of MOT's benchmarks.
fn may_be_yolo(path: &Path) -> bool {
    has_extension(path, &["txt"]) && !path.ends_with("gt.txt") && !path.ends_with("det.txt")
}

fn parse(set: &mut LabelSet, path: &Path, text: &str, catalogue: Option<Catalogue>) -> Result<()> {
    let start = text.trim_start();
    let has_header = csv::header(text).is_ok();
    if start.is_empty() && !may_be_yolo(path) {
        return Err(empty_file());
    } else if has_extension(path, &["json"]) || start.starts_with(['{', '[']) && !has_header {
        parse_json(set, text, catalogue)?;
    } else if start.starts_with('<') && !has_header {
        parse_xml(set, start, None)?;
    } else if has_header || has_extension(path, &["csv", "tsv"]) && !mot::is_tracks(text) {
        csv::parse(set, text)?;
    } else {
        let scheme = Scheme::near(crate::codec::input::folder_of(path), &mut set.companions);
        parse_lines(set, text, None, &scheme)?;
    }
    if set.labels.iter().all(Label::may_be_normalised)
        && let Some(first_line) = set.labels.iter().map(|label| label.line).min()
    {
        return Err(at_line(
            first_line as usize,
            "every box lies within 0 to 1, so they look like fractions of the image; give them in pixels",
        ));
    }
    Ok(())
}

/// Refuses a file that would not be read as labels, with the cause.
pub fn check(path: &Path, text: &str) -> Result<()> {
    let mut set = LabelSet::new(Index::new(path, true));
    set.start_file(path);
    parse(&mut set, path, text, None)
}

/// How a label file is written.
pub enum Kind {
    Json,
    Xml,
    Table,
    /// YOLO's or MOT's.
    Lines,
}

/// Returns the kind of labels that a file of this name holds, if it holds any.
pub fn kind_of(name: &Path, text: &str) -> Option<Kind> {
    let mut set = LabelSet::new(Index::new(name, true));
    set.start_file(Path::new(""));
    if has_extension(name, &["json"]) {
        // A list of COCO's results does not parse without its data set.
        let is_results = text.trim_start().starts_with('[') && has_keys(text, &["image_id", "bbox"]);
        let is_labels =
            is_results && json::check_depth(text).is_ok() || parse_json(&mut set, text, None).is_ok();
        is_labels.then_some(Kind::Json)
    } else if has_extension(name, &["xml"]) {
        parse_xml(&mut set, text.trim_start(), None).is_ok().then_some(Kind::Xml)
    } else if csv::header(text).is_ok() {
        csv::parse(&mut set, text).is_ok().then_some(Kind::Table)
    } else if has_extension(name, &["txt"]) {
        let polygons = Scheme { keypoint_numbers: Some(0), ..Scheme::default() };
        // A name like that of a video's frame lets a line end in a track's number.
        let is_labels = [polygons, Scheme::default()]
            .iter()
            .any(|scheme| parse_lines(&mut set, text, Some("_1"), scheme).is_ok());
        is_labels.then_some(Kind::Lines)
    } else {
        None
    }
}
