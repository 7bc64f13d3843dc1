//! How long the archive keeps things, and the pruning of what is older.
//!
//! Pruning cannot be taken back, so it never goes by one reading of the clock. The clock is noted once a day, and age
//! is counted up to the earliest of the last few notes.

use std::num::NonZeroU16;

use rusqlite::params;

use crate::ledger::archive::database::{Archive, Transaction, read_mark};
use crate::model::error::Result;
use crate::model::time::{DAY, Time};

const USUAL_DAYS: u16 = 400;
/// The mark that holds the number of days kept.
const DAYS: &str = "keep-days";
/// Picks the marks that are notes of the clock. Earlier releases kept a single one, `pruned`.
const CLOCK_NOTES: &str = "name GLOB 'pruned*'";
/// A clock must be ahead on this many days before it drops anything early.
const CLOCK_NOTES_KEPT: i64 = 8;

/// What a pass says about how many days to keep.
#[derive(Clone, Copy)]
pub enum Retention {
    Unchanged,
    AtLeast(NonZeroU16),
    Exactly(NonZeroU16),
}

impl Archive {
    /// `None` before the first pass.
    pub fn days_kept(&self) -> Result<Option<i64>> {
        self.read(|db| read_mark(db, DAYS))
    }
}

impl Transaction<'_> {
    /// Stores the retention, prunes if that is due, and returns the time from which everything is kept.
    pub fn retain(&self, retention: Retention) -> Result<Time> {
        let stored = self.number(DAYS)?;
        let days = match (retention, stored) {
            (Retention::Exactly(days), _) => days.get().into(),
            (Retention::AtLeast(days), Some(stored)) => stored.max(days.get().into()),
            (Retention::AtLeast(days), None) => self.first_retention(days.get())?,
            (Retention::Unchanged, Some(stored)) => stored,
            (Retention::Unchanged, None) => self.first_retention(USUAL_DAYS)?,
        };
        self.set_number(DAYS, days)?;
        let is_new_day = self.note_clock()?;
        let horizon = self.surely_past()?.plus(-days.saturating_mul(DAY));
        if is_new_day || stored != Some(days) {
            self.prune(horizon)?;
        }
        Ok(horizon)
    }

    /// A time that has passed even if the clock has been ahead for some days.
    pub(super) fn surely_past(&self) -> Result<Time> {
        let earliest = self.clock_note("min")?;
        Ok(earliest.unwrap_or(self.now).min(self.now))
    }

    /// Earlier releases did not store the retention. If one kept more than `days`, everything stays.
    fn first_retention(&self, days: u16) -> Result<i64> {
        let Some(last_pruned) = self.clock_note("max")? else {
            return Ok(days.into());
        };
        let horizon = last_pruned.plus(-i64::from(days) * DAY).micros();
        let sql = "SELECT EXISTS (SELECT 1 FROM fires WHERE claimed < ?)";
        let kept_more = self.attempt(|db| Ok(db.query_row(sql, [horizon], |row| row.get(0))?))?;
        Ok(if kept_more { u16::MAX } else { days }.into())
    }

    /// `which` is `min` or `max`.
    fn clock_note(&self, which: &str) -> Result<Option<Time>> {
        let sql = format!("SELECT {which}(at) FROM marks WHERE {CLOCK_NOTES}");
        let at: Option<i64> = self.attempt(|db| Ok(db.query_row(&sql, [], |row| row.get(0))?))?;
        Ok(at.map(Time::from_micros))
    }

    /// Notes the clock unless that was done within a day, and says whether it did.
    fn note_clock(&self) -> Result<bool> {
        // `--now` can name any time, and must not age the archive beyond the machine's own.
        let now = self.now.min(Time::now());
        self.run(
            &format!("DELETE FROM marks WHERE {CLOCK_NOTES} AND at > ?"),
            [now.micros()],
        )?;
        let last = self.clock_note("max")?;
        if last.is_some_and(|last| now.since(last) < DAY) {
            return Ok(false);
        }
        self.set_number(&format!("pruned/{}", now.micros()), now.micros())?;
        let older = format!(
            "SELECT name FROM marks WHERE {CLOCK_NOTES} ORDER BY at DESC LIMIT -1 OFFSET ?"
        );
        self.run(
            &format!("DELETE FROM marks WHERE name IN ({older})"),
            [CLOCK_NOTES_KEPT],
        )?;
        Ok(true)
    }

    /// Drops what is older than the horizon. The version that was in force then stays.
    fn prune(&self, horizon: Time) -> Result<()> {
        let horizon = horizon.micros();
        self.run(
            "DELETE FROM fires WHERE job IN (SELECT id FROM jobs) AND claimed < ?",
            [horizon],
        )?;
        self.run("DELETE FROM undelivered WHERE created < ?", [horizon])?;
        self.run("DELETE FROM spans WHERE ended < ?", [horizon])?;
        self.run("DELETE FROM findings WHERE cleared < ?", [horizon])?;
        // A version that was stamped by a clock far behind looks old, but its id shows that it is not.
        let sql = "SELECT min(id) FROM versions WHERE max(at, coalesce(since, at)) BETWEEN ? AND ?";
        let first_young: Option<i64> = self
            .attempt(|db| Ok(db.query_row(sql, [horizon, self.now.micros()], |row| row.get(0))?))?;
        let is_superseded = "EXISTS (SELECT 1 FROM versions later \
            WHERE (later.profile, later.job, later.kind, later.key) = \
            (versions.profile, versions.job, versions.kind, versions.key) \
            AND later.id > versions.id AND later.at < ?1 AND later.id < ?2)";
        self.drop_versions(
            &format!("at < ?1 AND id < ?2 AND (body IS NULL OR {is_superseded})"),
            params![horizon, first_young.unwrap_or(i64::MAX)],
        )?;
        self.run(
            "DELETE FROM secrets WHERE version NOT IN (SELECT id FROM versions)",
            [],
        )?;
        self.attempt(|db| self.archive.erase_unused_bodies(db))
    }
}
