//! The sessions of every profile in scope, as one list.

use crate::home::io::sqlite;
use crate::home::io::tables::Db;
use crate::home::stores::messages;
use crate::home::stores::sessions::{Sessions, owner};
use crate::home::{Reader, STATE, Store};
use crate::model::binding::Binding;
use crate::model::error::Error;
use crate::model::ids::SessionRef;
use crate::model::session::Transcript;
use crate::model::time::Time;
use rusqlite::Result;
use std::sync::Arc;

/// A session's place in a list, small enough to keep for half a million.
#[derive(Clone, Copy, Debug)]
pub struct SessionStub {
    pub started: Time,
    pub row: i64,
    pub store: u32,
}

/// Every session in scope, newest first.
pub fn session_list(reader: &Reader) -> Vec<SessionStub> {
    let mut list = Vec::new();
    for (index, store) in reader.stores_holding_scope() {
        let stubs = store.sessions(|sessions| {
            let mut stubs = Vec::new();
            let mut add = |row, started| {
                stubs.push(SessionStub {
                    started,
                    row,
                    store: index as u32,
                })
            };
            if reader.home.scope.is_some() && store.dir.name.is_root() && reader.stores.len() > 1 {
                let sql =
                    sessions
                        .table
                        .select(&["rowid", "started_at", "profile_name", "session_key"]);
                sessions.db.each(&sql, [], |row| {
                    let [rowid, started, profile, key] = row.cells();
                    if reader.in_scope(&owner(
                        &store.dir.name,
                        Some(&profile.str()),
                        Some(&key.str()),
                    )) {
                        add(rowid.int().unwrap_or(0), started.time().unwrap_or_default());
                    }
                })?;
            } else {
                sessions.starts(add)?;
            }
            Ok(stubs)
        });
        list.extend(stubs.into_iter().flatten());
    }
    list.sort_unstable_by_key(|stub| std::cmp::Reverse((stub.started, stub.row)));
    list
}

/// Reads something of each stub's row, opening each database once, and keeps their order.
pub fn read_stubs<T>(
    reader: &Reader,
    stubs: &[SessionStub],
    read: impl Fn(&Sessions<'_>, i64) -> Result<Option<T>>,
) -> Vec<T> {
    let mut found = Vec::new();
    for (index, store) in reader.stores.iter().enumerate() {
        let own: Vec<_> = stubs
            .iter()
            .enumerate()
            .filter(|(_, stub)| stub.store as usize == index)
            .collect();
        if !own.is_empty() {
            let read_all = |sessions: &Sessions<'_>| {
                own.iter()
                    .map(|(at, stub)| Ok((*at, read(sessions, stub.row)?)))
                    .collect::<Result<Vec<_>>>()
            };
            found.extend(store.sessions(read_all).into_iter().flatten());
        }
    }
    found.sort_by_key(|(at, _)| *at);
    found.into_iter().filter_map(|(_, item)| item).collect()
}

/// The sessions with this id or, failing that, whose id starts with it. A cloned profile can repeat one.
pub fn find_sessions(reader: &Reader, id: &str) -> Vec<SessionRef> {
    let mut found = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let ids = store.report(store.dir.db(STATE, |db| {
            let mut ids = Vec::new();
            if let Some(sessions) = Sessions::open(db, &store.dir.name)? {
                let like = sessions.matching(
                    "id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 10",
                    [id],
                )?;
                ids.extend(
                    like.into_iter()
                        .filter(|session| reader.in_scope(&session.profile))
                        .map(|session| session.id),
                );
            }
            if ids.is_empty() && reader.in_scope(&store.dir.name) && db.has_table("messages")? {
                ids.extend(db.row(
                    "SELECT session_id FROM messages WHERE session_id = ? LIMIT 1",
                    [id],
                    |row| row.first().str().into(),
                )?);
            }
            Ok(ids)
        }));
        let mut ids = ids.unwrap_or_default();
        if ids.is_empty() && reader.in_scope(&store.dir.name) && worker_of(store, id).is_some() {
            ids.push(id.into());
        }
        found.extend(ids.into_iter().map(|id| SessionRef {
            store: store.dir.name.clone(),
            id,
        }));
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
    if let Some(transcript) = store.dir.db(STATE, query).known()?.flatten()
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
        && let Ok(Some(Some(transcript))) = sqlite::read(&store.dir.path(locator), query)
    {
        return Ok(transcript);
    }
    Err(Error::needs_operator(format!(
        "its {harness} worker keeps the transcript at {locator}, which cannot be read here"
    )))
}
