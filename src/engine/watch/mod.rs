//! The event stream: what changed in every profile's databases, behind the cursor too.
//!
//! Hermes updates and deletes message rows, so a row-id watermark is not enough. The cursor keeps
//! a digest of every row. A change is served at once from the newest rows, and a paced sweep then
//! compares the rest. Events are flushed before the cursor is saved, so a kill can repeat but not lose.

mod cursor;
mod follow;
mod messages;
mod states;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::home::io::change::Sign;
use crate::home::{DELIVERIES, EXECUTIONS, Reader, STATE};
use crate::model::{ProfileName, Result};
use cursor::Cursor;
use follow::{Follower, Sweep};

pub use follow::Sink;

const PAUSE: Duration = Duration::from_millis(200);
const DATABASES: [&str; 6] = [
    STATE,
    "state.db-wal",
    EXECUTIONS,
    "cron/executions.db-wal",
    DELIVERIES,
    "cron/deliveries.db-wal",
];

pub struct WatchOptions<'a> {
    pub from_start: bool,
    pub once: bool,
    pub cursor_file: Option<&'a Path>,
}

#[derive(Default)]
struct Position {
    sign: Option<u64>,
    sweep: Option<Sweep>,
    /// Something changed after the sweep under way began.
    sweep_again: bool,
    problem: Option<String>,
}

/// Streams events until `stop` is set or, with `once`, until caught up. Returns whether every store could be read.
pub fn watch(
    mut reader: Reader,
    options: &WatchOptions<'_>,
    sink: &mut dyn Sink,
    stop: &AtomicBool,
) -> Result<bool> {
    let cursor = Cursor::open(options.cursor_file, &reader.home)?;
    if cursor.is_new && !options.from_start {
        for (_, store) in reader.stores_holding_scope() {
            Follower::new(&reader, store, &cursor, sink, stop)?.start_now()?;
        }
    }
    cursor.save()?;
    let mut progress = HashMap::<ProfileName, Position>::new();
    while !stop.load(Ordering::Relaxed) {
        reader.poll();
        for (_, store) in reader.stores_holding_scope() {
            let own = progress.entry(store.dir.name.clone()).or_default();
            let sign = Sign::of_all(&store.dir.dir, &DATABASES);
            let first = own.sign.is_none();
            let changed = own.sign.replace(sign) != Some(sign);
            if !changed && own.sweep.is_none() {
                continue;
            }
            let mut follower = Follower::new(&reader, store, &cursor, sink, stop)?;
            if follower.was_replaced()? || first || follower.is_starting() {
                follower.catch_up()?;
                own.sweep = None;
                own.sweep_again = false;
            } else {
                if changed {
                    follower.newest()?;
                    own.sweep_again = own.sweep.is_some();
                }
                own.sweep = follower.sweep(own.sweep.take().unwrap_or_default())?;
                if own.sweep.is_none() && std::mem::take(&mut own.sweep_again) {
                    own.sweep = Some(Sweep::default());
                }
            }
            let problem = follower.finish()?;
            if problem.is_some() {
                // Try again, since a lock can lift without any file changing.
                own.sign = Some(!sign);
            }
            if problem != own.problem
                && let Some(new) = &problem
            {
                sink.notice(new);
            }
            own.problem = problem;
        }
        if options.once {
            break;
        }
        sink.idle(PAUSE)?;
    }
    Ok(progress.values().all(|own| own.problem.is_none()))
}
