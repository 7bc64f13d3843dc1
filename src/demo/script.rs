//! The shape of `assets/demo/home.yaml`: what the demo's jobs and chats say and do.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::{HOUR, MINUTE, Time};

#[derive(Deserialize)]
pub struct ProfileScript {
    pub name: String,
    pub persona: String,
    pub env: String,
    pub config: String,
    pub jobs: Vec<JobScript>,
    #[serde(default)]
    pub chats: Vec<ChatScript>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobScript {
    pub name: String,
    pub schedule: String,
    pub prompt: String,
    pub script: Option<String>,
    pub deliver: String,
    pub reads: Option<String>,
    pub paused: bool,
    /// For how many seconds its command runs when the demo's scheduler fires it.
    pub takes: i64,
    pub ending: Ending,
    pub command: String,
    /// The tool's result, or a failing script's error.
    pub result: String,
    pub answer: String,
    pub notes: BTreeMap<String, String>,
    pub rewrite: Option<Rewrite>,
    /// What it answered before its last run, if not the same.
    pub earlier_answer: Option<String>,
}

/// The agent changed the job's prompt during a conversation, and its runs have been dearer since.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    pub hours_ago: i64,
    pub ask: String,
    pub answer: String,
    pub earlier_prompt: String,
}

impl Rewrite {
    /// Half an hour from the runs on either side.
    pub fn at(&self, now: Time) -> Time {
        now.floor(HOUR).plus(30 * MINUTE - self.hours_ago * HOUR)
    }
}

impl JobScript {
    /// The job as it was for one of its runs.
    pub fn as_of(&self, at: Time, is_last: bool, now: Time) -> Self {
        match &self.rewrite {
            Some(rewrite) if at < rewrite.at(now) => Self {
                prompt: rewrite.earlier_prompt.clone(),
                rewrite: None,
                ..self.clone()
            },
            _ if !is_last && let Some(answer) = &self.earlier_answer => Self {
                answer: answer.clone(),
                ..self.clone()
            },
            _ => self.clone(),
        }
    }

    pub fn tokens(&self, usual: i64) -> i64 {
        if self.rewrite.is_some() {
            3 * usual
        } else {
            usual
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    #[default]
    Fine,
    /// Its latest runs fail.
    Failing,
    /// Its latest run is not delivered, and someone chats in its channel meanwhile.
    Undelivered,
    /// Each run has a delivery record of its own.
    Receipt,
    /// Each run is a chain of three sessions.
    Compressed,
    OnceAbandoned,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChatScript {
    pub platform: String,
    pub kind: String,
    pub chat: String,
    pub thread: Option<String>,
    pub name: String,
    pub profile: Option<String>,
    pub hours_ago: i64,
    pub ended: bool,
    pub rewound: Option<String>,
    pub ask: String,
    pub answer: String,
    /// Of the record of its reply. Without one, no such record is written.
    pub state: String,
    /// The model that `/model` chose.
    pub model: Option<String>,
    /// The size of the conversation, if it is a long one.
    pub context: Option<i64>,
    /// A further message, and the command that its turn is still in.
    pub running: Option<(String, String)>,
}

pub fn profiles() -> Result<Vec<ProfileScript>, serde_yaml::Error> {
    serde_yaml::from_str(include_str!("../../assets/demo/home.yaml"))
}
