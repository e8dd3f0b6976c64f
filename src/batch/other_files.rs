//! Copies a set's labels and sidecars along with its images.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::atomic::{self, Placing};
use crate::codec::captions::may_hold_picture;
use crate::codec::failure::write_error;
use crate::error::{Error, Result};
use crate::text;

/// Text that starts with one of these draws a picture.
const DRAWING_LANGUAGES: [&str; 5] = ["%PDF", "%!PS", "<svg", "{\\rtf", "/* XPM"];

/// Returns a file's bytes if it is plain text. Nothing else can be known to hold no picture.
fn plain_text(path: &Path) -> Result<std::result::Result<Vec<u8>, &'static str>> {
    const NOT_TEXT: &str = "it is not plain text, so it may hold a picture, a film or an archive";
    let cannot_read = |error| Error::io("read", &error);
    // A film is told from its start, without reading the rest.
    let mut head = Vec::new();
    io::Read::read_to_end(&mut io::Read::take(File::open(path).map_err(cannot_read)?, 4096), &mut head)
        .map_err(cannot_read)?;
    let is_binary =
        |text: &str| text.contains(|letter: char| letter.is_ascii_control() && !letter.is_whitespace());
    if is_binary(&text::decode(&head)) {
        return Ok(Err(NOT_TEXT));
    }
    let bytes = fs::read(path).map_err(cannot_read)?;
    let text = text::decode(&bytes);
    if is_binary(&text) {
        return Ok(Err(NOT_TEXT));
    } else if DRAWING_LANGUAGES.iter().any(|mark| text.contains(mark)) {
        return Ok(Err("it is a drawing, which may show the picture"));
    } else if text.contains("GPSLatitude") {
        return Ok(Err("it holds a GPS position"));
    }
    // LabelMe keeps the whole image in each label file, and reads it from beside the file if that is null.
    if let Ok(serde_json::Value::Object(mut labels)) =
        serde_json::from_str(if text.contains("\"imageData\"") { &text } else { "" })
        && labels.insert("imageData".into(), serde_json::Value::Null).is_some()
    {
        let text = format!("{:#}\n", serde_json::Value::Object(labels));
        return Ok(if may_hold_picture(&text) {
            Err("it holds an encoded picture")
        } else {
            Ok(text.into())
        });
    }
    // Lines of numbers or names are not an encoding, however many there are.
    let is_encoded = may_hold_picture(
        &text.lines().map(|line| if line.len() < 60 { " " } else { line }).collect::<String>(),
    );
    Ok(if is_encoded { Err("it may hold an encoded picture") } else { Ok(bytes) })
}

/// Returns the reason if the file was left, which happens only `past_redaction`.
pub fn copy(from: &Path, to: &Path, past_redaction: bool, no_clobber: bool) -> Result<Option<&'static str>> {
    let text =
        match past_redaction.then(|| plain_text(from)).transpose().map_err(|error| error.about(from))? {
            Some(Err(reason)) => return Ok(Some(reason)),
            text => text.and_then(std::result::Result::ok),
        };
    let mut source = File::open(from).map_err(|error| Error::io("read", &error).about(from))?;
    let folder =
        fs::create_dir_all(to.with_file_name("")).map_err(|error| Error::io("make its folder", &error));
    let written = folder.and_then(|()| {
        atomic::write(to, Placing { no_clobber, ..Placing::default() }, |out| {
            match &text {
                Some(text) => out.write_all(text),
                None => io::copy(&mut source, out).map(drop),
            }
            .map_err(write_error)
        })
    });
    written.map(|()| None).map_err(|error| error.about(to))
}
