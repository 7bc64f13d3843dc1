//! A cron job, read as loosely as Hermes reads it. The whole record is kept beside the typed fields.

use super::ids::{JobId, JobRef, ProfileName};
use super::loose::{self, text};
use super::schedule::Schedule;
use super::time::{Stamp, Time};
use jiff::tz::TimeZone;
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Job {
    pub profile: ProfileName,
    pub id: Option<JobId>,
    pub name: String,
    pub schedule: Schedule,
    pub enabled: bool,
    pub state: String,
    pub paused_at: Option<Time>,
    pub next_run: Option<Time>,
    /// The offset written on `next_run_at`.
    pub next_run_offset: Option<i32>,
    pub last_run: Option<Time>,
    pub last_status: Option<String>,
    pub last_error: Option<String>,
    pub last_delivery_error: Option<String>,
    pub failure_streak: usize,
    /// When a scheduler last claimed it for a run that it has not yet closed.
    pub claimed_at: Option<Time>,
    pub repeat_limit: Option<u64>,
    pub completed: u64,
    pub deliver: String,
    pub origin: Option<Box<Surface>>,
    pub scripts: Vec<String>,
    pub no_agent: bool,
    pub context_from: Vec<String>,
    pub model: Pinned,
    pub provider: Pinned,
    pub flaws: Vec<Flaw>,
    /// Compact JSON, because thousands of parsed records would cost ten times the memory.
    record: Box<str>,
    may_name_a_secret: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Pinned {
    pub pin: Option<String>,
    /// What the default was when the job was made.
    pub snapshot: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NoId,
    NumericId,
    BareRepeat,
    NullEnabled,
    UnreadableNextRun,
    NaiveStamps,
}

/// A place where messages appear.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Surface {
    pub platform: String,
    pub chat_id: String,
    pub thread_id: Option<String>,
}

impl Surface {
    pub fn from_record(record: &Value) -> Option<Self> {
        let (platform, chat_id) = (text(&record["platform"])?.to_lowercase(), text(&record["chat_id"])?);
        Some(Self { platform, chat_id, thread_id: text(&record["thread_id"]) })
    }
}

impl std::fmt::Display for Surface {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.platform, self.chat_id)?;
        self.thread_id.iter().try_for_each(|thread| write!(out, ":{thread}"))
    }
}

impl Job {
    /// `host` is the zone in which Hermes reads a stamp that has no offset.
    pub fn from_record(profile: &ProfileName, record: &Value, host: &TimeZone) -> Self {
        let stamp = |value: &Value| value.as_str().and_then(Stamp::parse);
        let time = |value: &Value| stamp(value).map(|stamp| stamp.at(host));
        let count = |value: &Value| loose::number(value).filter(|number| *number > 0.0).map(|number| number as u64);
        let pinned = |key: &str| Pinned { pin: text(&record[key]), snapshot: text(&record[format!("{key}_snapshot")]) };
        let enabled = record.get("enabled").is_none_or(loose::truthy);
        let (repeat, next_run) = (&record["repeat"], &record["next_run_at"]);
        let stamps = [next_run, &record["last_run_at"], &record["schedule"]["run_at"]];
        let flaws = [
            (Flaw::NoId, text(&record["id"]).is_none()),
            (Flaw::NumericId, record["id"].is_number()),
            (
                Flaw::BareRepeat,
                loose::truthy(repeat) && !repeat.is_object()
                    || repeat["times"].is_string()
                    || repeat["completed"].is_string(),
            ),
            (Flaw::NullEnabled, record.get("enabled") == Some(&Value::Null)),
            (Flaw::UnreadableNextRun, loose::truthy(next_run) && stamp(next_run).is_none()),
            (Flaw::NaiveStamps, stamps.into_iter().filter_map(stamp).any(|stamp| stamp.offset.is_none())),
        ];
        Self {
            profile: profile.clone(),
            id: text(&record["id"]).map(|id| record["id"].as_str().unwrap_or(&id).into()),
            name: name_of(record),
            schedule: Schedule::from_stored(&record["schedule"]),
            enabled,
            state: text(&record["state"]).unwrap_or_else(|| if enabled { "scheduled" } else { "paused" }.into()),
            paused_at: time(&record["paused_at"]),
            next_run: time(next_run),
            next_run_offset: stamp(next_run).and_then(|stamp| stamp.offset),
            last_run: time(&record["last_run_at"]),
            last_status: text(&record["last_status"]),
            last_error: text(&record["last_error"]),
            last_delivery_error: text(&record["last_delivery_error"]),
            failure_streak: count(&record["failure_streak"]).unwrap_or(0) as usize,
            claimed_at: time(&record["fire_claim"]["at"]).max(time(&record["run_claim"]["at"])),
            repeat_limit: repeat_limit(repeat),
            completed: count(&repeat["completed"]).unwrap_or(0),
            deliver: deliver_of(record),
            origin: Surface::from_record(&record["origin"]).map(Box::new),
            scripts: ["script", "monitor_script"].iter().filter_map(|key| text(&record[key])).collect(),
            no_agent: loose::truthy(&record["no_agent"]),
            context_from: loose::texts(&record["context_from"]),
            model: pinned("model"),
            provider: pinned("provider"),
            flaws: flaws.into_iter().filter_map(|(flaw, present)| present.then_some(flaw)).collect(),
            record: serde_json::to_string(record).unwrap_or_default().into(),
            may_name_a_secret: super::secret::may_name_a_secret(record),
        }
    }

    pub fn record(&self) -> Value {
        serde_json::from_str(&self.record).unwrap_or_default()
    }

    /// The record with any field that its key calls a secret masked.
    pub fn shown_record(&self) -> Value {
        let mut record = self.record();
        super::secret::mask_named(&mut record);
        record
    }

    /// The same as JSON text, which must still pass the redactor. Most records need not be parsed for it.
    pub fn shown_json(&self) -> Cow<'_, str> {
        if self.may_name_a_secret { self.shown_record().to_string().into() } else { Cow::Borrowed(&self.record) }
    }

    pub fn reference(&self) -> Option<JobRef> {
        self.id.as_ref().map(|id| JobRef::new(&self.profile, id))
    }

    pub fn is_completed(&self) -> bool {
        self.state == "completed"
    }

    /// Whether a scheduler is expected to fire it.
    pub fn is_active(&self) -> bool {
        self.enabled && !matches!(self.schedule, Schedule::Unusable { .. })
    }
}

/// Hermes labels a nameless job by what it does.
pub fn name_of(record: &Value) -> String {
    let fallbacks = [&record["prompt"], &record["skills"][0], &record["skill"], &record["script"], &record["id"]];
    text(&record["name"]).unwrap_or_else(|| {
        let label = fallbacks.into_iter().find_map(text).unwrap_or_else(|| "cron job".into());
        label.chars().take(50).collect::<String>().trim().into()
    })
}

pub fn deliver_of(record: &Value) -> String {
    Some(loose::texts(&record["deliver"]).join(",")).filter(|parts| !parts.is_empty()).unwrap_or_else(|| "local".into())
}

/// How many runs a job gets in all. An orchestrator writes a bare number, or `false` for one.
pub fn repeat_limit(repeat: &Value) -> Option<u64> {
    let times = if repeat.is_object() { &repeat["times"] } else { repeat };
    loose::number(times).filter(|times| *times >= 1.0).map(|times| times as u64).or((repeat == false).then_some(1))
}
