//! The list of fires: which sessions and outputs belong to each run.

use crate::home::link::by_time::JobRecords;
use crate::home::link::obligations::{open_obligations_in, outlines_in};
use crate::home::link::stubs::{FireStub, JobFires};
use crate::home::moves::Moves;
use crate::home::stores::outputs;
use crate::home::stores::sessions::{Opened, OpenedByJob};
use crate::home::{Reader, Store};
use crate::model::fire::Run;
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::kept::ArchivedRun;
use crate::model::time::Time;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// Every fire in scope, newest first.
pub fn fire_list(reader: &Reader) -> Vec<FireStub> {
    read_ahead(reader);
    let linked = reader.each_in_scope(|store| fires_in(reader, store));
    newest_first(linked.into_iter().flatten())
}

/// The same, together with the archive's fires that were claimed after `from`.
pub fn remembered_list(reader: &Reader, from: Time) -> Vec<FireStub> {
    list_with_kept(reader, &|_| from..Time::MAX)
}

/// The same, with only those that are older than all that Hermes still has. That spares holding the others twice.
pub fn list_with_pruned(reader: &Reader, from: Time) -> Vec<FireStub> {
    let oldest = |store: &Store| {
        let firsts = store
            .executions()
            .by_job
            .values()
            .filter_map(|runs| runs.iter().find(|run| !run.status.is_open()));
        firsts.map(|run| run.claimed).min()
    };
    list_with_kept(reader, &|store| from..oldest(store).unwrap_or(Time::MAX))
}

fn list_with_kept(
    reader: &Reader,
    recalled: &(dyn Fn(&Store) -> Range<Time> + Sync),
) -> Vec<FireStub> {
    read_ahead(reader);
    let linked = reader.each_in_scope(|store| {
        let kept = reader.recall(|memory| memory.fires(&store.dir.name, None, recalled(store)));
        link_store(reader, store, kept)
    });
    newest_first(linked.iter().flatten())
}

/// The newest of the fires that `executions` has, for which only their own jobs are linked.
pub fn newest_fires(reader: &Reader, count: usize) -> Vec<FireStub> {
    let mut last_runs = Vec::new();
    for store in reader.in_scope_stores() {
        last_runs.extend(
            store
                .executions()
                .by_job
                .iter()
                .filter_map(|(job, runs)| Some((runs.last()?.claimed, &store.dir.name, job))),
        );
    }
    last_runs.sort_unstable_by(|a, b| b.cmp(a));
    let jobs = last_runs
        .into_iter()
        .take(count)
        .map(|(_, profile, job)| JobRef::new(profile, job));
    let mut stubs: Vec<FireStub> = jobs.flat_map(|job| fires_of(reader, &job)).collect();
    stubs.sort_by_key(|stub| std::cmp::Reverse(stub.at()));
    stubs.truncate(count);
    stubs
}

/// Every profile's links wait for the root's sessions, so the others read their own stores meanwhile.
fn read_ahead(reader: &Reader) {
    reader.each_in_scope(|store| {
        store.executions();
        store.jobs();
        open_obligations_in(reader, store);
        outlines_in(store);
        if store.dir.name.is_root() {
            opened_in_root(reader);
        }
    });
}

fn newest_first<'a>(jobs: impl Iterator<Item = &'a Arc<JobFires>>) -> Vec<FireStub> {
    let jobs: Vec<_> = jobs.collect();
    // These keys are the size of a stub, so the list takes their place in memory.
    let mut keys = Vec::with_capacity(jobs.iter().map(|job| job.stubs().len()).sum());
    for (job, fires) in (0u32..).zip(&jobs) {
        let times = fires.stubs().map(|stub| std::cmp::Reverse(stub.at()));
        keys.extend(times.zip(0u32..).map(|(at, index)| (at, job, index)));
    }
    keys.sort_unstable();
    keys.into_iter()
        .map(|(_, job, index)| jobs[job as usize].stub(index as usize))
        .collect()
}

/// One job's fires, newest first.
pub fn fires_of(reader: &Reader, job: &JobRef) -> Vec<FireStub> {
    in_every_profile(reader, job, |place| with_kept(reader, place, Vec::new()))
}

/// The same, together with the archive's fires that were claimed after `from`.
pub fn remembered_fires(reader: &Reader, job: &JobRef, from: Time) -> Vec<FireStub> {
    in_every_profile(reader, job, |place| {
        let kept =
            reader.recall(|memory| memory.fires(&place.profile, Some(&place.id), from..Time::MAX));
        with_kept(
            reader,
            place,
            kept.into_iter().map(|kept| kept.run).collect(),
        )
    })
}

/// A job that was moved has fires in the profiles that it left too.
fn in_every_profile(
    reader: &Reader,
    job: &JobRef,
    fires_in: impl Fn(&JobRef) -> Vec<FireStub>,
) -> Vec<FireStub> {
    let mut stubs: Vec<_> = [job]
        .into_iter()
        .chain(Moves::of(reader).former(job))
        .flat_map(fires_in)
        .collect();
    stubs.sort_by_key(|stub| std::cmp::Reverse(stub.at()));
    stubs
}

fn with_kept(reader: &Reader, job: &JobRef, kept: Vec<Run>) -> Vec<FireStub> {
    let Some(store) = reader.store(&job.profile) else {
        return Vec::new();
    };
    let opened = |store: &Store| {
        store
            .sessions(|sessions| sessions.opened(Some(&job.id), &|_| true))
            .unwrap_or_default()
    };
    let in_root = if store.dir.name.is_root() {
        OpenedByJob::new()
    } else {
        opened(reader.root())
    };
    link_job(reader, store, &job.id, (&opened(store), &in_root), kept)
        .stubs()
        .rev()
        .collect()
}

fn opened_in_root(reader: &Reader) -> &OpenedByJob {
    reader.root().links.opened.get_or_init(|| {
        let others = &reader.stores[1..];
        let elsewhere: HashSet<&str> = others
            .iter()
            .flat_map(|store| &store.jobs().jobs)
            .filter_map(|job| job.id.as_deref())
            .collect();
        let in_doubt = |job: &str| {
            !others.is_empty() && (elsewhere.contains(job) || !reader.root().knows_job(job))
        };
        reader
            .root()
            .sessions(|sessions| sessions.opened(None, &in_doubt))
            .unwrap_or_default()
    })
}

fn fires_in<'a>(reader: &'a Reader, store: &'a Store) -> &'a [Arc<JobFires>] {
    store
        .links
        .fires
        .get_or_init(|| link_store(reader, store, Vec::new()))
}

fn link_store(reader: &Reader, store: &Store, kept: Vec<ArchivedRun>) -> Vec<Arc<JobFires>> {
    let mut kept_by_job = HashMap::<JobId, Vec<Run>>::new();
    for ArchivedRun { job, run } in kept {
        kept_by_job.entry(job).or_default().push(run);
    }
    let in_root = opened_in_root(reader);
    let (nothing, read);
    let (own, lent) = if store.dir.name.is_root() {
        nothing = OpenedByJob::new();
        (in_root, &nothing)
    } else {
        read = store
            .sessions(|sessions| sessions.opened(None, &|_| false))
            .unwrap_or_default();
        (&read, in_root)
    };
    let mut jobs: BTreeSet<JobId> = store
        .executions()
        .by_job
        .keys()
        .chain(own.keys())
        .chain(kept_by_job.keys())
        .cloned()
        .collect();
    jobs.extend(
        store
            .report(store.dir.list(outputs::FOLDER))
            .iter()
            .flatten()
            .map(|name| JobId::from(name.as_str())),
    );
    jobs.extend(
        lent.iter()
            .filter(|(job, sessions)| root_owner(reader, job, &sessions[0].0) == store.dir.name)
            .map(|(job, _)| job.clone()),
    );
    jobs.iter()
        .map(|job| {
            link_job(
                reader,
                store,
                job,
                (own, lent),
                kept_by_job.remove(job).unwrap_or_default(),
            )
        })
        .collect()
}

/// Whose a cron session in the root's database is, given the profile that its row names.
fn root_owner(reader: &Reader, job: &str, named: &Option<ProfileName>) -> ProfileName {
    let by_job = || {
        reader
            .stores
            .iter()
            .find(|store| store.knows_job(job))
            .map(|store| store.dir.name.clone())
    };
    named
        .clone()
        .filter(|name| reader.store(name).is_some())
        .or_else(by_job)
        .unwrap_or_else(ProfileName::root)
}

fn link_job(
    reader: &Reader,
    store: &Store,
    job: &JobId,
    (own, lent): (&OpenedByJob, &OpenedByJob),
    recorded: Vec<Run>,
) -> Arc<JobFires> {
    let name = &store.dir.name;
    let mine =
        |(named, _): &&(Option<ProfileName>, Opened)| root_owner(reader, job, named) == *name;
    let kept = own
        .get(job)
        .into_iter()
        .flatten()
        .filter(|entry| !name.is_root() || mine(entry))
        .map(|(_, session)| session.clone());
    let borrowed = lent
        .get(job)
        .into_iter()
        .flatten()
        .filter(mine)
        .map(|(_, session)| Opened {
            borrowed: true,
            ..session.clone()
        });
    let mut sessions: Vec<_> = kept.chain(borrowed).collect();
    sessions.sort_by_key(|session| session.started);
    let last_activity = |session: &Opened| {
        (if session.borrowed {
            reader.root()
        } else {
            store
        })
        .sessions(|sessions| match sessions.chain_from(&session.id)?.pop() {
            Some(last) if last.ended_at.is_none() => sessions.last_activity(&last),
            last => Ok(last.and_then(|last| last.ended_at)),
        })?
    };
    let own = JobRef::new(name, job);
    let moves = Moves::of(reader);
    let keeper = reader.store(&moves.present(&own).profile).unwrap_or(store);
    let mut outputs = keeper
        .report(outputs::list(&keeper.dir, job))
        .unwrap_or_default();
    // Only a job that is gone can have left the notice of its removal, and nothing follows that.
    if store.jobs().get(job).is_none() {
        outputs.pop_if(|last| {
            outputs::header(&store.dir, job, &last.name)
                .is_some_and(|text| outputs::is_removal_notice(&text))
        });
    }
    let mut runs = store
        .executions()
        .by_job
        .get(job)
        .cloned()
        .unwrap_or_default();
    if !recorded.is_empty() {
        runs = crate::model::kept::merged(&runs, recorded).into();
    }
    let evidence = JobRecords {
        runs: &runs,
        sessions: &sessions,
        outputs: &outputs,
        zone: store.zone(),
        zone_is_configured: store.settings().own_zone.is_some(),
        last_activity: &last_activity,
    };
    let mut linked = evidence.link();
    // A job's outputs move with it, and those of its time in another profile are that profile's fires.
    let is_from_elsewhere = |at: Time| moves.has_left(&own) || moves.arrived_at(&own) > Some(at);
    linked
        .retain(|fire| fire.run.is_some() || fire.session.is_some() || !is_from_elsewhere(fire.at));
    let output_prefix = keeper.dir.prefix.clone();
    JobFires::new(own, output_prefix, store.jobs().get(job), runs, &linked)
}

/// When the agent of a fire last spoke.
pub fn last_activity(reader: &Reader, job: &JobRef, fire: &str) -> Option<Time> {
    let stubs = fires_of(reader, job);
    let stub = stubs.iter().find(|stub| stub.key() == fire)?;
    let first = stub.session_id()?;
    let holder = if stub.is_borrowed() {
        reader.root()
    } else {
        reader.store(&job.profile)?
    };
    holder.sessions(|sessions| match sessions.chain_from(first)?.last() {
        Some(last) => sessions.last_activity(last),
        None => Ok(None),
    })?
}
