//! The command line. Its names are a promise: add to them, never rename them.

use crate::cli::commands;
use crate::cli::flags::{Global, OptionalSetup};
use clap::{Parser, Subcommand};

/// Browse a Hermes Agent home, and change it through a confirmed plan.
///
/// With no command, opens the interface. Exit codes: 0 done, 1 failed, 2 usage, 3 needs the operator.
#[derive(Parser)]
#[command(name = "steward", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub interface: OptionalSetup,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    Demo(commands::demo::Arguments),
    Profiles(commands::profiles::Arguments),
    Jobs(commands::jobs::Arguments),
    Agenda(commands::agenda::Arguments),
    Check(commands::check::Arguments),
    Fires(commands::fires::Arguments),
    Slots(commands::slots::Arguments),
    Costs(commands::costs::Arguments),
    Logs(commands::logs::Arguments),
    Sessions(commands::sessions::Arguments),
    Bindings(commands::bindings::Arguments),
    Obligations(commands::obligations::Arguments),
    Transcript(commands::transcript::Arguments),
    Search(commands::search::Arguments),
    Watch(commands::watch::Arguments),
    Notepad(commands::notepad::Arguments),
    /// Pause, resume, trigger, delete, add, edit, clone or move jobs
    #[command(subcommand)]
    Job(Box<commands::job::Arguments>),
    Resend(commands::resend::Arguments),
    #[command(alias = "estop")]
    EmergencyStop(commands::emergency_stop::Arguments),
    Plan(commands::plan::Arguments),
    Apply(commands::apply::Arguments),
    Provision(commands::provision::Arguments),
    Adopt(commands::adopt::Arguments),
    Resolve(commands::resolve::Arguments),
    Init(commands::init::Arguments),
    /// Print the JSON Schema of a setup
    Schema,
    Changes(commands::changes::Arguments),
    Revert(commands::revert::Arguments),
    Record(commands::record::Arguments),
    Ack(commands::ack::Arguments),
    History(commands::history::Arguments),
    Trash(commands::trash::Arguments),
    Restore(commands::restore::Arguments),
    Undo(commands::undo::Arguments),
    Export(commands::export::Arguments),
    Ssh(commands::ssh::Arguments),
    Fleet(commands::fleet::Arguments),
    Completions(commands::completions::Arguments),
    /// Print the man page
    Man,
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;

    fn section(command: &clap::Command, path: &str, page: &mut String) {
        let arguments: Vec<_> = command
            .get_arguments()
            .filter(|argument| path == "steward" || !argument.is_global_set())
            .collect();
        *page += &format!(
            "\n## `{path}`\n\n{}.\n",
            command
                .get_about()
                .unwrap()
                .to_string()
                .trim_end_matches('.')
        );
        *page += if arguments.is_empty() {
            ""
        } else {
            "\n| Argument | Meaning |\n|---|---|\n"
        };
        for argument in arguments {
            let value = argument
                .get_value_names()
                .map_or(argument.get_id().as_str().to_uppercase(), |names| {
                    names[0].to_string()
                });
            let choices: Vec<_> = argument
                .get_possible_values()
                .iter()
                .map(|choice| choice.get_name().to_owned())
                .collect();
            let value = if choices.is_empty() {
                value
            } else {
                choices.join("\\|")
            };
            let short = argument
                .get_short()
                .map_or(String::new(), |short| format!("-{short}, "));
            let spelling = match argument.get_long() {
                Some(long)
                    if argument.get_action().takes_values()
                        && !argument.is_require_equals_set() =>
                {
                    format!("{short}--{long} {value}")
                }
                Some(long) => format!("{short}--{long}"),
                None if argument.is_required_set() => value,
                None => format!("[{value}]"),
            };
            let default = argument
                .get_default_values()
                .first()
                .map_or(String::new(), |default| {
                    format!(" (default: {})", default.display())
                });
            let variable = argument
                .get_env()
                .map_or(String::new(), |name| format!(" (`{}`)", name.display()));
            *page += &format!(
                "| `{spelling}` | {}{default}{variable} |\n",
                argument.get_help().unwrap()
            );
        }
        for inner in command.get_subcommands() {
            section(inner, &format!("{path} {}", inner.get_name()), page);
        }
    }

    #[test]
    fn the_command_reference_is_current() {
        let mut page = "# Commands\n\nGenerated from the argument definitions; `UPDATE_DOCS=1 \
                        cargo test` rewrites it. The options of `steward` itself work on every \
                        command.\n"
            .to_owned();
        section(&Cli::command(), "steward", &mut page);
        crate::assert_doc_is_current("docs/commands.md", &page);
    }
}
