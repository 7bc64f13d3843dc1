//! Reads the `hermes cron` commands in a shell script, and keeps those that their output confirms.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::history::{PAUSED, spelt};
use crate::model::{ChangeKind, Field, Sides};
use crate::syntax::shell;

pub struct Done {
    pub job: String,
    pub kind: ChangeKind,
    pub fields: BTreeMap<String, Sides>,
}

/// Each kind's verbs, and how the line that confirms it starts.
const KINDS: [(ChangeKind, &[&str], &str); 5] = [
    (ChangeKind::Created, &["create", "add"], "Created job: "),
    (ChangeKind::Edited, &["edit"], "Updated job: "),
    (ChangeKind::Paused, &["pause"], "Paused job: "),
    (ChangeKind::Resumed, &["resume"], "Resumed job: "),
    (
        ChangeKind::Removed,
        &["remove", "rm", "delete"],
        "Removed job: ",
    ),
];

pub fn confirmed(command: &str, output: &str) -> Vec<Done> {
    let script = shell::commands(command);
    let mut done = notes(&script, output);
    for (kind, verbs, confirmation) in KINDS {
        let commands: Vec<&[String]> = cron_commands(&script)
            .filter(|words| verbs.contains(&words[0].as_str()))
            .collect();
        let confirmations = output
            .lines()
            .filter_map(|line| line.trim().strip_prefix(confirmation));
        for (position, rest) in confirmations.enumerate() {
            // The line is `<id>` or `<name> (<id>)`.
            let (name, id) = rest
                .strip_suffix(')')
                .and_then(|rest| rest.rsplit_once(" ("))
                .unwrap_or((rest, rest));
            let names_it = |words: &&&[String]| {
                words
                    .iter()
                    .any(|word| word == id || word.eq_ignore_ascii_case(name))
            };
            // A loop runs one command for many jobs.
            let Some(words) = commands
                .iter()
                .find(names_it)
                .or(commands.get(position))
                .or(commands.last())
            else {
                continue;
            };
            done.push(Done {
                job: id.into(),
                kind,
                fields: fields(kind, &words[1..]),
            });
        }
    }
    done
}

/// What `hermes cron notepad JOB set KEY VALUE` and `… delete KEY` did.
fn notes(script: &[Vec<String>], output: &str) -> Vec<Done> {
    let commands: Vec<&[String]> = cron_commands(script)
        .filter(|words| words[0] == "notepad")
        .collect();
    if commands.is_empty() {
        return Vec::new();
    }
    let mut unused = commands.clone();
    let mut done = Vec::new();
    for line in output.lines() {
        let Some((verb, rest)) = line.trim().split_once(" notepad key '") else {
            continue;
        };
        let Some((key, job)) = rest
            .strip_suffix('.')
            .and_then(|rest| rest.rsplit_once("' for job "))
        else {
            continue;
        };
        // The shell may have filled in the job, as from the session's id.
        let sets_it = |words: &&[String]| match words {
            [_, named, action, own, _] => {
                action == "set" && own == key && (named == job || !is_literal(named))
            }
            _ => false,
        };
        let after = match verb {
            "Set" => {
                let value = unused
                    .iter()
                    .position(sets_it)
                    .map(|at| &unused.remove(at)[4]);
                value
                    .filter(|value| is_literal(value))
                    .map(|value| value.as_str().into())
            }
            "Deleted" => Some(Value::Null),
            _ => continue,
        };
        done.push(Done {
            job: job.into(),
            kind: ChangeKind::Note,
            fields: [(
                key.into(),
                Sides {
                    before: None,
                    after,
                },
            )]
            .into(),
        });
    }
    done
}

/// Whether the shell passed a word on as it is written.
fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`'])
}

/// The words after `hermes … cron` in each command that has them.
fn cron_commands(script: &[Vec<String>]) -> impl Iterator<Item = &[String]> {
    let is_hermes =
        |word: &String| word.rsplit('/').next() == Some("hermes") || word == "hermes_cli.main";
    script.iter().filter_map(move |command| {
        let after = &command[command.iter().position(is_hermes)?..];
        let cron = after.iter().position(|word| word == "cron")?;
        Some(&after[cron + 1..]).filter(|rest| !rest.is_empty())
    })
}

fn fields(kind: ChangeKind, arguments: &[String]) -> BTreeMap<String, Sides> {
    match kind {
        ChangeKind::Paused | ChangeKind::Resumed => {
            return [(PAUSED.into(), Sides::to(kind == ChangeKind::Paused))].into();
        }
        ChangeKind::Created | ChangeKind::Edited => {}
        ChangeKind::Removed | ChangeKind::Note | ChangeKind::Setting => return BTreeMap::new(),
    }
    let mut given: Vec<(Field, Option<&str>)> = Vec::new();
    let mut positional = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else {
            positional.push(word);
            continue;
        };
        let (flag, attached) = flag
            .split_once('=')
            .map_or((flag, None), |(flag, value)| (flag, Some(value)));
        let field = Field::ALL
            .iter()
            .find(|(_, key)| key.replace('_', "-") == flag)
            .map(|(field, _)| *field);
        match (flag, field) {
            // What these leave is not in the command, so a later trace must show it.
            ("pin" | "unpin", _) => given.extend([(Field::Model, None), (Field::Provider, None)]),
            ("no-agent" | "agent", _) => given.push((Field::NoAgent, None)),
            ("clear-skills", _) => given.push((Field::Skills, None)),
            ("skill" | "add-skill" | "remove-skill", _)
            | (_, Some(Field::Repeat | Field::Workdir)) => {
                attached.or_else(|| words.next());
                given.push((field.unwrap_or(Field::Skills), None));
            }
            (_, Some(field)) => given.push((field, attached.or_else(|| words.next()))),
            (_, None) => {}
        }
    }
    if kind == ChangeKind::Created {
        for (field, text) in [Field::Schedule, Field::Prompt].into_iter().zip(positional) {
            given.push((field, Some(text)));
        }
    }
    let sides = |field: Field, text: Option<&str>| {
        // Hermes turns a bare duration into something else.
        let is_stored_so = |text: &&str| {
            is_literal(text)
                && (field != Field::Schedule || text.contains(' ') && !text.starts_with("in "))
        };
        Sides {
            before: None,
            after: text
                .filter(is_stored_so)
                .map(|text| spelt(field, &text.into())),
        }
    };
    given
        .into_iter()
        .map(|(field, text)| (field.key().into(), sides(field, text)))
        .collect()
}
