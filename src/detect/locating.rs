//! Finds the model for faces, which gpublur neither ships nor fetches.

use std::env;
use std::path::PathBuf;

use super::runtime::entries;
use crate::error::{Error, Result};

const YUNET: &str = "face_detection_yunet_2023mar.onnx";
const PUBLISHED_AT: &str = "https://huggingface.co/opencv/face_detection_yunet/resolve/main";
const IN_HUB_CACHE: &str = "models--opencv--face_detection_yunet/snapshots";

pub fn yunet() -> Result<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = env::home_dir().unwrap_or_default();
    let data = folder("XDG_DATA_HOME").unwrap_or(home.join(".local/share")).join("gpublur");
    let cache = folder("XDG_CACHE_HOME").unwrap_or(home.join(".cache"));
    let hub_home = folder("HF_HOME").unwrap_or(cache.join("huggingface"));
    let hub = folder("HF_HUB_CACHE").unwrap_or(hub_home.join("hub"));
    let mut folders: Vec<PathBuf> = folder("GPUBLUR_MODELS").into_iter().collect();
    folders.extend([data.clone(), data.join("models")]);
    folders.extend(entries(&hub.join(IN_HUB_CACHE), ""));
    folders.iter().map(|own| own.join(YUNET)).find(|path| path.is_file()).ok_or_else(|| {
        let place = folders[0].join(YUNET).to_string_lossy().replace('\'', r"'\''");
        Error::unsupported(format!(
            "the model for faces was not found; get it with: curl -fL --create-dirs -o '{place}' {PUBLISHED_AT}/{YUNET}"
        ))
    })
}
