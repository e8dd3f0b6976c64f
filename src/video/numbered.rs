//! Numbered files as one sequence.

use std::path::Path;

use rayon::prelude::*;

use super::stream::FrameStream;
use crate::codec::file_options::FileOptions;
use crate::codec::input::InputFile;
use crate::codec::numbering::{existing_numbers, numbered};
use crate::error::{Error, Result};

/// The most files that are decoded at once, which bounds the memory.
const MOST_AT_ONCE: usize = 8;

/// Returns `None` unless the path has a place for a number, and files fit it.
pub fn open(pattern: &Path, options: &FileOptions) -> Result<Option<FrameStream>> {
    if numbered(pattern, 0).is_none() || pattern.exists() {
        return Ok(None);
    }
    let numbers = existing_numbers(pattern);
    let name = |number: usize| numbered(pattern, number).expect("it is a pattern");
    if let Some(pair) = numbers.windows(2).find(|pair| pair[1] != pair[0] + 1) {
        return Err(Error::unsupported(format!(
            "{} is missing, and later frames are there",
            name(pair[0] + 1).display()
        )));
    }
    let Some(&first_number) = numbers.first() else { return Ok(None) };
    let files: Vec<_> = numbers.into_iter().map(name).collect();
    let options = FileOptions { frame: None, ..options.clone() };
    let format = InputFile::image(&files[0], None)?.usual_format(&options);
    let total = Some(files.len());
    let mut ready = Vec::new().into_iter();
    let mut done = 0;
    let next = move || {
        if ready.len() == 0 {
            let at_once = MOST_AT_ONCE.min(rayon::current_num_threads());
            let batch = &files[done..files.len().min(done + at_once)];
            ready = batch
                .par_iter()
                .map(|file| InputFile::image(file, None)?.decoded(&options))
                .collect::<Vec<_>>()
                .into_iter();
            done += batch.len();
        }
        ready.next().transpose()
    };
    let mut stream = FrameStream::spawn(pattern, format, || Ok(next))?;
    stream.total = total;
    stream.expected = total;
    stream.first_number = first_number;
    Ok(Some(stream))
}
