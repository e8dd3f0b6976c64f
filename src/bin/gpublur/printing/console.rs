//! Messages on standard error, none of which can fail the run, and the lines of `--dry-run`.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use gpublur::{ErrorKind, Outcome};

use crate::arguments::flags::worded;
use crate::arguments::run_options::Verbosity;

/// Returns the text with an escape in place of each character that a terminal would obey.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || reorders {
            shown.extend(letter.escape_default())
        } else {
            shown.push(letter)
        }
    }
    shown
}

fn line(text: impl Display) {
    // In one write, so that lines from parallel runs do not mix.
    _ = io::stderr().write_all(format!("gpublur: {}\n", printable(text)).as_bytes());
}

pub fn error(text: impl Display) {
    line(format_args!("error: {text}"));
}

pub fn list_work(input: &Path, output: Option<&Path>) -> io::Result<()> {
    let arrow = output.map(|output| format!(" -> {}", output.display())).unwrap_or_default();
    writeln!(io::stdout(), "{}", printable(format_args!("{}{arrow}", input.display())))
}

/// Recognises the one error that gets no message.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(gpublur::Error::kind) == Some(ErrorKind::ClosedPipe)
        || error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}

impl Verbosity {
    pub fn is_interactive(self) -> bool {
        !self.quiet && io::stderr().is_terminal()
    }

    pub fn say(self, text: impl Display) {
        if !self.quiet {
            line(text);
        }
    }

    /// Prints the warnings, and with `-v` the time of each stage.
    pub fn tell(self, file: &Path, outcome: &Outcome) {
        for warning in &outcome.warnings {
            self.say(format_args!("warning: {}: {}", file.display(), worded(&warning.message())));
        }
        if self.verbose {
            let stages =
                outcome.timings().map(|(stage, time)| format!("{stage} {:.1} ms", time.as_secs_f64() * 1e3));
            line(format_args!("{}: {}", file.display(), stages.collect::<Vec<_>>().join(", ")));
        }
    }
}
