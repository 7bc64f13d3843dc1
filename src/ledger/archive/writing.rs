//! Adds versions and spans of time to the archive.

use std::collections::HashMap;

use rusqlite::params;
use serde_json::Value;

use crate::ledger::archive::database::{Milestone, Transaction, VersionKind};
use crate::model::error::Result;
use crate::model::ids::{JobRef, ProfileName};
use crate::model::time::Time;
use crate::text::Redactor;

/// An agent may rewrite a note at every run.
const NOTE_VERSIONS_KEPT: i64 = 20;

/// Compares everything of one kind in a profile with its latest versions.
pub struct Versions<'a> {
    transaction: &'a Transaction<'a>,
    redactor: &'a Redactor,
    profile: &'a ProfileName,
    kind: VersionKind,
    /// When they were last read; `None` the first time.
    since: Option<Time>,
    /// The digests, by job and key, of those that have not been seen again yet.
    unseen: HashMap<(String, String), String>,
}

impl Versions<'_> {
    /// `body` is made only if the digest is new. Says whether it was.
    pub fn see(
        &mut self,
        (job, key): (&str, &str),
        digest: &str,
        body: impl FnOnce() -> Value,
    ) -> Result<bool> {
        if self.unseen.remove(&(job.into(), key.into())).as_deref() == Some(digest) {
            return Ok(false);
        }
        let body = body();
        self.add(
            job,
            key,
            Some(self.transaction.encode(&body, self.redactor)?),
        )?;
        // They must stay masked in this version after the home has replaced them.
        for secret in self.redactor.own_secrets_in(&body) {
            let sealed = self.transaction.encode(&secret.expose(), self.redactor)?;
            self.transaction.run(
                "INSERT INTO secrets SELECT max(id), ? FROM versions",
                [sealed],
            )?;
        }
        let sql = "INSERT OR REPLACE INTO latest VALUES (?, ?, ?, ?, ?)";
        self.transaction
            .run(sql, [self.profile, self.kind.word(), job, key, digest])
            .map(|_| true)
    }

    /// What has not been seen is gone.
    pub fn finish(self) -> Result<()> {
        for (job, key) in self.unseen.keys() {
            self.add(job, key, None)?;
            let sql = "DELETE FROM latest WHERE profile = ? AND kind = ? AND job = ? AND key = ?";
            self.transaction
                .run(sql, [self.profile, self.kind.word(), job, key])?;
        }
        Ok(())
    }

    fn add(&self, job: &str, key: &str, body: Option<String>) -> Result<()> {
        let profile = &**self.profile;
        let kind = self.kind.word();
        let sql = "INSERT INTO versions (profile, kind, job, key, since, at, body) VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.transaction.run(
            sql,
            params![
                profile,
                kind,
                job,
                key,
                self.since.map(Time::micros),
                self.transaction.now.micros(),
                body
            ],
        )?;
        if self.kind == VersionKind::Note {
            let own = "profile = ?1 AND job = ?2 AND kind = ?3 AND key = ?4";
            let oldest_kept = format!(
                "SELECT id FROM versions WHERE {own} ORDER BY id DESC LIMIT 1 OFFSET {NOTE_VERSIONS_KEPT} - 1"
            );
            self.transaction.drop_versions(
                &format!("{own} AND id < ({oldest_kept})"),
                params![profile, job, kind, key],
            )?;
        }
        Ok(())
    }
}

impl<'a> Transaction<'a> {
    pub fn versions(
        &'a self,
        profile: &'a ProfileName,
        kind: VersionKind,
        redactor: &'a Redactor,
    ) -> Result<Versions<'a>> {
        let unseen = self.attempt(|db| {
            let mut query = db.prepare_cached(
                "SELECT job, key, digest FROM latest WHERE profile = ? AND kind = ?",
            )?;
            let rows = query.query_map([profile, kind.word()], |row| {
                Ok(((row.get(0)?, row.get(1)?), row.get(2)?))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })?;
        Ok(Versions {
            transaction: self,
            redactor,
            profile,
            kind,
            since: self.advance(Milestone::Read(profile, kind))?,
            unseen,
        })
    }

    /// The version after a dropped one no longer has a known earlier state, so it loses its `since`.
    pub(super) fn drop_versions(
        &self,
        condition: &str,
        values: &[&dyn rusqlite::ToSql],
    ) -> Result<()> {
        let dropped: Vec<(String, String, String, String)> = self.attempt(|db| {
            let mut query = db.prepare_cached(&format!(
                "DELETE FROM versions WHERE {condition} RETURNING profile, job, kind, key"
            ))?;
            let rows = query.query_map(values, |row| row.try_into())?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })?;
        for subject in dropped {
            let first = "SELECT min(id) FROM versions WHERE profile = ? AND job = ? AND kind = ? AND key = ?";
            self.run(
                &format!("UPDATE versions SET since = NULL WHERE id = ({first})"),
                subject,
            )?;
        }
        Ok(())
    }

    pub fn name_job(&self, job: &JobRef, name: &str) -> Result<()> {
        let sql = "INSERT INTO jobs (profile, job, name) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET name = excluded.name";
        self.run(sql, [&job.profile, &*job.id, name]).map(drop)
    }

    /// Records that the scheduler has been down from its last tick until now.
    pub fn down_since(&self, profile: &ProfileName, last_tick: Time) -> Result<()> {
        self.put_span(profile, "down", last_tick, self.now)
    }

    /// Records a tick. One that follows another closely lengthens that one's span.
    pub fn up_at(&self, profile: &ProfileName, tick: Time, closely: i64) -> Result<()> {
        let sql = "UPDATE spans SET ended = max(ended, ?2) WHERE profile = ?1 AND kind = 'up' AND ended >= ?3 AND began <= ?2";
        if self.run(
            sql,
            params![&**profile, tick.micros(), tick.plus(-closely).micros()],
        )? == 0
        {
            self.put_span(profile, "up", tick, tick)?;
        }
        Ok(())
    }

    /// Records a time of which Hermes may have pruned fires before they were recorded.
    pub fn gap(&self, profile: &ProfileName, from: Time, until: Time) -> Result<()> {
        self.put_span(profile, "gap", from, until)
    }

    fn put_span(&self, profile: &ProfileName, kind: &str, from: Time, until: Time) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO spans VALUES (?, ?, ?, ?)",
            params![&**profile, kind, from.micros(), until.micros()],
        )
        .map(drop)
    }
}
