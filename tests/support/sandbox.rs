//! A folder of its own for each test of the real binary.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpublur::{Channels, Depth, FileOptions};
use tempfile::TempDir;

use super::picture::Picture;

pub const SAMPLE: &[u8] = include_bytes!("../../samples/dandelions.jpg");

pub struct Sandbox {
    folder: TempDir,
    /// Where its helpers' sockets go.
    runtime: TempDir,
    device: &'static str,
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        Self {
            status: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<serde_json::Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The exit status, and words that the messages must hold.
    #[track_caller]
    pub fn expect(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(
            words.iter().all(|word| self.stderr.contains(word)) && !self.stderr.contains("panicked"),
            "{words:?} in: {}",
            self.stderr
        );
        self
    }
}

/// Beside the tests in a bundle, else where Cargo put it.
pub fn binary() -> PathBuf {
    let bundled = std::env::current_exe().unwrap().with_file_name("gpublur");
    if bundled.is_file() { bundled } else { env!("CARGO_BIN_EXE_gpublur").into() }
}

pub fn small_picture() -> Picture {
    Picture::blocks([40, 30], Channels::Rgb, Depth::U8, 5)
}

impl Sandbox {
    /// With a small picture as `in.png`.
    pub fn on(device: &'static str) -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap(), runtime: TempDir::new().unwrap(), device };
        sandbox.save("in.png", &small_picture());
        sandbox
    }

    pub fn new() -> Self {
        Self::on("cpu")
    }

    pub fn is_on_gpu(&self) -> bool {
        self.device == "gpu"
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Its calls are cold, since a test's quick calls would otherwise be taken for a loop.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("GPUBLUR_DEVICE", self.device).env("GPUBLUR", binary());
        command.env("XDG_RUNTIME_DIR", self.runtime()).env("GPUBLUR_KEEP_WARM", "0");
        command
    }

    /// A helper exits when its socket goes with this folder.
    pub fn runtime(&self) -> &Path {
        self.runtime.path()
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(binary());
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line), &[])
    }

    /// In `script`, `$GPUBLUR` is the binary.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.program("bash").args(["-c", script]), &[])
    }

    /// Must succeed without a word.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        let ran = self.run(line).expect(0, &[]);
        assert_eq!(ran.stderr, "");
        ran
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Copies these files of `tests/data` in.
    pub fn with_data(self, names: &[&str]) -> Self {
        names.iter().for_each(|name| self.write(name, super::data::file(name)));
        self
    }

    /// Runs a script whose every command must succeed, and returns what it printed.
    #[track_caller]
    pub fn script(&self, script: &str) -> String {
        self.shell(&format!("set -e -o pipefail; {script}")).expect(0, &[]).text().trim().into()
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn save(&self, name: &str, picture: &Picture) {
        let format = name.rsplit('.').next().unwrap().parse().unwrap();
        self.write(name, crate::files::encode(&picture.image(), format));
    }

    pub fn open(&self, name: impl AsRef<Path>) -> Picture {
        Picture::of(&FileOptions::new().open(self.path(name)).unwrap())
    }

    /// Every file under a folder, hidden ones too. A folder that was never made has none.
    pub fn list(&self, folder: &str) -> Vec<String> {
        if !self.path(folder).exists() {
            return Vec::new();
        }
        let walk = walkdir::WalkDir::new(self.path(folder)).sort_by_file_name();
        // A program that is still running may remove a file meanwhile.
        let entries = walk.into_iter().filter_map(|entry| match entry {
            Err(error) if error.io_error().is_some_and(|own| own.kind() == ErrorKind::NotFound) => None,
            entry => Some(entry.unwrap()),
        });
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files
            .map(|entry| entry.path().strip_prefix(self.path(folder)).unwrap().to_string_lossy().into())
            .collect()
    }
}

/// Makes a test a device from each body, which gets a sandbox that runs the binary on it.
macro_rules! on_both_devices {
    ($(fn $name:ident($sandbox:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn body($sandbox: &Sandbox) $body

            #[test]
            fn cpu() {
                body(&Sandbox::on("cpu"));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                body(&Sandbox::on("gpu"));
            }
        }
    )*};
}
