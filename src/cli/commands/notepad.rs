//! `steward notepad`.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::*;
use crate::cli::naming::{addressable, job_or_remains};
use crate::lists::notes::{self, NoteRow};
use crate::model::error::Context as _;
use crate::model::note::JOB_BYTES;
use crate::model::time::parse_span;
use crate::model::{Flavor, Stamp, StoreKind, host_zone};
use crate::plan::live::live_note;
use crate::plan::notepad;
use crate::query::{changes, note_history};
use crate::text::suggestion;

/// Read or change a job's notepad
#[derive(Args)]
pub struct Arguments {
    /// An id or a name
    job: String,
    /// What to do
    #[arg(default_value = "list")]
    action: NoteAction,
    /// The entry's key; put -- before one that starts with a dash. For restore, an ISO time or an age such as 2h
    #[arg(allow_negative_numbers = true)]
    key: Option<String>,
    /// The value to set
    #[arg(allow_negative_numbers = true)]
    value: Option<String>,
    /// Read the value from this file (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with = "value")]
    value_file: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice<NoteRow>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let has_value = arguments.value.is_some() || arguments.value_file.is_some();
    match (
        arguments.action,
        &arguments.key,
        arguments.choice.filter.is_some(),
    ) {
        (NoteAction::Delete, None, true) => return delete_fitting(context, &arguments),
        (NoteAction::List, ..) | (.., false) => {}
        _ => {
            return Err(Error::usage("--where narrows only list and delete")
                .hint("Name the entry by its key alone."));
        }
    }
    let value = match (arguments.action, &arguments.key, has_value) {
        (NoteAction::List, None, false) | (NoteAction::Get, Some(_), false) => {
            return read(context, &arguments);
        }
        (NoteAction::Set, Some(_), true) => match &arguments.value_file {
            Some(file) => Some(value_from(file)?),
            None => arguments.value,
        },
        (NoteAction::Delete, Some(_), false) => None,
        (NoteAction::Restore, Some(time), false) => return restore(context, &arguments, time),
        (NoteAction::Reclaim, None, false) => {
            let job = addressable(context.reader.find_job(&arguments.job)?)?;
            let changes = notepad::reclaiming(&context.reader, &job)?;
            return context.write(&Request::of(changes), &arguments.consent);
        }
        _ => {
            return Err(Error::usage(
                "write: notepad JOB [list | get KEY | set KEY VALUE | delete KEY | restore TIME | reclaim]",
            )
            .hint("--value-file FILE may stand for VALUE."));
        }
    };
    let job = addressable(context.reader.find_job(&arguments.job)?)?;
    let key = arguments.key.unwrap_or_default();
    // If the notepad cannot be read, the plan says so on the row.
    let seen = context
        .reader
        .store(&job.profile)
        .and_then(|store| live_note(store, &job.id, &key).ok())
        .flatten();
    let change = Change::Note {
        job,
        key,
        seen,
        value,
    };
    context.write(&Request::of(vec![change]), &arguments.consent)
}

fn delete_fitting(context: &mut Context<'_>, arguments: &Arguments) -> Result<Exit> {
    let job = addressable(context.reader.find_job(&arguments.job)?)?;
    let scene = Scene::of(&context.reader, context.engine.clock());
    let items = notes::items(&notes::stored(&context.reader, &job), []);
    let rows = arguments
        .choice
        .picker(usize::MAX, &scene)?
        .pick(&items)?
        .for_write()?;
    let notes = rows.iter().filter_map(|row| row.note.as_ref());
    let changes: Vec<Change> = notes.map(|note| notepad::deleting(&job, note)).collect();
    if changes.is_empty() {
        return Err(Error::failed(format!(
            "no note fits \"{}\"",
            arguments.choice.typed()
        )));
    }
    context.write(&Request::of(changes), &arguments.consent)
}

fn restore(context: &mut Context<'_>, arguments: &Arguments, typed: &str) -> Result<Exit> {
    let job = addressable(context.reader.find_job(&arguments.job)?)?;
    let now = context.engine.clock().now;
    let stamped = Stamp::parse(typed).map(|stamp| stamp.at(host_zone()));
    let Some(time) = stamped.or_else(|| Some(now.plus(-parse_span(typed)?))) else {
        return Err(Error::usage(format!("\"{typed}\" is not a time"))
            .hint("Write one such as 2026-06-15T12:00, or an age such as 2h."));
    };
    let then = note_history::as_of(&changes::of_notes(&context.reader, &job, now), time);
    let changes = notepad::restoring(&context.reader, &job, &then)?;
    if !then.unknown.is_empty() {
        context.out.say(&format!(
            "These are left alone, because nothing shows what they held then: {}.",
            then.unknown.join(", ")
        ));
    }
    context.write(&Request::of(changes), &arguments.consent)
}

fn value_from(file: &Path) -> Result<String> {
    let source: Box<dyn Read> = if file == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(file).cannot("read", file)?)
    };
    let mut bytes = Vec::new();
    source
        .take(16 * JOB_BYTES as u64)
        .read_to_end(&mut bytes)
        .cannot("read", file)?;
    crate::syntax::from_editor(&bytes).cannot("read", file)
}

fn read(context: &mut Context<'_>, arguments: &Arguments) -> Result<Exit> {
    context.reveal(Reveal {
        reveal: arguments.consent.reveal,
    });
    if context.reader.home.flavor == Flavor::Orchestrator {
        return Err(Error::needs_operator(
            "an orchestrator folder has no notepad",
        ));
    }
    let job = job_or_remains(&context.reader, &arguments.job)?;
    let mut entries = notes::stored(&context.reader, &job);
    let readable = context.reader.problems_in(&[StoreKind::Notepad]).is_empty();
    if let Some(key) = &arguments.key {
        let guess = suggestion(key, entries.iter().map(|entry| entry.key.as_str()));
        entries.retain(|entry| entry.key == *key);
        if entries.is_empty() && readable {
            return Err(Error::failed(format!(
                "the notepad of {} has no key \"{key}\"{guess}",
                arguments.job
            )));
        }
    }
    match (context.out.json, &entries[..]) {
        (false, [entry]) if arguments.key.is_some() => {
            // Tabs are kept, so that the value can be piped; `--json` gives it exactly.
            context
                .out
                .print(&(context.out.redactor.show(&entry.value).inert_lines("\t") + "\n"))?;
        }
        _ => {
            arguments
                .choice
                .print("entries", &notes::items(&entries, []), usize::MAX, context)?;
        }
    }
    if arguments.key.is_some()
        && let Some(entry) = entries.first()
    {
        let is_spelt_out = |letter| crate::text::is_control(letter) && !"\n\t".contains(letter);
        if !context.out.json && entry.value.contains(is_spelt_out) {
            context.out.say(
                "steward: control characters are not printed as stored; --json gives them exactly",
            );
        }
        if context.out.redactor.revealing().finds(&entry.value) {
            context.out.say(
                "steward: the value holds one of this home's secrets, which is masked even with \
                 --reveal; edit it in the interface",
            );
        } else if context.out.redactor.finds(&entry.value) {
            context
                .out
                .say("steward: part of the value is masked; --reveal gives the true text");
        }
    }
    match &arguments.key {
        Some(key) if context.out.json => {
            let history = changes::of_notes(&context.reader, &job, context.engine.clock().now);
            context.finish(json!({"versions": note_history::versions(&history, key)}))
        }
        _ => context.finish(json!({})),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum NoteAction {
    List,
    Get,
    Set,
    Delete,
    /// Put the whole notepad back as it was at a time
    Restore,
    /// Move the notes that are stored under the job's name to its id
    Reclaim,
}
