//! The sessions that cron jobs opened, and the chains that continue them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::sessions::{COMPRESSION, Column, Sessions, owner, usage};
use super::spending::Charged;
use super::*;
use crate::model::session::{job_of, split_cron_id};
use crate::model::{Chain, DAY, FirstSession, JobId, SessionId, Stamp};

/// Each job's, oldest first.
pub type SessionsByJob = HashMap<JobId, Vec<Arc<FirstSession>>>;

impl Sessions<'_> {
    /// Only indexes are read.
    pub fn cron_sessions(&self) -> Result<SessionsByJob> {
        let mut opened = self.db.rows(
            "SELECT rowid, id FROM sessions WHERE id >= 'cron_' AND id < 'cron`'",
            [],
            |cells| {
                let [row, id] = cells.cells();
                (row.int().unwrap_or(0), SessionId::from(id.str()), None)
            },
        )?;
        opened.sort_unstable_by_key(|(row, ..)| *row);

        // An id holds the time on the wall, which is within a day of the true one. So older starts need not be read.
        let oldest = opened
            .iter()
            .filter_map(|(_, id, _)| split_cron_id(id))
            .map(|(_, stamp)| stamp)
            .min();
        let since = oldest
            .and_then(Stamp::from_digits)
            .map_or(Time::MAX, |stamp| stamp.wall.plus(-DAY));
        self.db.each(
            "SELECT rowid, started_at FROM sessions WHERE started_at >= ?",
            [since.epoch()],
            |cells| {
                let [row, started] = cells.cells();
                if let Ok(at) = opened.binary_search_by_key(&row.int(), |(row, ..)| Some(*row)) {
                    opened[at].2 = started.time();
                }
            },
        )?;

        let mut by_job = SessionsByJob::new();
        for (row, id, started) in opened {
            let Some(job) = job_of(&id) else { continue };
            let started = match started {
                Some(started) => started,
                None => self
                    .at_row(row)?
                    .and_then(|session| session.started_at)
                    .unwrap_or_default(),
            };
            by_job.entry(job).or_default().push(Arc::new(FirstSession {
                store: self.store.clone(),
                id,
                started,
                chain: OnceLock::new(),
            }));
        }
        for sessions in by_job.values_mut() {
            sessions.sort_by_key(|session| session.started);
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
                started: row.get(Column::StartedAt).time().unwrap_or_default(),
                ended: row.get(Column::EndedAt).time(),
                session_key: row.get(Column::SessionKey).text(),
                model: row.get(Column::Model).text(),
                ..Chain::default()
            };
            let goes_on = row.get(Column::EndReason).str() == COMPRESSION;
            (chain, usage(row), goes_on)
        };
        let ids: Vec<&str> = firsts.iter().copied().unique().collect();
        let mut chains = Vec::with_capacity(ids.len());
        let mut charged = HashMap::with_capacity(ids.len());
        for (position, id) in ids.iter().enumerate() {
            let Some((mut chain, usage, goes_on)) = self.db.row(&sql, [id], read_first)? else {
                chains.push(None);
                continue;
            };
            let own = |model: &Option<String>, usage| Charged {
                chain: position,
                model: model.clone(),
                usage,
                goes_on: false,
            };
            charged.insert(chain.first.clone(), own(&chain.model, usage));
            if goes_on {
                for session in self.chain_from(id)?.into_iter().skip(1) {
                    charged.insert(session.id.clone(), own(&session.model, session.usage));
                    chain.continue_with(session);
                }
            }
            chains.push(Some(chain));
        }
        self.charge(&mut chains, charged)?;
        if ids.len() == firsts.len() {
            return Ok(chains);
        }
        // Fires that share a session ask for it once each.
        let by_id: HashMap<_, _> = ids.into_iter().zip(chains).collect();
        Ok(firsts.iter().map(|id| by_id[id].clone()).collect())
    }

    /// Whether a session's last message is an answer.
    pub fn ends_with_an_answer(&self, id: &str) -> bool {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE session_id = ? \
            ORDER BY timestamp DESC LIMIT 1";
        self.db.row(sql, [id], |row| row.first().int() == Some(1)) == Ok(Some(true))
    }
}
