//! The `sessions` table: rows, compression chains, and the sessions that cron jobs opened.

use super::linking::Opened;
use super::sqlite::{Cells, Db, Table};
use super::{Reader, STATE, Store};
use crate::model::binding::SessionKey;
use crate::model::ids::{JobId, ProfileName, SessionRef};
use crate::model::session::{Handoff, Session, Usage, split_cron_id};
use crate::model::time::Time;
use rusqlite::Result;
use std::collections::HashMap;

const COLUMNS: &str = "id source title model session_key parent_session_id started_at ended_at end_reason cwd git_branch \
    handoff_state handoff_platform handoff_error profile_name message_count input_tokens output_tokens \
    actual_cost_usd estimated_cost_usd cost_status";
const LONGEST_CHAIN: usize = 1_000;

pub struct Sessions<'a> {
    pub db: &'a Db,
    pub table: Table,
    store: &'a ProfileName,
    by_id: String,
}

impl Store {
    /// Runs `query` on this profile's sessions; `None` when it has none or they cannot be read.
    pub fn sessions<T>(&self, query: impl Fn(&Sessions<'_>) -> Result<T>) -> Option<T> {
        self.report(
            self.dir.db(STATE, |db| Sessions::open(db, &self.dir.name)?.map(|sessions| query(&sessions)).transpose()),
        )?
    }
}

/// Who owns a session kept in `store`. Only the root's database holds other profiles' sessions.
pub fn owner(store: &ProfileName, profile_name: Option<&str>, key: Option<&str>) -> ProfileName {
    let by_key = key.and_then(SessionKey::parse).and_then(|key| key.profile);
    let named = profile_name.filter(|name| !matches!(*name, "" | "main" | "default")).or(by_key);
    named.filter(|_| store.is_root()).map_or_else(|| store.clone(), Into::into)
}

impl<'a> Sessions<'a> {
    pub fn open(db: &'a Db, store: &'a ProfileName) -> Result<Option<Self>> {
        Ok(db.table("sessions")?.map(|table| Self {
            by_id: format!("{} WHERE id = ?", table.select(COLUMNS)),
            db,
            table,
            store,
        }))
    }

    fn session(&self, row: Cells<'_, '_>) -> Session {
        let session_key = row.text(4);
        let tokens = row.count(16).saturating_add(row.count(17));
        let status = row.str(20);
        // Hermes stores 0.0 for a model that it has no price for.
        let estimate = row.real(19).filter(|cost| *cost > 0.0 || !matches!(&*status, "" | "unknown"));
        let cost_usd = row.real(18).or(estimate);
        let estimated = cost_usd.is_some() && row.real(18).is_none();
        Session {
            profile: owner(self.store, Some(&row.str(14)), session_key.as_deref()),
            store: self.store.clone(),
            id: row.str(0).into(),
            source: row.text(1),
            title: row.text(2),
            model: row.text(3),
            session_key,
            parent_session_id: row.text(5),
            started_at: row.time(6),
            ended_at: row.time(7),
            end_reason: row.text(8),
            cwd: row.text(9),
            git_branch: row.text(10),
            handoff: row.text(11).map(|state| Handoff { state, to: row.text(12), error: row.text(13) }),
            usage: Usage {
                messages: row.count(15),
                tokens,
                cost_usd,
                estimated,
                unpriced: (cost_usd.is_none() && tokens > 0).into(),
            },
        }
    }

    pub fn get(&self, id: &str) -> Result<Option<Session>> {
        self.db.row(&self.by_id, [id], |row| self.session(row))
    }

    pub fn matching(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Session>> {
        self.db.rows(&format!("{} WHERE {condition}", self.table.select(COLUMNS)), values, |row| self.session(row))
    }

    pub fn at_row(&self, row: i64) -> Result<Option<Session>> {
        Ok(self.matching("rowid = ?", [row])?.pop())
    }

    /// The children that carry a compressed session on: not branches, delegates or tool runs.
    fn continuations(&self, parent: &Session) -> Result<Vec<Session>> {
        if parent.end_reason.as_deref() != Some("compression") || !self.table.has("parent_session_id") {
            return Ok(Vec::new());
        }
        let sql = format!("{} WHERE parent_session_id = ?", self.table.select(&format!("{COLUMNS} model_config")));
        let children = self.db.rows(&sql, [&parent.id], |row| {
            let config = if row.str(21).contains("_from") { row.json(21) } else { Default::default() };
            let apart =
                !config["_branched_from"].is_null() || !config["_delegate_from"].is_null() || row.str(1) == "tool";
            (!apart).then(|| self.session(row))
        })?;
        Ok(children.into_iter().flatten().collect())
    }

    pub fn last_activity(&self, session: &Session) -> Result<Option<Time>> {
        let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?";
        let spoken = if self.db.table("messages")?.is_some() {
            self.db.row(sql, [&session.id], |row| row.time(0))?
        } else {
            None
        };
        Ok(spoken.flatten().or(session.started_at))
    }

    /// The session and those that continue it, oldest first. Empty if there is no such session.
    pub fn chain_from(&self, id: &str) -> Result<Vec<Session>> {
        let mut chain: Vec<Session> = self.get(id)?.into_iter().collect();
        while let Some(last) = chain.last().filter(|_| chain.len() < LONGEST_CHAIN) {
            let mut children = self.continuations(last)?;
            children.retain(|child| chain.iter().all(|link| link.id != child.id));
            if children.len() > 1 {
                children.sort_by_cached_key(|child| {
                    let compressed = child.end_reason.as_deref() == Some("compression");
                    (compressed, child.ended_at.is_none(), self.last_activity(child).ok().flatten(), child.id.clone())
                });
            }
            let Some(next) = children.pop() else { break };
            chain.push(next);
        }
        Ok(chain)
    }

    /// The whole chain that a session is part of.
    pub fn chain_around(&self, id: &str) -> Result<Vec<Session>> {
        let mut chain = self.chain_from(id)?;
        while let Some(first) = chain.first().filter(|_| chain.len() < LONGEST_CHAIN) {
            let Some(parent) = first.parent_session_id.as_deref().map(|id| self.get(id)).transpose()?.flatten() else {
                break;
            };
            let continued = self.continuations(&parent)?.iter().any(|child| child.id == first.id);
            if !continued || chain.iter().any(|link| link.id == parent.id) {
                break;
            }
            chain.insert(0, parent);
        }
        Ok(chain)
    }

    /// Visits the row and id of each session whose id starts with `prefix`, by a range of the primary key.
    pub fn with_prefix(&self, prefix: &str, mut visit: impl FnMut(i64, &str)) -> Result<()> {
        let sql = "SELECT rowid, id FROM sessions WHERE id >= ? AND id < ?";
        self.db
            .each(sql, [prefix, &format!("{prefix}{}", char::MAX)], |row| visit(row.int(0).unwrap_or(0), &row.str(1)))
    }

    /// Visits the row and start of every session. Its index is read instead of the wide rows.
    pub fn starts(&self, mut visit: impl FnMut(i64, Time)) -> Result<()> {
        let sql = "SELECT rowid, started_at FROM sessions";
        self.db.each(sql, [], |row| visit(row.int(0).unwrap_or(0), row.time(1).unwrap_or_default()))
    }

    /// The sessions that one job, or every job, opened, oldest first, each with its owner.
    /// The owner is looked up only for the jobs that `in_doubt` picks.
    pub(super) fn opened(&self, job: Option<&str>, in_doubt: &dyn Fn(&str) -> bool) -> Result<OpenedByJob> {
        let mut found = Vec::new();
        self.with_prefix(&job.map_or("cron_".into(), |job| format!("cron_{job}_")), |row, id| {
            if split_cron_id(id).is_some_and(|(own, _)| job.is_none_or(|job| job == own)) {
                found.push((row, Opened { id: id.into(), started: Time::default(), borrowed: false }));
            }
        })?;
        found.sort_unstable_by_key(|(row, _)| *row);
        if job.is_none() && !found.is_empty() {
            self.starts(|row, started| {
                if let Ok(at) = found.binary_search_by_key(&row, |(row, _)| *row) {
                    found[at].1.started = started;
                }
            })?;
        }
        let details = format!("{} WHERE rowid = ?", self.table.select("started_at profile_name"));
        let mut by_job = OpenedByJob::new();
        for (row, mut session) in found {
            let (id, mut named) = (session.id.clone(), None);
            let own_job = split_cron_id(&id).map_or("", |(job, _)| job);
            if job.is_some() || in_doubt(own_job) {
                let (started, name) =
                    self.db.row(&details, [row], |row| (row.time(0), row.text(1)))?.unwrap_or_default();
                (session.started, named) = (started.unwrap_or_default(), name);
            }
            let entry =
                (named.filter(|_| self.store.is_root()).map(|name| owner(self.store, Some(&name), None)), session);
            match by_job.get_mut(own_job) {
                Some(sessions) => sessions.push(entry),
                None => drop(by_job.insert(own_job.into(), vec![entry])),
            }
        }
        Ok(by_job)
    }
}

/// With each session, the profile that its row names, if it names one.
pub(super) type OpenedByJob = HashMap<JobId, Vec<(Option<ProfileName>, Opened)>>;

/// A session's place in a list, small enough to keep for half a million.
#[derive(Clone, Copy, Debug)]
pub struct SessionStub {
    pub started: Time,
    pub row: i64,
    pub store: u32,
}

impl Reader {
    /// Every session in scope, newest first.
    pub fn session_list(&self) -> Vec<SessionStub> {
        let mut list = Vec::new();
        for (index, store) in self.stores_holding_scope() {
            let stubs = store.sessions(|sessions| {
                let mut stubs = Vec::new();
                let mut add = |row, started| stubs.push(SessionStub { started, row, store: index as u32 });
                if self.home.scope.is_some() && store.dir.name.is_root() && self.stores.len() > 1 {
                    sessions.db.each(
                        &sessions.table.select("rowid started_at profile_name session_key"),
                        [],
                        |row| {
                            if self.in_scope(&owner(&store.dir.name, Some(&row.str(2)), Some(&row.str(3)))) {
                                add(row.int(0).unwrap_or(0), row.time(1).unwrap_or_default());
                            }
                        },
                    )?;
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
        &self,
        stubs: &[SessionStub],
        read: impl Fn(&Sessions<'_>, i64) -> Result<Option<T>>,
    ) -> Vec<T> {
        let mut found = Vec::new();
        for (index, store) in self.stores.iter().enumerate() {
            let own: Vec<_> = stubs.iter().enumerate().filter(|(_, stub)| stub.store as usize == index).collect();
            if !own.is_empty() {
                let read_all = |sessions: &Sessions<'_>| {
                    own.iter().map(|(at, stub)| Ok((*at, read(sessions, stub.row)?))).collect::<Result<Vec<_>>>()
                };
                found.extend(store.sessions(read_all).into_iter().flatten());
            }
        }
        found.sort_by_key(|(at, _)| *at);
        found.into_iter().filter_map(|(_, item)| item).collect()
    }

    /// The sessions with this id or, failing that, whose id starts with it. A cloned profile can repeat one.
    pub fn find_sessions(&self, id: &str) -> Vec<SessionRef> {
        let mut found = Vec::new();
        for (_, store) in self.stores_holding_scope() {
            let ids = store.report(store.dir.db(STATE, |db| {
                let mut ids = Vec::new();
                if let Some(sessions) = Sessions::open(db, &store.dir.name)? {
                    let like = sessions.matching("id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 10", [id])?;
                    ids.extend(
                        like.into_iter().filter(|session| self.in_scope(&session.profile)).map(|session| session.id),
                    );
                }
                if ids.is_empty() && self.in_scope(&store.dir.name) && db.table("messages")?.is_some() {
                    ids.extend(db.row(
                        "SELECT session_id FROM messages WHERE session_id = ? LIMIT 1",
                        [id],
                        |row| row.str(0).into(),
                    )?);
                }
                Ok(ids)
            }));
            let mut ids = ids.unwrap_or_default();
            if ids.is_empty() && self.in_scope(&store.dir.name) && store.worker_of(id).is_some() {
                ids.push(id.into());
            }
            found.extend(ids.into_iter().map(|id| SessionRef { store: store.dir.name.clone(), id }));
        }
        if found.iter().any(|session| session.id == id) {
            found.retain(|session| session.id == id);
        }
        found
    }
}
