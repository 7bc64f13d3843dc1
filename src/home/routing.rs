//! The bindings that a store lists outright: a gateway's routing entries, and an orchestrator's slots.

use super::sessions::owner;
use super::sqlite::{Cells, Db, host_zone};
use super::{STATE, Store};
use crate::model::binding::{Binding, SessionKey, Trigger};
use crate::model::ids::ProfileName;
use crate::model::loose::{members, text};
use crate::model::session::Handoff;
use crate::model::time::{Stamp, Time};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const MIRROR: &str = "sessions/sessions.json";

pub fn read(store: &Store) -> Vec<Arc<Binding>> {
    let name = &store.dir.name;
    let listed = store.report(store.dir.db(STATE, |db| {
        Ok(routing_table(db, store)?.into_iter().chain(slots(db, name)?.into_iter().map(Arc::new)).collect::<Vec<_>>())
    }));
    listed.filter(|bindings| !bindings.is_empty()).unwrap_or_else(|| {
        let mirror = store.report(store.dir.json(MIRROR)).unwrap_or_default();
        let entries = members(&mirror.value).filter(|(key, entry)| !key.starts_with('_') && entry.is_object());
        entries.map(|(key, entry)| Arc::new(from_entry(name, key, entry))).collect()
    })
}

fn routing_table(db: &Db, store: &Store) -> rusqlite::Result<Vec<Arc<Binding>>> {
    let Some(table) = db.small_table("gateway_routing")? else { return Ok(Vec::new()) };
    // A moved home keeps rows under its old scope too. Its present one wins, then the newest.
    let scope = store.dir.path("sessions");
    let mut best = BTreeMap::<String, ((bool, Option<Time>), Arc<Binding>)>::new();
    let mut unreadable = 0;
    db.each(&table.select("session_key entry_json scope updated_at"), [], |row| {
        let (key, entry, rank) = (row.str(0), row.json(1), (scope.as_os_str() == &*row.str(2), row.time(3)));
        if !entry.is_object() {
            unreadable += 1;
        } else if best.get(&*key).is_none_or(|(known, _)| *known < rank) {
            best.insert(key.to_string(), (rank, Arc::new(from_entry(&store.dir.name, &key, &entry))));
        }
    })?;
    if unreadable > 0 {
        store.note(store.dir.problem(STATE, format!("{unreadable} of its gateway_routing rows are not JSON objects")));
    }
    Ok(best.into_values().map(|(_, binding)| binding).collect())
}

fn time(value: &Value) -> Option<Time> {
    value.as_str().and_then(Stamp::parse).map(|stamp| stamp.at(host_zone()))
}

/// A chat's binding from its key and its `origin` record.
pub fn from_origin(store: &ProfileName, key: &str, origin: &Value) -> Binding {
    let parts = SessionKey::parse(key);
    let platform = text(&origin["platform"]).or_else(|| parts.map(|parts| parts.platform.into())).unwrap_or_default();
    Binding {
        profile: owner(store, origin["profile"].as_str(), Some(key)),
        store: store.clone(),
        session_key: Some(key.into()),
        trigger: Trigger::of(&platform),
        platform,
        chat_type: text(&origin["chat_type"]).or_else(|| parts?.chat_type.map(Into::into)),
        chat_id: text(&origin["chat_id"]),
        thread_id: text(&origin["thread_id"]),
        guild_id: text(&origin["guild_id"]).or_else(|| text(&origin["scope_id"])),
        parent_chat_id: text(&origin["parent_chat_id"]),
        user_id: text(&origin["user_id"]),
        name: text(&origin["chat_name"]).or_else(|| text(&origin["user_name"])),
        ..Binding::default()
    }
}

fn from_entry(store: &ProfileName, key: &str, entry: &Value) -> Binding {
    let chat = from_origin(store, key, &entry["origin"]);
    let binding = Binding {
        session_id: text(&entry["session_id"]),
        name: text(&entry["display_name"]).or(chat.name),
        current: true,
        started_at: time(&entry["created_at"]),
        last_activity_at: time(&entry["updated_at"]),
        ..chat
    };
    let supercode = &entry["metadata"]["supercode"];
    if supercode["binding"].is_object() { with_orchestrator_record(binding, supercode) } else { binding }
}

/// The current generation keeps its binding inside a routing entry.
fn with_orchestrator_record(entry: Binding, supercode: &Value) -> Binding {
    let record = &supercode["binding"];
    let (key, worker, handoff) = (&record["key"], &record["worker"], &record["handoff"]);
    let job_id =
        text(&record["recurrence"]["job_id"]).or_else(|| text(&record["recurrence"])).map(|id| id.as_str().into());
    let platform = text(&key["platform"]).unwrap_or(entry.platform);
    let ended_at = time(&record["ended_at"]);
    Binding {
        session_id: text(&worker["session_id"]).or(entry.session_id),
        trigger: if job_id.is_some() { Trigger::Cron } else { Trigger::of(&platform) },
        platform,
        chat_type: text(&key["kind"]).or_else(|| text(&key["chat_type"])).or(entry.chat_type),
        chat_id: text(&key["chat_id"]).or(entry.chat_id),
        thread_id: text(&key["thread_id"]).or(entry.thread_id),
        user_id: text(&key["participant_id"]).or(entry.user_id),
        current: ended_at.is_none(),
        job_id,
        started_at: time(&record["started_at"]).or(entry.started_at),
        last_activity_at: time(&record["last_activity_at"]).or(entry.last_activity_at),
        ended_at,
        end_reason: text(&record["end_reason"]),
        handoff: text(&handoff["state"]).map(|state| Handoff {
            state,
            to: text(&handoff["to"]),
            error: text(&handoff["error"]),
        }),
        slot: text(&supercode["slot"]),
        worker_harness: text(&worker["harness"]),
        worker_locator: text(&worker["locator"]),
        ..entry
    }
}

fn slots(db: &Db, store: &ProfileName) -> rusqlite::Result<Vec<Binding>> {
    let Some(table) = db.small_table("bindings")? else { return Ok(Vec::new()) };
    let select = table.select(
        "slot platform chat_type chat_id thread_id participant_id worker_harness worker_session_id worker_locator started_at \
         last_activity_at ended_at end_reason handoff_state handoff_to handoff_error recurrence_job_id residue_json",
    );
    db.rows(&select, [], |row| slot(row, store))
}

fn slot(row: Cells<'_, '_>, store: &ProfileName) -> Binding {
    let (residue, job_id) = (row.json(17), row.text(16).map(|id| id.as_str().into()));
    let trigger = if job_id.is_some() { Trigger::Cron } else { Trigger::of(&row.str(1)) };
    let derived_key = || {
        let parts: Vec<_> = (1..=5).filter_map(|at| row.text(at)).collect();
        (trigger != Trigger::Cron)
            .then(|| format!("agent:{}:{}", if store.is_root() { "main" } else { store }, parts.join(":")))
    };
    Binding {
        profile: store.clone(),
        store: store.clone(),
        session_key: text(&residue["session_key"]).or_else(derived_key),
        session_id: row.text(7),
        platform: row.str(1).into(),
        chat_type: row.text(2),
        chat_id: row.text(3),
        thread_id: row.text(4),
        guild_id: text(&residue["guild_id"]),
        parent_chat_id: None,
        user_id: row.text(5).or_else(|| text(&residue["user_id"])),
        name: text(&residue["display_name"]),
        current: row.text(11).is_none(),
        trigger,
        job_id,
        started_at: row.time(9),
        last_activity_at: row.time(10),
        ended_at: row.time(11),
        end_reason: row.text(12).or_else(|| text(&residue["end_reason"])),
        handoff: row.text(13).map(|state| Handoff { state, to: row.text(14), error: row.text(15) }),
        slot: row.text(0),
        worker_harness: row.text(6),
        worker_locator: row.text(8),
    }
}
