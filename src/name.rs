//! Interned names, which are never freed, so that the types which hold them stay cheap to copy.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer};

/// The alias keeps serde from trying to borrow the string from its input.
pub type Name = &'static str;

/// Each name is made once. They come from a small set, such as the formats and the numbers of a TIFF's bands.
pub fn intern(name: &str) -> Name {
    static KNOWN: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap();
    let lasting = known.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    known.insert(lasting);
    lasting
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
    String::deserialize(deserializer).map(|name| intern(&name))
}

pub fn deserialize_option<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Name>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.map(|name| intern(&name)))
}
