//! Finds a set's labels that lie beside the inputs, which a run in place would leave untrue.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::find::Found;
use crate::codec::format::Format;
use crate::error::{Error, Result};
use crate::labels::following::dispatch::may_be_labels;
use crate::labels::following::pictures::PICTURE_FOLDERS;
use crate::message::{Setting, message};
use crate::text;

/// The usual names for a set's labels, beside its folder of pictures.
const LABELS: [&str; 4] = ["labels", "annotations", "Annotations", "annotations.json"];
/// A file of labels for many pictures is searched for the names of so many, since each search reads all of it.
const NAMES_TRIED: usize = 8;

/// Refuses to move the pixels of pictures whose labels are not among the inputs, and so could not follow.
/// `reframes` says whether the pictures may be cropped or padded, and not only scaled.
pub fn check(inputs: &[PathBuf], pictures: &[Found], reframes: bool) -> Result<()> {
    let real: Vec<PathBuf> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
    let sets: BTreeSet<&Path> = real.iter().filter_map(|input| set_of(input)).collect();
    for set in sets {
        for labels in LABELS.map(|name| set.join(name)) {
            let is_inside =
                || real.iter().any(|input| labels.starts_with(input) || input.starts_with(&labels));
            if labels.exists() && !is_inside() && would_be_untrue(&labels, pictures, reframes) {
                let advice = message![
                    "these labels would no longer fit their pictures, so nothing was done; ",
                    "name the whole set, so that they follow, or give ",
                    Setting::AllowLoss
                ];
                return Err(Error::unsupported(advice).about(&labels));
            }
        }
    }
    Ok(())
}

/// Returns the folder in which the labels of a picture, or of a folder of them, would lie.
fn set_of(input: &Path) -> Option<&Path> {
    let folder = if input.is_dir() { input } else { input.parent()? };
    let above = folder.parent()?;
    // Such a folder holds one folder for each split.
    if PICTURE_FOLDERS.iter().any(|name| above.ends_with(name)) { above.parent() } else { Some(above) }
}

/// Whether a file among the labels is for one of the pictures, and has coordinates that must change.
fn would_be_untrue(labels: &Path, pictures: &[Found], reframes: bool) -> bool {
    let by_stem: HashMap<&OsStr, &Path> =
        pictures.iter().filter_map(|found| Some((found.path.file_stem()?, &*found.path))).collect();
    let spread = pictures.iter().step_by(pictures.len().div_ceil(NAMES_TRIED).max(1));
    let names: Vec<&str> = spread.filter_map(|found| found.path.file_name()?.to_str()).collect();
    for entry in WalkDir::new(labels).into_iter().flatten() {
        let file = entry.path();
        let picture = file.file_stem().and_then(|stem| by_stem.get(stem));
        let is_own = picture.is_some_and(|picture| entry.depth() <= 1 || is_same_split(file, picture));
        if is_own && Format::of_path(file).is_some() {
            // It is a class mask.
            return true;
        }
        if !may_be_labels(file) || !file.is_file() {
            continue;
        }
        let text = text::read(file).unwrap_or_default();
        if is_own && (reframes || !is_normalised(&text)) {
            return true;
        }
        if names.iter().any(|name| has_shapes_for(&text, name)) {
            return true;
        }
    }
    false
}

/// Whether the folder that holds a label file has the name of one of the picture's own.
fn is_same_split(file: &Path, picture: &Path) -> bool {
    let split = file.parent().and_then(Path::file_name).unwrap_or_default();
    picture.canonicalize().is_ok_and(|real| real.iter().any(|folder| folder == split))
}

/// Whether each line is a class and then YOLO's shares of the picture, which scaling leaves true.
fn is_normalised(text: &str) -> bool {
    // A key point's visibility goes up to 2.
    let is_share = |word: &str| word.parse::<f64>().is_ok_and(|number| number.abs() <= 2.0);
    let is_yolo = |line: &str| line.split_whitespace().skip(1).all(is_share);
    !text.contains([',', '<', '{']) && text.lines().all(is_yolo)
}

/// Whether a text has this whole name in JSON or XML, or in a row that is long enough to hold a box.
fn has_shapes_for(text: &str, name: &str) -> bool {
    let is_structured = text.trim_start().starts_with(['{', '[', '<']);
    for (at, _) in text.match_indices(name) {
        if text[..at].ends_with(|letter: char| letter.is_alphanumeric() || "_-".contains(letter)) {
            continue;
        }
        if is_structured {
            return true;
        }
        let row = text[at..].lines().next().unwrap_or_default();
        if row.split([',', ';', '\t', ' ']).count() > 4 {
            return true;
        }
    }
    false
}
