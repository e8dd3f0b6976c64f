//! Finds and loads nvJPEG.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::api::Api;
use crate::backend::cuda::device::driver_major;

const VERSIONS: [u32; 2] = [13, 12];

pub struct Library {
    pub(super) api: Api,
    /// Its version and where it was found, for people to read.
    pub description: String,
}

/// The newest that the driver can run.
pub fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let find = || {
        let (newest, folders) = (driver_major()?, folders());
        let names = VERSIONS.into_iter().filter(|&version| version <= newest).map(file_name);
        names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).find_map(load)
    };
    LIBRARY.get_or_init(find).as_ref()
}

fn file_name(version: u32) -> String {
    if cfg!(windows) { format!("nvjpeg64_{version}.dll") } else { format!("libnvjpeg.so.{version}") }
}

/// The system's search path, the toolkit, `scripts/install-nvcc`'s folder and Python's wheels.
fn folders() -> Vec<PathBuf> {
    let setting = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = |folder| setting("HOME").map(|home| home.join(folder));
    let toolkits = [setting("CUDA_HOME"), setting("CUDA_PATH"), Some("/usr/local/cuda".into())];
    let own = setting("XDG_DATA_HOME").or(home(".local/share")).map(|data| data.join("gpublur/cuda"));
    let prefixes =
        [setting("VIRTUAL_ENV"), setting("CONDA_PREFIX"), home(".local"), Some("/usr/local".into())];
    let pythons = (prefixes.into_iter().flatten())
        .flat_map(|prefix| prefix.join("lib").read_dir().into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"))
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name)));
    let wheels = (own.into_iter().chain(pythons))
        .flat_map(|packages| ["nvidia/cu13/lib", "nvidia/nvjpeg/lib"].map(|folder| packages.join(folder)));
    let toolkits = toolkits.into_iter().flatten().map(|toolkit| toolkit.join("lib64"));
    [PathBuf::new()].into_iter().chain(toolkits).chain(wheels).collect()
}

fn load(path: PathBuf) -> Option<Library> {
    // SAFETY: by its name this is NVIDIA's library, of a version whose header `Api` follows.
    let api = unsafe { Api::bind(libloading::Library::new(&path).ok()?) }?;
    let [major, minor, patch] = [0, 1, 2].map(|property| {
        let mut number = 0;
        // SAFETY: these are the three properties, and the pointer is to a live integer.
        _ = unsafe { (api.nvjpegGetProperty)(property, &mut number) };
        number
    });
    Some(Library { api, description: format!("{major}.{minor}.{patch} ({})", path.display()) })
}
