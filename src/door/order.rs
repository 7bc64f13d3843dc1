//! One request to a door, in Hermes's own terms. Both doors are given the same ones.

use crate::model::fields::Field;
use crate::model::fields::Fields;
use crate::model::fields::Patch;
use crate::model::ids::JobId;
use crate::model::schedule::Schedule;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// It may hold a secret, so it has no `Debug` and travels only on the bridge's stdin.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Order {
    Create {
        arguments: Map<String, Value>,
        paused: bool,
    },
    /// `repeat` is the new limit; the door keeps the live count.
    Update {
        id: JobId,
        updates: Map<String, Value>,
        enable: Option<bool>,
    },
    Trigger {
        id: JobId,
    },
    Delete {
        id: JobId,
    },
    Append {
        record: Value,
    },
    /// While `restoring`, the job does not exist yet.
    Note {
        id: JobId,
        key: String,
        value: Option<String>,
        restoring: bool,
    },
    Output {
        id: JobId,
        path: String,
        mode: u32,
        modified: f64,
        hex: String,
    },
    Config {
        values: BTreeMap<String, Value>,
    },
}

impl Order {
    pub fn create(fields: &Fields, paused: bool, zone: &TimeZone) -> Self {
        let mut arguments = spell(fields.as_patch(), fields.is_once(), zone);
        arguments.entry("prompt").or_insert("".into());
        Self::Create { arguments, paused }
    }

    pub fn update(id: &JobId, patch: &Patch, once: bool, enable: Option<bool>, zone: &TimeZone) -> Self {
        Self::Update { id: id.clone(), updates: spell(patch, once, zone), enable }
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
    patch.iter().map(|(field, value)| (field.key().into(), spelt(*field, value))).collect()
}
