//! One job's notepad.

use super::plan_rows::{explain, way_out};
use super::*;
use crate::home::link;
use crate::lists::notes::{self, NoteRow};
use crate::lists::plan_rows::row_tone;
use crate::model::note::{JOB_BYTES, bytes_besides};
use crate::model::{Clock, Flavor, Note, PastChange};
use crate::plan::notepad;
use crate::query::{changes, note_history, tools};
use crate::syntax::json_layout;
use crate::tui::note_editor::NoteToEdit;
use crate::tui::page::{Marked, Remedy};

const BYTES_A_TOKEN: usize = 4;

struct Notepad {
    job: JobRef,
    stored: Vec<Note>,
    /// The changes to its notes, newest first.
    history: Vec<PastChange>,

    /// Why it can hold no notes.
    missing: Option<String>,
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

pub fn list(context: &Context<'_>, job: &JobRef) -> Box<dyn OpenScreen> {
    let stored = notes::stored(context.reader, job);
    let items = notes::items(&stored, staged(context, job).map(|(key, _)| key.clone()));
    // The door is known once there is a plan, so asking for it then starts no process.
    let by_door = || {
        context.shared.plan.as_ref()?;
        context.engine.abilities(context.reader).ok()?.no_notepad()
    };
    let missing = (context.reader.home.flavor == Flavor::Orchestrator)
        .then(|| "an orchestrator folder has no notepad".into())
        .or_else(by_door);
    Notepad {
        job: job.clone(),
        stored,
        missing,
        history: changes::of_notes(context.reader, job, context.clock.now),
    }
    .showing(items)
}

/// Opens an entry, with any text that is already staged for it, or a new one.
pub fn editor(context: &Context<'_>, job: &JobRef, key: Option<&String>) -> Response {
    let notes = notes::stored(context.reader, job);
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
    let initial = redactor.editable(&json_layout::indented(
        &kept.or(seen.clone()).unwrap_or_default(),
    ));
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
    fn unless_missing(&self, response: impl FnOnce() -> Response) -> Response {
        self.missing
            .clone()
            .map_or_else(response, Response::Explain)
    }

    fn describe_versions(&self, key: &str, clock: &Clock, doc: &mut Doc<'_>) {
        let versions = note_history::versions(&self.history, key);
        if !versions.is_empty() {
            doc.rule("its values, newest first");
        }
        for version in versions {
            let when = version.at.map_or("first seen".into(), |at| clock.short(at));
            let lacking = if version.is_deleted {
                "(deleted)"
            } else {
                "(not recorded)"
            };
            let value = version.value.as_deref().unwrap_or(lacking);
            doc.hanging(
                &[(Tone::Dim, &format!("{when:<12}  {:<7}  ", version.by))],
                &[(Tone::Plain, value)],
            );
        }
    }

    /// The change by which it lost notes, if that was the last one.
    fn last_deletion(&self) -> Option<&PastChange> {
        self.history
            .first()
            .filter(|change| note_history::only_deletes(change))
    }
}

impl Screen for Notepad {
    type Item = NoteRow;

    fn mark_of(&self, _: &Context<'_>, it: &NoteRow) -> Option<Marked> {
        it.note.as_ref().map(|note| Marked::Note(note.key.clone()))
    }

    fn own_cell(&self, context: &Context<'_>, it: &NoteRow, role: Role) -> Option<Line> {
        let (_, row) = staged(context, &self.job).find(|(key, _)| **key == it.key)?;
        (role == Role::Remark).then(|| context.cell(row_tone(row), row.action.plain()))
    }

    fn detail(
        &self,
        context: &Context<'_>,
        NoteRow { key, note }: &NoteRow,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let note = note.as_ref();
        doc.rule(key);
        if let Some(note) = &note {
            doc.text(Tone::Plain, &json_layout::indented(&note.value));
        }
        let edit = self.unless_missing(|| editor(context, &self.job, Some(key)));
        links.offer(KeyAction::Edit, "edit", edit.clone());
        links.offer(KeyAction::Open, "", edit);
        for (_, row) in staged(context, &self.job).filter(|(own, _)| *own == key) {
            doc.rule(&format!("staged: {}", row.action.plain()));
            explain(doc, row, &context.clock);
            doc.text(row_tone(row), &row.detail);
            way_out(row, links);
            links.unstage(vec![row.id.clone()]);
        }
        self.describe_versions(key, &context.clock, doc);
        let marked = self
            .stored
            .iter()
            .filter(|note| context.marks.contains(&Marked::Note(note.key.clone())));
        let mut deletes: Vec<Change> = marked
            .map(|note| notepad::deleting(&self.job, note))
            .collect();
        if deletes.is_empty() {
            deletes.push(Change::Note {
                job: self.job.clone(),
                key: key.clone(),
                seen: note.map(|note| note.value.clone()),
                value: None,
            });
        }
        links.offer(
            KeyAction::Delete,
            "delete",
            self.unless_missing(|| Response::Stage(deletes)),
        );
        links.copyable("value", note.map(|note| &note.value));
        links.copyable("key", Some(key));
    }

    fn empty(&self) -> (Tone, String) {
        match &self.missing {
            Some(why) => (Tone::Dim, format!("No notes: {why}.")),
            None => (Tone::Dim, NoteRow::EMPTY.into()),
        }
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        let live = context
            .reader
            .store(&self.job.profile)
            .zip(context.reader.job(&self.job));
        if self.missing.is_none()
            && live.is_some_and(|(store, job)| tools::lacks_terminal(store, job))
        {
            banner.text(
                Tone::Warn,
                "! The job has no terminal, so it cannot update these notes.",
            );
        }
        let running =
            live.is_some_and(|(store, job)| link::may_be_running(store, job, context.clock.now));
        if running {
            banner.text(
                Tone::Warn,
                "! The job is running, and the agent may change these notes.",
            );
        }
        if !self.stored.is_empty() {
            let used = bytes_besides(&self.stored, "");
            let tokens = used.div_ceil(BYTES_A_TOKEN);
            banner.text(Tone::Dim, &format!("{used} of {JOB_BYTES} bytes used, which add about {tokens} tokens to each prompt"));
        }
        if let Some(change) = self.last_deletion() {
            banner.text(
                Tone::Warn,
                &format!(
                    "! Notes were deleted {}.",
                    context.clock.relative(change.at)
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
        if let Some(change) = self.last_deletion() {
            let remedy = Remedy::RestoreNotes(self.job.clone(), Box::new(change.clone()));
            links.offer(KeyAction::Resolve, "restore", Response::Remedy(remedy));
        }
        links.go(KeyAction::Notepad, "", Place::Notepad(self.job.clone()));
        ways_to_job(context, &self.job, links);
    }
}
