//! XMP, IPTC and comments, which are carried without any embedded picture or pointer to one.

use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Captions, Metadata};
use crate::{text, xml};

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
/// The namespaces that hold or point to depth maps, gain maps, videos and originals, by a part of their names.
const PICTURE_NAMESPACES: [&str; 11] = [
    "ns.google.com/photos/1.0/image",
    "ns.google.com/photos/1.0/depthmap",
    "ns.google.com/photos/1.0/audio",
    "ns.google.com/photos/1.0/container",
    "ns.google.com/photos/1.0/camera",
    "ns.google.com/photos/dd/",
    "ns.adobe.com/hdr-gain-map",
    "ns.adobe.com/xmp/note",
    "ns.adobe.com/xap/1.0/g/img",
    "ns.apple.com/HDRGainMap",
    "ns.apple.com/pixeldatainfo",
];
/// These are pictures, or describe how the old pixels were stored.
const STALE_PROPERTIES: [&str; 7] = [
    "Thumbnails",
    "PageInfo",
    "Orientation",
    "ImageWidth",
    "ImageLength",
    "PixelXDimension",
    "PixelYDimension",
];
/// These place things in the whole picture, and are untrue of a part of it.
const PLACING_NAMESPACES: [&str; 3] = [
    "ns.google.com/photos/1.0/panorama",
    "metadataworkinggroup.com/schemas/regions",
    "ns.microsoft.com/photo/1.2",
];
const CREDIT_PROPERTIES: [&str; 3] = ["creator", "rights", "Credit"];
const CREDIT_NAMESPACES: [&str; 3] =
    ["ns.adobe.com/xap/1.0/rights", "creativecommons.org/ns", "ns.useplus.org"];
/// The record and number of IPTC's character set, version, creator, credit, source and copyright.
const CREDIT_DATA_SETS: [[u8; 2]; 6] = [[1, 90], [2, 0], [2, 80], [2, 110], [2, 115], [2, 116]];

pub const PLAIN_COMMENT: &str = "Comment";

/// The most bytes of XMP, of IPTC and of one comment that a format can hold.
#[derive(Clone, Copy)]
pub struct Room {
    pub xmp_bytes: usize,
    pub iptc_bytes: usize,
    pub comment_bytes: usize,
}

impl Room {
    pub const NONE: Self = Self { xmp_bytes: 0, iptc_bytes: 0, comment_bytes: 0 };
    pub const XMP: Self = Self { xmp_bytes: usize::MAX, ..Self::NONE };
}

/// Whether the text has a run of Base64 or hexadecimal digits that is long enough for a picture.
pub fn may_hold_picture(text: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_alphanumeric() || "+/\r\n&#;".contains(letter);
    text.split(|letter| !is_digit(letter)).any(|run| run.len() >= 400)
}

/// Returns the packet with only the properties that `keeps` passes, given each one's namespace, name and text.
fn filtered_xmp(packet: &str, keeps: impl Fn(&str, &str, &str) -> bool) -> Option<String> {
    let document = xml::parse(packet).ok()?;
    let root = document.descendants().find(|node| node.has_tag_name((RDF, "RDF")))?;
    let mut edits = Vec::new();
    let mut is_any_kept = false;
    for description in root.children().filter(|node| node.is_element()) {
        let attributes = description.attributes().map(|own| (own.namespace(), own.name(), own.range()));
        let elements = description.children().filter(|node| node.is_element());
        let elements = elements.map(|own| (own.tag_name().namespace(), own.tag_name().name(), own.range()));
        for (namespace, name, range) in attributes.chain(elements).filter(|own| own.0 != Some(RDF)) {
            if keeps(namespace.unwrap_or_default(), name, &packet[range.clone()]) {
                is_any_kept = true;
            } else {
                edits.push((range, String::new()));
            }
        }
    }
    // What lies outside the outermost element is padding.
    let whole = document.root_element().range();
    edits.extend([(0..whole.start, String::new()), (whole.end..packet.len(), String::new())]);
    Some(if is_any_kept { xml::edited(packet, edits) } else { String::new() })
}

/// Returns the packet without the properties that `drops` picks by their namespace and name, however deep they lie.
pub fn xmp_without(packet: &str, drops: impl Fn(&str, &str) -> bool) -> Option<String> {
    let document = xml::parse(packet).ok()?;
    let mut edits = Vec::new();
    let mut pending = vec![document.root_element()];
    while let Some(element) = pending.pop() {
        if drops(element.tag_name().namespace().unwrap_or_default(), element.tag_name().name()) {
            edits.push((element.range(), String::new()));
            continue;
        }
        let dropped =
            element.attributes().filter(|own| drops(own.namespace().unwrap_or_default(), own.name()));
        edits.extend(dropped.map(|attribute| (attribute.range(), String::new())));
        pending.extend(element.children().filter(|node| node.is_element()));
    }
    Some(xml::edited(packet, edits))
}

fn is_among(namespace: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| namespace.contains(part))
}

/// Returns the data sets whose record and number `keeps` passes.
pub fn filtered_iptc(mut rest: &[u8], keeps: impl Fn([u8; 2]) -> bool) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    // A length with its top bit set is longer than any text.
    while let &[0x1c, record, number, high @ ..0x80, low, ..] = rest
        && let Some((data_set, after)) =
            rest.split_at_checked(5 + usize::from(u16::from_be_bytes([high, low])))
    {
        if keeps([record, number]) {
            kept.extend(data_set);
        }
        rest = after;
    }
    Some(kept).filter(|kept| !kept.is_empty())
}

pub fn absorb_xmp(bytes: &[u8], metadata: &mut Metadata) {
    let keeps = |namespace: &str, name: &str, text: &str| {
        !(is_among(namespace, &PICTURE_NAMESPACES)
            || STALE_PROPERTIES.contains(&name)
            || may_hold_picture(text))
    };
    let packet = filtered_xmp(String::from_utf8_lossy(bytes).trim_end_matches('\0'), keeps);
    match packet.filter(|packet| !may_hold_picture(packet)) {
        Some(packet) => metadata.captions.xmp = Some(packet).filter(|packet| !packet.is_empty()),
        None if bytes.contains(&b'<') => metadata.left_out.push(Loss::DamagedXmp),
        None => {}
    }
}

pub fn absorb_iptc(bytes: &[u8], metadata: &mut Metadata) {
    // The numbers from 200 on are a preview, and the later records are the picture itself.
    metadata.captions.iptc = filtered_iptc(bytes, |[record, number]| record <= 2 && number < 200);
}

pub fn absorb_comment(keyword: &str, bytes: &[u8], metadata: &mut Metadata) {
    let comment = text::decode(bytes).trim_end_matches('\0').to_owned();
    if may_hold_picture(&comment)
        || comment.contains(|letter: char| letter.is_control() && !letter.is_whitespace())
    {
        metadata.left_out.push(Loss::EncodedComment);
    } else if !comment.is_empty() {
        metadata.captions.comments.push((keyword.into(), comment));
    }
}

impl Captions {
    /// Returns only the creator and the copyright.
    pub fn credits(&self) -> Self {
        let keeps = |namespace: &str, name: &str, _: &str| {
            CREDIT_PROPERTIES.contains(&name) || is_among(namespace, &CREDIT_NAMESPACES)
        };
        let is_credit = |(keyword, _): &&(String, String)| ["Author", "Copyright"].contains(&&**keyword);
        Self {
            xmp: self.xmp.as_ref().and_then(|xmp| filtered_xmp(xmp, keeps)).filter(|xmp| !xmp.is_empty()),
            iptc: self
                .iptc
                .as_ref()
                .and_then(|iptc| filtered_iptc(iptc, |own| CREDIT_DATA_SETS.contains(&own))),
            comments: self.comments.iter().filter(is_credit).cloned().collect(),
        }
    }

    /// Drops what is untrue of a crop. Returns whether there was any.
    pub fn drop_framing(&mut self) -> bool {
        let Some(xmp) = self.xmp.take() else { return false };
        let kept = filtered_xmp(&xmp, |namespace, _, _| !is_among(namespace, &PLACING_NAMESPACES));
        self.xmp = kept.filter(|kept| !kept.is_empty());
        self.xmp != Some(xmp)
    }

    /// Drops what a format has no room for, and returns the names of those.
    pub fn fit(&mut self, room: Room) -> Vec<&'static str> {
        let mut dropped = Vec::new();
        if self.xmp.take_if(|xmp| xmp.len() > room.xmp_bytes).is_some() {
            dropped.push("XMP");
        }
        if self.iptc.take_if(|iptc| iptc.len() > room.iptc_bytes).is_some() {
            dropped.push("IPTC");
        }
        let count = self.comments.len();
        self.comments.retain(|(keyword, text)| keyword.len() + text.len() < room.comment_bytes);
        if self.comments.len() < count {
            dropped.push("comments");
        }
        dropped
    }
}
