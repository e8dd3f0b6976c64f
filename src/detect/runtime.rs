//! Finds and loads ONNX Runtime, which nothing but a detector needs.

use std::env;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use libloading::Library;
use ort::sys::OrtApiBase;

use crate::error::{Error, Result};

const LIBRARY: &str = "libonnxruntime.so";

/// Returns the path of the library, which is loaded once. `package` is the folder of PyPI's, if the caller knows it.
pub fn load(package: Option<&Path>) -> Result<PathBuf> {
    // `ort` takes a failed load for a finished one, and would then use a library that is not there. So each
    // candidate is tried here, and `ort` gets only one.
    static LOADED: Mutex<Option<Result<PathBuf>>> = Mutex::new(None);
    let mut loaded = LOADED.lock().unwrap();
    if let Some(result) = &*loaded {
        return result.clone();
    }
    let (path, _library) = match env::var_os("GPUBLUR_ONNXRUNTIME").map(PathBuf::from) {
        Some(named) => {
            open(named).map_err(|cause| missing(&format!("GPUBLUR_ONNXRUNTIME is no use: {cause}")))?
        }
        None => {
            candidates(package).find_map(|path| open(path).ok()).ok_or_else(|| missing("none was found"))?
        }
    };
    let result = match ort::init_from(&path) {
        Ok(builder) => {
            builder.with_name("gpublur").with_telemetry(false).commit();
            Ok(path)
        }
        Err(cause) => Err(missing(&cause.to_string())),
    };
    loaded.insert(result).clone()
}

/// Opens a library, unless it is no runtime that is new enough.
fn open(path: PathBuf) -> Result<(PathBuf, Library), String> {
    // SAFETY: the library is one that the user has installed or named as ONNX Runtime, whose C interface has this
    // function. It returns a static table, and that gives the version as a static string.
    let (library, version) = unsafe {
        let library = Library::new(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let base = library.get::<unsafe extern "C" fn() -> *const OrtApiBase>(b"OrtGetApiBase");
        let base = base.map_err(|_| format!("{} is another library", path.display()))?();
        let version = CStr::from_ptr(((*base).GetVersionString)()).to_string_lossy().into_owned();
        (library, version)
    };
    let minor = version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    if minor < Some(ort::MINOR_VERSION) {
        return Err(format!("{} has version {version}", path.display()));
    }
    Ok((path, library))
}

fn missing(cause: &str) -> Error {
    Error::unsupported(format!(
        "detection needs ONNX Runtime 1.17 or later, and {cause}; activate the environment that has it, or get it \
         with: pip install onnxruntime"
    ))
}

/// Returns the entries of a folder whose names start this way, the last in order first.
pub fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> = all
        .filter(|own| own.file_name().to_string_lossy().starts_with(start))
        .map(|own| own.path())
        .collect();
    found.sort_by(|a, b| b.cmp(a));
    found
}

/// The environment that the command was installed in comes first, and the system's copy last.
fn candidates(package: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let in_package = |package: PathBuf| entries(&package.join("capi"), LIBRARY);
    let own = env::current_exe().ok().and_then(|command| Some(command.parent()?.parent()?.into()));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let in_environment = move |prefix: PathBuf| {
        let pythons = entries(&prefix.join("lib"), "python3").into_iter();
        let from_pypi = pythons.flat_map(move |python| in_package(python.join("site-packages/onnxruntime")));
        from_pypi.chain(entries(&prefix.join("lib"), LIBRARY))
    };
    let of_system = [format!("{LIBRARY}.1"), LIBRARY.into()].map(PathBuf::from);
    let versioned =
        || entries(&Path::new("/usr/lib").join(format!("{}-linux-gnu", env::consts::ARCH)), LIBRARY);
    let given = package.map(PathBuf::from).into_iter().flat_map(in_package);
    let environments = own.into_iter().chain(active).filter(|prefix| prefix.is_absolute());
    // Python is started only if nothing before it has loaded.
    let of_python = std::iter::once_with(package_of_python).flatten().flat_map(in_package);
    given
        .chain(environments.flat_map(in_environment))
        .chain(of_python)
        .chain(of_system)
        .chain(std::iter::once_with(versioned).flatten())
}

fn package_of_python() -> Option<PathBuf> {
    const SCRIPT: &str =
        "import importlib.util as u; print(u.find_spec('onnxruntime').submodule_search_locations[0])";
    // Python imports from its working folder first, and no code must come from a folder of pictures.
    let output =
        Command::new("python3").args(["-c", SCRIPT]).current_dir("/").stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().into())
}
