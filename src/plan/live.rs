//! The live jobs and notes as planning reads them: an unreadable store is a refusal, never an empty one.

use itertools::Itertools;
use serde_json::Value;

use super::{Refusal, Result};
use crate::home::stores::jobs::JobsFile;
use crate::home::stores::notepad;
use crate::home::{Store, link};
use crate::model::{Field, Fields, Job, JobState, Note, Patch, Stamp, StoreKind, Time, host_zone};

pub fn live_fields(job: &Job) -> Fields {
    Fields::of(job, host_zone())
}

pub fn require_readable(store: &Store, kind: StoreKind) -> Result<()> {
    match store.problem_with(kind) {
        Some(problem) => Err(problem.clone().into()),
        None => Ok(()),
    }
}

pub fn readable_jobs(store: &Store) -> Result<&JobsFile> {
    require_readable(store, StoreKind::Jobs)?;
    Ok(store.jobs())
}

pub fn has_job(store: &Store, id: &str) -> Result<bool> {
    Ok(readable_jobs(store)?.get(id).is_some())
}

pub fn live_job<'a>(store: &'a Store, id: &str) -> Result<&'a Job> {
    readable_jobs(store)?
        .get(id)
        .ok_or_else(|| Refusal::Missing(format!("the profile {} has no job {id}", store.dir.name)))
}

pub fn live_notes(store: &Store, id: &str) -> Result<Vec<Note>> {
    Ok(notepad::of(&store.dir, id).known()?.unwrap_or_default())
}

pub fn live_note(store: &Store, id: &str, key: &str) -> Result<Option<String>> {
    Ok(live_notes(store, id)?
        .into_iter()
        .find(|note| note.key == key)
        .map(|note| note.value))
}

/// Whether the job is wholly on, or wholly paused.
pub fn is_switched(job: &Job, on: bool) -> bool {
    if on {
        job.enabled && job.state == JobState::Scheduled && job.paused_at.is_none()
    } else {
        !job.enabled && job.state == JobState::Paused
    }
}

/// Whether a patch gives a one-shot that has run a new time to run at.
pub fn is_rearming(job: &Job, patch: &Patch) -> bool {
    let is_a_time = |schedule: &Value| schedule.as_str().and_then(Stamp::parse).is_some();
    job.is_completed()
        && job.schedule.is_once()
        && patch.get(&Field::Schedule).is_some_and(is_a_time)
}

pub fn refuse_hazardous_file(store: &Store) -> Result<()> {
    match readable_jobs(store)?.write_hazard(store.dir.flavor) {
        Some(hazard) => Err(Refusal::Unsafe(hazard)),
        None => Ok(()),
    }
}

pub fn refuse_while_running(store: &Store, job: &Job, now: Time) -> Result<()> {
    if let Some(problem) = store.problem_with(StoreKind::Executions) {
        Err(Refusal::Unsafe(format!(
            "cannot tell whether it is running: {problem}"
        )))
    } else if link::may_be_running(store, job, now) {
        Err(Refusal::Unsafe(
            "it is running; delete it when the run has ended".into(),
        ))
    } else {
        Ok(())
    }
}

pub fn list_ids(jobs: &[&Job]) -> String {
    jobs.iter().filter_map(|job| job.id.as_ref()).join(", ")
}
