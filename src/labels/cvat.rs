//! CVAT's XML, for images and for a film's tracks.

use roxmltree::Node;

use super::label::{Geometry, LabelSet, Parsed, at_line, frame_number};
use crate::error::Result;
use crate::text::Lines;

fn number(node: Node, name: &str) -> Option<f64> {
    node.attribute(name)?.trim().parse().ok()
}

pub fn parse(set: &mut LabelSet, root: Node) -> Result<()> {
    let mut lines = Lines::of(root.document().input_text());
    for group in root.children().filter(|node| node.has_tag_name("image") || node.has_tag_name("track")) {
        let (is_track, line) = (group.has_tag_name("track"), lines.at(group.range().start));
        if !is_track && !group.has_attribute("name") {
            return Err(at_line(line, "this image has no name"));
        }
        set.start_image(group.attribute("name"), ["width", "height"].map(|side| number(group, side)))?;
        // A tag is about the whole image. A track's shape is outside once its object has left.
        let is_shape = |node: &Node| {
            node.is_element() && !node.has_tag_name("tag") && node.attribute("outside") != Some("1")
        };
        for shape in group.children().filter(is_shape) {
            let line = lines.at(shape.range().start);
            let (at, class) =
                (|cause| at_line(line, cause), shape.attribute("label").or(group.attribute("label")));
            let mut label = set.label(geometry(shape).map_err(at)?, class, line);
            if is_track {
                label.frame = frame_number(number(shape, "frame").unwrap_or(f64::NAN), 0).map_err(at)?;
            }
            set.add(label)?;
        }
    }
    Ok(())
}

fn geometry(shape: Node) -> Parsed<Geometry> {
    let numbers = |names: [&str; 4]| names.map(|name| number(shape, name).unwrap_or(f64::NAN));
    let upright = match shape.tag_name().name() {
        "box" => Geometry::of_corners(numbers(["xtl", "ytl", "xbr", "ybr"]))?,
        "mask" => Geometry::of_box(numbers(["left", "top", "width", "height"]))?,
        "ellipse" => {
            let [x, y, across, down] = numbers(["cx", "cy", "rx", "ry"]);
            Geometry::of_corners([x - across, y - down, x + across, y + down])?.into_ellipse()
        }
        "polygon" => {
            let words = shape.attribute("points").unwrap_or_default().split([',', ';']);
            let numbers: Vec<f64> = words.map(|word| word.trim().parse().unwrap_or(f64::NAN)).collect();
            Geometry::of_polygon(numbers.as_chunks().0)?
        }
        "polyline" => Geometry::Other("a line"),
        "points" | "skeleton" => Geometry::Other("a set of points"),
        _ => Geometry::Other("a shape of an unknown type"),
    };
    upright.rotated(shape.attribute("rotation").map_or(0.0, |degrees| degrees.parse().unwrap_or(f64::NAN)))
}
