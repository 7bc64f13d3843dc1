//! Checks of a job's notepad.

use super::examined::{Examined, Observation, seen};
use crate::health::finding::{Code, Finding};
use crate::model::note::{JOB_BYTES, VALUE_BYTES};
use crate::text::{plural, shell_word};

pub fn nearly_full(it: &Examined<'_>) -> Observation {
    let id = it.job.id.as_ref()?;
    let size = it.store.note_counts().by_job.get(id)?;
    let (what, bytes, limit) = [
        ("a notepad", size.bytes, JOB_BYTES),
        ("a note", size.largest_value, VALUE_BYTES),
    ]
    .into_iter()
    .find(|(_, bytes, limit)| bytes * 10 > limit * 9)?;
    seen(
        format!(
            "has {what} of {bytes} bytes, and Hermes refuses a write beyond {limit} while the run still succeeds"
        ),
        format!(
            "Delete or shorten what it no longer needs: `steward notepad {} --sort bytes` lists it.",
            shell_word(id)
        ),
    )
}

/// Hermes stores a note under any word that it is given, and reads only those under the job's id.
pub fn under_its_name(it: &Examined<'_>) -> Option<Finding> {
    let Examined { store, job, .. } = it;
    let size = store.note_counts().by_job.get(job.name.as_str())?;
    let id = job.id.as_ref()?;
    if store.jobs().get(&job.name).is_some() {
        return None;
    }
    let message = format!(
        "{} never sees {} stored under its name, because Hermes gives a run only those under its id",
        job.name,
        plural(size.entries, "note")
    );
    let hint = format!(
        "Move them with `steward notepad {} reclaim`, and tell the job its id in its prompt.",
        shell_word(id)
    );
    let finding = Finding::new(&job.profile, Code::RecordsMisplaced, message, hint);
    Some(
        finding
            .about_job(store, id)
            .about(Finding::NOTES_UNDER_NAME),
    )
}
