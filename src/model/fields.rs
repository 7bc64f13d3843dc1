//! The fields of a job that Steward manages, normalised so that equal meanings compare equal.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Job, Schedule, ScheduleError, job};
use crate::syntax::loose;

/// Serialised by its key in Hermes's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Name,
    Schedule,
    Repeat,
    Prompt,
    Skills,
    Deliver,
    EnabledToolsets,
    Model,
    Provider,
    Workdir,
    Script,
    NoAgent,
    ContextFrom,
    MonitorScript,
    MonitorUrl,
    AttachToSession,
    FailureDeliver,
    ReasoningEffort,
    Interpreter,
}

/// How an empty list of toolsets is typed and shown. Leaving the field empty means the default set.
pub const NO_TOOLSETS: &str = "none";

impl Field {
    pub const ALL: [(Self, &'static str); 19] = [
        (Self::Name, "name"),
        (Self::Schedule, "schedule"),
        (Self::Repeat, "repeat"),
        (Self::Prompt, "prompt"),
        (Self::Skills, "skills"),
        (Self::Deliver, "deliver"),
        (Self::EnabledToolsets, "enabled_toolsets"),
        (Self::Model, "model"),
        (Self::Provider, "provider"),
        (Self::Workdir, "workdir"),
        (Self::Script, "script"),
        (Self::NoAgent, "no_agent"),
        (Self::ContextFrom, "context_from"),
        (Self::MonitorScript, "monitor_script"),
        (Self::MonitorUrl, "monitor_url"),
        (Self::AttachToSession, "attach_to_session"),
        (Self::FailureDeliver, "failure_deliver"),
        (Self::ReasoningEffort, "reasoning_effort"),
        (Self::Interpreter, "interpreter"),
    ];

    pub fn key(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn is_list(self) -> bool {
        matches!(
            self,
            Self::Skills | Self::EnabledToolsets | Self::ContextFrom
        )
    }

    /// Null stands for absent, empty and the default alike, except that an empty list of toolsets means no tools.
    fn normalise(self, value: &Value) -> Value {
        match self {
            Self::EnabledToolsets if value.is_array() => loose::texts(value).into(),
            Self::FailureDeliver => loose::comma_list(value).into(),
            Self::ReasoningEffort => match loose::text(value)
                .map(|level| level.to_lowercase())
                .as_deref()
            {
                Some("false" | "disabled") => "none".into(),
                level => level.into(),
            },
            _ if self.is_list() => Some(loose::texts(value))
                .filter(|items| !items.is_empty())
                .into(),
            Self::NoAgent => loose::truthy(value).then_some(true).into(),
            Self::AttachToSession => value.as_bool().into(),
            Self::Repeat => job::repeat_limit(value).into(),
            Self::Deliver => Some(loose::texts(value).join(","))
                .filter(|to| !to.is_empty() && to != "local")
                .into(),
            _ => loose::text(value).into(),
        }
    }

    /// What Hermes must be sent to make it absent.
    pub fn cleared(self) -> Value {
        match self {
            Self::Prompt => "".into(),
            Self::Skills => Value::Array(Vec::new()),
            Self::Deliver => "local".into(),
            Self::NoAgent => false.into(),
            _ => Value::Null,
        }
    }
}

/// The fields that are set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<Field, Value>);

/// Fields to send. Null clears one.
pub type Patch = BTreeMap<Field, Value>;

impl Fields {
    pub fn of(job: &Job, host: &TimeZone) -> Self {
        let record = job.record();
        let mut fields = Self::default();
        for (field, key) in Field::ALL {
            fields.set(field, &record[key]);
        }
        fields.set(Field::Skills, job::skills_of(&record));
        fields.set(Field::Name, &job.name.as_str().into());
        fields.set(Field::Schedule, &job.schedule.canonical(host).into());
        fields.settled()
    }

    /// A one-shot runs once whether or not its record says so.
    pub fn settled(mut self) -> Self {
        if self.get(Field::Repeat) == 1 && self.is_once() {
            self.0.remove(&Field::Repeat);
        }
        self
    }

    pub fn get(&self, field: Field) -> &Value {
        self.0.get(&field).unwrap_or(&Value::Null)
    }

    pub fn text(&self, field: Field) -> Option<&str> {
        self.get(field).as_str()
    }

    pub fn has(&self, field: Field) -> bool {
        self.0.contains_key(&field)
    }

    pub fn set(&mut self, field: Field, value: &Value) {
        match field.normalise(value) {
            Value::Null => self.0.remove(&field),
            value => self.0.insert(field, value),
        };
    }

    pub fn schedule(&self) -> Result<Schedule, ScheduleError> {
        Schedule::from_canonical(self.text(Field::Schedule).ok_or(ScheduleError::Missing)?)
    }

    pub fn is_once(&self) -> bool {
        self.text(Field::Schedule)
            .and_then(super::time::Stamp::parse)
            .is_some()
    }

    /// The limit that Hermes must store for this schedule.
    pub fn times(&self) -> Option<u64> {
        self.get(Field::Repeat)
            .as_u64()
            .or(self.is_once().then_some(1))
    }

    pub fn as_patch(&self) -> &Patch {
        &self.0
    }

    /// What must be sent to turn these fields into `wanted`.
    pub fn changes_to(&self, wanted: &Self) -> Patch {
        let differing = Field::ALL
            .into_iter()
            .filter(|(field, _)| self.get(*field) != wanted.get(*field));
        differing
            .map(|(field, _)| (field, wanted.get(field).clone()))
            .collect()
    }

    pub fn patched(&self, patch: &Patch) -> Self {
        let mut fields = self.clone();
        for (field, value) in patch {
            fields.set(*field, value);
        }
        fields.settled()
    }

    /// The present values of the fields that `patch` touches.
    pub fn under(&self, patch: &Patch) -> Patch {
        patch
            .keys()
            .map(|field| (*field, self.get(*field).clone()))
            .collect()
    }
}

/// The members of a job's record that define it but are no [`Field`], such as `base_url` or those of a newer Hermes.
pub fn other_fields(job: &Job) -> serde_json::Map<String, Value> {
    const OF_ITS_LIFE: [&str; 13] = [
        "id",
        "skill",
        "schedule_display",
        "enabled",
        "state",
        "created_at",
        "next_run_at",
        "monitor_state",
        "failure_streak",
        "pending_slot",
        "unreachable_retry",
        "latest_execution",
        "execution_id",
    ];
    const STARTS: [&str; 5] = ["_", "last_", "paused_", "quota_hold_", "manual_run_"];
    const ENDS: [&str; 3] = ["_snapshot", "_claim", "_alerted"];
    let is_other = |key: &str| {
        Field::ALL.iter().all(|(_, managed)| *managed != key)
            && !OF_ITS_LIFE.contains(&key)
            && !STARTS.iter().any(|start| key.starts_with(start))
            && !ENDS.iter().any(|end| key.ends_with(end))
    };
    let record = job.record();
    loose::members(&record)
        .filter(|(key, value)| is_other(key) && !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_field_serialises_as_its_hermes_key() {
        for (field, key) in Field::ALL {
            assert_eq!((field.key(), json!(field)), (key, json!(key)));
        }
    }

    #[test]
    fn records_that_mean_the_same_have_equal_fields() {
        let fields = |record: Value| {
            Fields::of(
                &Job::from_record(&"p".into(), &record, &TimeZone::UTC),
                &TimeZone::UTC,
            )
        };
        assert_eq!(
            fields(
                json!({"name": " a ", "prompt": "go\n", "skills": ["x", "x "], "deliver": ["local"], "no_agent": false,
                "repeat": {"times": 1, "completed": 1}, "schedule": {"kind": "once", "run_at": "2030-01-01T01:00:00+01:00"}})
            ),
            fields(
                json!({"name": "a", "prompt": "go", "skill": "x", "model": "", "origin": {"platform": "slack"},
                "schedule": {"kind": "once", "run_at": "2030-01-01T00:00:00Z"}})
            )
        );
    }
}
