//! Runs the user's ffmpeg and ffprobe.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::JoinHandle;

use crate::error::{Error, ErrorKind, Result};
use crate::image::metadata::video::VideoFile;

/// A child process, which is ended when this is dropped.
pub struct Running {
    program: &'static str,
    pub child: Child,
    log: Option<JoinHandle<Log>>,
}

/// What a child has complained of.
#[derive(Default)]
struct Log {
    first_error: Option<String>,
    last_untagged: Option<String>,
    /// An error in reading the video's packets. After one, as at a cut, ffmpeg still ends with success.
    damage: Option<String>,
    /// Errors in an input's header do not count as damage.
    has_read_header: bool,
}

impl Log {
    /// Notes a line if it is an error, and passes information and warnings to `heed`.
    fn add(&mut self, line: &str, heed: &mut impl FnMut(&str)) {
        // A demuxer's line starts with its name, or in later versions with the input's number.
        const DEMUXERS: [&str; 4] = ["[mov,", "[matroska,", "[avi ", "[in#"];
        if let Some((author, cause)) = line.split_once("[error] ").or(line.split_once("[fatal] ")) {
            self.first_error.get_or_insert_with(|| cause.trim().into());
            let is_from_demuxer = DEMUXERS.iter().any(|start| author.starts_with(start));
            if self.has_read_header && is_from_demuxer {
                self.damage.get_or_insert_with(|| cause.trim().into());
            }
        } else if line.contains("[info]") || line.contains("[warning]") {
            self.has_read_header |= line.contains("Input #");
            heed(line);
        } else {
            self.last_untagged = Some(line.trim().into());
        }
    }
}

/// Returns the arguments that make a child read this path as a local file of this kind, whatever its
/// name or its contents say.
pub fn input(demuxer: &str, path: &Path) -> [OsString; 6] {
    let mut url = OsString::from("file:");
    url.push(path);
    ["-protocol_whitelist".into(), "file".into(), "-f".into(), demuxer.into(), "-i".into(), url]
}

/// Returns a second output that uses every picture and sound of this input and writes nothing. In an MPEG stream,
/// ffmpeg counts time from the first track that is used, and the decoder and the encoder must count alike.
pub fn keeping_start(file: &VideoFile, input: usize) -> Vec<String> {
    if !["mpegts", "mpeg", "ogg"].contains(&file.demuxer) {
        return Vec::new();
    }
    let sounds = file.others.iter().filter(|track| track.kind == "audio" && !track.codec.is_empty());
    let maps =
        sounds.chain([&file.picture]).flat_map(|track| ["-map".into(), format!("{input}:{}", track.index)]);
    maps.chain(["-c", "copy", "-f", "null", "-"].map(String::from)).collect()
}

/// Starts a program, whose log lines that are not errors go to `heed`. `arrange` adds its arguments and pipes.
pub fn start(
    program: &'static str,
    arrange: impl FnOnce(&mut Command),
    mut heed: impl FnMut(&str) + Send + 'static,
) -> Result<Running> {
    let mut command = Command::new(program);
    command
        .args(["-hide_banner", "-loglevel", "repeat+level+info"])
        .env("AV_LOG_FORCE_NOCOLOR", "1")
        .env_remove("FFREPORT");
    arrange(command.stdin(Stdio::null()).stderr(Stdio::piped()));
    #[cfg(target_os = "linux")]
    // SAFETY: the call is one system call, which is sound between fork and exec. It ends the child with this thread.
    unsafe {
        let die_with_parent =
            || Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?);
        std::os::unix::process::CommandExt::pre_exec(&mut command, die_with_parent);
    }
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Error::unsupported(format!("videos need {program}; on Debian or Ubuntu, apt install ffmpeg"))
        }
        _ => Error::io(&format!("start {program}"), &error),
    })?;
    let lines = BufReader::new(child.stderr.take().expect("it was piped")).split(b'\n');
    let listen = move || {
        let mut log = Log::default();
        for line in lines.map_while(io::Result::ok) {
            log.add(&String::from_utf8_lossy(&line), &mut heed);
        }
        log
    };
    let mut running = Running { program, child, log: None };
    running.log =
        Some(std::thread::Builder::new().spawn(listen).map_err(|error| Error::io("start a thread", &error))?);
    Ok(running)
}

impl Running {
    /// Waits for the child to end, and fails as this kind of error if it did.
    pub fn finish(&mut self, kind: ErrorKind) -> Result<()> {
        let status =
            self.child.wait().map_err(|error| Error::io(&format!("wait for {}", self.program), &error))?;
        let log = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
        if let Some(cause) = log.damage {
            return Err(Error::new(
                ErrorKind::Corrupt,
                format!("the video is damaged or cut short ({cause:.300})"),
            ));
        } else if status.success() {
            return Ok(());
        }
        let cause = log.first_error.or(log.last_untagged).unwrap_or_else(|| status.to_string());
        Err(Error::new(kind, format!("{} failed: {cause:.300}", self.program)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Whether ffmpeg is from before 5.1.
static IS_OLD: LazyLock<bool> = LazyLock::new(|| {
    let banner =
        Command::new("ffmpeg").arg("-version").stdin(Stdio::null()).output().map(|output| output.stdout);
    let banner = String::from_utf8_lossy(banner.as_deref().unwrap_or_default()).into_owned();
    let version = banner.split(' ').nth(2).unwrap_or_default().trim_start_matches('n');
    version.starts_with("4.") || version.starts_with("5.0")
});

/// Returns the arguments that keep every frame with its own time.
pub fn every_frame() -> [&'static str; 2] {
    [if *IS_OLD { "-vsync" } else { "-fps_mode" }, "passthrough"]
}

/// Returns the arguments that end a video so many seconds after its last frame starts. An old ffmpeg guesses.
pub fn last_frame_lasting(seconds: f64) -> Vec<String> {
    if *IS_OLD {
        return Vec::new();
    }
    vec!["-bsf:v".into(), format!("setts=pts=PTS:dts=DTS:duration={seconds}/TB")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_of_the_demuxer_is_damage_once_the_header_has_been_read() {
        let error = "[matroska,webm @ 0x55594f339700] [error] invalid as first byte of an EBML number";
        let mut log = Log::default();
        log.add(error, &mut |_| ());
        assert_eq!(log.damage, None);
        log.add("[info] Input #0, matroska,webm, from 'file:a.mkv':", &mut |_| ());
        log.add(error, &mut |_| ());
        assert_eq!(log.damage.as_deref(), Some("invalid as first byte of an EBML number"));
    }
}
