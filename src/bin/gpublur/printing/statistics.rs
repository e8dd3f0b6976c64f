//! Filters, sorts or pools what a `reduce` step found, and prints it.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpublur::{FileOptions, FileReport, Statistics};

use super::console::printable;
use super::duplicates::Duplicates;
use super::figures::Figures;
use super::{plot, styles, total};
use crate::arguments::paths::is_same_file;
use crate::arguments::reduce_options::{Condition, ReduceOptions};
use crate::arguments::run_options::RunOptions;
use crate::arguments::usage::usage;

/// What stands for the path of pooled figures.
const TOTAL: &str = "total";

pub struct Reporter<'a> {
    options: &'a ReduceOptions,
    run: &'a RunOptions,
    is_terminal: bool,
    has_many_files: bool,
    last_printed: Option<PathBuf>,
    /// Results that wait until the end, because they are to be sorted.
    held: Vec<(f64, PathBuf, Figures)>,
    /// The pooled figures of each class, or of everything.
    totals: BTreeMap<Option<i64>, Figures>,
    duplicates: Duplicates,
}

impl<'a> Reporter<'a> {
    pub fn new(options: &'a ReduceOptions, run: &'a RunOptions) -> Self {
        Self {
            options,
            run,
            is_terminal: io::stdout().is_terminal(),
            has_many_files: false,
            last_printed: None,
            held: Vec::new(),
            totals: BTreeMap::new(),
            duplicates: Duplicates::default(),
        }
    }

    pub fn plot(&self) -> Option<&Path> {
        self.options.plot.as_deref()
    }

    /// Learns of a batch's files before any is done.
    pub fn expect(&mut self, files: &[FileReport]) -> Result<()> {
        self.has_many_files = files.len() > 1;
        if self.plot().is_some() && self.has_many_files && !self.options.total {
            return Err(usage("--plot draws one image's histogram; give one input, or add --total"));
        }
        let mut paths = files.iter().flat_map(|file| [&file.input].into_iter().chain(&file.output));
        paths.try_for_each(|path| self.check_plot_spares(path))
    }

    fn check_plot_spares(&self, path: &Path) -> Result<()> {
        match self.plot().filter(|plot| is_same_file(plot, path)) {
            Some(plot) => {
                Err(usage(format!("--plot {}: that would replace the input, or its output", plot.display())))
            }
            None => Ok(()),
        }
    }

    fn draw(&self, statistics: &Statistics) -> Result<()> {
        let Some(path) = self.plot() else { return Ok(()) };
        let no_clobber = self.run.files.no_clobber;
        // A forgotten file name makes the first photo the plot.
        if !no_clobber
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && !plot::is_one(path)
        {
            let kept = gpublur::files::keep_copy(path)?;
            self.run.verbosity.say(format_args!(
                "warning: {}: it was not a plot, so it is kept as {}",
                path.display(),
                kept.display()
            ));
        }
        FileOptions::new().no_clobber(no_clobber).save(&plot::draw(statistics)?, path)?;
        Ok(())
    }

    pub fn add(&mut self, path: &Path, statistics: Statistics) -> Result<()> {
        let options = self.options;
        self.check_plot_spares(path)?;
        if options.plot.is_some() && !options.total {
            if statistics.frame.is_some() {
                return Err(usage(
                    "--plot draws one image's histogram; pick one with --frame, or add --total",
                ));
            }
            self.draw(&statistics)?;
        }
        let mut figures = Figures::new(statistics, options.normalize);
        let passes =
            |test: &Condition| figures.average(test.statistic).is_some_and(|value| test.holds_for(value));
        if !options.conditions.iter().all(passes) {
            return Ok(());
        }
        let class = figures.statistics.class.map(|class| class.value);
        if options.duplicates {
            self.duplicates.add(path, figures.statistics);
        } else if let Some(pooled) = self.totals.get_mut(&class) {
            total::add(pooled, figures, path)?;
        } else if options.total {
            figures.statistics.frame = None;
            figures.statistics.sharpness = None;
            figures.statistics.focus = None;
            self.totals.insert(class, Figures { images: Some(1), ..figures });
        } else if let Some(key) = options.sort {
            self.held.push((figures.average(key).unwrap_or(f64::INFINITY), path.to_owned(), figures));
        } else {
            self.print(path, &figures)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.options.duplicates {
            return self.print_duplicates();
        } else if self.options.total {
            if self.totals.is_empty() {
                bail!("--total: there is no image to pool");
            }
            for total in std::mem::take(&mut self.totals).into_values() {
                self.draw(&total.statistics)?;
                self.print(Path::new(TOTAL), &total)?;
            }
            return Ok(());
        }
        let mut held = std::mem::take(&mut self.held);
        held.sort_by(|(a, ..), (b, ..)| a.total_cmp(b));
        for (_, path, figures) in &held {
            self.print(path, figures)?;
        }
        // To find no object is a result, and readers of CSV refuse a file with no header.
        if self.options.csv && self.options.per_class && self.last_printed.is_none() {
            return write_out(self.csv_header().as_bytes());
        }
        Ok(())
    }

    fn csv_header(&self) -> String {
        styles::csv_header(&self.options.columns(), self.options.per_class)
    }

    fn print_duplicates(&mut self) -> Result<()> {
        let mut duplicates = std::mem::take(&mut self.duplicates);
        let mut text = Vec::new();
        for group in duplicates.groups() {
            if self.options.json {
                let paths: Vec<_> = group.iter().map(|path| path.to_string_lossy()).collect();
                writeln!(text, "{}", serde_json::json!({ "paths": paths }))?;
                continue;
            } else if !self.options.list && !text.is_empty() {
                text.push(if self.run.folders.null { 0 } else { b'\n' });
            }
            for path in &group[usize::from(self.options.list)..] {
                text.extend(self.listed(path)?);
            }
        }
        write_out(&text)
    }

    fn print(&mut self, path: &Path, figures: &Figures) -> Result<()> {
        let before = self.last_printed.replace(path.to_owned());
        let text = if !self.options.list {
            self.styled(path, figures, before.is_none())?.into()
        } else if before.as_deref() == Some(path) {
            // The frames of one file list it once.
            Vec::new()
        } else {
            self.listed(path)?
        };
        write_out(&text)
    }

    /// Returns the figures in the style that the options and the terminal call for.
    fn styled(&self, path: &Path, figures: &Figures, is_first: bool) -> Result<String> {
        let options = self.options;
        let name = if self.is_terminal && !options.json {
            printable(path.display())
        } else {
            path.display().to_string()
        };
        let lists_files = self.is_terminal && self.has_many_files && !options.total;
        let text = if options.json && options.op.is_empty() {
            styles::json(&name, figures, options.histogram)
        } else if options.json {
            styles::chosen_json(&name, figures, &options.columns())
        } else if options.csv {
            let header = if is_first { self.csv_header() } else { String::new() };
            header + &styles::csv(&name, figures, &options.columns())?
        } else if !options.op.is_empty() && lists_files {
            let numbers = styles::numbers(figures, &options.op);
            format!("{}  {}\n", numbers.trim_end(), styles::title(&name, figures))
        } else if !options.op.is_empty() {
            styles::numbers(figures, &options.op)
        } else if options.per_class && !options.histogram {
            styles::class_line(&name, figures, is_first)
        } else if lists_files && !options.histogram {
            styles::line(&name, figures, is_first)
        } else {
            let gap = if is_first { "" } else { "\n" };
            format!("{gap}{}", styles::table(&name, figures, options.histogram))
        };
        Ok(text)
    }

    /// Returns a path as `--list` prints it, which another command cannot take for an option or for two paths.
    fn listed(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let null = self.run.folders.null;
        let start: &[u8] = if bytes.starts_with(b"-") && bytes != b"-" { b"./" } else { b"" };
        if self.is_terminal {
            return Ok(format!("{}\n", printable(path.display())).into());
        } else if !null && bytes.contains(&b'\n') {
            bail!("{}: its name has a line break, so the list needs -0", path.display());
        }
        Ok([start, bytes, if null { b"\0" } else { b"\n" }].concat())
    }
}

fn write_out(text: &[u8]) -> Result<()> {
    io::stdout().write_all(text).context("standard output: cannot write")
}
