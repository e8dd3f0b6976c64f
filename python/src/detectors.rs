//! Makes a detector from a call's options.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use gpublur::{Detector, Length};

use crate::errors::{Result, usage};
use crate::options::{Options, Several};

/// Loading a model takes longer than a small picture's search, so each is kept with the time of its file.
static LOADED: Mutex<BTreeMap<(String, Option<SystemTime>), Detector>> = Mutex::new(BTreeMap::new());

pub fn of(options: &Options) -> Result<Option<Detector>> {
    let Some(model) = options.get::<String>("detect")? else {
        let stray = ["classes", "min_score", "min_face"].into_iter().find(|name| options.has(name));
        return stray.map_or(Ok(None), |name| Err(usage(format!("`{name}` needs `detect`"))));
    };
    if let Some(package) = options.get::<String>("runtime")? {
        Detector::use_runtime(Path::new(&package))?;
    }
    let key = (model.clone(), Path::new(&model).metadata().and_then(|file| file.modified()).ok());
    let known = LOADED.lock().unwrap().get(&key).cloned();
    let mut detector = match known {
        Some(detector) => detector,
        None if model == "faces" => Detector::faces()?,
        None => Detector::open(&model)?,
    };
    LOADED.lock().unwrap().insert(key, detector.clone());
    for class in options.or_default::<Several<String>>("classes")?.0 {
        detector = detector.class(&class)?;
    }
    detector = options.try_set(detector, "min_score", Detector::min_score)?;
    detector = options.try_set(detector, "min_face", Detector::min_face)?;
    Ok(Some(detector.tight(options.get("pad")?.is_some_and(Length::is_zero))))
}
