//! File names with a place for a frame's number, such as `frames/%04d.png`.

use std::fs;
use std::path::{Path, PathBuf};

use super::input::folder_of;

/// Returns the text on either side of a file name's `%d` or `%04d`, and the least number of digits.
/// A name with more percent signs is from a URL.
fn pattern(path: &Path) -> Option<([&str; 2], usize)> {
    let (before, after) = path.file_name()?.to_str()?.split_once('%')?;
    if after.contains('%') {
        return None;
    }
    match after.as_bytes() {
        [b'd', ..] => Some(([before, &after[1..]], 0)),
        [b'0', digits @ b'1'..=b'9', b'd', ..] => Some(([before, &after[3..]], usize::from(digits - b'0'))),
        _ => None,
    }
}

/// Returns the name for this number, if the path has a place for one.
pub fn numbered(path: &Path, number: usize) -> Option<PathBuf> {
    let ([before, after], digits) = pattern(path)?;
    Some(path.with_file_name(format!("{before}{number:0digits$}{after}")))
}

/// Returns the numbers of the files that fit the pattern and exist, in order.
pub fn existing_numbers(path: &Path) -> Vec<usize> {
    let number_of = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let [before, after] = pattern(path)?.0;
        let number = name.strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
        let expected = numbered(path, number)?;
        (expected.ends_with(&name) && expected.is_file()).then_some(number)
    };
    let entries = fs::read_dir(folder_of(path)).into_iter().flatten().flatten();
    let mut numbers: Vec<usize> = entries.filter_map(number_of).collect();
    numbers.sort_unstable();
    numbers
}
