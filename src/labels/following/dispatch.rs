//! Tells which kind of labels a file holds, if any. One that looks like labels and cannot be rewritten is an error.

use super::follower::Follower;
use super::{coco, cvat, labelme, table, voc, yolo};
use crate::codec::format::Format;
use crate::error::{Error, Result};
use crate::labels::formats::{csv, mot};
use crate::labels::label::{at_line, not_read};
use crate::labels::reading::{has_extension, has_keys, unread_json_format, xml_document};
use crate::region::annotations::Coordinates;
use crate::{memory, text, xml};

/// The extensions of formats that are not read are here too, so that the error can name the format.
const EXTENSIONS: [&str; 7] = ["txt", "json", "xml", "csv", "tsv", "jsonl", "tfrecord"];

pub fn may_be_labels(path: &std::path::Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

impl Follower<'_> {
    /// Returns the file's new text, unless it needs no change.
    pub fn rewritten(&self) -> Result<Option<String>> {
        if !may_be_labels(self.path) || !self.changes.any(true) {
            return Ok(None);
        }
        match self.read_and_rewrite() {
            // A file is at fault only if it may no longer fit.
            Err(_) if !self.may_be_affected() => Ok(None),
            result => result,
        }
    }

    /// Whether the run moves or renames a picture that this file may describe.
    fn may_be_affected(&self) -> bool {
        let is_stored = self.coordinates == Coordinates::Stored;
        let stem = self.stem();
        if !self.changes.has_picture(&stem) {
            return self.changes.any(is_stored);
        }
        match self.changes.of(&stem) {
            Ok(Some(change)) => is_stored || change.new_name.is_some() || !change.reframing.is_still(),
            Ok(None) => false,
            Err(_) => true,
        }
    }

    fn read_and_rewrite(&self) -> Result<Option<String>> {
        if has_extension(self.path, &["tfrecord"]) {
            return Err(not_read("TFRecord"));
        }
        let text = &text::read(self.path)?;
        // The pieces and the whole of the new text are held together.
        memory::check_available(3 * text.len())?;
        if has_extension(self.path, &["json", "jsonl"]) {
            self.json(text)
        } else if has_extension(self.path, &["xml"]) {
            self.xml(text.trim_start())
        } else if let Ok(header) = csv::header(text) {
            table::rewritten(self, text, &header)
        } else if mot::is_tracks(text) && !self.changes.has_picture(&self.stem()) {
            Err(Error::unsupported("MOT's tracks cannot be moved; export them as a table or as CVAT's XML"))
        } else if yolo::has_shapes(text) && has_extension(self.path, &["txt"]) {
            yolo::rewritten(self, text)
        } else {
            Ok(self.split_list(text))
        }
    }

    fn json(&self, text: &str) -> Result<Option<String>> {
        let is_coco = has_keys(text, &["image_id", "bbox"])
            || has_keys(text, &["images", "file_name"])
            || has_keys(text, &["images", "annotations"]);
        let result = if is_coco {
            coco::rewritten(self, text)
        } else if has_keys(text, &["shapes"]) {
            labelme::rewritten(self, text)
        } else if has_keys(text, &["bbox"]) {
            Err(Error::unsupported(
                "it has boxes in a format that gpublur does not read; export them as COCO or YOLO",
            ))
        } else {
            return unread_json_format(text).map_or(Ok(None), |format| Err(not_read(format)));
        };
        result.map_err(|error| unread_json_format(text).map_or(error, not_read))
    }

    fn xml(&self, text: &str) -> Result<Option<String>> {
        if text.contains("<dataset") && text.contains("<box") {
            return Err(not_read("dlib"));
        } else if !text.contains("<annotation") {
            return Ok(None);
        }
        let document = xml_document(text)?;
        let root = document.root_element();
        let mut edits = xml::Edits::default();
        let result = match root.tag_name().name() {
            "annotation" => voc::edit(self, root, &mut edits),
            "annotations" => cvat::edit(self, root, &mut edits),
            _ => Ok(()),
        };
        result.map_err(|(node, cause)| at_line(text::Lines::of(text).at(node.range().start), cause))?;
        Ok(edits.applied_to(text))
    }

    /// Renames the pictures in a list of them, which may have a class or a caption after each.
    fn split_list(&self, text: &str) -> Option<String> {
        let renamed = |name: &str| {
            Format::of_path(name.as_ref())?;
            self.changes.of(name).ok()??.renamed(name)
        };
        let mut written = String::new();
        for line in text.split_inclusive('\n') {
            let first = line.split([' ', '\t', ',', ';']).next().unwrap_or_default();
            let with_new_name = |name: &str| Some(line.replacen(name, &renamed(name)?, 1));
            let changed = with_new_name(line.trim()).or_else(|| with_new_name(first));
            written += changed.as_deref().unwrap_or(line);
        }
        (written != text).then_some(written)
    }
}
