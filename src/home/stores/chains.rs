//! The sessions that cron jobs opened, and the chains that continue them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::sessions::{COMPRESSION, Column, Sessions, owner, usage};
use super::spending::{Charged, IN_LIST, as_list};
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
    pub fn chains(&self, firsts: &[&SessionId]) -> Result<Vec<Option<Chain>>> {
        let mut positions = HashMap::with_capacity(firsts.len());
        for (position, id) in firsts.iter().enumerate() {
            positions.entry(id.as_ref()).or_insert(position);
        }
        let mut chains = vec![None; firsts.len()];
        let mut charged = HashMap::with_capacity(firsts.len());
        let mut charge_for = |id: &SessionId, chain, model: &Option<String>, usage| {
            let part = Charged {
                chain,
                model: model.clone(),
                usage,
                goes_on: false,
            };
            charged.insert(id.clone(), part);
        };
        let mut compressed = Vec::new();
        // By row id, so that each page of the table is read once.
        let sql = format!(
            "{} WHERE rowid IN (SELECT rowid FROM sessions WHERE id {IN_LIST})",
            self.select_all
        );
        self.db
            .each(&sql, [as_list(firsts.iter().copied())], |row| {
                let Some(&position) = positions.get(&*row.get(Column::Id).str()) else {
                    return;
                };
                let chain = self.chain_start(firsts[position], row);
                charge_for(&chain.first, position, &chain.model, usage(row));
                if row.get(Column::EndReason).str() == COMPRESSION {
                    compressed.push((position, self.session(row)));
                }
                chains[position] = Some(chain);
            })?;
        for (position, first) in compressed {
            let Some(chain) = &mut chains[position] else {
                continue;
            };
            for session in self.chain_after(first)?.into_iter().skip(1) {
                charge_for(&session.id, position, &session.model, session.usage);
                chain.continue_with(session);
            }
        }
        self.charge(&mut chains, charged)?;
        // Fires that share a session ask for it once each.
        for (position, id) in firsts.iter().enumerate() {
            if chains[position].is_none() {
                chains[position] = chains[positions[id.as_ref()]].clone();
            }
        }
        Ok(chains)
    }

    fn chain_start(&self, id: &SessionId, row: Cells<'_, '_>) -> Chain {
        let named = row.get(Column::ProfileName).text();
        Chain {
            named_owner: named.map(|name| owner(self.store, Some(&name), None)),
            first: id.clone(),
            started: row.get(Column::StartedAt).time().unwrap_or_default(),
            ended: row.get(Column::EndedAt).time(),
            session_key: row.get(Column::SessionKey).text(),
            model: row.get(Column::Model).text(),
            ..Chain::default()
        }
    }

    /// Whether a session's last message is an answer.
    pub fn ends_with_an_answer(&self, id: &str) -> bool {
        let sql = "SELECT role = 'assistant' AND tool_calls IS NULL FROM messages WHERE session_id = ? \
            ORDER BY timestamp DESC LIMIT 1";
        self.db.row(sql, [id], |row| row.first().int() == Some(1)) == Ok(Some(true))
    }
}
