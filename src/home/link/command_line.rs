//! Reads the `hermes cron` commands in a line of shell, and keeps those that their output confirms.

use std::collections::BTreeMap;

use crate::model::history::{PAUSED, spelt};
use crate::model::{ChangeKind, Field, Sides};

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
    let words = shlex::split(&command.replace("\\\n", " ")).unwrap_or_default();
    let mut done = Vec::new();
    for (kind, verbs, confirmation) in KINDS {
        let commands: Vec<&[String]> = cron_commands(&words)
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

/// The words after each `hermes … cron`, up to the end of that command.
fn cron_commands(words: &[String]) -> impl Iterator<Item = &[String]> {
    let is_hermes =
        |word: &String| word.rsplit('/').next() == Some("hermes") || word == "hermes_cli.main";
    let commands = words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|"));
    commands.flat_map(move |command| {
        command.split(is_hermes).skip(1).filter_map(|after| {
            let cron = after.iter().position(|word| word == "cron")?;
            Some(&after[cron + 1..]).filter(|rest| !rest.is_empty())
        })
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
    let mut words = arguments
        .iter()
        .map(|word| word.strip_suffix(';').unwrap_or(word));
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
        // The shell may have filled a value in, and Hermes turns a bare duration into something else.
        let is_literal = |text: &&str| {
            !text.contains(['$', '`'])
                && (field != Field::Schedule || text.contains(' ') && !text.starts_with("in "))
        };
        Sides {
            before: None,
            after: text
                .filter(is_literal)
                .map(|text| spelt(field, &text.into())),
        }
    };
    given
        .into_iter()
        .map(|(field, text)| (field.key().into(), sides(field, text)))
        .collect()
}
