//! The chains of sessions that cron jobs opened, read from `state.db` in one pass.

use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::Result;

use crate::home::stores::sessions::{Column, Sessions, owner, usage};
use crate::model::chain::Chain;
use crate::model::ids::JobId;
use crate::model::session::job_of;

/// Each job's chains, oldest first.
pub type ChainsByJob = HashMap<JobId, Vec<Arc<Chain>>>;

impl Sessions<'_> {
    pub fn cron_chains(&self) -> Result<ChainsByJob> {
        // The inner query has the wide rows read in the order in which they are stored.
        let opened_by_a_job =
            "rowid IN (SELECT rowid FROM sessions WHERE id >= 'cron_' AND id < 'cron`')";
        let mut by_job = ChainsByJob::new();
        for chain in self.chains_where(opened_by_a_job, [])? {
            if let Some(job) = job_of(&chain.first) {
                by_job.entry(job).or_default().push(Arc::new(chain));
            }
        }
        for chains in by_job.values_mut() {
            chains.sort_by_key(|chain| chain.started);
        }
        Ok(by_job)
    }

    /// The chain that starts with this session.
    pub fn chain(&self, first: &str) -> Result<Option<Chain>> {
        Ok(self.chains_where("id = ?", [first])?.pop())
    }

    fn chains_where(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Chain>> {
        let sql = format!("{} WHERE {condition}", self.table.select_all());
        let firsts = self.db.rows(&sql, values, |row| {
            let named = row.get(Column::ProfileName).text();
            let chain = Chain {
                store: self.store.clone(),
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
        })?;
        let mut chains = Vec::new();
        for (mut chain, goes_on) in firsts {
            if goes_on {
                for session in self.chain_from(&chain.first)?.into_iter().skip(1) {
                    chain.continue_with(session);
                }
            }
            chains.push(chain);
        }
        Ok(chains)
    }

    /// Whether a session's last message is an answer.
    pub fn ends_with_an_answer(&self, id: &str) -> bool {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE session_id = ? \
            ORDER BY timestamp DESC LIMIT 1";
        self.db.row(sql, [id], |row| row.first().int() == Some(1)) == Ok(Some(true))
    }
}
