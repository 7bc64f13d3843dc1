//! Which fires exist: those that the home shows, and those that only the archive still has.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use crate::home::link::{self, LinkedFire};
use crate::home::moves::Moves;
use crate::home::{Reader, Store};
use crate::model::{Error, Fire, JobId, JobRef, MINUTE, Result, Time};

/// The jobs that have fired in a profile.
pub fn jobs_in(reader: &Reader, store: &Store) -> BTreeSet<JobId> {
    let mut jobs = link::jobs_with_fires(reader, store);
    jobs.extend(reader.recall(|memory| memory.jobs(&store.dir.name)));
    jobs
}

/// A job's fires in one profile, oldest first. Those before `since` may lack what only the archive has.
pub fn linked_afresh(reader: &Reader, store: &Store, id: &JobId, since: Time) -> Vec<LinkedFire> {
    /// A run can begin this long before its session, which would otherwise pass for a fire of its own.
    const LEAD: i64 = 10 * MINUTE;
    let job = JobRef::new(&store.dir.name, id);
    let archived = reader.recall(|memory| memory.fires(&job, since.plus(-LEAD)));
    link::link_fires(reader, store, id, archived)
}

/// The same, kept until the home changes. Only a question that reaches further back in the archive links them again.
fn linked(reader: &Reader, store: &Store, id: &JobId, since: Time) -> Arc<[LinkedFire]> {
    let archive_starts_after = |from| {
        let job = JobRef::new(&store.dir.name, id);
        reader
            .recall(|memory| memory.fire_time(&job, from, 0))
            .is_none()
    };
    let (from, fires) = match store.linked_fires().get(id) {
        Some((from, fires)) if from <= since => return fires,
        Some((from, fires)) if archive_starts_after(from) => (Time::MIN, fires),
        _ => {
            let first_run = store.executions().of(id).first();
            let from = first_run.map_or(since, |run| run.claimed.min(since));
            (from, linked_afresh(reader, store, id, from).into())
        }
    };
    store.linked_fires().keep(id, (from, fires.clone()));
    fires
}

/// A job's fires in one profile from a time on, oldest first.
fn in_profile(
    reader: &Reader,
    store: &Store,
    id: &JobId,
    since: Time,
) -> impl DoubleEndedIterator<Item = LinkedFire> + ExactSizeIterator + use<> {
    let fires = linked(reader, store, id, since);
    let first = fires.partition_point(|fire| fire.at < since);
    (first..fires.len()).map(move |at| fires[at].clone())
}

/// Every fire in scope from a time on, newest first.
pub fn all(reader: &Reader, since: Time) -> Vec<LinkedFire> {
    let of_store = |store| -> Vec<_> {
        let jobs = jobs_in(reader, store);
        jobs.iter()
            .map(|id| in_profile(reader, store, id, since))
            .collect()
    };
    let by_job = itertools::concat(reader.each_in_scope(of_store));
    let mut fires = Vec::with_capacity(by_job.iter().map(ExactSizeIterator::len).sum());
    fires.extend(by_job.into_iter().flatten());
    fires.sort_by_cached_key(|fire| Reverse(fire.at));
    fires
}

/// A job's fires from a time on, newest first. One that was moved has some in the profiles that it left.
pub fn of_job(reader: &Reader, job: &JobRef, since: Time) -> Vec<LinkedFire> {
    let mut fires = Vec::new();
    for place in [job].into_iter().chain(Moves::of(reader).former(job)) {
        if let Some(store) = reader.store(&place.profile) {
            fires.extend(in_profile(reader, store, &place.id, since).rev());
        }
    }
    fires.sort_by_key(|fire| Reverse(fire.at));
    fires
}

/// The same, with up to `earlier` of the fires before that time.
pub fn with_earlier(reader: &Reader, job: &JobRef, since: Time, earlier: usize) -> Vec<LinkedFire> {
    let between = earlier.saturating_sub(1);
    let in_home = reader.store(&job.profile).and_then(|store| {
        let runs = store.executions().of(&job.id);
        runs[..runs.partition_point(|run| run.claimed < since)]
            .iter()
            .nth_back(between)
    });
    let in_archive = || reader.recall(|memory| memory.fire_time(job, since, between));
    let start = in_home
        .map(|run| run.claimed)
        .or_else(in_archive)
        .unwrap_or(Time::MIN);
    let mut fires = of_job(reader, job, start);
    fires.truncate(fires.partition_point(|fire| fire.at >= since) + earlier);
    fires
}

/// A job's last few fires, newest first.
pub fn latest(reader: &Reader, job: &JobRef, count: usize) -> Vec<LinkedFire> {
    with_earlier(reader, job, Time::MAX, count)
}

/// The job's fire with this key, first session or output name.
pub fn named(reader: &Reader, job: &JobRef, name: &str) -> Option<LinkedFire> {
    let runs = reader
        .store(&job.profile)
        .map_or(&[][..], |store| store.executions().of(&job.id));
    let since = runs
        .iter()
        .find(|run| run.id == *name)
        .map_or(Time::MIN, |run| run.claimed);
    let fires = of_job(reader, job, since);
    let by_part = || {
        fires
            .iter()
            .find(|fire| [fire.session_id(), fire.output_name()].contains(&Some(name)))
    };
    fires
        .iter()
        .find(|fire| fire.key() == name)
        .or_else(by_part)
        .cloned()
}

/// The fire with this id, or with an id that starts so. One that was rebuilt goes by its session's id.
pub fn find(reader: &Reader, typed: &str) -> Result<LinkedFire> {
    const SHORTEST_START: usize = 6;
    let fits =
        |name: &str| name == typed || typed.len() >= SHORTEST_START && name.starts_with(typed);
    // Rows are looked through first, which spares linking every fire of the home.
    let mut found = Vec::new();
    for store in reader.in_scope_stores() {
        for (id, runs) in &store.executions().by_job {
            if let Some(first) = runs.iter().find(|run| fits(&run.id)) {
                found.extend(in_profile(reader, store, id, first.claimed));
            }
        }
    }
    if found.is_empty() {
        found = all(reader, Time::MIN);
    }
    found.retain(|fire| fits(fire.key()) || fire.session_id() == Some(typed));
    if found.iter().any(|fire| fire.key() == typed) {
        found.retain(|fire| fire.key() == typed);
    }
    match &found[..] {
        [fire] => Ok(fire.clone()),
        [] => Err(Error::failed(format!("there is no fire \"{typed}\""))
            .hint("`steward fires` lists their ids.")),
        several => Err(
            Error::usage(format!("\"{typed}\" fits {} fires", several.len()))
                .hint("Give the whole id, with -p PROFILE if need be."),
        ),
    }
}

/// Whether the archive has many more than `most` fires from before a time.
pub fn has_many_before(reader: &Reader, before: Time, most: usize) -> bool {
    let jobs_of = |store: &Store| {
        let ids = reader.recall(|memory| memory.jobs(&store.dir.name));
        ids.iter()
            .map(|id| JobRef::new(&store.dir.name, id))
            .collect::<Vec<_>>()
    };
    let jobs: Vec<JobRef> = reader.in_scope_stores().flat_map(jobs_of).collect();
    jobs.iter().any(|job| {
        reader
            .recall(|memory| memory.fire_time(job, before, most / jobs.len()))
            .is_some()
    })
}

/// The fires with their outputs read and their obligations found.
pub fn filled(reader: &Reader, fires: &[LinkedFire], now: Time) -> Vec<Fire> {
    const WORTH_A_THREAD: usize = 64;
    link::read_sessions(reader, fires);
    fires
        .par_iter()
        .with_min_len(WORTH_A_THREAD)
        .filter_map(|fire| link::fill(reader, fire, now))
        .collect()
}
