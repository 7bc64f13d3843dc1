//! Keeps connections to idle databases for a moment, because parsing a schema costs more than most requests.
//!
//! Hermes refuses to optimise or repair `state.db` while any other process has it open, even unlocked. So a
//! connection that is not used again soon is closed, also while the rest of Steward waits for a key or a pager.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::change::Sign;
use super::tables::Db;

const MOST_KEPT: usize = 40;
const KEPT_FOR: Duration = Duration::from_millis(400);

struct IdleConnection {
    path: PathBuf,
    sign: Sign,
    since: Instant,
    db: Db,
}

struct Pool {
    kept: Vec<IdleConnection>,

    closer: Option<Thread>,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool {
        kept: Vec::new(),

        closer: None,
    });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The connection kept for this file, if the file still has the sign that it had then.
pub fn take(path: &Path, sign: Option<Sign>) -> Option<Db> {
    let mut pool = pool();
    let at = pool
        .kept
        .iter()
        .position(|kept| kept.path.as_os_str() == path.as_os_str())?;
    let kept = pool.kept.remove(at);
    (Some(kept.sign) == sign).then_some(kept.db)
}

pub fn keep(path: &Path, sign: Sign, db: Db) {
    let Pool { kept, closer } = &mut *pool();
    if closer.is_none() {
        let started = std::thread::Builder::new().spawn(close_unused);
        *closer = started.ok().map(|handle| handle.thread().clone());
    }
    if let Some(closer) = closer {
        // Two threads may each have opened it, and each connection holds a schema and a cache.
        kept.retain(|other| other.path.as_os_str() != path.as_os_str());
        if kept.len() >= MOST_KEPT {
            kept.remove(0);
        }
        kept.push(IdleConnection {
            path: path.into(),
            sign,
            since: Instant::now(),
            db,
        });
        closer.unpark();
    }
}

/// Parks while no connection is kept, so that an idle Steward has no timer.
fn close_unused() {
    loop {
        if pool().kept.is_empty() {
            std::thread::park();
        }
        std::thread::sleep(KEPT_FOR / 2);
        pool().kept.retain(|kept| kept.since.elapsed() < KEPT_FOR);
    }
}
