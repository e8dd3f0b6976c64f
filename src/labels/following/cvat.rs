//! CVAT's XML, for images and for a video's tracks.

use std::collections::HashSet;

use roxmltree::Node;

use super::follower::Follower;
use super::motion::{Motion, Point, TurnedBox, pixels};
use crate::labels::formats::cvat::{child, number, point_numbers, task_of, tasks};
use crate::labels::label::{Parsed, check_finite};
use crate::labels::runs::{Order, Runs};
use crate::xml::{Edited, Edits};

const SIZE: [&str; 2] = ["width", "height"];

/// A shape's attributes that are to change, each with its new value.
type Attributes = Vec<(&'static str, String)>;

pub fn edit<'a>(follower: &Follower, root: Node<'a, 'a>, edits: &mut Edits) -> Edited<'a> {
    let tasks = tasks(root);
    let mut resized = HashSet::new();
    for group in root.children() {
        let at = |cause| (group, cause);
        if group.has_tag_name("image") {
            let name = group.attribute("name").ok_or_else(|| at("this image has no name".into()))?;
            let Some(change) = follower.changes.of(name).map_err(at)? else { continue };
            if let Some(renamed) = change.renamed(name) {
                edits.set(group, "name", &renamed);
            }
            let stated_size = SIZE.map(|side| number(group, side));
            let Some(motion) = follower.motion(change, stated_size).map_err(at)? else { continue };
            for (name, side) in SIZE.iter().zip(motion.size) {
                edits.set(group, name, &pixels(side));
            }
            edit_shapes(follower, group, &motion, edits)?;
        } else if group.has_tag_name("track") {
            let task = task_of(group, &tasks).map_err(at)?;
            let Some(change) = follower.own_change(task.video).map_err(at)? else {
                let is_in_set = |name: &str| follower.changes.has_picture(name);
                if task.video.is_some_and(is_in_set) || is_in_set(&follower.stem()) {
                    continue;
                }
                return Err(at(
                    "this track's video is not in the set; export the labels as CVAT's for images".into(),
                ));
            };
            let Some(motion) = follower.motion(change, task.size).map_err(at)? else { continue };
            // All the tracks of a video share one size, which must be edited only once.
            if let Some(size) = task.size_node
                && resized.insert(size.id())
            {
                for (name, side) in SIZE.iter().zip(motion.size) {
                    if let Some(element) = child(size, name) {
                        edits.set_text(element, &pixels(side));
                    }
                }
            }
            edit_shapes(follower, group, &motion, edits)?;
        }
    }
    Ok(())
}

fn edit_shapes<'a>(
    follower: &Follower,
    group: Node<'a, 'a>,
    motion: &Motion,
    edits: &mut Edits,
) -> Edited<'a> {
    let is_shape =
        |node: &Node| node.is_element() && !node.has_tag_name("tag") && !node.has_tag_name("attribute");
    for shape in group.children().filter(is_shape) {
        if shape.has_tag_name("skeleton") {
            edit_shapes(follower, shape, motion, edits)?;
            continue;
        }
        match moved(shape, motion).map_err(|cause| (shape, cause))? {
            Some(attributes) => {
                for (name, value) in attributes {
                    edits.set(shape, name, &value);
                }
            }
            // A track would glide over a missing shape, and a skeleton needs all its points.
            None if shape.has_attribute("outside") => {
                if shape.attribute("outside") != Some("1") {
                    follower.count_dropped();
                }
                edits.set(shape, "outside", "1");
            }
            None => {
                follower.count_dropped();
                edits.remove(shape);
            }
        }
    }
    Ok(())
}

/// Returns a shape's new attributes, if anything of it is left.
fn moved(shape: Node, motion: &Motion) -> Parsed<Option<Attributes>> {
    let radians = number(shape, "rotation").unwrap_or(0.0).to_radians();
    match shape.tag_name().name() {
        "box" => moved_box(shape, radians, motion),
        "ellipse" => moved_ellipse(shape, radians, motion),
        "mask" => moved_mask(shape, motion),
        kind @ ("polygon" | "polyline" | "points") => moved_points(shape, kind, motion),
        kind => Err(format!("a shape of the type '{kind:.40}' cannot be moved")),
    }
}

fn finite_numbers(shape: Node, names: [&str; 4]) -> Parsed<[f64; 4]> {
    let numbers = names.map(|name| number(shape, name).unwrap_or(f64::NAN));
    check_finite(&numbers)?;
    Ok(numbers)
}

fn named(names: [&'static str; 4], numbers: [f64; 4]) -> Attributes {
    names.into_iter().zip(numbers.map(pixels)).collect()
}

fn with_rotation(mut attributes: Attributes, radians: f64) -> Attributes {
    attributes.push(("rotation", pixels(radians.to_degrees().rem_euclid(360.0))));
    attributes
}

fn moved_box(shape: Node, radians: f64, motion: &Motion) -> Parsed<Option<Attributes>> {
    let names = ["xtl", "ytl", "xbr", "ybr"];
    let sides = finite_numbers(shape, names)?;
    if radians == 0.0 {
        return Ok(motion.sides(sides).map(|moved| named(names, moved)));
    }
    let moved = motion.turned_box(TurnedBox::of_sides(sides, radians));
    Ok(moved.map(|moved| with_rotation(named(names, moved.sides()), moved.radians)))
}

fn moved_ellipse(shape: Node, radians: f64, motion: &Motion) -> Parsed<Option<Attributes>> {
    let names = ["cx", "cy", "rx", "ry"];
    let [x, y, across, down] = finite_numbers(shape, names)?;
    let old = TurnedBox { centre: [x, y], size: [2.0 * across, 2.0 * down], radians };
    let Some(moved) = motion.ellipse(old) else { return Ok(None) };
    let [x, y] = moved.centre;
    let [across, down] = moved.size.map(|side| side / 2.0);
    Ok(Some(if radians != 0.0 {
        with_rotation(named(names, [x, y, across, down]), moved.radians)
    } else if moved.radians.cos().abs() < 0.5 {
        // An upright ellipse may have no attribute for a rotation, so a quarter turn swaps its radii.
        named(names, [x, y, down, across])
    } else {
        named(names, [x, y, across, down])
    }))
}

fn moved_mask(shape: Node, motion: &Motion) -> Parsed<Option<Attributes>> {
    let names = ["left", "top", "width", "height"];
    let [left, top, width, height] = finite_numbers(shape, names)?.map(|number| number as u32);
    let words = shape.attribute("rle").unwrap_or_default().split(',');
    let counts = words.map(|word| word.trim().parse().ok()).collect::<Option<Vec<u64>>>();
    let sides = [left, top, left.saturating_add(width), top.saturating_add(height)];
    let runs = Runs::of_counts(&counts.ok_or("this mask has no run lengths")?, sides, Order::Rows)?;

    let Some(moved) = motion.runs(&runs) else { return Ok(None) };
    let Some(sides @ [left, top, right, bottom]) = moved.bounds() else { return Ok(None) };
    let counts: Vec<String> = moved.counts(sides).iter().map(u64::to_string).collect();
    let mut attributes = named(names, [left, top, right - left, bottom - top].map(f64::from));
    attributes.push(("rle", counts.join(", ")));
    Ok(Some(attributes))
}

fn moved_points(shape: Node, kind: &str, motion: &Motion) -> Parsed<Option<Attributes>> {
    let numbers = point_numbers(shape);
    check_finite(&numbers)?;
    let points: &[Point] = numbers.as_chunks().0;
    let moved = match kind {
        "polygon" => motion.polygon(points).unwrap_or_default(),
        "polyline" => motion.line(points).unwrap_or_default(),
        _ => points.iter().filter_map(|&point| motion.shown_point(point)).collect(),
    };
    if moved.is_empty() {
        return Ok(None);
    }
    let pairs: Vec<String> = moved.iter().map(|point| point.map(pixels).join(",")).collect();
    Ok(Some(vec![("points", pairs.join(";"))]))
}
