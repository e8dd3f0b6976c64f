//! Training sets stay valid through a run.

mod duplicates;
mod labels;
mod masks;
mod shapes;

use gpublur::Format;

use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;

/// Returns a PNG of these stored pixels, with an EXIF orientation.
fn turned_png(picture: &Picture, orientation: u8) -> Vec<u8> {
    const HEADER_BYTES: usize = 33;
    let chunk = [&b"eXIfII*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]].concat();
    let mut file = crate::files::encode(&picture.image(), Format::Png);
    let whole = [&(chunk.len() as u32 - 4).to_be_bytes()[..], &chunk, &crc32fast::hash(&chunk).to_be_bytes()]
        .concat();
    file.splice(HEADER_BYTES..HEADER_BYTES, whole);
    file
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

fn json(sandbox: &Sandbox, name: &str) -> serde_json::Value {
    serde_json::from_slice(&sandbox.read(name)).unwrap()
}
