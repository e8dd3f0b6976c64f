//! CVAT's XML, for images and for a video's tracks.

use std::collections::HashSet;

use roxmltree::Node;

use super::follower::Follower;
use super::motion::{Motion, Point, TurnedBox, pixels};
use crate::labels::formats::cvat::{child, number, task_of, tasks};
use crate::labels::label::{Parsed, check_finite};
use crate::labels::runs::{Order, Runs};
use crate::xml::{Edited, Edits};

/// A shape's attributes that are to change, each with its new value.
type Attributes = Vec<(&'static str, String)>;

pub fn edit<'a>(follower: &Follower, root: Node<'a, 'a>, edits: &mut Edits) -> Edited<'a> {
    let tasks = tasks(root);
    let mut resized = HashSet::new();
    for group in root.children() {
        let at = |cause| (group, cause);
        let mut motion = None;
        if group.has_tag_name("image") {
            let name = group.attribute("name").ok_or_else(|| at("this image has no name".into()))?;
            let Some(change) = follower.changes.of(name).map_err(at)? else { continue };
            change.renamed(name).inspect(|renamed| edits.set(group, "name", renamed));
            motion =
                follower.motion(change, ["width", "height"].map(|side| number(group, side))).map_err(at)?;
            for (name, side) in ["width", "height"].iter().zip(motion.iter().flat_map(|motion| motion.size)) {
                edits.set(group, name, &pixels(side));
            }
        } else if group.has_tag_name("track") {
            let task = task_of(group, &tasks).map_err(at)?;
            let Some(change) = follower.own_change(task.video).map_err(at)? else {
                let has_video = task
                    .video
                    .into_iter()
                    .chain([&*follower.stem()])
                    .any(|name| follower.changes.has_picture(name));
                if has_video {
                    continue;
                }
                return Err(at(
                    "this track's video is not in the set; export the labels as CVAT's for images".into(),
                ));
            };
            motion = follower.motion(change, task.size).map_err(at)?;
            if let Some((size, motion)) =
                task.size_node.zip(motion.as_ref()).filter(|(size, _)| resized.insert(size.id()))
            {
                for (name, side) in ["width", "height"].iter().zip(motion.size) {
                    child(size, name).inspect(|element| edits.set_text(*element, &pixels(side)));
                }
            }
        }
        if let Some(motion) = motion {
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
            Some(attributes) => attributes.iter().for_each(|(name, value)| edits.set(shape, name, value)),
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

fn moved(shape: Node, motion: &Motion) -> Parsed<Option<Attributes>> {
    let numbers = |names: [&str; 4]| {
        let numbers = names.map(|name| number(shape, name).unwrap_or(f64::NAN));
        check_finite(&numbers).map(|()| numbers)
    };
    let named = |names: [&'static str; 4], numbers: [f64; 4]| {
        names.into_iter().zip(numbers.map(pixels)).collect::<Attributes>()
    };
    let turned = |names, numbers, own: TurnedBox| {
        [named(names, numbers), vec![("rotation", pixels(own.radians.to_degrees().rem_euclid(360.0)))]]
            .concat()
    };
    let radians = number(shape, "rotation").unwrap_or(0.0).to_radians();
    Ok(match shape.tag_name().name() {
        "box" => {
            let names = ["xtl", "ytl", "xbr", "ybr"];
            if radians == 0.0 {
                motion.sides(numbers(names)?).map(|sides| named(names, sides))
            } else {
                motion
                    .turned_box(TurnedBox::of_sides(numbers(names)?, radians))
                    .map(|own| turned(names, own.sides(), own))
            }
        }
        "ellipse" => {
            let names = ["cx", "cy", "rx", "ry"];
            let [x, y, across, down] = numbers(names)?;
            motion.ellipse(TurnedBox { centre: [x, y], size: [2.0 * across, 2.0 * down], radians }).map(
                |own| {
                    let [x, y] = own.centre;
                    let [across, down] = own.size.map(|side| side / 2.0);
                    match radians {
                        0.0 if own.radians.cos().abs() < 0.5 => named(names, [x, y, down, across]),
                        0.0 => named(names, [x, y, across, down]),
                        _ => turned(names, [x, y, across, down], own),
                    }
                },
            )
        }
        "mask" => {
            let names = ["left", "top", "width", "height"];
            let [left, top, width, height] = numbers(names)?.map(|number| number as u32);
            let words = shape.attribute("rle").unwrap_or_default().split(',');
            let counts = words.map(|word| word.trim().parse().ok()).collect::<Option<Vec<u64>>>();
            let sides = [left, top, left.saturating_add(width), top.saturating_add(height)];
            let runs = Runs::of_counts(&counts.ok_or("this mask has no run lengths")?, sides, Order::Rows)?;
            motion.runs(&runs).and_then(|runs| {
                let sides @ [left, top, right, bottom] = runs.bounds()?;
                let counts: Vec<String> = runs.counts(sides).iter().map(u64::to_string).collect();
                let place = named(names, [left, top, right - left, bottom - top].map(f64::from));
                Some([place, vec![("rle", counts.join(", "))]].concat())
            })
        }
        kind @ ("polygon" | "polyline" | "points") => {
            let words = shape.attribute("points").unwrap_or_default().split([',', ';']);
            let numbers: Vec<f64> = words.map(|word| word.trim().parse().unwrap_or(f64::NAN)).collect();
            check_finite(&numbers)?;
            let points: &[Point] = numbers.as_chunks().0;
            let moved = match kind {
                "polygon" => motion.polygon(points),
                "polyline" => motion.line(points),
                _ => Some(points.iter().filter_map(|&point| motion.shown_point(point)).collect()),
            };
            moved.filter(|points| !points.is_empty()).map(|points| {
                let pairs: Vec<String> = points.iter().map(|point| point.map(pixels).join(",")).collect();
                vec![("points", pairs.join(";"))]
            })
        }
        kind => return Err(format!("a shape of the type '{kind:.40}' cannot be moved")),
    })
}
