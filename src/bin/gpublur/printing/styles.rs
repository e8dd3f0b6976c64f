//! The forms in which `reduce` prints: a table, a line, CSV, JSON or bare numbers.

use anyhow::Result;
use clap::ValueEnum;
use gpublur::{Depth, Statistics};
use serde_json::{Value, json};

use super::console::printable;
use super::figures::Figures;
use crate::arguments::statistic::Statistic;
use crate::arguments::values::{self, DepthName};

const STATISTICS: [Statistic; 5] =
    [Statistic::Min, Statistic::Max, Statistic::Sum, Statistic::Mean, Statistic::Stddev];
const CSV_HEADER: &str =
    "path,width,height,count,sharpness,channel,min,max,sum,mean,stddev,non_finite,frame,focus";

const CLASS_COLUMNS: [&str; 8] =
    ["class", "area", "center_x", "center_y", "box_x", "box_y", "box_width", "box_height"];

/// Returns the cells of those columns, if it is a class's entry. A class that is pooled lies in no one place.
fn class_cells(figures: &Figures) -> Option<Vec<Value>> {
    let class = figures.statistics.class?;
    let mut cells = vec![json!(class.value), json!(class.area)];
    if figures.images.is_none() {
        cells.extend(class.center.map(|at| json!(at)));
        cells.extend(class.bounds.map(|at| json!(at)));
    }
    cells.resize(CLASS_COLUMNS.len(), Value::Null);
    Some(cells)
}

/// Returns a number with no exponent and no needless `.0`, which `bc` and the shell's own arithmetic would refuse.
fn plain(number: &Value) -> Option<String> {
    if number.is_f64() {
        number.as_f64().map(|real| real.to_string())
    } else {
        number.as_number().map(ToString::to_string)
    }
}

fn rounded(number: Value) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        Some(real) if real != 0.0 && !(1e-2..1e9).contains(&real.abs()) => format!("{real:.3e}"),
        Some(real) => format!("{real:.3}"),
        None => plain(&number).unwrap_or("-".into()),
    }
}

pub fn numbers(figures: &Figures, wanted: &[Statistic]) -> String {
    let numbers = wanted.iter().flat_map(|&statistic| {
        let count = if statistic.is_of_image() { 1 } else { usize::MAX };
        figures.statistics.channels.iter().take(count).map(move |channel| figures.number(channel, statistic))
    });
    numbers.map(|number| plain(&number).unwrap_or("null".into())).collect::<Vec<_>>().join(" ") + "\n"
}

pub fn json(path: &str, figures: &Figures, histogram: bool) -> String {
    let channels = figures.statistics.channels.iter().map(|channel| {
        let mut object = json!({ "name": channel.name });
        for statistic in STATISTICS {
            object[statistic.to_string()] = figures.number(channel, statistic);
        }
        object["non_finite"] = json!(channel.non_finite);
        if histogram {
            object["histogram"] = json!(channel.histogram);
        }
        if let Some(range) = channel.histogram_range.filter(|_| histogram) {
            object["histogram_range"] = json!(range);
        }
        object
    });
    let Statistics { count, sharpness, focus, frame, .. } = figures.statistics;
    let [width, height] = [0, 1].map(|axis| figures.size.map(|size| size[axis]));
    let depth = DepthName::value_variants().iter().find(|&&name| Some(Depth::from(name)) == figures.depth);
    let mut object = json!({
        "path": path, "width": width, "height": height, "count": count, "sharpness": sharpness,
        "channels": channels.collect::<Vec<_>>(), "depth": figures.statistics.integers.map(String::from).or(depth.map(values::name)), "focus": focus,
    });
    if let Some(frame) = frame {
        object["frame"] = json!(frame);
    }
    if let Some(images) = figures.images {
        object["images"] = json!(images);
    }
    if let Some(class) = figures.statistics.class {
        let place = Some(class).filter(|_| figures.images.is_none());
        object["class"] = json!(class.value);
        object["area"] = json!(class.area);
        object["center"] = json!(place.map(|class| class.center));
        object["bounds"] = json!(place.map(|class| class.bounds));
    }
    format!("{object}\n")
}

/// Returns a JSON line with only these statistics, each in the place that it has in a full line.
pub fn chosen_json(path: &str, figures: &Figures, wanted: &[Statistic]) -> String {
    let mut object = json!({ "path": path });
    if let Some(frame) = figures.statistics.frame {
        object["frame"] = json!(frame);
    }
    let mut channels = Vec::new();
    for channel in &figures.statistics.channels {
        let mut of_channel = json!({ "name": channel.name });
        for &statistic in wanted {
            let owner = if statistic.is_of_image() { &mut object } else { &mut of_channel };
            owner[statistic.to_string()] = figures.number(channel, statistic);
        }
        channels.push(of_channel);
    }
    object["channels"] = json!(channels);
    format!("{object}\n")
}

/// Returns the header of the CSV that has only these statistics, or with none all the usual ones.
pub fn csv_header(wanted: &[Statistic], per_class: bool) -> String {
    let mut columns: Vec<String> = Vec::new();
    if wanted.is_empty() {
        columns.push(CSV_HEADER.into());
        if per_class {
            columns.extend(CLASS_COLUMNS.map(String::from));
        }
    } else {
        columns.push("path,frame,channel".into());
        columns.extend(wanted.iter().map(Statistic::to_string));
    }
    columns.join(",") + "\n"
}

/// Returns a row for each channel, with the columns of [`csv_header`].
pub fn csv(path: &str, figures: &Figures, wanted: &[Statistic]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let Statistics { count, sharpness, focus, frame, .. } = figures.statistics;
    let [width, height] = [0, 1].map(|axis| figures.size.map(|size| size[axis]));
    let cell = |number: Value| plain(&number).unwrap_or_default();
    for channel in &figures.statistics.channels {
        let mut row = vec![inert_path(path)];
        if wanted.is_empty() {
            row.extend([json!(width), json!(height), json!(count), json!(sharpness)].map(cell));
            row.push(channel.name.into());
            row.extend(STATISTICS.map(|statistic| cell(figures.number(channel, statistic))));
            row.extend([json!(channel.non_finite), json!(frame), json!(focus)].map(cell));
            row.extend(class_cells(figures).into_iter().flatten().map(cell));
        } else {
            row.push(cell(json!(frame)));
            row.push(channel.name.into());
            row.extend(wanted.iter().map(|&statistic| cell(figures.number(channel, statistic))));
        }
        writer.write_record(row)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn title(path: &str, figures: &Figures) -> String {
    printable(path) + &figures.statistics.frame.map(|frame| format!(", frame {frame}")).unwrap_or_default()
}

/// Returns one line for an image, with each statistic averaged over the colour channels.
pub fn line(path: &str, figures: &Figures, with_header: bool) -> String {
    const COLUMNS: [Statistic; 6] = [
        Statistic::Min,
        Statistic::Max,
        Statistic::Mean,
        Statistic::Stddev,
        Statistic::Sharpness,
        Statistic::Focus,
    ];
    let row = |size: &str, cells: [String; 6], name: &str| {
        format!("{size:>11}{}  {name}\n", cells.map(|cell| format!("{cell:>10}")).concat())
    };
    let mut text = String::new();
    if with_header {
        text += &row("size", COLUMNS.map(|column| column.to_string()), "path");
    }
    let Statistics { width, height, .. } = figures.statistics;
    let cells = COLUMNS.map(|column| rounded(json!(figures.average(column))));
    text + &row(&format!("{width}×{height}"), cells, &title(path, figures))
}

/// Returns one line for a class, with each statistic averaged over the colour channels.
pub fn class_line(path: &str, figures: &Figures, with_header: bool) -> String {
    const COLUMNS: [Statistic; 4] = [Statistic::Min, Statistic::Max, Statistic::Mean, Statistic::Stddev];
    let row = |cells: Vec<String>, name: &str| {
        cells.iter().map(|cell| format!(" {cell:>10}")).collect::<String>() + &format!("  {name}\n")
    };
    let mut text = String::new();
    if with_header {
        let names =
            CLASS_COLUMNS.map(String::from).into_iter().chain(COLUMNS.map(|column| column.to_string()));
        text += &row(names.collect(), "path");
    }
    let numbers = class_cells(figures)
        .into_iter()
        .flatten()
        .chain(COLUMNS.map(|column| json!(figures.average(column))));
    text + &row(numbers.map(rounded).collect(), &title(path, figures))
}

pub fn table(path: &str, figures: &Figures, histogram: bool) -> String {
    let statistics @ Statistics { count, sharpness, focus, .. } = &figures.statistics;
    let mut facts: Vec<String> = figures.images.iter().map(|images| format!("{images} images")).collect();
    facts.extend(figures.size.map(|[width, height]| format!("{width}×{height}")));
    facts.extend(figures.depth.map(|depth| statistics.integers.map_or(depth.to_string(), String::from)));
    facts.push(format!("{count} pixels counted"));
    if figures.images.is_none() {
        facts.push(sharpness.map_or("sharpness -".into(), |sharpness| format!("sharpness {sharpness:.4}")));
        facts.push(focus.map_or("focus -".into(), |focus| format!("focus {focus:.3}")));
    }
    facts.extend(statistics.class.map(|class| format!("class {}", class.value)));
    let mut text = format!("{}: {}\n", title(path, figures), facts.join(", "));
    let mut header = vec!["channel".to_owned()];
    header.extend(STATISTICS.map(|statistic| statistic.to_string()));
    if statistics.channels.iter().any(|channel| channel.non_finite > 0) {
        header.push("non-finite".into());
    }
    let columns = header.len();
    let mut rows = vec![header];
    for channel in &statistics.channels {
        let mut row = vec![channel.name.to_owned()];
        row.extend(STATISTICS.map(|statistic| rounded(figures.number(channel, statistic))));
        row.push(channel.non_finite.to_string());
        rows.push(row);
    }
    let widths: Vec<usize> =
        (0..columns).map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0) + 2).collect();
    for row in &rows {
        for (cell, &width) in row.iter().zip(&widths) {
            text += &format!("{cell:>width$}");
        }
        text.push('\n');
    }
    for channel in statistics.channels.iter().filter(|_| histogram) {
        let bars = bar_chart(channel.histogram.as_deref().unwrap_or_default());
        let range = channel.histogram_range.map(|range| range.map(|end| rounded(json!(end))).join(" to "));
        text += format!("{:>9}  {bars} {}", channel.name, range.unwrap_or_default()).trim_end();
        text.push('\n');
    }
    text
}

fn bar_chart(bins: &[u64]) -> String {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let counts: Vec<u64> = bins.chunks(4).map(|bins| bins.iter().sum()).collect();
    let tallest = counts.iter().copied().max().unwrap_or(0).max(1);
    let bars: String = counts.iter().map(|count| BARS[(count * 8).div_ceil(tallest) as usize]).collect();
    format!("|{bars}|")
}

/// Returns a path that a spreadsheet will not run as a formula.
pub fn inert_path(path: &str) -> String {
    if is_formula(path) { format!("./{path}") } else { path.to_owned() }
}

pub fn is_formula(cell: &str) -> bool {
    cell != "-" && (cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']))
}
