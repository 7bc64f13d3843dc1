//! When each finding opened and cleared, and which ones the operator has acknowledged.

use crate::health::finding::Finding;
use crate::ledger::archive::database::{Archive, Transaction};
use crate::model::error::Result;
use crate::model::time::Time;
use crate::text::Redactor;
use rusqlite::params;
use std::collections::{HashMap, HashSet};

/// What the archive has about findings, by their ids.
#[derive(Default)]
pub struct FindingRecords {
    pub opened: HashMap<String, Time>,
    /// When each was acknowledged, and until when if not until it clears.
    pub acknowledged: HashMap<String, (Time, Option<Time>)>,
}

impl Archive {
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
    /// Opens the new findings, and clears those that are gone from the profiles which `was_judged` accepts.
    pub fn put_findings(
        &self,
        findings: &[Finding],
        was_judged: &dyn Fn(&str) -> bool,
        redactor: &Redactor,
    ) -> Result<()> {
        let mut open: HashMap<String, String> = self.attempt(|db| {
            let mut query =
                db.prepare_cached("SELECT key, profile FROM findings WHERE cleared IS NULL")?;
            Ok(query
                .query_map([], |row| row.try_into())?
                .collect::<rusqlite::Result<_>>()?)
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
        }
        for (id, _) in open.iter().filter(|(_, profile)| was_judged(profile)) {
            self.run(
                "UPDATE findings SET cleared = ? WHERE key = ? AND cleared IS NULL",
                params![now, id],
            )?;
            self.run(
                "DELETE FROM acknowledgements WHERE key = ? AND until IS NULL",
                [id],
            )?;
        }
        self.run(
            "DELETE FROM acknowledgements WHERE until < ?",
            [self.surely_past()?.micros()],
        )
        .map(drop)
    }

    pub fn acknowledge(&self, id: &str, until: Option<Time>) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO acknowledgements VALUES (?, ?, ?)",
            params![id, self.now.micros(), until.map(Time::micros)],
        )
        .map(drop)
    }

    pub fn unacknowledge(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM acknowledgements WHERE key = ?", [id])
            .map(drop)
    }
}
