//! What the readers of JSON labels share: limits, lines, and loosely written numbers.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::labels::label::at_line;
use crate::text::{Lines, range_in};

const MAX_DEPTH: usize = 64;

/// Numbers are written with and without quotes.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Parses JSON of this format, which starts on line `first`.
pub fn read<'a, T: Deserialize<'a>>(format: &str, text: &'a str, first: usize) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        // The parser counts its own lines and columns from the start of `text`.
        let within = if first > 1 && error.line() > 0 { " of this entry" } else { "" };
        let cause = format!("not valid {format} JSON: {:.200}{within}", error.to_string());
        at_line(first + error.line().saturating_sub(1), cause)
    })
}

/// Returns each item of a list in `text`, with its line.
pub fn items<'a, T: Deserialize<'a>>(
    format: &'static str,
    text: &'a str,
    list: Vec<&'a RawValue>,
) -> impl Iterator<Item = Result<(usize, T)>> {
    let mut lines = Lines::of(text);
    list.into_iter().map(move |item| {
        let line = lines.at(range_in(text, item.get()).start);
        Ok((line, read(format, item.get(), line)?))
    })
}

pub fn check_depth(text: &str) -> Result<()> {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(at_line(
                Lines::of(text).at(offset),
                format_args!("JSON can nest {MAX_DEPTH} deep at most"),
            ));
        }
    }
    Ok(())
}
