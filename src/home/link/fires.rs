//! Joins a job's runs with its sessions and its outputs.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::by_time::{JobRecords, Linked};
use super::chains::{chain_of, last_activity, read_chains};
use super::linked_fire::LinkedFire;
use super::moved_outputs;
use crate::home::moves::Moves;
use crate::home::profile_stores::Store;
use crate::home::reader::Reader;
use crate::home::stores::outputs;
use crate::model::{
    ArchivedFire, FirstSession, HOUR, Job, JobId, JobRef, Run, SessionLink, Status, Time, kept,
};

/// The jobs that have left a run, a session or an output in a profile.
pub fn jobs_with_fires(reader: &Reader, store: &Store) -> BTreeSet<JobId> {
    // Fires are named by their jobs, so a list of them is in doubt while those cannot be read.
    store.jobs();
    let mut jobs: BTreeSet<JobId> = store.executions().by_job.keys().cloned().collect();
    jobs.extend(store.outputs().keys().cloned());
    jobs.extend(store.cron_sessions().keys().cloned());
    let in_root = reader.root().cron_sessions().keys();
    jobs.extend(
        in_root
            .filter(|job| !sessions_in_root(reader, store, job).is_empty())
            .cloned(),
    );
    // Their outputs have gone with them.
    jobs.extend(Moves::of(reader).out_of(&store.dir.name).cloned());
    jobs
}

/// Those of a job's sessions in the root's database that are this profile's. Up to 0.20 it holds every profile's.
pub fn sessions_in_root(reader: &Reader, store: &Store, job: &str) -> Vec<Arc<FirstSession>> {
    let root = reader.root();
    let Some(sessions) = root.cron_sessions().get(job) else {
        return Vec::new();
    };
    let others = &reader.stores[1..];
    let moves = Moves::of(reader);
    let was_moved = || {
        moves
            .steps(&JobRef::new(&root.dir.name, &job.into()))
            .next()
            .is_some()
    };
    let is_only_the_roots = others.is_empty()
        || root.knows_job(job)
            && others.iter().all(|other| other.jobs().get(job).is_none())
            && !was_moved();
    if is_only_the_roots {
        return if store.dir.name.is_root() {
            sessions.clone()
        } else {
            Vec::new()
        };
    }

    read_chains(reader, sessions.iter().map(Arc::as_ref));
    let is_own = |session: &&Arc<FirstSession>| {
        owner_of(reader, &moves, job, session).dir.name == store.dir.name
    };
    sessions.iter().filter(is_own).cloned().collect()
}

/// The profile whose fire opened a session in the root's database.
fn owner_of<'a>(reader: &'a Reader, moves: &Moves, job: &str, session: &FirstSession) -> &'a Store {
    // A gateway can stamp another profile's session with the root's name, so only another name is believed.
    let named = chain_of(reader, session).and_then(|chain| chain.named_owner.as_ref());
    if let Some(store) = named
        .filter(|name| !name.is_root())
        .and_then(|name| reader.store(name))
    {
        return store;
    }
    let was_running = |store: &&Store| {
        let runs = store.executions().of(job);
        let begun = runs.partition_point(|run| run.claimed <= session.started.plus(1));
        let last = runs[..begun].last();
        last.is_some_and(|run| {
            run.finished
                .is_none_or(|end| session.started <= end.plus(1))
        })
    };
    let by_job = || {
        let knowing = reader.stores.iter().find(|store| store.knows_job(job))?;
        let known_as = JobRef::new(&knowing.dir.name, &job.into());
        reader.store(&moves.place_at(&known_as, session.started).profile)
    };
    let by_run = reader.stores.iter().find(was_running);
    by_run.or_else(by_job).unwrap_or(reader.root())
}

/// Oldest first.
fn sessions_of(reader: &Reader, store: &Store, job: &str) -> Vec<Arc<FirstSession>> {
    let mut sessions = sessions_in_root(reader, store, job);
    if !store.dir.name.is_root() {
        let own = store.cron_sessions().get(job);
        let own = own.map_or(&[][..], Vec::as_slice);
        // A session that was copied from the root's database is still one session.
        if !sessions.is_empty() {
            let own_ids: HashSet<_> = own.iter().map(|session| &session.id).collect();
            sessions.retain(|session| !own_ids.contains(&session.id));
        }
        sessions.extend_from_slice(own);
        sessions.sort_by_key(|session| session.started);
    }
    sessions
}

/// A job's fires in one profile, oldest first: those that the home shows, and the `archived` ones.
pub fn link_fires(
    reader: &Reader,
    store: &Store,
    id: &JobId,
    archived: Vec<(Run, ArchivedFire)>,
) -> Vec<LinkedFire> {
    let job = JobRef::new(&store.dir.name, id);
    let live = store.jobs().get(id);
    let moves = Moves::of(reader);
    let keeper = reader.store(&moves.present(&job).profile).unwrap_or(store);

    let mut written = keeper.outputs_of(id);
    // Only a job that is gone can have left the notice of its removal, and nothing follows that.
    if live.is_none()
        && let Some((last, earlier)) = written.split_last()
        && outputs::header(&store.dir, id, &last.name)
            .is_some_and(|text| outputs::is_removal_notice(&text))
    {
        written = earlier;
    }

    let (runs, archived): (Vec<_>, Vec<_>) = kept::merged(store.executions().of(id), archived)
        .into_iter()
        .unzip();
    let link_in = |store: &Store, runs: &[Arc<Run>]| {
        let records = JobRecords {
            runs,
            sessions: &sessions_of(reader, store, id),
            outputs: written,
            zone: store.zone(),
            zone_is_configured: store.settings().own_zone.is_some(),
            last_activity: &|session| last_activity(reader, session),
        };
        records.link()
    };
    let mut linked = link_in(store, &runs);
    if moves.steps(&job).next().is_some() {
        let mut elsewhere = Vec::new();
        for place in moves
            .places(&job)
            .into_iter()
            .filter(|place| **place != job)
        {
            if let Some(other) = reader.store(&place.profile) {
                elsewhere.push((place, link_in(other, other.executions().of(id))));
            }
        }
        let folder = outputs::folder(&keeper.dir, id).unwrap_or_default();
        moved_outputs::keep_own(&mut linked, &job, &elsewhere, &moves, &folder);
    }

    // The record moves with the job, and still describes its last run in the profile that it left.
    let record = keeper.jobs().get(id);
    let ran_here = |record: &&Job| {
        record
            .last_run
            .is_some_and(|at| *moves.place_at(&job, at) == job)
    };
    let last_run = record
        .filter(ran_here)
        .and_then(|record| last_run_position(record, &runs, &linked));

    let mut fires = Vec::with_capacity(linked.len());
    for (position, fire) in linked.iter().enumerate() {
        let run = fire.run.map(|index| runs[index].clone());
        let archived = fire.run.and_then(|index| archived[index].clone());
        let (session, by_time) = fire.session.clone().unzip();
        let was_rebuilt = archived.is_some() && run.as_ref().is_some_and(|run| run.rebuilt);
        fires.push(LinkedFire {
            job: job.clone(),
            at: fire.at,
            next_at: linked.get(position + 1).map_or(Time::MAX, |next| next.at),
            run,
            archived,
            session,
            session_link: match by_time {
                Some(SessionLink::Window) if was_rebuilt => Some(SessionLink::Rebuilt),
                other => other,
            },
            shares_session: by_time == Some(SessionLink::Shared),
            output: fire.output.clone(),
            output_keeper: keeper.dir.name.clone(),
            is_last_run: last_run == Some(position),
        });
    }
    follow_named_sessions(store, &mut fires);
    fires
}

/// An orchestrator's row names its session, which overrules the match by time.
fn follow_named_sessions(store: &Store, fires: &mut [LinkedFire]) {
    let mut seen = HashSet::new();
    for fire in fires {
        let Some(named) = fire
            .run
            .as_ref()
            .and_then(|run| run.named_sessions().first())
        else {
            continue;
        };
        if fire
            .session
            .as_ref()
            .is_none_or(|session| session.id != *named)
        {
            fire.session = Some(Arc::new(FirstSession {
                store: store.dir.name.clone(),
                id: named.clone(),
                ..FirstSession::default()
            }));
        }
        fire.session_link = Some(SessionLink::Exact);
        fire.shares_session = !seen.insert(named.clone());
    }
}

/// Which fire the job's `last_run_at`, and so its last status and delivery error, belongs to.
fn last_run_position(job: &Job, runs: &[Arc<Run>], fires: &[Linked]) -> Option<usize> {
    /// Hermes marks the job a moment before it closes the fire, and delivery can delay both.
    const LAG: i64 = 300;
    let marked = job.last_run?;
    let run_of = |fire: &Linked| fire.run.map(|index| &runs[index]);
    let is_closed = |fire: &Linked| {
        run_of(fire).is_none_or(|run| !run.status.is_open() && run.status != Status::Unknown)
    };
    let position = fires
        .iter()
        .rposition(|fire| is_closed(fire) && fire.at <= marked.plus(2))?;
    let fire = &fires[position];
    let ended = run_of(fire)
        .and_then(|run| run.finished)
        .or(fire.output.as_ref().map(|(_, written)| *written));
    (marked <= ended.map_or(fire.at.plus(HOUR), |ended| ended.plus(LAG))).then_some(position)
}
