//! What the `sessions` table says of chats: which sessions served one, and which one served it at a time.

use std::collections::HashSet;

use rusqlite::Result;

use super::routing::from_origin;
use super::sessions::{SessionRow, Sessions};
use crate::model::{Binding, Obligation, ProfileName, Session, SessionKey};

/// The sessions that a chat or a cron job has had. Delegates and tool runs are left out.
#[derive(Default)]
pub struct BoundSessions {
    pub of_chats: Vec<SessionRow>,
    pub of_jobs: Vec<SessionRow>,
}

impl Sessions<'_> {
    /// Only indexes are read, unless `owner` asks for one profile's sessions.
    pub fn bound_sessions(&self, owner: Option<&ProfileName>) -> Result<BoundSessions> {
        let rows_where = |condition: &str| -> Result<HashSet<i64>> {
            let sql = format!("SELECT rowid FROM sessions WHERE {condition}");
            let rows = self.db.rows(&sql, [], |row| row.first().int())?;
            Ok(rows.into_iter().flatten().collect())
        };
        let helpers = rows_where("source IN ('tool', 'subagent')")?;
        let of_chats = if self.table.has("session_key") {
            rows_where("session_key > ''")?
        } else {
            HashSet::new()
        };
        let of_jobs = rows_where("source = 'cron' OR id GLOB 'cron_*_[0-9]*_[0-9]*'")?;
        let mut bound = BoundSessions::default();
        for session in self
            .rows(owner)?
            .into_iter()
            .filter(|session| !helpers.contains(&session.row))
        {
            if of_chats.contains(&session.row) {
                bound.of_chats.push(session);
            } else if of_jobs.contains(&session.row) {
                bound.of_jobs.push(session);
            }
        }
        Ok(bound)
    }

    /// The session in a row, and the chat that it served if it served one.
    pub fn with_chat(&self, row: i64) -> Result<Option<(Session, Option<Binding>)>> {
        let sql = format!("{} WHERE rowid = ?", self.select_all);
        let Some(session) = self.db.row(&sql, [row], |row| self.session(row))? else {
            return Ok(None);
        };
        let Some(key) = &session.session_key else {
            return Ok(Some((session, None)));
        };
        let columns = [
            "origin_json",
            "chat_id",
            "chat_type",
            "thread_id",
            "user_id",
            "display_name",
        ];
        let sql = format!("{} WHERE rowid = ?", self.table.select(&columns));
        let chat = self.db.row(&sql, [row], |row| {
            let [origin, chat_id, chat_type, thread_id, user_id, name] = row.cells();
            let origin = from_origin(self.store, key, &origin.json());
            Binding {
                chat_id: chat_id.text().or(origin.chat_id),
                chat_type: chat_type.text().or(origin.chat_type),
                thread_id: thread_id.text().or(origin.thread_id),
                user_id: user_id.text().or(origin.user_id),
                name: name.text().or(origin.name),
                ..origin
            }
        })?;
        Ok(Some((session, chat)))
    }

    /// The second parts of the session keys, found by skipping through their index.
    pub fn namespaces(&self) -> Result<Vec<String>> {
        let mut found = Vec::new();
        if !self.table.has("session_key") {
            return Ok(found);
        }
        let sql = "SELECT min(session_key) FROM sessions WHERE session_key > ? AND session_key < 'agent;'";
        let mut after = "agent:".to_owned();
        while let Some(key) = self
            .db
            .row(sql, [&after], |row| row.first().text())?
            .flatten()
        {
            let namespace = key.split(':').nth(1).unwrap_or_default().to_owned();
            // `;` is the character after `:`, so this skips every key of the namespace.
            let next = if key.matches(':').count() > 1 {
                format!("agent:{namespace};")
            } else {
                key
            };
            if next <= after {
                break;
            }
            after = next;
            found.push(namespace);
        }
        Ok(found)
    }

    /// The session that served the obligation's chat when it was written.
    pub fn writer_of(
        &self,
        obligation: &Obligation,
        namespaces: &[String],
    ) -> Result<Option<Session>> {
        let Some(key) = obligation
            .session_key
            .as_deref()
            .and_then(SessionKey::parse)
        else {
            return Ok(None);
        };
        let at = obligation.created_at;
        let mut candidates = Vec::new();
        for namespace in namespaces {
            if key.profile.is_none_or(|own| own == namespace) {
                let recent = "session_key = ? AND started_at <= ? ORDER BY started_at DESC LIMIT 4";
                let full_key = format!("agent:{namespace}:{}", key.surface);
                candidates.extend(self.matching(recent, (full_key, at.plus(1).epoch()))?);
            }
        }
        // After a handoff the live session is older than an ended one, so being open counts first.
        let was_open = |session: &Session| session.ended_at.is_none_or(|ended| ended >= at);
        Ok(candidates
            .into_iter()
            .max_by_key(|session| (was_open(session), session.started_at)))
    }
}
