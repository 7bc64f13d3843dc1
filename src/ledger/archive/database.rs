//! The archive's file, its format, and the transaction in which it is written.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::Audience;
use crate::ledger::Ledger;
use crate::model::error::{Cause, Error, Result};
use crate::model::time::Time;
use crate::text::Redactor;

const VERSION: i64 = 1;
/// Times are microseconds since the epoch. A few marks hold another number in place of a time.
const SCHEMA: &str = "
CREATE TABLE marks (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE jobs (id INTEGER PRIMARY KEY, profile TEXT NOT NULL, job TEXT NOT NULL, name TEXT,
    settled INTEGER NOT NULL DEFAULT 0, UNIQUE (profile, job));
CREATE TABLE latest (profile TEXT, kind TEXT, job TEXT, key TEXT, digest TEXT NOT NULL,
    PRIMARY KEY (profile, kind, job, key)) WITHOUT ROWID;
CREATE TABLE versions (id INTEGER PRIMARY KEY, profile TEXT NOT NULL, kind TEXT NOT NULL, job TEXT NOT NULL,
    key TEXT NOT NULL, since INTEGER, at INTEGER NOT NULL, body TEXT);
CREATE INDEX versions_of ON versions (profile, job, kind, key, id);
CREATE TABLE secrets (version INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE fires (job INTEGER, claimed INTEGER, key TEXT, is_rebuilt INTEGER NOT NULL, utc_offset INTEGER NOT NULL,
    due INTEGER, finished INTEGER, status TEXT NOT NULL, verdict TEXT NOT NULL, error TEXT, delivery_error TEXT,
    model TEXT, tokens INTEGER NOT NULL, cost REAL, is_estimated INTEGER NOT NULL, unpriced INTEGER NOT NULL,
    PRIMARY KEY (job, claimed, key)) WITHOUT ROWID;
CREATE TABLE spans (profile TEXT, kind TEXT, began INTEGER, ended INTEGER NOT NULL,
    PRIMARY KEY (profile, kind, began)) WITHOUT ROWID;
CREATE TABLE findings (key TEXT NOT NULL, profile TEXT NOT NULL, message TEXT NOT NULL, opened INTEGER NOT NULL,
    cleared INTEGER);
CREATE UNIQUE INDEX open_findings ON findings (key) WHERE cleared IS NULL;
CREATE TABLE acknowledgements (key TEXT PRIMARY KEY, at INTEGER NOT NULL, until INTEGER) WITHOUT ROWID;
CREATE TABLE told (key TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
PRAGMA user_version = 1;";

/// Releases that do not know these columns pass over them, so the format is the same. A fire with no `cached_tokens`
/// was recorded by such a release, without its delegates and auxiliary calls.
const LATER_COLUMNS: &str = "
    ALTER TABLE fires ADD COLUMN cached_tokens INTEGER;
    ALTER TABLE fires ADD COLUMN by_model TEXT;
    CREATE INDEX undercounted_fires ON fires (job) WHERE cached_tokens IS NULL;";

/// Earlier releases pass over these too. The text comes last, so that a list need not read it.
const LATER_TABLES: &str = "
CREATE TABLE IF NOT EXISTS undelivered (store TEXT NOT NULL, id TEXT NOT NULL, profile TEXT NOT NULL, bot TEXT,
    state TEXT NOT NULL, is_given_up INTEGER NOT NULL, platform TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT,
    session_key TEXT, author TEXT NOT NULL, fire TEXT, attempts INTEGER NOT NULL, created INTEGER NOT NULL,
    updated INTEGER, error TEXT, content TEXT NOT NULL, PRIMARY KEY (store, id));
CREATE TABLE IF NOT EXISTS dismissed (store TEXT, id TEXT, at INTEGER NOT NULL, PRIMARY KEY (store, id)) WITHOUT ROWID;";

fn add_later_columns(db: &Connection) -> rusqlite::Result<()> {
    // A query, because the schema that the connection read before it had the lock may be out of date.
    let sql = "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'undercounted_fires')";
    if db.query_row(sql, [], |row| row.get(0))? {
        return Ok(());
    }
    db.execute_batch(LATER_COLUMNS)
}

pub(super) type Attempt<T> = std::result::Result<T, Cause>;

/// What a row of `versions` is a version of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionKind {
    Job,
    Note,
    Settings,
}

impl VersionKind {
    pub const ALL: [Self; 3] = [Self::Job, Self::Note, Self::Settings];

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Note => "note",
            Self::Settings => "settings",
        }
    }
}

/// Something that last happened at a time which the archive keeps.
#[derive(Clone, Copy)]
pub enum Milestone<'a> {
    /// One kind of thing was read whole in a profile.
    Read(&'a str, VersionKind),
    FiresRead(&'a str),
    /// Any recorder made a pass.
    Pass,
    Heartbeat(&'a Audience),
    /// The operator opened History.
    Looked,
}

impl Milestone<'_> {
    fn name(self) -> String {
        match self {
            Self::Read(profile, kind) => format!("read/{}/{profile}", kind.word()),
            Self::FiresRead(profile) => format!("read/fires/{profile}"),
            Self::Pass => "pass".into(),
            Self::Heartbeat(audience) => format!("heartbeat/{}", audience.name()),
            Self::Looked => "looked".into(),
        }
    }

    pub(super) fn read(self, db: &Connection) -> Attempt<Option<Time>> {
        Ok(read_mark(db, &self.name())?.map(Time::from_micros))
    }
}

pub(super) fn read_mark(db: &Connection, name: &str) -> Attempt<Option<i64>> {
    let mut query = db.prepare_cached("SELECT at FROM marks WHERE name = ?")?;
    Ok(query.query_row([name], |row| row.get(0)).optional()?)
}

pub struct Archive {
    pub(super) ledger: Ledger,
    /// Kept for reading, each with its file's inode. Between two requests they hold no lock.
    idle: Mutex<Vec<(u64, Connection)>>,
}

/// One transaction. Nothing of it is kept unless it is committed.
pub struct Transaction<'a> {
    pub(super) archive: &'a Archive,
    pub(super) db: Connection,
    pub now: Time,
}

impl Archive {
    pub fn beside(ledger: &Ledger) -> Self {
        Self {
            ledger: ledger.clone(),
            idle: Mutex::default(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.ledger.dir.join("archive.db")
    }

    pub(super) fn fault(&self, cause: impl Into<Cause>) -> Error {
        let message = format!("cannot use Steward's archive {}", self.path().display());
        Error::failed(message).because(cause).hint(
            "It was left as it is. Free some disk or mend its permissions. \
             If it is damaged, move it aside, and recording starts afresh.",
        )
    }

    /// Whether the error says only that another process is writing.
    pub fn was_busy(error: &Error) -> bool {
        let cause = error
            .cause
            .as_deref()
            .and_then(|cause| cause.downcast_ref::<rusqlite::Error>());
        cause.and_then(rusqlite::Error::sqlite_error_code)
            == Some(rusqlite::ErrorCode::DatabaseBusy)
    }

    fn connect(&self) -> Attempt<Connection> {
        let db = Connection::open_with_flags(
            self.path(),
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        match db.query_row("PRAGMA user_version", [], |row| row.get(0))? {
            0 => Err("it is empty, so what it recorded is lost".into()),
            VERSION => Ok(db),
            newer => Err(format!(
                "it has format {newer}, from a newer Steward, \
                 and this one reads {VERSION}; upgrade Steward"
            )
            .into()),
        }
    }

    /// An archive that does not exist holds nothing.
    pub(super) fn read<T: Default>(
        &self,
        read: impl FnOnce(&Connection) -> Attempt<T>,
    ) -> Result<T> {
        let attempt = || -> Attempt<T> {
            let inode = match self.path().metadata() {
                Err(error)
                    if matches!(
                        error.kind(),
                        std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
                    ) =>
                {
                    return Ok(T::default());
                }
                found => found?.ino(),
            };
            let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let connect = || -> Attempt<Connection> {
                let db = self.connect()?;
                // Most pages are read once.
                db.execute_batch("PRAGMA cache_size=-256")?;
                Ok(db)
            };
            let kept = idle().pop().filter(|(known, _)| *known == inode);
            let db = kept.map_or_else(connect, |(_, db)| Ok(db))?;
            let found = read(&db)?;
            idle().push((inode, db));
            Ok(found)
        };
        attempt().map_err(|error| self.fault(error))
    }

    pub fn mark(&self, mark: Milestone<'_>) -> Result<Option<Time>> {
        self.read(|db| mark.read(db))
    }

    /// Waits up to `patience` for another writer. `now` is asked only then, so that times rise across writers.
    pub fn begin(&self, patience: Duration, now: impl FnOnce() -> Time) -> Result<Transaction<'_>> {
        let open = || -> Attempt<Connection> {
            if !self.path().exists() {
                self.ledger.create(&self.path(), SCHEMA)?;
            }
            let db = self.connect()?;
            db.busy_timeout(patience)?;
            // With no spilling, the file stays readable, by this process too, until the commit.
            db.execute_batch(
                "PRAGMA journal_mode=TRUNCATE; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; \
                 PRAGMA cache_spill=OFF; BEGIN IMMEDIATE",
            )?;
            add_later_columns(&db)?;
            db.execute_batch(LATER_TABLES)?;
            self.ledger.label()?;
            Ok(db)
        };
        Ok(Transaction {
            archive: self,
            db: open().map_err(|error| self.fault(error))?,
            now: now(),
        })
    }
}

impl Transaction<'_> {
    pub(super) fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Attempt<T>) -> Result<T> {
        work(&self.db).map_err(|error| self.archive.fault(error))
    }

    pub(super) fn run(&self, sql: &str, values: impl rusqlite::Params) -> Result<usize> {
        self.attempt(|db| Ok(db.prepare_cached(sql)?.execute(values)?))
    }

    pub(super) fn encode(
        &self,
        value: &impl serde::Serialize,
        redactor: &Redactor,
    ) -> Result<String> {
        // Wrapped, so that its private file is never one that the ledger uses too.
        self.attempt(|_| self.archive.ledger.encode(&("archive", value), redactor))
    }

    pub fn mark(&self, mark: Milestone<'_>) -> Result<Option<Time>> {
        self.attempt(|db| mark.read(db))
    }

    /// Sets the mark to now, and returns what it was.
    pub fn advance(&self, mark: Milestone<'_>) -> Result<Option<Time>> {
        let earlier = self.mark(mark)?;
        self.set_number(&mark.name(), self.now.micros())?;
        Ok(earlier)
    }

    /// Sets a mark unless it is there already, and says whether it did.
    pub fn set_once(&self, mark: &str) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO marks VALUES (?, ?)";
        Ok(self.run(sql, (mark, self.now.micros()))? > 0)
    }

    pub(super) fn number(&self, mark: &str) -> Result<Option<i64>> {
        self.attempt(|db| read_mark(db, mark))
    }

    pub(super) fn set_number(&self, mark: &str, number: i64) -> Result<()> {
        self.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", (mark, number))
            .map(drop)
    }

    pub fn commit(self) -> Result<()> {
        crate::failpoint::reach("archive-written");
        self.attempt(|db| Ok(db.execute_batch("COMMIT")?))
    }
}
