//! Fills in a page of fires with their chains, outputs and obligations.

use crate::home::link::obligations::{obligations_in, obligations_near, with_root};
use crate::home::link::running::claimant_of;
use crate::home::link::stubs::FireStub;
use crate::home::link::targets::{failure_targets, targets};
use crate::home::stores::outputs;
use crate::home::stores::sessions::Sessions;
use crate::home::{Reader, Store, StoreKind};
use crate::model::fire::{Fire, Incident, Link, Output, OutputKind, Run, Status};
use crate::model::ids::{ProfileName, SessionId};
use crate::model::job::Job;
use crate::model::obligation::{Obligation, Sender};
use crate::model::profile::Flavor;
use crate::model::session::Usage;
use crate::model::time::{HOUR, Time};
use std::collections::HashMap;
use std::sync::Arc;

/// What a fire takes from its sessions.
#[derive(Default)]
struct Chain {
    ids: Vec<SessionId>,
    usage: Usage,
    started: Option<Time>,
    ended: Option<Time>,
    key: Option<String>,
    model: Option<String>,
    /// Looked up only when nothing else says how a rebuilt fire went.
    answered: bool,
}

/// Fills in a page of fires, opening each database once.
pub fn fires(reader: &Reader, stubs: &[FireStub], now: Time) -> Vec<Fire> {
    let holder = |stub: &FireStub| {
        if stub.is_borrowed() {
            ProfileName::root()
        } else {
            stub.job().profile.clone()
        }
    };
    let mut by_store = HashMap::<ProfileName, Vec<usize>>::new();
    for (at, stub) in stubs
        .iter()
        .enumerate()
        .filter(|(_, stub)| stub.session_id().is_some())
    {
        by_store.entry(holder(stub)).or_default().push(at);
    }
    let mut chains: Vec<Chain> = stubs.iter().map(|_| Chain::default()).collect();
    for (store, positions) in by_store {
        let read = |sessions: &Sessions<'_>| {
            positions
                .iter()
                .map(|at| chain_of(sessions, &stubs[*at]))
                .collect::<rusqlite::Result<Vec<_>>>()
        };
        let found = reader
            .store(&store)
            .and_then(|store| store.sessions(read))
            .unwrap_or_default();
        for (at, chain) in positions.into_iter().zip(found) {
            chains[at] = chain;
        }
    }
    let fire = |(stub, chain): (&FireStub, Chain)| {
        Some(fire(
            reader,
            reader.store(&stub.job().profile)?,
            stub,
            chain,
            holder(stub),
            now,
        ))
    };
    stubs.iter().zip(chains).filter_map(fire).collect()
}

fn fire(
    reader: &Reader,
    store: &Store,
    stub: &FireStub,
    chain: Chain,
    holder: ProfileName,
    now: Time,
) -> Fire {
    let run = stub.run();
    let job = store.jobs().get(&stub.job().id);
    let details = run.map(Run::details).cloned().unwrap_or_default();
    // A job's record describes its last run only.
    let described_by = if stub.is_last_run() { job } else { None };
    let recorded = if details.rebuilt { None } else { run };
    let output = output_of(reader, stub);
    let (status, error) = match run {
        Some(run) => (run.status, details.error),
        None => rebuilt_status(output.as_ref(), described_by, &chain),
    };
    let session_ids = match stub.session_id() {
        _ if chain.ids.len() >= details.chain.len().max(1) => chain.ids,
        Some(first) if details.chain.is_empty() => vec![first.into()],
        _ => details.chain,
    };
    // A chain that Hermes has pruned, whole or in part, used more than is left of it.
    let usage = details
        .kept
        .as_ref()
        .map(|kept| kept.usage)
        .filter(|kept| kept.tokens > chain.usage.tokens)
        .unwrap_or(chain.usage);
    let is_notice = matches!(status, Status::Failed | Status::Unknown) && run.is_some();
    let targets = job.map(|job| {
        if is_notice {
            failure_targets(reader, job)
        } else {
            targets(reader, job)
        }
    });
    let mut fire = Fire {
        job: stub.job().clone(),
        job_name: reader.name_of(stub.job()).map(Into::into),
        id: recorded.map(|run| run.id.clone()),
        key: stub.key().into(),
        status,
        unfamiliar_status: details.unfamiliar_status,
        source: recorded.map(|_| details.source.unwrap_or_else(|| "builtin".into())),
        claimed_at: stub.at(),
        finished_at: match run {
            Some(run) => run.finished,
            None => output.as_ref().map(|output| output.written).or(chain.ended),
        },
        error,
        claimant: run.and_then(|run| claimant_of(store, run, now)),
        store: holder,
        chain: session_ids,
        session_link: stub.session_link(),
        session_started: chain.started,
        usage,
        model: chain
            .model
            .or(details.kept.as_ref().and_then(|kept| kept.model.clone())),
        kept: details.kept.map(|kept| *kept),
        output,
        obligations: Vec::new(),
        delivery_outcome: run.and_then(|run| run.delivery_outcome),
        delivery_error: described_by.and_then(|job| job.last_delivery_error.clone()),
        targets: targets
            .filter(|targets| targets.unresolved.is_empty() || !targets.chats.is_empty())
            .map(|targets| targets.chats),
        incident: None,
        unverified_targets: described_by
            .map(|job| job.unverified_targets.clone())
            .unwrap_or_default(),
        executions_unknown: store.problem_with(StoreKind::Executions).is_some(),
    };
    // A killed fire's end is only when Hermes noticed, so it is given an hour or until the job's next fire.
    let end = match fire.finished_at {
        Some(finished) if fire.status != Status::Unknown => finished.plus(2),
        _ => stub.next_at().min(stub.at().plus(HOUR)).plus(2),
    };
    fire.obligations = obligations_of(
        reader,
        store,
        &fire,
        end,
        details.obligation_id.as_deref(),
        chain.key.as_deref(),
    );
    fire.incident = incident_of(store, &fire, end).cloned();
    fire
}

fn output_of(reader: &Reader, stub: &FireStub) -> Option<Output> {
    let (name, written) = stub.output()?;
    let path = format!(
        "{}{}/{}/{name}",
        stub.output_prefix(),
        outputs::FOLDER,
        stub.job().id
    );
    let (kind, hollow) = match outputs::text(&reader.home.root.join(&path)) {
        Ok(text) => (outputs::kind_of(&text), outputs::hollow(&text)),
        Err(_) => (OutputKind::Unreadable, None),
    };
    Some(Output {
        path,
        written,
        kind,
        hollow,
    })
}

/// How a fire that has no row in `executions` went, and its error.
fn rebuilt_status(
    output: Option<&Output>,
    described_by: Option<&Job>,
    chain: &Chain,
) -> (Status, Option<String>) {
    if let Some(Output {
        kind: OutputKind::Failed(error) | OutputKind::Blocked(error),
        ..
    }) = output
    {
        (Status::Failed, Some(error.clone()))
    } else if let Some(error) = described_by.and_then(|job| job.last_error.clone()) {
        (Status::Failed, Some(error))
    } else if output.is_some() || chain.answered {
        (Status::Completed, None)
    } else {
        (Status::Unknown, None)
    }
}

fn incident_of<'a>(store: &'a Store, fire: &Fire, end: Time) -> Option<&'a Incident> {
    let is_during = |at: Option<Time>| at.is_some_and(|at| (fire.claimed_at..=end).contains(&at));
    store
        .executions()
        .incidents
        .get(&fire.job.id)?
        .iter()
        .find(|incident| {
            let first = incident.first_seen;
            let last = incident.last_seen.or(first);
            let spans_the_fire = first <= Some(end) && last >= Some(fire.claimed_at);
            is_during(first) || is_during(last) || fire.status == Status::Failed && spans_the_fire
        })
}

fn obligations_of(
    reader: &Reader,
    store: &Store,
    fire: &Fire,
    end: Time,
    named: Option<&str>,
    key: Option<&str>,
) -> Vec<(Link, Arc<Obligation>)> {
    let mut found: Vec<(Link, Arc<Obligation>)> = Vec::new();
    let chats = fire.targets.as_deref().unwrap_or_default();
    let keys: Vec<&str> = fire.chain.iter().map(|id| &**id).chain(key).collect();
    for holder in with_root(reader, store) {
        let obligations = match named {
            Some(_) => obligations_in(reader, holder),
            None => obligations_near(reader, holder, (fire.claimed_at, end), chats, &keys),
        };
        let by_fire = obligations.by_fire.get(&*fire.key).into_iter().flatten();
        let by_name = named.and_then(|id| {
            obligations
                .all
                .iter()
                .find(|obligation| obligation.id == id)
        });
        let exact = by_fire
            .chain(by_name)
            .map(|obligation| (Link::Exact, obligation));
        let by_time = obligations
            .created_within(fire.claimed_at, end)
            .filter(|obligation| obligation.fire_id.is_none())
            .filter_map(|obligation| {
                let own_key = obligation
                    .session_key
                    .as_deref()
                    .is_some_and(|its| keys.contains(&its));
                let same_chat = chats.contains(&obligation.surface);
                let could_be_a_fires = store.dir.flavor == Flavor::Orchestrator
                    && matches!(obligation.author, Sender::Fire | Sender::Unstated);
                let link = if own_key || same_chat && could_be_a_fires {
                    Link::Inferred
                } else {
                    Link::Nearby
                };
                (own_key || same_chat).then_some((link, obligation))
            });
        for (link, obligation) in exact.chain(by_time) {
            if !found
                .iter()
                .any(|(_, known)| Arc::ptr_eq(known, obligation))
            {
                found.push((link, obligation.clone()));
            }
        }
    }
    found.sort_by_key(|(link, _)| *link);
    found
}

fn chain_of(sessions: &Sessions<'_>, stub: &FireStub) -> rusqlite::Result<Chain> {
    let mut chain = Chain::default();
    for session in sessions.chain_from(stub.session_id().unwrap_or_default())? {
        chain.usage += session.usage;
        chain.started = chain.started.or(session.started_at);
        chain.key = chain.key.or(session.session_key);
        chain.ended = session.ended_at;
        chain.model = session.model;
        chain.ids.push(session.id);
    }
    if stub.run().is_none()
        && stub.output().is_none()
        && chain.ended.is_some()
        && let Some(last) = chain.ids.last()
    {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE \
                   session_id = ? ORDER BY timestamp DESC LIMIT 1";
        chain.answered = sessions
            .db
            .row(sql, [&**last], |row| row.first().int() == Some(1))
            .ok()
            .flatten()
            .unwrap_or(false);
    }
    Ok(chain)
}
