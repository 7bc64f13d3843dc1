//! One job's notepad.

use crate::home::link;
use crate::home::stores::notepad;
use crate::model::digest::key_of;
use crate::model::ids::JobRef;
use crate::model::note::{JOB_BYTES, Note, bytes_besides};
use crate::model::profile::Flavor;
use crate::plan::change::Change;
use crate::plan::row::Row;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::editors::NoteToEdit;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Response, TableRow};
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::plan_rows::{explain, row_tone, way_out};
use crate::tui::screens::ways::ways_to_job;

const COLUMNS: [Column; 5] = [
    elastic("KEY", 0, 14),
    rigid("STAGED", 1),
    rigid("BYTES", 3),
    rigid("UPDATED", 2),
    elastic("VALUE", 0, 20),
];

struct Notepad {
    job: JobRef,
    stored: Vec<Note>,
    /// The stored keys, and those that are only staged so far.
    keys: Vec<String>,
    /// Why it can hold no notes.
    missing: Option<String>,
}

fn stored(context: &Context<'_>, job: &JobRef) -> Vec<Note> {
    context
        .reader
        .store(&job.profile)
        .and_then(|store| store.report(notepad::of(&store.dir, &job.id)))
        .unwrap_or_default()
}

fn staged<'a>(
    context: &'a Context<'_>,
    job: &'a JobRef,
) -> impl Iterator<Item = (&'a String, &'a Row)> {
    context.planned(job).filter_map(|row| {
        if let Some(Change::Note { key, .. }) = row.change() {
            Some((key, row))
        } else {
            None
        }
    })
}

pub fn list(context: &Context<'_>, job: &JobRef) -> Box<dyn List> {
    let stored = stored(context, job);
    let keys: std::collections::BTreeSet<_> = stored
        .iter()
        .map(|note| &note.key)
        .chain(staged(context, job).map(|(key, _)| key))
        .cloned()
        .collect();
    // The door is known once there is a plan, so asking for it then starts no process.
    let by_door = || {
        context
            .shared
            .plan
            .as_ref()
            .and_then(|_| context.engine.abilities(context.reader).ok()?.no_notepad())
    };
    let missing = (context.reader.home.flavor == Flavor::Orchestrator)
        .then(|| "an orchestrator folder has no notepad".into())
        .or_else(by_door);
    Box::new(Notepad {
        job: job.clone(),
        stored,
        keys: keys.into_iter().collect(),
        missing,
    })
}

/// Opens an entry, with any text that is already staged for it, or a new one.
pub fn editor(context: &Context<'_>, job: &JobRef, key: Option<&String>) -> Response {
    let notes = stored(context, job);
    let redactor = context.reader.redactor();
    let seen = notes
        .iter()
        .find(|note| Some(&note.key) == key)
        .map(|note| note.value.clone());
    let kept = staged(context, job)
        .find(|(own, _)| Some(*own) == key)
        .and_then(|(_, row)| match row.change()? {
            Change::Note { value, .. } => value.clone(),
            _ => None,
        });
    let initial = redactor.editable(&kept.or(seen.clone()).unwrap_or_default());
    Response::EditNote(Box::new(NoteToEdit {
        job: job.clone(),
        job_name: context
            .reader
            .job(job)
            .map_or(job.id.to_string(), |job| job.name.clone()),
        key: key.cloned(),
        seen,
        initial,
        other_keys: notes
            .iter()
            .map(|note| note.key.clone())
            .filter(|own| Some(own) != key)
            .collect(),
        other_bytes: bytes_besides(&notes, key.map_or("", String::as_str)),
    }))
}

impl Notepad {
    fn note(&self, key: &str) -> Option<&Note> {
        self.stored.iter().find(|note| note.key == key)
    }

    fn unless_missing(&self, response: impl FnOnce() -> Response) -> Response {
        self.missing
            .clone()
            .map_or_else(response, Response::Explain)
    }
}

impl List for Notepad {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.keys.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of(&self.keys[at])
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.keys, filter, |key, query| {
            !problems_only && query.matches(&[key], &[])
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |key: &String| {
            let note = self.note(key);
            let change = staged(context, &self.job).find(|(own, _)| *own == key);
            row([
                context.plain(key),
                change
                    .map(|(_, row)| context.cell(row_tone(row), row.action.plain()))
                    .unwrap_or_default(),
                context.dim(note.map_or("-".into(), |note| note.value.len().to_string())),
                context.dim(
                    note.and_then(|note| note.updated_at)
                        .map_or("-".into(), |at| context.clock.relative(at)),
                ),
                context.plain(note.map_or("", |note| &note.value)),
            ])
            .with_number(2, note.map(|note| note.value.len() as f64))
            .with_time(3, note.and_then(|note| note.updated_at))
        };
        picked(&self.keys, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let key = &self.keys[at];
        let note = self.note(&self.keys[at]);
        doc.rule(key);
        if let Some(note) = &note {
            doc.text(Tone::Plain, &note.value);
        }
        let edit = self.unless_missing(|| editor(context, &self.job, Some(key)));
        links.offer(KeyAction::Edit, "edit", edit.clone());
        links.offer(KeyAction::Open, "", edit);
        for (_, row) in staged(context, &self.job).filter(|(own, _)| *own == key) {
            doc.rule(&format!("staged: {}", row.action.plain()));
            explain(doc, row, &context.clock);
            doc.text(row_tone(row), &row.detail);
            way_out(row, links);
            links.offer(
                KeyAction::Unstage,
                "unstage",
                Response::Unstage(vec![row.id.clone()]),
            );
        }
        let delete = Change::Note {
            job: self.job.clone(),
            key: key.clone(),
            seen: note.map(|note| note.value.clone()),
            value: None,
        };
        links.offer(
            KeyAction::Delete,
            "delete",
            self.unless_missing(|| Response::Stage(vec![delete])),
        );
        links.copyable("value", note.map(|note| &note.value));
        links.copyable("key", Some(key));
    }

    fn empty(&self) -> (Tone, String) {
        (
            Tone::Dim,
            self.missing
                .as_ref()
                .map_or("The notepad is empty.".into(), |why| {
                    format!("No notes: {why}.")
                }),
        )
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::NOTEPAD]
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        let running = context
            .reader
            .store(&self.job.profile)
            .zip(context.reader.job(&self.job))
            .is_some_and(|(store, job)| link::may_be_running(store, job, context.clock.now));
        if running {
            banner.text(
                Tone::Warn,
                "! The job is running, and the agent may change these notes.",
            );
        }
        if !self.stored.is_empty() {
            banner.text(
                Tone::Dim,
                &format!(
                    "{} of {JOB_BYTES} bytes used",
                    bytes_besides(&self.stored, "")
                ),
            );
        }
    }

    fn around(
        &self,
        context: &Context<'_>,
        _: Option<&str>,
        Detail { links, .. }: &mut Detail<'_>,
    ) {
        links.offer(
            KeyAction::Add,
            "add",
            self.unless_missing(|| editor(context, &self.job, None)),
        );
        links.go(
            KeyAction::Notepad,
            "",
            Some(crate::tui::place::Place::Notepad(self.job.clone())),
        );
        ways_to_job(context, &self.job, links);
    }
}
