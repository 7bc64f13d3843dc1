//! Compares one profile's databases with the cursor, and reports the differences.

use crate::engine::watch::Duration;
use crate::engine::watch::cursor::BLOCK_BITS;
use crate::engine::watch::cursor::Cursor;
use crate::engine::watch::cursor::Seen;
use crate::home::DELIVERIES;
use crate::home::EXECUTIONS;
use crate::home::Reader;
use crate::home::STATE;
use crate::home::Store;
use crate::home::StoreKind;
use crate::home::io::change::Sign;
use crate::home::io::tables::Cells;
use crate::home::io::tables::Db;
use crate::home::link;
use crate::home::stores::messages;
use crate::home::stores::messages::Column;
use crate::home::stores::sessions::Sessions;
use crate::model::error::Result;
use crate::model::fire::DeliveryOutcome;
use crate::model::session::Message;
use crate::model::session::Session;
use crate::text::Shown;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};

/// How much one request reads, which bounds memory and how long a snapshot is held.
const BLOCKS_A_STEP: i64 = 16;
const SESSIONS_A_STEP: usize = 1_000;
/// These stand in for a row's digest while its event is on its way out.
const MAYBE_UNTOLD: [u8; 8] = [0; 8];
const MAYBE_CHANGED: [u8; 8] = [1; 8];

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
    reader: &'a Reader,
    store: &'a Store,
    name: &'a str,
    cursor: &'a Cursor,
    sink: &'a mut dyn Sink,
    stop: &'a AtomicBool,
    /// When starting now: the last message id and session row that are taken in without an event.
    quiet: Option<(i64, i64)>,
    problem: Option<String>,
}

fn digest(row: Cells<'_, '_>) -> [u8; 8] {
    let mut hasher = Sha256::new();
    // Cursor files keep this digest, so the columns and their order must stay as they are.
    for column in [
        Column::SessionId,
        Column::Role,
        Column::Content,
        Column::ToolCalls,
        Column::ToolCallId,
        Column::ToolName,
        Column::Timestamp,
        Column::Active,
        Column::Compacted,
    ] {
        let cell = row.get(column).str();
        hasher.update((cell.len() as u64).to_le_bytes());
        hasher.update(cell.as_bytes());
    }
    hasher.finalize().first_chunk().copied().unwrap_or_default()
}

fn session_ids(db: &Db, clauses: &str, values: impl rusqlite::Params) -> rusqlite::Result<Vec<String>> {
    if !db.has_table("sessions")? {
        return Ok(Vec::new());
    }
    db.rows(&format!("SELECT id FROM sessions {clauses}"), values, |row| row.first().str().into())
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
        let sql = "SELECT quiet_message, quiet_session FROM stores WHERE store = ? AND quiet_message IS NOT NULL";
        let quiet = cursor.rows(sql, [name], |row| Ok((row.get(0)?, row.get(1)?)))?.pop();
        Ok(Self { reader, store, name, cursor, sink, stop, quiet, problem: None })
    }

    fn stopping(&self) -> bool {
        self.problem.is_some() || self.stop.load(Ordering::Relaxed)
    }

    /// `None` when the database is absent or unreadable, neither of which means that its rows are gone.
    fn read<T>(&mut self, query: impl Fn(&Db) -> rusqlite::Result<T>) -> Option<T> {
        self.store.dir.db(STATE, query).known().map_err(|problem| self.problem = Some(problem.to_string())).ok()?
    }

    fn emit(&mut self, kind: &str, owner: &str, body: Value) -> Result<()> {
        if !self.reader.in_scope(&owner.into()) {
            return Ok(());
        }
        let mut event = json!({"type": kind, "profile": owner, "cursor": self.cursor.advance()});
        if let (Some(event), Value::Object(body)) = (event.as_object_mut(), body) {
            event.extend(body);
        }
        self.sink.event(self.reader.redactor().show_record(event, Value::to_string).inert_json())
    }

    fn save(&mut self) -> Result<()> {
        self.sink.flush()?;
        crate::failpoint::reach("watch-flushed");
        self.cursor.save()
    }

    /// Saves, and returns what could not be read.
    pub fn finish(mut self) -> Result<Option<String>> {
        self.save()?;
        let ledgers = self
            .store
            .problems()
            .into_iter()
            .find(|problem| [EXECUTIONS, DELIVERIES].iter().any(|file| problem.path.ends_with(file)));
        Ok(self.problem.or(ledgers.map(|problem| problem.to_string())))
    }

    /// Marks everything that exists now as already told.
    pub fn start_now(&mut self) -> Result<()> {
        let last = |db: &Db, table: &'static str| {
            if !db.has_table(table)? {
                return Ok(None);
            }
            db.row(&format!("SELECT max(rowid) FROM {table}"), [], |row| row.first().int().unwrap_or(0))
        };
        let (message, session) = self.read(|db| Ok((last(db, "messages")?, last(db, "sessions")?))).unwrap_or_default();
        // For a database that cannot be read yet, now is when it first can.
        let unknown = if self.problem.is_some() { i64::MAX } else { 0 };
        self.cursor.run(
            "UPDATE stores SET quiet_message = ?, quiet_session = ? WHERE store = ?",
            (message.unwrap_or(unknown), session.unwrap_or(unknown), self.name),
        )?;
        self.states(true)
    }

    /// What existed at the start has not all been taken in.
    pub fn is_starting(&self) -> bool {
        self.quiet.is_some()
    }

    pub fn was_replaced(&mut self) -> Result<bool> {
        let Some(inode) = Sign::of(&self.store.dir.path(STATE)).map(|sign| sign.inode as i64) else { return Ok(false) };
        let known = self
            .cursor
            .rows("SELECT inode FROM stores WHERE store = ?", [self.name], |row| row.get::<_, Option<i64>>(0))?
            .pop()
            .flatten();
        self.cursor.run("UPDATE stores SET inode = ?1 WHERE store = ?2 AND inode IS NOT ?1", (inode, self.name))?;
        let replaced = known.is_some_and(|known| known != inode);
        if replaced {
            self.sink.notice(&format!("{}{STATE} was replaced; comparing all of it", self.store.dir.prefix));
        }
        Ok(replaced)
    }

    /// Compares everything, at full speed.
    pub fn catch_up(&mut self) -> Result<()> {
        let mut sweep = Some(Sweep::default());
        while let Some(next) = sweep.take().filter(|_| !self.stopping()) {
            sweep = self.step(next)?;
            self.save()?;
        }
        if !self.stopping() {
            self.cursor.run("UPDATE stores SET quiet_message = NULL WHERE store = ?", [self.name])?;
            self.quiet = None;
        }
        self.tell_sessions()?;
        self.states(false)
    }

    /// Compares the newest sessions and messages, where nearly every change is.
    pub fn newest(&mut self) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE store = ? AND NOT ended ORDER BY last_message DESC LIMIT 300";
        let mut ids = self.cursor.rows(sql, [self.name], |row| row.get::<_, String>(0))?;
        let latest = |db: &Db| session_ids(db, "ORDER BY rowid DESC LIMIT 100", []);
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
        let next_page = format!("WHERE id > ? ORDER BY id LIMIT {SESSIONS_A_STEP}");
        let page = |db: &Db| session_ids(db, &next_page, [&after]);
        let Some(mut ids) = self.read(page) else { return Ok(None) };
        let last = ids.get(SESSIONS_A_STEP - 1).cloned();
        let open = "SELECT id FROM sessions WHERE store = ? AND id > ? AND id <= ? AND NOT ended";
        ids.extend(
            self.cursor.rows(open, (self.name, &after, last.clone().unwrap_or(char::MAX.into())), |row| row.get(0))?,
        );
        self.sessions(ids)?;
        Ok(Some(last.map_or(Sweep::BlocksFrom(i64::MIN), Sweep::SessionsAfter)))
    }

    /// Reports the messages from `back` blocks before the last known one, and then the sessions that have ended.
    fn drain(&mut self, back: i64) -> Result<()> {
        let top = self
            .cursor
            .rows("SELECT max(block) FROM blocks WHERE store = ?", [self.name], |row| row.get::<_, Option<i64>>(0))?
            .pop()
            .flatten();
        let mut from = Some(top.map_or(i64::MIN, |top| top - back));
        while let Some(block) = from.filter(|_| !self.stopping()) {
            from = self.blocks(block)?;
            self.save()?;
        }
        self.tell_sessions()
    }

    /// Notes which of these sessions are new or have ended. An end is told only after its messages.
    fn sessions(&mut self, mut ids: Vec<String>) -> Result<()> {
        ids.sort_unstable();
        ids.dedup();
        let mut wanted = Vec::new();
        for id in ids {
            let ended = self
                .cursor
                .rows("SELECT ended FROM sessions WHERE store = ? AND id = ?", [self.name, &id], |row| {
                    row.get::<_, bool>(0)
                })?
                .pop();
            wanted.extend((ended != Some(true)).then_some((id, ended.is_some())));
        }
        let store = &self.store.dir.name;
        let lookup = |db: &Db| {
            let Some(sessions) = Sessions::open(db, store)? else { return Ok(vec![(None, None); wanted.len()]) };

            wanted.iter().map(|(id, _)| Ok((sessions.get(id)?, sessions.row_of(id)?))).collect()
        };
        let found = if wanted.is_empty() { None } else { self.read(lookup) };
        for ((id, known), (session, row)) in wanted.iter().zip(found.unwrap_or_default()) {
            let end = match &session {
                Some(Session { ended_at: Some(at), end_reason, .. }) => {
                    Some(json!({"session_id": id, "ended_at": at, "end_reason": end_reason}))
                }
                Some(_) => None,
                None => Some(json!({"session_id": id, "ended_at": null, "end_reason": "deleted"})),
            };
            let (ended, end) = (end.is_some(), end.map(|end| end.to_string()));
            match session {
                _ if *known && ended => self.cursor.run(
                    "UPDATE sessions SET ended = 1, untold_end = ? WHERE store = ? AND id = ?",
                    (end, self.name, id),
                )?,
                Some(session) if !known => {
                    let loud = self.quiet.is_none_or(|(_, last_row)| row > Some(last_row));
                    let start = loud.then(|| {
                        let Session { source, model, session_key, parent_session_id, started_at, .. } = &session;
                        json!({"session_id": id, "source": source, "model": model, "session_key": session_key, "parent_session_id": parent_session_id, "started_at": started_at})
                    });
                    let values = (
                        self.name,
                        id,
                        &*session.profile,
                        start.map(|start| start.to_string()),
                        end.filter(|_| loud),
                        ended,
                    );
                    self.cursor.run("INSERT INTO sessions (store, id, owner, untold_start, untold_end, ended) VALUES (?, ?, ?, ?, ?, ?)", values)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Tells a session's start if that is still owed, and returns its owner.
    fn introduce(&mut self, id: &str, message: i64) -> Result<String> {
        let sql = "UPDATE sessions SET last_message = max(last_message, ?) WHERE store = ? AND id = ? RETURNING owner, untold_start";
        let known = self
            .cursor
            .rows(sql, (message, self.name, id), |row| {
                Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?))
            })?
            .pop();
        let (owner, start) = known.unwrap_or((self.name.into(), None));
        if let Some(start) = start {
            self.emit("session_started", &owner, serde_json::from_str(&start).unwrap_or_default())?;
            self.cursor.run("UPDATE sessions SET untold_start = NULL WHERE store = ? AND id = ?", [self.name, id])?;
        }
        Ok(owner)
    }

    fn tell_sessions(&mut self) -> Result<()> {
        let sql = "SELECT id, untold_end FROM sessions INDEXED BY sessions_untold \
                   WHERE store = ? AND (untold_start IS NOT NULL OR untold_end IS NOT NULL) LIMIT 1000";
        while !self.stopping() {
            let untold = self
                .cursor
                .rows(sql, [self.name], |row| Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?)))?;
            if untold.is_empty() {
                break;
            }
            for (id, end) in untold {
                let owner = self.introduce(&id, 0)?;
                end.map(|end| self.emit("session_ended", &owner, serde_json::from_str(&end).unwrap_or_default()))
                    .transpose()?;
                self.cursor
                    .run("UPDATE sessions SET untold_end = NULL WHERE store = ? AND id = ?", [self.name, &id])?;
            }
            self.save()?;
        }
        Ok(())
    }

    /// Compares the next occupied blocks from `from`; returns where to go on, or `None` at the end.
    fn blocks(&mut self, from: i64) -> Result<Option<i64>> {
        let next_id = |db: &Db| match messages::table(db)? {
            Some(_) => {
                db.row("SELECT min(id) FROM messages WHERE id >= ?", [from.saturating_mul(1 << BLOCK_BITS)], |row| {
                    row.first().int()
                })
            }
            None => Ok(None),
        };
        let Some(next_live) = self.read(next_id).filter(|_| from <= i64::MAX >> BLOCK_BITS) else { return Ok(None) };
        let next_known = self
            .cursor
            .rows("SELECT min(block) FROM blocks WHERE store = ? AND block >= ?", (self.name, from), |row| row.get(0))?
            .pop()
            .flatten();
        let Some(first) = [next_live.flatten().map(|id| id >> BLOCK_BITS), next_known].into_iter().flatten().min()
        else {
            return Ok(None);
        };
        let last = first + BLOCKS_A_STEP - 1;
        let (known, quiet) = (self.cursor.seen(self.name, first, last)?, self.quiet.map(|(message, _)| message));
        let compare = |db: &Db| {
            let (mut live, mut differing) = (Seen::new(), BTreeMap::new());
            let Some(table) = messages::table(db)? else { return Ok((live, differing)) };
            let ids = (first << BLOCK_BITS, last.saturating_mul(1 << BLOCK_BITS) | 0xff);
            db.each(&format!("{} WHERE id BETWEEN ? AND ?", table.select_all()), ids, |row| {
                let (id, digest) = (row.get(Column::Id).int().unwrap_or(0), digest(row));
                if known.get(&id).map_or(Some(id) > quiet, |(earlier, _)| *earlier != digest) {
                    differing.insert(id, messages::message(row));
                }
                live.insert(id, (digest, row.get(Column::SessionId).str().into()));
            })?;
            Ok((live, differing))
        };
        let Some((live, differing)) = self.read(compare) else { return Ok(None) };
        self.sessions(differing.values().map(|message| message.session_id.clone()).collect())?;
        if self.problem.is_some() {
            return Ok(None);
        }
        // An id that now belongs to another session is another message.
        let same_message = |id: &i64| known.get(id).zip(live.get(id)).is_some_and(|(earlier, now)| earlier.1 == now.1);
        let was_told = |id: &i64| same_message(id) && known[id].0 != MAYBE_UNTOLD;
        let removed = || known.iter().filter(|(id, _)| !same_message(id));
        let mut remembered = Cow::Borrowed(&known);
        if self.cursor.is_kept && (removed().next().is_some() || !differing.is_empty()) {
            // After a kill these rows may have changed again, and nothing else would show that they were told.
            for id in removed().map(|(id, _)| id).chain(differing.keys()) {
                let doubt = remembered.to_mut().entry(*id).or_insert_with(|| live[id].clone());
                doubt.0 = if was_told(id) { MAYBE_CHANGED } else { MAYBE_UNTOLD };
            }
            self.cursor.remember(self.name, first, last, &remembered)?;
            self.save()?;
        }
        for (id, (_, session)) in removed() {
            let owner = self.introduce(session, 0)?;
            self.emit("message_removed", &owner, json!({"session_id": session, "message_id": id}))?;
        }
        let mut owners = HashMap::new();
        for (id, message) in differing {
            if !owners.contains_key(&message.session_id) {
                owners.insert(message.session_id.clone(), self.introduce(&message.session_id, id)?);
            }
            self.tell_message(&owners[&message.session_id].clone(), message, was_told(&id))?;
        }
        if live != *remembered {
            self.cursor.remember(self.name, first, last, &live)?;
        }
        Ok(Some(last + 1))
    }

    fn tell_message(&mut self, owner: &str, mut message: Message, changed: bool) -> Result<()> {
        message.mask(self.reader.redactor());
        let Message { id, session_id, role, text, active, standing, timestamp, tool_calls, tool_call_id, tool_name } =
            &message;
        let body = |tool: Value| {
            let mut body = json!({"session_id": session_id, "message_id": id, "role": role, "text": text, "active": active, "standing": standing, "timestamp": timestamp});
            crate::syntax::loose::members(&tool).for_each(|(key, value)| body[key] = value.clone());
            body
        };
        if changed {
            return self.emit(
                "message_changed",
                owner,
                body(json!({"tool_calls": tool_calls, "tool_call_id": tool_call_id, "tool_name": tool_name})),
            );
        } else if role == "tool" {
            return self.emit(
                "tool_result",
                owner,
                body(json!({"tool_call_id": tool_call_id, "tool_name": tool_name})),
            );
        } else if tool_calls.is_empty() || !text.is_empty() {
            self.emit("message", owner, body(Value::Null))?;
        }
        tool_calls.iter().try_for_each(|call| {
            self.emit(
                "tool_call",
                owner,
                body(json!({"tool_call_id": call.id, "tool_name": call.name, "arguments": call.arguments})),
            )
        })
    }

    /// Reports fires and obligations whose state is new.
    fn states(&mut self, quietly: bool) -> Result<()> {
        let store = self.store;
        let mut runs: Vec<_> =
            store.executions().by_job.iter().flat_map(|(job, runs)| runs.iter().map(move |run| (job, run))).collect();
        runs.sort_by_key(|(_, run)| (run.claimed, &run.id));
        let fires = runs.into_iter().map(|(job, run)| {
            let state = format!("{} {}", run.status.word(), run.delivery_outcome.map_or("", DeliveryOutcome::word));
            let body = move || json!({"fire_id": run.id, "job_id": job, "status": run.status.word(), "claimed_at": run.claimed, "finished_at": run.finished, "error": run.details().error});
            (&*run.id, &*store.dir.name, state, body)
        });
        self.compare_states(
            "fire_changed",
            fires,
            quietly,
            store.problem_with(StoreKind::Executions).is_none() && store.dir.path(EXECUTIONS).exists(),
        )?;
        let obligations = link::obligations_in(self.reader, store).all.iter().map(|obligation| {
            let body = move || json!({"obligation_id": obligation.id, "state": obligation.state, "platform": obligation.surface.platform, "chat_id": obligation.surface.chat_id, "last_error": obligation.last_error});
            (&*obligation.id, &*obligation.profile, format!("{} {}", obligation.state, obligation.attempts), body)
        });
        self.compare_states(
            "obligation_changed",
            obligations,
            quietly,
            store.problems().is_empty() && store.dir.path(STATE).exists(),
        )
    }

    fn compare_states<'r>(
        &mut self,
        kind: &str,
        rows: impl Iterator<Item = (&'r str, &'r str, String, impl Fn() -> Value)>,
        quietly: bool,
        whole: bool,
    ) -> Result<()> {
        let known = self.cursor.rows(
            "SELECT id, state FROM states WHERE store = ? AND kind = ?",
            [self.name, kind],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let mut known: HashMap<String, String> = known.into_iter().collect();
        for (id, owner, state, body) in rows {
            if known.remove(id).as_ref() != Some(&state) {
                (!quietly).then(|| self.emit(kind, owner, body())).transpose()?;
                self.cursor.run("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", [self.name, kind, id, &state])?;
            }
        }
        // Hermes prunes these tables, and so do we.
        known.keys().filter(|_| whole).try_for_each(|id| {
            self.cursor.run("DELETE FROM states WHERE store = ? AND kind = ? AND id = ?", [self.name, kind, id])
        })
    }
}
