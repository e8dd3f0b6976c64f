//! Maps, slides and stacks: what their samples mean, and their way through in windows.

mod meaning;
mod windows;

/// Returns the command line of these steps, whose paths come in the first.
fn line(steps: &str, paths: &str) -> String {
    steps.replacen(' ', &format!(" {paths} "), 1)
}
