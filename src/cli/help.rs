//! The help that people read: an overview, examples at the head of each command's, and a few topics.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Command, CommandFactory, FromArgMatches};

use super::args::Cli;
use super::flags::Global;

const OVERVIEW: &str = include_str!("../../assets/help/overview.txt");
/// Each line is a command, a tab, and what it does.
const EXAMPLES: &str = include_str!("../../assets/help/examples.txt");
const TEMPLATE: &str = "{about}\n\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";
const MORE: &str =
    "--home, -p, --json and other options work on every command: steward help options";
const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 bad usage, 3 something needs you";

/// What was asked for, or the text of a help topic.
pub fn parse() -> Result<Cli, String> {
    let parsed = teaching(Cli::command())
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.map_err(|error| match error.get(ContextKind::InvalidSubcommand) {
        Some(ContextValue::String(name)) if error.kind() == ErrorKind::InvalidSubcommand => {
            topic(name).unwrap_or_else(|| error.exit())
        }
        _ => error.exit(),
    })
}

fn topic(name: &str) -> Option<String> {
    match name {
        "words" | "glossary" => Some(include_str!("../../assets/help/words.txt").into()),
        "filters" | "filter" | "where" => {
            Some(include_str!("../../assets/help/filters.txt").into())
        }
        "options" => {
            let options = Global::augment_args(Command::new("steward")).disable_help_flag(true);
            let listed = options
                .max_term_width(100)
                .help_template("{all-args}")
                .render_help();
            Some(format!("{listed}\n{EXIT_CODES}\n"))
        }
        other => crate::text::advice::advice_on(other).map(Into::into),
    }
}

fn teaching(root: Command) -> Command {
    root.override_help(OVERVIEW)
        .mut_args(|argument| {
            let is_global = argument.is_global_set();
            argument
                .hide_short_help(is_global)
                .hide_long_help(is_global)
        })
        .mut_subcommands(|command| with_examples(command, "steward"))
}

fn with_examples(command: Command, parent: &str) -> Command {
    const MOST: usize = 5;
    let path = format!("{parent} {}", command.get_name());
    let mut examples = String::from("Examples:");
    for (line, meaning) in examples_of(&path).take(MOST) {
        examples += &format!("\n  # {meaning}\n  {line}");
    }
    command
        .help_template(TEMPLATE)
        .before_help(examples)
        .after_help(MORE)
        .mut_subcommands(|inner| with_examples(inner, &path))
}

fn examples_of(path: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = EXAMPLES.lines().filter_map(|line| line.split_once('\t'));
    all.filter(move |(line, _)| {
        let rest = line.strip_prefix(path);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(command: &Command) -> impl Iterator<Item = &Command> {
        command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set())
    }

    #[test]
    fn the_overview_names_every_command_on_one_page() {
        assert!(OVERVIEW.lines().count() <= 48);
        for text in [
            OVERVIEW.into(),
            topic("words").unwrap(),
            topic("filters").unwrap(),
        ] {
            assert!(text.lines().all(|line| line.len() <= 80), "{text}");
        }
        let words: Vec<&str> = OVERVIEW.split([' ', ',', '\n']).collect();
        for command in listed(&Cli::command()) {
            assert!(
                words.contains(&command.get_name()),
                "{}",
                command.get_name()
            );
        }
    }

    #[test]
    fn every_command_has_an_example() {
        for command in listed(&Cli::command()) {
            let path = format!("steward {}", command.get_name());
            let inner = listed(command).map(|inner| format!("{path} {}", inner.get_name()));
            for path in inner.chain([path.clone()]) {
                assert!(examples_of(&path).next().is_some(), "{path}");
            }
        }
    }
}
