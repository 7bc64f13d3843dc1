//! Job fields as an operator types them, in the form or as flags, turned into a change.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::change::Original;
use super::live::{live_fields, live_job};
use super::trial::{Basis, Draft, USUAL_TIME_LIMIT};
use super::{Change, Diff, Refusal};
use crate::home::{Reader, Store};
use crate::model::fields::{NO_TOOLSETS, other_fields};
use crate::model::{Field, Fields, Job, JobRef, Patch, ProfileName, Schedule, Time};

/// Empty text clears a field.
pub type Typed = BTreeMap<Field, String>;

/// A field's value as it would be typed.
pub fn spell(fields: &Fields, field: Field) -> String {
    Diff::shown(fields.get(field)).unwrap_or_default()
}

pub fn yes_or_no(name: &str, text: &str) -> Result<bool, Refusal> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Ok(true),
        "false" | "no" | "n" | "off" => Ok(false),
        _ => Err(Refusal::Invalid(format!(
            "{name} is yes or no, not \"{text}\""
        ))),
    }
}

fn value(store: &Store, field: Field, text: &str, now: Time) -> Result<Value, Refusal> {
    let text = text.trim();
    let zone = store.zone();
    let items = || {
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
    };
    if text.is_empty() && field == Field::Name {
        return Err(Refusal::invalid("a job's name cannot be empty"));
    }
    if text.is_empty() && field != Field::Schedule {
        return Ok(Value::Null);
    }
    Ok(match field {
        Field::Schedule => Schedule::from_typed(text, now, zone)
            .map_err(Refusal::invalid)?
            .canonical(zone)
            .into(),
        Field::Repeat if matches!(text, "forever" | "0") => Value::Null,
        Field::Repeat => text
            .parse::<u32>()
            .map_err(|_| {
                Refusal::Invalid(format!(
                    "repeat is a number of runs or \"forever\", not \"{text}\""
                ))
            })?
            .into(),
        Field::NoAgent | Field::AttachToSession => yes_or_no(field.key(), text)?.into(),
        Field::ContextFrom => items()
            .map(|source| source_id(store, source))
            .collect::<Result<_, _>>()?,
        Field::EnabledToolsets if text == NO_TOOLSETS || text == "[]" => Value::Array(Vec::new()),
        _ if !field.is_list() => text.into(),
        _ if items().next().is_some() => items().collect(),
        _ => Value::Null,
    })
}

fn source_id(store: &Store, typed: &str) -> Result<Value, Refusal> {
    if typed == "self" || store.jobs().get(typed).is_some() {
        return Ok(typed.into());
    }
    let jobs = store.jobs().jobs.iter();
    let named: Vec<_> = jobs.filter(|job| job.name == typed).collect();
    match named[..] {
        [job] => Ok(job.id.as_deref().into()),
        [] => Err(Refusal::Invalid(format!(
            "context_from: the profile {} has no job \"{typed}\"",
            store.dir.name
        ))),
        _ => Err(Refusal::Invalid(format!(
            "context_from: several jobs are named \"{typed}\"; give an id"
        ))),
    }
}

fn patch(store: &Store, typed: &Typed, now: Time) -> Result<Patch, Refusal> {
    typed
        .iter()
        .map(|(field, text)| Ok((*field, value(store, *field, text, now)?)))
        .collect()
}

fn store<'a>(reader: &'a Reader, profile: &ProfileName) -> Result<&'a Store, Refusal> {
    reader
        .store(profile)
        .ok_or_else(|| Refusal::Missing(format!("this home has no profile \"{profile}\"")))
}

fn bare_duration(typed: &Typed) -> Option<String> {
    let text = typed.get(&Field::Schedule)?.trim();
    Schedule::is_bare_duration(text).then(|| text.into())
}

/// Pins the model and provider that an unpinned job of the profile would use now, unless others were typed.
pub fn pin_current_model(
    reader: &Reader,
    profile: &ProfileName,
    typed: &mut Typed,
) -> Result<(), Refusal> {
    let settings = store(reader, profile)?.settings();
    let model = settings.default_model().ok_or_else(|| {
        Refusal::invalid(format!(
            "the profile {profile} has no default model to pin; give --model"
        ))
    })?;
    typed.entry(Field::Model).or_insert(model);
    if let Some(provider) = settings.resolved_provider() {
        typed.entry(Field::Provider).or_insert(provider);
    }
    Ok(())
}

/// Resumes a one-shot with a new time, whether it is paused or has run.
pub fn resume_at(reader: &Reader, job: &JobRef, time: &str, now: Time) -> Result<Change, Refusal> {
    let store = store(reader, &job.profile)?;
    let live = live_fields(live_job(store, &job.id)?);
    let patch = patch(store, &Typed::from([(Field::Schedule, time.into())]), now)?;
    if !live.is_once() || !live.patched(&patch).is_once() {
        return Err(Refusal::invalid(
            "--at gives a one-shot job a new time, such as \"in 2h\"; to change a recurring \
             schedule, use `job edit`",
        ));
    }
    let seen = live.under(&patch);
    Ok(Change::edit(job.clone(), seen, patch, Some(true)))
}

/// A job's fields as they would be typed for a copy of it in a profile.
pub fn copy_of(reader: &Reader, job: &Job, profile: &ProfileName) -> Typed {
    let fields = live_fields(job);
    let mut typed: Typed = Field::ALL
        .iter()
        .map(|(field, _)| (*field, spell(&fields, *field)))
        .collect();
    if *profile == job.profile {
        let is_free = |name: &String| reader.jobs().all(|other| other.name != *name);
        let mut names = (1..).map(|number| match number {
            1 => format!("{}-copy", job.name),
            _ => format!("{}-copy-{number}", job.name),
        });
        typed.extend(names.find(is_free).map(|name| (Field::Name, name)));
    } else {
        // Ids differ between profiles, so the jobs that it reads are looked for by name.
        let name = |id: &String| {
            reader
                .job(&JobRef::new(&job.profile, &id.as_str().into()))
                .map_or(id.clone(), |source| source.name.clone())
        };
        typed.insert(
            Field::ContextFrom,
            job.context_from.iter().map(name).join(", "),
        );
    }
    // The copy names that chat, so that the review shows where it sends.
    if let Some(origin) = &job.origin {
        let mut parts = job.deliver.split(',').map(|part| match part.trim() {
            "origin" => origin.to_string(),
            _ => part.into(),
        });
        typed.insert(Field::Deliver, parts.join(","));
    }
    typed
}

pub fn add(
    reader: &Reader,
    profile: &ProfileName,
    typed: &Typed,
    paused: bool,
    original: Option<&Job>,
    now: Time,
) -> Result<Change, Refusal> {
    let given: Typed = typed
        .iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(field, text)| (*field, text.clone()))
        .collect();
    if !given.contains_key(&Field::Schedule) {
        return Err(Refusal::Invalid(
            "a job needs a schedule, such as \"every 30m\" or \"0 9 * * 1\"".into(),
        ));
    }
    Ok(Change::Add {
        profile: profile.clone(),
        fields: Fields::default().patched(&patch(store(reader, profile)?, &given, now)?),
        paused,
        bare_duration: bare_duration(typed),
        original: original.and_then(|job| {
            Some(Original {
                job: job.reference()?,
                other_fields: other_fields(job),
            })
        }),
    })
}

/// `seen` is the job as the operator saw it, if that was earlier than now.
pub fn edit(
    reader: &Reader,
    job: &JobRef,
    seen: Option<&Fields>,
    typed: &Typed,
    now: Time,
) -> Result<Change, Refusal> {
    let store = store(reader, &job.profile)?;
    let seen = seen
        .cloned()
        .map_or_else(|| live_job(store, &job.id).map(live_fields), Ok)?;
    let patch = patch(store, typed, now)?;
    Ok(Change::Edit {
        job: job.clone(),
        seen: seen.under(&patch),
        patch,
        enable: None,
        bare_duration: bare_duration(typed),
    })
}

/// A draft to try. It needs neither a schedule nor a name.
pub fn draft(
    reader: &Reader,
    profile: &ProfileName,
    basis: Basis,
    typed: &Typed,
    now: Time,
) -> Result<Draft, Refusal> {
    let mut given = typed.clone();
    given.retain(|field, text| {
        !matches!(field, Field::Name | Field::Schedule) || !text.trim().is_empty()
    });
    Ok(Draft {
        profile: profile.clone(),
        basis,
        patch: patch(store(reader, profile)?, &given, now)?,
        without_tools: false,
        time_limit: USUAL_TIME_LIMIT,
    })
}
