//! COCO's data sets, and those lists of results that name their pictures.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::Value;

use super::follower::Follower;
use super::json_edits::{Object, edited_list, list_of, list_of_pixels};
use super::motion::{Motion, Point, area, pixels};
use crate::error::Result;
use crate::labels::formats::coco::{ROTATED, Segmentation, is_rotated, key};
use crate::labels::formats::json::check_depth;
use crate::labels::label::bounds_of;
use crate::labels::runs::{self, Runs};

/// What is left of a shape.
struct Remains {
    /// Its new bounds, where those of its old box could be too wide.
    sides: Option<[f64; 4]>,
    /// The share of its area that was not cut off.
    share: f64,
    /// Its new area, where that is known exactly.
    area: Option<f64>,
}

pub fn rewritten(follower: &Follower, text: &str) -> Result<Option<String>> {
    check_depth(text)?;
    if text.trim_start().starts_with('[') {
        return edited_list(text, text, &|result| {
            let Some(field) =
                ["file_name", "image_id"].into_iter().find(|field| result.text(field).is_some())
            else {
                return Err(result.blame("this result has no \"file_name\", so its picture is not known"));
            };
            match picture(follower, result, field, [None; 2])? {
                Some(motion) => annotation(follower, result, &motion),
                None => Ok(true),
            }
        });
    }
    let mut set = Object::new(text, text)?;
    let id_of = |object: &Object, field| object.get::<Value>(field).map(|id| key(&id.unwrap_or_default()));
    let motions = Mutex::new(HashMap::new());
    set.edit_each("images", &|image| {
        // LVIS has only the address.
        let field = if image.raw("file_name").is_some() { "file_name" } else { "coco_url" };
        let motion = picture(follower, image, field, ["width", "height"].map(|side| image.number(side)))?;
        if let Some(motion) = &motion {
            image.set("width", pixels(motion.size[0]));
            image.set("height", pixels(motion.size[1]));
        }
        let id = id_of(image, "id")?;
        let earlier = motions.lock().unwrap().insert(id.clone(), motion);
        if earlier.is_some() {
            return Err(image.blame(format_args!("two images have the id {id}")));
        }
        Ok(true)
    })?;
    let motions = motions.into_inner().unwrap();
    set.edit_each("annotations", &|own| match motions.get(&id_of(own, "image_id")?) {
        Some(Some(motion)) => annotation(follower, own, motion),
        None if motions.is_empty() => Err(own.blame("no \"images\" say which picture this is for")),
        _ => Ok(true),
    })?;
    Ok(set.finish())
}

/// Renames the picture in this field, and returns how its shapes move.
fn picture(
    follower: &Follower,
    object: &mut Object,
    field: &str,
    size: [Option<f64>; 2],
) -> Result<Option<Motion>> {
    let name = object.text(field).ok_or_else(|| object.blame("this image has no \"file_name\""))?;
    let Some(change) = follower.changes.of(&name).map_err(|cause| object.blame(cause))? else {
        return Ok(None);
    };
    if field != "coco_url"
        && let Some(renamed) = change.renamed(&name)
    {
        object.set_text(field, &renamed);
    }
    follower.motion(change, size).map_err(|cause| object.blame(cause))
}

/// Moves an annotation's shapes, and returns whether anything of them is left.
fn annotation(follower: &Follower, own: &mut Object, motion: &Motion) -> Result<bool> {
    // A panoptic annotation holds a picture's segments.
    own.edit_each("segments_info", &|segment| annotation(follower, segment, motion))?;
    let is_left = moved(own, motion)?;
    if !is_left {
        follower.count_dropped();
    }
    Ok(is_left)
}

fn moved(own: &mut Object, motion: &Motion) -> Result<bool> {
    if own.raw("attributes").is_some_and(is_rotated) {
        return Err(own.blame(ROTATED));
    }
    let mut remains = Remains { sides: None, share: 1.0, area: None };
    match own.numbers("bbox")?[..] {
        [] => {}
        [x, y, width, height] => {
            let Some(sides) = motion.sides([x, y, x + width, y + height]) else { return Ok(false) };
            let new_area = (sides[2] - sides[0]) * (sides[3] - sides[1]);
            remains.share = (new_area / (width * height * motion.area_scale()).abs()).min(1.0);
            remains.sides = Some(sides);
        }
        _ => return Err(own.blame("a \"bbox\" has four numbers")),
    }
    let segmentation = own.raw("segmentation").map(|text| Segmentation::read(text, Some(motion.source)));
    let is_left = match segmentation.transpose().map_err(|cause| own.blame(cause))? {
        Some(Segmentation::Polygons(polygons)) => move_polygons(own, &polygons, motion, &mut remains),
        Some(Segmentation::Runs { runs, is_packed, .. }) => {
            move_runs(own, &runs, is_packed, motion, &mut remains)?
        }
        None => true,
    };
    if let Some([left, top, right, bottom]) = remains.sides {
        own.set("bbox", list_of_pixels(&[left, top, right - left, bottom - top]));
    }
    let estimated_area = own.number("area").map(|area| area * motion.area_scale() * remains.share);
    if let Some(area) = remains.area.or(estimated_area) {
        own.set("area", pixels(area));
    }
    move_keypoints(own, motion)?;
    Ok(is_left)
}

fn move_polygons(own: &mut Object, polygons: &[Vec<Point>], motion: &Motion, remains: &mut Remains) -> bool {
    if polygons.is_empty() {
        return true;
    }
    let moved: Vec<Vec<Point>> = polygons.iter().filter_map(|corners| motion.polygon(corners)).collect();
    if polygons.iter().any(|corners| motion.cuts(corners)) {
        let total = |polygons: &[Vec<Point>]| polygons.iter().map(|corners| area(corners)).sum::<f64>();
        remains.share = (total(&moved) / (total(polygons) * motion.area_scale())).min(1.0);
        remains.sides = bounds_of(&moved.concat());
    }
    own.set("segmentation", list_of(moved.iter().map(|corners| list_of_pixels(corners.as_flattened()))));
    !moved.is_empty()
}

fn move_runs(
    own: &mut Object,
    runs: &Runs,
    is_packed: bool,
    motion: &Motion,
    remains: &mut Remains,
) -> Result<bool> {
    let Some(moved) = motion.runs(runs) else { return Ok(false) };
    let [width, height] = motion.size;
    let counts = moved.counts([0, 0, width as u32, height as u32]);
    let mut segmentation = own.object("segmentation")?.expect("it has been read");
    segmentation.set("size", list_of_pixels(&[height, width]));
    if is_packed {
        segmentation.set_text("counts", &runs::packed(&counts));
    } else {
        segmentation.set("counts", list_of(counts.iter().map(u64::to_string)));
    }
    if let Some(text) = segmentation.finish() {
        own.set("segmentation", text);
    }
    remains.sides = moved.bounds().map(|sides| sides.map(f64::from));
    remains.area = Some(moved.area() as f64);
    Ok(true)
}

/// A key point that is cut off becomes one that is not labelled.
fn move_keypoints(own: &mut Object, motion: &Motion) -> Result<()> {
    let mut numbers = own.numbers("keypoints")?;
    let (points, []) = numbers.as_chunks_mut::<3>() else {
        return Err(own.blame("each key point has three numbers"));
    };
    if points.is_empty() {
        return Ok(());
    }
    for point in points.iter_mut().filter(|point| **point != [0.0; 3]) {
        *point = motion.shown_point([point[0], point[1]]).map_or([0.0; 3], |[x, y]| [x, y, point[2]]);
    }
    own.set("num_keypoints", points.iter().filter(|point| point[2] > 0.0).count().to_string());
    let triples = points.iter().map(|&[x, y, seen]| format!("{},{},{seen}", pixels(x), pixels(y)));
    own.set("keypoints", list_of(triples));
    Ok(())
}
