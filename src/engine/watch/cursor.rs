//! The cursor file: a SQLite database of what has been reported, so that memory stays bounded.

use std::collections::BTreeMap;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row};

use crate::home::Home;
use crate::model::{Error, Result};

/// "StWc", in SQLite's header.
const APPLICATION: i64 = 0x5374_5763;
const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE stream (home TEXT NOT NULL, scope TEXT NOT NULL, position INTEGER NOT NULL);
    CREATE TABLE stores (store TEXT PRIMARY KEY, inode INTEGER, quiet_message INTEGER, \
                      quiet_session INTEGER);
    CREATE TABLE blocks (store TEXT, block INTEGER, digests BLOB NOT NULL, PRIMARY KEY (store, \
                      block));
    CREATE TABLE sessions (store TEXT, id TEXT, owner TEXT NOT NULL, untold_start TEXT, untold_end \
                      TEXT,
        ended INTEGER NOT NULL, last_message INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (store, id)) \
                      WITHOUT ROWID;
    CREATE INDEX sessions_open ON sessions (store, last_message) WHERE NOT ended;
    CREATE INDEX sessions_untold ON sessions (store) WHERE untold_start IS NOT NULL OR untold_end \
                      IS NOT NULL;
    CREATE TABLE states (store TEXT, kind TEXT, id TEXT, state TEXT NOT NULL, PRIMARY KEY (store, \
                      kind, id)) WITHOUT ROWID;";

/// Message ids are kept in blocks of 256, about ten bytes a message.
pub const BLOCK_BITS: u32 = 8;

/// What is remembered of each message in a range, by id: its digest and its session.
pub type RowDigests = BTreeMap<i64, ([u8; 8], String)>;

pub struct Cursor {
    db: Connection,
    name: String,
    pub is_new: bool,
    /// It is a file that a later run can resume from.
    pub is_kept: bool,
    position: std::cell::Cell<i64>,
}

impl Cursor {
    /// With no file, SQLite keeps a temporary one of its own.
    pub fn open(file: Option<&Path>, home: &Home) -> Result<Self> {
        let name = file.map_or("a temporary cursor".into(), |file| {
            format!("the cursor file {}", file.display())
        });
        let refuse = |why: &dyn std::fmt::Display| {
            Error::failed(format!("cannot use {name}: {why}"))
                .hint("It was left as it is. Name another file to start afresh.")
        };
        if let Some(file) = file {
            if crate::home::io::files::resolve(file).is_ok_and(|file| file.starts_with(&home.root))
            {
                return Err(refuse(
                    &"it is inside the home, and reading adds no file there",
                ));
            }
            std::fs::File::options()
                .append(true)
                .create(true)
                .mode(crate::durable::PRIVATE)
                .open(file)
                .map_err(|error| refuse(&error))?;
        }
        let path = file.map(std::path::absolute).transpose();
        let opened = Connection::open(path.map_err(|error| refuse(&error))?.unwrap_or_default());
        let db = opened.map_err(|error| refuse(&error))?;
        // The lock is kept for as long as we run, so two watchers cannot share one cursor.
        db.execute_batch("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")
            .map_err(|error| match error.sqlite_error_code() {
                Some(rusqlite::ErrorCode::DatabaseBusy) => refuse(&"another watch is using it"),
                Some(rusqlite::ErrorCode::NotADatabase) => {
                    refuse(&"it is not a cursor file of this Steward")
                }
                _ => refuse(&error),
            })?;
        let number = |sql: &str| {
            db.query_row(sql, [], |row| row.get::<_, i64>(0))
                .map_err(|error| refuse(&error))
        };
        let is_new = number("SELECT count(*) FROM sqlite_master")? == 0;
        let root = home.root.to_string_lossy();
        let scope = home.scope.as_deref().unwrap_or_default();
        if is_new {
            let made = db.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}; {SCHEMA}"
            ));
            made.and_then(|()| db.execute("INSERT INTO stream VALUES (?, ?, 0)", [&root, scope]))
                .map_err(|error| refuse(&error))?;
        } else if number("PRAGMA application_id")? != APPLICATION {
            return Err(refuse(&"it is not a cursor file of this Steward"));
        } else if number("PRAGMA user_version")? > VERSION {
            return Err(refuse(&"it is from a newer Steward; upgrade this one"));
        }
        let stream = db.query_row("SELECT scope, position FROM stream", [], |row| {
            Ok((row.get::<_, String>(0)?, row.get(1)?))
        });
        let (made_for, position) = stream.map_err(|error| refuse(&error))?;
        if made_for != scope {
            return Err(match made_for.as_str() {
                "" => refuse(&"it follows all profiles"),
                one => refuse(&format!("it follows only the profile {one}")),
            });
        }
        Ok(Self {
            db,
            name,
            is_new,
            is_kept: file.is_some(),
            position: std::cell::Cell::new(position),
        })
    }

    fn fault(&self, error: rusqlite::Error) -> Error {
        Error::failed(format!("cannot use {}: {error}", self.name))
            .hint("Events since it was last saved will be repeated.")
    }

    pub fn run(&self, sql: &str, values: impl Params) -> Result<()> {
        self.db
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(values))
            .map(drop)
            .map_err(|error| self.fault(error))
    }

    pub fn rows<T>(&self, sql: &str, values: impl Params) -> Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        self.db
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_map(values, |row| row.try_into())?.collect())
            .map_err(|error| self.fault(error))
    }

    /// The first column of each row, without the nulls.
    pub fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let rows = self.rows::<(Option<T>,)>(sql, values)?;
        Ok(rows.into_iter().filter_map(|(cell,)| cell).collect())
    }

    /// The number of the next event.
    pub fn advance(&self) -> i64 {
        self.position.update(|position| position + 1);
        self.position.get()
    }

    pub fn save(&self) -> Result<()> {
        self.run(
            "UPDATE stream SET position = ?1 WHERE position != ?1",
            [self.position.get()],
        )?;
        self.db
            .execute_batch("COMMIT; BEGIN")
            .map_err(|error| self.fault(error))
    }

    /// Each entry is its id's low byte, its digest, and its session's length and name (length 0 repeats the last).
    pub fn seen(&self, store: &str, first: i64, last: i64) -> Result<RowDigests> {
        let sql = "SELECT block, digests FROM blocks WHERE store = ? AND block BETWEEN ? AND ?";
        let mut seen = RowDigests::new();
        for (block, bytes) in self.rows::<(i64, Vec<u8>)>(sql, (store, first, last))? {
            let mut rest = &bytes[..];
            let mut session = String::new();
            while let Some((&[low, ref digest @ .., a, b], after)) = rest.split_first_chunk::<11>()
            {
                let Some((name, after)) =
                    after.split_at_checked(u16::from_le_bytes([a, b]).saturating_sub(1).into())
                else {
                    break;
                };
                if [a, b] != [0, 0] {
                    session = String::from_utf8_lossy(name).into();
                }
                seen.insert(
                    block << BLOCK_BITS | i64::from(low),
                    (*digest, session.clone()),
                );
                rest = after;
            }
        }
        Ok(seen)
    }

    pub fn remember(&self, store: &str, first: i64, last: i64, seen: &RowDigests) -> Result<()> {
        self.run(
            "DELETE FROM blocks WHERE store = ? AND block BETWEEN ? AND ?",
            (store, first, last),
        )?;
        let entries: Vec<_> = seen.iter().collect();
        for block in entries.chunk_by(|a, b| a.0 >> BLOCK_BITS == b.0 >> BLOCK_BITS) {
            let mut bytes = Vec::new();
            let mut previous = None;
            for (id, (digest, session)) in block {
                let name = if previous.replace(session) == Some(session) {
                    None
                } else {
                    Some(&session.as_bytes()[..session.len().min(60_000)])
                };
                bytes.push(**id as u8);
                bytes.extend(digest);
                bytes.extend(name.map_or(0, |name| name.len() as u16 + 1).to_le_bytes());
                bytes.extend(name.unwrap_or_default());
            }
            self.run(
                "INSERT INTO blocks VALUES (?, ?, ?)",
                (store, block[0].0 >> BLOCK_BITS, bytes),
            )?;
        }
        Ok(())
    }
}
