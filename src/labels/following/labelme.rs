//! LabelMe's JSON.

use std::f64::consts::TAU;

use super::follower::Follower;
use super::json_edits::{Object, list_of, list_of_pixels};
use super::motion::{Motion, Point};
use crate::error::Result;
use crate::labels::formats::json::check_depth;

const CIRCLE_CORNERS: u32 = 48;

pub fn rewritten(follower: &Follower, text: &str) -> Result<Option<String>> {
    check_depth(text)?;
    let mut document = Object::new(text, text)?;
    let path = document.text("imagePath");
    let Some(change) = follower.own_change(path.as_deref()).map_err(|cause| document.blame(cause))? else {
        return Ok(None);
    };
    if let Some(renamed) = path.and_then(|path| change.renamed(&path)) {
        document.set_text("imagePath", &renamed);
    }
    let size = ["imageWidth", "imageHeight"].map(|side| document.number(side));
    if let Some(motion) = follower.motion(change, size).map_err(|cause| document.blame(cause))? {
        document.set("imageWidth", motion.size[0].to_string());
        document.set("imageHeight", motion.size[1].to_string());
        // LabelMe would show the shapes on this copy of the old picture.
        document.set("imageData", "null".into());
        document.edit_each("shapes", &|shape| {
            let Some(points) = moved(shape, &motion)? else {
                follower.count_dropped();
                return Ok(false);
            };
            shape.set("points", list_of(points.iter().map(|point| list_of_pixels(point))));
            Ok(true)
        })?;
    }
    Ok(document.finish())
}

fn moved(shape: &mut Object, motion: &Motion) -> Result<Option<Vec<Point>>> {
    let points: Vec<Point> =
        shape.get("points")?.ok_or_else(|| shape.blame("this shape has no \"points\""))?;
    let kind = shape.text("shape_type").unwrap_or("polygon".into());
    Ok(match (&*kind, &points[..]) {
        ("rectangle", &[[x0, y0], [x1, y1]]) => {
            motion.sides([x0, y0, x1, y1]).map(|sides| sides.as_chunks().0.to_vec())
        }
        ("circle", &[centre, rim]) => {
            let radius = (rim[0] - centre[0]).hypot(rim[1] - centre[1]);
            let corner = |index| {
                let (sin, cos) = (TAU * f64::from(index) / f64::from(CIRCLE_CORNERS)).sin_cos();
                [centre[0] + radius * cos, centre[1] + radius * sin]
            };
            let corners: Vec<Point> = (0..CIRCLE_CORNERS).map(corner).collect();
            if motion.is_uniform() && !motion.cuts(&corners) {
                return Ok(Some(vec![motion.point(centre), motion.point(rim)]));
            }
            shape.set_text("shape_type", "polygon");
            motion.polygon(&corners)
        }
        ("polygon", _) => motion.polygon(&points),
        ("rectangle" | "rotation" | "oriented_rectangle", _) => motion.polygon_of_same_length(&points),
        ("line" | "linestrip", _) => motion.line(&points),
        ("point" | "points", _) => {
            let shown: Vec<Point> = points.iter().filter_map(|&point| motion.shown_point(point)).collect();
            (!shown.is_empty()).then_some(shown)
        }
        _ => {
            return Err(shape
                .blame(format_args!("a shape of the type '{kind:.40}' cannot be moved; make it a polygon")));
        }
    })
}
