//! The fires in the archive, each with what was judged of it when it was recorded.

use std::collections::{HashMap, HashSet};

use rusqlite::{OptionalExtension, Row, Statement, named_params};

use crate::health::verdict::judge;
use crate::ledger::archive::database::{Archive, Attempt, Transaction};
use crate::ledger::archive::recall::time;
use crate::model::error::Result;
use crate::model::fire::{ArchivedFire, Fire, Run, Status};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::session::{ByModel, Usage};
use crate::model::time::Time;
use crate::model::verdict::Verdict;
use crate::text::Redactor;

const ERROR_CELLS: usize = 240;
const OF_JOB: &str =
    "FROM fires WHERE job = (SELECT id FROM jobs WHERE profile = ? AND jobs.job = ?)";

impl Archive {
    pub fn fires(&self, job: &JobRef, since: Time) -> Result<Vec<(Run, ArchivedFire)>> {
        self.read(|db| {
            let mut query = db.prepare_cached(&format!("SELECT * {OF_JOB} AND claimed >= ?"))?;
            let columns = FireColumns::of(&query)?;
            query
                .query_and_then((&*job.profile, &*job.id, since.micros()), |row| {
                    columns.run(row)
                })?
                .collect()
        })
    }

    pub fn fire_time(&self, job: &JobRef, before: Time, later: usize) -> Result<Option<Time>> {
        self.read(|db| {
            let sql = format!(
                "SELECT claimed {OF_JOB} AND claimed < ? ORDER BY claimed DESC LIMIT 1 OFFSET ?"
            );
            let values = (&*job.profile, &*job.id, before.micros(), later as i64);
            let found = db
                .prepare_cached(&sql)?
                .query_row(values, |row| time(row, "claimed"));
            Ok(found.optional()?.flatten())
        })
    }

    pub fn jobs(&self, profile: &ProfileName) -> Result<Vec<JobId>> {
        self.read(|db| {
            let mut query = db.prepare_cached("SELECT job FROM jobs WHERE profile = ?")?;
            let id = |row: &Row<'_>| Ok(row.get::<_, String>("job")?.into());
            query.query_and_then([&**profile], id)?.collect()
        })
    }
}

/// Where each column is. Looking one up by its name takes longer than reading it, so that is done once a query.
struct FireColumns {
    key: usize,
    status: usize,
    claimed: usize,
    finished: usize,
    due: usize,
    utc_offset: usize,
    error: usize,
    is_rebuilt: usize,
    verdict: usize,
    delivery_error: usize,
    model: usize,
    tokens: usize,
    cost: usize,
    is_estimated: usize,
    unpriced: usize,
    /// An archive lacks these until this release first writes to it.
    cached_tokens: Option<usize>,
    by_model: Option<usize>,
}

impl FireColumns {
    fn of(query: &Statement<'_>) -> rusqlite::Result<Self> {
        let named = |name| query.column_index(name);
        Ok(Self {
            key: named("key")?,
            status: named("status")?,
            claimed: named("claimed")?,
            finished: named("finished")?,
            due: named("due")?,
            utc_offset: named("utc_offset")?,
            error: named("error")?,
            is_rebuilt: named("is_rebuilt")?,
            verdict: named("verdict")?,
            delivery_error: named("delivery_error")?,
            model: named("model")?,
            tokens: named("tokens")?,
            cost: named("cost")?,
            is_estimated: named("is_estimated")?,
            unpriced: named("unpriced")?,
            cached_tokens: named("cached_tokens").ok(),
            by_model: named("by_model").ok(),
        })
    }

    fn run(&self, row: &Row<'_>) -> Attempt<(Run, ArchivedFire)> {
        let time = |column| {
            row.get::<_, Option<i64>>(column)
                .map(|micros| micros.map(Time::from_micros))
        };
        let status_word = row.get_ref(self.status)?.as_str()?;
        let status = Status::parse(status_word);
        let cached_tokens: Option<i64> = self.cached_tokens.map_or(Ok(None), |at| row.get(at))?;
        let by_model: Option<String> = self.by_model.map_or(Ok(None), |at| row.get(at))?;
        let archived = ArchivedFire {
            verdict: serde_json::from_value(row.get::<_, String>(self.verdict)?.into())?,
            usage: Usage {
                messages: 0,
                tokens: row.get::<_, i64>(self.tokens)? as u64,
                cached_tokens: cached_tokens.unwrap_or_default() as u64,
                cost_usd: row.get(self.cost)?,
                estimated: row.get(self.is_estimated)?,
                unpriced: row.get::<_, i64>(self.unpriced)? as u64,
            },
            model: row.get(self.model)?,
            by_model: by_model
                .and_then(|text| serde_json::from_str(&text).ok())
                .unwrap_or_default(),
            delivery_error: row.get(self.delivery_error)?,
            is_pruned: true,
        };
        let offset = row.get(self.utc_offset)?;
        let run = Run {
            id: row.get_ref(self.key)?.as_str()?.into(),
            status,
            claimed: Time::from_micros(row.get(self.claimed)?),
            finished: time(self.finished)?,
            due: time(self.due)?,
            claimed_offset: offset,
            finished_offset: offset,
            unfamiliar_status: (status == Status::Unfamiliar).then(|| status_word.into()),
            error: row.get(self.error)?,
            rebuilt: row.get(self.is_rebuilt)?,
            ..Run::default()
        };
        Ok((run, archived))
    }
}

/// A finished fire, with what the archive keeps of it beyond the fire itself.
pub struct FinishedFire {
    pub fire: Fire,
    pub due: Option<Time>,
    pub utc_offset: i32,
    /// Empty when one model did all the work.
    pub by_model: ByModel,
}

/// `None` when there is nothing to split.
pub(super) fn stored_split(by_model: &ByModel, redactor: &Redactor) -> Option<String> {
    if by_model.0.is_empty() {
        return None;
    }
    let mut value = serde_json::json!(by_model);
    redactor.mask_json(&mut value);
    Some(value.to_string())
}

impl Transaction<'_> {
    /// For each job, the time up to which its fires are recorded and will not change any more.
    pub fn settled(&self, profile: &ProfileName) -> Result<HashMap<JobId, Time>> {
        self.attempt(|db| {
            let mut query = db.prepare_cached("SELECT job, settled FROM jobs WHERE profile = ?")?;
            let settled = |row: &Row<'_>| {
                let job: String = row.get("job")?;
                Ok((job.into(), Time::from_micros(row.get("settled")?)))
            };
            query.query_and_then([&**profile], settled)?.collect()
        })
    }

    /// When each of a job's recorded fires was claimed, from a time on.
    pub fn claims(&self, job: &JobRef, since: Time) -> Result<HashSet<Time>> {
        self.attempt(|db| {
            let mut query =
                db.prepare_cached(&format!("SELECT claimed {OF_JOB} AND claimed >= ?"))?;
            let claimed = |row: &Row<'_>| Ok(Time::from_micros(row.get("claimed")?));
            query
                .query_and_then((&*job.profile, &*job.id, since.micros()), claimed)?
                .collect()
        })
    }

    /// Adds a job's fires, or brings them up to date.
    pub fn put_fires(
        &self,
        job: &JobRef,
        fires: &[FinishedFire],
        settled: Time,
        redactor: &Redactor,
    ) -> Result<()> {
        let sql = "INSERT INTO jobs (profile, job, settled) VALUES (?, ?, ?) \
            ON CONFLICT DO UPDATE SET settled = excluded.settled RETURNING id";
        let values = (&*job.profile, &*job.id, settled.micros());
        let number: i64 = self.attempt(|db| Ok(db.query_row(sql, values, |row| row.get("id"))?))?;
        let short = |text: &str| redactor.show(text).truncated(ERROR_CELLS).to_string();
        for FinishedFire {
            fire,
            due,
            utc_offset,
            by_model,
        } in fires
        {
            let judged = judge(fire);
            let archived = fire.archived.as_ref();
            let is_own_evidence =
                archived.is_none_or(|archived| archived.verdict != judged.verdict);
            let delivery_error = if judged.verdict == Verdict::NotDelivered && is_own_evidence {
                Some(short(&judged.evidence))
            } else {
                archived.and_then(|archived| archived.delivery_error.clone())
            };
            let sql = "INSERT OR REPLACE INTO fires (job, claimed, key, is_rebuilt, utc_offset, due, finished, \
                status, verdict, error, delivery_error, model, tokens, cost, is_estimated, unpriced, \
                cached_tokens, by_model) \
                VALUES (:job, :claimed, :key, :is_rebuilt, :utc_offset, :due, :finished, :status, :verdict, \
                :error, :delivery_error, :model, :tokens, :cost, :is_estimated, :unpriced, :cached_tokens, :by_model)";
            let values = named_params! {
                ":job": number,
                ":claimed": fire.claimed_at.micros(),
                ":key": &*fire.key,
                ":is_rebuilt": fire.id.is_none(),
                ":utc_offset": utc_offset,
                ":due": due.map(Time::micros),
                ":finished": fire.finished_at.map(Time::micros),
                ":status": fire.status_word(),
                ":verdict": judged.verdict.name(),
                ":error": fire.error.as_deref().map(short),
                ":delivery_error": delivery_error,
                ":model": fire.model.as_deref().map(short),
                ":tokens": fire.usage.tokens as i64,
                ":cost": fire.usage.cost_usd,
                ":is_estimated": fire.usage.estimated,
                ":unpriced": fire.usage.unpriced as i64,
                ":cached_tokens": fire.usage.cached_tokens as i64,
                ":by_model": stored_split(by_model, redactor),
            };
            self.run(sql, values)?;
        }
        Ok(())
    }
}
