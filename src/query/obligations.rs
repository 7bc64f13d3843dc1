//! The messages that Hermes has sent or owes, with their texts and the sessions that wrote them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::scheduler;
use crate::home::stores::{deliveries, messages, replies};
use crate::home::{Database, Reader, link};
use crate::model::first_send::FirstSend;
use crate::model::retry::Retry;
use crate::model::{
    Error, JobRef, Obligation, ProfileName, Progress, Result, Sender, SessionRef, Source,
    SourceTable, Time,
};

/// Every obligation in scope, newest first.
pub fn all(reader: &Reader) -> Vec<Arc<Obligation>> {
    newest_first(in_scope(reader))
}

/// The same without those that only the archive has.
pub fn in_home(reader: &Reader) -> Vec<Arc<Obligation>> {
    newest_first(in_scope(reader).filter(|it| !it.archived))
}

fn newest_first<'a>(all: impl Iterator<Item = &'a Arc<Obligation>>) -> Vec<Arc<Obligation>> {
    let sorted = all.sorted_by_key(|obligation| Reverse(obligation.created_at));
    sorted.cloned().collect()
}

pub fn in_scope(reader: &Reader) -> impl Iterator<Item = &Arc<Obligation>> {
    let in_home = reader
        .stores_holding_scope()
        .flat_map(|(_, store)| &link::obligations_in(reader, store).all);
    let all = in_home.chain(&link::recorded(reader).kept);
    all.filter(|obligation| reader.in_scope(&obligation.profile))
}

/// The rows of the one message that has this id, or an id with this start. A fire's message can have several.
pub fn named(reader: &Reader, typed: &str) -> Result<Vec<Arc<Obligation>>> {
    const SHORTEST_START: usize = 6;
    let fitting = |fits: &dyn Fn(&str) -> bool| -> Vec<Arc<Obligation>> {
        let originals = in_scope(reader).filter(|it| it.resend_of.is_none());
        originals.filter(|it| fits(it.handle())).cloned().collect()
    };
    let mut found = fitting(&|id| id == typed);
    if found.is_empty() && typed.len() >= SHORTEST_START {
        found = fitting(&|id| id.starts_with(typed));
    }
    let messages = found.iter().unique_by(|it| (&it.profile, it.handle()));
    match messages.count() {
        0 | 1 => Ok(found),
        several => Err(Error::usage(format!("\"{typed}\" fits {several} messages"))
            .hint("Give the whole id, with -p PROFILE if need be.")),
    }
}

/// The job whose fire it belongs to.
pub fn job_of(reader: &Reader, it: &Obligation) -> Option<JobRef> {
    let fire = it.fire_id.as_ref()?;
    let job = reader.store(&it.profile)?.executions().job_of(fire)?;
    Some(JobRef::new(&it.profile, job))
}

/// Whether it names a fire of this job, or one of them names it.
pub fn is_of_job(reader: &Reader, it: &Obligation, job: &JobRef) -> bool {
    if it.profile != job.profile {
        return false;
    }
    let store = reader.store(&job.profile);
    let runs = store.map_or(&[][..], |store| store.executions().of(&job.id));
    runs.iter()
        .any(|run| it.fire_id.as_ref() == Some(&run.id) || run.named_obligation() == Some(&*it.id))
}

/// When Hermes next tries to send it or a resend of it, if it will.
pub fn retry(reader: &Reader, it: &Obligation, now: Time) -> Option<Retry> {
    let own = |it: &Obligation| {
        if !it.may_still_be_sent(now) {
            return None;
        }
        let store = reader.store(&it.store)?;
        let gateway = scheduler::gateway_of(reader, store);
        let is_running = gateway.vitals().gateway_alive(now);
        Retry::of(
            it,
            is_running && store.release().retries_replies,
            is_running,
            now,
        )
    };
    own(it).or_else(|| link::resends_of_reply(reader, it).into_iter().find_map(own))
}

/// The resend that made up for a reply.
pub fn arrived_copy<'a>(reader: &'a Reader, reply: &Obligation) -> Option<&'a Obligation> {
    if reply.progress() == Progress::Delivered {
        return None;
    }
    let mut copies = link::resends_of_reply(reader, reply).into_iter();
    copies.rfind(|copy| copy.progress() == Progress::Delivered)
}

pub fn dismissed_at(reader: &Reader, it: &Obligation) -> Option<Time> {
    let key = (it.store.clone(), it.id.clone());
    link::recorded(reader).dismissed.get(&key).copied()
}

/// The message of this session that the obligation sent, inferred from its text and time.
pub fn message_of(
    reader: &Reader,
    it: &Obligation,
    session: &SessionRef,
    text: &str,
) -> Option<i64> {
    let store = reader.store(&session.store)?;
    store.report(store.dir.db(Database::State, |db| {
        messages::reply_near(db, &session.id, text, it.created_at)
    }))?
}

/// The obligations in scope whose message has not arrived.
pub fn owed(reader: &Reader, now: Time) -> impl Iterator<Item = &Arc<Obligation>> {
    in_scope(reader).filter(move |obligation| is_owed(reader, obligation, now))
}

/// It is missing from its chat, and the operator has not dismissed it.
pub fn is_owed(reader: &Reader, obligation: &Obligation, now: Time) -> bool {
    is_missing(reader, obligation, now) && dismissed_at(reader, obligation).is_none()
}

/// It was not delivered, and no retry or resend has made up for that. A reply's copies count as that reply.
pub fn is_missing(reader: &Reader, obligation: &Obligation, now: Time) -> bool {
    let arrived_later = || {
        let fire = obligation
            .fire_id
            .as_ref()
            .zip(reader.store(&obligation.profile));
        fire.is_some_and(|(fire, store)| {
            let records = link::obligations_of_fire(reader, store, fire);
            let records = || records.iter().map(|record| &***record);
            FirstSend::new(None, records()).was_made_up_for(records())
        })
    };
    obligation.is_undelivered(now)
        && obligation.resend_of.is_none()
        && arrived_copy(reader, obligation).is_none()
        && !arrived_later()
}

/// The text of each obligation, in order; empty where it is no longer kept.
pub fn texts(reader: &Reader, obligations: &[Arc<Obligation>]) -> Vec<String> {
    let mut texts = vec![String::new(); obligations.len()];
    let mut by_table = HashMap::<(&ProfileName, SourceTable), Vec<usize>>::new();
    for (at, obligation) in obligations.iter().enumerate() {
        if obligation.archived {
            let kept =
                reader.recall(|memory| memory.obligation_text(&obligation.store, &obligation.id));
            texts[at] = kept.unwrap_or_default();
            continue;
        }
        by_table
            .entry((&obligation.store, obligation.table))
            .or_default()
            .push(at);
    }
    for ((profile, table), positions) in by_table {
        let Some(store) = reader.store(profile) else {
            continue;
        };
        let ids = || positions.iter().map(|at| obligations[*at].id.as_str());
        let found: Source<Vec<Option<String>>> = match table {
            SourceTable::Obligations => store.dir.db(Database::State, |db| {
                ids().map(|id| replies::content(db, id)).collect()
            }),
            SourceTable::Deliveries => store.dir.db(Database::Deliveries, |db| {
                ids().map(|id| deliveries::content(db, id)).collect()
            }),
        };
        for (at, text) in positions
            .iter()
            .zip(store.report(found).unwrap_or_default())
        {
            texts[*at] = text.unwrap_or_default();
        }
    }
    texts
}

/// The session whose turn wrote each obligation, inferred from its chat and time.
pub fn writers(reader: &Reader, obligations: &[Arc<Obligation>]) -> Vec<Option<SessionRef>> {
    let mut found = vec![None; obligations.len()];
    for store in &reader.stores {
        // The session is in the database that holds the obligation, or in that of the profile that answered.
        let name = &store.dir.name;
        let may_be_here = |at: &usize| {
            found[*at].is_none()
                && (obligations[*at].store == *name || obligations[*at].profile == *name)
        };
        let wanted: Vec<usize> = (0..obligations.len()).filter(may_be_here).collect();
        if wanted.is_empty() {
            continue;
        }
        let sessions = store.sessions(|sessions| {
            let namespaces = sessions.namespaces()?;
            wanted
                .iter()
                .map(|at| sessions.writer_of(&obligations[*at], &namespaces))
                .collect::<rusqlite::Result<Vec<_>>>()
        });
        for (at, session) in wanted.into_iter().zip(sessions.unwrap_or_default()) {
            found[at] = session.map(|session| session.reference());
        }
    }
    for (session, obligation) in found.iter_mut().zip(obligations) {
        // A fire's delivery goes to a chat, but no session of that chat wrote it.
        if session.is_none() && obligation.author != Sender::Fire && !obligation.is_resend() {
            *session = session_bound_to_chat(reader, obligation);
        }
    }
    found
}

fn session_bound_to_chat(reader: &Reader, obligation: &Obligation) -> Option<SessionRef> {
    let bindings = reader.store(&obligation.store)?.routing().bindings.iter();
    let by_then = bindings.filter(|binding| {
        binding.surface().as_ref() == Some(&obligation.surface)
            && binding
                .started_at
                .is_some_and(|started| started <= obligation.created_at)
    });
    by_then
        .max_by_key(|binding| (binding.current, binding.started_at))?
        .session()
}
