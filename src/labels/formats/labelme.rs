//! LabelMe's JSON, a file an image.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{check_depth, items, number, read};
use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, Parsed, at_line};

const LABELME: &str = "LabelMe";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(borrow)]
    shapes: Vec<&'a RawValue>,
    image_path: Option<String>,
    image_data: Option<IgnoredAny>,
    #[serde(default)]
    image_width: Value,
    #[serde(default)]
    image_height: Value,
}

#[derive(Deserialize)]
struct Drawn {
    label: Option<String>,
    points: Vec<[f64; 2]>,
    shape_type: Option<String>,
    #[serde(default)]
    score: Value,
}

/// Reads one image's shapes. Without a `name`, the image has the one that the file gives it.
pub fn parse(set: &mut LabelSet, text: &str, name: Option<&str>) -> Result<()> {
    check_depth(text)?;
    let Document { shapes, image_path, image_data, image_width, image_height } = read(LABELME, text, 1)?;
    if image_data.is_some() {
        set.embedding_source.get_or_insert(set.sources.len() - 1);
    }
    let stated_name = image_path.as_deref().and_then(|path| crate::labels::index::parts(path).next_back());
    set.start_only_image(name, stated_name, [&image_width, &image_height].map(number))?;
    for shape in items(LABELME, text, shapes) {
        let (line, Drawn { label, points, shape_type, score }) = shape?;
        let geometry = geometry(shape_type.as_deref().unwrap_or("polygon"), &points);
        let mut label = set.label(geometry.map_err(|cause| at_line(line, cause))?, label, line);
        label.score = number(&score).unwrap_or(f64::NAN);
        set.add(label)?;
    }
    Ok(())
}

fn geometry(kind: &str, points: &[[f64; 2]]) -> Parsed<Geometry> {
    match (kind, points) {
        // A rectangle is dragged from any corner. A mask's points are its first and last pixel.
        ("rectangle" | "mask", &[[x0, y0], [x1, y1]]) => {
            let past = f64::from(kind == "mask");
            Geometry::of_corners([x0.min(x1), y0.min(y1), x0.max(x1) + past, y0.max(y1) + past])
        }
        ("circle", &[[x, y], [rim_x, rim_y]]) => {
            let radius = (rim_x - x).hypot(rim_y - y);
            Geometry::of_corners([x - radius, y - radius, x + radius, y + radius]).map(Geometry::into_ellipse)
        }
        ("polygon" | "rectangle" | "rotation" | "oriented_rectangle", _) => Geometry::of_polygon(points),
        ("point" | "points", _) => Ok(Geometry::Other("a point")),
        ("line" | "linestrip", _) => Ok(Geometry::Other("a line")),
        _ => Ok(Geometry::Other("a shape of an unknown type")),
    }
}
