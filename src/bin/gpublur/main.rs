//! The `gpublur` command.

mod arguments;
mod commands;
#[cfg(target_os = "linux")]
mod helper;
mod printing;
mod process;
#[cfg(target_os = "linux")]
mod teardown;

use anyhow::Result;
use gpublur::ErrorKind;

use crate::arguments::grammar::{self, Command};
use crate::arguments::usage::Usage;
use crate::commands::{bench, device_start, devices, images, manual, verify};
use crate::printing::console;

const FILE_FAILED: i32 = 1;
const WRONG_USAGE: i32 = 2;
const NO_GPU: i32 = 3;

fn main() {
    process::prepare();
    let status = match run() {
        Ok(true) => 0,
        Ok(false) => FILE_FAILED,
        Err(error) => explain(&error),
    };
    process::exit(status);
}

/// Returns whether everything succeeded; what did not has been reported.
fn run() -> Result<bool> {
    if let Some(served) = device_start::serve() {
        return served.map(|()| true);
    }
    let mut steps = Vec::new();
    for command in grammar::parse(std::env::args_os().skip(1).collect())? {
        match command {
            Command::Step(step) => steps.push(step),
            Command::Devices(options) => return devices::run(&options).map(|()| true),
            Command::Verify(options) => return verify::run(&options),
            Command::Bench(options) => return bench::run(&options).map(|()| true),
            Command::Completions(options) => return manual::completions(&options).map(|()| true),
            Command::Man => return manual::man().map(|()| true),
        }
    }
    images::run(&steps)
}

/// Prints the error, and returns the exit status that goes with it.
fn explain(error: &anyhow::Error) -> i32 {
    if let Some(parsing) = error.downcast_ref::<clap::Error>() {
        _ = parsing.print();
        return parsing.exit_code();
    }
    if console::is_closed_pipe(error) {
        return 0;
    }
    console::error(arguments::flags::error_words(error));
    match error.downcast_ref().map(gpublur::Error::kind) {
        Some(ErrorKind::NoGpu) => NO_GPU,
        Some(ErrorKind::Usage) => WRONG_USAGE,
        _ if error.is::<Usage>() => WRONG_USAGE,
        _ => FILE_FAILED,
    }
}
