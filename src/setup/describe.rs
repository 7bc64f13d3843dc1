//! Writes a setup that describes a live home, with no secret in it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::jobs::{DIRECT, is_key};
use super::parameters::next_use;
use super::units::{is_plain_url, is_variable};
use crate::home::{Reader, Store};
use crate::model::schedule::numeric_cron;
use crate::model::{Field, Fields, Flaw, Job, Schedule, host_zone};
use crate::syntax::cron::Cron;
use crate::syntax::loose::text;

/// The parameter that stands for `{{` in a text that is not meant as a parameter.
const BRACES: &str = "braces";

/// The setup, and a sentence for each job that it cannot describe.
pub fn home(reader: &Reader) -> (Value, Vec<String>) {
    let mut left_out = Vec::new();
    let mut profiles = Map::from_iter([(
        "default".to_owned(),
        json!({"schema_version": crate::setup::VERSION}),
    )]);
    for store in reader.in_scope_stores() {
        profiles.insert(
            store.dir.name.to_string(),
            package(reader, store, &mut left_out),
        );
    }
    (json!({"profiles": profiles}), left_out)
}

#[derive(Default)]
struct Models(Map<String, Value>);

impl Models {
    fn name(&mut self, wished: &str, model: Value) -> Value {
        if let Some((name, _)) = self.0.iter().find(|(_, known)| **known == model) {
            return name.as_str().into();
        }
        let candidates = std::iter::once(wished.to_owned())
            .chain((2..).map(|number| format!("{wished}-{number}")));
        let name = candidates
            .into_iter()
            .find(|name| !self.0.contains_key(name))
            .unwrap_or_default();
        self.0.insert(name.clone(), model);
        name.into()
    }
}

fn present<const N: usize>(members: [(&str, Value); N]) -> Value {
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null() && *value != json!({}))
        .collect()
}

fn model(name: &Value, provider: &Value) -> Option<Value> {
    Some(present([
        ("provider", text(provider).into()),
        ("model", text(name)?.into()),
    ]))
}

fn package(reader: &Reader, store: &Store, left_out: &mut Vec<String>) -> Value {
    let mut models = Models::default();
    let roles = if store.dir.flavor == crate::model::profile::Flavor::Hermes {
        inference(store, &mut models)
    } else {
        json!({})
    };
    let keys = keys(reader, store, left_out);
    let described = store
        .jobs()
        .jobs
        .iter()
        .filter_map(|job| Some((keys.get(job.id.as_deref()?)?.as_str(), job)));
    let jobs: Value = described
        .map(|(key, job)| (key, declaration(key, job, &keys, &mut models)))
        .collect();
    let mut inference = present([("models", models.0.into())]);
    if let Some(map) = inference.as_object_mut() {
        map.extend(roles.as_object().cloned().unwrap_or_default());
    }
    let mut body = json!([inference, jobs]);
    let parameters = escape_braces(&mut body).then(|| json!({BRACES: {"default": "{{"}}));
    present([
        ("schema_version", crate::setup::VERSION.into()),
        ("parameters", parameters.into()),
        ("inference", body[0].take()),
        ("jobs", body[1].take()),
    ])
}

fn inference(store: &Store, models: &mut Models) -> Value {
    let get = |path: &str| store.settings().get(path);
    let variable = |path: &str| {
        let name = get(path).as_str()?.strip_prefix("${")?.strip_suffix('}')?;
        is_variable(name).then_some(name)
    };
    let default = model(get("model.default"), get("model.provider"))
        .or_else(|| model(get("model"), &Value::Null))
        .map(|named| {
            let plain_url = get("model.base_url")
                .as_str()
                .filter(|url| is_plain_url(url) && !crate::text::credentials::is_in(url));
            present([
                ("provider", named["provider"].clone()),
                ("model", named["model"].clone()),
                ("api_mode", text(get("model.api_mode")).into()),
                ("endpoint", variable("model.base_url").into()),
                ("base_url", plain_url.into()),
                ("credential", variable("model.api_key").into()),
            ])
        });
    let unattended = model(get("cron.model"), get("cron.model_provider"))
        .filter(|model| !model["provider"].is_null());
    let delegation = model(get("delegation.model"), get("delegation.provider"));
    // A fallback with more than a provider and a model would lose the rest when applied.
    let exact = |entry: &Value| {
        model(&entry["model"], &entry["provider"])
            .filter(|model| model == entry && !model["provider"].is_null())
    };
    let fallbacks = get("fallback_providers")
        .as_array()
        .filter(|list| !list.is_empty())
        .and_then(|list| list.iter().map(exact).collect::<Option<Vec<_>>>());
    let mut name =
        |wished, model: Option<Value>| Value::from(model.map(|it| models.name(wished, it)));
    let default = name("main", default);
    let unattended = name("unattended", unattended);
    let delegation = name("delegation", delegation);
    let fallback = |model| models.name("fallback", model);
    let fallbacks = fallbacks.map(|list| Value::from_iter(list.into_iter().map(fallback)));
    present([
        ("default", default),
        ("unattended", unattended),
        ("delegation", delegation),
        ("fallbacks", fallbacks.into()),
    ])
}

/// Why a setup cannot describe the job.
fn obstacle(reader: &Reader, store: &Store, job: &Job) -> Option<&'static str> {
    let mut repeated = store.jobs().repeated_ids.iter();
    let is_repeated = repeated.any(|id| Some(id.as_str()) == job.id.as_deref());
    if is_repeated || job.flaws.contains(&Flaw::NumericId) {
        return Some("its id is not usable");
    }
    match &job.schedule {
        Schedule::Interval { minutes }
            if minutes.fract() != 0.0 || Schedule::every(*minutes as u64).is_err() =>
        {
            Some("a setup cannot hold its interval")
        }
        Schedule::Cron { expr, .. }
            if numeric_cron(expr) != *expr || Cron::parse(expr).is_err() =>
        {
            Some("a setup cannot hold its expression")
        }
        Schedule::Unusable { .. } => Some("it has no usable schedule"),
        _ => {
            let fields = json!(Fields::of(job, host_zone()));
            let has_secret = reader.redactor().finds_in(&fields);
            has_secret.then_some("it seems to hold a secret")
        }
    }
}

/// The key of each job that can be described, by its id.
fn keys<'a>(
    reader: &Reader,
    store: &'a Store,
    left_out: &mut Vec<String>,
) -> BTreeMap<&'a str, String> {
    let jobs = &store.jobs().jobs;
    let mut leave = |job: &Job, why: &str| {
        left_out.push(format!("{}/{} is left out: {why}", job.profile, job.name))
    };
    let mut keys = BTreeMap::new();
    for job in jobs {
        match (job.id.as_deref(), obstacle(reader, store, job)) {
            (None, _) => leave(job, "it has no id"),
            (_, Some(why)) => leave(job, why),
            (Some(id), None) => {
                let unique = jobs.iter().filter(|other| other.name == job.name).count() == 1
                    && job.name != "self";
                let key = if unique && is_key(&job.name) {
                    job.name.clone()
                } else {
                    format!("{}-{}", slug(&job.name), slug(id))
                };
                keys.insert(id, key);
            }
        }
    }
    // Leaving one job out can strand another that reads it.
    let dangles = |job: &&Job, keys: &BTreeMap<&str, String>| {
        let is_absent = |id: &String| id != "self" && !keys.contains_key(id.as_str());
        job.id.as_deref().is_some_and(|id| keys.contains_key(id))
            && job.context_from.iter().any(is_absent)
    };
    while let Some(job) = jobs.iter().find(|job| dangles(job, &keys)) {
        keys.remove(job.id.as_deref().unwrap_or_default());
        leave(job, "it reads the output of a job that is not described");
    }
    keys
}

fn slug(text: &str) -> String {
    let words = text
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .join("-");
    Some(words.chars().take(60).collect::<String>())
        .filter(|slug| !slug.is_empty())
        .unwrap_or_else(|| "job".into())
}

fn declaration(key: &str, job: &Job, keys: &BTreeMap<&str, String>, models: &mut Models) -> Value {
    let fields = Fields::of(job, host_zone());
    let mut schedule = match job.schedule {
        Schedule::Once { at } if at.offset.is_none() => {
            Schedule::once(at.at(host_zone()), host_zone()).to_stored()
        }
        _ => job.schedule.to_stored(),
    };
    crate::syntax::loose::put(&mut schedule, "display", None);
    let mut declared = json!({"schedule": schedule});
    for (name, field) in DIRECT
        .into_iter()
        .filter(|(_, field)| fields.has(*field) && (*field != Field::Name || job.name != key))
    {
        declared[name] = fields.get(field).clone();
    }
    if let Some(pinned) = model(fields.get(Field::Model), fields.get(Field::Provider)) {
        declared["model"] =
            models.name(&slug(fields.text(Field::Model).unwrap_or_default()), pinned);
    }
    if !job.context_from.is_empty() {
        declared["context_from"] = job
            .context_from
            .iter()
            .map(|source| keys.get(source.as_str()).unwrap_or(source).as_str())
            .collect();
    }
    if !job.enabled && !job.is_completed() {
        declared["enabled"] = false.into();
    }
    declared
}

/// The lines that declare some of a job's live fields. They read the same as JSON, given commas, and as YAML.
pub fn lines_for(job: &Job, fields: impl IntoIterator<Item = Field>) -> Vec<String> {
    let mut models = Models::default();
    let mut declared = declaration("", job, &BTreeMap::new(), &mut models);
    escape_braces(&mut declared);
    let name = |field: Field| match field {
        Field::Provider => "model",
        _ => DIRECT
            .iter()
            .find(|(_, own)| *own == field)
            .map_or(field.key(), |(name, _)| name),
    };
    let names: BTreeSet<&str> = fields.into_iter().map(name).collect();
    let line = |name: &&str| match declared.get(name) {
        Some(value) => format!("\"{name}\": {value}"),
        None => format!("(no \"{name}\")"),
    };
    let mut lines: Vec<String> = names.iter().map(line).collect();
    if names.contains("model") {
        for (name, model) in &models.0 {
            lines.push(format!("and under inference.models, \"{name}\": {model}"));
        }
    }
    lines
}

/// Returns whether any text needed it.
fn escape_braces(value: &mut Value) -> bool {
    match value {
        Value::String(text) if next_use(text).is_some() => {
            let mut escaped = String::new();
            let mut rest = text.as_str();
            while let Some((before, ..)) = next_use(rest) {
                escaped += &format!("{before}{{{{{BRACES}}}}}");
                rest = &rest[before.len() + 2..];
            }
            *text = escaped + rest;
            true
        }
        Value::Array(items) => items
            .iter_mut()
            .map(escape_braces)
            .fold(false, |any, this| any | this),
        Value::Object(map) => map
            .values_mut()
            .map(escape_braces)
            .fold(false, |any, this| any | this),
        _ => false,
    }
}
