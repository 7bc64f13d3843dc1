//! The bindings that a store lists outright: a gateway's routing entries, and an orchestrator's slots.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::sessions::owner;
use super::*;
use crate::home::{Database, STATE};
use crate::model::{
    Binding, EntryState, Handoff, ProblemKind, ProfileName, SessionId, SessionKey, Trigger,
};
use crate::syntax::loose::{members, text};

pub const MIRROR: &str = "sessions/sessions.json";

columns! {
    enum RoutingColumn in "gateway_routing" {
        needs { Key = "session_key", Json = "entry_json" }
        may_lack { Scope = "scope", UpdatedAt = "updated_at" }
    }
}

columns! {
    enum BindingColumn in "bindings" {
        needs { Name = "slot", Platform = "platform", ChatType = "chat_type", ChatId = "chat_id" }
        may_lack {
            ThreadId = "thread_id",
            Participant = "participant_id",
            Harness = "worker_harness",
            SessionId = "worker_session_id",
            Locator = "worker_locator",
            StartedAt = "started_at",
            LastActivityAt = "last_activity_at",
            EndedAt = "ended_at",
            EndReason = "end_reason",
            HandoffState = "handoff_state",
            HandoffTo = "handoff_to",
            HandoffError = "handoff_error",
            JobId = "recurrence_job_id",
            Residue = "residue_json",
        }
    }
}

columns! {
    enum TopicColumn in "telegram_dm_topic_bindings" {
        needs { ChatId = "chat_id", Key = "session_key", SessionId = "session_id" }
        may_lack { Profile = "profile_name" }
    }
}

columns! {
    enum TopicModeColumn in "telegram_dm_topic_mode" {
        needs { ChatId = "chat_id", Enabled = "enabled" }
        may_lack { Profile = "profile_name" }
    }
}

#[derive(Default)]
pub struct Routing {
    pub bindings: Vec<Arc<Binding>>,
    /// The session that each Telegram topic's own row names, by session key. It wins over the routing entry.
    pub topics: HashMap<String, SessionId>,
}

impl CachedStore for Routing {
    const FILES: &'static [&'static str] = &[STATE, "state.db-wal", MIRROR];
    const PARTS: &'static [StoreKind] = &[StoreKind::RoutingMirror];

    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self> {
        let in_database = dir.db(Database::State, |db| {
            let routed = routing_table(db, dir, problems)?;
            let slots = db.all_rows::<BindingColumn, _>(|row| Arc::new(slot(row, &dir.name)))?;
            Ok(Self {
                bindings: [routed, slots].concat(),
                topics: topics(db)?,
            })
        });
        let mut routing = problems.report(in_database).unwrap_or_default();
        if routing.bindings.is_empty() {
            routing.bindings = mirrored(dir, problems);
        }
        Source::Present(routing)
    }
}

/// Hermes follows a topic's row only while its chat is in topic mode.
fn topics(db: &Db) -> rusqlite::Result<HashMap<String, SessionId>> {
    let modes = db.all_rows::<TopicModeColumn, _>(|row| {
        let profile = row.get(TopicModeColumn::Profile).text();
        let chat = row.get(TopicModeColumn::ChatId).text();
        (row.get(TopicModeColumn::Enabled).count() > 0).then_some((profile, chat))
    })?;
    let topics = db.all_rows::<TopicColumn, _>(|row| {
        let profile = row.get(TopicColumn::Profile).text();
        let chat = row.get(TopicColumn::ChatId).text();
        let key = row.get(TopicColumn::Key).text()?;
        let session = row.get(TopicColumn::SessionId).id()?;
        modes
            .contains(&Some((profile, chat)))
            .then_some((key, session))
    })?;
    Ok(topics.into_iter().flatten().collect())
}

fn mirrored(dir: &ProfileDir, problems: &Problems) -> Vec<Arc<Binding>> {
    let mirror = problems
        .report(dir.json(StoreKind::RoutingMirror, MIRROR))
        .unwrap_or_default();
    members(&mirror.value)
        .filter(|(key, entry)| !key.starts_with('_') && entry.is_object())
        .map(|(key, entry)| Arc::new(from_entry(&dir.name, key, entry)))
        .collect()
}

/// Fails if the routing table is there in a shape that Steward does not know.
pub fn check_shape(db: &Db) -> rusqlite::Result<()> {
    db.table::<RoutingColumn>().map(drop)
}

/// A moved home keeps rows under its old scope too. A row in its present scope wins, then the newest.
type Rank = (bool, Option<Time>);

fn routing_table(
    db: &Db,
    dir: &ProfileDir,
    problems: &Problems,
) -> rusqlite::Result<Vec<Arc<Binding>>> {
    let Some(table) = db.small_table::<RoutingColumn>()? else {
        return Ok(Vec::new());
    };
    let scope = dir.path("sessions");
    let mut best = BTreeMap::<String, (Rank, Arc<Binding>)>::new();
    let mut unreadable = 0;
    db.each(&table.select_all(), [], |row| {
        let key = row.get(RoutingColumn::Key).str();
        let entry = row.get(RoutingColumn::Json).json();
        let is_in_scope = scope.as_os_str() == &*row.get(RoutingColumn::Scope).str();
        let rank = (is_in_scope, row.get(RoutingColumn::UpdatedAt).time());
        if !entry.is_object() {
            unreadable += 1;
        } else if best.get(&*key).is_none_or(|(known, _)| *known < rank) {
            best.insert(
                key.to_string(),
                (rank, Arc::new(from_entry(&dir.name, &key, &entry))),
            );
        }
    })?;
    if unreadable > 0 {
        let message = format!("{unreadable} of its gateway_routing rows are not JSON objects");
        problems.note(dir.problem(StoreKind::State, STATE, ProblemKind::Malformed, message));
    }
    Ok(best.into_values().map(|(_, binding)| binding).collect())
}

/// A chat's binding from its key and its `origin` record.
pub fn from_origin(store: &ProfileName, key: &str, origin: &Value) -> Binding {
    let parts = SessionKey::parse(key);
    let platform = text(&origin["platform"])
        .or_else(|| parts.map(|parts| parts.platform.into()))
        .unwrap_or_default();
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
        session_id: text(&entry["session_id"]).map(Into::into),
        name: text(&entry["display_name"]).or(chat.name),
        current: true,
        started_at: Time::from_json(&entry["created_at"]),
        last_activity_at: Time::from_json(&entry["updated_at"]),
        entry: Some(Box::new(entry_state(entry))),
        ..chat
    };
    let supercode = &entry["metadata"]["supercode"];
    if supercode["binding"].is_object() {
        with_orchestrator_record(binding, supercode)
    } else {
        binding
    }
}

fn entry_state(entry: &Value) -> EntryState {
    let time = |key: &str| Time::from_json(&entry[key]);
    let mut state = EntryState {
        pinned_model: text(&entry["model_override"]["model"]),
        approvals_off: entry["yolo"].as_bool(),
        context_tokens: entry["last_prompt_tokens"]
            .as_u64()
            .filter(|size| *size > 0),
        ..EntryState::default()
    };
    // The operator has stopped a suspended chat's turn, and Hermes never resumes it.
    if entry["suspended"] != true {
        if !entry["active_turn_token"].is_null() {
            state.turn_started = time("active_turn_started_at");
        }
        if entry["resume_pending"] == true {
            state.interrupted_at = time("last_resume_marked_at").or_else(|| time("updated_at"));
        }
    }
    state
}

/// The current generation keeps its binding inside a routing entry.
fn with_orchestrator_record(entry: Binding, supercode: &Value) -> Binding {
    let record = &supercode["binding"];
    let key = &record["key"];
    let worker = &record["worker"];
    let handoff = &record["handoff"];
    let job_id = text(&record["recurrence"]["job_id"])
        .or_else(|| text(&record["recurrence"]))
        .map(|id| id.as_str().into());
    let platform = text(&key["platform"]).unwrap_or(entry.platform);
    let ended_at = Time::from_json(&record["ended_at"]);
    Binding {
        session_id: text(&worker["session_id"])
            .map(Into::into)
            .or(entry.session_id),
        trigger: if job_id.is_some() {
            Trigger::Cron
        } else {
            Trigger::of(&platform)
        },
        platform,
        chat_type: text(&key["kind"])
            .or_else(|| text(&key["chat_type"]))
            .or(entry.chat_type),
        chat_id: text(&key["chat_id"]).or(entry.chat_id),
        thread_id: text(&key["thread_id"]).or(entry.thread_id),
        user_id: text(&key["participant_id"]).or(entry.user_id),
        current: ended_at.is_none(),
        job_id,
        started_at: Time::from_json(&record["started_at"]).or(entry.started_at),
        last_activity_at: Time::from_json(&record["last_activity_at"]).or(entry.last_activity_at),
        ended_at,
        end_reason: text(&record["end_reason"]),
        handoff: text(&handoff["state"]).map(|state| {
            Box::new(Handoff {
                state,
                to: text(&handoff["to"]),
                error: text(&handoff["error"]),
            })
        }),
        slot: text(&supercode["slot"]),
        worker_harness: text(&worker["harness"]),
        worker_locator: text(&worker["locator"]),
        ..entry
    }
}

fn slot(row: Cells<'_, '_>, store: &ProfileName) -> Binding {
    let cell = |column: BindingColumn| row.get(column).text();
    let residue = row.get(BindingColumn::Residue).json();
    let platform = cell(BindingColumn::Platform).unwrap_or_default();
    let job_id = cell(BindingColumn::JobId).map(|id| id.as_str().into());
    let trigger = if job_id.is_some() {
        Trigger::Cron
    } else {
        Trigger::of(&platform)
    };
    let derived_key = || {
        if trigger == Trigger::Cron {
            return None;
        }
        let parts = [
            BindingColumn::Platform,
            BindingColumn::ChatType,
            BindingColumn::ChatId,
            BindingColumn::ThreadId,
            BindingColumn::Participant,
        ];
        let parts = parts.into_iter().filter_map(cell).join(":");
        let profile = if store.is_root() { "main" } else { store };
        Some(format!("agent:{profile}:{}", parts))
    };
    Binding {
        profile: store.clone(),
        store: store.clone(),
        session_key: text(&residue["session_key"]).or_else(derived_key),
        session_id: cell(BindingColumn::SessionId).map(Into::into),
        platform,
        chat_type: cell(BindingColumn::ChatType),
        chat_id: cell(BindingColumn::ChatId),
        thread_id: cell(BindingColumn::ThreadId),
        guild_id: text(&residue["guild_id"]),
        parent_chat_id: None,
        user_id: cell(BindingColumn::Participant).or_else(|| text(&residue["user_id"])),
        name: text(&residue["display_name"]),
        current: cell(BindingColumn::EndedAt).is_none(),
        trigger,
        job_id,
        started_at: row.get(BindingColumn::StartedAt).time(),
        last_activity_at: row.get(BindingColumn::LastActivityAt).time(),
        ended_at: row.get(BindingColumn::EndedAt).time(),
        end_reason: cell(BindingColumn::EndReason).or_else(|| text(&residue["end_reason"])),
        handoff: cell(BindingColumn::HandoffState).map(|state| {
            Box::new(Handoff {
                state,
                to: cell(BindingColumn::HandoffTo),
                error: cell(BindingColumn::HandoffError),
            })
        }),
        slot: cell(BindingColumn::Name),
        worker_harness: cell(BindingColumn::Harness),
        worker_locator: cell(BindingColumn::Locator),
        entry: None,
    }
}
