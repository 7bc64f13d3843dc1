//! When each finding opened and cleared, and which ones the operator has acknowledged.

use std::collections::{HashMap, HashSet};

use rusqlite::params;

use crate::health::finding::{Code, Finding};
use crate::health::sight::Sight;
use crate::ledger::archive::database::{Archive, Transaction};
use crate::model::error::Result;
use crate::model::time::Time;
use crate::text::Redactor;

/// What the archive has about findings, by their ids.
#[derive(Default)]
pub struct FindingRecords {
    pub opened: HashMap<String, Time>,
    /// By a trouble's key: when it was acknowledged, and until when if not until it clears. Earlier releases
    /// acknowledged a finding's id, which covers all of its troubles.
    pub acknowledged: HashMap<String, (Time, Option<Time>)>,
}

/// Picks the acknowledgements of the finding whose id is `?1`.
const OF_FINDING: &str = "(key = ?1 OR key GLOB ?1 || '/*')";

impl Archive {
    /// When each finding that has been recorded was last open.
    pub fn last_open(&self, now: Time) -> Result<HashMap<String, Time>> {
        self.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT key, max(coalesce(cleared, ?1)) FROM findings \
                 WHERE opened <= ?1 GROUP BY key",
            )?;
            let rows = query.query_map([now.micros()], |row| {
                Ok((row.get(0)?, Time::from_micros(row.get(1)?)))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn standing(&self) -> Result<FindingRecords> {
        self.read(|db| {
            let mut open =
                db.prepare_cached("SELECT key, opened FROM findings WHERE cleared IS NULL")?;
            let opened =
                open.query_map([], |row| Ok((row.get(0)?, Time::from_micros(row.get(1)?))))?;
            let mut silenced = db.prepare_cached("SELECT key, at, until FROM acknowledgements")?;
            let acknowledged = silenced.query_map([], |row| {
                let (id, at, until): (String, i64, Option<i64>) = row.try_into()?;
                Ok((id, (Time::from_micros(at), until.map(Time::from_micros))))
            })?;
            Ok(FindingRecords {
                opened: opened.collect::<rusqlite::Result<_>>()?,
                acknowledged: acknowledged.collect::<rusqlite::Result<_>>()?,
            })
        })
    }
}

impl Transaction<'_> {
    pub fn put_findings(
        &self,
        findings: &[Finding],
        sight: &Sight<'_>,
        redactor: &Redactor,
    ) -> Result<()> {
        for finding in findings {
            self.follow_move(finding)?;
        }
        let mut open: HashMap<String, (String, String)> = self.attempt(|db| {
            let mut query = db.prepare_cached(
                "SELECT key, profile, message FROM findings WHERE cleared IS NULL",
            )?;
            let rows = query.query_map([], |row| {
                Ok((row.get("key")?, (row.get("profile")?, row.get("message")?)))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })?;
        let now = self.now.micros();
        let mut seen = HashSet::new();
        for finding in findings.iter().filter(|finding| seen.insert(&finding.id)) {
            if open.remove(&finding.id).is_none() {
                let message = format!(
                    "{}: {}",
                    finding.code.word(),
                    redactor.mask(&finding.message)
                );
                self.run(
                    "INSERT INTO findings VALUES (?, ?, ?, ?, NULL)",
                    params![finding.id, &*finding.profile, message, now],
                )?;
            }
            if finding.acknowledged {
                self.narrow_acknowledgements(finding)?;
            }
        }
        for (id, (profile, message)) in open {
            let code = message.split(':').next().unwrap_or_default();
            if sight.would_show(&id, &profile.into(), code) {
                self.run(
                    "UPDATE findings SET cleared = ? WHERE key = ? AND cleared IS NULL",
                    params![now, id],
                )?;
                self.run(
                    &format!("DELETE FROM acknowledgements WHERE {OF_FINDING} AND until IS NULL"),
                    [id],
                )?;
            }
        }
        self.run(
            "DELETE FROM acknowledgements WHERE until < ?",
            [self.surely_past()?.micros()],
        )
        .map(drop)
    }

    /// A job that has moved keeps its findings' ages and acknowledgements.
    fn follow_move(&self, finding: &Finding) -> Result<()> {
        for former in &finding.former_ids {
            let sql = "UPDATE OR REPLACE findings SET key = ?2, profile = ?3 WHERE key = ?1 AND cleared IS NULL";
            self.run(sql, [former, &finding.id, &*finding.profile])?;
            let sql = format!(
                "UPDATE OR REPLACE acknowledgements SET key = replace(key, ?1, ?2) WHERE {OF_FINDING}"
            );
            self.run(&sql, [former, &finding.id])?;
        }
        Ok(())
    }

    /// Ties an acknowledgement of the whole finding to its present troubles, and ends that of a lost job that is back.
    fn narrow_acknowledgements(&self, finding: &Finding) -> Result<()> {
        let keys = finding.keys();
        for key in &keys {
            let sql = "INSERT OR IGNORE INTO acknowledgements SELECT ?2, at, until FROM acknowledgements WHERE key = ?1";
            self.run(sql, [&finding.id, key])?;
        }
        self.run("DELETE FROM acknowledgements WHERE key = ?", [&finding.id])?;
        if finding.code == Code::JobsLost {
            let sql = format!(
                "DELETE FROM acknowledgements WHERE {OF_FINDING} AND key NOT IN (SELECT value FROM json_each(?2))"
            );
            self.run(&sql, [&finding.id, &serde_json::json!(keys).to_string()])?;
        }
        Ok(())
    }

    pub fn acknowledge(&self, key: &str, until: Option<Time>) -> Result<()> {
        let values = params![key, self.now.micros(), until.map(Time::micros)];
        self.run(
            "INSERT OR REPLACE INTO acknowledgements VALUES (?, ?, ?)",
            values,
        )
        .map(drop)
    }

    pub fn unacknowledge(&self, id: &str) -> Result<()> {
        self.run(
            &format!("DELETE FROM acknowledgements WHERE {OF_FINDING}"),
            [id],
        )
        .map(drop)
    }
}
