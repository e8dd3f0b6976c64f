//! The command line's grammar: steps joined by `--then`, each a blur unless it names a command.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::error::ContextKind;
use clap::{Arg, Args, CommandFactory, Parser, Subcommand};

use super::run_options::RunOptions;
use super::step_options::{CLOSING_HELP, StepCommand, with_examples};
use super::tool_options::{BenchOptions, CompletionOptions, DevicesOptions, VerifyOptions};
use super::usage::usage;

pub const EXAMPLES: &str = "  \
  gpublur in.png out.png --radius 3
  gpublur photos/ blurred/ --radius 3
  gpublur mask in.jpg avatar.png --center 50%,50% --radius 50% --feather 0 --crop
  gpublur redact photos/ safe/ --boxes labels/ --pad 10%
  gpublur reduce photos/ --sort sharpness
  gpublur in.png out.png --radius 3 --then reduce --json";

const COMMON_OPTIONS: &str = "\
Common options (`gpublur COMMAND --help` has them all):
  -r, --radius R     The blur's standard deviation in pixels, as in CSS blur()
      --box X,Y,W,H  Work only there; also --ellipse, --circle, --polygon, --mask and --boxes
      --quality Q    JPEG quality, 1 to 100
      --then STEP    Go on with another command, on the result
      --cpu, --gpu   Use only that device
  -q, -v             Say less, or more";

/// Blur, mask, redact and measure images on an NVIDIA GPU, with a fast CPU fallback
#[derive(Parser)]
#[command(name = "gpublur", version, propagate_version = true, arg_required_else_help = true)]
#[command(override_usage = "gpublur IN OUT --radius R [OPTIONS]\n       gpublur COMMAND [OPTIONS]")]
#[command(help_template = with_examples(EXAMPLES), after_help = format!("{COMMON_OPTIONS}\n\n{CLOSING_HELP}"))]
struct Line {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a run has only a few")]
pub enum Command {
    #[command(flatten)]
    Step(StepCommand),
    /// Show the cards, the CPU and any running helper, or why no card can be used
    Devices(DevicesOptions),
    /// Check this machine's GPU against its CPU
    Verify(VerifyOptions),
    /// Time the kernels
    Bench(BenchOptions),
    /// Write a shell's completion script
    Completions(CompletionOptions),
    /// Write the manual page, for `man -l -`
    Man,
}

pub fn grammar() -> clap::Command {
    Line::command()
}

#[derive(Default)]
struct Step {
    command: Option<OsString>,
    words: Vec<OsString>,
    first_path: Option<OsString>,
}

/// Returns the option that `word` ends with, and whether the next word is its value.
fn find_option<'a>(word: &str, options: &[&'a Arg]) -> Option<(&'a Arg, bool)> {
    let takes_value = |option: &Arg| option.get_action().takes_values();
    if let Some(long) = word.strip_prefix("--") {
        let name = long.split('=').next()?;
        let is_named = |option: &&&Arg| {
            option.get_long() == Some(name) || option.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        return options
            .iter()
            .find(is_named)
            .map(|&option| (option, takes_value(option) && !long.contains('=')));
    }
    // Short flags can be run together, up to one that takes a value.
    let mut letters = word.strip_prefix('-')?.chars();
    loop {
        let letter = letters.next()?;
        let option = *options.iter().find(|option| option.get_short() == Some(letter))?;
        if takes_value(option) || letters.as_str().is_empty() {
            return Some((option, takes_value(option) && letters.as_str().is_empty()));
        }
    }
}

/// Splits at `--then`, picks out each step's command, and moves the run's options to the first step.
fn split(words: Vec<OsString>) -> Vec<Step> {
    let (grammar, run) = (grammar(), RunOptions::augment_args(clap::Command::new("run")));
    let options: Vec<&Arg> = grammar.get_subcommands().flat_map(clap::Command::get_arguments).collect();
    let (mut steps, mut moved) = (vec![Step::default()], Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let (is_first, text) = (steps.len() == 1, word.to_string_lossy().into_owned());
        let step = steps.last_mut().expect("there is a first step");
        if text == "--then" {
            steps.push(Step::default());
        } else if text == "--" {
            step.words.extend([word].into_iter().chain(words.by_ref()));
        } else if text.starts_with('-') && text != "-" {
            let option = find_option(&text, &options);
            let value = option.filter(|&(_, value_follows)| value_follows).and_then(|_| words.next());
            let is_for_run = option
                .is_some_and(|(option, _)| run.get_arguments().any(|own| own.get_id() == option.get_id()));
            if is_for_run && !is_first { &mut moved } else { &mut step.words }
                .extend([word].into_iter().chain(value));
        } else if step.command.is_none()
            && step.first_path.is_none()
            && (text == "help" || grammar.find_subcommand(&text).is_some())
        {
            step.command = Some(word);
        } else {
            step.first_path.get_or_insert_with(|| word.clone());
            step.words.push(word);
        }
    }
    steps[0].words.splice(0..0, moved);
    steps
}

/// A first word that is no file, and nearly a command, was meant as that command.
fn check_spelling(word: &OsString) -> Result<()> {
    let (text, grammar) = (word.to_string_lossy(), grammar());
    if text.contains(['.', '/', '\\']) || Path::new(word).exists() {
        return Ok(());
    }
    let names = grammar
        .get_subcommands()
        .flat_map(|command| [command.get_name()].into_iter().chain(command.get_all_aliases()));
    let distance = |name: &str| strsim::damerau_levenshtein(&text.to_lowercase(), name);
    match names.filter(|name| distance(name) <= (name.len() / 3).max(1)).min_by_key(|name| distance(name)) {
        Some(name) => {
            Err(usage(format!("'{text}' is neither a command nor a file; did you mean `gpublur {name}`?")))
        }
        None => Ok(()),
    }
}

/// The parser takes any option of another command's for a path that lacks a `--` before it.
fn without_path_tip(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let starts_a_path = |start: String| {
        words
            .iter()
            .any(|word| word.to_string_lossy().starts_with(&start) && Path::new(word).extension().is_some())
    };
    if error.get(ContextKind::InvalidArg).is_some_and(|start| !starts_a_path(start.to_string())) {
        error.remove(ContextKind::Suggested);
    }
    error
}

/// Returns one command for each step. The first holds the paths and the options of the whole run.
pub fn parse(words: Vec<OsString>) -> Result<Vec<Command>> {
    if words.iter().all(|word| ["-h", "--help", "-V", "--version"].iter().any(|flag| word == flag)) {
        Line::try_parse_from([OsString::from("gpublur")].into_iter().chain(words.clone()))?;
    }
    let steps = split(words);
    steps
        .iter()
        .filter(|step| step.command.is_none())
        .filter_map(|step| step.first_path.as_ref())
        .try_for_each(check_spelling)?;
    if steps.len() > 1 && steps.iter().any(|step| step.command.is_none() && step.words.is_empty()) {
        return Err(usage(
            "--then needs a step on each side, such as `--then mask --center 50%,50% --radius 40%`",
        ));
    }
    if let Some(step) = steps[1..].iter().find(|step| step.first_path.is_some()) {
        let words: Vec<_> =
            step.command.iter().chain(&step.words).map(|word| word.to_string_lossy()).collect();
        return Err(usage(format!(
            "--then {}: a step is one of {}, and paths come in the first",
            words.join(" "),
            StepCommand::NAMES.join(", ").to_lowercase()
        )));
    }
    let is_chain = steps.len() > 1;
    let parse_step = |step: Step| {
        let start = [OsString::from("gpublur"), step.command.unwrap_or("blur".into())];
        let line = Line::try_parse_from(start.iter().chain(&step.words));
        match line.map_err(|error| without_path_tip(error, &step.words))?.command {
            command if !is_chain || matches!(command, Command::Step(_)) => Ok(command),
            _ => Err(usage("--then joins only the commands that work on images")),
        }
    };
    steps.into_iter().map(parse_step).collect()
}
