//! Reads a resend back. The gateway does the sending, so this waits for the queue to say how it went.

use crate::engine::report::RowOutcome;
use crate::home::{ProfileDir, Store};
use crate::model::resend::Resend;
use crate::plan::live::queued;
use crate::plan::row::Outcome;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A gateway takes a row within about a second, and gives a platform up to a minute to answer.
const PATIENCE: Duration = Duration::from_secs(70);
const PAUSE: Duration = Duration::from_millis(100);

pub fn wait_for_gateway(dir: &ProfileDir, sends: &[Resend], stop: &AtomicBool) {
    let started = Instant::now();
    let is_waiting = || {
        queued(&Store::new(dir.clone()), sends)
            .is_ok_and(|rows| rows.iter().any(|row| row.is_waiting()))
    };
    while is_waiting() && started.elapsed() < PATIENCE && !stop.load(Ordering::Relaxed) {
        std::thread::sleep(PAUSE);
    }
}

/// What the queue says of the sends that it finished without delivering them.
pub fn failure(store: &Store, sends: &[Resend]) -> Option<RowOutcome> {
    let rows = queued(store, sends).ok()?;
    if rows.iter().any(|row| row.is_waiting()) || rows.iter().all(|row| row.status == "delivered") {
        return None;
    }
    let describe = |send: &Resend| {
        let row = rows.iter().find(|row| row.fire_id == send.queue_id)?;
        let error = row
            .error
            .as_ref()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();
        Some(format!("{}: {}{error}", send.deliver, row.status))
    };
    let said: Vec<String> = sends.iter().filter_map(describe).collect();
    let is_in_doubt = rows.iter().any(|row| row.status == "unknown");
    let outcome = if is_in_doubt {
        Outcome::Unknown
    } else {
        Outcome::NotApplied
    };
    Some(RowOutcome::new(
        outcome,
        format!("the queue says {}", said.join("; ")),
    ))
}
