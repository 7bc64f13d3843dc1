//! The job notepad, `cron/notepad.db`.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::*;
use crate::home::io::tables::Table;
use crate::home::{Database, NOTEPAD};
use crate::model::{JobId, Note};

/// The file door writes this database from our own process, where SQLite would let its
/// connection inherit a reader's read-only log index. So the two take turns.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

columns! {
    enum Column in "cron_notepad" {
        needs { JobId = "job_id", Key = "key", Value = "value", UpdatedAt = "updated_at" }
        may_lack {}
    }
}

fn query<T: Default>(
    dir: &ProfileDir,
    read: impl Fn(&Db, Table<Column>) -> rusqlite::Result<T>,
) -> Source<T> {
    let _turn = take_turn();
    dir.db(Database::Notepad, |db| {
        db.require_table("cron_notepad", &[])?;
        db.table()?
            .map_or_else(|| Ok(T::default()), |table| read(db, table))
    })
}

pub fn of(dir: &ProfileDir, job: &str) -> Source<Vec<Note>> {
    query(dir, |db, table| {
        let sql = format!("{} WHERE job_id = ? ORDER BY key", table.select_all());
        db.rows(&sql, [job], |row| Note {
            key: row.get(Column::Key).str().into(),
            value: row.get(Column::Value).str().into(),
            updated_at: row.get(Column::UpdatedAt).time(),
        })
    })
}

#[derive(Clone, Copy)]
pub struct NotepadSize {
    pub entries: usize,
    /// Of all keys and values, and of the largest value.
    pub bytes: usize,
    pub largest_value: usize,
}

/// How much each job's notepad holds.
#[derive(Default)]
pub struct NoteCounts {
    pub by_job: BTreeMap<JobId, NotepadSize>,
}

impl CachedStore for NoteCounts {
    const FILES: &'static [&'static str] = &[NOTEPAD, "cron/notepad.db-wal"];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        query(dir, |db, _| {
            let sql = "SELECT job_id, count(*), sum(octet_length(key) + octet_length(value)), \
                max(octet_length(value)) FROM cron_notepad GROUP BY job_id";
            let counts = db.rows(sql, [], |row| {
                let [job, entries, bytes, largest_value] = row.cells();
                let size = NotepadSize {
                    entries: entries.count() as usize,
                    bytes: bytes.count() as usize,
                    largest_value: largest_value.count() as usize,
                };
                (JobId::from(&*job.str()), size)
            })?;
            Ok(Self {
                by_job: counts.into_iter().collect(),
            })
        })
    }
}

/// Every entry of every job: the job, the key and the value.
pub fn all(dir: &ProfileDir) -> Source<Vec<[String; 3]>> {
    query(dir, |db, table| {
        db.rows(&table.select(&["job_id", "key", "value"]), [], |row| {
            row.cells().map(|cell| cell.str().into())
        })
    })
}
