//! Opens a database beside its writer without leaving a trace.
//!
//! An ordinary read-only open of a WAL database creates `-wal` and `-shm` files, which can lock
//! Hermes out. So the way in depends on which side files exist, and the ways that take no lock
//! are checked afterwards and tried again.

use super::files::{self, Sign};
use crate::model::time::{Stamp, Time};
use jiff::tz::TimeZone;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Params, Result, Row};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const ATTEMPTS: u32 = 6;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_VALUE_BYTES: i32 = 128 << 20;
/// For the tables that are read whole. Hermes prunes them to a thousand rows or so.
pub const MAX_ROWS: usize = 500_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Rollback,
    SharedLog,
    OrphanLog,
    Idle,
}

pub struct Db {
    connection: Connection,
    tables: std::cell::RefCell<Vec<Table>>,
}

/// `Ok(None)` when there is no such file.
pub fn read<T>(path: &Path, query: impl Fn(&Db) -> Result<T>) -> std::result::Result<Option<T>, String> {
    let path = if path.is_symlink() { path.canonicalize().unwrap_or_else(|_| path.into()) } else { path.into() };
    let (log, index) = (side_file(&path, "-wal"), side_file(&path, "-shm"));
    for attempt in 1..=ATTEMPTS {
        let file = match files::open(&path) {
            Err(error) if files::is_missing(&error) => return Ok(None),
            other => other.map_err(|error| error.to_string())?,
        };
        hold_side_files(&file);
        let before = (Sign::of(&path), Sign::of(&log));
        let mut version = [0];
        let way = match before.1 {
            Some(_) if index.exists() => Way::SharedLog,
            Some(log) if log.length > 0 => Way::OrphanLog,
            None if file.read_exact_at(&mut version, 18).is_ok() && version == [1] => Way::Rollback,
            _ => Way::Idle,
        };
        // An idle database is left free at first, so that a passing writer can tidy up after itself.
        let held = (way != Way::Rollback && (way != Way::Idle || attempt > 2)).then_some(file);
        let reusable = before.0.filter(|sign| way == Way::Idle && path.ends_with(super::STATE) && sign.has_settled());
        let db = idle::take(&path, reusable).map_or_else(|| Db::open(&path, way), Ok);
        let result = db.and_then(|db| query(&db).inspect(|_| idle::keep(&path, reusable, db)));
        let steady = match way {
            Way::SharedLog => true,
            Way::OrphanLog => before == (Sign::of(&path), Sign::of(&log)),
            Way::Rollback if attempt > 2 => true,
            Way::Rollback | Way::Idle => before.0 == Sign::of(&path),
        };
        drop(held);
        match result {
            Ok(value) if steady => return Ok(Some(value)),
            // A writer that is starting up makes the first reads of its log fail.
            Err(error) if steady && (way != Way::SharedLog || attempt == ATTEMPTS || is_busy(&error)) => {
                return Err(explain(&error));
            }
            _ => std::thread::sleep(Duration::from_millis(1 << attempt)),
        }
    }
    Err("it kept changing while it was read; try again".into())
}

/// Connections to idle databases, kept because parsing the schema costs more than most requests.
/// They hold no lock, and one is reused only while its file is unchanged.
mod idle {
    use super::{Db, Path, PathBuf, Sign};
    use std::sync::{Mutex, PoisonError};

    const MOST: usize = 40;
    static KEPT: Mutex<Vec<(PathBuf, Sign, Db)>> = Mutex::new(Vec::new());

    pub fn take(path: &Path, sign: Option<Sign>) -> Option<Db> {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let at = kept.iter().position(|(own, ..)| own.as_os_str() == path.as_os_str())?;
        let (_, then, db) = kept.swap_remove(at);
        (Some(then) == sign).then_some(db)
    }

    pub fn keep(path: &Path, sign: Option<Sign>, db: Db) {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sign) = sign.filter(|_| kept.len() < MOST) {
            kept.push((path.into(), sign, db));
        }
    }
}

fn side_file(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Takes the shared lock that every SQLite reader takes, before looking for side files. A closing
/// writer then cannot remove them under us, which would make SQLite create an empty log.
#[cfg(target_os = "linux")]
fn hold_side_files(file: &File) {
    use nix::libc;
    let shared_range = libc::flock {
        l_type: libc::F_RDLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0x4000_0002,
        l_len: 510,
        l_pid: 0,
    };
    for _ in 0..50 {
        match nix::fcntl::fcntl(file, nix::fcntl::FcntlArg::F_OFD_SETLK(&shared_range)) {
            Err(nix::Error::EAGAIN | nix::Error::EACCES) => std::thread::sleep(Duration::from_millis(5)),
            _ => return,
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn hold_side_files(_file: &File) {}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
}

fn explain(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(rusqlite::ErrorCode::NotADatabase) => "it is not a SQLite database any more".into(),
        Some(rusqlite::ErrorCode::DatabaseCorrupt) => "the database is damaged or cut short".into(),
        Some(rusqlite::ErrorCode::DatabaseBusy) => "another process keeps the database locked".into(),
        _ => error.to_string(),
    }
}

impl Db {
    fn open(path: &Path, way: Way) -> Result<Self> {
        let escape = |byte: &u8| {
            if byte.is_ascii_alphanumeric() || *byte == b'/' {
                char::from(*byte).into()
            } else {
                format!("%{byte:02x}")
            }
        };
        let escaped: String = path.as_os_str().as_bytes().iter().map(escape).collect();
        let options = match way {
            Way::Rollback => "",
            Way::SharedLog => "&readonly_shm=1",
            Way::OrphanLog => "&vfs=unix-none",
            Way::Idle => "&immutable=1",
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(format!("file:{escaped}?mode=ro{options}"), flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if way == Way::OrphanLog {
            connection.execute_batch("PRAGMA locking_mode=exclusive")?;
        }
        #[cfg(test)]
        let connection = work::counted(connection)?;
        // One snapshot for the whole request, and a small cache because most pages are read once.
        connection.execute_batch("PRAGMA cache_size=-96; BEGIN")?;
        Ok(Self { connection, tables: Default::default() })
    }

    /// The columns of a table, or `None` when this release has no such table.
    pub fn table(&self, name: &'static str) -> Result<Option<Table>> {
        if let Some(known) = self.tables.borrow().iter().find(|table| table.name == name) {
            return Ok(Some(known.clone()));
        }
        let columns = self.rows(&format!("PRAGMA table_info({name})"), [], |row| row.text(1).unwrap_or_default())?;
        let table = (!columns.is_empty()).then(|| Table { name, columns: columns.into() });
        self.tables.borrow_mut().extend(table.clone());
        Ok(table)
    }

    pub fn each(&self, sql: &str, values: impl Params, mut visit: impl FnMut(Cells<'_, '_>)) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            visit(Cells(row));
        }
        Ok(())
    }

    pub fn rows<T>(&self, sql: &str, values: impl Params, mut read: impl FnMut(Cells<'_, '_>) -> T) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.each(sql, values, |row| found.push(read(row)))?;
        Ok(found)
    }

    pub fn row<T>(&self, sql: &str, values: impl Params, read: impl FnMut(Cells<'_, '_>) -> T) -> Result<Option<T>> {
        self.rows(sql, values, read).map(|mut rows| rows.pop())
    }

    /// Like [`Db::table`], for a table that will be read whole.
    pub fn small_table(&self, name: &'static str) -> Result<Option<Table>> {
        let Some(table) = self.table(name)? else { return Ok(None) };
        // Counting reads a whole index, and the span of the row ids usually settles it.
        let span = format!("SELECT (SELECT max(rowid) FROM {name}) - (SELECT min(rowid) FROM {name})");
        if self.row(&span, [], |row| row.count(0) < MAX_ROWS as u64) == Ok(Some(true)) {
            return Ok(Some(table));
        }
        let count = self.row(&format!("SELECT count(*) FROM {name}"), [], |row| row.count(0))?.unwrap_or(0);
        if count > MAX_ROWS as u64 {
            let message = format!("its table {name} has {count} rows, and Steward's limit is {MAX_ROWS}");
            return Err(rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_TOOBIG),
                Some(message),
            ));
        }
        Ok(Some(table))
    }
}

#[derive(Clone)]
pub struct Table {
    name: &'static str,
    columns: std::sync::Arc<[String]>,
}

impl Table {
    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    /// `SELECT` of the named columns, with null for those that this release lacks.
    pub fn select(&self, columns: &str) -> String {
        let wanted = columns
            .split_whitespace()
            .map(|column| if column == "rowid" || self.has(column) { column } else { "NULL" });
        format!("SELECT {} FROM {}", wanted.collect::<Vec<_>>().join(", "), self.name)
    }
}

/// A row whose cells may hold any type, whatever the schema says.
#[derive(Clone, Copy)]
pub struct Cells<'a, 'b>(&'a Row<'b>);

impl<'a> Cells<'a, '_> {
    pub fn raw(self, at: usize) -> ValueRef<'a> {
        self.0.get_ref(at).unwrap_or(ValueRef::Null)
    }

    /// Empty for null.
    pub fn str(self, at: usize) -> std::borrow::Cow<'a, str> {
        match self.raw(at) {
            ValueRef::Null => "".into(),
            ValueRef::Integer(number) => number.to_string().into(),
            ValueRef::Real(number) => number.to_string().into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
            }
        }
    }

    /// `None` for null and for the empty string.
    pub fn text(self, at: usize) -> Option<String> {
        Some(self.str(at)).filter(|text| !text.is_empty()).map(Into::into)
    }

    pub fn real(self, at: usize) -> Option<f64> {
        match self.raw(at) {
            ValueRef::Null => None,
            ValueRef::Integer(number) => Some(number as f64),
            ValueRef::Real(number) => Some(number),
            _ => self.str(at).trim().parse().ok(),
        }
        .filter(|number| number.is_finite())
    }

    pub fn int(self, at: usize) -> Option<i64> {
        self.raw(at).as_i64().ok().or_else(|| self.real(at).map(|number| number as i64))
    }

    pub fn count(self, at: usize) -> u64 {
        self.int(at).and_then(|number| number.try_into().ok()).unwrap_or(0)
    }

    /// Epoch seconds or an ISO stamp, which is the host's time if it has no offset.
    pub fn time(self, at: usize) -> Option<Time> {
        self.real(at).map(Time::from_epoch).or_else(|| Stamp::parse(&self.str(at)).map(|stamp| stamp.at(host_zone())))
    }

    pub fn json(self, at: usize) -> serde_json::Value {
        crate::syntax::json::value_or_null(Some(&*self.str(at)).filter(|text| !text.is_empty()))
    }
}

pub fn host_zone() -> &'static TimeZone {
    // Snapshots must not depend on the machine. The tests of the binary set `TZ` instead.
    static ZONE: std::sync::LazyLock<TimeZone> =
        std::sync::LazyLock::new(|| TimeZone::try_system().ok().filter(|_| !cfg!(test)).unwrap_or(TimeZone::UTC));
    &ZONE
}

/// Counts the steps that SQLite takes on this thread, so that tests can bound work without timing it.
#[cfg(test)]
pub mod work {
    use std::cell::Cell;

    const STEPS_PER_TICK: i32 = 10;
    thread_local!(static TICKS: Cell<u64> = const { Cell::new(0) });

    pub(super) fn counted(mut connection: rusqlite::Connection) -> rusqlite::Result<rusqlite::Connection> {
        let tick = || {
            TICKS.set(TICKS.get() + 1);
            false
        };
        connection.progress_handler(STEPS_PER_TICK, Some(tick)).map(|()| connection)
    }

    pub fn steps(work: impl FnOnce()) -> u64 {
        TICKS.set(0);
        work();
        TICKS.get() * STEPS_PER_TICK as u64
    }
}
