//! The `sessions` table: its rows, and the chains that compression makes of them.

use super::*;
use crate::home::io::tables::Table;
use crate::model::{Handoff, ProfileName, Session, SessionKey, Usage};

columns! {
    pub enum Column in "sessions" {
        needs {
            Id = "id",
            Source = "source",
            Model = "model",
            Parent = "parent_session_id",
            StartedAt = "started_at",
            EndedAt = "ended_at",
            EndReason = "end_reason",
            MessageCount = "message_count",
            InputTokens = "input_tokens",
            OutputTokens = "output_tokens",
        }
        may_lack {
            Title = "title",
            SessionKey = "session_key" unless "origin_json",
            Cwd = "cwd",
            GitBranch = "git_branch",
            HandoffState = "handoff_state",
            HandoffPlatform = "handoff_platform",
            HandoffError = "handoff_error",
            ProfileName = "profile_name",
            ActualCost = "actual_cost_usd" unless "cost_status",
            EstimatedCost = "estimated_cost_usd" unless "cost_status",
            CostStatus = "cost_status",
            CacheReadTokens = "cache_read_tokens",
            CacheWriteTokens = "cache_write_tokens",
        }
    }
}

/// The tables that can be in a `state.db` that has no sessions: an orchestrator's, and those that Hermes makes first.
const TABLES_WITHOUT_SESSIONS: [&str; 5] = [
    "bindings",
    "delivery_obligations",
    "schema_version",
    "gateway_routing",
    "system_prompts",
];

/// The `end_reason` of a session that another carries on.
pub(super) const COMPRESSION: &str = "compression";

const LONGEST_CHAIN: usize = 1_000;

/// A session's place in its table, with its start: enough to put it in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SessionRow {
    pub started: Time,
    pub row: i64,
}

pub struct Sessions<'a> {
    pub(super) db: &'a Db,
    pub(super) table: Table<Column>,
    pub(super) store: &'a ProfileName,
    pub(super) select_all: String,
}

/// Who owns a session kept in `store`. Only the root's database holds other profiles' sessions.
pub fn owner(store: &ProfileName, profile_name: Option<&str>, key: Option<&str>) -> ProfileName {
    let by_key = key.and_then(SessionKey::parse).and_then(|key| key.profile);
    let named = profile_name
        .filter(|name| !matches!(*name, "" | "main" | "default"))
        .or(by_key);
    match named {
        Some(name) if store.is_root() => name.into(),
        _ => store.clone(),
    }
}

impl<'a> Sessions<'a> {
    pub fn open(db: &'a Db, store: &'a ProfileName) -> Result<Option<Self>> {
        let Some(table) = db.table()? else {
            if !db.has_table("bindings")? {
                db.require_table("sessions", &TABLES_WITHOUT_SESSIONS)?;
            }
            return Ok(None);
        };

        Ok(Some(Self {
            select_all: table.select_all(),
            db,
            table,
            store,
        }))
    }

    pub(super) fn session(&self, row: Cells<'_, '_>) -> Session {
        let text = |column: Column| row.get(column).text();
        let session_key = text(Column::SessionKey);
        Session {
            profile: owner(
                self.store,
                Some(&row.get(Column::ProfileName).str()),
                session_key.as_deref(),
            ),
            store: self.store.clone(),
            id: row.get(Column::Id).str().into(),
            source: text(Column::Source),
            title: text(Column::Title),
            model: text(Column::Model),
            session_key,
            parent_session_id: row.get(Column::Parent).id(),
            started_at: row.get(Column::StartedAt).time(),
            ended_at: row.get(Column::EndedAt).time(),
            end_reason: text(Column::EndReason),
            cwd: text(Column::Cwd),
            git_branch: text(Column::GitBranch),
            handoff: text(Column::HandoffState).map(|state| Handoff {
                state,
                to: text(Column::HandoffPlatform),
                error: text(Column::HandoffError),
            }),
            usage: usage(row),
        }
    }

    /// The row id of a session.
    pub fn row_of(&self, id: &str) -> Result<Option<i64>> {
        let row = self
            .db
            .row("SELECT rowid FROM sessions WHERE id = ?", [id], |row| {
                row.first().int()
            })?;
        Ok(row.flatten())
    }

    pub fn get(&self, id: &str) -> Result<Option<Session>> {
        Ok(self.matching("id = ?", [id])?.pop())
    }

    pub(super) fn matching(
        &self,
        condition: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<Session>> {
        self.db.rows(
            &format!("{} WHERE {condition}", self.select_all),
            values,
            |row| self.session(row),
        )
    }

    pub fn at_row(&self, row: i64) -> Result<Option<Session>> {
        Ok(self.matching("rowid = ?", [row])?.pop())
    }

    /// The children that carry a compressed session on: not branches, delegates or tool runs.
    fn continuations(&self, parent: &Session) -> Result<Vec<Session>> {
        if parent.end_reason.as_deref() != Some(COMPRESSION) {
            return Ok(Vec::new());
        }
        let sql = format!(
            "{} WHERE parent_session_id = ?",
            self.table.select(&["id", "source", "model_config"])
        );
        let children = self.db.rows(&sql, [&*parent.id], |row| {
            let [id, source, config] = row.cells();
            let config = if config.str().contains("_from") {
                config.json()
            } else {
                Value::Null
            };
            let is_apart = !config["_branched_from"].is_null()
                || !config["_delegate_from"].is_null()
                || source.str() == "tool";
            if is_apart { None } else { id.text() }
        })?;
        children
            .iter()
            .flatten()
            .filter_map(|id| self.get(id).transpose())
            .collect()
    }

    /// When a session's last message was written.
    pub fn last_spoke(&self, id: &str) -> Result<Option<Time>> {
        if !self.db.has_table("messages")? {
            return Ok(None);
        }
        let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?";
        Ok(self.db.row(sql, [id], |row| row.first().time())?.flatten())
    }

    /// The session and those that continue it, oldest first. Empty if there is no such session.
    pub fn chain_from(&self, id: &str) -> Result<Vec<Session>> {
        self.get(id)?
            .map_or(Ok(Vec::new()), |first| self.chain_after(first))
    }

    pub(super) fn chain_after(&self, first: Session) -> Result<Vec<Session>> {
        let mut chain = vec![first];
        while chain.len() < LONGEST_CHAIN
            && let Some(last) = chain.last()
        {
            let mut children = self.continuations(last)?;
            children.retain(|child| chain.iter().all(|link| link.id != child.id));
            if children.len() > 1 {
                children.sort_by_cached_key(|child| {
                    let compressed = child.end_reason.as_deref() == Some(COMPRESSION);
                    let spoke = self.last_spoke(&child.id).ok().flatten();
                    let active_at = spoke.or(child.started_at);
                    let is_open = child.ended_at.is_none();
                    (compressed, is_open, active_at, child.id.clone())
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
        while chain.len() < LONGEST_CHAIN
            && let Some(first) = chain.first()
        {
            let Some(parent) = first
                .parent_session_id
                .as_deref()
                .map(|id| self.get(id))
                .transpose()?
                .flatten()
            else {
                break;
            };
            let continued = self
                .continuations(&parent)?
                .iter()
                .any(|child| child.id == first.id);
            if !continued || chain.iter().any(|link| link.id == parent.id) {
                break;
            }
            chain.insert(0, parent);
        }
        Ok(chain)
    }

    /// Every session, or those of one owner. For the former an index is read instead of the wide rows.
    pub fn rows(&self, of_owner: Option<&ProfileName>) -> Result<Vec<SessionRow>> {
        let columns = ["rowid", "started_at", "profile_name", "session_key"];
        let sql = self.table.select(if of_owner.is_some() {
            &columns
        } else {
            &columns[..2]
        });
        let mut rows = Vec::new();
        self.db.each(&sql, [], |cells| {
            let [row, started, profile, key] = cells.cells();
            if of_owner.is_none_or(|wanted| {
                *wanted == owner(self.store, Some(&profile.str()), Some(&key.str()))
            }) {
                rows.push(SessionRow {
                    started: started.time().unwrap_or_default(),
                    row: row.int().unwrap_or(0),
                });
            }
        })?;
        Ok(rows)
    }

    /// The first few sessions whose id starts with the text.
    pub fn with_prefix(&self, prefix: &str) -> Result<Vec<Session>> {
        self.matching(
            "id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 10",
            [prefix],
        )
    }

    /// The newest few sessions whose id starts with the server's clock.
    pub fn newest_with_a_stamp(&self) -> Result<Vec<Session>> {
        self.matching("id >= '0' AND id < ':' ORDER BY id DESC LIMIT 5", [])
    }
}

pub(super) fn usage(row: Cells<'_, '_>) -> Usage {
    let sum =
        |one: Column, other: Column| row.get(one).count().saturating_add(row.get(other).count());
    let tokens = sum(Column::InputTokens, Column::OutputTokens);
    // Hermes stores an estimate of 0.0 for a model that it has no price for.
    let has_price = !matches!(&*row.get(Column::CostStatus).str(), "" | "unknown");
    let estimate = row
        .get(Column::EstimatedCost)
        .real()
        .filter(|cost| *cost > 0.0 || has_price);
    let actual = row.get(Column::ActualCost).real();
    let cost_usd = actual.or(estimate);
    Usage {
        messages: row.get(Column::MessageCount).count(),
        tokens,
        cached_tokens: sum(Column::CacheReadTokens, Column::CacheWriteTokens),
        cost_usd,
        estimated: actual.is_none() && estimate.is_some(),
        unpriced: (cost_usd.is_none() && tokens > 0).into(),
    }
}

/// The ids of the sessions that were written last.
pub fn newest_ids(db: &Db, count: usize) -> Result<Vec<String>> {
    ids(db, &format!("ORDER BY rowid DESC LIMIT {count}"), [])
}

/// The next ids in the order of their text.
pub fn ids_after(db: &Db, after: &str, count: usize) -> Result<Vec<String>> {
    ids(
        db,
        &format!("WHERE id > ? ORDER BY id LIMIT {count}"),
        [after],
    )
}

fn ids(db: &Db, clauses: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
    if !db.has_table("sessions")? {
        return Ok(Vec::new());
    }
    db.rows(
        &format!("SELECT id FROM sessions {clauses}"),
        values,
        |row| row.first().str().into(),
    )
}
