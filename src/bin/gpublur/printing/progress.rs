//! The progress bars, which only a terminal shows.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gpublur::{Engine, Progress};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::arguments::run_options::Verbosity;

fn style(template: &str) -> ProgressStyle {
    let rate =
        |state: &ProgressState, text: &mut dyn std::fmt::Write| _ = write!(text, "{:.1}/s", state.per_sec());
    ProgressStyle::with_template(template).expect("the template is sound").with_key("rate", rate)
}

pub fn of_files(count: usize, verbosity: Verbosity) -> ProgressBar {
    let bar = if verbosity.is_interactive() { ProgressBar::new(count as u64) } else { ProgressBar::hidden() };
    bar.with_style(style("{wide_bar} {pos}/{len} files, {rate}, {eta} left"))
}

/// Does the work, and counts its frames or windows meanwhile if it has more than one.
pub fn of_frames<T>(engine: &Engine, verbosity: Verbosity, work: impl FnOnce() -> T) -> T {
    if !verbosity.is_interactive() {
        return work();
    }
    let (running, ended) = mpsc::channel::<()>();
    let show = move || {
        let bar = ProgressBar::no_length();
        while ended.recv_timeout(Duration::from_millis(150)) == Err(RecvTimeoutError::Timeout) {
            let Progress { done, expected, unit, .. } = engine.progress();
            if done > 0 && expected != 1 {
                let template = if expected == 0 {
                    "{pos} {msg}, {rate}"
                } else {
                    "{wide_bar} {pos}/{len} {msg}, {rate}, {eta} left"
                };
                bar.set_style(style(template));
                bar.set_message(unit);
                bar.set_length(expected.max(done) as u64);
                bar.set_position(done as u64);
            }
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        // The work needs no bar, so a thread that cannot start is no failure.
        _ = std::thread::Builder::new().spawn_scoped(scope, show);
        let _running = running;
        work()
    })
}
