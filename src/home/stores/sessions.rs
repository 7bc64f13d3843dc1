//! The `sessions` table: rows, compression chains, and the sessions that cron jobs opened.

use crate::home::io::tables::{Cell, Cells, Db, Table, columns, over_limit};
use crate::model::binding::SessionKey;
use crate::model::ids::{JobId, ProfileName};
use crate::model::session::{Handoff, Session, Usage, split_cron_id};
use crate::model::time::{DAY, Time};
use rusqlite::Result;
use serde_json::Value;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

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

/// A session whose id names the job that opened it.
#[derive(Clone, Debug)]
pub struct Opened {
    pub id: Arc<str>,
    pub started: Time,
    /// It is in the root's database although another profile owns it.
    pub borrowed: bool,
}

/// As much of the session that starts a chain as says what the chain has used.
struct FirstLink {
    id: String,
    goes_on: bool,
    /// Its own.
    usage: Usage,
}

const LONGEST_CHAIN: usize = 1_000;

pub struct Sessions<'a> {
    pub db: &'a Db,
    pub table: Table<Column>,
    store: &'a ProfileName,
    /// Statements that are run many times.
    by_id: OnceCell<String>,
    priced: OnceCell<String>,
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
            db,
            table,
            store,
            by_id: OnceCell::new(),
            priced: OnceCell::new(),
        }))
    }

    fn session(&self, row: Cells<'_, '_>) -> Session {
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

    /// Fails unless every row id fits 32 bits. SQLite counts them up from 1, so only a made-up one does not.
    pub fn require_small_row_ids(&self) -> Result<()> {
        for end in ["min", "max"] {
            let sql = format!("SELECT {end}(rowid) FROM sessions");
            if let Some(row) = self.db.row(&sql, [], |row| row.first().int())?.flatten()
                && u32::try_from(row).is_err()
            {
                return Err(over_limit(format!(
                    "a session has the row id {row}, and Steward takes 0 to {}",
                    u32::MAX
                )));
            }
        }
        Ok(())
    }

    /// The row ids of the sessions that meet a condition.
    pub fn rows_where(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<i64>> {
        let sql = format!("SELECT rowid FROM sessions WHERE {condition}");
        self.db
            .rows(&sql, values, |row| row.first().int().unwrap_or(0))
    }

    pub fn get(&self, id: &str) -> Result<Option<Session>> {
        let sql = self
            .by_id
            .get_or_init(|| format!("{} WHERE id = ?", self.table.select_all()));
        self.db.row(sql, [id], |row| self.session(row))
    }

    pub fn matching(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Session>> {
        self.db.rows(
            &format!("{} WHERE {condition}", self.table.select_all()),
            values,
            |row| self.session(row),
        )
    }

    pub fn at_row(&self, row: i64) -> Result<Option<Session>> {
        Ok(self.matching("rowid = ?", [row])?.pop())
    }

    /// The children that carry a compressed session on: not branches, delegates or tool runs.
    fn continuations(&self, parent: &Session) -> Result<Vec<Session>> {
        if parent.end_reason.as_deref() != Some("compression") {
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

    pub fn last_activity(&self, session: &Session) -> Result<Option<Time>> {
        let sql = "SELECT max(timestamp) FROM messages WHERE session_id = ?";
        let spoken = if self.db.has_table("messages")? {
            self.db.row(sql, [&*session.id], |row| row.first().time())?
        } else {
            None
        };
        Ok(spoken.flatten().or(session.started_at))
    }

    /// The session and those that continue it, oldest first. Empty if there is no such session.
    pub fn chain_from(&self, id: &str) -> Result<Vec<Session>> {
        let mut chain: Vec<Session> = self.get(id)?.into_iter().collect();
        while chain.len() < LONGEST_CHAIN
            && let Some(last) = chain.last()
        {
            let mut children = self.continuations(last)?;
            children.retain(|child| chain.iter().all(|link| link.id != child.id));
            if children.len() > 1 {
                children.sort_by_cached_key(|child| {
                    let compressed = child.end_reason.as_deref() == Some("compression");
                    (
                        compressed,
                        child.ended_at.is_none(),
                        self.last_activity(child).ok().flatten(),
                        child.id.clone(),
                    )
                });
            }
            let Some(next) = children.pop() else { break };
            chain.push(next);
        }
        Ok(chain)
    }

    /// What the chains that a job opened from a time on have used.
    pub fn used_by(&self, job: &str, from: Time) -> Result<Usage> {
        // An id has the wall-clock time of some zone, which is never a day behind.
        let earliest = format!(
            "cron_{job}_{}",
            from.plus(-DAY).format(&jiff::tz::TimeZone::UTC, "%Y%m%d")
        );
        let firsts = self.first_links(
            "id > ? AND id < ? AND +started_at >= ?",
            (earliest, format!("cron_{job}_:"), from.epoch()),
        )?;
        firsts
            .iter()
            .filter(|first| split_cron_id(&first.id).is_some_and(|(own, _)| own == job))
            .map(|first| self.usage_of_chain(first))
            .sum()
    }

    fn first_links(
        &self,
        condition: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<FirstLink>> {
        let columns = [
            "id",
            "end_reason",
            "input_tokens",
            "output_tokens",
            "cost_status",
            "estimated_cost_usd",
            "actual_cost_usd",
        ];
        let select = self.priced.get_or_init(|| self.table.select(&columns));
        self.db
            .rows(&[select, " WHERE ", condition].concat(), values, |row| {
                let [id, end_reason, input, output, status, estimated, actual] = row.cells();
                FirstLink {
                    id: id.str().into_owned(),
                    goes_on: end_reason.str() == "compression",
                    usage: priced([input, output, status, estimated, actual]),
                }
            })
    }

    fn usage_of_chain(&self, first: &FirstLink) -> Result<Usage> {
        if !first.goes_on {
            return Ok(first.usage);
        }
        let chain = self.chain_from(&first.id)?;
        Ok(chain.iter().map(|session| session.usage).sum())
    }

    /// What the session in a row and those that continue it have cost, if all have a price.
    /// Where the cost of that session alone `suffices`, the others are not read.
    pub fn cost_of_chain(&self, row: i64, suffices: impl Fn(f64) -> bool) -> Result<Option<f64>> {
        let cost = |usage: Usage| usage.cost_usd.filter(|_| usage.unpriced == 0);
        let Some(first) = self.first_links("rowid = ?", [row])?.pop() else {
            return Ok(None);
        };
        match cost(first.usage) {
            Some(own) if suffices(own) => Ok(Some(own)),
            _ => self.usage_of_chain(&first).map(cost),
        }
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

    /// Visits the row and id of each session whose id starts with `prefix`, by a range of the primary key.
    pub fn with_prefix(&self, prefix: &str, mut visit: impl FnMut(i64, &str)) -> Result<()> {
        let sql = "SELECT rowid, id FROM sessions WHERE id >= ? AND id < ?";
        self.db
            .each(sql, [prefix, &format!("{prefix}{}", char::MAX)], |row| {
                let [rowid, id] = row.cells();
                visit(rowid.int().unwrap_or(0), &id.str());
            })
    }

    /// The rows of the last sessions that a job opened, newest first, from the primary key alone.
    pub fn latest_opened(&self, job: &str, most: usize) -> Result<Vec<i64>> {
        // With the limit as a parameter, SQLite would plan the query again for each job.
        let sql = format!(
            "SELECT rowid, id FROM sessions WHERE id > ?1 || '0' AND id < ?1 || ':' ORDER BY id DESC LIMIT {most}"
        );
        let mut rows = Vec::with_capacity(most);
        self.db.each(&sql, [format!("cron_{job}_")], |cells| {
            let [row, id] = cells.cells();
            if split_cron_id(&id.str()).is_some_and(|(own, _)| own == job) {
                rows.extend(row.int());
            }
        })?;
        Ok(rows)
    }

    /// Visits the row and start of every session. Its index is read instead of the wide rows.
    pub fn starts(&self, mut visit: impl FnMut(i64, Time)) -> Result<()> {
        let sql = "SELECT rowid, started_at FROM sessions";
        self.db.each(sql, [], |row| {
            let [rowid, started] = row.cells();
            visit(rowid.int().unwrap_or(0), started.time().unwrap_or_default());
        })
    }

    /// The sessions that one job, or every job, opened, oldest first, each with its owner.
    /// The owner is looked up only for the jobs that `in_doubt` picks.
    pub fn opened(
        &self,
        job: Option<&str>,
        in_doubt: &dyn Fn(&str) -> bool,
    ) -> Result<OpenedByJob> {
        let mut found = Vec::new();
        self.with_prefix(
            &job.map_or("cron_".into(), |job| format!("cron_{job}_")),
            |row, id| {
                if split_cron_id(id).is_some_and(|(own, _)| job.is_none_or(|job| job == own)) {
                    found.push((
                        row,
                        Opened {
                            id: id.into(),
                            started: Time::default(),
                            borrowed: false,
                        },
                    ));
                }
            },
        )?;
        found.sort_unstable_by_key(|(row, _)| *row);
        if job.is_none() && !found.is_empty() {
            self.starts(|row, started| {
                if let Ok(at) = found.binary_search_by_key(&row, |(row, _)| *row) {
                    found[at].1.started = started;
                }
            })?;
        }
        let details = format!(
            "{} WHERE rowid = ?",
            self.table.select(&["started_at", "profile_name"])
        );
        let mut by_job = OpenedByJob::new();
        for (row, mut session) in found {
            let id = session.id.clone();
            let mut named = None;
            let own_job = split_cron_id(&id).map_or("", |(job, _)| job);
            if job.is_some() || in_doubt(own_job) {
                let (started, name) = self
                    .db
                    .row(&details, [row], |row| {
                        let [started, profile] = row.cells();
                        (started.time(), profile.text())
                    })?
                    .unwrap_or_default();
                session.started = started.unwrap_or_default();
                named = name;
            }
            let entry = match named {
                Some(name) if self.store.is_root() => {
                    (Some(owner(self.store, Some(&name), None)), session)
                }
                _ => (None, session),
            };
            match by_job.get_mut(own_job) {
                Some(sessions) => sessions.push(entry),
                None => drop(by_job.insert(own_job.into(), vec![entry])),
            }
        }
        Ok(by_job)
    }
}

fn usage(row: Cells<'_, '_>) -> Usage {
    let columns = [
        Column::InputTokens,
        Column::OutputTokens,
        Column::CostStatus,
        Column::EstimatedCost,
        Column::ActualCost,
    ];
    Usage {
        messages: row.get(Column::MessageCount).count(),
        ..priced(columns.map(|column| row.get(column)))
    }
}

fn priced([input, output, status, estimated, actual]: [Cell<'_>; 5]) -> Usage {
    let tokens = input.count().saturating_add(output.count());
    // Hermes stores an estimate of 0.0 for a model that it has no price for.
    let has_price = !matches!(&*status.str(), "" | "unknown");
    let estimate = estimated.real().filter(|cost| *cost > 0.0 || has_price);
    let actual = actual.real();
    let cost_usd = actual.or(estimate);
    Usage {
        messages: 0,
        tokens,
        cost_usd,
        estimated: actual.is_none() && estimate.is_some(),
        unpriced: (cost_usd.is_none() && tokens > 0).into(),
    }
}

/// With each session, the profile that its row names, if it names one.
pub type OpenedByJob = HashMap<JobId, Vec<(Option<ProfileName>, Opened)>>;
