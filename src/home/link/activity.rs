//! What a fire did with its tools, and what a running one is doing.

use itertools::Itertools;
use rayon::prelude::*;

use crate::home::Reader;
use crate::home::io::dir::Database;
use crate::home::io::tables::Db;
use crate::home::stores::tool_use;
use crate::model::activity::{Activity, Call, CallResult, Stopped, UnderWay};
use crate::model::{Fire, FireId, JobRef, SessionId, Status, Time};
use crate::text::one_line;

fn sessions_of(fire: &Fire) -> Vec<&SessionId> {
    fire.chain.iter().chain(&fire.delegates.sessions).collect()
}

/// Asks about the fire's sessions and its delegates'. `None` if it has none, or they cannot be read.
fn ask<T>(
    reader: &Reader,
    fire: &Fire,
    question: fn(&Db, &[&SessionId]) -> rusqlite::Result<T>,
) -> Option<T> {
    if fire.chain.is_empty() {
        return None;
    }
    let sessions = sessions_of(fire);
    let store = reader.store(&fire.store)?;
    store.report(store.dir.db(Database::State, |db| question(db, &sessions)))
}

pub fn calls_of(reader: &Reader, fire: &Fire) -> Option<Vec<Call>> {
    ask(reader, fire, tool_use::calls_in)
}

pub fn activity_of(reader: &Reader, fire: &Fire) -> Option<Activity> {
    Some(Activity::of(&calls_of(reader, fire)?, &fire.delegates))
}

/// How many of its calls Hermes blocked.
pub fn blocked_calls(reader: &Reader, fire: &Fire) -> Option<usize> {
    *fire.blocked_calls.get_or_init(|| {
        if !ask(reader, fire, tool_use::may_have_blocked)? {
            return Some(0);
        }
        Some(activity_of(reader, fire)?.blocked.len())
    })
}

/// Makes [`blocked_calls`] quick for those of these that have none, with one request to each database.
pub fn read_blocked_calls<'a>(reader: &Reader, fires: impl Iterator<Item = &'a Fire>) {
    let by_store = fires
        .filter(|fire| !fire.chain.is_empty())
        .into_group_map_by(|fire| &fire.store);
    by_store.into_par_iter().for_each(|(profile, fires)| {
        let Some(store) = reader.store(profile) else {
            return;
        };
        let may_have = store.dir.db(Database::State, |db| {
            let ask = |fire: &&Fire| tool_use::may_have_blocked(db, &sessions_of(fire));
            fires
                .iter()
                .map(ask)
                .collect::<rusqlite::Result<Vec<bool>>>()
        });
        for (fire, may_have) in fires.iter().zip(store.report(may_have).unwrap_or_default()) {
            if !may_have {
                fire.blocked_calls.get_or_init(|| Some(0));
            }
        }
    });
}

pub(super) fn under_way(reader: &Reader, fire: &Fire, now: Time) -> UnderWay {
    const SUBJECT_CELLS: usize = 60;
    // A delegate's calls come last, and say more than the call that waits for it.
    let calls = calls_of(reader, fire).unwrap_or_default();
    let awaited = calls
        .iter()
        .rfind(|call| call.result == CallResult::Awaited);
    let shown = |subject: &str| {
        let masked = reader.redactor().show(subject);
        one_line(&masked.truncated(SUBJECT_CELLS))
    };
    UnderWay {
        seconds: now.since(fire.claimed_at).max(0),
        tool: awaited.map(|call| call.tool.clone()),
        subject: awaited.and_then(Call::subject).map(shown),
    }
}

/// Who withdrew this fire's claim, if that was done through Steward.
pub fn stop_of(reader: &Reader, job: &JobRef, fire: &str) -> Option<Stopped> {
    let stops = reader.recall(|memory| memory.stops());
    let is_its = |stop: &&Stopped| stop.job == *job && stop.fire == *fire;
    stops.iter().find(is_its).cloned()
}

/// The job's fire that is running, or else one that waits to run.
pub fn open_fire(reader: &Reader, job: &JobRef) -> Option<FireId> {
    let runs = reader.store(&job.profile)?.executions().of(&job.id);
    let last_with = |status| runs.iter().rfind(|run| run.status == status);
    let run = last_with(Status::Running).or_else(|| last_with(Status::Claimed))?;
    Some(run.id.clone())
}
