//! A cron job, read as loosely as Hermes reads it. The whole record is kept beside the typed fields.

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::{JobId, JobRef, ProfileName, Schedule, Stamp, Time};
use crate::syntax::loose::{self, text};

#[derive(Clone, Debug)]
pub struct Job {
    pub profile: ProfileName,
    pub id: Option<JobId>,
    /// Its place among the jobs of its file, which also tells apart those that share an id or have none.
    pub position: usize,
    pub name: String,
    pub schedule: Schedule,
    pub enabled: bool,
    pub state: JobState,
    pub created_at: Option<Time>,
    pub paused_at: Option<Time>,
    pub next_run: Option<Time>,
    /// The offset written on `next_run_at`.
    pub next_run_offset: Option<i32>,
    pub last_run: Option<Time>,
    pub last_status: Option<String>,
    pub last_error: Option<String>,
    pub last_delivery_error: Option<String>,
    /// The targets that accepted the last answer without giving a receipt.
    pub unverified_targets: Vec<String>,
    pub failure_streak: usize,
    /// What newer releases record about a run that did not go as scheduled.
    pub setbacks: Option<Box<Setbacks>>,
    /// When a scheduler last claimed it for a run that it has not yet closed.
    pub claimed_at: Option<Time>,
    pub repeat_limit: Option<u64>,
    pub completed: u64,
    pub deliver: String,
    /// Where the notice of a failed run goes, if not to `deliver`.
    pub failure_deliver: Option<String>,
    pub origin: Option<Box<Surface>>,
    pub skills: Vec<String>,
    pub workdir: Option<String>,
    /// Its prompt is empty, or is no more than its name.
    pub prompt_is_bare: bool,
    pub scripts: Vec<String>,
    pub no_agent: bool,
    pub context_from: Vec<String>,
    pub model: Pinned,
    pub provider: Pinned,
    pub flaws: Vec<Flaw>,
    /// Compact JSON, because thousands of parsed records would cost ten times the memory.
    record: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    Scheduled,
    Running,
    Paused,
    /// It has used up its runs.
    Completed,
    /// Hermes could not work out its next run.
    Error,
    #[strum(default, transparent)]
    Unfamiliar(String),
}

impl JobState {
    pub fn word(&self) -> &str {
        self.as_ref()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setbacks {
    /// The provider's usage window is closed, and the next run waits until then.
    pub quota_hold_until: Option<Time>,
    /// The model could not be reached, and Hermes tries again then.
    pub retry_at: Option<Time>,
    /// When the last scheduled run was due and when it began, if Hermes counted it as late.
    pub late_run: Option<(Time, Time)>,
    /// Why an outside scheduler's fire did not reach the gateway.
    pub fire_error: Option<String>,
    /// Hermes paused the job itself, because it could not run.
    pub auto_paused: bool,
}

impl Setbacks {
    fn from_record(record: &Value) -> Self {
        let dispatch = &record["last_dispatch"];
        let late_run = match dispatch["kind"].as_str() {
            Some("late" | "catch_up") => Time::from_json(&dispatch["scheduled_at"])
                .zip(Time::from_json(&dispatch["dispatched_at"])),
            _ => None,
        };
        Self {
            quota_hold_until: Time::from_json(&record["quota_hold_until"]),
            retry_at: Time::from_json(&record["unreachable_retry"]["at"]),
            late_run,
            fire_error: text(&record["last_fire_error"]["detail"]),
            auto_paused: record["paused_reason"]
                .as_str()
                .is_some_and(|reason| reason.starts_with("Auto-paused")),
        }
    }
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
    pub fn new(platform: &str, chat_id: impl Into<String>, thread_id: Option<String>) -> Self {
        Self {
            platform: platform.into(),
            chat_id: chat_id.into(),
            thread_id,
        }
    }

    /// Whatever their threads.
    pub fn is_same_chat(&self, other: &Self) -> bool {
        self.platform == other.platform && self.chat_id == other.chat_id
    }

    pub fn list(chats: &[Self]) -> String {
        chats.iter().join(", ")
    }
    /// The same chat and thread. Hermes's texts do not always show where the one ends and the other begins.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self == other || self.platform == other.platform && self.to_string() == other.to_string()
    }

    /// The same place, or the same chat with a thread on one side only.
    pub fn may_be(&self, other: &Self) -> bool {
        let has_both_threads = self.thread_id.is_some() && other.thread_id.is_some();
        self.is_same_place(other) || self.is_same_chat(other) && !has_both_threads
    }

    pub fn from_record(record: &Value) -> Option<Self> {
        let platform = text(&record["platform"])?.to_lowercase();
        let chat_id = text(&record["chat_id"])?;
        Some(Self {
            platform,
            chat_id,
            thread_id: text(&record["thread_id"]),
        })
    }
}

impl std::fmt::Display for Surface {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.platform.is_empty() {
            return out.write_str("an unrecorded chat");
        }
        write!(out, "{}:{}", self.platform, self.chat_id)?;
        match &self.thread_id {
            Some(thread) => write!(out, ":{thread}"),
            None => Ok(()),
        }
    }
}

impl Job {
    /// `host` is the zone in which Hermes reads a stamp that has no offset.
    pub fn from_record(profile: &ProfileName, record: &Value, host: &TimeZone) -> Self {
        let stamp = |value: &Value| value.as_str().and_then(Stamp::parse);
        let time = |value: &Value| stamp(value).map(|stamp| stamp.at(host));
        let count = |value: &Value| {
            loose::number(value)
                .filter(|number| *number > 0.0)
                .map(|number| number as u64)
        };
        let pinned = |key: &str| Pinned {
            pin: text(&record[key]),
            snapshot: text(&record[format!("{key}_snapshot")]),
        };
        let enabled = record.get("enabled").is_none_or(loose::truthy);
        let repeat = &record["repeat"];
        let next_run = &record["next_run_at"];
        let stamps = [
            next_run,
            &record["last_run_at"],
            &record["schedule"]["run_at"],
        ];
        let is_bare_repeat = loose::truthy(repeat) && !repeat.is_object()
            || repeat["times"].is_string()
            || repeat["completed"].is_string();
        let is_null_enabled = record.get("enabled") == Some(&Value::Null);
        let is_unreadable = loose::truthy(next_run) && stamp(next_run).is_none();
        let mut stamps = stamps.into_iter().filter_map(stamp);
        let flaws = [
            (Flaw::NoId, text(&record["id"]).is_none()),
            (Flaw::NumericId, record["id"].is_number()),
            (Flaw::BareRepeat, is_bare_repeat),
            (Flaw::NullEnabled, is_null_enabled),
            (Flaw::UnreadableNextRun, is_unreadable),
            (Flaw::NaiveStamps, stamps.any(|it| it.offset.is_none())),
        ];
        let name = name_of(record);
        let setbacks = Setbacks::from_record(record);
        let prompt = record["prompt"].as_str().unwrap_or_default().trim();

        Self {
            profile: profile.clone(),
            position: 0,
            id: text(&record["id"]).map(|id| record["id"].as_str().unwrap_or(&id).into()),
            prompt_is_bare: prompt.is_empty() || prompt == name,
            name,
            skills: loose::texts(skills_of(record)),
            workdir: text(&record["workdir"]),

            unverified_targets: loose::texts(&record["last_delivery_unverified"]),
            setbacks: (setbacks != Setbacks::default()).then(|| Box::new(setbacks)),
            failure_deliver: loose::comma_list(&record["failure_deliver"]),
            schedule: Schedule::from_stored(&record["schedule"]),
            enabled,
            state: match text(&record["state"]) {
                Some(word) => JobState::from(&*word),
                None if enabled => JobState::Scheduled,
                None => JobState::Paused,
            },
            created_at: time(&record["created_at"]),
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
            scripts: ["script", "monitor_script"]
                .iter()
                .filter_map(|key| text(&record[key]))
                .collect(),
            no_agent: loose::truthy(&record["no_agent"]),
            context_from: loose::texts(&record["context_from"]),
            model: pinned("model"),
            provider: pinned("provider"),
            flaws: flaws
                .into_iter()
                .filter_map(|(flaw, present)| present.then_some(flaw))
                .collect(),
            record: serde_json::to_string(record).unwrap_or_default().into(),
        }
    }

    pub fn record(&self) -> Value {
        serde_json::from_str(&self.record).unwrap_or_default()
    }

    /// The record with any field that its key calls a secret masked.
    pub fn shown_record(&self) -> Value {
        let mut record = self.record();
        crate::text::inline::mask_named(&mut record);
        record
    }

    pub fn prompt(&self) -> String {
        text(&self.record()["prompt"]).unwrap_or_default()
    }

    /// When Hermes will next try a job whose last run found the quota spent or the model unreachable.
    pub fn held_until(&self) -> Option<Time> {
        let setbacks = self.setbacks.as_ref()?;
        setbacks.quota_hold_until.or(setbacks.retry_at)
    }

    pub(crate) fn late_run(&self) -> Option<(Time, Time)> {
        self.setbacks.as_ref()?.late_run
    }

    /// Hermes refused to start its last run.
    pub fn was_blocked(&self) -> bool {
        self.last_status.as_deref() == Some("blocked_config") || self.was_auto_paused()
    }

    pub fn was_auto_paused(&self) -> bool {
        !self.enabled && self.setbacks.as_ref().is_some_and(|it| it.auto_paused)
    }

    /// Hermes counts every status that it does not know to be good as a failure.
    pub fn last_run_failed(&self) -> bool {
        self.last_status
            .as_deref()
            .is_some_and(|status| !matches!(status, "ok" | "delivery_failed" | "delivery_queued"))
    }

    /// The stored next run, unless the job is switched off.
    pub fn coming_run(&self) -> Option<Time> {
        if self.enabled { self.next_run } else { None }
    }

    pub fn reference(&self) -> Option<JobRef> {
        self.id.as_ref().map(|id| JobRef::new(&self.profile, id))
    }

    pub fn is_completed(&self) -> bool {
        self.state == JobState::Completed
    }

    /// Whether a scheduler is expected to fire it.
    pub fn is_active(&self) -> bool {
        self.enabled && !matches!(self.schedule, Schedule::Unusable { .. })
    }
}

/// Hermes labels a nameless job by what it does.
pub fn name_of(record: &Value) -> String {
    let fallbacks = [
        &record["prompt"],
        &record["skills"][0],
        &record["skill"],
        &record["script"],
        &record["id"],
    ];
    text(&record["name"]).unwrap_or_else(|| {
        let label = fallbacks
            .into_iter()
            .find_map(text)
            .unwrap_or_else(|| "cron job".into());
        label.chars().take(50).collect::<String>().trim().into()
    })
}

/// Older records have only a single `skill`.
pub fn skills_of(record: &Value) -> &Value {
    match &record["skills"] {
        Value::Null => &record["skill"],
        skills => skills,
    }
}

pub fn deliver_of(record: &Value) -> String {
    loose::comma_list(&record["deliver"]).unwrap_or_else(|| "local".into())
}

/// How many runs a job gets in all. An orchestrator writes a bare number, or `false` for one.
pub fn repeat_limit(repeat: &Value) -> Option<u64> {
    let times = if repeat.is_object() {
        &repeat["times"]
    } else {
        repeat
    };
    loose::number(times)
        .filter(|times| *times >= 1.0)
        .map(|times| times as u64)
        .or((repeat == false).then_some(1))
}
