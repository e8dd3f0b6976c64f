//! The layout of the help, and which options each command shows in it.

use clap::{Arg, Command};

pub const CLOSING_HELP: &str = "\
CUDA takes about 0.2 s to start. A folder pays that once, and so does a loop of calls, which share a helper \
process that exits three seconds after the last. For one small file, --cpu is quicker.

Exit status: 0 done; 1 a file failed; 2 wrong usage; 3 --gpu with no usable GPU; 130 interrupted.";

/// These options mean nothing where no image is written.
const FOR_WRITING: &[&str] = &[
    "output",
    "out_dir",
    "in_place",
    "allow_loss",
    "resume",
    "copy_other_files",
    "format",
    "quality",
    "depth",
    "compression",
    "metadata",
    "srgb",
    "no_audio",
    "progressive",
    "chroma",
    "background",
];
/// These options mean nothing where the input is one mesh.
const FOR_IMAGE_INPUTS: &[&str] =
    &["out_dir", "in_place", "files_from", "null", "resume", "shard", "videos", "copy_other_files", "nodata"];

/// The commands, as the top of the help groups them. The rest come last.
const GROUPS: [(&str, &[&str]); 4] = [
    ("Blur and filter", &["blur", "sharpen", "median", "morph", "adjust"]),
    ("Cut and combine", &["resize", "crop", "mask", "overlay", "shadow", "convert"]),
    ("Hide", &["redact"]),
    ("Measure", &["reduce", "threshold"]),
];

/// Lays out the help that lists the commands.
pub fn overview(line: Command, examples: &str) -> Command {
    let heading = *line.get_styles().get_header();
    let literal = *line.get_styles().get_literal();
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let rest: Vec<&str> =
        line.get_subcommands().map(Command::get_name).filter(|name| !is_grouped(name)).collect();
    let mut list = String::new();
    for (title, names) in GROUPS.into_iter().chain([("Other", &rest[..])]) {
        list += &format!("\n{heading}{title}:{heading:#}");
        for name in names {
            let about =
                line.find_subcommand(name).and_then(Command::get_about).expect("each says what it does");
            list += &format!("\n  {literal}{name:<13}{literal:#}{about}");
        }
    }
    line.help_template(with_examples(examples).replace("\n{all-args}", &list))
}

pub fn with_examples(examples: &str) -> String {
    format!("{{about}}\n\nExamples:\n{examples}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}")
}

/// Hides the shared options that a step has no use for, and shows in `-h` those that matter most to it. The
/// hidden ones still parse, since a later step of a chain may use them.
pub fn tailor(step: Command) -> Command {
    let (useless, wanted): (&[&str], &[&str]) = match step.get_name() {
        "reduce" => (FOR_WRITING, &[]),
        "voxelize" => (FOR_IMAGE_INPUTS, &[]),
        "redact" => (&[], &["boxes", "class", "pad", "unlabelled", "cells", "videos", "no_audio"]),
        "mask" => (&[], &["ellipse", "corners", "background"]),
        "resize" => (&[], &["background", "progressive", "srgb", "copy_other_files"]),
        "convert" => (&[], &["depth", "background", "progressive", "srgb", "metadata"]),
        _ => (&[], &[]),
    };
    let name = step.get_name().to_owned();
    step.after_long_help(CLOSING_HELP).mut_args(|option: Arg| match option.get_id().as_str() {
        "paths" if name == "reduce" => option.help("The inputs: files, folders, or - for standard input"),
        "paths" if name == "voxelize" => option.help("The mesh, and the stack or numbered files to write"),
        "invert" if name == "threshold" => {
            option.help("Take what is at or below the level instead").help_heading(None)
        }
        "feather" | "color" if name == "redact" => option.hide_short_help(true),
        id if useless.contains(&id) => option.hide(true),
        id if wanted.contains(&id) => option.hide_short_help(false),
        _ => option,
    })
}
