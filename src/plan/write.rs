//! What each kind of write carries. What it does is in `kinds/`.
//!
//! A write is stored in its intent, so a field may be added with a default but never renamed.

use serde::{Deserialize, Serialize};

use super::{ConfigValues, Sealed, Trashed};
use crate::model::FireId;
use crate::model::{Fields, JobId, Patch, ProfileName, resend};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "write", rename_all = "snake_case")]
pub enum Write {
    Create(Create),
    Update(Update),
    Trigger(Trigger),
    Delete(Delete),
    Move(Move),
    Restore(Restore),
    Revive(Revive),
    Note(Note),
    Config(Config),
    EmergencyStop(EmergencyStop),
    Resend(Resend),
    Stop(Stop),
    Purge(Purge),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Create {
    pub fields: Fields,
    pub paused: bool,
    pub stand_in: JobId,
    /// What a copy keeps of its original beside `fields`.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub other_fields: serde_json::Map<String, serde_json::Value>,
}

/// Sends `patch`, then pauses or resumes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub id: JobId,
    pub patch: Patch,
    /// Whether the job is a one-shot afterwards.
    pub once: bool,
    pub enable: Option<bool>,
    /// Why it is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub id: JobId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delete {
    pub id: JobId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub id: JobId,
    pub to: ProfileName,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub id: JobId,
    pub capture: String,
}

/// Like a restore, from a record that is not in Trash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revive {
    pub kept: Box<Trashed>,
}

/// Sets an entry, or deletes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub id: JobId,
    pub key: String,
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub unit: String,
    pub values: ConfigValues,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EmergencyStop {
    pub engaged: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resend {
    pub id: JobId,
    /// For a chat's reply: the name of the job that stands in for it, whose `id` is the reply's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<String>,
    pub sends: Vec<resend::Resend>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub id: JobId,
    pub fire: FireId,
    /// Who holds the job's `fire_claim`. Each run's is different.
    pub claim: String,
    pub once: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purge {
    pub capture: String,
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
