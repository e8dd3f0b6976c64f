//! A video's labels as Ultralytics writes them: a file for each frame, such as `clip_12.txt`.

use super::index::{Index, lower_case_name};
use crate::codec::format::Format;
use crate::codec::input::is_standard_stream;
use crate::error::{Error, Result};
use crate::region::lookup::Subject;

/// One of a video's label files.
pub struct FrameFile {
    /// Its place in the index.
    pub place: usize,
    /// The frame that it is for, from 0.
    pub frame: usize,
}

/// Returns the video and the number that a name such as `clip_12` holds.
pub fn video_and_number(name: &str) -> Option<(&str, u32)> {
    let (video, number) = name.rsplit_once('_')?;
    Some((video, number.parse().ok()?))
}

/// Returns the files of this video's frames, which were made for one frame in every `step`.
pub fn of_video<T>(index: &Index<T>, subject: Subject, step: usize) -> Result<Vec<FrameFile>> {
    let may_be_video =
        Format::of_path(subject.path).is_none_or(|format| format == Format::Gif || format.is_video());
    if index.is_list || !may_be_video {
        return Ok(Vec::new());
    }
    // A pipe has no name, so all the files must be of one video.
    let is_pipe = is_standard_stream(subject.path);
    let stem = subject.stem();
    let prefix = if is_pipe { String::new() } else { format!("{stem}_") };
    let mut video = if is_pipe { None } else { Some(stem) };
    let mut numbered = Vec::new();
    for place in index.starting_with(&prefix) {
        let name = lower_case_name(index.name(place));
        let Some((own_video, number)) = video_and_number(&name) else { continue };
        if *video.get_or_insert_with(|| own_video.into()) == own_video {
            numbered.push((place, number as usize));
        } else if is_pipe {
            return Ok(Vec::new());
        }
    }
    if !numbered.is_empty() {
        check_twin(index, subject)?;
    }

    // Ultralytics counts from 1, and takes the last frame of each stride. A file numbered 0 is another tool's.
    let counts_from_zero = numbered.iter().any(|&(_, number)| number == 0);
    let file = |(place, number): (usize, usize)| FrameFile {
        place,
        frame: number.saturating_mul(step) - usize::from(!counts_from_zero),
    };
    Ok(numbered.into_iter().map(file).collect())
}

/// For two videos with one stem, Ultralytics writes `clip_1` and `clip-2_1`, and nothing says which is whose.
fn check_twin<T>(index: &Index<T>, subject: Subject) -> Result<()> {
    let second = format!("{}-2", subject.path.file_stem().unwrap_or_default().to_string_lossy());
    let second_files = index.starting_with(&format!("{}_", second.to_lowercase()));
    if second_files.is_empty() || subject.has_sibling(&second) {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "{} also has labels for {second}, a second video of its name; give each video a folder of its own labels",
        index.origin.display()
    )))
}
