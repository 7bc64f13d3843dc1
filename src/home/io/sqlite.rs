//! Opens a database beside its writer without leaving a trace.
//!
//! An ordinary read-only open of a WAL database creates `-wal` and `-shm` files, which can lock
//! Hermes out. So the way in depends on which side files exist, and the ways that take no lock
//! are checked afterwards and tried again.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::change::Sign;
use super::tables::Db;
use super::{files, idle};
use crate::model::ProblemKind;

const ATTEMPTS: u32 = 6;
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_VALUE_BYTES: i32 = 128 << 20;

/// How a database is opened, which depends on the files beside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// It uses a rollback journal, so an ordinary read-only open creates nothing.
    Rollback,
    /// It has a write-ahead log and that log's index, which are shared with the writer.
    SharedLog,
    /// It has a log but no index, as after a crash or in a copy. It is read with no locks.
    OrphanLog,
    /// It uses a log but has none now. It is read as an immutable file, with no locks.
    Idle,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    File(std::io::Error),
    #[error("{0} beside it is not a regular file")]
    OddSideFile(String),
    #[error("{}", explain(.0))]
    Query(rusqlite::Error),
    #[error("it kept changing while it was read; try again")]
    KeptChanging,
}

impl ReadError {
    pub fn kind(&self) -> ProblemKind {
        match self {
            Self::File(_) | Self::OddSideFile(_) | Self::KeptChanging => ProblemKind::Inaccessible,
            Self::Query(rusqlite::Error::InvalidColumnName(_)) => ProblemKind::Unfamiliar,
            Self::Query(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                    ProblemKind::Malformed
                }
                Some(ErrorCode::TooBig) => ProblemKind::OverLimit,
                _ => ProblemKind::Inaccessible,
            },
        }
    }
}

/// Whether another request to the database is likely to follow, so that its connection is worth its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    Once,
    Often,
}

/// `Ok(None)` when there is no such file.
pub fn read<T>(
    path: &Path,
    asked: Asked,
    query: impl Fn(&Db) -> rusqlite::Result<T>,
) -> Result<Option<T>, ReadError> {
    let path = if path.is_symlink() {
        path.canonicalize().unwrap_or_else(|_| path.into())
    } else {
        path.into()
    };
    for attempt in 1..=ATTEMPTS {
        let file = match files::open(&path) {
            Err(error) if files::is_missing(&error) => return Ok(None),
            other => other.map_err(ReadError::File)?,
        };
        refuse_odd_side_files(&path)?;
        if let Some(result) = try_once(&path, file, asked, attempt, &query) {
            return result.map(Some).map_err(ReadError::Query);
        }
        std::thread::sleep(Duration::from_millis(1 << attempt));
    }
    Err(ReadError::KeptChanging)
}

/// SQLite opens these files itself, and would wait for ever on a pipe.
fn refuse_odd_side_files(path: &Path) -> Result<(), ReadError> {
    for suffix in ["-journal", "-wal", "-shm"] {
        let side = side_file(path, suffix);
        if side.metadata().is_ok_and(|found| !found.is_file()) {
            let name = side.file_name().unwrap_or_default().to_string_lossy();
            return Err(ReadError::OddSideFile(name.into()));
        }
    }
    Ok(())
}

/// `None` when a writer got in the way, so that the result cannot be trusted.
fn try_once<T>(
    path: &Path,
    file: File,
    asked: Asked,
    attempt: u32,
    query: &impl Fn(&Db) -> rusqlite::Result<T>,
) -> Option<rusqlite::Result<T>> {
    /// After this many attempts, a busy writer is made to wait rather than waited for.
    const POLITE_ATTEMPTS: u32 = 2;
    hold_side_files(&file);
    let log = side_file(path, "-wal");
    let sign = Sign::of(path);
    let log_sign = Sign::of(&log);
    let way = match log_sign {
        Some(_) if side_file(path, "-shm").exists() => Way::SharedLog,
        Some(log) if log.length > 0 => Way::OrphanLog,
        None if !uses_log(&file) => Way::Rollback,
        _ => Way::Idle,
    };
    // An idle database is left unlocked at first, so that a passing writer can remove its own log.
    let keeps_lock = match way {
        Way::Rollback => false,
        Way::Idle => attempt > POLITE_ATTEMPTS,
        Way::SharedLog | Way::OrphanLog => true,
    };
    let _locked = keeps_lock.then_some(file);

    let reusable =
        sign.filter(|sign| asked == Asked::Often && way == Way::Idle && sign.has_settled());
    let result = idle::take(path, reusable)
        .map_or_else(|| open(path, way), Ok)
        .and_then(|db| {
            let value = query(&db)?;
            if let Some(sign) = reusable {
                idle::keep(path, sign, db);
            }
            Ok(value)
        });

    let undisturbed = match way {
        Way::SharedLog => true,
        Way::OrphanLog => (sign, log_sign) == (Sign::of(path), Sign::of(&log)),
        Way::Rollback if attempt > POLITE_ATTEMPTS => true,
        Way::Rollback | Way::Idle => sign == Sign::of(path),
    };
    // A writer that is starting up makes the first reads of its log fail.
    let may_pass = way == Way::SharedLog
        && attempt < ATTEMPTS
        && result.as_ref().is_err_and(|error| !is_lasting(error));
    (undisturbed && !may_pass).then_some(result)
}

/// Whether the database's header says that it uses a write-ahead log. An empty file is treated as one that does.
pub fn uses_log(file: &File) -> bool {
    const WRITE_VERSION_AT: u64 = 18;
    const ROLLBACK: u8 = 1;
    let mut version = [0];
    file.read_exact_at(&mut version, WRITE_VERSION_AT).is_err() || version != [ROLLBACK]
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
            Err(nix::Error::EAGAIN | nix::Error::EACCES) => {
                std::thread::sleep(Duration::from_millis(5))
            }
            _ => return,
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn hold_side_files(_file: &File) {}

fn is_lasting(error: &rusqlite::Error) -> bool {
    matches!(error, rusqlite::Error::InvalidColumnName(_))
        || error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn explain(error: &rusqlite::Error) -> String {
    match (error, error.sqlite_error_code()) {
        (rusqlite::Error::InvalidColumnName(what_is_missing), _) => what_is_missing.clone(),
        (_, Some(ErrorCode::NotADatabase)) => "it is not a SQLite database any more".into(),
        (_, Some(ErrorCode::DatabaseCorrupt)) => "the database is damaged or cut short".into(),
        (_, Some(ErrorCode::DatabaseBusy)) => "another process keeps the database locked".into(),
        _ => error.to_string(),
    }
}

fn open(path: &Path, way: Way) -> rusqlite::Result<Db> {
    let escaped = percent_encoding::percent_encode(
        path.as_os_str().as_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    let options = match way {
        Way::Rollback => "",
        Way::SharedLog => "&readonly_shm=1",
        Way::OrphanLog => "&vfs=unix-none",
        Way::Idle => "&immutable=1",
    };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection =
        Connection::open_with_flags(format!("file:{escaped}?mode=ro{options}"), flags)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_limit(
        rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH,
        MAX_VALUE_BYTES,
    )?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    if way == Way::OrphanLog {
        connection.execute_batch("PRAGMA locking_mode=exclusive")?;
    }
    #[cfg(test)]
    let connection = work::counted(connection)?;
    // One snapshot for the whole request, and a small cache because most pages are read once.
    connection.execute_batch("PRAGMA cache_size=-96; BEGIN")?;
    Ok(Db::new(connection))
}

/// Counts the steps that SQLite takes on this thread, so that tests can bound work without timing it.
#[cfg(test)]
pub mod work {
    use std::cell::Cell;

    const STEPS_PER_TICK: i32 = 10;
    thread_local!(static TICKS: Cell<u64> = const { Cell::new(0) });

    pub(super) fn counted(
        mut connection: rusqlite::Connection,
    ) -> rusqlite::Result<rusqlite::Connection> {
        let tick = || {
            TICKS.set(TICKS.get() + 1);
            false
        };
        connection
            .progress_handler(STEPS_PER_TICK, Some(tick))
            .map(|()| connection)
    }

    /// The work runs on a pool of one thread, so that the steps of its parallel parts are counted too.
    pub fn steps(work: impl FnOnce() + Send) -> u64 {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        pool.install(|| {
            work();
            TICKS.get() * STEPS_PER_TICK as u64
        })
    }
}
