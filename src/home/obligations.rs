//! Delivery obligations from `state.db`, and the cron deliveries that later releases queue.

use super::sessions::{Sessions, owner};
use super::sqlite::{Cells, Db};
use super::{DELIVERIES, Reader, STATE, Store};
use crate::model::binding::SessionKey;
use crate::model::ids::{ProfileName, SessionRef};
use crate::model::job::{Surface, deliver_of};
use crate::model::loose;
use crate::model::obligation::{Author, Obligation, Table};
use crate::model::profile::Flavor;
use crate::model::session::Session;
use crate::model::time::Time;
use rusqlite::Result;
use std::collections::HashMap;
use std::sync::Arc;

/// One database's obligations, without their content.
#[derive(Default)]
pub struct Obligations {
    /// Oldest first.
    pub all: Vec<Arc<Obligation>>,
    pub by_fire: HashMap<String, Vec<Arc<Obligation>>>,
}

impl Obligations {
    /// With `open_only`, rows that were delivered are left unread.
    pub(super) fn read(store: &Store, open_only: bool) -> Self {
        let replies = store.report(store.dir.db(STATE, |db| replies(db, store, open_only)));
        let queued = store.report(store.dir.db(DELIVERIES, |db| deliveries(db, store)));
        let mut all: Vec<_> = replies.into_iter().chain(queued).flatten().map(Arc::new).collect();
        all.sort_by_key(|obligation| obligation.created_at);
        let mut by_fire = HashMap::<_, Vec<_>>::new();
        for (fire, obligation) in all.iter().filter_map(|obligation| Some((obligation.fire_id.clone()?, obligation))) {
            by_fire.entry(fire).or_default().push(obligation.clone());
        }
        Self { all, by_fire }
    }

    pub fn created_within(&self, from: Time, to: Time) -> impl Iterator<Item = &Arc<Obligation>> {
        let first = self.all.partition_point(|obligation| obligation.created_at < from);
        self.all[first..].iter().take_while(move |obligation| obligation.created_at <= to)
    }
}

fn replies(db: &Db, store: &Store, open_only: bool) -> Result<Vec<Obligation>> {
    let Some(table) = db.small_table("delivery_obligations")? else { return Ok(Vec::new()) };
    let select = table.select(
        "obligation_id state platform chat_id thread_id session_key attempts created_at updated_at last_error adapter_profile source_json",
    );
    let condition = if open_only && table.has("state") { "WHERE state IS NOT 'delivered'" } else { "" };
    let mut found = db.rows(&format!("{select} {condition}"), [], |row| reply(row, store))?;
    // A multiplexing gateway keys every reply `agent:main`, whichever profile wrote it.
    if let Some(sessions) =
        Sessions::open(db, &store.dir.name)?.filter(|_| store.dir.name.is_root() && !found.is_empty())
    {
        let namespaces = namespaces(&sessions)?;
        for obligation in found.iter_mut().filter(|_| namespaces.iter().any(|namespace| namespace != "main")) {
            if let Some(session) = session_of(&sessions, &namespaces, obligation)? {
                obligation.profile = session.profile;
            }
        }
    }
    Ok(found)
}

fn reply(row: Cells<'_, '_>, store: &Store) -> Obligation {
    let (source, session_key) = (row.json(11), row.text(5));
    let author = match source["kind"].as_str() {
        Some("fire") => Author::Fire,
        Some("webhook") => Author::Webhook,
        None if store.dir.flavor == Flavor::Orchestrator => Author::Unstated,
        _ => Author::Turn,
    };
    let by_key = owner(&store.dir.name, None, session_key.as_deref());
    Obligation {
        profile: if by_key.is_root() { owner(&store.dir.name, Some(&row.str(10)), None) } else { by_key },
        store: store.dir.name.clone(),
        table: Table::Obligations,
        id: row.str(0).into(),
        state: row.str(1).into(),
        surface: Surface { platform: row.str(2).into(), chat_id: row.str(3).into(), thread_id: row.text(4) },
        session_key,
        author,
        fire_id: loose::text(&source["fire_id"]),
        attempts: row.int(6).unwrap_or(0),
        created_at: row.time(7).or(row.time(8)).unwrap_or_default(),
        updated_at: row.time(8),
        last_error: row.text(9),
    }
}

/// The second parts of the session keys in a database, found by skipping through their index.
fn namespaces(sessions: &Sessions<'_>) -> Result<Vec<String>> {
    let (mut found, mut after) = (Vec::new(), "agent:".to_owned());
    let sql = "SELECT min(session_key) FROM sessions WHERE session_key > ? AND session_key < 'agent;'";
    while sessions.table.has("session_key") {
        let Some(key) = sessions.db.row(sql, [&after], |row| row.text(0))?.flatten() else { break };
        let namespace = key.split(':').nth(1).unwrap_or_default().to_owned();
        let next = if key.matches(':').count() > 1 { format!("agent:{namespace};") } else { key };
        if next <= after {
            break;
        }
        after = next;
        found.push(namespace);
    }
    Ok(found)
}

/// The session that served the obligation's chat when it was written.
fn session_of(sessions: &Sessions<'_>, namespaces: &[String], obligation: &Obligation) -> Result<Option<Session>> {
    let Some(key) = obligation.session_key.as_deref().and_then(SessionKey::parse) else { return Ok(None) };
    let (mut candidates, at) = (Vec::new(), obligation.created_at);
    for namespace in namespaces.iter().filter(|namespace| key.profile.is_none_or(|own| own == *namespace)) {
        let recent = "session_key = ? AND started_at <= ? ORDER BY started_at DESC LIMIT 4";
        candidates
            .extend(sessions.matching(recent, (format!("agent:{namespace}:{}", key.surface), at.plus(1).epoch()))?);
    }
    // After a handoff the live session is older than an ended one, so being open counts first.
    Ok(candidates
        .into_iter()
        .max_by_key(|session| (session.ended_at.is_none_or(|ended| ended >= at), session.started_at)))
}

fn deliveries(db: &Db, store: &Store) -> Result<Vec<Obligation>> {
    let delivery = |row: Cells<'_, '_>| {
        let job = row.json(4);
        let targets = store.addresses().resolve(&deliver_of(&job), Surface::from_record(&job["origin"]).as_ref());
        Obligation {
            profile: store.dir.name.clone(),
            store: store.dir.name.clone(),
            table: Table::Deliveries,
            id: row.str(0).into(),
            state: row.str(1).into(),
            surface: targets.chats.into_iter().next().unwrap_or_default(),
            session_key: None,
            author: Author::Fire,
            fire_id: row.text(0),
            attempts: 0,
            created_at: row.time(3).or(row.time(2)).unwrap_or_default(),
            updated_at: row.time(2),
            last_error: row.text(5),
        }
    };
    let mut found = Vec::new();
    for (name, status) in [("deliveries", "status"), ("delivery_tombstones", "terminal_status")] {
        if let Some(table) = db.small_table(name)? {
            found.extend(db.rows(
                &table.select(&format!("execution_id {status} finished_at created_at job_json error")),
                [],
                delivery,
            )?);
        }
    }
    Ok(found)
}

impl Reader {
    /// Every obligation in scope, newest first.
    pub fn obligation_list(&self) -> Vec<Arc<Obligation>> {
        let all = self.stores_holding_scope().flat_map(|(_, store)| &store.obligations().all);
        let mut list: Vec<_> = all.filter(|obligation| self.in_scope(&obligation.profile)).cloned().collect();
        list.sort_by_key(|obligation| std::cmp::Reverse(obligation.created_at));
        list
    }

    /// The text of each obligation, in order; empty where it is no longer kept.
    pub fn obligation_texts(&self, obligations: &[Arc<Obligation>]) -> Vec<String> {
        let mut texts = vec![String::new(); obligations.len()];
        let mut groups = HashMap::<(&ProfileName, bool), Vec<usize>>::new();
        for (at, obligation) in obligations.iter().enumerate() {
            groups.entry((&obligation.store, obligation.table == Table::Deliveries)).or_default().push(at);
        }
        for ((store, queued), positions) in groups {
            let (file, table, id) = if queued {
                (DELIVERIES, "deliveries", "execution_id")
            } else {
                (STATE, "delivery_obligations", "obligation_id")
            };
            let read = |db: &Db| {
                let Some(table) = db.table(table)? else { return Ok(Vec::new()) };
                let sql = format!("{} WHERE {id} = ?", table.select("content"));
                positions
                    .iter()
                    .map(|at| db.row(&sql, [&obligations[*at].id], |row| String::from(row.str(0))))
                    .collect()
            };
            let found = self.store(store).and_then(|store| store.report(store.dir.db(file, read))).unwrap_or_default();
            positions.iter().zip(found).for_each(|(at, text)| texts[*at] = text.unwrap_or_default());
        }
        texts
    }

    /// The session whose turn wrote each obligation, inferred from its chat and time.
    pub fn obligation_sessions(&self, obligations: &[Arc<Obligation>]) -> Vec<Option<SessionRef>> {
        let mut found = vec![None; obligations.len()];
        for store in
            self.stores.iter().filter(|store| obligations.iter().any(|obligation| obligation.store == store.dir.name))
        {
            let own = || obligations.iter().enumerate().filter(|(_, obligation)| obligation.store == store.dir.name);
            let sessions = store.sessions(|sessions| {
                let namespaces = namespaces(sessions)?;
                own().map(|(_, obligation)| session_of(sessions, &namespaces, obligation)).collect::<Result<Vec<_>>>()
            });
            let mut sessions = sessions.into_iter().flatten();
            for (at, obligation) in own() {
                let bound = || {
                    let same_chat = store
                        .routing()
                        .iter()
                        .filter(|binding| binding.surface().as_ref() == Some(&obligation.surface));
                    let by_then = same_chat
                        .filter(|binding| binding.started_at.is_some_and(|started| started <= obligation.created_at));
                    by_then.max_by_key(|binding| (binding.current, binding.started_at))?.session()
                };
                // A fire's delivery goes to a chat, but no session of that chat wrote it.
                let by_chat = || if obligation.author == Author::Fire { None } else { bound() };
                found[at] = sessions.next().flatten().map(|session| session.reference()).or_else(by_chat);
            }
        }
        found
    }
}
