//! Corrects the usage of fires that an earlier release recorded without their delegates and auxiliary calls.

use rusqlite::{Row, named_params};

use super::database::Transaction;
use super::fires::stored_split;
use crate::model::{ByModel, JobId, JobRef, ProfileName, Result, Time, Usage};
use crate::text::Redactor;

const OF_JOB: &str = "job = (SELECT id FROM jobs WHERE profile = :profile AND jobs.job = :job)";

impl Transaction<'_> {
    /// The jobs that have such fires.
    pub fn undercounted_jobs(&self, profile: &ProfileName) -> Result<Vec<JobId>> {
        self.attempt(|db| {
            let mut query = db.prepare_cached(
                "SELECT job FROM jobs WHERE profile = ? AND EXISTS (SELECT 1 FROM fires \
                 INDEXED BY undercounted_fires \
                 WHERE fires.job = jobs.id AND cached_tokens IS NULL)",
            )?;
            let id = |row: &Row<'_>| Ok(row.get::<_, String>("job")?.into());
            query.query_and_then([&**profile], id)?.collect()
        })
    }

    /// Replaces a fire's usage, and leaves all else that was recorded of it.
    pub fn recount(
        &self,
        job: &JobRef,
        (claimed, key): (Time, &str),
        (usage, by_model): (Usage, &ByModel),
        redactor: &Redactor,
    ) -> Result<()> {
        let sql = format!(
            "UPDATE fires SET tokens = :tokens, cached_tokens = :cached_tokens, cost = :cost, \
             is_estimated = :is_estimated, unpriced = :unpriced, by_model = :by_model \
             WHERE {OF_JOB} AND claimed = :claimed AND key = :key"
        );
        let values = named_params! {
            ":profile": &*job.profile,
            ":job": &*job.id,
            ":claimed": claimed.micros(),
            ":key": key,
            ":tokens": usage.tokens as i64,
            ":cached_tokens": usage.cached_tokens as i64,
            ":cost": usage.cost_usd,
            ":is_estimated": usage.estimated,
            ":unpriced": usage.unpriced as i64,
            ":by_model": stored_split(by_model, redactor),
        };
        self.run(&sql, values).map(drop)
    }

    /// The job's other fires have lost their sessions, so they stay as they were recorded.
    pub fn finish_recount(&self, job: &JobRef) -> Result<()> {
        let sql =
            format!("UPDATE fires SET cached_tokens = 0 WHERE {OF_JOB} AND cached_tokens IS NULL");
        let values = named_params! {":profile": &*job.profile, ":job": &*job.id};
        self.run(&sql, values).map(drop)
    }
}
