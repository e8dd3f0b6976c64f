//! Files, settings and child processes. Any failure ends the build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    _ = path.parent().map(fs::create_dir_all);
    fs::write(path, contents).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

pub fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed (NVCC=none builds for the CPU only):\n{errors}");
    // One PTX serves several GPUs, and those that hold fewer blocks than it asks for rightly ignore that.
    let is_harmless = |line: &str| line.contains(".minnctapersm will be ignored");
    // A spill is for those who tune the kernels, who name their GPUs, and would only alarm a user.
    let is_muted =
        |line: &str| line.contains("Registers are spilled") && setting("GPUBLUR_CUDA_ARCHS").is_none();
    for line in errors.lines().filter(|line| !is_harmless(line) && !is_muted(line)) {
        println!("cargo::warning={line}");
    }
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn read_text(path: &Path) -> String {
    String::from_utf8(read(path)).expect("sources are UTF-8")
}

/// Returns the files under a folder whose names end in this way, in order.
pub fn find(folder: &str, ending: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.expect("the sources are readable").into_path());
    paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
}
