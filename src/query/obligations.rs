//! The messages that Hermes has sent or owes, with their texts and the sessions that wrote them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use crate::home::stores::{deliveries, replies};
use crate::home::{Database, Reader, link};
use crate::model::first_send::FirstSend;
use crate::model::{Obligation, ProfileName, Sender, SessionRef, Source, SourceTable, Time};

/// Every obligation in scope, newest first.
pub fn all(reader: &Reader) -> Vec<Arc<Obligation>> {
    let mut list: Vec<_> = in_scope(reader).cloned().collect();
    list.sort_by_key(|obligation| Reverse(obligation.created_at));
    list
}

fn in_scope(reader: &Reader) -> impl Iterator<Item = &Arc<Obligation>> {
    let all = reader
        .stores_holding_scope()
        .flat_map(|(_, store)| &link::obligations_in(reader, store).all);
    all.filter(|obligation| reader.in_scope(&obligation.profile))
}

/// The obligations in scope whose message has not arrived.
pub fn owed(reader: &Reader, now: Time) -> impl Iterator<Item = &Arc<Obligation>> {
    in_scope(reader).filter(move |obligation| is_owed(reader, obligation, now))
}

/// It was not delivered, and no retry or resend has made up for that.
pub fn is_owed(reader: &Reader, obligation: &Obligation, now: Time) -> bool {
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
    obligation.is_undelivered(now) && !arrived_later()
}

/// The text of each obligation, in order; empty where it is no longer kept.
pub fn texts(reader: &Reader, obligations: &[Arc<Obligation>]) -> Vec<String> {
    let mut texts = vec![String::new(); obligations.len()];
    let mut by_table = HashMap::<(&ProfileName, SourceTable), Vec<usize>>::new();
    for (at, obligation) in obligations.iter().enumerate() {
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
        if session.is_none() && obligation.author != Sender::Fire {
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
