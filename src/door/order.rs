//! One request to a door, in Hermes's own terms, and the door's answer. Both doors are given the same requests.
//!
//! Each order carries what it expects to replace. A door compares that under the lock that it writes under.

use crate::home::Store;
use crate::model::fields::{Field, Fields, Patch};
use crate::model::ids::JobId;
use crate::model::job::Job;
use crate::model::resend::Resend;
use crate::model::schedule::Schedule;
use crate::model::source::Problem;
use crate::plan::change::{CapturedFile, Trashed};
use crate::plan::live::{is_rearming, live_job};
use crate::plan::refusal::Refusal;
use crate::plan::write::namesakes;
use crate::syntax::loose;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

pub trait Door {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault>;
}

/// It may hold a secret, so it has no `Debug` and travels only on the bridge's stdin.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Order {
    Create {
        arguments: Map<String, Value>,
        paused: bool,
        known_namesakes: Vec<Option<JobId>>,
    },
    /// `repeat` is the new limit; the door keeps the live count unless it re-arms a one-shot.
    Update {
        id: JobId,
        expected: Expected,
        updates: Map<String, Value>,
        enable: Option<bool>,
        reason: Option<String>,
        rearm: bool,
    },
    Trigger {
        id: JobId,
        expected: Expected,
    },
    /// Carries what Trash holds of the job, which is all that may be removed.
    Delete {
        id: JobId,
        record: Value,
        notes: BTreeMap<String, String>,
        outputs: Vec<CapturedFile>,
    },
    /// Expects that no job has the record's id.
    Append {
        record: Value,
    },
    /// While `restoring`, the job does not exist yet.
    Note {
        id: JobId,
        key: String,
        expected: Option<String>,
        value: Option<String>,
        restoring: bool,
    },
    /// One piece of an output file, which is expected not to exist.
    Output {
        id: JobId,
        path: String,
        mode: u32,
        modified: f64,
        hex: String,
        is_first: bool,
        is_last: bool,
    },
    Config {
        expected_digest: String,
        values: BTreeMap<String, Value>,
    },
    /// The queue itself ignores an id that it has had before.
    Resend {
        id: JobId,
        sends: Vec<Resend>,
        text: String,
    },
    /// Expects the stop to be the other way.
    EmergencyStop {
        engaged: bool,
        reason: Option<String>,
    },
}

/// The values that a job's record must still have, by dotted path.
#[derive(Serialize)]
pub struct Expected(BTreeMap<&'static str, Value>);

impl Expected {
    /// Every field that Steward manages, and nothing that a run changes.
    pub fn fields_of(job: &Job) -> Self {
        let record = job.record();
        let paths = Field::ALL.map(|(field, key)| {
            if field == Field::Repeat {
                "repeat.times"
            } else {
                key
            }
        });
        Self(
            paths
                .into_iter()
                .map(|path| (path, loose::at(&record, path).clone()))
                .collect(),
        )
    }

    /// Those, and whether the job is paused.
    pub fn fields_and_switch_of(job: &Job) -> Self {
        let record = job.record();
        let mut expected = Self::fields_of(job);
        expected
            .0
            .extend(["enabled", "paused_reason"].map(|key| (key, record[key].clone())));
        expected
    }

    pub fn check(&self, record: &Value) -> Result<(), Fault> {
        match self
            .0
            .iter()
            .find(|(path, value)| loose::at(record, path) != *value)
        {
            Some((path, _)) => Err(Fault::Conflict(format!("its {path} changed"))),
            None => Ok(()),
        }
    }
}

#[derive(Debug, Default, serde::Deserialize)]
pub struct Receipt {
    /// The id of a created job.
    pub id: Option<JobId>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// What the order expected to replace has changed in this way, so nothing was written.
    #[error("conflict: {0} after the plan was checked; nothing was written")]
    Conflict(String),
    /// The write was declined, with the reason.
    #[error("{0}")]
    Refused(String),
    /// Something broke, perhaps half-way.
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    pub fn refused(why: impl ToString) -> Self {
        Self::Refused(why.to_string())
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::refused(problem)
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}

impl Order {
    pub fn create(store: &Store, fields: &Fields, paused: bool) -> Result<Self, Refusal> {
        let mut arguments = spell(fields.as_patch(), fields.is_once(), store.zone());
        arguments.entry("prompt").or_insert("".into());
        Ok(Self::Create {
            arguments,
            paused,
            known_namesakes: namesakes(store, fields)?,
        })
    }

    pub fn update(
        store: &Store,
        id: &JobId,
        patch: &Patch,
        once: bool,
        enable: Option<bool>,
        reason: Option<String>,
    ) -> Result<Self, Refusal> {
        let job = live_job(store, id)?;
        Ok(Self::Update {
            id: id.clone(),
            expected: if enable.is_some() {
                Expected::fields_and_switch_of(job)
            } else {
                Expected::fields_of(job)
            },
            updates: spell(patch, once, store.zone()),
            enable,
            reason,
            rearm: enable.is_some() && is_rearming(job, patch),
        })
    }

    pub fn delete(trashed: &Trashed) -> Self {
        Self::Delete {
            id: trashed.job.id.clone(),
            record: trashed.record.clone(),
            notes: trashed
                .notes
                .iter()
                .map(|note| (note.key.clone(), note.value.clone()))
                .collect(),
            outputs: trashed.outputs.clone(),
        }
    }
}

fn spell(patch: &Patch, once: bool, zone: &TimeZone) -> Map<String, Value> {
    let spelt = |field: Field, value: &Value| match (field, value) {
        (Field::Repeat, Value::Null) if once => 1.into(),
        (_, Value::Null) => field.cleared(),
        // Hermes shows a one-shot's time as it was sent, so it is sent in the profile's zone.
        (Field::Schedule, Value::String(text)) => match Schedule::from_canonical(text) {
            Ok(Schedule::Once { at }) => at.at(zone).iso(zone).into(),
            _ => value.clone(),
        },
        _ => value.clone(),
    };
    patch
        .iter()
        .map(|(field, value)| (field.key().into(), spelt(*field, value)))
        .collect()
}
