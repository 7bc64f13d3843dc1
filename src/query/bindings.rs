//! The bindings: current chats, then the sessions that chats have had, then cron jobs' own.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::sessions::{SessionPlace, read_rows, wanted_owner};
use crate::home::stores::chats::BoundSessions;
use crate::home::stores::sessions::Sessions;
use crate::home::{Reader, Store};
use crate::model::session::job_of;
use crate::model::{Binding, Session, SessionId, Trigger};

/// Where a binding is read from.
#[derive(Clone)]
pub enum BindingPlace {
    /// A store lists it outright.
    Listed(Arc<Binding>),
    /// Only its session's row tells of it.
    Past(SessionPlace),
}

/// The bindings that the stores list outright, each with the profile whose database holds its session.
///
/// One gateway keeps every profile's routing entries in the root's database. From 0.21.5 it keeps a routed
/// chat's session in the database of the profile that answers it.
pub fn listed(reader: &Reader) -> Vec<Arc<Binding>> {
    let mut listed = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let bindings = store.routing().bindings.iter();
        for binding in bindings.filter(|binding| reader.in_scope(&binding.profile)) {
            match reader.store(&binding.profile) {
                Some(owner)
                    if binding.profile != binding.store && holds_session(owner, binding) =>
                {
                    let is_same = |own: &Arc<Binding>| {
                        own.session_key == binding.session_key
                            && own.session_id == binding.session_id
                    };
                    if !owner.routing().bindings.iter().any(is_same) {
                        listed.push(Arc::new(Binding {
                            store: binding.profile.clone(),
                            ..Binding::clone(binding)
                        }));
                    }
                }
                _ => listed.push(binding.clone()),
            }
        }
    }
    listed.sort_by_key(|it| {
        let active_at = it.last_activity_at.max(it.started_at);
        (it.trigger == Trigger::Cron, !it.current, Reverse(active_at))
    });
    listed
}

fn holds_session(store: &Store, binding: &Binding) -> bool {
    let row = |id: &SessionId| store.sessions(|sessions| sessions.row_of(id))?;
    binding.session_id.as_ref().and_then(row).is_some()
}

/// Every binding in scope.
pub fn all(reader: &Reader) -> Vec<BindingPlace> {
    let stores: Vec<_> = reader.stores_holding_scope().collect();
    let bound: Vec<_> = stores
        .into_par_iter()
        .map(|(index, store)| (index, unlisted_sessions(reader, store)))
        .collect();
    let mut of_chats = Vec::new();
    let mut of_jobs = Vec::new();
    for (store, bound) in bound {
        let place = |row| SessionPlace { store, row };
        of_chats.extend(bound.of_chats.into_iter().map(place));
        of_jobs.extend(bound.of_jobs.into_iter().map(place));
    }
    let newest_first = |place: &SessionPlace| Reverse((place.row.started.floor(1), place.row.row));
    of_chats.sort_by_cached_key(newest_first);
    of_jobs.sort_by_cached_key(newest_first);
    let past = of_chats.into_iter().chain(of_jobs).map(BindingPlace::Past);
    listed(reader)
        .into_iter()
        .map(BindingPlace::Listed)
        .chain(past)
        .collect()
}

fn unlisted_sessions(reader: &Reader, store: &Store) -> BoundSessions {
    let routed_here = reader
        .root()
        .routing()
        .bindings
        .iter()
        .filter(|binding| binding.profile == store.dir.name);
    let listed: HashSet<&SessionId> = store
        .routing()
        .bindings
        .iter()
        .chain(routed_here)
        .filter_map(|binding| binding.session_id.as_ref())
        .collect();
    let read = |sessions: &Sessions<'_>| {
        let mut listed_rows = HashSet::new();
        for id in &listed {
            listed_rows.extend(sessions.row_of(id)?);
        }
        let mut bound = sessions.bound_sessions(wanted_owner(reader, store))?;
        bound
            .of_chats
            .retain(|session| !listed_rows.contains(&session.row));
        bound
            .of_jobs
            .retain(|session| !listed_rows.contains(&session.row));
        Ok(bound)
    };
    store.sessions(read).unwrap_or_default()
}

/// The binding at each place. `None` stands for one whose session has gone.
pub fn read(reader: &Reader, places: &[BindingPlace]) -> Vec<Option<Binding>> {
    let mut listed = Vec::new();
    let mut past = Vec::new();
    for place in places {
        match place {
            BindingPlace::Listed(binding) => listed.push(Binding::clone(binding)),
            BindingPlace::Past(place) => past.push(*place),
        }
    }
    add_what_sessions_say(reader, &mut listed);
    let mut listed = listed.into_iter();
    let mut past = read_rows(reader, &past, |sessions, row| {
        of_session(reader, sessions, row)
    })
    .into_iter();
    let next = |place: &BindingPlace| match place {
        BindingPlace::Listed(_) => listed.next(),
        BindingPlace::Past(_) => past.next().flatten(),
    };
    places.iter().map(next).collect()
}

/// A routing entry lacks its session's owner and handoff. An orchestrator's slot has its own.
fn add_what_sessions_say(reader: &Reader, bindings: &mut [Binding]) {
    for store in &reader.stores {
        let own: Vec<_> = bindings
            .iter_mut()
            .filter(|binding| binding.store == store.dir.name && binding.slot.is_none())
            .collect();
        if own.is_empty() {
            continue;
        }
        let read = |sessions: &Sessions<'_>| {
            own.iter()
                .map(|binding| sessions.get(binding.session_id.as_deref().unwrap_or_default()))
                .collect()
        };
        let sessions: Vec<Option<Session>> = store.sessions(read).unwrap_or_default();
        for (binding, session) in own.into_iter().zip(sessions) {
            let Some(session) = session else { continue };
            if !session.profile.is_root() {
                binding.profile = session.profile;
            }
            binding.handoff = session.handoff.map(Box::new);
            binding.started_at = session.started_at.or(binding.started_at);
        }
    }
}

fn of_session(
    reader: &Reader,
    sessions: &Sessions<'_>,
    row: i64,
) -> rusqlite::Result<Option<Binding>> {
    let Some((session, chat)) = sessions.with_chat(row)? else {
        return Ok(None);
    };
    let bound_to = match chat {
        Some(chat) => chat,
        None => job_binding(reader, sessions, &session)?,
    };
    Ok(Some(Binding {
        profile: session.profile,
        store: session.store,
        session_id: Some(session.id),
        started_at: session.started_at,
        last_activity_at: session.ended_at,
        ended_at: session.ended_at,
        end_reason: session.end_reason,
        handoff: session.handoff.map(Box::new),
        ..bound_to
    }))
}

fn job_binding(
    reader: &Reader,
    sessions: &Sessions<'_>,
    session: &Session,
) -> rusqlite::Result<Binding> {
    let job_id = match job_of(&session.id) {
        None => sessions
            .chain_around(&session.id)?
            .first()
            .and_then(|first| job_of(&first.id)),
        known => known,
    };
    let store = reader.store(&session.profile).zip(job_id.as_ref());
    let last_run = store.and_then(|(store, job)| store.executions().of(job).last());
    Ok(Binding {
        platform: "cron".into(),
        trigger: Trigger::Cron,
        name: store
            .and_then(|(store, job)| store.jobs().get(job))
            .map(|job| job.name.clone()),
        // A null `ended_at` proves nothing, so the job's open fire must vouch for it.
        current: session.ended_at.is_none()
            && last_run
                .is_some_and(|run| run.status.is_open() && Some(run.claimed) <= session.started_at),
        job_id,
        ..Binding::default()
    })
}
