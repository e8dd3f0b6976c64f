//! Changes some fields of a JSON object, and keeps the text of the others.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::motion::pixels;
use crate::error::{Error, Result};
use crate::labels::formats::json;
use crate::labels::label::{at_line, check_finite};
use crate::text::{Lines, range_in};
use crate::xml;

pub struct Object<'a> {
    /// The whole file, and this object within it.
    file: &'a str,
    text: &'a str,
    fields: BTreeMap<String, &'a RawValue>,
    edits: Vec<(Range<usize>, String)>,
}

/// Changes an item of a list, and returns whether it stays.
type ItemEdit<'e> = &'e (dyn Fn(&mut Object) -> Result<bool> + Sync);

fn parse<'a, T: Deserialize<'a>>(file: &str, text: &'a str) -> Result<T> {
    // The line is found only after an error, since counting lines for each of a million items is slow.
    serde_json::from_str(text)
        .or_else(|_| json::read("label", text, Lines::of(file).at(range_in(file, text).start)))
}

impl<'a> Object<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Result<Self> {
        Ok(Self { file, text, fields: parse(file, text)?, edits: Vec::new() })
    }

    pub fn blame(&self, cause: impl Display) -> Error {
        at_line(Lines::of(self.file).at(range_in(self.file, self.text).start), cause)
    }

    /// Returns a field's text, unless it is missing or null.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.fields.get(name).map(|value| value.get()).filter(|text| *text != "null")
    }

    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        self.raw(name).map(|text| parse(self.file, text)).transpose()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        json::number(&serde_json::from_str(self.raw(name)?).ok()?)
    }

    /// Returns a list of numbers, which is empty if it is missing.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let values: Vec<Value> = self.get(name)?.unwrap_or_default();
        let numbers: Vec<f64> = values.iter().map(|value| json::number(value).unwrap_or(f64::NAN)).collect();
        check_finite(&numbers).map_err(|cause| self.blame(cause))?;
        Ok(numbers)
    }

    pub fn object(&self, name: &str) -> Result<Option<Self>> {
        self.raw(name).map(|text| Self::new(self.file, text)).transpose()
    }

    /// Replaces a field's value with this JSON. A field that the object lacks is not added.
    pub fn set(&mut self, name: &str, value: String) {
        if let Some(old) = self.fields.get(name).filter(|old| old.get() != value) {
            self.edits.push((range_in(self.text, old.get()), value));
        }
    }

    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, Value::from(text).to_string());
    }

    /// Edits each object of a list.
    pub fn edit_each(&mut self, name: &str, edit: ItemEdit) -> Result<()> {
        if let Some(list) = self.raw(name)
            && let Some(edited) = edited_list(self.file, list, edit)?
        {
            self.set(name, edited);
        }
        Ok(())
    }

    /// Returns its new text, if anything was changed.
    pub fn finish(self) -> Option<String> {
        (!self.edits.is_empty()).then(|| xml::edited(self.text, self.edits))
    }
}

/// Returns a list's new text, if any of its objects was changed or dropped.
pub fn edited_list(file: &str, list: &str, edit: ItemEdit) -> Result<Option<String>> {
    enum Fate {
        Same,
        Changed(String),
        Dropped,
    }
    let items: Vec<&RawValue> = parse(file, list)?;
    let fate = |item: &&RawValue| {
        let mut object = Object::new(file, item.get())?;
        if !edit(&mut object)? {
            return Ok(Fate::Dropped);
        }
        Ok(object.finish().map_or(Fate::Same, Fate::Changed))
    };
    let fates = items.par_iter().with_min_len(16).map(fate).collect::<Result<Vec<_>>>()?;
    if fates.iter().all(|fate| matches!(fate, Fate::Same)) {
        return Ok(None);
    }
    let mut done = range_in(list, items[0].get()).start;
    let mut written = String::from(&list[..done]);
    let mut is_first = true;
    for (item, fate) in items.iter().zip(fates) {
        let range = range_in(list, item.get());
        let separator = if is_first { "" } else { &list[done..range.start] };
        done = range.end;
        match &fate {
            Fate::Same => written.extend([separator, item.get()]),
            Fate::Changed(text) => written.extend([separator, text]),
            Fate::Dropped => continue,
        }
        is_first = false;
    }
    Ok(Some(written + &list[done..]))
}

pub fn list_of(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}

pub fn list_of_pixels(numbers: &[f64]) -> String {
    list_of(numbers.iter().copied().map(pixels))
}
