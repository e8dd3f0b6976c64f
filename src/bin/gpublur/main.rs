//! The `gpublur` command.

mod bench;
mod chain;
mod console;
mod devices;
mod folder;
mod job;
mod manual;
mod options;
mod plot;
mod process;
mod region;
mod report;
mod steps;
mod values;
mod verify;
mod warm;

use anyhow::Result;
use gpublur::ErrorKind;

use chain::{Command, Usage};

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
    if let Some(served) = warm::serve() {
        return served.map(|()| true);
    }
    let commands = chain::parse(std::env::args_os().skip(1).collect())?;
    match &commands[0] {
        Command::Devices(options) => devices::run(options).map(|()| true),
        Command::Verify(options) => verify::run(options),
        Command::Bench(options) => bench::run(options).map(|()| true),
        Command::Completions(options) => manual::completions(options).map(|()| true),
        Command::Man => manual::man().map(|()| true),
        _ => job::run(&commands),
    }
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
    console::error(format_args!("{error:#}"));
    match error.downcast_ref().map(gpublur::Error::kind) {
        Some(ErrorKind::NoGpu) => NO_GPU,
        Some(ErrorKind::Usage) => WRONG_USAGE,
        _ if error.is::<Usage>() => WRONG_USAGE,
        _ => FILE_FAILED,
    }
}
