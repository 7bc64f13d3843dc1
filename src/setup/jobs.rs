//! One declared job.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use super::node::{Node, SetupFault};
use super::units::Models;
use crate::model::schedule::numeric_cron;
use crate::model::{Field, Fields, Result, Schedule, Stamp, Time};
use crate::syntax::cron::Cron;

/// The declared fields that become one Hermes field as they are.
pub const DIRECT: [(&str, Field); 15] = [
    ("name", Field::Name),
    ("prompt", Field::Prompt),
    ("skills", Field::Skills),
    ("deliver", Field::Deliver),
    ("toolsets", Field::EnabledToolsets),
    ("workdir", Field::Workdir),
    ("script", Field::Script),
    ("no_agent", Field::NoAgent),
    ("monitor_script", Field::MonitorScript),
    ("monitor_url", Field::MonitorUrl),
    ("repeat", Field::Repeat),
    ("attach_to_session", Field::AttachToSession),
    ("failure_deliver", Field::FailureDeliver),
    ("reasoning_effort", Field::ReasoningEffort),
    ("interpreter", Field::Interpreter),
];

pub fn keys() -> Vec<&'static str> {
    ["schedule", "model", "context_from", "enabled"]
        .into_iter()
        .chain(DIRECT.map(|(key, _)| key))
        .collect()
}

pub fn is_key(key: &str) -> bool {
    (1..=128).contains(&key.len())
        && !key.trim().is_empty()
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._ -".contains(&byte))
}

pub fn read(key: &str, job: &Node<'_>, models: &Models) -> Result<DeclaredJob, SetupFault> {
    if !is_key(key) {
        return Err(job.fault(
            "a key has 1 to 128 of A-Z, a-z, 0-9, '.', '_', '-' and space; put any other name in \
             \"name\"",
        ));
    }
    job.only(&keys())?;
    let mut fields = Fields::default();
    for (declared, field) in DIRECT
        .into_iter()
        .filter(|(declared, _)| !job.value[declared].is_null())
    {
        let node = job.get(declared);
        let value: Value = match field {
            Field::NoAgent | Field::AttachToSession => node.flag()?.into(),
            Field::Repeat => node.whole()?.into(),
            // Only a list can be empty on purpose. Empty text is what a parameter left blank gives.
            Field::EnabledToolsets if !node.value.is_array() => node.text()?.into(),
            Field::Deliver | Field::FailureDeliver | Field::Skills | Field::EnabledToolsets => {
                node.texts()?.into()
            }
            _ => node.text()?.into(),
        };
        fields.set(field, &value);
    }
    if !fields.has(Field::Name) {
        fields.set(Field::Name, &key.into());
    }
    if let Some(model) = models.named(&job.get("model"))? {
        fields.set(Field::Model, &model.model.as_str().into());
        fields.set(Field::Provider, &model.provider.clone().into());
    }
    let enabled = job.get("enabled").flag()?.unwrap_or(true);
    Ok(DeclaredJob {
        fields,
        schedule: schedule(&job.get("schedule"))?,
        context_from: job.get("context_from").texts()?,
        enabled,
    })
}

fn schedule(node: &Node<'_>) -> Result<Schedule, SetupFault> {
    let once = |node: &Node<'_>| {
        let at = Stamp::parse(&node.required_text()?)
            .ok_or_else(|| node.fault("must be an ISO time such as 2030-01-31T09:00:00Z"))?;
        Ok(Schedule::Once { at })
    };
    match node.value {
        Value::Null => return Err(node.fault("is required")),
        Value::String(text) if Stamp::parse(text).is_some() => return once(node),
        Value::String(text) => {
            return match Schedule::from_typed(text, Time::default(), &TimeZone::UTC)
                .map_err(|error| node.fault(&error.to_string()))?
            {
                Schedule::Once { .. } => Err(node.fault(&format!(
                    "\"{text}\" is ambiguous: write \"every …\" to repeat, or a time to run once"
                ))),
                schedule => Ok(schedule),
            };
        }
        _ => {}
    }
    if !node.get("tz").is_absent() {
        return Err(node
            .get("tz")
            .fault("Hermes has no timezone for one job; set the profile's \"timezone\""));
    }
    node.only(&["kind", "minutes", "expr", "run_at", "display"])?;
    let key = node.get("kind").choice(&[
        ("interval", "minutes"),
        ("cron", "expr"),
        ("once", "run_at"),
    ])?;
    node.only(&["kind", key, "display"])?;
    let value = node.get(key);
    match key {
        "minutes" => Schedule::every(value.whole()?.ok_or_else(|| value.fault("is required"))?)
            .map_err(|error| value.fault(&error.to_string())),
        "expr" => {
            let expr = numeric_cron(&value.required_text()?);
            Cron::parse(&expr)
                .map(|_| Schedule::Cron { expr, zone: None })
                .map_err(|error| value.fault(&error.to_string()))
        }
        _ => once(&value),
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DeclaredJob {
    /// Without `schedule` and `context_from`, which depend on the home.
    pub fields: Fields,
    #[serde(serialize_with = "as_text")]
    pub schedule: Schedule,
    /// Keys of other jobs, or `self`.
    pub context_from: Vec<String>,
    pub enabled: bool,
}

fn as_text<S: serde::Serializer>(
    schedule: &Schedule,
    out: S,
) -> std::result::Result<S::Ok, S::Error> {
    out.serialize_str(&schedule.canonical(&jiff::tz::TimeZone::UTC))
}
