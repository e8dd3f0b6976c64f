//! The table of `--save-boxes`, which `--boxes` reads back.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use gpublur::{Detection, Outcome};

use super::styles::{inert_path, is_formula};
use crate::arguments::run_options::Verbosity;
use crate::arguments::usage::usage;

const HEADER: &str = "file,frame,id,x,y,w,h,class,score,image_width,image_height";

/// It is written at the end, so a run that stops early leaves an earlier table whole.
pub struct SavedBoxes<'a> {
    path: &'a Path,
    table: csv::Writer<Vec<u8>>,
}

impl<'a> SavedBoxes<'a> {
    pub fn new(path: &'a Path, no_clobber: bool) -> Result<Self> {
        // A forgotten name would make the first photo the table.
        if !path.extension().is_some_and(|own| own.eq_ignore_ascii_case("csv")) {
            return Err(usage(format!(
                "--save-boxes needs a name that ends in .csv, not {}",
                path.display()
            )));
        } else if no_clobber && path.exists() {
            bail!("{}: it exists, and --no-clobber keeps it", path.display());
        }
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(HEADER.split(','))?;
        Ok(Self { path, table })
    }

    pub fn add(&mut self, input: &Path, outcome: &Outcome) -> Result<()> {
        let Some(detections) = &outcome.detections else { return Ok(()) };
        let file = inert_path(&input.to_string_lossy());
        let size = outcome.input_size().map(|side| side.to_string());
        // A row of blanks says that nothing was found.
        let blank = detections.is_empty().then(<[String; 8]>::default);
        for cells in detections.iter().map(cells_of).chain(blank) {
            self.table.write_record([&file].into_iter().chain(&cells).chain(&size))?;
        }
        Ok(())
    }

    pub fn finish(self, verbosity: Verbosity) -> Result<()> {
        let table = self.table.into_inner()?;
        let path = self.path.display();
        // A table that differs may hold someone's corrections.
        if self.path.is_file() && fs::read(self.path).is_ok_and(|earlier| earlier != table) {
            let kept = gpublur::files::keep_copy(self.path)?;
            verbosity.say(format_args!("warning: {path}: the earlier table is kept as {}", kept.display()));
            // The copy may be a link to the same file.
            fs::remove_file(self.path).with_context(|| format!("{path}: cannot replace"))?;
        }
        fs::create_dir_all(self.path.with_file_name(""))
            .and_then(|()| fs::write(self.path, table))
            .with_context(|| format!("{path}: cannot write"))
    }
}

fn cells_of(detection: &Detection) -> [String; 8] {
    let Detection { bounds, class, score, frame, track, .. } = detection;
    let [frame, track] = [frame, track].map(|number| number.map(|own| own.to_string()).unwrap_or_default());
    let [x, y, width, height] = bounds.map(|number| number.to_string());
    // A class's name comes from a model, which may be anyone's.
    let class = if is_formula(class) { format!("'{class}") } else { class.clone() };
    [frame, track, x, y, width, height, class, score.map(|own| format!("{own:.4}")).unwrap_or_default()]
}
