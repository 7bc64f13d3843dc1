//! The sessions that cron jobs opened, and the chains that continue them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use rusqlite::Result;

use crate::home::io::tables::Cells;
use crate::home::stores::sessions::{Column, Sessions, owner, usage};
use crate::model::chain::{Chain, FirstSession};
use crate::model::ids::{JobId, SessionId};
use crate::model::session::job_of;

/// Each job's, oldest first.
pub type SessionsByJob = HashMap<JobId, Vec<Arc<FirstSession>>>;

impl Sessions<'_> {
    /// Only indexes are read.
    pub fn cron_sessions(&self) -> Result<SessionsByJob> {
        let mut ids = BTreeMap::<i64, SessionId>::new();
        self.db.each(
            "SELECT rowid, id FROM sessions WHERE id >= 'cron_' AND id < 'cron`'",
            [],
            |cells| {
                let [row, id] = cells.cells();
                ids.insert(row.int().unwrap_or(0), id.str().into());
            },
        )?;

        let mut by_job = SessionsByJob::new();
        let Some((first_row, _)) = ids.first_key_value() else {
            return Ok(by_job);
        };
        // The `+` has the index of starts scanned, rather than the rows.
        self.db.each(
            "SELECT rowid, started_at FROM sessions WHERE +rowid >= ?",
            [*first_row],
            |cells| {
                let [row, started] = cells.cells();
                let Some(id) = row.int().and_then(|row| ids.remove(&row)) else {
                    return;
                };
                if let Some(job) = job_of(&id) {
                    let started = started.time().unwrap_or_default();
                    let session = FirstSession {
                        store: self.store.clone(),
                        id,
                        started,
                        chain: OnceLock::new(),
                    };
                    by_job.entry(job).or_default().push(Arc::new(session));
                }
            },
        )?;
        for sessions in by_job.values_mut() {
            sessions.sort_by(|a, b| (a.started, &a.id).cmp(&(b.started, &b.id)));
        }
        Ok(by_job)
    }

    /// The chain that starts with each of these sessions.
    pub fn chains(&self, firsts: &[&str]) -> Result<Vec<Option<Chain>>> {
        let sql = format!("{} WHERE id = ?", self.select_all);
        let read_first = |row: Cells<'_, '_>| {
            let named = row.get(Column::ProfileName).text();
            let chain = Chain {
                named_owner: named.map(|name| owner(self.store, Some(&name), None)),
                first: row.get(Column::Id).str().into(),
                continuations: Vec::new(),
                started: row.get(Column::StartedAt).time().unwrap_or_default(),
                ended: row.get(Column::EndedAt).time(),
                session_key: row.get(Column::SessionKey).text(),
                model: row.get(Column::Model).text(),
                usage: usage(row),
            };
            (chain, row.get(Column::EndReason).str() == "compression")
        };
        let chain_from = |first: &&str| {
            let Some((mut chain, goes_on)) = self.db.row(&sql, [first], read_first)? else {
                return Ok(None);
            };
            if goes_on {
                for session in self.chain_from(first)?.into_iter().skip(1) {
                    chain.continue_with(session);
                }
            }
            Ok(Some(chain))
        };
        firsts.iter().map(chain_from).collect()
    }

    /// Whether a session's last message is an answer.
    pub fn ends_with_an_answer(&self, id: &str) -> bool {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE session_id = ? \
            ORDER BY timestamp DESC LIMIT 1";
        self.db.row(sql, [id], |row| row.first().int() == Some(1)) == Ok(Some(true))
    }
}
