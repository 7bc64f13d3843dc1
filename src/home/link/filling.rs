//! Fills in a linked fire with what its output says, its obligations and its incident.

use std::sync::Arc;

use super::activity;
use super::linked_fire::LinkedFire;
use super::obligations::{obligations_in, with_root};
use super::running::claimant_of;
use super::{local_runs, logged, past_targets};
use crate::home::stores::outputs;
use crate::home::{Reader, Store};
use crate::model::Claimant;
use crate::model::{
    Chain, Fire, Flavor, HOUR, Incident, Job, Link, MINUTE, Obligation, Output, OutputKind, Sender,
    SessionId, SourceTable, Status, StoreKind, Time,
};

/// `None` if its profile is gone.
pub fn fill(reader: &Reader, linked: &LinkedFire, now: Time) -> Option<Fire> {
    let store = reader.store(&linked.job.profile)?;
    let run = linked.run.as_deref();
    let chain = linked.chain(reader);
    let holder = linked
        .session
        .as_ref()
        .map_or(&linked.job.profile, |session| &session.store);
    let job = past_targets::present(reader, &linked.job);
    // A job's record describes its last run only.
    let described_by = if linked.is_last_run { job } else { None };
    let recorded = run.filter(|run| !run.rebuilt);
    let output = output_of(reader, linked);
    let (status, error) = match run {
        Some(run) => (run.status, run.error.clone()),
        None => rebuilt_status(reader.store(holder)?, chain, output.as_ref(), described_by),
    };

    let mut session_ids: Vec<SessionId> = chain.into_iter().flat_map(Chain::ids).cloned().collect();
    if let Some(run) = run
        && run.named_sessions().len() > session_ids.len()
    {
        session_ids = run.named_sessions().to_vec();
    }

    let is_notice = matches!(status, Status::Failed | Status::Unknown) && run.is_some();
    let targets = past_targets::at(reader, store, &linked.job, linked.at, is_notice);
    let mut fire = Fire {
        job: linked.job.clone(),
        job_name: reader.name_of(&linked.job).map(Into::into),
        id: recorded.map(|run| run.id.clone()),
        key: linked.key().into(),
        status,
        unfamiliar_status: run.and_then(|run| run.unfamiliar_status.clone()),
        source: recorded.map(|run| run.source.as_deref().unwrap_or("builtin").into()),
        claimed_at: linked.at,
        finished_at: match run {
            Some(run) => run.finished,
            None => output
                .as_ref()
                .map(|output| output.written)
                .or(chain.and_then(|chain| chain.ended)),
        },
        error,
        claimant: run.and_then(|run| claimant_of(store, run, now)),
        store: holder.clone(),
        chain: session_ids,
        session_link: linked.session_link,
        session_started: chain.map(|chain| chain.started),
        usage: linked.usage(reader),
        model: linked.model(reader).map(Into::into),
        archived: linked.archived.clone(),
        output,
        obligations: Vec::new(),
        delivery_outcome: run.and_then(|run| run.delivery_outcome),
        delivery_error: described_by.and_then(|job| job.last_delivery_error.clone()),
        targets: targets.known,
        likely_targets: targets.likely,
        was_local: false,
        logged: Default::default(),
        incident: None,
        unverified_targets: described_by
            .map(|job| job.unverified_targets.clone())
            .unwrap_or_default(),
        executions_unknown: store.problem_with(StoreKind::Executions).is_some(),
        delegates: chain
            .map(|chain| chain.delegates.clone())
            .unwrap_or_default(),
        blocked_calls: Default::default(),
        under_way: None,
        stop: None,
    };
    if status.is_open() && fire.claimant != Some(Claimant::Gone) {
        fire.under_way = Some(activity::under_way(reader, &fire, now));
    }
    if run.is_some_and(|run| run.status.is_open() || run.lost_its_claim()) {
        fire.stop = activity::stop_of(reader, &fire.job, &fire.key);
    }

    // A killed fire's end is only when Hermes noticed, so it is given an hour or until the job's next fire.
    let end = match fire.finished_at {
        Some(finished) if fire.status != Status::Unknown => finished.plus(2),
        _ => linked.next_at.min(linked.at.plus(HOUR)).plus(2),
    };
    let named = run.and_then(|run| run.named_obligation());
    let session_key = chain.and_then(|chain| chain.session_key.as_deref());
    fire.obligations = obligations_of(reader, store, &fire, end, named, session_key);
    fire.incident = incident_of(store, &fire, end).cloned();
    let sent_by = sent_by(&fire, end).min(linked.next_at);
    fire.logged = logged::during(reader, store, &linked.job.id, linked.at, sent_by);
    fire.was_local = local_runs::was_local(reader, store, &fire);
    Some(fire)
}

/// When Hermes had sent the fire's message, at the latest.
fn sent_by(fire: &Fire, end: Time) -> Time {
    // A fire with no row ends when its output is written, which is before its answer is sent.
    if fire.id.is_none() {
        return end.plus(MINUTE);
    }
    // A gateway can take the answer from the queue after its worker has gone.
    let mut records = fire.deliveries();
    let queued = records.find(|it| it.table == SourceTable::Deliveries && !it.is_resend());
    end.max(queued.and_then(|it| it.updated_at).unwrap_or(end))
}

fn output_of(reader: &Reader, linked: &LinkedFire) -> Option<Output> {
    let (name, written) = linked.output.clone()?;
    let prefix = &reader.store(&linked.output_keeper)?.dir.prefix;
    let path = format!("{prefix}{}/{}/{name}", outputs::FOLDER, linked.job.id);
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
    holder: &Store,
    chain: Option<&Chain>,
    output: Option<&Output>,
    described_by: Option<&Job>,
) -> (Status, Option<String>) {
    let was_answered = |chain: &Chain| {
        chain.ended.is_some()
            && holder.sessions(|sessions| Ok(sessions.ends_with_an_answer(chain.last())))
                == Some(true)
    };
    if let Some(Output {
        kind: OutputKind::Failed(error) | OutputKind::Blocked(error),
        ..
    }) = output
    {
        (Status::Failed, Some(error.clone()))
    } else if let Some(error) = described_by.and_then(|job| job.last_error.clone()) {
        (Status::Failed, Some(error))
    } else if output.is_some() || chain.is_some_and(was_answered) {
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
    let chats = fire.likely_targets.as_deref().unwrap_or_default();
    let keys: Vec<&str> = fire.chain.iter().map(|id| &**id).chain(key).collect();
    for holder in with_root(reader, store) {
        let obligations = obligations_in(reader, holder);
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
