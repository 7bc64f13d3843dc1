//! The changes that the agent made to jobs, from its tool calls. Only a call whose result says that it took
//! effect counts, so that the agent is never blamed for what it did not do.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{command_line, file_edits};
use crate::home::moves::Moves;
use crate::home::stores::calls::{self, Exchange};
use crate::home::{Database, Reader, Store};
use crate::model::history::{PAUSED, spelt};
use crate::model::{
    Act, Author, ChangeKind, Field, JobRef, SessionRef, Shows, Sides, Subject, Trace, Values,
};
use crate::syntax::json::value_or_null;
use crate::syntax::loose;

/// The traces in one profile's database. They can be of any profile's jobs.
pub fn traces_in<'a>(reader: &Reader, store: &'a Store) -> &'a [Trace] {
    store.links.tool_calls.get_or_init(|| {
        let exchanges = store
            .report(store.dir.db(Database::State, calls::about_jobs))
            .unwrap_or_default();
        let mut traces = Vec::new();
        let (patches, others): (Vec<_>, Vec<_>) =
            exchanges.iter().partition(|it| it.tool == "patch");
        for exchange in others {
            let act = |kind, fields| {
                let session = SessionRef::new(&store.dir.name, &exchange.session);
                Shows::Act(Act {
                    kind,
                    author: Author::Agent(session, exchange.message),
                    began: exchange.called_at,
                    fields,
                })
            };
            let (source, found) = match exchange.tool.as_str() {
                "terminal" => (
                    "the agent's `hermes cron` command",
                    of_terminal(exchange, &act),
                ),
                _ => (
                    "the agent's call of its cron tool",
                    of_cron_tool(exchange, &act),
                ),
            };
            for (id, shows) in found {
                // What a result shows of the other fields was so before the call too.
                let at = if matches!(shows, Shows::Act(_)) {
                    exchange.answered_at
                } else {
                    exchange.called_at
                };
                let job = owner(reader, store, &id);
                traces.push(Trace {
                    subject: match &shows {
                        Shows::Act(act) if act.kind == ChangeKind::Note => Subject::Notes(job),
                        _ => Subject::Job(job),
                    },
                    at,
                    source: source.into(),
                    shows,
                });
            }
        }
        file_edits::add_traces(reader, store, &patches, &mut traces);
        traces
    })
}

/// A command can name another profile, and up to 0.20 the root's database holds every profile's chats.
fn owner(reader: &Reader, store: &Store, id: &str) -> JobRef {
    let was_moved_out = || {
        Moves::of(reader)
            .out_of(&store.dir.name)
            .any(|moved| *moved == *id)
    };
    let holder = if store.knows_job(id) || was_moved_out() {
        Some(store)
    } else {
        reader.stores.iter().find(|store| store.knows_job(id))
    };
    JobRef::new(&holder.unwrap_or(store).dir.name, &id.into())
}

type MakeAct<'a> = dyn Fn(ChangeKind, BTreeMap<String, Sides>) -> Shows + 'a;

fn of_terminal(exchange: &Exchange, act: &MakeAct<'_>) -> Vec<(String, Shows)> {
    let result = value_or_null(&exchange.result);
    let output = result["output"].as_str().unwrap_or(&exchange.result);
    let command = exchange.arguments["command"].as_str().unwrap_or_default();
    let confirmed = command_line::confirmed(command, output).into_iter();
    confirmed
        .map(|done| (done.job, act(done.kind, done.fields)))
        .collect()
}

fn of_cron_tool(exchange: &Exchange, act: &MakeAct<'_>) -> Vec<(String, Shows)> {
    let result = value_or_null(&exchange.result);
    if result["success"] != true {
        return Vec::new();
    }
    let job = if result["removed_job"].is_object() {
        &result["removed_job"]
    } else {
        &result["job"]
    };
    let kind = match exchange.arguments["action"]
        .as_str()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "create" => ChangeKind::Created,
        "update" => ChangeKind::Edited,
        "pause" => ChangeKind::Paused,
        "resume" => ChangeKind::Resumed,
        "remove" => ChangeKind::Removed,
        _ => {
            let listed = result["jobs"].as_array().into_iter().flatten();
            return listed
                .filter_map(|job| Some((id_of(job)?, Shows::Some(shown_in(job)))))
                .collect();
        }
    };
    let Some(id) = id_of(job).or_else(|| id_of(&result)) else {
        return Vec::new();
    };
    let mut shown = shown_in(job);
    let mut fields = BTreeMap::new();
    match kind {
        ChangeKind::Created | ChangeKind::Edited => {
            for (field, key) in Field::ALL {
                let is_asked = is_asked_for(&exchange.arguments, field, &shown);
                // The result has the value as Hermes stored it, but only the start of a prompt.
                if is_asked && field == Field::Prompt {
                    shown.remove(key);
                }
                if is_asked || kind == ChangeKind::Created && shown.contains_key(key) {
                    let after = shown
                        .remove(key)
                        .unwrap_or_else(|| spelt(field, &exchange.arguments[key]));
                    fields.insert(key.to_owned(), Sides::to(after));
                }
            }
        }
        ChangeKind::Paused | ChangeKind::Resumed => {
            if let Some(paused) = shown.remove(PAUSED) {
                fields.insert(PAUSED.to_owned(), Sides::to(paused));
            }
        }
        ChangeKind::Removed | ChangeKind::Note | ChangeKind::Setting => {}
    }
    if kind == ChangeKind::Created {
        for (key, value) in shown {
            fields.insert(key, Sides::to(value));
        }
        return vec![(id, act(kind, fields))];
    }
    vec![(id.clone(), Shows::Some(shown)), (id, act(kind, fields))]
}

/// Models fill the arguments that they do not mean with empty values, which Hermes passes over.
fn is_asked_for(arguments: &Value, field: Field, shown: &Values) -> bool {
    match field {
        // Later releases ignore a model that the agent names, so only the result can say that one was set.
        Field::Model | Field::Provider => {
            let is_set = shown.get(field.key()).is_some_and(|value| !value.is_null());
            arguments["pinned"].is_boolean() && arguments["pinned"] == is_set
                || is_set && loose::truthy(&arguments["model"])
        }
        _ => loose::truthy(&arguments[field.key()]),
    }
}

fn id_of(job: &Value) -> Option<String> {
    loose::text(&job["job_id"]).or_else(|| loose::text(&job["id"]))
}

/// The fields that a result gives in full.
fn shown_in(job: &Value) -> Values {
    let mut values = Values::new();
    for field in [
        Field::Name,
        Field::Schedule,
        Field::Deliver,
        Field::Model,
        Field::Provider,
        Field::Skills,
    ] {
        values.extend(
            job.get(field.key())
                .map(|value| (field.key().into(), spelt(field, value))),
        );
    }
    if let Some(prompt) = job["prompt_preview"]
        .as_str()
        .filter(|preview| !preview.ends_with("..."))
    {
        values.insert(
            Field::Prompt.key().into(),
            spelt(Field::Prompt, &prompt.into()),
        );
    }
    values.extend(
        job["state"]
            .as_str()
            .map(|state| (PAUSED.into(), (state == "paused").into())),
    );
    values
}
