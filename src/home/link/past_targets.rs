//! Where a job delivered at the time of one of its fires.
//!
//! Hermes keeps no history of a job. Its `deliver` at a past time is known only where Steward saw the same value
//! before and after. Today's value alone makes a guess, which no answer may state as a fact.

use std::sync::Arc;

use super::cache::{Sightings, TargetHistory};
use super::targets::{parts, resolve};
use crate::home::io::change::Sign;
use crate::home::moves::Moves;
use crate::home::{CONFIG, ENV, Reader, Store};
use crate::model::{Field, Job, JobRef, Shows, Subject, Surface, Time, Trace};
use crate::syntax::loose;

#[derive(Default)]
pub struct PastTargets {
    pub known: Option<Vec<Surface>>,
    pub likely: Option<Vec<Surface>>,
}

/// The job as it is now, in whichever profile it has been moved to.
pub fn present<'a>(reader: &'a Reader, job: &JobRef) -> Option<&'a Job> {
    reader.job(Moves::of(reader).present(job))
}

pub fn at(reader: &Reader, store: &Store, job: &JobRef, at: Time, is_notice: bool) -> PastTargets {
    let history = history(reader, store, job);
    let for_notice = value_at(&history.failure_deliver, at);
    let value = match (value_at(&history.deliver, at), for_notice) {
        (value, _) if !is_notice => value,
        (Some((deliver, is_known)), Some(("", is_unset))) => Some((deliver, is_known && is_unset)),
        (None, Some(("", _))) => None,
        (_, for_notice) => for_notice,
    };
    let Some((deliver, is_known)) = value else {
        return PastTargets::default();
    };
    let live = present(reader, job);
    // An origin is not recorded, but nothing edits one either.
    if live.is_none() && parts(deliver).any(|part| !part.contains(':')) {
        return PastTargets::default();
    }
    let origin = live.and_then(|live| live.origin.as_deref());
    let targets = resolve(reader, &job.profile, deliver, origin);
    if targets.chats.is_empty() && !targets.unresolved.is_empty() {
        return PastTargets::default();
    }
    let names_its_chat = |part: &str| part.contains(':') || part == "origin" && origin.is_some();
    let has_same_homes = || settings_written(store) < Some(at);
    let is_known = is_known && (parts(deliver).all(names_its_chat) || has_same_homes());
    PastTargets {
        known: is_known.then(|| targets.chats.clone()),
        likely: Some(targets.chats),
    }
}

fn settings_written(store: &Store) -> Option<Time> {
    *store.links.settings_written.get_or_init(|| {
        let signs = [CONFIG, ENV].map(|file| Sign::of(&store.dir.path(file)));
        signs.into_iter().flatten().map(Sign::written).max()
    })
}

/// The value, and whether it is known. `None` if it changed at some time around then.
fn value_at(sightings: &Sightings, at: Time) -> Option<(&str, bool)> {
    let (before, after) = sightings.split_at(sightings.partition_point(|(seen, _)| *seen <= at));
    match (before.last(), after.first()) {
        (Some((_, before)), Some((_, after))) => (before == after).then_some((before, true)),
        (Some((_, only)), None) | (None, Some((_, only))) => Some((only, false)),
        (None, None) => None,
    }
}

fn history(reader: &Reader, store: &Store, job: &JobRef) -> Arc<TargetHistory> {
    let histories = &store.links.recalled.target_histories;
    histories.get_or_init(&job.id, || Arc::new(recall(reader, job)))
}

fn recall(reader: &Reader, job: &JobRef) -> TargetHistory {
    let moves = Moves::of(reader);
    let present = moves.present(job);
    let mut traces: Vec<Trace> = Vec::new();
    for place in moves.former(present).into_iter().chain([present]) {
        traces.extend(reader.recall(|memory| memory.traces(Some(place))));
    }
    traces.retain(|trace| matches!(trace.subject, Subject::Job(_)));
    traces.sort_by_key(|trace| trace.at);
    // The archive's newest version of the job still held when the archive last looked.
    let newest_version = traces.iter().rfind(|it| !matches!(it.shows, Shows::Act(_)));
    if let Some(version) = newest_version.cloned()
        && let Some(store) = reader.store(&present.profile)
    {
        let last_look = || reader.recall(|memory| memory.last_jobs(&present.profile)).1;
        let at = version
            .at
            .max(*store.links.recalled.last_look.get_or_init(last_look));
        traces.push(Trace { at, ..version });
    }
    let live = reader.job(present);
    let failure_deliver = live.map(|job| job.failure_deliver.clone().unwrap_or_default());
    TargetHistory {
        deliver: sightings(&traces, Field::Deliver, live.map(|job| job.deliver.clone())),
        failure_deliver: sightings(&traces, Field::FailureDeliver, failure_deliver),
    }
}

fn sightings(traces: &[Trace], field: Field, live: Option<String>) -> Sightings {
    let mut seen = Vec::new();
    let mut add = |at: Time, value: Option<&serde_json::Value>| {
        seen.extend(value.map(|value| (at, loose::comma_list(value).unwrap_or_default())));
    };
    for trace in traces {
        match &trace.shows {
            Shows::Some(values) | Shows::All(values) => add(trace.at, values.get(field.key())),
            Shows::Act(act) => {
                if let Some(sides) = act.fields.get(field.key()) {
                    add(act.began, sides.before.as_ref());
                    add(trace.at, sides.after.as_ref());
                }
            }
            Shows::Nothing => {}
        }
    }
    seen.extend(live.map(|value| (Time::MAX, value)));
    seen.sort_by_key(|(at, _)| *at);
    seen
}
