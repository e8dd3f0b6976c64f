//! What ImageJ, OME and tifffile say of a stack in a page's description, and how that is kept true.

use std::collections::HashSet;

use roxmltree::Node;
use serde_json::{Map, Value};

use crate::image::Shape;
use crate::image::metadata::raster::{Series, Stack};
use crate::image::transform::Transform;
use crate::xml;

const UNCLEAR: &str = "its description does not say which of its axes is z";
const UNTRUE: &str = "its description does not fit its pages";
/// The keys of ImageJ's description that hold its scale, and those that hold its axes.
const IMAGEJ_SCALE: [&str; 3] = ["ImageJ", "unit", "yunit"];
const IMAGEJ_AXES: [&str; 11] = [
    "images",
    "channels",
    "slices",
    "frames",
    "hyperstack",
    "mode",
    "zunit",
    "tunit",
    "spacing",
    "finterval",
    "loop",
];

enum Dialect {
    ImageJ,
    Ome,
    Tifffile(Map<String, Value>),
}

/// The axes along which pages follow each other, the slowest first, each with its letter and its length.
type Axes = Vec<(char, usize)>;

fn dialect(description: &str) -> Option<Dialect> {
    if description.starts_with("ImageJ=") {
        Some(Dialect::ImageJ)
    } else if description.trim_end().ends_with("OME>") {
        Some(Dialect::Ome)
    } else {
        let fields: Map<String, Value> = serde_json::from_str(description).ok()?;
        fields.get("shape").is_some_and(Value::is_array).then_some(Dialect::Tifffile(fields))
    }
}

pub fn is_of_stack(description: &str) -> bool {
    dialect(description).is_some()
}

fn imagej_count(description: &str, key: &str) -> usize {
    let value = description.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    value.and_then(|value| value.trim().parse().ok()).unwrap_or(1).max(1)
}

/// ImageJ gives a very large stack one page only, and counts its slices here.
pub fn imagej_slices(description: &str) -> usize {
    if description.starts_with("ImageJ=") { imagej_count(description, "images") } else { 1 }
}

/// Returns the stack that a page of this shape describes, in a file of so many pages.
pub fn read(description: String, shape: Shape, pages: usize) -> Option<Stack> {
    let axes = match dialect(&description)? {
        Dialect::ImageJ => {
            let keys = [('T', "frames"), ('Z', "slices"), ('C', "channels")];
            Some(vec![keys.map(|(letter, key)| (letter, imagej_count(&description, key))).into()])
        }
        Dialect::Ome => ome_axes(&description),
        Dialect::Tifffile(fields) => tifffile_axes(&fields, shape).map(|axes| vec![axes]),
    };
    let series = axes.ok_or(UNTRUE).and_then(|axes| series(axes, pages));
    Some(Stack { description, shape, pages, series })
}

fn series(mut all: Vec<Axes>, pages: usize) -> Result<Vec<Series>, &'static str> {
    let count =
        |axes: &[(char, usize)]| axes.iter().fold(1_usize, |count, axis| count.saturating_mul(axis.1));
    for axes in &mut all {
        axes.retain(|&(_, len)| len > 1);
    }
    // Pages that were added one at a time each describe only themselves.
    if matches!(&all[..], [axes] if axes.is_empty()) {
        return Ok(vec![Series { depth: pages, stride: 1, repeats: 1 }]);
    }
    if all.iter().map(|axes| count(axes)).fold(0, usize::saturating_add) != pages {
        return Err(UNTRUE);
    }
    let one = |axes: &Axes| match (axes.iter().position(|&(letter, _)| letter == 'Z'), &axes[..]) {
        (Some(z), _) => {
            Ok(Series { depth: axes[z].1, stride: count(&axes[z + 1..]), repeats: count(&axes[..z]) })
        }
        (None, [('C', _)] | [_, _, ..]) => Err(UNCLEAR),
        // With no other axis, time or an unnamed one stands for z.
        (None, _) => Ok(Series { depth: count(axes), stride: 1, repeats: 1 }),
    };
    all.iter().map(one).collect()
}

fn tifffile_sizes(fields: &Map<String, Value>) -> Option<Vec<usize>> {
    fields.get("shape")?.as_array()?.iter().map(|len| Some(len.as_u64()? as usize)).collect()
}

/// Returns the axes that come before those of a page of this shape.
fn tifffile_axes(fields: &Map<String, Value>, page: Shape) -> Option<Axes> {
    let sizes = tifffile_sizes(fields)?;
    let rows = row_axis(&sizes, page)?;
    let letters = fields.get("axes").and_then(Value::as_str).unwrap_or_default();
    let letters = letters.chars().chain(std::iter::repeat('Q'));
    // Samples in separate planes come before the rows, and are part of the page.
    Some(letters.zip(sizes).take(rows).filter(|&(letter, _)| letter != 'S').collect())
}

/// Returns the index of the axis that is the page's height.
fn row_axis(sizes: &[usize], page: Shape) -> Option<usize> {
    sizes.windows(2).rposition(|pair| pair == [page.height, page.width])
}

fn children<'a, 'text>(node: Node<'a, 'text>, name: &'static str) -> impl Iterator<Item = Node<'a, 'text>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

/// Returns each position's axes, if its planes lie in this file in their stated order.
fn ome_axes(description: &str) -> Option<Vec<Axes>> {
    let document = xml::parse(description).ok()?;
    let number = |node: Node, name: &str| node.attribute(name)?.parse::<usize>().ok();
    let mut all = Vec::new();
    let mut first_page = 0_usize;
    for pixels in children(document.root_element(), "Image").flat_map(|image| children(image, "Pixels")) {
        let samples = children(pixels, "Channel").find_map(|channel| number(channel, "SamplesPerPixel"));
        let len = |letter: char| {
            // The size along C counts samples, of which one page may hold several.
            let on_one_page = if letter == 'C' { samples.unwrap_or(1) } else { 1 };
            number(pixels, &format!("Size{letter}"))?.checked_div(on_one_page)
        };
        let order = pixels.attribute("DimensionOrder")?.strip_prefix("XY")?.chars().rev();
        let axes: Axes = order.map(|letter| Some((letter, len(letter)?))).collect::<Option<_>>()?;
        for planes in children(pixels, "TiffData") {
            let first = |letter: char| number(planes, &format!("First{letter}")).unwrap_or(0);
            let index = axes.iter().try_fold(0_usize, |index, &(letter, len)| {
                index.checked_mul(len)?.checked_add(first(letter))
            })?;
            if number(planes, "IFD").unwrap_or(first_page) != first_page.checked_add(index)? {
                return None;
            }
        }
        let pages = axes.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis.1))?;
        first_page = first_page.checked_add(pages)?;
        all.push(axes);
    }
    Some(all)
}

/// Returns the description for pages that now have this shape, or `None` if none of it is true. The
/// file `has_pages` if it gets all that were described. With `is_bare`, only axes and scales stay.
pub fn rewritten(
    stack: &Stack,
    shape: Shape,
    transform: Transform,
    has_pages: bool,
    is_bare: bool,
) -> Option<String> {
    let text = &stack.description;
    if has_pages && !is_bare && (shape, transform) == (stack.shape, Transform::SAME) {
        return Some(text.clone());
    }
    match dialect(text)? {
        Dialect::ImageJ => {
            let keeps = |line: &&str| {
                let key = line.split('=').next().unwrap_or_default();
                let is_other = !is_bare && !key.ends_with("origin");
                IMAGEJ_SCALE.contains(&key) || has_pages && (IMAGEJ_AXES.contains(&key) || is_other)
            };
            Some(text.lines().filter(keeps).flat_map(|line| [line, "\n"]).collect())
        }
        Dialect::Tifffile(mut fields) => {
            let mut sizes = tifffile_sizes(&fields)?;
            let rows = row_axis(&sizes, stack.shape)?;
            sizes[rows..][..2].copy_from_slice(&[shape.height, shape.width]);
            if !has_pages {
                sizes = [shape.height, shape.width, shape.channels.count()].into();
                sizes.truncate(if shape.channels.count() == 1 { 2 } else { 3 });
                fields.remove("axes");
            }
            fields.retain(|key, _| !is_bare || key == "axes");
            fields.remove("shape");
            // tifffile knows its own description by how that starts.
            let rest = Value::Object(fields).to_string();
            Some(format!("{{\"shape\": {sizes:?}{}{}", if rest == "{}" { "" } else { ", " }, &rest[1..]))
        }
        Dialect::Ome if has_pages => rewritten_ome(stack, shape, transform, is_bare),
        Dialect::Ome => None,
    }
}

/// Returns a description whose planes lie in its own file, whatever that is named, or `None` if it describes several
/// files. OME names the file of each plane, and readers would go there for the pixels.
pub fn self_contained(description: String) -> Option<String> {
    if !matches!(dialect(&description), Some(Dialect::Ome)) {
        return Some(description);
    }
    let document = xml::parse(&description).ok()?;
    let named =
        |name: &'static str| document.descendants().filter(move |node| node.tag_name().name() == name);
    let files: HashSet<_> = named("UUID").map(|file| (file.attribute("FileName"), file.text())).collect();
    if files.len() > 1 || named("BinaryOnly").chain(named("External")).next().is_some() {
        return None;
    }
    let own_id = document.root_element().attributes().filter(|attribute| attribute.name() == "UUID");
    let stale = named("UUID").map(|file| file.range()).chain(own_id.map(|attribute| attribute.range()));
    Some(xml::edited(&description, stale.map(|range| (range, String::new())).collect()))
}

/// Whether [`rewritten`] drops regions that someone drew.
pub fn loses_regions(stack: &Stack, shape: Shape, transform: Transform) -> bool {
    (shape, transform) != (stack.shape, Transform::SAME) && stack.description.contains("<ROI ")
}

fn rewritten_ome(stack: &Stack, shape: Shape, transform: Transform, is_bare: bool) -> Option<String> {
    const OF_AXES: [&str; 6] = ["OME", "Image", "Pixels", "Channel", "TiffData", "UUID"];
    // These hold pictures, or places in the old pixels.
    const STALE: [&str; 4] = ["ROI", "ROIRef", "BinData", "Thumbnail"];
    let document = xml::parse(&stack.description).ok()?;
    let mut edits = Vec::new();
    let mut pending = vec![document.root()];
    while let Some(node) = pending.pop() {
        let name = node.tag_name().name();
        let is_dropped = if is_bare { !OF_AXES.contains(&name) } else { STALE.contains(&name) };
        if node.is_comment() || node.is_element() && is_dropped {
            edits.push((node.range(), String::new()));
            continue;
        }
        for attribute in node.attributes() {
            let scaled = |axis: usize| Some(attribute.value().parse::<f64>().ok()? / transform.scale[axis]);
            // A position of another size than the first has an unknown new size, so the description is dropped.
            let resized =
                |old: usize, new: usize| (attribute.value() == old.to_string()).then_some(new as f64);
            let value = match (name, attribute.name()) {
                ("Pixels", "SizeX") if shape != stack.shape => resized(stack.shape.width, shape.width)?,
                ("Pixels", "SizeY") if shape != stack.shape => resized(stack.shape.height, shape.height)?,
                ("Pixels", "PhysicalSizeX") => scaled(0)?,
                ("Pixels", "PhysicalSizeY") => scaled(1)?,
                (_, "Name" | "Creator") if is_bare => {
                    edits.push((attribute.range(), String::new()));
                    continue;
                }
                _ => continue,
            };
            edits.push((attribute.range(), format!("{}=\"{value}\"", attribute.name())));
        }
        pending.extend(node.children());
    }
    Some(xml::edited(&stack.description, edits))
}
