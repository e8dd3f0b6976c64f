//! GDAL's `.aux.xml`, which holds what a picture's own file does not: `dem.tif.aux.xml` for `dem.tif`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use roxmltree::Node;

use super::atomic::{self, Placing};
use super::world_file;
use crate::codec::failure::write_error;
use crate::codec::file_options::KeepMetadata;
use crate::error::{Error, Result};
use crate::image::transform::Transform;
use crate::message::{Setting, message};
use crate::{text, xml};

pub fn name(picture: &Path) -> PathBuf {
    let mut name = picture.as_os_str().to_owned();
    name.push(".aux.xml");
    name.into()
}

pub fn is_one(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".aux.xml")
}

/// Clears away the sidecar of a file that an output has replaced, since GDAL would trust its place and its
/// statistics. If that file was kept under another name, its sidecar goes with it.
pub fn clear_away(output: &Path, kept_as: Option<&Path>) -> Result<()> {
    let path = name(output);
    let result = match kept_as {
        Some(copy) => fs::rename(&path, name(copy)),
        None => fs::remove_file(&path),
    };
    result.map_err(|error| Error::io("remove this outdated file", &error).about(&path))
}

/// The text of a sidecar.
pub struct Sidecar(String);

/// How an output differs from the input that a sidecar describes.
pub struct Change {
    pub transform: Transform,
    pub kept: KeepMetadata,
    /// Whether the output needs the no-data value from here, and has the same one.
    pub keeps_no_data: bool,
}

impl Sidecar {
    /// Returns `None` also for one that cannot be read, which GDAL passes over too.
    pub fn of(picture: &Path) -> Option<Self> {
        let text = text::read(&name(picture)).ok()?;
        xml::parse(&text).is_ok().then_some(Self(text))
    }

    /// Returns the value that stands for no data in every band.
    pub fn no_data(&self) -> Result<Option<f64>> {
        let Ok(document) = xml::parse(&self.0) else { return Ok(None) };
        let elements = document.descendants().filter(|node| node.has_tag_name("NoDataValue"));
        let values: Vec<f64> = elements.filter_map(|element| element.text()?.trim().parse().ok()).collect();
        if values.iter().any(|value| value.total_cmp(&values[0]).is_ne()) {
            let cause = "its .aux.xml gives the bands different no-data values; choose one with ";
            return Err(Error::unsupported(message![cause, Setting::NoData]));
        }
        Ok(values.first().copied())
    }

    /// Puts what is still true of the output beside it. If nothing is, only an existing sidecar is replaced.
    pub fn write(&self, output: &Path, change: &Change, placing: Placing) -> Result<()> {
        let Ok(document) = xml::parse(&self.0) else { return Ok(()) };
        let mut edits = xml::Edits::default();
        let says_anything = edit(document.root_element(), change, &mut edits);
        let path = name(output);
        if !says_anything && !path.exists() {
            return Ok(());
        }
        let text = edits.applied_to(&self.0).unwrap_or_else(|| self.0.clone());
        let contents = &mut |out: &mut dyn io::Write| out.write_all(text.as_bytes()).map_err(write_error);
        atomic::write(&path, placing, contents).map_err(|error| error.about(&path))
    }
}

/// Removes or corrects the children of an element. Returns whether any of them is left with something to say.
fn edit(parent: Node, change: &Change, edits: &mut xml::Edits) -> bool {
    let mut says_anything = false;
    for element in parent.children().filter(Node::is_element) {
        let keeps_place = change.kept.keeps_descriptions();
        let is_kept = match element.tag_name().name() {
            // GDAL would trust its cached statistics.
            "Histograms" => false,
            "MDI" => !element.attribute("key").is_some_and(|key| key.starts_with("STATISTICS_")),
            // These items can hold a photo's EXIF, with its GPS position.
            "Metadata" => change.kept == KeepMetadata::All,
            "SRS" | "GeoTransform" => keeps_place,
            "GCPList" => keeps_place && change.transform == Transform::SAME,
            "NoDataValue" => change.keeps_no_data,
            _ => true,
        };
        if !is_kept {
            edits.remove(element);
        } else if element.has_tag_name("PAMRasterBand") || element.has_tag_name("Metadata") {
            says_anything |= edit(element, change, edits);
        } else {
            says_anything = true;
            if element.has_tag_name("GeoTransform")
                && let Some(moved) = moved_place(element.text().unwrap_or_default(), change.transform)
            {
                edits.set_text(element, &moved);
            }
        }
    }
    says_anything
}

/// Returns GDAL's six numbers for the same ground, once the pixels have moved this way.
fn moved_place(numbers: &str, transform: Transform) -> Option<String> {
    let numbers: Vec<f64> = numbers.split(',').map(|word| word.trim().parse().ok()).collect::<Option<_>>()?;
    let [east, east_across, east_down, north, north_across, north_down] = numbers[..] else { return None };
    let world = [east_across, north_across, east_down, north_down, east, north];
    let [east_across, north_across, east_down, north_down, east, north] =
        world_file::moved(world, 0.0, transform);
    let moved = [east, east_across, east_down, north, north_across, north_down];
    Some(moved.map(|number| number.to_string()).join(", "))
}
