//! What the sessions and messages say of a chat's conversations: how far a turn has got, and what they have used.

use std::collections::HashMap;

use itertools::Itertools;

use super::messages;
use super::sessions::{COMPRESSION, SessionRow, Sessions};
use super::spending::Charged;
use super::*;
use crate::model::{ByModel, Chain, Message, Session, Usage};

/// A chat's sessions, and what they used with their delegates and auxiliary calls.
pub struct ChatSpending {
    pub latest: Session,
    pub sessions: usize,
    pub usage: ByModel,
}

impl Sessions<'_> {
    /// The newest session of each session key. Only an index is read.
    pub fn latest_of_each_chat(&self) -> Result<Vec<(String, SessionRow)>> {
        if !self.table.has("session_key") {
            return Ok(Vec::new());
        }
        let sql = "SELECT session_key, max(started_at), rowid FROM sessions WHERE session_key > '' \
                   GROUP BY session_key";
        self.db.rows(sql, [], |cells| {
            let [key, started, row] = cells.cells();
            (
                key.str().into_owned(),
                session_row(started.time(), row.int()),
            )
        })
    }

    pub fn rows_of_chat(&self, key: &str) -> Result<Vec<SessionRow>> {
        if !self.table.has("session_key") {
            return Ok(Vec::new());
        }
        let sql = "SELECT started_at, rowid FROM sessions WHERE session_key = ?";
        self.db.rows(sql, [key], |cells| {
            let [started, row] = cells.cells();
            session_row(started.time(), row.int())
        })
    }

    pub fn last_message(&self, id: &str) -> Result<Option<Message>> {
        let Some(table) = messages::table(self.db)? else {
            return Ok(None);
        };
        let sql = format!(
            "{} WHERE session_id = ? AND role IN ('user', 'assistant', 'tool') \
             ORDER BY timestamp DESC, id DESC LIMIT 1",
            table.select_all()
        );
        self.db.row(&sql, [id], messages::message)
    }

    /// When a session, or a delegate that works for it, last wrote a message.
    pub fn last_progress(&self, id: &str) -> Result<Option<Time>> {
        let mut last = self.last_spoke(id)?;
        for child in self.matching("parent_session_id = ?", [id])? {
            last = last.max(self.last_spoke(&child.id)?);
        }
        Ok(last)
    }

    /// What the compression chain around a session has used.
    pub fn conversation_usage(&self, id: &str) -> Result<Option<Usage>> {
        let chain = self.chain_around(id)?;
        Ok(self
            .spending_of(vec![chain])?
            .pop()
            .map(|it| it.usage.total()))
    }

    /// What all of a chat's sessions have used.
    pub fn chat_spending(&self, key: &str) -> Result<Option<ChatSpending>> {
        if !self.table.has("session_key") {
            return Ok(None);
        }
        // The plus keeps SQLite on the index of keys.
        let sessions = self.matching("session_key = ? AND +source != 'cron'", [key])?;
        Ok(self.spending_of(vec![sessions])?.pop())
    }

    /// Each chat's sessions that were in use in a period. Hermes keeps only running totals, so they count whole.
    pub fn spending_of_chats(&self, from: Time, until: Time) -> Result<Vec<ChatSpending>> {
        if !self.table.has("session_key") {
            return Ok(Vec::new());
        }
        // A fire's sessions count for its job. The plus has the table read in its own order, which is faster.
        let overlapping = "+session_key > '' AND +source != 'cron' AND +started_at <= ?2 \
                           AND coalesce(ended_at, ?2) >= ?1";
        let mut in_use = Vec::new();
        for session in self.matching(overlapping, [from.epoch(), until.epoch()])? {
            if session.started_at >= Some(from) || self.last_spoke(&session.id)? >= Some(from) {
                in_use.push(session);
            }
        }
        let by_chat = in_use
            .into_iter()
            .into_group_map_by(|it| it.session_key.clone());
        self.spending_of(by_chat.into_values().collect())
    }

    fn spending_of(&self, groups: Vec<Vec<Session>>) -> Result<Vec<ChatSpending>> {
        let mut charged = HashMap::new();
        for (chain, sessions) in groups.iter().enumerate() {
            for session in sessions {
                let part = Charged {
                    chain,
                    model: session.model.clone(),
                    usage: session.usage,
                    goes_on: session.end_reason.as_deref() == Some(COMPRESSION),
                };
                charged.insert(session.id.clone(), part);
            }
        }
        let mut sums = vec![Some(Chain::default()); groups.len()];
        self.charge(&mut sums, charged)?;
        let spending = |(sessions, sum): (Vec<Session>, Option<Chain>)| {
            Some(ChatSpending {
                sessions: sessions.len(),
                latest: sessions.into_iter().max_by_key(|it| it.started_at)?,
                usage: sum?.usage,
            })
        };
        Ok(groups.into_iter().zip(sums).filter_map(spending).collect())
    }
}

fn session_row(started: Option<Time>, row: Option<i64>) -> SessionRow {
    SessionRow {
        started: started.unwrap_or_default(),
        row: row.unwrap_or(0),
    }
}
