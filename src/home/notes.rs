//! The job notepad, `cron/notepad.db`.

use super::sqlite::Db;
use super::{NOTEPAD, ProfileDir};
use crate::model::ids::JobId;
use crate::model::note::Note;
use crate::model::source::Source;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The file door writes this database from our own process, where SQLite would let its
/// connection inherit a reader's read-only log index. So the two take turns.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn query<T: Default>(dir: &ProfileDir, read: impl Fn(&Db) -> rusqlite::Result<T>) -> Source<T> {
    let _turn = take_turn();
    dir.db(NOTEPAD, |db| if db.table("cron_notepad")?.is_some() { read(db) } else { Ok(T::default()) })
}

pub fn of(dir: &ProfileDir, job: &str) -> Source<Vec<Note>> {
    let sql = "SELECT key, value, updated_at FROM cron_notepad WHERE job_id = ? ORDER BY key";
    query(dir, |db| {
        db.rows(sql, [job], |row| Note { key: row.str(0).into(), value: row.str(1).into(), updated_at: row.time(2) })
    })
}

pub fn counts(dir: &ProfileDir) -> Source<BTreeMap<JobId, usize>> {
    let sql = "SELECT job_id, count(*) FROM cron_notepad GROUP BY job_id";
    query(dir, |db| {
        Ok(db.rows(sql, [], |row| (JobId::from(&*row.str(0)), row.count(1) as usize))?.into_iter().collect())
    })
}
