//! Pascal VOC's XML.

use roxmltree::Node;

use super::follower::Follower;
use super::motion::{Motion, TurnedBox, pixels, whole_sides};
use crate::labels::formats::voc::{child, geometry, is_named, number, rotation, text};
use crate::labels::label::Geometry;
use crate::xml::{Edited, Edits};

const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

pub fn edit<'a>(follower: &Follower, root: Node<'a, 'a>, edits: &mut Edits) -> Edited<'a> {
    let Some(change) = follower.own_change(text(root, "filename")).map_err(|cause| (root, cause))? else {
        return Ok(());
    };
    for name in ["filename", "path"] {
        if let Some(renamed) = text(root, name).and_then(|path| change.renamed(path)) {
            set(edits, root, name, &renamed);
        }
    }
    let size = child(root, "size").unwrap_or(root);
    let stated = ["width", "height"].map(|side| number(size, side));
    let Some(motion) = follower.motion(change, stated).map_err(|cause| (size, cause))? else { return Ok(()) };
    set(edits, size, "width", &pixels(motion.size[0]));
    set(edits, size, "height", &pixels(motion.size[1]));
    edit_objects(follower, root, &motion, edits)
}

fn set(edits: &mut Edits, parent: Node, name: &str, value: &str) {
    if let Some(element) = child(parent, name) {
        edits.set_text(element, value);
    }
}

fn edit_objects<'a>(
    follower: &Follower,
    parent: Node<'a, 'a>,
    motion: &Motion,
    edits: &mut Edits,
) -> Edited<'a> {
    for node in parent.children().filter(Node::is_element) {
        if is_named(node, "object") || is_named(node, "part") {
            let geometry = geometry(node).map_err(|cause| (node, cause))?;
            if move_object(node, &geometry, motion, edits).is_none() {
                follower.count_dropped();
                edits.remove(node);
                continue;
            }
        }
        edit_objects(follower, node, motion, edits)?;
    }
    Ok(())
}

/// Moves an object's box. Returns `None`, having changed nothing, if nothing of it is left.
fn move_object(object: Node, geometry: &Geometry, motion: &Motion, edits: &mut Edits) -> Option<()> {
    let known = |node, name| number(node, name).expect("its geometry has been read");
    if let Some(turned) = child(object, "robndbox") {
        let [x, y, width, height, radians] = ["cx", "cy", "w", "h", "angle"].map(|name| known(turned, name));
        let moved = motion.turned_box(TurnedBox { centre: [x, y], size: [width, height], radians })?;
        for (name, value) in ["cx", "cy", "w", "h"].iter().zip([moved.centre, moved.size].concat()) {
            set(edits, turned, name, &pixels(value));
        }
        set(edits, turned, "angle", &format!("{:.6}", moved.radians));
        return Some(());
    }
    let corners = child(object, "bndbox").expect("its geometry has been read");
    let old = SIDES.map(|name| known(corners, name));
    if matches!(geometry, Geometry::Polygon(_))
        && let Some(angle) = rotation(object)
    {
        let moved = motion.turned_box(TurnedBox::of_sides(old, known(angle, "value").to_radians()))?;
        set(edits, angle, "value", &pixels(moved.radians.to_degrees()));
        set_sides(edits, corners, moved.sides());
        return Some(());
    }
    let mut sides = motion.sides(old)?;
    // Loaders read whole numbers with `int`, and those that count from 1 fail on a 0.
    if old.iter().all(|side| side.fract() == 0.0) {
        sides = whole_sides(sides, motion.size);
        let may_count_from_one = old[0].min(old[1]) >= 1.0;
        if may_count_from_one {
            for axis in 0..2 {
                sides[axis] = sides[axis].max(1.0);
                sides[axis + 2] = sides[axis + 2].max(2.0_f64.min(motion.size[axis]));
            }
        }
    }
    set_sides(edits, corners, sides);
    // The action task marks each person with a point.
    if let Some(point) = child(object, "point")
        && let [Some(x), Some(y)] = ["x", "y"].map(|name| number(point, name))
    {
        let [x, y] = motion.point([x, y]);
        set(edits, point, "x", &pixels(x.max(sides[0]).min(sides[2]).round()));
        set(edits, point, "y", &pixels(y.max(sides[1]).min(sides[3]).round()));
    }
    Some(())
}

fn set_sides(edits: &mut Edits, corners: Node, sides: [f64; 4]) {
    for (name, side) in SIDES.iter().zip(sides) {
        set(edits, corners, name, &pixels(side));
    }
}
