//! What fires used, without the rest of what is linked to them.

use crate::home::link::stubs::FireStub;
use crate::home::{Reader, Store};
use crate::model::ids::JobRef;
use crate::model::session::{Session, Usage};
use crate::model::time::Time;
use std::collections::HashSet;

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
    for stub in stubs {
        let holder = if stub.is_borrowed() {
            Some(reader.root())
        } else {
            reader.store(&stub.job().profile)
        };
        let first = stub
            .session_id()
            .filter(|id| counted.insert((&stub.job().profile, *id)));
        let chain = first
            .and_then(|id| holder?.sessions(|sessions| sessions.chain_from(id)))
            .unwrap_or_default();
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

/// A job's latest runs as its sessions alone show them. Each is read only when it is asked for.
pub struct LatestRuns<'a> {
    holder: &'a Store,
    /// The first session of each, newest first.
    ids: Vec<String>,
}

impl<'a> LatestRuns<'a> {
    pub fn of(reader: &'a Reader, store: &'a Store, job: &str, most: usize) -> Self {
        let in_store = |holder: &'a Store| Self {
            holder,
            ids: holder
                .sessions(|sessions| sessions.latest_opened(job, most))
                .unwrap_or_default(),
        };
        let own = in_store(store);
        // Up to 0.20 the root's database can hold them.
        if own.ids.is_empty() && !reader.root().knows_job(job) {
            in_store(reader.root())
        } else {
            own
        }
    }

    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// The usage of the run that is this many before the last one.
    pub fn usage(&self, back: usize) -> Usage {
        self.holder
            .sessions(|sessions| sessions.chain_from(&self.ids[back]))
            .map(|chain| total(&chain))
            .unwrap_or_default()
    }
}
