//! The list of fires, and the filling-in of a page of it with chains, outputs and obligations.

use super::files::names_in;
use super::linking::{Evidence, Opened};
use super::sessions::{OpenedByJob, Sessions};
use super::stubs::{FireStub, JobFires};
use super::{Reader, Store, outputs};
use crate::model::fire::{Fire, Link, Output, Run, Said, Status};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::obligation::{Author, Obligation};
use crate::model::profile::Flavor;
use crate::model::session::Usage;
use crate::model::time::{HOUR, Time};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// What a fire takes from its sessions.
#[derive(Default)]
struct Chain {
    ids: Vec<String>,
    usage: Usage,
    started: Option<Time>,
    ended: Option<Time>,
    key: Option<String>,
    /// Looked up only when nothing else says how a rebuilt fire went.
    answered: bool,
}

impl Reader {
    /// Every fire in scope, newest first.
    pub fn fire_list(&self) -> Vec<FireStub> {
        // Every profile's links wait for the root's sessions, so the others read their own stores meanwhile.
        self.each_in_scope(|store| {
            let _ = (store.runs(), store.obligations(), store.jobs());
            store.dir.name.is_root().then(|| self.opened_in_root());
        });
        self.each_in_scope(|store| _ = self.fires_in(store));
        let mut list: Vec<_> =
            self.in_scope_stores().flat_map(|store| self.fires_in(store)).flat_map(JobFires::stubs).collect();
        list.sort_by_cached_key(|stub| std::cmp::Reverse(stub.at()));
        list
    }

    /// One job's fires, newest first.
    pub fn fires_of(&self, job: &JobRef) -> Vec<FireStub> {
        let Some(store) = self.store(&job.profile) else { return Vec::new() };
        let opened =
            |store: &Store| store.sessions(|sessions| sessions.opened(Some(&job.id), &|_| true)).unwrap_or_default();
        let in_root = if store.dir.name.is_root() { OpenedByJob::new() } else { opened(self.root()) };
        self.link_job(store, &job.id, &opened(store), &in_root).stubs().rev().collect()
    }

    fn opened_in_root(&self) -> &OpenedByJob {
        self.root().opened.get_or_init(|| {
            let others = &self.stores[1..];
            let elsewhere: HashSet<&str> =
                others.iter().flat_map(|store| &store.jobs().jobs).filter_map(|job| job.id.as_deref()).collect();
            let in_doubt = |job: &str| !others.is_empty() && (elsewhere.contains(job) || !self.root().knows_job(job));
            self.root().sessions(|sessions| sessions.opened(None, &in_doubt)).unwrap_or_default()
        })
    }

    fn fires_in<'a>(&'a self, store: &'a Store) -> &'a [Arc<JobFires>] {
        store.fires.get_or_init(|| {
            let in_root = self.opened_in_root();
            let (nothing, read);
            let (own, lent) = if store.dir.name.is_root() {
                nothing = OpenedByJob::new();
                (in_root, &nothing)
            } else {
                read = store.sessions(|sessions| sessions.opened(None, &|_| false)).unwrap_or_default();
                (&read, in_root)
            };
            let mut jobs: BTreeSet<JobId> = store.runs().by_job.keys().chain(own.keys()).cloned().collect();
            jobs.extend(names_in(&store.dir.path(outputs::FOLDER)).iter().map(|name| JobId::from(name.as_str())));
            jobs.extend(
                lent.iter()
                    .filter(|(job, sessions)| self.root_owner(job, &sessions[0].0) == store.dir.name)
                    .map(|(job, _)| job.clone()),
            );
            jobs.iter().map(|job| self.link_job(store, job, own, lent)).collect()
        })
    }

    /// Whose a cron session in the root's database is, given the profile that its row names.
    fn root_owner(&self, job: &str, named: &Option<ProfileName>) -> ProfileName {
        let by_job = || self.stores.iter().find(|store| store.knows_job(job)).map(|store| store.dir.name.clone());
        named.clone().filter(|name| self.store(name).is_some()).or_else(by_job).unwrap_or_else(ProfileName::root)
    }

    fn link_job(&self, store: &Store, job: &JobId, own: &OpenedByJob, lent: &OpenedByJob) -> Arc<JobFires> {
        let name = &store.dir.name;
        let mine = |(named, _): &&(Option<ProfileName>, Opened)| self.root_owner(job, named) == *name;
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
            .map(|(_, session)| Opened { borrowed: true, ..session.clone() });
        let mut sessions: Vec<_> = kept.chain(borrowed).collect();
        sessions.sort_by_key(|session| session.started);
        let last_activity = |session: &Opened| {
            (if session.borrowed { self.root() } else { store }).sessions(|sessions| {
                match sessions.chain_from(&session.id)?.pop() {
                    Some(last) if last.ended_at.is_none() => sessions.last_activity(&last),
                    last => Ok(last.and_then(|last| last.ended_at)),
                }
            })?
        };
        let (zone, zone_is_configured) = store.zone();
        let outputs = outputs::list(&store.dir, job);
        let runs = store.runs().by_job.get(job).cloned().unwrap_or_default();
        let evidence = Evidence {
            runs: &runs,
            sessions: &sessions,
            outputs: &outputs,
            zone,
            zone_is_configured,
            last_activity: &last_activity,
        };
        let linked = evidence.link();
        JobFires::new(JobRef::new(name, job), store.jobs().get(job), runs, &linked)
    }

    /// Fills in a page of fires, opening each database once.
    pub fn fires(&self, stubs: &[FireStub], now: Time) -> Vec<Fire> {
        let holder =
            |stub: &FireStub| if stub.is_borrowed() { ProfileName::root() } else { stub.job().profile.clone() };
        let mut by_store = HashMap::<ProfileName, Vec<usize>>::new();
        for (at, stub) in stubs.iter().enumerate().filter(|(_, stub)| stub.session_id().is_some()) {
            by_store.entry(holder(stub)).or_default().push(at);
        }
        let mut chains: Vec<Chain> = stubs.iter().map(|_| Chain::default()).collect();
        for (store, positions) in by_store {
            let read = |sessions: &Sessions<'_>| {
                positions.iter().map(|at| chain_of(sessions, &stubs[*at])).collect::<rusqlite::Result<Vec<_>>>()
            };
            let found = self.store(&store).and_then(|store| store.sessions(read)).unwrap_or_default();
            positions.iter().zip(found).for_each(|(at, chain)| chains[*at] = chain);
        }
        let fire = |(stub, chain): (&FireStub, Chain)| {
            Some(self.fire(self.store(&stub.job().profile)?, stub, chain, holder(stub), now))
        };
        stubs.iter().zip(chains).filter_map(fire).collect()
    }

    fn fire(&self, store: &Store, stub: &FireStub, chain: Chain, holder: ProfileName, now: Time) -> Fire {
        let (run, job) = (stub.run(), store.jobs().get(&stub.job().id));
        let rare = run.map(Run::rare).cloned().unwrap_or_default();
        let output = stub.output().map(|(name, written)| {
            let path = format!("{}{}/{}/{name}", store.dir.prefix, outputs::FOLDER, stub.job().id);
            let said = outputs::text(&self.home.root.join(&path)).map(|text| outputs::said(&text)).unwrap_or_default();
            Output { path, written, said }
        });
        let (status, error) = match (run, output.as_ref().map(|output| &output.said)) {
            (Some(run), _) => (run.status.clone(), rare.error),
            (None, Some(Said::Failed(error))) => (Status::Failed, Some(error.clone())),
            (None, _) if stub.is_last_run() && job.is_some_and(|job| job.last_error.is_some()) => {
                (Status::Failed, job.and_then(|job| job.last_error.clone()))
            }
            (None, Some(_)) => (Status::Completed, None),
            (None, None) => (if chain.answered { Status::Completed } else { Status::Unknown }, None),
        };
        let targets = job
            .map(|job| self.targets(job))
            .filter(|targets| targets.unresolved.is_empty() || !targets.chats.is_empty());
        let mut fire = Fire {
            job: stub.job().clone(),
            job_name: job.map(|job| job.name.clone()),
            id: run.filter(|_| !rare.rebuilt).map(|run| run.id.to_string()),
            status,
            source: run.filter(|_| !rare.rebuilt).map(|_| rare.source.unwrap_or_else(|| "builtin".into())),
            claimed_at: stub.at(),
            finished_at: run.map_or(output.as_ref().map(|output| output.written).or(chain.ended), |run| run.finished),
            error,
            owner: run.and_then(|run| store.owner_of(run, now)),
            store: holder,
            chain: Some(chain.ids).filter(|ids| ids.len() >= rare.chain.len().max(1)).unwrap_or_else(|| {
                match rare.chain {
                    named if named.is_empty() => stub.session_id().into_iter().map(Into::into).collect(),
                    named => named,
                }
            }),
            session_link: stub.session_link(),
            session_started: chain.started,
            usage: chain.usage,
            output,
            obligations: Vec::new(),
            delivery_outcome: rare.delivery_outcome,
            delivery_error: job.filter(|_| stub.is_last_run()).and_then(|job| job.last_delivery_error.clone()),
            targets: targets.map(|targets| targets.chats),
            incident: None,
        };
        let end = fire
            .finished_at
            .filter(|_| fire.status != Status::Unknown)
            .unwrap_or(stub.next_at().min(stub.at().plus(HOUR)))
            .plus(2);
        fire.obligations = self.obligations_of(store, &fire, end, rare.obligation_id.as_deref(), chain.key.as_deref());
        let mut incidents = store.runs().incidents.get(&stub.job().id).into_iter().flatten();
        fire.incident = incidents
            .find(|incident| {
                let (first, last) = (incident.first_seen, incident.last_seen.or(incident.first_seen));
                let seen_now = |at: Option<Time>| at.is_some_and(|at| (fire.claimed_at..=end).contains(&at));
                seen_now(first)
                    || seen_now(last)
                    || fire.status == Status::Failed && first <= Some(end) && last >= Some(fire.claimed_at)
            })
            .cloned();
        fire
    }

    fn obligations_of(
        &self,
        store: &Store,
        fire: &Fire,
        end: Time,
        named: Option<&str>,
        key: Option<&str>,
    ) -> Vec<(Link, Arc<Obligation>)> {
        let mut found: Vec<(Link, Arc<Obligation>)> = Vec::new();
        for holder in [Some(store), (!store.dir.name.is_root()).then(|| self.root())].into_iter().flatten() {
            let obligations = holder.obligations();
            let by_fire = fire.id.as_ref().and_then(|id| obligations.by_fire.get(id)).into_iter().flatten();
            let by_name = named.and_then(|id| obligations.all.iter().find(|obligation| obligation.id == id));
            let exact = by_fire.chain(by_name).map(|obligation| (Link::Exact, obligation));
            let by_time = obligations
                .created_within(fire.claimed_at, end)
                .filter(|obligation| obligation.fire_id.is_none())
                .filter_map(|obligation| {
                    let own_key = obligation
                        .session_key
                        .as_deref()
                        .is_some_and(|its| Some(its) == key || fire.chain.iter().any(|id| id == its));
                    let same_chat = fire.targets.iter().flatten().any(|target| *target == obligation.surface);
                    let could_be_a_fires = store.dir.flavor == Flavor::Orchestrator
                        && matches!(obligation.author, Author::Fire | Author::Unstated);
                    let link = if own_key || same_chat && could_be_a_fires { Link::Inferred } else { Link::Nearby };
                    (own_key || same_chat).then_some((link, obligation))
                });
            for (link, obligation) in exact.chain(by_time) {
                if !found.iter().any(|(_, known)| Arc::ptr_eq(known, obligation)) {
                    found.push((link, obligation.clone()));
                }
            }
        }
        found.sort_by_key(|(link, _)| *link);
        found
    }
}

fn chain_of(sessions: &Sessions<'_>, stub: &FireStub) -> rusqlite::Result<Chain> {
    let mut chain = Chain::default();
    for session in sessions.chain_from(stub.session_id().unwrap_or_default())? {
        chain.usage += session.usage;
        (chain.started, chain.key) = (chain.started.or(session.started_at), chain.key.or(session.session_key));
        chain.ended = session.ended_at;
        chain.ids.push(session.id);
    }
    if let Some(last) =
        chain.ids.last().filter(|_| stub.run().is_none() && stub.output().is_none() && chain.ended.is_some())
    {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE session_id = ? ORDER BY timestamp DESC LIMIT 1";
        chain.answered = sessions.db.row(sql, [last], |row| row.int(0) == Some(1)).ok().flatten().unwrap_or(false);
    }
    Ok(chain)
}
