//! The writes that a door can be asked for, each with how its target is observed and read back.
//!
//! A write is stored in its intent, so a field may be added with a default but never renamed.

use crate::home::Store;
use crate::model::fields::{Field, Fields, Patch};
use crate::model::ids::{JobId, ProfileName};
use crate::model::job::Job;
use crate::model::resend::Resend;
use crate::model::time::Time;
use crate::plan::base::{NewIds, bound};
use crate::plan::change::Trashed;
use crate::plan::live::{is_switched, live_fields, live_job, live_note, queued, readable_jobs};
use crate::plan::refusal::Refusal;
use crate::plan::settings::{ConfigValues, Sealed};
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
        /// Why it is paused.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Trigger {
        id: JobId,
    },
    Delete {
        id: JobId,
    },
    /// A delete, and then a restore into another profile that keeps the job's state.
    Move {
        id: JobId,
        to: ProfileName,
    },
    Restore {
        id: JobId,
        capture: String,
    },
    /// Like a restore, from a record that is not in Trash.
    Revive {
        kept: Box<Trashed>,
    },
    /// Sets an entry, or deletes it.
    Note {
        id: JobId,
        key: String,
        value: Option<String>,
    },
    Config {
        unit: String,
        values: ConfigValues,
    },
    EmergencyStop {
        engaged: bool,
        reason: Option<String>,
    },
    /// Hands a text of the job's to the delivery queue.
    Resend {
        id: JobId,
        sends: Vec<Resend>,
        text: String,
    },
    /// Erases a capture from Trash. No door is involved.
    Purge {
        capture: String,
    },
}

/// What a row's decision rested on. It is part of the plan's hash, so its JSON must stay as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Observed {
    #[default]
    Nothing,
    /// The ids of the jobs that have a new job's name.
    Namesakes(Vec<Option<JobId>>),
    Job(Fields),
    /// The job's fields, and whether it is enabled.
    JobAndSwitch(Fields, bool),
    Exists(bool),
    Note(Option<String>),
    Settings(Sealed),
}

impl Observed {
    /// The value of the note that was observed, if there was one.
    pub fn note(&self) -> Option<String> {
        match self {
            Self::Note(value) => value.clone(),
            _ => None,
        }
    }
}

impl Write {
    pub fn switch(job: &Job, id: &JobId, on: bool) -> Self {
        Self::Update {
            id: id.clone(),
            patch: Patch::new(),
            once: job.schedule.is_once(),
            enable: Some(on),
            reason: None,
        }
    }

    /// An update that sends only what differs. A change of kind also resets the repeat limit,
    /// because Hermes would keep a one-shot's.
    pub fn update(id: &JobId, live: &Fields, wanted: &Fields, enable: Option<bool>) -> Self {
        let mut patch = live.changes_to(wanted);
        if live.is_once() != wanted.is_once() {
            patch.insert(Field::Repeat, wanted.get(Field::Repeat).clone());
        }
        Self::Update {
            id: id.clone(),
            patch,
            once: wanted.is_once(),
            enable,
            reason: None,
        }
    }

    /// The job fields that it sends.
    pub fn patch(&self) -> Option<&Patch> {
        match self {
            Self::Create { fields, .. } => Some(fields.as_patch()),
            Self::Update { patch, .. } => Some(patch),
            _ => None,
        }
    }

    /// The job whose record it writes.
    pub fn job(&self) -> Option<&JobId> {
        match self {
            Self::Update { id, .. }
            | Self::Trigger { id }
            | Self::Delete { id }
            | Self::Move { id, .. }
            | Self::Restore { id, .. } => Some(id),
            Self::Revive { kept } => Some(&kept.job.id),
            Self::Create { .. }
            | Self::Note { .. }
            | Self::Config { .. }
            | Self::Resend { .. }
            | Self::EmergencyStop { .. }
            | Self::Purge { .. } => None,
        }
    }

    /// The profile in which it is read back, given that of its row.
    pub fn lands_in<'a>(&'a self, profile: &'a ProfileName) -> &'a ProfileName {
        match self {
            Self::Move { to, .. } => to,
            _ => profile,
        }
    }

    /// Two writes with the same target cannot share a plan.
    pub fn target(&self) -> Value {
        match self {
            Self::Create { stand_in, .. } => json!(["job", stand_in]),
            Self::Note { id, key, .. } => json!(["note", id, key]),
            Self::Config { unit, .. } => json!(["config", unit]),
            Self::Purge { capture } => json!(["capture", capture]),
            Self::EmergencyStop { .. } => json!(["emergency-stop"]),
            Self::Revive { kept } => json!(["job", kept.job.id]),
            Self::Resend { sends, .. } => json!(["resend", sends]),
            Self::Update { id, .. }
            | Self::Trigger { id }
            | Self::Delete { id }
            | Self::Move { id, .. }
            | Self::Restore { id, .. } => {
                json!(["job", id])
            }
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
    pub fn observe(&self, store: &Store) -> Result<Observed, Refusal> {
        Ok(match self {
            Self::Create { fields, .. } => Observed::Namesakes(namesakes(store, fields)?),
            Self::Update {
                id, enable: None, ..
            }
            | Self::Move { id, .. }
            | Self::Delete { id } => Observed::Job(live_fields(live_job(store, id)?)),
            Self::Update { id, .. } | Self::Trigger { id } => {
                let job = live_job(store, id)?;
                Observed::JobAndSwitch(live_fields(job), job.enabled)
            }
            Self::Restore { id, .. } => Observed::Exists(readable_jobs(store)?.get(id).is_some()),
            Self::Note { id, key, .. } => {
                live_job(store, id)?;
                Observed::Note(live_note(store, id, key)?)
            }
            Self::Config { values, .. } => {
                Observed::Settings(ConfigValues::live(store, values.0.keys())?)
            }
            Self::EmergencyStop { .. } => Observed::Exists(store.emergency_stop().0.is_some()),
            Self::Revive { kept } => {
                Observed::Exists(readable_jobs(store)?.get(&kept.job.id).is_some())
            }
            Self::Resend { sends, .. } => Observed::Exists(!queued(store, sends)?.is_empty()),
            Self::Purge { .. } => Observed::Nothing,
        })
    }

    /// The jobs that a create could have made: new since `known`, with the values that were sent.
    pub fn candidates<'a>(
        &self,
        store: &'a Store,
        known: &[JobId],
    ) -> Result<Vec<&'a Job>, Refusal> {
        let Self::Create { fields, .. } = self else {
            return Ok(Vec::new());
        };
        let known: std::collections::HashSet<_> = known.iter().collect();
        let new = readable_jobs(store)?
            .jobs
            .iter()
            .filter(|job| job.id.as_ref().is_some_and(|id| !known.contains(id)));
        Ok(new.filter(|job| live_fields(job) == *fields).collect())
    }

    /// Whether the store shows a write that began at `began`; an error if it cannot be read.
    /// A create is judged by [`Write::candidates`] instead.
    pub fn has_landed(&self, store: &Store, began: Time) -> Result<bool, Refusal> {
        let job = self
            .job()
            .map(|id| readable_jobs(store).map(|jobs| jobs.get(id)))
            .transpose()?
            .flatten();
        Ok(match self {
            Self::Update { patch, enable, .. } => job.is_some_and(|job| {
                let live = live_fields(job);
                live.patched(patch) == live && enable.is_none_or(|on| is_switched(job, on))
            }),
            Self::Trigger { id } => {
                let since = |at: Option<Time>| {
                    at.is_some_and(|at| (began.plus(-1)..=Time::now().plus(1)).contains(&at))
                };
                // A live scheduler can fire the job, and move its next run on, before we look.
                let fired = since(store.executions().of(id).last().map(|run| run.claimed));
                fired
                    || job.is_some_and(|job| {
                        job.enabled && since(job.next_run)
                            || since(job.last_run)
                            || since(job.claimed_at)
                    })
            }
            Self::Delete { .. } => job.is_none(),
            Self::Move { .. } | Self::Restore { .. } | Self::Revive { .. } => job.is_some(),
            Self::Note { id, key, value } => live_note(store, id, key)? == *value,
            Self::Config { values, .. } => {
                ConfigValues::live(store, values.0.keys())? == values.sealed()
            }
            Self::EmergencyStop { engaged, .. } => store.emergency_stop().0.is_some() == *engaged,
            Self::Resend { sends, .. } => {
                let rows = queued(store, sends)?;
                if rows.iter().any(|row| row.is_waiting()) {
                    return Err(Refusal::Unsafe(
                        "it waits in Hermes's queue, and a gateway will send it".into(),
                    ));
                }
                rows.iter().filter(|row| row.status == "delivered").count() == sends.len()
            }
            Self::Create { .. } | Self::Purge { .. } => false,
        })
    }
}

/// The ids of the live jobs that have the name in `fields`.
pub fn namesakes(store: &Store, fields: &Fields) -> Result<Vec<Option<JobId>>, Refusal> {
    let jobs = readable_jobs(store)?.jobs.iter();
    Ok(jobs
        .filter(|job| Some(job.name.as_str()) == fields.text(Field::Name))
        .map(|job| job.id.clone())
        .collect())
}
