//! Finds a set's labels that lie beside the inputs, which a run in place would leave untrue.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::find::Found;
use crate::error::{Error, Result};
use crate::labels::following::dispatch::may_be_labels;
use crate::message::{Setting, message};

const LABEL_FOLDERS: [&str; 3] = ["labels", "annotations", "Annotations"];
/// A file of labels for many pictures is searched for the names of so many, since each search reads all of it.
const NAMES_TRIED: usize = 8;

/// Refuses to move the pixels of pictures whose labels are not among the inputs, and so could not follow.
/// `reframes` says whether the pictures may be cropped or padded, and not only scaled.
pub fn check(inputs: &[PathBuf], pictures: &[Found], reframes: bool) -> Result<()> {
    let real: Vec<PathBuf> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
    // In `set/images/train/a.jpg`, the set is three folders up.
    let sets: BTreeSet<&Path> = real.iter().flat_map(|input| input.ancestors().skip(1).take(3)).collect();
    for set in sets {
        for labels in LABEL_FOLDERS.map(|name| set.join(name)) {
            let is_inside =
                || real.iter().any(|input| labels.starts_with(input) || input.starts_with(&labels));
            if labels.is_dir() && !is_inside() && names_any(&labels, pictures, reframes) {
                let advice = message![
                    "its labels would no longer fit their pictures, so nothing was done; ",
                    format!("name the whole set, {}, or give ", set.display()),
                    Setting::AllowLoss
                ];
                return Err(Error::unsupported(advice).about(&labels));
            }
        }
    }
    Ok(())
}

/// Whether a file under the folder is named for one of the pictures, or has such a name in it.
fn names_any(labels: &Path, pictures: &[Found], reframes: bool) -> bool {
    let stems: HashSet<&OsStr> = pictures.iter().filter_map(|found| found.path.file_stem()).collect();
    let spread = pictures.iter().step_by(pictures.len().div_ceil(NAMES_TRIED).max(1));
    let names: Vec<&OsStr> = spread.filter_map(|found| found.path.file_name()).collect();
    for entry in WalkDir::new(labels).into_iter().flatten() {
        let file = entry.path();
        // YOLO's coordinates are normalised, so scaling leaves them true.
        let stays_true = !reframes && file.extension().is_some_and(|own| own.eq_ignore_ascii_case("txt"));
        if stays_true || !may_be_labels(file) || !file.is_file() {
            continue;
        }
        if file.file_stem().is_some_and(|stem| stems.contains(stem)) {
            return true;
        }
        let bytes = fs::read(file).unwrap_or_default();
        if names.iter().any(|name| memchr::memmem::find(&bytes, name.as_encoded_bytes()).is_some()) {
            return true;
        }
    }
    false
}
