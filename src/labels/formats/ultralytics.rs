//! Ultralytics' `data.yaml`, and the other files that say what YOLO's numbers mean. Only names, the
//! keypoints' shape and folders are read from it; its `download` script is never run.

use std::path::{Component, Path, PathBuf};

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use crate::error::{Error, ErrorKind, Result};
use crate::region::lookup::SourceFile;
use crate::text;

/// Labelling tools keep the classes' names here, one a line.
pub const CLASS_LIST: &str = "classes.txt";
const DARKNET_CLASS_LIST: &str = "obj.names";
const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 16;
const MAX_CLASSES: usize = 1 << 20;

#[derive(Default)]
pub struct Scheme {
    pub names: Vec<String>,
    /// The numbers that a pose has after its box. It is 0 for a set with no poses, and `None` if nothing says.
    pub keypoint_numbers: Option<usize>,
    /// Whether a key point is only its place, and does not say if it is seen.
    pub has_bare_keypoints: bool,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("not a valid data.yaml: {cause}"))
}

pub fn load(text: &str) -> Result<Yaml> {
    if text.len() > MAX_BYTES {
        return Err(invalid("it is over 4 MiB"));
    }
    let mut parser = Parser::new_from_str(text);
    let mut depth = 0;
    loop {
        match parser.next_token().map_err(invalid)?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => {
                return Err(invalid("it has an alias, which can expand without end; write it out"));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(invalid(format_args!("it can nest {MAX_DEPTH} deep at most")));
        }
    }
    YamlLoader::load_from_str(text).map_err(invalid)?.into_iter().next().ok_or_else(|| invalid("it is empty"))
}

/// Returns a scalar as text, and nothing for any other value.
fn words(value: &Yaml) -> String {
    match value {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(truth) => truth.to_string(),
        _ => String::new(),
    }
}

/// Reads a file if it is there, and notes it as one that the labels depend on.
fn read_companion(path: &Path, companions: &mut Vec<SourceFile>) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    companions.push(SourceFile::now(path));
    text::read(path).ok()
}

/// labelImg counts from the first line that is not blank.
fn listed_names(list: &str) -> Vec<String> {
    list.trim_start().lines().map(String::from).collect()
}

impl Scheme {
    pub fn of(settings: &Yaml) -> Self {
        let mut names: Vec<String> = settings["names"].as_vec().into_iter().flatten().map(words).collect();
        for (number, name) in settings["names"].as_hash().into_iter().flatten() {
            if let Ok(number) = words(number).parse::<usize>()
                && number < MAX_CLASSES
            {
                names.resize(names.len().max(number + 1), String::new());
                names[number] = words(name);
            }
        }
        let side = |index: usize| u16::try_from(settings["kpt_shape"][index].as_i64()?).ok().map(usize::from);
        let each = side(1).filter(|each| (2..=3).contains(each));
        let keypoint_numbers = side(0).zip(each).map_or(0, |(points, each)| points * each);
        Self { names, keypoint_numbers: Some(keypoint_numbers), has_bare_keypoints: each == Some(2) }
    }

    /// Returns the numbers that each key point takes.
    pub fn keypoint_width(&self) -> usize {
        if self.has_bare_keypoints { 2 } else { 3 }
    }

    /// Returns what the files in and above this folder of labels say, and notes those files.
    pub fn near(folder: &Path, companions: &mut Vec<SourceFile>) -> Self {
        let mut read = |path: PathBuf| read_companion(&path, companions);
        // A set's settings lie beside its `labels` folder, or beside the split that has that.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        let labels = folder.ancestors().take(3).find(|own| own.ends_with("labels")).unwrap_or(&folder);
        let mut places = labels
            .ancestors()
            .take(3)
            .flat_map(|own| ["data.yaml", "dataset.yaml"].map(|name| own.join(name)));
        let settings = places.find_map(&mut read).and_then(|text| load(&text).ok());
        let mut scheme = settings.as_ref().map(Self::of).unwrap_or_default();
        let darknet_lists = folder.ancestors().take(2).map(|own| own.join(DARKNET_CLASS_LIST));
        if let Some(list) = [folder.join(CLASS_LIST)].into_iter().chain(darknet_lists).find_map(read) {
            scheme.names = listed_names(&list);
        }
        scheme
    }

    /// Returns the scheme of a folder further down, if that has a list of classes of its own.
    pub fn within(&self, folder: &Path, companions: &mut Vec<SourceFile>) -> Option<Self> {
        let list = read_companion(&folder.join(CLASS_LIST), companions)?;
        Some(Self { names: listed_names(&list), ..*self })
    }
}

/// Returns a folder of images with its folder of labels, if both are there.
fn with_labels(images: PathBuf) -> Option<[PathBuf; 2]> {
    let real = images.canonicalize().ok()?;
    // Where `images` is a link, the labels lie beside the link or beside its target.
    let labels_beside = |images: &Path| {
        let own = images.ancestors().find(|own| own.ends_with("images"))?;
        let set = own.parent()?.canonicalize().ok()?;
        let split = images.strip_prefix(own).ok()?;
        Some(["images", "labels"].map(|name| set.join(name).join(split)))
    };
    let mut pairs: Vec<[PathBuf; 2]> =
        [&images, &real].into_iter().filter_map(|own| labels_beside(own)).collect();
    if pairs.is_empty() {
        pairs.push([real.clone(), real]);
    }
    pairs.into_iter().find(|[_, labels]| labels.is_dir())
}

/// Returns each split's folder of images, with its folder of labels.
pub fn folders(settings: &Yaml, file: &Path) -> Result<Vec<[PathBuf; 2]>> {
    let beside = std::path::absolute(file).map_err(|error| Error::io("read", &error))?.with_file_name("");
    // The stated root is often one on another machine, and Roboflow's splits start with a needless `..`.
    let root = beside.join(words(&settings["path"]));
    let splits = ["train", "val", "test"].iter().flat_map(|&split| match &settings[split] {
        Yaml::Array(all) => all.iter().map(words).collect(),
        one => vec![words(one)],
    });
    let mut found = Vec::new();
    for split in splits.filter(|split| !split.is_empty()) {
        // A list names images anywhere under the set's own folder of them.
        let split =
            PathBuf::from(if split.ends_with(".txt") { "images".into() } else { split.replace('\\', "/") });
        let bare: PathBuf = split.components().skip_while(|part| *part == Component::ParentDir).collect();
        let near = [beside.join(&split), beside.join(bare)].into_iter().find_map(with_labels);
        let stated = with_labels(root.join(&split));
        // A copy of a set still states the original's root, so an absolute one does not rule out the copy.
        let is_near_wanted = stated.is_none() || Path::new(&words(&settings["path"])).is_absolute();
        found.extend(stated);
        if is_near_wanted {
            found.extend(near);
        }
    }
    found.sort();
    found.dedup_by(|later, earlier| later[0].starts_with(&earlier[0]));
    if found.is_empty() {
        return Err(invalid(
            "none of its train, val and test folders is here with a `labels` folder beside it",
        ));
    }
    Ok(found)
}
