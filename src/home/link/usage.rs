//! What fires used, without the rest of what is linked to them.

use crate::home::Reader;
use crate::home::link::stubs::FireStub;
use crate::home::moves::Moves;
use crate::home::stores::sessions::Sessions;
use crate::model::ids::JobRef;
use crate::model::session::{Session, Usage};
use crate::model::time::Time;
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Clone, Debug)]
pub struct Spent {
    pub job: JobRef,
    pub at: Time,
    pub model: Option<String>,
    pub usage: Usage,
}

fn total(chain: &[Session]) -> Usage {
    chain.iter().map(|session| session.usage).sum()
}

/// Two fires can share one session, which is paid for once.
pub fn spent_by(reader: &Reader, stubs: &[FireStub]) -> Vec<Spent> {
    let mut counted = HashSet::new();
    let mut all = Vec::with_capacity(stubs.len());
    // Each request opens the database, so one serves many fires.
    for batch in stubs
        .chunk_by(|a, b| (&a.job().profile, a.is_borrowed()) == (&b.job().profile, b.is_borrowed()))
        .flat_map(|own| own.chunks(500))
    {
        let profile = &batch[0].job().profile;
        let holder = if batch[0].is_borrowed() {
            Some(reader.root())
        } else {
            reader.store(profile)
        };
        let firsts: Vec<_> = batch
            .iter()
            .map(|stub| {
                stub.session_id()
                    .filter(|id| counted.insert((profile, *id)))
            })
            .collect();
        let read = |sessions: &Sessions<'_>| {
            firsts
                .iter()
                .map(|first| first.map_or(Ok(Vec::new()), |id| sessions.chain_from(id)))
                .collect()
        };
        let mut chains: Vec<Vec<Session>> = holder
            .and_then(|holder| holder.sessions(read))
            .unwrap_or_default();
        chains.resize(batch.len(), Vec::new());
        for ((stub, first), chain) in batch.iter().zip(firsts).zip(chains) {
            let is_shared = first.is_none() && stub.session_id().is_some();
            let kept = stub
                .run()
                .and_then(|run| run.details().kept.as_ref())
                .filter(|kept| !is_shared && kept.usage.tokens > total(&chain).tokens);
            let (model, usage) = match kept {
                Some(kept) => (kept.model.clone(), kept.usage),
                None => (
                    chain.last().and_then(|last| last.model.clone()),
                    total(&chain),
                ),
            };
            all.push(Spent {
                job: stub.job().clone(),
                at: stub.at(),
                model,
                usage,
            });
        }
    }
    all
}

/// What the cron sessions in scope that began from a time on have used. It links no fire, so it is quick.
pub fn cron_usage_since(reader: &Reader, from: Time) -> Usage {
    let condition = "started_at >= ? AND +source = 'cron'";
    let stores = reader.stores_holding_scope().map(|(_, store)| store);
    let sessions = stores.flat_map(|store| {
        store
            .sessions(|sessions| sessions.matching(condition, [from.epoch()]))
            .unwrap_or_default()
    });
    sessions
        .filter(|session| reader.in_scope(&session.profile))
        .map(|session| session.usage)
        .sum()
}

/// What each job has used lately, from its sessions alone. It links no fire and asks no archive, so it suits a table.
pub fn used_lately(reader: &Reader, jobs: &[JobRef], from: Time) -> Vec<Usage> {
    let moves = Moves::of(reader);
    let mut by_holder = BTreeMap::<&str, BTreeSet<usize>>::new();
    for (at, job) in jobs.iter().enumerate() {
        let places = moves.former(job).into_iter().chain([job]);
        // Up to 0.20 the root's database can hold another profile's sessions.
        let root = (!reader.root().knows_job(&job.id)).then_some("default");
        for holder in places.map(|place| &*place.profile).chain(root) {
            by_holder.entry(holder).or_default().insert(at);
        }
    }
    let mut used = vec![Usage::default(); jobs.len()];
    for (holder, positions) in by_holder {
        let read = |sessions: &Sessions<'_>| {
            positions
                .iter()
                .map(|at| sessions.used_by(&jobs[*at].id, from))
                .collect()
        };
        let found: Option<Vec<Usage>> = reader.store(holder).and_then(|store| store.sessions(read));
        for (at, usage) in positions.iter().zip(found.unwrap_or_default()) {
            used[*at] += usage;
        }
    }
    used
}
