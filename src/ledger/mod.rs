//! Steward's own state for one home: base, intents, journal, staged rows and Trash.
//!
//! It lives outside the home and is private to the user. Reading it creates nothing.

pub mod archive;
mod captures;
pub mod drafts;
mod folders;
pub mod journal;
mod lock;
mod sealing;
mod secrets;
mod writer;

use crate::durable;
use crate::model::digest::sha256;
use crate::model::error::{Cause, Context, Error, Result};
use crate::model::ids::{JobRef, ProfileName};
use crate::plan::Intent;
use crate::plan::base::{Base, BaseEdit};
use crate::plan::change::{Change, Trashed};
use crate::text::Redactor;
use journal::{Applied, Journalled};
pub use lock::{Lock, hostname, whoami};
use rusqlite::{Connection, OpenFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
pub use writer::{Commit, Writer};

const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE base (profile TEXT NOT NULL, slot TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY \
                      (profile, slot));
    CREATE TABLE intents (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
    CREATE TABLE staged (id TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE trash (capture TEXT PRIMARY KEY, profile TEXT NOT NULL, job TEXT NOT NULL);
    CREATE TABLE applies (id INTEGER PRIMARY KEY AUTOINCREMENT, generation INTEGER UNIQUE, body \
                      TEXT NOT NULL);
    CREATE TABLE journal (apply INTEGER NOT NULL REFERENCES applies (id), body TEXT NOT NULL);
    CREATE INDEX journal_by_apply ON journal (apply);
    PRAGMA user_version = 1;";

#[derive(Clone, Debug)]
pub struct Ledger {
    dir: PathBuf,
    home: PathBuf,
}

/// What planning needs from the ledger.
#[derive(Default)]
pub struct State {
    pub base: Base,
    pub intents: Vec<Intent>,
    pub staged: Vec<Change>,
    /// Newest first.
    pub trash: Vec<Trashed>,
    /// Why each Trash entry that is missing from `trash` cannot be read.
    pub damaged_trash: Vec<String>,
}

impl Ledger {
    /// `home` is canonical.
    pub fn new(state_dir: &Path, home: &Path) -> Self {
        Self {
            dir: state_dir
                .join("homes")
                .join(&sha256(home.as_os_str().as_bytes())[..16]),
            home: home.into(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join("ledger.db")
    }

    fn fault(&self, cause: impl Into<Cause>) -> Error {
        Error::failed(format!(
            "cannot use Steward's ledger {}",
            self.path().display()
        ))
        .because(cause)
        .hint(
            "Free some disk or mend its permissions. If it is damaged, move it aside (its \
             captures folder keeps deleted jobs) and adopt your jobs again.",
        )
    }

    fn connect(&self) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(self.path(), flags).map_err(|error| self.fault(error))?;
        let version: i64 = connection
            .query_row("PRAGMA user_version", [], |row| row.get(0))
            .map_err(|error| self.fault(error))?;
        if version > VERSION {
            let message = format!(
                "the ledger {} has format {version}, from a newer Steward; this one reads \
                 {VERSION}",
                self.path().display()
            );
            return Err(
                Error::failed(message).hint("Upgrade Steward. The ledger was left as it is.")
            );
        }
        // `create` never leaves a ledger without tables, so this one has been damaged.
        if version == 0 {
            return Err(self.fault("it is empty, so what it recorded is lost"));
        }
        Ok(connection)
    }

    fn reading<T: Default>(&self, read: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T> {
        if self.path().metadata().is_err_and(|error| {
            matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
            )
        }) {
            return Ok(T::default());
        }
        let connection = self.connect()?;
        connection
            .execute_batch("BEGIN")
            .map_err(|error| self.fault(error))?;
        read(&connection).map_err(|error| self.fault(error))
    }

    /// A body that must hold a secret, such as a note's earlier value, goes to a private file.
    fn encode(&self, value: &impl Serialize, redactor: &Redactor) -> Result<String, Cause> {
        let value = serde_json::to_value(value)?;
        let json = value.to_string();
        if !redactor.finds_in(&value) {
            return Ok(json);
        }
        let name = sha256(&json);
        let path = self.sealed_path(&name);
        path.parent().map(durable::private_dir).transpose()?;
        durable::replace(&path, json.as_bytes(), durable::PRIVATE)?;
        Ok(format!("@{name}"))
    }

    /// A new database gets its name only once it has its tables.
    fn create(&self, path: &Path, schema: &str) -> Result<(), Cause> {
        durable::private_dir(&self.dir)?;
        let draft = tempfile::Builder::new()
            .prefix(".ledger-")
            .tempfile_in(&self.dir)?;
        Connection::open(draft.path())?
            .execute_batch(&format!("PRAGMA journal_mode=OFF; BEGIN; {schema} COMMIT"))?;
        draft.as_file().sync_all()?;
        // Another Steward may have made it meanwhile, and that one stays.
        if let Err(failure) = draft.persist_noclobber(path)
            && !path.is_file()
        {
            return Err(failure.error.into());
        }
        Ok(durable::sync_dir(&self.dir)?)
    }

    /// A stored body is JSON, or `@` and the name of the private file that holds it.
    fn decode<T: DeserializeOwned>(&self, body: &str) -> Result<T, Cause> {
        Ok(match body.strip_prefix('@') {
            Some(name) => serde_json::from_slice(
                &std::fs::read(self.sealed_path(name)).cannot("read", &self.sealed_path(name))?,
            )?,
            None => serde_json::from_str(body)?,
        })
    }

    pub fn state(&self) -> Result<State> {
        self.reading(|db| {
            let mut state = State::default();
            for (profile, body) in pairs::<String>(db, "SELECT profile, body FROM base")? {
                state
                    .base
                    .put(&profile.as_str().into(), self.decode::<BaseEdit>(&body)?);
            }
            for (id, body) in pairs(db, "SELECT id, body FROM intents ORDER BY id")? {
                state.intents.push(Intent {
                    id,
                    ..self.decode(&body)?
                });
            }
            for (_, body) in pairs::<String>(db, "SELECT id, body FROM staged ORDER BY rowid")? {
                state.staged.push(self.decode(&body)?);
            }
            for (_, capture) in
                pairs::<i64>(db, "SELECT rowid, capture FROM trash ORDER BY rowid DESC")?
            {
                match self.trashed(&capture) {
                    Ok(trashed) => state.trash.push(trashed),
                    Err(error) => state.damaged_trash.push(error.message),
                }
            }
            Ok(state)
        })
    }

    /// The jobs in Trash, without opening their captures.
    pub fn trashed_jobs(&self) -> Result<Vec<JobRef>> {
        let reference = |(profile, job): (String, String)| JobRef {
            profile: ProfileName::from(&*profile),
            id: job.as_str().into(),
        };
        self.reading(|db| {
            Ok(pairs(db, "SELECT profile, job FROM trash")?
                .into_iter()
                .map(reference)
                .collect())
        })
    }

    /// The latest applies, newest first.
    pub fn history(&self, limit: usize) -> Result<Vec<Applied>> {
        self.reading(|db| {
            let mut statement =
                db.prepare("SELECT id, generation, body FROM applies ORDER BY id DESC")?;
            let applies = statement.query_map([], |row| {
                Ok((row.get::<_, i64>(0)?, row.get(1)?, row.get::<_, String>(2)?))
            })?;
            let applied = |apply: rusqlite::Result<_>| {
                let (id, generation, body): (i64, _, String) = apply?;
                let rows = pairs::<i64>(
                    db,
                    &format!("SELECT apply, body FROM journal WHERE apply = {id} ORDER BY rowid"),
                )?;
                let rows = rows
                    .iter()
                    .map(|(_, body)| self.decode::<Journalled>(body))
                    .collect::<Result<_, _>>()?;
                Ok(Applied {
                    generation,
                    rows,
                    ..self.decode(&body)?
                })
            };
            applies.take(limit).map(applied).collect()
        })
    }
}

fn pairs<K: rusqlite::types::FromSql>(
    db: &Connection,
    sql: &str,
) -> rusqlite::Result<Vec<(K, String)>> {
    db.prepare(sql)?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}

#[cfg(test)]
mod tests;
