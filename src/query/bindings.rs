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
use crate::model::{Binding, ProfileName, Session, SessionId, Trigger};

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
    listed_where(reader, |_| true)
}

/// The same, without a look at the sessions of the entries that are not `wanted`.
pub fn listed_where(reader: &Reader, wanted: impl Fn(&Binding) -> bool) -> Vec<Arc<Binding>> {
    let mut listed = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let bindings = store.routing().bindings.iter();
        for binding in
            bindings.filter(|binding| reader.in_scope(&binding.profile) && wanted(binding))
        {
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
    for binding in &mut listed {
        if let Some(of_topic) = as_its_topic_has_it(reader, binding) {
            *binding = Arc::new(of_topic);
        }
    }
    listed.sort_by_key(|it| {
        let active_at = it.last_activity_at.max(it.started_at);
        (it.trigger == Trigger::Cron, !it.current, Reverse(active_at))
    });
    listed
}

/// The session that a Telegram topic's own row names, if the routing entry names another.
pub fn other_session_of_topic<'a>(reader: &'a Reader, binding: &Binding) -> Option<&'a SessionId> {
    binding.thread_id.as_ref()?;
    let key = binding.session_key.as_ref()?;
    let stores = [reader.store(&binding.profile), Some(reader.root())];
    let named = stores
        .into_iter()
        .flatten()
        .find_map(|store| store.routing().topics.get(key))?;
    (Some(named) != binding.session_id.as_ref()).then_some(named)
}

/// Hermes follows both the entry and the topic's row through compressions, and then the row wins.
fn as_its_topic_has_it(reader: &Reader, binding: &Binding) -> Option<Binding> {
    let of_topic = other_session_of_topic(reader, binding)?;
    let of_entry = binding.session_id.as_ref()?;
    let (topic_tip, entry_tip) = reader.store(&binding.store)?.sessions(|sessions| {
        Ok((
            sessions.chain_from(of_topic)?.pop(),
            sessions.chain_from(of_entry)?.pop(),
        ))
    })?;
    let next = topic_tip?.id;
    if entry_tip.is_some_and(|tip| tip.id == next) {
        return None;
    }
    let mut overridden = binding.clone();
    let entry = overridden.entry.as_mut()?;
    entry.overridden_session = overridden.session_id.replace(next);
    entry.context_tokens = None;
    Some(overridden)
}

fn holds_session(store: &Store, binding: &Binding) -> bool {
    let row = |id: &SessionId| store.sessions(|sessions| sessions.row_of(id))?;
    binding.session_id.as_ref().and_then(row).is_some()
}

/// Every binding in scope.
pub fn all(reader: &Reader) -> Vec<BindingPlace> {
    let overridden = listed_where(reader, |it| other_session_of_topic(reader, it).is_some());
    let stores: Vec<_> = reader.stores_holding_scope().collect();
    let bound: Vec<_> = stores
        .into_par_iter()
        .map(|(index, store)| (index, unlisted_sessions(reader, store, &overridden)))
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

/// One binding for each chat: its routing entry, or else its newest session.
pub fn of_each_chat(reader: &Reader) -> Vec<BindingPlace> {
    let stores: Vec<_> = reader.stores_holding_scope().collect();
    let latest: Vec<_> = stores
        .into_par_iter()
        .map(|(index, store)| {
            // Read here, so that the profiles' entries are read side by side.
            store.routing();
            let latest = store.sessions(|sessions| sessions.latest_of_each_chat());
            (index, store, latest.unwrap_or_default())
        })
        .collect();
    let mut seen = HashSet::new();
    let mut chats = listed(reader);
    chats.retain(|it| {
        it.trigger != Trigger::Cron
            && seen.insert(chat_of(it.profile.clone(), it.session_key.as_deref()))
    });
    let mut past = Vec::new();
    for (index, store, latest) in latest {
        let is_routed_here: HashSet<_> = store
            .routing()
            .bindings
            .iter()
            .filter_map(|it| it.session_key.as_ref())
            .collect();
        for (key, row) in latest {
            if is_routed_here.contains(&key) {
                continue;
            }
            let session = store
                .sessions(|sessions| sessions.at_row(row.row))
                .flatten();
            if let Some(session) = session
                && reader.in_scope(&session.profile)
                && session.source.as_deref() != Some("cron")
                && seen.insert(chat_of(session.profile, Some(&key)))
            {
                past.push(SessionPlace { store: index, row });
            }
        }
    }
    past.sort_by_key(|place| Reverse(place.row));
    let past = past.into_iter().map(BindingPlace::Past);
    chats
        .into_iter()
        .map(BindingPlace::Listed)
        .chain(past)
        .collect()
}

fn chat_of(profile: ProfileName, key: Option<&str>) -> (ProfileName, Option<String>) {
    (profile, key.map(Into::into))
}

/// The sessions that one chat has had in a profile's database, the current one first.
pub fn of_chat(reader: &Reader, holder: &ProfileName, key: &str) -> Vec<BindingPlace> {
    let mut listed = listed_where(reader, |it| it.session_key.as_deref() == Some(key));
    listed.retain(|it| it.store == *holder);
    let mut past = Vec::new();
    if let Some(store) = reader.stores.iter().position(|it| it.dir.name == *holder) {
        let read = |sessions: &Sessions<'_>| {
            let mut rows = sessions.rows_of_chat(key)?;
            for id in listed.iter().filter_map(|it| it.session_id.as_ref()) {
                let listed_row = sessions.row_of(id)?;
                rows.retain(|it| Some(it.row) != listed_row);
            }
            rows.sort_by_key(|it| Reverse(*it));
            Ok(rows)
        };
        let rows = reader.stores[store].sessions(read).unwrap_or_default();
        past.extend(
            rows.into_iter()
                .map(|row| BindingPlace::Past(SessionPlace { store, row })),
        );
    }
    listed
        .into_iter()
        .map(BindingPlace::Listed)
        .chain(past)
        .collect()
}

fn unlisted_sessions(reader: &Reader, store: &Store, overridden: &[Arc<Binding>]) -> BoundSessions {
    let routed_here = reader
        .root()
        .routing()
        .bindings
        .iter()
        .filter(|binding| binding.profile == store.dir.name);
    let mut listed: HashSet<&SessionId> = store
        .routing()
        .bindings
        .iter()
        .chain(routed_here)
        .filter_map(|binding| binding.session_id.as_ref())
        .collect();
    for binding in overridden {
        if let Some(id) = binding.overridden_session() {
            listed.remove(id);
            listed.extend(&binding.session_id);
        }
    }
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

/// A routing entry lacks its session's owner, handoff and end. An orchestrator's slot has its own.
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
            // The entry names a session that was reset until the chat's next message. A topic's row reopens one.
            if session.was_reset() && binding.overridden_session().is_none() {
                binding.current = false;
                binding.ended_at = session.ended_at;
                binding.end_reason = session.end_reason;
            }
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
