//! Runs a model over a picture of any size, in overlapping tiles.

use rayon::prelude::*;

use super::found::Found;
use super::model::{Kind, LARGEST_STRIDE, Model};
use crate::error::Result;
use crate::image::Image;
use crate::image::window::Window;

/// Anything up to this size lies whole in some tile. The next level, at a quarter, sees what is larger.
const OVERLAP: usize = 96;
/// A box that comes this near a tile's inner side may have been cut by it.
const CUT_MARGIN: f32 = 3.0;

struct Tile {
    level: usize,
    window: Window,
}

/// Returns the windows that cover a picture of this size.
fn windows(picture: [usize; 2], tile: [usize; 2]) -> Vec<Window> {
    let [lefts, tops] = [0, 1].map(|axis| {
        let spare = picture[axis].saturating_sub(tile[axis]);
        let steps = spare.div_ceil(tile[axis] - OVERLAP.min(tile[axis] / 2));
        (0..=steps).map(|step| spare * step / steps.max(1)).collect::<Vec<_>>()
    });
    let starts = tops.iter().flat_map(|&top| lefts.iter().map(move |&left| [left, top]));
    starts
        .map(|start| Window { start, end: [0, 1].map(|axis| picture[axis].min(start[axis] + tile[axis])) })
        .collect()
}

/// Returns what the model finds in each level, in that level's own pixels.
pub fn search(model: &Model, levels: &[Image], min_score: f32) -> Result<Vec<Vec<Found>>> {
    let mut tiles = Vec::new();
    for (level, image) in levels.iter().enumerate() {
        for window in windows([image.width(), image.height()], model.size) {
            tiles.push(Tile { level, window });
        }
    }
    let each = tiles.par_iter().map_init(Vec::new, |planes, tile| {
        in_tile(model, &levels[tile.level], tile.window, planes, min_score)
    });
    let mut found = vec![Vec::new(); levels.len()];
    for (tile, own) in tiles.iter().zip(each.collect::<Result<Vec<_>>>()?) {
        found[tile.level].extend(own);
    }
    Ok(found)
}

fn in_tile(
    model: &Model,
    image: &Image,
    window: Window,
    planes: &mut Vec<f32>,
    min_score: f32,
) -> Result<Vec<Found>> {
    let size = if model.is_dynamic {
        window.size().map(|side| side.next_multiple_of(LARGEST_STRIDE))
    } else {
        model.size
    };
    // YuNet's own code puts the picture in the top left corner, and Ultralytics' centres it.
    let corner =
        [0, 1].map(|axis| if model.kind == Kind::YuNet { 0 } else { (size[axis] - window.size()[axis]) / 2 });
    let (order, factor) = model.coding();
    planes.clear();
    planes.resize(3 * size[0] * size[1], f32::from(model.padding()) * factor);
    let count = image.channels().count();
    for (plane, channel) in planes.chunks_mut(size[0] * size[1]).zip(order) {
        for (row, y) in plane.chunks_mut(size[0]).skip(corner[1]).zip(window.start[1]..window.end[1]) {
            let pixels =
                image.row::<u8>(y)[window.start[0] * count..window.end[0] * count].chunks_exact(count);
            for (sample, pixel) in row[corner[0]..].iter_mut().zip(pixels) {
                *sample = f32::from(pixel[channel.min(count - 1)]) * factor;
            }
        }
    }

    let mut found = model.run(planes, size, min_score)?;
    for own in &mut found {
        own.sides = [0, 1, 2, 3]
            .map(|side| own.sides[side] + window.start[side % 2] as f32 - corner[side % 2] as f32);
    }
    let whole = [image.width(), image.height()];
    let is_cut = |own: &Found, axis: usize| {
        window.start[axis] > 0 && own.sides[axis] < window.start[axis] as f32 + CUT_MARGIN
            || window.end[axis] < whole[axis] && own.sides[axis + 2] > window.end[axis] as f32 - CUT_MARGIN
    };
    found.retain(|own| !is_cut(own, 0) && !is_cut(own, 1));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anything_as_small_as_the_overlap_lies_whole_in_a_tile() {
        for width in [100, 640, 641, 1184, 1185, 4000] {
            let tiles = windows([width, 50], [640; 2]);
            for left in 0..=width - OVERLAP {
                assert!(
                    tiles.iter().any(|tile| tile.start[0] <= left && left + OVERLAP <= tile.end[0]),
                    "{width} {left}"
                );
            }
        }
    }
}
