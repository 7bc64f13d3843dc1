//! The sessions of every profile in scope, as one list.

use std::cmp::Reverse;
use std::sync::Arc;

use rusqlite::Result;

use crate::home::io::sqlite;
use crate::home::io::tables::Db;
use crate::home::stores::messages;
use crate::home::stores::sessions::{SessionRow, Sessions};
use crate::home::{Database, Reader, Store};
use crate::model::{Binding, Error, ProfileName, SessionId, SessionRef, Transcript};

/// Where a session's row is.
#[derive(Clone, Copy, Debug)]
pub struct SessionPlace {
    /// The position of its database's profile among the reader's stores.
    pub store: usize,
    pub row: SessionRow,
}

/// The one owner whose sessions are wanted of a database. Only the root's can hold several profiles'.
pub(super) fn wanted_owner<'a>(reader: &'a Reader, store: &Store) -> Option<&'a ProfileName> {
    if store.dir.name.is_root() && reader.stores.len() > 1 {
        reader.home.scope.as_ref()
    } else {
        None
    }
}

/// Every session in scope, newest first.
pub fn all(reader: &Reader) -> Vec<SessionPlace> {
    let mut places = Vec::new();
    for (index, store) in reader.stores_holding_scope() {
        let rows = store.sessions(|sessions| sessions.rows(wanted_owner(reader, store)));
        for row in rows.into_iter().flatten() {
            places.push(SessionPlace { store: index, row });
        }
    }
    places.sort_by_key(|place| Reverse(place.row));
    places
}

/// Reads something of each place's row, opening each database once. `None` stands for a row that has gone.
pub fn read_rows<T>(
    reader: &Reader,
    places: &[SessionPlace],
    read: impl Fn(&Sessions<'_>, i64) -> rusqlite::Result<Option<T>>,
) -> Vec<Option<T>> {
    let mut found: Vec<Option<T>> = places.iter().map(|_| None).collect();
    for (index, store) in reader.stores.iter().enumerate() {
        let own: Vec<usize> = (0..places.len())
            .filter(|at| places[*at].store == index)
            .collect();
        if own.is_empty() {
            continue;
        }
        let read_own = |sessions: &Sessions<'_>| {
            own.iter()
                .map(|at| read(sessions, places[*at].row.row))
                .collect()
        };
        let items: Option<Vec<Option<T>>> = store.sessions(read_own);
        for (at, item) in own.iter().zip(items.unwrap_or_default()) {
            found[*at] = item;
        }
    }
    found
}

/// The sessions with this id or, failing that, whose id starts with it. A cloned profile can repeat one.
pub fn find_sessions(reader: &Reader, id: &str) -> Vec<SessionRef> {
    let mut found = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let like = store
            .sessions(|sessions| sessions.with_prefix(id))
            .unwrap_or_default();
        let mut ids: Vec<SessionId> = like
            .into_iter()
            .filter(|session| reader.in_scope(&session.profile))
            .map(|session| session.id)
            .collect();
        let any_message = |db: &Db| messages::has_any_of(db, id);
        let has_messages =
            || store.report(store.dir.db(Database::State, any_message)) == Some(true);
        if ids.is_empty()
            && reader.in_scope(&store.dir.name)
            && (has_messages() || worker_of(store, id).is_some())
        {
            ids.push(id.into());
        }
        found.extend(ids.iter().map(|id| SessionRef::new(&store.dir.name, id)));
    }
    if found.iter().any(|session| session.id == *id) {
        found.retain(|session| session.id == *id);
    }
    found
}

/// The binding of an orchestrator's session whose transcript a worker keeps.
fn worker_of<'a>(store: &'a Store, session: &str) -> Option<&'a Arc<Binding>> {
    let bindings = &store.routing().bindings;
    bindings.iter().find(|binding| {
        binding.worker_harness.is_some() && binding.session_id.as_deref() == Some(session)
    })
}

/// A session's messages, or why they cannot be shown.
pub fn transcript(
    reader: &Reader,
    session: &SessionRef,
    whole_chain: bool,
) -> Result<Transcript, Error> {
    let store = reader
        .store(&session.store)
        .ok_or_else(|| Error::needs_operator("its profile is gone"))?;
    let query = |db: &Db| messages::transcript(db, &session.store, &session.id, whole_chain);
    if let Some(transcript) = store.dir.db(Database::State, query).known()?.flatten()
        && (!transcript.messages.is_empty() || transcript.chain[0].started_at.is_some())
    {
        return Ok(transcript);
    }
    let Some(worker) = worker_of(store, &session.id) else {
        return Err(Error::needs_operator(format!(
            "this home no longer has the session {}",
            session.id
        )));
    };
    let harness = worker.worker_harness.as_deref().unwrap_or_default();
    let locator = worker.worker_locator.as_deref().unwrap_or_default();
    if harness == "hermes"
        && let Ok(Some(Some(transcript))) =
            sqlite::read(&store.dir.path(locator), sqlite::Asked::Once, query)
    {
        return Ok(transcript);
    }
    Err(Error::needs_operator(format!(
        "its {harness} worker keeps the transcript at {locator}, which cannot be read here"
    )))
}
