//! Pascal VOC's XML, a file an image.

use roxmltree::Node;

use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, Parsed, at_line};
use crate::region::annotations::Counting;
use crate::text::Lines;

pub fn is_named(node: Node, name: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(name)
}

pub fn child<'a, 'text>(node: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    node.children().find(|&child| is_named(child, name))
}

pub fn text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    Some(child(node, name)?.text()?.trim())
}

pub fn number(node: Node, name: &str) -> Option<f64> {
    text(node, name)?.replace(',', ".").parse().ok()
}

/// Reads one image's objects. Without a `name`, the image has the one that the file gives it.
pub fn parse(set: &mut LabelSet, root: Node, name: Option<&str>) -> Result<()> {
    let size = ["width", "height"].map(|side| number(child(root, "size")?, side));
    set.start_only_image(name, text(root, "filename"), size)?;
    set.entries.last_mut().counting = Counting::PixelsFromZeroOrOne;
    let mut lines = Lines::of(root.document().input_text());
    // A person's head and hands are parts, with boxes of their own.
    for object in root.descendants().filter(|&node| is_named(node, "object") || is_named(node, "part")) {
        let line = lines.at(object.range().start);
        let geometry = geometry(object).map_err(|cause| at_line(line, cause))?;
        let mut label = set.label(geometry, text(object, "name"), line);
        label.score = number(object, "score").or(number(object, "confidence")).unwrap_or(f64::NAN);
        set.add(label)?;
    }
    Ok(())
}

pub fn geometry(object: Node) -> Parsed<Geometry> {
    let known = |node, name| number(node, name).unwrap_or(f64::NAN);
    if object.children().filter(|&node| is_named(node, "bndbox")).count() > 1 {
        return Err("this object has more than one <bndbox>; give each an <object> of its own".into());
    }
    if let Some(turned) = child(object, "robndbox") {
        let [x, y, width, height, radians] = ["cx", "cy", "w", "h", "angle"].map(|name| known(turned, name));
        return Geometry::of_centre([x, y, width, height])?.rotated(radians.to_degrees());
    }
    let Some(corners) = child(object, "bndbox") else { return Err("this object has no <bndbox>".into()) };
    Geometry::of_corners(["xmin", "ymin", "xmax", "ymax"].map(|name| known(corners, name)))?
        .rotated(rotation(object).map_or(0.0, |attribute| known(attribute, "value")))
}

/// Returns the attribute in which CVAT notes a rotation, beside the box as it was before.
pub fn rotation<'a, 'text>(object: Node<'a, 'text>) -> Option<Node<'a, 'text>> {
    child(object, "attributes")?.children().find(|attribute| text(*attribute, "name") == Some("rotation"))
}
