//! Changes to many of a job's notes at once.

use super::live::live_notes;
use super::{Change, Refusal, Result};
use crate::home::{Reader, Store};
use crate::model::note::{bytes_besides, check_caps};
use crate::model::{JobRef, Note};
use crate::query::note_history::NotesThen;

fn store_of<'a>(reader: &'a Reader, job: &JobRef) -> Result<&'a Store> {
    let missing = || Refusal::Missing(format!("this home has no profile \"{}\"", job.profile));
    reader.store(&job.profile).ok_or_else(missing)
}

fn value_in(notes: &[Note], key: &str) -> Option<String> {
    notes
        .iter()
        .find(|note| note.key == key)
        .map(|note| note.value.clone())
}

pub fn deleting(job: &JobRef, note: &Note) -> Change {
    Change::Note {
        job: job.clone(),
        key: note.key.clone(),
        seen: Some(note.value.clone()),
        value: None,
    }
}

/// Gives each note the value that it had then. One whose earlier value is not known is left alone.
pub fn restoring(reader: &Reader, job: &JobRef, then: &NotesThen) -> Result<Vec<Change>> {
    let live = live_notes(store_of(reader, job)?, &job.id)?;
    let mut changes = Vec::new();
    for (key, value) in &then.known {
        let seen = value_in(&live, key);
        if seen != *value {
            changes.push(Change::Note {
                job: job.clone(),
                key: key.clone(),
                seen,
                value: value.clone(),
            });
        }
    }
    match (&changes[..], &then.unknown[..]) {
        ([], []) => Err(Refusal::invalid(
            "as far as Steward has recorded, the notepad is as it was then",
        )),
        ([], keys) => Err(Refusal::invalid(format!(
            "nothing shows what {} held then",
            keys.join(", ")
        ))),
        _ => Ok(changes),
    }
}

/// Moves the notes that are stored under a job's name to its id.
pub fn reclaiming(reader: &Reader, job: &JobRef) -> Result<Vec<Change>> {
    let store = store_of(reader, job)?;
    let name = &super::live::live_job(store, &job.id)?.name;
    let misplaced = JobRef::new(&job.profile, &name.as_str().into());
    let strays = live_notes(store, name)?;
    if strays.is_empty() || store.jobs().get(name).is_some() {
        return Err(Refusal::Missing(format!(
            "no notes are stored under the name {name}"
        )));
    }
    let mut own = live_notes(store, &job.id)?;
    let mut changes = Vec::new();
    for stray in strays {
        match value_in(&own, &stray.key) {
            Some(value) if value == stray.value => {}
            Some(_) => {
                return Err(Refusal::Unsafe(format!(
                    "the job has a note \"{}\" with another value; delete that one, or the one under its name",
                    stray.key
                )));
            }
            None => {
                check_caps(&stray.key, &stray.value, bytes_besides(&own, &stray.key))
                    .map_err(Refusal::invalid)?;
                changes.push(Change::Note {
                    job: job.clone(),
                    key: stray.key.clone(),
                    seen: None,
                    value: Some(stray.value.clone()),
                });
                own.push(stray.clone());
            }
        }
        changes.push(deleting(&misplaced, &stray));
    }
    // Every copy is made before any original goes.
    changes.sort_by_key(|change| matches!(change, Change::Note { value: None, .. }));
    Ok(changes)
}
