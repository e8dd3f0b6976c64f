//! The command line's grammar: steps joined by `--then`, each a blur unless it names a command.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::habits;
use super::help::{self, CLOSING_HELP};
use super::run_options::RunOptions;
use super::step_options::StepCommand;
use super::tool_options::{BenchOptions, CompletionOptions, DevicesOptions, VerifyOptions};
use super::usage::usage;

pub const EXAMPLES: &str = "  \
  gpublur in.png out.png --radius 3
  gpublur photos/ blurred/ --radius 3
  gpublur resize in.jpg card.png --size 640 --then mask --corners 24
  gpublur redact photos/ safe/ --detect faces
  gpublur reduce photos/ --sort focus";

const MORE_HELP: &str = "`gpublur COMMAND -h` lists the main options, and --help all. -V is the version.";

/// Blur, resize, mask, redact and measure images on an NVIDIA GPU, or on the CPU
#[derive(Parser)]
#[command(name = "gpublur", version, propagate_version = true, arg_required_else_help = true)]
#[command(override_usage = "gpublur IN OUT --radius R [OPTIONS]\n       gpublur COMMAND [OPTIONS]")]
#[command(after_help = MORE_HELP)]
#[command(after_long_help = format!("{MORE_HELP}\n\n{CLOSING_HELP}"))]
struct Line {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a run has only a few")]
pub enum Command {
    #[command(flatten)]
    Step(StepCommand),
    /// Show the GPUs, or why none can be used, and optional libraries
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
    help::overview(Line::command(), EXAMPLES).mut_subcommands(|command| {
        if StepCommand::has_subcommand(command.get_name()) { help::tailor(command) } else { command }
    })
}

#[derive(Default)]
struct Step {
    command: Option<OsString>,
    words: Vec<OsString>,
    first_path: Option<OsString>,
    paths: usize,
    /// The advice on the first option that is spelt another program's way, in case the step does not parse.
    hint: Option<String>,
}

/// Returns the option that `word` ends with, and whether the next word is its value.
fn find_option<'a>(word: &str, options: &[&'a Arg]) -> Option<(&'a Arg, bool)> {
    let takes_value = |option: &Arg| option.get_action().takes_values();
    if let Some(long) = word.strip_prefix("--") {
        let name = long.split('=').next()?;
        let option = options.iter().find(|option| {
            option.get_long() == Some(name) || option.get_all_aliases().is_some_and(|all| all.contains(&name))
        })?;
        return Some((option, takes_value(option) && !long.contains('=')));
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
fn split(grammar: &clap::Command, words: Vec<OsString>) -> Vec<Step> {
    let run = RunOptions::augment_args(clap::Command::new("run"));
    let options: Vec<&Arg> = grammar.get_subcommands().flat_map(clap::Command::get_arguments).collect();
    let mut steps = vec![Step::default()];
    let mut moved = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let is_first = steps.len() == 1;
        let text = word.to_string_lossy().into_owned();
        let step = steps.last_mut().expect("there is a first step");
        if text == "--then" {
            steps.push(Step::default());
        } else if text == "--" {
            step.words.push(word);
            step.words.extend(words.by_ref());
        } else if text.starts_with('-') && text != "-" {
            let option = find_option(&text, &options);
            if step.hint.is_none() {
                // Of the short options that take a value, only -o takes one that is a word.
                let is_short_flags = option.is_some_and(|(option, value_follows)| {
                    value_follows || !option.get_action().takes_values() || option.get_id() == "output"
                });
                let is_ours = |long: &str| find_option(long, &options).is_some();
                step.hint = habits::option(&text, is_short_flags, is_ours);
            }
            let value = option.filter(|&(_, value_follows)| value_follows).and_then(|_| words.next());
            let is_for_run = option
                .is_some_and(|(option, _)| run.get_arguments().any(|own| own.get_id() == option.get_id()));
            let destination = if is_for_run && !is_first { &mut moved } else { &mut step.words };
            destination.push(word);
            destination.extend(value);
        } else if step.command.is_none()
            && step.first_path.is_none()
            && (text == "help" || grammar.find_subcommand(&text).is_some())
        {
            step.command = Some(word);
        } else {
            step.paths += 1;
            step.first_path.get_or_insert_with(|| word.clone());
            step.words.push(word);
        }
    }
    steps[0].words.splice(0..0, moved);
    steps
}

/// A first word that is no file was meant as a command if it is nearly one, or if it `cannot_be_path`.
fn check_spelling(grammar: &clap::Command, word: &OsString, cannot_be_path: bool) -> Result<()> {
    let text = word.to_string_lossy();
    if text.contains(['.', '/', '\\']) || Path::new(word).exists() {
        return Ok(());
    }
    let names = grammar
        .get_subcommands()
        .flat_map(|command| [command.get_name()].into_iter().chain(command.get_all_aliases()));
    let distance = |name: &str| strsim::damerau_levenshtein(&text.to_lowercase(), name);
    let nearest = names
        .filter(|name| cannot_be_path || distance(name) <= (name.len() / 3).max(1))
        .min_by_key(|name| distance(name));
    match habits::command(&text).or(nearest) {
        Some(name) => {
            Err(usage(format!("'{text}' is neither a command nor a file; did you mean `gpublur {name}`?")))
        }
        None => Ok(()),
    }
}

/// Improves the parser's tips for a step's words.
fn with_tips(mut error: clap::Error, step: &Step) -> anyhow::Error {
    if let Some(hint) = &step.hint
        && error.use_stderr()
    {
        return usage(hint);
    }
    let mut texts = step.words.iter().map(|word| word.to_string_lossy());
    let culprit = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if error.kind() == ErrorKind::MissingRequiredArgument
        && step.command.as_ref().is_none_or(|name| name == "blur")
        && culprit.contains("--radius")
    {
        let tip = "to convert a file without blurring it, use `gpublur convert`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    } else if !texts.any(|text| text.starts_with(&culprit) && Path::new(&*text).extension().is_some()) {
        // The parser takes any option of another command's for a path that lacks a `--` before it.
        error.remove(ContextKind::Suggested);
    }
    error.into()
}

fn parse_step(grammar: &mut clap::Command, step: &Step) -> Result<Command, clap::Error> {
    let start = [OsString::from("gpublur"), step.command.clone().unwrap_or("blur".into())];
    Ok(Line::from_arg_matches(&grammar.try_get_matches_from_mut(start.iter().chain(&step.words))?)?.command)
}

/// Returns one command for each step. The first holds the paths and the options of the whole run.
pub fn parse(words: Vec<OsString>) -> Result<Vec<Command>> {
    let mut grammar = grammar();
    if words.iter().all(|word| ["-h", "--help", "-V", "--version"].iter().any(|flag| word == flag)) {
        grammar.try_get_matches_from_mut([OsString::from("gpublur")].iter().chain(&words))?;
    }
    let steps = split(&grammar, words);
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.command.is_none()) {
        let Some(word) = &step.first_path else { continue };
        let leads = index > 0 && step.words.first() == Some(word);
        let has_paths_of_its_own =
            step.paths == 3 && !step.words.iter().any(|own| own == "--out-dir" || own == "--in-place");
        check_spelling(&grammar, word, leads || has_paths_of_its_own)?;
    }
    if steps.len() > 1 && steps.iter().any(|step| step.command.is_none() && step.words.is_empty()) {
        return Err(usage(
            "--then needs a step on each side, such as `--then mask --center 50%,50% --radius 40%`",
        ));
    }
    if let Some(step) = steps[1..].iter().find(|step| step.first_path.is_some()) {
        // The value of a mistyped option looks like a path.
        if let Err(error) = parse_step(&mut grammar, step)
            && matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::ValueValidation)
        {
            return Err(with_tips(error, step));
        }
        let words: Vec<_> =
            step.command.iter().chain(&step.words).map(|word| word.to_string_lossy()).collect();
        return Err(usage(format!(
            "--then {}: a step is one of {}, and paths come in the first",
            words.join(" "),
            StepCommand::NAMES.join(", ").to_lowercase()
        )));
    }
    let command_of = |step| match parse_step(&mut grammar, step).map_err(|error| with_tips(error, step))? {
        command if steps.len() == 1 || matches!(command, Command::Step(_)) => Ok(command),
        _ => Err(usage("--then joins only the commands that work on images")),
    };
    steps.iter().map(command_of).collect()
}
