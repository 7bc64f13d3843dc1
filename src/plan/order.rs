//! One request to a door, in Hermes's own terms. Both doors are given the same requests.
//!
//! Each order carries what it expects to replace. A door compares that under the lock that it writes under.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Map, Value};

use super::change::CapturedFile;
use crate::model::resend::Resend;
use crate::model::{Field, Job, JobId, Patch, Schedule};
use crate::syntax::loose;

/// It may hold a secret, so it has no `Debug` and travels only on the bridge's stdin.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Order {
    Create {
        arguments: Map<String, Value>,
        other_fields: Map<String, Value>,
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
    /// With `restoring`, no job need have the id.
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
        /// The name of a job that exists only for this message.
        stand_in: Option<String>,
        sends: Vec<Resend>,
        text: String,
    },
    /// Withdraws the job's `fire_claim`, which it expects to be held by `claim`.
    Stop {
        id: JobId,
        claim: String,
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
    /// Every field that Steward manages and nothing that a run changes; `with_switch` adds whether it is paused.
    pub fn of(job: &Job, with_switch: bool) -> Self {
        let mut paths = Vec::from(Field::ALL.map(|(field, key)| match field {
            Field::Repeat => "repeat.times",
            _ => key,
        }));
        if with_switch {
            paths.extend(["enabled", "paused_reason"]);
        }
        let record = job.record();
        let with_value = |path| (path, loose::at(&record, path).clone());
        Self(paths.into_iter().map(with_value).collect())
    }

    /// The first path at which the record has another value.
    pub fn changed_in(&self, record: &Value) -> Option<&str> {
        let mut paths = self.0.keys().copied();
        paths.find(|path| *loose::at(record, path) != self.0[path])
    }
}

/// A job's fields as Hermes's functions take them.
pub fn spell(patch: &Patch, once: bool, zone: &TimeZone) -> Map<String, Value> {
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
