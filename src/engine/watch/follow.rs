//! Compares one profile's databases with the cursor, and reports the differences.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::cursor::Cursor;
use crate::home::io::change::Sign;
use crate::home::io::tables::Db;
use crate::home::stores::sessions::{self, Sessions};
use crate::home::{Database, Reader, STATE, Store};
use crate::model::{Problem, Result, Session, StoreKind};
use crate::text::Shown;

/// How much one request reads, which bounds memory and how long a snapshot is held.
pub(super) const BLOCKS_A_STEP: i64 = 16;
const SESSIONS_A_STEP: usize = 1_000;

/// Where events go.
pub trait Sink {
    /// One line of JSON.
    fn event(&mut self, event: Shown) -> Result<()>;
    fn flush(&mut self) -> Result<()>;
    /// Something for the operator that is not an event.
    fn notice(&mut self, text: &str);
    /// Waits, and fails if nobody is listening any more.
    fn idle(&mut self, pause: Duration) -> Result<()>;
}

/// How far a comparison of the whole database has got.
pub enum Sweep {
    SessionsAfter(String),
    BlocksFrom(i64),
}

impl Default for Sweep {
    fn default() -> Self {
        Self::SessionsAfter(String::new())
    }
}

pub struct Follower<'a> {
    pub(super) reader: &'a Reader,
    pub(super) store: &'a Store,
    pub(super) name: &'a str,
    pub(super) cursor: &'a Cursor,
    sink: &'a mut dyn Sink,
    stop: &'a AtomicBool,
    /// When starting now: the last message id and session row that are taken in without an event.
    pub(super) quiet: Option<(i64, i64)>,
    pub(super) problem: Option<String>,
}

impl<'a> Follower<'a> {
    pub fn new(
        reader: &'a Reader,
        store: &'a Store,
        cursor: &'a Cursor,
        sink: &'a mut dyn Sink,
        stop: &'a AtomicBool,
    ) -> Result<Self> {
        let name = &*store.dir.name;
        cursor.run("INSERT OR IGNORE INTO stores (store) VALUES (?)", [name])?;
        let sql = "SELECT quiet_message, quiet_session FROM stores WHERE store = ? AND \
                   quiet_message IS NOT NULL";
        let quiet = cursor.rows(sql, [name])?.pop();
        Ok(Self {
            reader,
            store,
            name,
            cursor,
            sink,
            stop,
            quiet,
            problem: None,
        })
    }

    fn stopping(&self) -> bool {
        self.problem.is_some() || self.stop.load(Ordering::Relaxed)
    }

    /// `None` when the database is absent or unreadable, neither of which means that its rows are gone.
    pub(super) fn read<T>(&mut self, query: impl Fn(&Db) -> rusqlite::Result<T>) -> Option<T> {
        let found = self.store.dir.db(Database::State, query).known();
        if let Err(problem) = &found {
            self.problem = Some(problem.to_string());
        }
        found.ok()?
    }

    pub(super) fn emit(&mut self, kind: &str, owner: &str, body: Value) -> Result<()> {
        if !self.reader.in_scope(&owner.into()) {
            return Ok(());
        }
        let mut event = json!({"type": kind, "profile": owner, "cursor": self.cursor.advance()});
        if let (Some(event), Value::Object(body)) = (event.as_object_mut(), body) {
            event.extend(body);
        }
        let shown = self.reader.redactor().show_record(event, Value::to_string);
        self.sink.event(shown.inert_json())
    }

    pub(super) fn save(&mut self) -> Result<()> {
        self.sink.flush()?;
        crate::failpoint::reach("watch-flushed");
        self.cursor.save()
    }

    /// Saves, and returns what could not be read.
    pub fn finish(mut self) -> Result<Option<String>> {
        self.save()?;
        let is_in_cron = |problem: &Problem| {
            matches!(problem.store, StoreKind::Executions | StoreKind::Deliveries)
        };
        let in_cron = self.store.problems().into_iter().find(is_in_cron);
        Ok(self.problem.or(in_cron.map(|problem| problem.to_string())))
    }

    /// Marks everything that exists now as already told.
    pub fn start_now(&mut self) -> Result<()> {
        let (message, session) = self
            .read(|db| Ok((db.last_row_id("messages")?, db.last_row_id("sessions")?)))
            .unwrap_or_default();
        // For a database that cannot be read yet, now is when it first can.
        let unknown = if self.problem.is_some() { i64::MAX } else { 0 };
        let sql = "UPDATE stores SET quiet_message = ?, quiet_session = ? WHERE store = ?";
        let [message, session] = [message, session].map(|id| id.unwrap_or(unknown));
        self.cursor.run(sql, (message, session, self.name))?;
        self.states(true)
    }

    /// What existed at the start has not all been taken in.
    pub fn is_starting(&self) -> bool {
        self.quiet.is_some()
    }

    pub fn was_replaced(&mut self) -> Result<bool> {
        let Some(inode) = Sign::of(&self.store.dir.path(STATE)).map(|sign| sign.inode as i64)
        else {
            return Ok(false);
        };
        let sql = "SELECT inode FROM stores WHERE store = ?";
        let known = self.cursor.column::<i64>(sql, [self.name])?.pop();
        self.cursor.run(
            "UPDATE stores SET inode = ?1 WHERE store = ?2 AND inode IS NOT ?1",
            (inode, self.name),
        )?;
        let replaced = known.is_some_and(|known| known != inode);
        if replaced {
            self.sink.notice(&format!(
                "{}{STATE} was replaced; comparing all of it",
                self.store.dir.prefix
            ));
        }
        Ok(replaced)
    }

    /// Compares everything, at full speed.
    pub fn catch_up(&mut self) -> Result<()> {
        let mut sweep = Some(Sweep::default());
        while !self.stopping()
            && let Some(next) = sweep
        {
            sweep = self.step(next)?;
            self.save()?;
        }
        if !self.stopping() {
            self.cursor.run(
                "UPDATE stores SET quiet_message = NULL WHERE store = ?",
                [self.name],
            )?;
            self.quiet = None;
        }
        self.tell_sessions()?;
        self.states(false)
    }

    /// Compares the newest sessions and messages, where nearly every change is.
    pub fn newest(&mut self) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE store = ? AND NOT ended ORDER BY last_message \
                   DESC LIMIT 300";
        let mut ids = self.cursor.column(sql, [self.name])?;
        let latest = |db: &Db| sessions::newest_ids(db, 100);
        ids.extend(self.read(latest).into_iter().flatten());
        self.sessions(ids)?;
        self.drain(BLOCKS_A_STEP / 2)?;
        self.states(false)
    }

    /// A paced piece of a sweep; `None` when it is complete.
    pub fn sweep(&mut self, sweep: Sweep) -> Result<Option<Sweep>> {
        let mut next = self.step(sweep)?;
        if let Some(first_blocks @ Sweep::BlocksFrom(i64::MIN)) = next {
            next = self.step(first_blocks)?;
        }
        self.drain(0)?;
        Ok(next)
    }

    fn step(&mut self, sweep: Sweep) -> Result<Option<Sweep>> {
        let after = match sweep {
            Sweep::BlocksFrom(block) => return Ok(self.blocks(block)?.map(Sweep::BlocksFrom)),
            Sweep::SessionsAfter(after) => after,
        };
        let page = |db: &Db| sessions::ids_after(db, &after, SESSIONS_A_STEP);
        let Some(mut ids) = self.read(page) else {
            return Ok(None);
        };
        let last = ids.get(SESSIONS_A_STEP - 1).cloned();
        let open = "SELECT id FROM sessions WHERE store = ? AND id > ? AND id <= ? AND NOT ended";
        let until = last.clone().unwrap_or(char::MAX.into());
        ids.extend(self.cursor.column(open, (self.name, &after, until))?);
        self.sessions(ids)?;
        Ok(Some(
            last.map_or(Sweep::BlocksFrom(i64::MIN), Sweep::SessionsAfter),
        ))
    }

    /// Reports the messages from `back` blocks before the last known one, and then the sessions that have ended.
    fn drain(&mut self, back: i64) -> Result<()> {
        let sql = "SELECT max(block) FROM blocks WHERE store = ?";
        let top = self.cursor.column::<i64>(sql, [self.name])?.pop();
        let mut from = Some(top.map_or(i64::MIN, |top| top - back));
        while !self.stopping()
            && let Some(block) = from
        {
            from = self.blocks(block)?;
            self.save()?;
        }
        self.tell_sessions()
    }

    /// Notes which of these sessions are new or have ended. An end is told only after its messages.
    pub(super) fn sessions(&mut self, mut ids: Vec<String>) -> Result<()> {
        ids.sort_unstable();
        ids.dedup();
        let mut wanted = Vec::new();
        for id in ids {
            let sql = "SELECT ended FROM sessions WHERE store = ? AND id = ?";
            let ended = self.cursor.column(sql, [self.name, &id])?.pop();
            wanted.extend((ended != Some(true)).then_some((id, ended.is_some())));
        }
        let store = &self.store.dir.name;
        let lookup = |db: &Db| {
            let Some(sessions) = Sessions::open(db, store)? else {
                return Ok(vec![(None, None); wanted.len()]);
            };

            wanted
                .iter()
                .map(|(id, _)| Ok((sessions.get(id)?, sessions.row_of(id)?)))
                .collect()
        };
        let found = if wanted.is_empty() {
            None
        } else {
            self.read(lookup)
        };
        for ((id, known), (session, row)) in wanted.iter().zip(found.unwrap_or_default()) {
            let end = match &session {
                Some(Session {
                    ended_at: Some(at),
                    end_reason,
                    ..
                }) => Some(json!({"session_id": id, "ended_at": at, "end_reason": end_reason})),
                Some(_) => None,
                None => Some(json!({"session_id": id, "ended_at": null, "end_reason": "deleted"})),
            };
            let ended = end.is_some();
            let end = end.map(|end| end.to_string());
            match session {
                _ if *known && ended => self.cursor.run(
                    "UPDATE sessions SET ended = 1, untold_end = ? WHERE store = ? AND id = ?",
                    (end, self.name, id),
                )?,
                Some(session) if !known => {
                    let loud = self.quiet.is_none_or(|(_, last_row)| row > Some(last_row));
                    let start = loud.then(|| {
                        json!({
                            "session_id": id,
                            "source": session.source,
                            "model": session.model,
                            "session_key": session.session_key,
                            "parent_session_id": session.parent_session_id,
                            "started_at": session.started_at,
                        })
                    });
                    let start = start.map(|start| start.to_string());
                    let end = if loud { end } else { None };
                    let values = (self.name, id, &*session.profile, start, end, ended);
                    self.cursor.run(
                        "INSERT INTO sessions (store, id, owner, untold_start, untold_end, ended) \
                         VALUES (?, ?, ?, ?, ?, ?)",
                        values,
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Tells a session's start if that is still owed, and returns its owner.
    pub(super) fn introduce(&mut self, id: &str, message: i64) -> Result<String> {
        let sql = "UPDATE sessions SET last_message = max(last_message, ?) WHERE store = ? AND id \
                   = ? RETURNING owner, untold_start";
        let known = self.cursor.rows(sql, (message, self.name, id))?.pop();
        let (owner, start): (String, Option<String>) = known.unwrap_or((self.name.into(), None));
        if let Some(start) = start {
            let body = serde_json::from_str(&start).unwrap_or_default();
            self.emit("session_started", &owner, body)?;
            self.cursor.run(
                "UPDATE sessions SET untold_start = NULL WHERE store = ? AND id = ?",
                [self.name, id],
            )?;
        }
        Ok(owner)
    }

    fn tell_sessions(&mut self) -> Result<()> {
        let sql = "SELECT id, untold_end FROM sessions INDEXED BY sessions_untold WHERE store = ? \
                   AND (untold_start IS NOT NULL OR untold_end IS NOT NULL) LIMIT 1000";
        while !self.stopping() {
            let untold: Vec<(String, Option<String>)> = self.cursor.rows(sql, [self.name])?;
            if untold.is_empty() {
                break;
            }
            for (id, end) in untold {
                let owner = self.introduce(&id, 0)?;
                if let Some(end) = end {
                    let body = serde_json::from_str(&end).unwrap_or_default();
                    self.emit("session_ended", &owner, body)?;
                }
                self.cursor.run(
                    "UPDATE sessions SET untold_end = NULL WHERE store = ? AND id = ?",
                    [self.name, &id],
                )?;
            }
            self.save()?;
        }
        Ok(())
    }
}
