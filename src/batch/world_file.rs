//! World files, which place a picture on a map from beside it: `scan.tfw` for `scan.tif`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::atomic::{self, Placing};
use super::protection::is_one_file;
use crate::codec::failure::write_error;
use crate::error::{Error, ErrorKind, Result};
use crate::image::transform::Transform;

/// Returns the names that a picture's world file may have, the usual one first.
pub fn names(picture: &Path) -> Vec<PathBuf> {
    let extension = picture.extension().and_then(|own| own.to_str()).unwrap_or_default();
    let (Some(first), Some(last)) = (extension.chars().next(), extension.chars().last()) else {
        return Vec::new();
    };
    let [w, wld] = if first.is_uppercase() { ["W", "WLD"] } else { ["w", "wld"] };
    [format!("{first}{last}{w}"), format!("{extension}{w}"), wld.into()]
        .map(|own| picture.with_extension(own))
        .into()
}

/// Whether a file has a name that some picture's world file could have.
pub fn may_be_one(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    extension.ends_with('w') || extension == "wld"
}

pub fn read(picture: &Path) -> Result<Option<[f64; 6]>> {
    let Some((bytes, path)) = names(picture).into_iter().find_map(|path| Some((fs::read(&path).ok()?, path)))
    else {
        return Ok(None);
    };
    // Some programs write the decimal comma of their locale.
    let text = crate::text::decode(&bytes).replace(',', ".");
    let numbers =
        text.split_whitespace().take(6).map(|word| word.parse().ok().filter(|own: &f64| own.is_finite()));
    let numbers = numbers.collect::<Option<Vec<f64>>>().and_then(|all| all.try_into().ok());
    let damaged = || {
        Error::new(ErrorKind::Corrupt, format!("its world file {} does not hold six numbers", path.display()))
    };
    numbers.map(Some).ok_or_else(damaged)
}

/// Returns a world file's six numbers for the same ground, once the pixels have moved this way. The last two are the
/// place of the point that lies `inset` into the first pixel: 0.5 for its centre, and 0 for its corner.
pub fn moved(world: [f64; 6], inset: f64, transform: Transform) -> [f64; 6] {
    let [east_across, north_across, east_down, north_down, east, north] = world;
    let [x, y] = transform.undo([inset; 2]).map(|at| at - inset);
    let [across, down] = transform.scale;
    [
        east_across / across,
        north_across / across,
        east_down / down,
        north_down / down,
        east + x * east_across + y * east_down,
        north + x * north_across + y * north_down,
    ]
}

/// Writes the world file of an output whose pixels have moved this way. An output that `needs_none`, such as a TIFF,
/// gets one only in place of an existing file, which would be untrue.
/// `kept_input` is the input, unless the output has replaced it.
pub fn write(
    output: &Path,
    kept_input: Option<&Path>,
    needs_none: bool,
    world: [f64; 6],
    transform: Transform,
    placing: Placing,
) -> Result<()> {
    let inputs_own = kept_input.and_then(|input| names(input).into_iter().find(|path| path.is_file()));
    let mut names = names(output);
    // `scan.wld` is a name for both `scan.png` and `scan.jpg`, and must stay true of the input.
    if let Some(inputs_own) = inputs_own {
        names.retain(|path| !is_one_file(path, &inputs_own));
    }
    let existing = names.iter().find(|path| path.exists());
    if needs_none && existing.is_none() {
        return Ok(());
    }
    let Some(path) = existing.or(names.first()) else { return Ok(()) };
    let moved = moved(world, 0.5, transform);
    let text: String = moved.iter().map(|number| format!("{number}\n")).collect();
    let contents = &mut |out: &mut dyn io::Write| out.write_all(text.as_bytes()).map_err(write_error);
    atomic::write(path, placing, contents).map_err(|error| error.about(path))
}
