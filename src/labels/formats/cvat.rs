//! CVAT's XML, for images and for a video's tracks.

use std::collections::HashMap;

use roxmltree::Node;

use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, Parsed, Presence, at_line, frame_number};
use crate::text::Lines;

pub fn number(node: Node, name: &str) -> Option<f64> {
    node.attribute(name)?.trim().parse().ok()
}

/// Returns each x and y of a shape's points, with NaN for one that is not a number.
pub fn point_numbers(shape: Node) -> Vec<f64> {
    let words = shape.attribute("points").unwrap_or_default().split([',', ';']);
    words.map(|word| word.trim().parse().unwrap_or(f64::NAN)).collect()
}

pub fn child<'a, 'text>(node: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text().map(str::trim).filter(|text| !text.is_empty())
}

fn whole(node: Node, name: &str) -> Option<u32> {
    text(node, name)?.parse().ok()
}

/// What `<meta>` says of one video.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub video: Option<&'a str>,
    pub size: [Option<f64>; 2],
    /// The element that states that size.
    pub size_node: Option<Node<'a, 'a>>,
    frame_step: u32,
    /// The number that the file gives the video's first frame.
    first_frame: u32,
}

/// Returns the task or the job of an export, or all of a project's tasks, by their ids.
pub fn tasks<'a>(root: Node<'a, 'a>) -> HashMap<&'a str, Task<'a>> {
    let Some(meta) = child(root, "meta") else { return HashMap::new() };
    let listed = child(meta, "project").and_then(|project| child(project, "tasks")).unwrap_or(meta);
    let mut nodes: Vec<Node> =
        listed.children().filter(|node| node.has_tag_name("task") || node.has_tag_name("job")).collect();
    // A project numbers the frames of each subset straight through its tasks, in the order of their ids.
    nodes.sort_by_key(|&node| whole(node, "id"));
    let mut next_frames: HashMap<Option<&str>, u32> = HashMap::new();
    let mut tasks = HashMap::new();
    for &node in &nodes {
        let step =
            text(node, "frame_filter").and_then(|filter| filter.strip_prefix("step")?.split('=').nth(1));
        let frame_step = step.and_then(|step| step.trim().parse().ok()).unwrap_or(1).max(1);
        let size = child(node, "original_size").or(child(meta, "original_size"));
        let next_frame = next_frames.entry(text(node, "subset")).or_default();
        let task = Task {
            video: text(node, "source")
                .or(text(meta, "source"))
                .or(text(node, "name").filter(|_| nodes.len() > 1)),
            size: ["width", "height"].map(|side| whole(size?, side).map(f64::from)),
            size_node: size,
            frame_step,
            first_frame: *next_frame,
        };
        let [start, count] = ["start_frame", "size"].map(|name| whole(node, name).unwrap_or(0));
        *next_frame = next_frame.saturating_add(start).saturating_add(count.saturating_mul(frame_step));
        tasks.insert(text(node, "id").unwrap_or_default(), task);
    }
    tasks
}

pub fn task_of<'a>(track: Node, tasks: &HashMap<&str, Task<'a>>) -> Parsed<Task<'a>> {
    if tasks.len() > 1 {
        let task = track.attribute("task_id").and_then(|id| tasks.get(id));
        return task.copied().ok_or_else(|| "this track belongs to none of the project's tasks".into());
    }
    let undescribed = Task { video: None, size: [None; 2], size_node: None, frame_step: 1, first_frame: 0 };
    Ok(tasks.values().next().copied().unwrap_or(undescribed))
}

pub fn parse(set: &mut LabelSet, root: Node) -> Result<()> {
    let tasks = tasks(root);
    set.is_for_one_input = tasks.len() == 1 && child(root, "image").is_none();
    let mut lines = Lines::of(root.document().input_text());
    let groups = root.children().filter(|node| node.has_tag_name("image") || node.has_tag_name("track"));
    for (index, group) in (0..).zip(groups) {
        let line = lines.at(group.range().start);
        let mut task = None;
        if group.has_tag_name("track") {
            let own = task.insert(task_of(group, &tasks).map_err(|cause| at_line(line, cause))?);
            set.start_image(own.video, own.size)?;
            set.entries.last_mut().frame_step = own.frame_step;
        } else {
            let name = group.attribute("name").ok_or_else(|| at_line(line, "this image has no name"))?;
            set.start_image(Some(name), ["width", "height"].map(|side| number(group, side)))?;
        }
        // A tag is about the whole image.
        for shape in group.children().filter(|node| node.is_element() && !node.has_tag_name("tag")) {
            let line = lines.at(shape.range().start);
            let at = |cause| at_line(line, cause);
            let class = shape.attribute("label").or(group.attribute("label"));
            let mut label = set.label(geometry(shape).map_err(at)?, class, line);
            if let Some(task) = task {
                label.frame =
                    frame_number(number(shape, "frame").unwrap_or(f64::NAN), task.first_frame).map_err(at)?;
                label.track = Some(index);
            }
            if shape.attribute("outside") == Some("1") {
                label.presence = Presence::Exit;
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
        "polygon" => Geometry::of_polygon(point_numbers(shape).as_chunks().0)?,
        "polyline" => Geometry::Other("a line"),
        "points" | "skeleton" => Geometry::Other("a set of points"),
        _ => Geometry::Other("a shape of an unknown type"),
    };
    upright.rotated(shape.attribute("rotation").map_or(0.0, |degrees| degrees.parse().unwrap_or(f64::NAN)))
}
