//! The traces that a change to a job, a note or a setting leaves, and the change as it is worked out from them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::{
    Clock, Field, Fields, Job, JobId, JobRef, MINUTE, ProfileName, SessionRef, Time, host_zone,
};
use crate::syntax::loose;

/// The field that says whether a job is paused.
pub const PAUSED: &str = "paused";

/// The field that a move changes. No record holds it.
pub const PROFILE: &str = "profile";

#[derive(Clone, Debug)]
pub struct Move {
    pub from: JobRef,
    pub to: JobRef,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Job(JobRef),
    /// Each key of the job's notepad is a field.
    Notes(JobRef),
    /// Each dotted key of the config, and each variable of `.env`, is a field.
    Settings(ProfileName),
}

impl Subject {
    pub fn job(&self) -> Option<&JobRef> {
        match self {
            Self::Job(job) | Self::Notes(job) => Some(job),
            Self::Settings(_) => None,
        }
    }

    pub fn profile(&self) -> &ProfileName {
        match self {
            Self::Job(job) | Self::Notes(job) => &job.profile,
            Self::Settings(profile) => profile,
        }
    }

    /// The same subject, of a job that is elsewhere now.
    pub fn of(&self, job: JobRef) -> Self {
        match self {
            Self::Job(_) => Self::Job(job),
            Self::Notes(_) => Self::Notes(job),
            Self::Settings(_) => self.clone(),
        }
    }

    pub fn job_id(&self) -> Option<&JobId> {
        self.job().map(|job| &job.id)
    }
}

/// Values by field. Null means that the field is not set.
pub type Values = BTreeMap<String, Value>;

/// A field's value as a job's history shows it, where the two defaults are spelt out.
pub fn spelt(field: Field, value: &Value) -> Value {
    let mut fields = Fields::default();
    fields.set(field, value);
    match (field, fields.get(field)) {
        (Field::Prompt | Field::Deliver, Value::Null) => field.cleared(),
        (_, normal) => normal.clone(),
    }
}

/// All that defines a job, and nothing that a run changes.
pub fn definition(job: &Job) -> Values {
    let fields = Fields::of(job, host_zone());
    let mut values: Values = Field::ALL
        .iter()
        .map(|(field, key)| ((*key).into(), spelt(*field, fields.get(*field))))
        .collect();
    // Outputs and tool results give the schedule as it was typed. A hand edit can leave that behind.
    if let Some(shown) = loose::text(&job.record()["schedule_display"])
        && is_same_schedule(&shown, &job.schedule.canonical(host_zone()))
    {
        values.insert("schedule".into(), shown.into());
    }
    values.insert(PAUSED.into(), (!job.enabled && !job.is_completed()).into());
    values
}

/// Whether two values of a field mean the same.
pub fn is_same(field: &str, one: &Value, other: &Value) -> bool {
    match (field, one.as_str(), other.as_str()) {
        ("schedule", Some(one), Some(other)) => is_same_schedule(one, other),
        _ => one == other,
    }
}

pub fn is_same_schedule(one: &str, other: &str) -> bool {
    use crate::model::schedule::Schedule;
    let parsed = |text: &str| {
        Schedule::from_canonical(text)
            .ok()
            .map(|schedule| schedule.canonical(host_zone()))
    };
    // A one-shot's label, such as "once in 3h", cannot be compared with a time.
    let is_label_and_time = |label: &str, time: &str| {
        label.starts_with("once") && crate::model::time::Stamp::parse(time).is_some()
    };
    one == other
        || is_label_and_time(one, other)
        || is_label_and_time(other, one)
        || parsed(one).is_some_and(|one| Some(one) == parsed(other))
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub subject: Subject,
    pub at: Time,
    /// What it is, in words that can follow "seen in".
    pub source: String,
    pub shows: Shows,
}

#[derive(Clone, Debug)]
pub enum Shows {
    /// These fields had these values.
    Some(Values),
    /// The same, and no other field was set.
    All(Values),
    /// The job did not exist.
    Nothing,
    Act(Act),
}

impl Trace {
    /// Whether it is about this job's definition.
    pub fn is_of_job(&self, job: &JobRef) -> bool {
        matches!(&self.subject, Subject::Job(own) if own == job)
    }
}

impl Shows {
    /// What a field held once the trace was left, if it shows that.
    pub fn value(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Some(values) | Self::All(values) => values.get(key),
            Self::Act(act) => act.fields.get(key)?.after.as_ref(),
            Self::Nothing => None,
        }
    }

    pub fn text(&self, field: Field) -> Option<&str> {
        self.value(field.key())?.as_str()
    }

    /// That a job or a note was not there.
    pub fn is_absence(&self) -> bool {
        match self {
            Self::Nothing => true,
            Self::Some(values) | Self::All(values) => values.values().all(Value::is_null),
            Self::Act(_) => false,
        }
    }
}

/// A change that its own trace tells of. The trace's time is when it ended.
#[derive(Clone, Debug)]
pub struct Act {
    pub kind: ChangeKind,
    pub author: Author,
    pub began: Time,
    pub fields: BTreeMap<String, Sides>,
}

/// `None` is a side that nothing shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sides {
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Sides {
    pub fn to(after: impl Into<Value>) -> Self {
        Self {
            before: None,
            after: Some(after.into()),
        }
    }

    pub fn both(before: impl Into<Value>, after: impl Into<Value>) -> Self {
        Self {
            before: Some(before.into()),
            after: Some(after.into()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::VariantArray)]
pub enum ChangeKind {
    Created,
    Edited,
    Paused,
    Resumed,
    Removed,
    Note,
    Setting,
}

impl ChangeKind {
    pub fn word(self) -> String {
        loose::show(&serde_json::json!(self))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Author {
    /// With the message that holds the tool call.
    Agent(SessionRef, i64),
    /// With the apply's generation, and the row's place in it.
    Steward(i64, usize),
    Unknown,
}

impl Author {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Agent(..) => "agent",
            Self::Steward(..) => "steward",
            Self::Unknown => "unknown",
        }
    }
}

/// One change, however many traces it left.
#[derive(Clone, Debug)]
pub struct PastChange {
    pub id: String,
    pub subject: Subject,
    /// The job's last known name.
    pub name: Option<String>,
    /// Where only a span is known, its end.
    pub at: Time,
    pub since: Option<Time>,
    pub kind: ChangeKind,
    pub fields: BTreeMap<String, Sides>,
    pub author: Author,
    pub evidence: String,
}

impl PastChange {
    pub fn label(&self) -> String {
        self.name
            .clone()
            .or(self.subject.job_id().map(ToString::to_string))
            .unwrap_or_else(|| "settings".into())
    }

    /// Whether an operator who typed this means its job.
    pub fn is_about(&self, typed: &str) -> bool {
        let name = self.name.as_deref().map(str::to_lowercase);
        self.subject.job_id().is_some_and(|id| *id == *typed) || name == Some(typed.to_lowercase())
    }

    pub fn when(&self, clock: &Clock) -> String {
        match self.since.filter(|since| self.at.since(*since) > MINUTE) {
            Some(since) => format!(
                "between {} and {}",
                clock.short(since),
                clock.short(self.at)
            ),
            None => clock.short(self.at),
        }
    }

    /// Who did what, as in "the agent edited prompt".
    pub fn sentence(&self) -> String {
        let who = match self.author {
            Author::Agent(..) => "the agent",
            Author::Steward(..) => "Steward",
            Author::Unknown => "someone",
        };
        match self.kind {
            ChangeKind::Edited => format!("{who} {}", self.summary()),
            ChangeKind::Note | ChangeKind::Setting => {
                format!("{who} changed the {}", self.summary())
            }
            ChangeKind::Created
            | ChangeKind::Paused
            | ChangeKind::Resumed
            | ChangeKind::Removed => format!("{who} {} it", self.summary()),
        }
    }

    /// The kind, with the fields where it does not imply them.
    pub fn summary(&self) -> String {
        match self.kind {
            ChangeKind::Edited | ChangeKind::Note | ChangeKind::Setting => {
                format!("{} {}", self.kind.word(), self.fields.keys().join(", "))
            }
            ChangeKind::Created
            | ChangeKind::Paused
            | ChangeKind::Resumed
            | ChangeKind::Removed => self.kind.word(),
        }
    }
}
