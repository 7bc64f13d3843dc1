//! The command line. Its names are a promise: add to them, never rename them.

use clap::{Parser, Subcommand};

use super::commands::*;
use super::flags::{Global, OptionalSetup};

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
    Demo(demo::Arguments),
    Profiles(profiles::Arguments),
    Jobs(jobs::Arguments),
    Agenda(agenda::Arguments),
    #[command(aliases = ["status", "doctor", "findings"])]
    Check(check::Arguments),
    #[command(alias = "runs")]
    Fires(fires::Arguments),
    Slots(slots::Arguments),
    Costs(costs::Arguments),
    Logs(logs::Arguments),
    Sessions(sessions::Arguments),
    Bindings(bindings::Arguments),
    #[command(hide = true)]
    Chats(bindings::Arguments),
    Obligations(obligations::Arguments),
    Transcript(transcript::Arguments),
    Search(search::Arguments),
    Watch(watch::Arguments),
    Notepad(notepad::Arguments),
    /// Pause, resume, trigger, delete, add, edit, clone or move jobs
    #[command(subcommand)]
    Job(Box<job::Arguments>),
    Resend(resend::Arguments),
    #[command(alias = "estop")]
    EmergencyStop(emergency_stop::Arguments),
    Plan(plan::Arguments),
    Apply(apply::Arguments),
    Provision(provision::Arguments),
    Adopt(adopt::Arguments),
    Resolve(resolve::Arguments),
    Init(init::Arguments),
    /// Print the JSON Schema of a setup
    Schema,
    Changes(changes::Arguments),
    Revert(revert::Arguments),
    Record(record::Arguments),
    Ack(ack::Arguments),
    History(history::Arguments),
    Trash(trash::Arguments),
    Restore(restore::Arguments),
    Undo(undo::Arguments),
    Export(export::Arguments),
    Ssh(ssh::Arguments),
    Fleet(fleet::Arguments),
    Completions(completions::Arguments),
    /// Print the man page
    Man,
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;
    use std::collections::HashSet;

    /// `described` holds the rows that are on the page already, so that an option is explained once.
    fn section(
        command: &clap::Command,
        path: &str,
        page: &mut String,
        described: &mut HashSet<String>,
    ) {
        let arguments: Vec<_> = command
            .get_arguments()
            .filter(|argument| path == "steward" || !argument.is_global_set())
            .filter(|argument| !argument.is_hide_set())
            .collect();
        *page += &format!(
            "\n## `{path}`\n\n{}.\n",
            command
                .get_about()
                .unwrap()
                .to_string()
                .trim_end_matches('.')
        );
        let mut rows = String::new();
        let mut repeated = Vec::new();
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
            // Each list's fields and columns are left to its own help.
            let help = argument.get_help().unwrap().to_string();
            let meaning = help.split(". The ").next().unwrap();
            let row = format!("| `{spelling}` | {meaning}{default}{variable} |\n");
            match argument.get_long() {
                Some(long) if !described.insert(row.clone()) => {
                    repeated.push(format!("`--{long}`"))
                }
                _ => rows += &row,
            }
        }
        if !rows.is_empty() {
            *page += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
        }
        if !repeated.is_empty() {
            *page += &format!("\nAs above: {}.\n", repeated.join(", "));
        }
        for inner in command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set())
        {
            section(
                inner,
                &format!("{path} {}", inner.get_name()),
                page,
                described,
            );
        }
    }

    #[test]
    fn the_command_reference_is_current() {
        let mut page = "# Commands\n\nThe options of `steward` itself work on every command. `steward help COMMAND` adds \
                        examples, and the fields that a list can be filtered by.\n".to_owned();
        section(&Cli::command(), "steward", &mut page, &mut HashSet::new());
        crate::assert_doc_is_current("docs/commands.md", &page);
    }
}
