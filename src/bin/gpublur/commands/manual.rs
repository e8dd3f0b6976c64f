//! `gpublur completions` and `gpublur man`, both made from the command line's own grammar.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, Command};
use clap_mangen::Man;

use crate::arguments::blur_options::BlurOptions;
use crate::arguments::grammar::{EXAMPLES, grammar};
use crate::arguments::help::CLOSING_HELP;
use crate::arguments::run_options::RunOptions;
use crate::arguments::tool_options::CompletionOptions;

pub fn completions(options: &CompletionOptions) -> Result<()> {
    // With no command named, the words are a blur's.
    let blur = BlurOptions::augment_args(Command::new("blur"));
    let own = blur.get_arguments().filter(|option| !option.is_positional());
    // Their groups stay behind, and completions have no use for what an option requires.
    let mut grammar =
        grammar().args(own.map(|option| option.clone().requires(clap::builder::Resettable::Reset)));
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut grammar, "gpublur", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// One page, with the options that commands share given once.
pub fn man() -> Result<()> {
    let grammar = grammar();
    let shared = RunOptions::augment_args(Command::new("run").disable_help_flag(true));
    let mut page = Vec::new();
    let front = Man::new(grammar.clone());
    front.render_title(&mut page)?;
    front.render_name_section(&mut page)?;
    let verbatim = |text: &str| format!(".nf\n{}\n.fi\n", text.replace('\\', "\\e").replace('-', "\\-"));
    let usage = |command: &Command| {
        let usage =
            command.clone().bin_name(format!("gpublur {}", command.get_name())).render_usage().to_string();
        usage.trim_start_matches("Usage: ").to_owned()
    };
    let synopsis: Vec<String> = grammar.get_subcommands().map(usage).collect();
    write!(page, ".SH SYNOPSIS\n{}.SH EXAMPLES\n{}", verbatim(&synopsis.join("\n")), verbatim(EXAMPLES))?;
    for command in grammar.get_subcommands() {
        writeln!(
            page,
            ".SH {}\n{}.",
            command.get_name().to_uppercase(),
            command.get_about().unwrap_or_default()
        )?;
        let is_shared =
            |option: &clap::Arg| shared.get_arguments().any(|own| own.get_id() == option.get_id());
        let takes_all = command.get_arguments().filter(|option| is_shared(option)).count()
            == shared.get_arguments().count();
        let own = command.clone().disable_help_flag(true).mut_args(|option| {
            let hide = takes_all && is_shared(&option);
            if hide { option.hide(true) } else { option }
        });
        write_options(own, &mut page)?;
    }
    writeln!(page, ".SH \"FOR EVERY COMMAND THAT WORKS ON IMAGES\"")?;
    write_options(shared, &mut page)?;
    writeln!(page, ".SH NOTES\n{}", CLOSING_HELP.replace("\n\n", "\n.PP\n").replace('-', "\\-"))?;
    Ok(io::stdout().write_all(&page)?)
}

fn write_options(command: Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut section = Vec::new();
    Man::new(command).render_options_section(&mut section)?;
    page.write_all(
        String::from_utf8_lossy(&section).replace(".SH OPTIONS\n", "").replace(".SH ", ".SS ").as_bytes(),
    )
}
