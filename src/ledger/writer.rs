//! Changes to the ledger. Each is one durable transaction.

use crate::ledger::journal::{Applied, Journalled};
use crate::ledger::{Ledger, SCHEMA};
use crate::model::digest::sha256;
use crate::model::error::{Cause, Result};
use crate::model::ids::RowId;
use crate::plan::Intent;
use crate::plan::base::BaseEdit;
use crate::plan::change::{Change, Trashed};
use crate::plan::row::Outcome;
use crate::plan::row::RowOutcome;
use crate::text::Redactor;
use rusqlite::{Connection, Transaction, TransactionBehavior};
use serde::Serialize;

type Attempt<T> = Result<T, Cause>;

pub struct Writer<'a> {
    ledger: &'a Ledger,
    redactor: &'a Redactor,
    connection: Connection,
    /// This apply's row, once it has one.
    apply: Option<i64>,
}

/// All that follows from one row's outcome.
pub struct Commit {
    pub entry: Journalled,
    pub base: Vec<BaseEdit>,
    pub close_intents: Vec<i64>,
    /// The id of a staged change that is now done.
    pub unstage: Option<RowId>,
    /// A capture that is no longer wanted in Trash.
    pub untrash: Option<String>,
}

impl Ledger {
    pub fn writer<'a>(&'a self, redactor: &'a Redactor) -> Result<Writer<'a>> {
        if !self.path().exists() {
            self.create(&self.path(), SCHEMA)
                .map_err(|error| self.fault(error))?;
        }
        let connection = self.connect()?;
        self.label()?;
        // A rollback journal leaves no side files that a reader would have to create.
        connection
            .execute_batch(
                "PRAGMA journal_mode=TRUNCATE; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            )
            .map_err(|error| self.fault(error))?;
        Ok(Writer {
            ledger: self,
            redactor,
            connection,
            apply: None,
        })
    }
}

impl Writer<'_> {
    pub(super) fn transact<T>(&self, change: impl FnOnce(&Connection) -> Attempt<T>) -> Result<T> {
        let attempt = || -> Attempt<T> {
            let transaction =
                Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let value = change(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        attempt().map_err(|error| self.ledger.fault(error))
    }

    fn encode(&self, value: &impl Serialize) -> Attempt<String> {
        self.ledger.encode(value, self.redactor)
    }

    pub fn restage(&self, remove: &[RowId], add: &[Change]) -> Result<()> {
        self.transact(|db| {
            for id in remove {
                db.execute("DELETE FROM staged WHERE id = ?", [sha256(id.as_bytes())])?;
            }
            for change in add {
                db.execute(
                    "INSERT OR REPLACE INTO staged VALUES (?, ?)",
                    [sha256(change.id().as_bytes()), self.encode(change)?],
                )?;
            }
            Ok(())
        })
    }

    /// Records the intent, and the Trash entry of a delete, before anything is written.
    pub fn intend(&self, intent: &Intent, trashed: Option<&Trashed>) -> Result<i64> {
        self.transact(|db| {
            if let Some(trashed) = trashed {
                db.execute(
                    "INSERT INTO trash VALUES (?, ?, ?)",
                    [&*trashed.capture, &trashed.job.profile, &trashed.job.id],
                )?;
            }
            db.execute(
                "INSERT INTO intents (body) VALUES (?)",
                [self.encode(intent)?],
            )?;
            Ok(db.last_insert_rowid())
        })
    }

    /// Records the outcomes of some rows of an apply, all or none.
    pub fn commit(&mut self, header: &Applied, commits: &[&Commit]) -> Result<()> {
        let apply = self.transact(|db| {
            let apply = self.apply_row(db, header)?;
            for commit in commits {
                self.record(db, apply, commit)?;
            }
            if commits
                .iter()
                .any(|commit| commit.entry.outcome.has_landed())
            {
                let number = "UPDATE applies
                    SET generation = (SELECT coalesce(max(generation), 0) + 1 FROM applies)
                    WHERE id = ? AND generation IS NULL";
                db.execute(number, [apply])?;
            }
            Ok(apply)
        })?;
        self.apply = Some(apply);
        for capture in commits.iter().filter_map(|commit| commit.untrash.as_ref()) {
            self.ledger.erase(capture)?;
        }
        Ok(())
    }

    /// Records a trial, or replaces what this writer recorded of it before. It changes nothing, so it gets no generation.
    pub fn keep_trial(&mut self, header: &Applied, entry: &Journalled) -> Result<()> {
        let apply = self.transact(|db| {
            let apply = self.apply_row(db, header)?;
            db.execute("DELETE FROM journal WHERE apply = ?", [apply])?;
            db.execute(
                "INSERT INTO journal VALUES (?, ?)",
                (apply, self.encode(entry)?),
            )?;
            Ok(apply)
        })?;
        self.apply = Some(apply);
        Ok(())
    }

    fn apply_row(&self, db: &Connection, header: &Applied) -> Attempt<i64> {
        if let Some(apply) = self.apply {
            return Ok(apply);
        }
        db.execute(
            "INSERT INTO applies (body) VALUES (?)",
            [self.encode(header)?],
        )?;
        Ok(db.last_insert_rowid())
    }

    /// Gives each pending row of the journal the outcome that `ended` finds for it.
    pub fn settle(&self, ended: &dyn Fn(&Journalled) -> Option<RowOutcome>) -> Result<()> {
        // A row that holds a secret lies in a file of its own, which the query cannot look into.
        let sql = r#"SELECT rowid, body FROM journal WHERE body LIKE '%"outcome":"pending"%' OR body LIKE '@%'"#;
        self.transact(|db| {
            for (id, body) in super::pairs::<i64>(db, sql)? {
                // A damaged row is History's to report, and must not stop an apply.
                let Ok(mut row) = self.ledger.decode::<Journalled>(&body) else {
                    continue;
                };
                if row.outcome == Outcome::Pending
                    && let Some(result) = ended(&row)
                {
                    row.outcome = result.outcome;
                    row.reason = result.reason;
                    db.execute(
                        "UPDATE journal SET body = ? WHERE rowid = ?",
                        (self.encode(&row)?, id),
                    )?;
                }
            }
            Ok(())
        })
    }

    fn record(&self, db: &Connection, apply: i64, commit: &Commit) -> Attempt<()> {
        db.execute(
            "INSERT INTO journal VALUES (?, ?)",
            (apply, self.encode(&commit.entry)?),
        )?;
        let profile = &*commit.entry.profile;
        for edit in &commit.base {
            let slot = serde_json::to_string(&edit.slot)?;
            match edit.entry {
                Some(_) => db.execute(
                    "INSERT OR REPLACE INTO base VALUES (?, ?, ?)",
                    [profile, &slot, &self.encode(edit)?],
                )?,
                None => db.execute(
                    "DELETE FROM base WHERE profile = ? AND slot = ?",
                    [profile, &slot],
                )?,
            };
        }
        for id in &commit.close_intents {
            db.execute("DELETE FROM intents WHERE id = ?", [id])?;
        }
        db.execute(
            "DELETE FROM staged WHERE id = ?",
            [commit.unstage.as_deref().map(sha256)],
        )?;
        db.execute("DELETE FROM trash WHERE capture = ?", [&commit.untrash])?;
        Ok(())
    }
}
