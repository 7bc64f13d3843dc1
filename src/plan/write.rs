//! The writes that a door can be asked for, each with how its target is observed and read back.
//!
//! A write is stored in its intent, so a field may be added with a default but never renamed.

use crate::home::Store;
use crate::home::StoreKind;
use crate::home::stores::jobs::JobsFile;
use crate::home::stores::notepad;
use crate::model::fields::Field;
use crate::model::fields::Fields;
use crate::model::fields::Patch;
use crate::model::ids::JobId;
use crate::model::job::Job;
use crate::model::note::Note;
use crate::model::time::Time;
use crate::model::time::host_zone;
use crate::plan::base::NewIds;
use crate::plan::settings::Values;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "write", rename_all = "snake_case")]
pub enum Write {
    Create {
        fields: Fields,
        paused: bool,
        stand_in: JobId,
    },
    /// Sends `patch`, then pauses or resumes. `once` says whether the job is a one-shot afterwards.
    Update {
        id: JobId,
        patch: Patch,
        once: bool,
        enable: Option<bool>,
    },
    Trigger {
        id: JobId,
    },
    Delete {
        id: JobId,
    },
    Restore {
        id: JobId,
        capture: String,
    },
    /// Sets an entry, or deletes it.
    Note {
        id: JobId,
        key: String,
        value: Option<String>,
    },
    Config {
        unit: String,
        values: Values,
    },
    /// Erases a capture from Trash. No door is involved.
    Purge {
        capture: String,
    },
}

pub fn live_fields(job: &Job) -> Fields {
    Fields::of(job, host_zone())
}

/// The profile's jobs, unless they cannot be read.
pub fn readable_jobs(store: &Store) -> Result<&JobsFile, String> {
    store.problem_with(StoreKind::Jobs).map_or(Ok(store.jobs()), |problem| Err(format!("{problem}. Mend it first")))
}

pub fn live_job<'a>(store: &'a Store, id: &str) -> Result<&'a Job, String> {
    readable_jobs(store)?.get(id).ok_or_else(|| format!("the profile {} has no job {id}", store.dir.name))
}

pub fn live_notes(store: &Store, id: &str) -> Result<Vec<Note>, String> {
    notepad::of(&store.dir, id)
        .known()
        .map(Option::unwrap_or_default)
        .map_err(|problem| format!("{problem}. Mend it first"))
}

pub fn live_note(store: &Store, id: &str, key: &str) -> Result<Option<String>, String> {
    Ok(live_notes(store, id)?.into_iter().find(|note| note.key == key).map(|note| note.value))
}

/// Whether the job is wholly on, or wholly paused.
pub fn is_switched(job: &Job, on: bool) -> bool {
    if on {
        job.enabled && job.state == "scheduled" && job.paused_at.is_none()
    } else {
        !job.enabled && job.state == "paused"
    }
}

pub(super) fn bound(patch: &Patch, ids: &NewIds) -> Patch {
    let mut patch = patch.clone();
    for source in patch.get_mut(&Field::ContextFrom).and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(id) = source.as_str().and_then(|stand_in| ids.get(stand_in)) {
            *source = json!(id);
        }
    }
    patch
}

impl Write {
    pub fn switch(job: &Job, id: &JobId, on: bool) -> Self {
        Self::Update { id: id.clone(), patch: Patch::new(), once: job.schedule.is_once(), enable: Some(on) }
    }

    /// An update that sends only what differs. A change of kind also resets the repeat limit,
    /// because Hermes would keep a one-shot's.
    pub fn update(id: &JobId, live: &Fields, wanted: &Fields, enable: Option<bool>) -> Self {
        let mut patch = live.changes_to(wanted);
        if live.is_once() != wanted.is_once() {
            patch.insert(Field::Repeat, wanted.get(Field::Repeat).clone());
        }
        Self::Update { id: id.clone(), patch, once: wanted.is_once(), enable }
    }

    /// The job whose record it writes.
    pub fn job(&self) -> Option<&JobId> {
        match self {
            Self::Update { id, .. } | Self::Trigger { id } | Self::Delete { id } | Self::Restore { id, .. } => Some(id),
            _ => None,
        }
    }

    /// Two writes with the same target cannot share a plan.
    pub fn target(&self) -> Value {
        match self {
            Self::Create { stand_in, .. } => json!(["job", stand_in]),
            Self::Note { id, key, .. } => json!(["note", id, key]),
            Self::Config { unit, .. } => json!(["config", unit]),
            Self::Purge { capture } => json!(["capture", capture]),
            _ => json!(["job", self.job()]),
        }
    }

    pub fn bind(&mut self, ids: &NewIds) {
        match self {
            Self::Create { fields, .. } => *fields = fields.patched(&bound(fields.as_patch(), ids)),
            Self::Update { patch, .. } => *patch = bound(patch, ids),
            _ => {}
        }
    }

    /// The before-value: all that the decision to write rested on, and nothing that a tick changes.
    pub fn observe(&self, store: &Store) -> Result<Value, String> {
        Ok(match self {
            Self::Create { fields, .. } => {
                let namesakes =
                    readable_jobs(store)?.jobs.iter().filter(|job| Some(job.name.as_str()) == fields.text(Field::Name));
                namesakes.map(|job| json!(job.id)).collect()
            }
            Self::Update { id, enable: None, .. } | Self::Delete { id } => json!(live_fields(live_job(store, id)?)),
            Self::Update { id, .. } | Self::Trigger { id } => {
                live_job(store, id).map(|job| json!([live_fields(job), job.enabled]))?
            }
            Self::Restore { id, .. } => readable_jobs(store)?.get(id).is_some().into(),
            Self::Note { id, key, .. } => live_job(store, id).and(live_note(store, id, key))?.into(),
            Self::Config { values, .. } => json!(Values::live(store, values.0.keys())?),
            Self::Purge { .. } => Value::Null,
        })
    }

    /// The jobs that a create could have made: new since `known`, with the values that were sent.
    pub fn candidates<'a>(&self, store: &'a Store, known: &[JobId]) -> Result<Vec<&'a Job>, String> {
        let Self::Create { fields, .. } = self else { return Ok(Vec::new()) };
        let known: std::collections::HashSet<_> = known.iter().collect();
        let new = readable_jobs(store)?.jobs.iter().filter(|job| job.id.as_ref().is_some_and(|id| !known.contains(id)));
        Ok(new.filter(|job| live_fields(job) == *fields).collect())
    }

    /// Whether the store shows a write that began at `began`; an error if it cannot be read.
    /// A create is judged by [`Write::candidates`] instead.
    pub fn has_landed(&self, store: &Store, began: Time) -> Result<bool, String> {
        let job = self.job().map(|id| readable_jobs(store).map(|jobs| jobs.get(id))).transpose()?.flatten();
        Ok(match self {
            Self::Update { patch, enable, .. } => job.is_some_and(|job| {
                let live = live_fields(job);
                live.patched(patch) == live && enable.is_none_or(|on| is_switched(job, on))
            }),
            Self::Trigger { id } => {
                let since =
                    |at: Option<Time>| at.is_some_and(|at| (began.plus(-1)..=Time::now().plus(1)).contains(&at));
                // A live scheduler can fire the job, and move its next run on, before we look.
                let fired = since(store.executions().of(id).last().map(|run| run.claimed));
                fired
                    || job.is_some_and(|job| {
                        job.enabled && since(job.next_run) || since(job.last_run) || since(job.claimed_at)
                    })
            }
            Self::Delete { .. } => job.is_none(),
            Self::Restore { .. } => job.is_some(),
            Self::Note { id, key, value } => live_note(store, id, key)? == *value,
            Self::Config { values, .. } => Values::live(store, values.0.keys())? == values.sealed(),
            Self::Create { .. } | Self::Purge { .. } => false,
        })
    }
}
