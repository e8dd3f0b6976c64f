//! Prints what `reduce` found: a table, CSV, JSON lines or bare numbers.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use gpublur::{ChannelStatistics, Depth, FileOptions, Statistics};
use serde_json::{Value, json};

use super::plot;
use crate::arguments::paths::is_same_file;
use crate::arguments::step_options::{ReduceOptions, Statistic};
use crate::arguments::usage::usage;
use crate::arguments::values::{self, DepthName};

const STATISTICS: [Statistic; 5] =
    [Statistic::Min, Statistic::Max, Statistic::Sum, Statistic::Mean, Statistic::Stddev];
const CSV_HEADER: &str = "path,width,height,count,sharpness,channel,min,max,sum,mean,stddev,non_finite,frame";

pub struct Reporter<'a> {
    options: &'a ReduceOptions,
    no_clobber: bool,
    printed: usize,
    /// Results that wait until the end, because they are to be sorted.
    held: Vec<(PathBuf, Statistics)>,
}

impl<'a> Reporter<'a> {
    pub fn new(options: &'a ReduceOptions, no_clobber: bool) -> Self {
        Self { options, no_clobber, printed: 0, held: Vec::new() }
    }

    pub fn plot(&self) -> Option<&Path> {
        self.options.plot.as_deref()
    }

    pub fn add(&mut self, path: &Path, statistics: Statistics) -> Result<()> {
        if let Some(file) = self.plot() {
            if statistics.frame.is_some() {
                return Err(usage("--plot draws one image's histogram; pick one with --frame"));
            } else if is_same_file(file, path) {
                return Err(usage(format!("--plot {}: that would replace the input", file.display())));
            }
            FileOptions::new().no_clobber(self.no_clobber).save(&plot::draw(&statistics)?, file)?;
        }
        match self.options.sort {
            Some(_) => self.held.push((path.to_owned(), statistics)),
            None => self.print(path, &statistics)?,
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        let mut held = std::mem::take(&mut self.held);
        let key = |statistics: &Statistics| statistics.sharpness.unwrap_or(f64::INFINITY);
        held.sort_by(|(_, a), (_, b)| key(a).total_cmp(&key(b)));
        held.iter().try_for_each(|(path, statistics)| self.print(path, statistics))
    }

    fn print(&mut self, path: &Path, statistics: &Statistics) -> Result<()> {
        let (options, path, is_first) = (self.options, path.to_string_lossy(), self.printed == 0);
        let text = if options.json {
            format!("{}\n", as_json(&path, statistics, options.histogram))
        } else if options.csv {
            as_csv(&path, statistics, is_first)?
        } else if options.op.is_empty() {
            format!("{}{}", if is_first { "" } else { "\n" }, as_table(&path, statistics, options.histogram))
        } else {
            let numbers = options.op.iter().flat_map(|&op| {
                let count = if op == Statistic::Sharpness { 1 } else { statistics.channels.len() };
                statistics.channels[..count].iter().map(move |channel| number(channel, op, statistics))
            });
            numbers.map(|number| plain(&number).unwrap_or("null".into())).collect::<Vec<_>>().join(" ") + "\n"
        };
        self.printed += 1;
        io::stdout().write_all(text.as_bytes()).context("standard output: cannot write")
    }
}

/// Integers stay integers, and a float sample gets the digits that it has.
fn number(channel: &ChannelStatistics, statistic: Statistic, image: &Statistics) -> Value {
    let sample = |value: f64| match image.depth {
        Depth::U8 | Depth::U16 => json!(value as u64),
        _ => json!((value as f32).to_string().parse().unwrap_or(value)),
    };
    match statistic {
        Statistic::Min => json!(channel.min.map(sample)),
        Statistic::Max => json!(channel.max.map(sample)),
        Statistic::Sum => channel.exact_sum.map_or(json!(channel.sum), |sum| json!(sum)),
        Statistic::Mean => json!(channel.mean),
        Statistic::Stddev => json!(channel.stddev),
        Statistic::Sharpness => json!(image.sharpness),
    }
}

/// With no exponent and no needless `.0`, which `bc` and the shell's own arithmetic would refuse.
fn plain(number: &Value) -> Option<String> {
    if number.is_f64() {
        number.as_f64().map(|real| real.to_string())
    } else {
        number.as_u64().map(|whole| whole.to_string())
    }
}

fn as_json(path: &str, statistics: &Statistics, histogram: bool) -> Value {
    let channels = statistics.channels.iter().map(|channel| {
        let mut object = json!({ "name": channel.name });
        for statistic in STATISTICS {
            object[values::name(&statistic)] = number(channel, statistic, statistics);
        }
        object["non_finite"] = json!(channel.non_finite);
        if histogram {
            object["histogram"] = json!(channel.histogram);
        }
        object
    });
    let Statistics { width, height, count, sharpness, .. } = statistics;
    let mut object = json!({
        "path": path, "width": width, "height": height, "count": count, "sharpness": sharpness,
        "channels": channels.collect::<Vec<_>>(),
    });
    let depth = DepthName::value_variants().iter().find(|&&name| Depth::from(name) == statistics.depth);
    object["depth"] = json!(depth.map(values::name));
    if let Some(frame) = statistics.frame {
        object["frame"] = json!(frame);
    }
    object
}

fn as_csv(path: &str, statistics: &Statistics, with_header: bool) -> Result<String> {
    // A spreadsheet would run these as formulas. With `./` in front it is text, and the same file.
    let is_formula = path != "-"
        && (path.trim_start().starts_with(['=', '+', '-', '@']) || path.starts_with(['\t', '\r']));
    let path = if is_formula { format!("./{path}") } else { path.to_owned() };
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_header {
        writer.write_record(CSV_HEADER.split(','))?;
    }
    let cell = |number: Value| plain(&number).unwrap_or_default();
    let Statistics { width, height, count, sharpness, .. } = *statistics;
    for channel in &statistics.channels {
        let image = [json!(width), json!(height), json!(count), json!(sharpness)].map(cell);
        let own = STATISTICS.map(|statistic| cell(number(channel, statistic, statistics)));
        writer.write_record(
            [
                &[path.clone()][..],
                &image,
                &[channel.name.into()],
                &own,
                &[channel.non_finite.to_string(), cell(json!(statistics.frame))],
            ]
            .concat(),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn as_table(path: &str, statistics: &Statistics, histogram: bool) -> String {
    let Statistics { width, height, count, depth, .. } = *statistics;
    let sharpness = statistics.sharpness.map_or("-".into(), |sharpness| format!("{sharpness:.4}"));
    let frame = statistics.frame.map(|frame| format!(", frame {frame}")).unwrap_or_default();
    let mut text =
        format!("{path}{frame}: {width}×{height}, {depth}, {count} pixels counted, sharpness {sharpness}\n");

    let cell = |number: Value| match number.as_f64().filter(|_| number.is_f64()) {
        Some(real) if real != 0.0 && !(1e-2..1e9).contains(&real.abs()) => format!("{real:.3e}"),
        Some(real) => format!("{real:.3}"),
        None => plain(&number).unwrap_or("-".into()),
    };
    let mut rows = vec![
        [
            &["channel".to_owned()][..],
            &STATISTICS.map(|statistic| values::name(&statistic)),
            &["non-finite".into()],
        ]
        .concat(),
    ];
    rows.extend(statistics.channels.iter().map(|channel| {
        let numbers = STATISTICS.map(|statistic| cell(number(channel, statistic, statistics)));
        [&[channel.name.to_owned()][..], &numbers, &[channel.non_finite.to_string()]].concat()
    }));
    let columns =
        rows[0].len() - usize::from(statistics.channels.iter().all(|channel| channel.non_finite == 0));
    let widths: Vec<usize> =
        (0..columns).map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0) + 2).collect();
    for row in &rows {
        text.extend(
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}")).chain(["\n".into()]),
        );
    }
    for channel in statistics.channels.iter().filter(|_| histogram) {
        text += &format!(
            "{:>9}  {}\n",
            channel.name,
            bar_chart(channel.histogram.as_deref().unwrap_or_default())
        );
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
