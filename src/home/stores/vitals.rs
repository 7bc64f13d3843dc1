//! The heartbeats and status files of a profile's gateway and scheduler.

use std::path::Path;

use super::*;
use crate::container::Sighting;
use crate::home::HEARTBEAT;
use crate::home::io::process::is_locked;
use crate::model::{ProblemKind, Process, Vitals};
use crate::syntax::loose::{self, members, text};

const LAST_SUCCESS: &str = "cron/ticker_last_success";
const LAST_ERROR: &str = "cron/ticker_last_error";
const GATEWAY_PID: &str = "gateway.pid";
const GATEWAY_STATE: &str = "gateway_state.json";
const GATEWAY_HEARTBEAT: &str = "state/gateway.heartbeat";
const PARKED: &str = "gateway.parked";
const DAEMON: &str = "orchestrator.lock";
const MAX_BYTES: u64 = 1 << 20;

impl CachedStore for Vitals {
    const PARTS: &'static [StoreKind] = &[StoreKind::Heartbeat];
    const FILES: &'static [&'static str] = &[
        HEARTBEAT,
        LAST_SUCCESS,
        LAST_ERROR,
        GATEWAY_PID,
        GATEWAY_STATE,
        GATEWAY_HEARTBEAT,
        PARKED,
        DAEMON,
    ];

    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self> {
        let files = StatusFiles {
            dir,
            store: StoreKind::Vitals,
            problems,
        };
        let heartbeat = StatusFiles {
            store: StoreKind::Heartbeat,
            ..files
        }
        .tick(HEARTBEAT);
        let pid_file = files.record(GATEWAY_PID, "pid");
        let state = files.record(GATEWAY_STATE, "gateway_state");
        let beat = files.record(GATEWAY_HEARTBEAT, "updated_at");
        let daemon = files.record(DAEMON, "pid");

        let gateway_has_stopped = matches!(
            state["gateway_state"].as_str(),
            Some("stopped" | "startup_failed")
        );
        let running_state = if gateway_has_stopped {
            &Value::Null
        } else {
            &state
        };
        let recorded: Vec<Process> = [&pid_file, running_state, &daemon]
            .into_iter()
            .filter_map(process_in)
            .collect();
        let alive = recorded
            .iter()
            .copied()
            .find(|process| dir.is_alive(*process));
        let gateway = alive.or(recorded.first().copied());
        let gateway_process_alive =
            alive.is_some() || gateway.is_some() && is_locked(&dir.path("gateway.lock"));

        let ticker_pid = heartbeat.and_then(|tick| tick.pid);
        let ticker_process_alive = match (ticker_pid, gateway) {
            // The gateway's record has its start time, which tells its pid from a reused one.
            (Some(pid), Some(gateway)) if pid == gateway.pid => gateway_process_alive,
            (Some(pid), _) => dir.is_alive(Process { pid, started: None }),
            (None, _) => false,
        };
        Source::Present(Self {
            gateway_pid: gateway.or(process_in(&beat)).map(|process| process.pid),
            gateway_process_alive,

            gateway_is_elsewhere: alive.is_none()
                && (is_from_elsewhere(dir, &pid_file) || is_from_elsewhere(dir, &state)),
            gateway_is_recorded: gateway.is_some(),
            gateway_has_stopped,
            gateway_is_draining: state["gateway_state"] == "draining",
            gateway_heartbeat: Time::from_json(&beat["updated_at"]),
            gateway_state_written: Time::from_json(&state["updated_at"]),
            served_profiles: loose::texts(&state["served_profiles"]),
            platform_states: members(&state["platforms"])
                .filter_map(|(name, platform)| Some((name.clone(), text(&platform["state"])?)))
                .collect(),
            session_store_is_down: matches!(
                state["session_store"]["status"].as_str(),
                Some("unavailable" | "retrying")
            ),
            last_tick: heartbeat.map(|tick| tick.at),
            ticker_pid,
            ticker_process_alive,
            last_good_tick: files.tick(LAST_SUCCESS).map(|tick| tick.at),
            tick_error: files
                .text(LAST_ERROR)
                .and_then(|file| Some(file.split_once('\n')?.1.trim().to_owned())),
            parked: dir.path(PARKED).exists(),
        })
    }
}

/// Whether a process that was alive when `vitals` was read has ended.
pub fn has_died_since(dir: &ProfileDir, vitals: &Vitals) -> bool {
    let watched = [
        (vitals.gateway_process_alive, vitals.gateway_pid),
        (vitals.ticker_process_alive, vitals.ticker_pid),
    ];
    let has_ended = |pid| {
        !dir.is_alive(Process { pid, started: None }) && !is_locked(&dir.path("gateway.lock"))
    };
    watched
        .into_iter()
        .any(|(was_alive, pid)| was_alive && pid.is_some_and(has_ended))
}

/// A line of the form `<epoch>`, or from 0.22 `<epoch> <pid>`.
#[derive(Clone, Copy)]
pub struct Tick {
    pub at: Time,
    pub pid: Option<i64>,
}

impl Tick {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text
            .trim_start_matches('\u{feff}')
            .lines()
            .next()?
            .split_whitespace();
        let seconds: f64 = words.next()?.parse().ok()?;
        let pid = words.next().and_then(|pid| pid.parse().ok());
        seconds.is_finite().then(|| Self {
            at: Time::from_epoch(seconds),
            pid,
        })
    }
}

struct StatusFiles<'a> {
    store: StoreKind,
    dir: &'a ProfileDir,
    problems: &'a Problems,
}

impl StatusFiles<'_> {
    /// An empty file counts as absent, because that is how one looks while it is being written.
    fn text(&self, file: &str) -> Option<String> {
        let bytes = self
            .problems
            .report(self.dir.bytes(self.store, file, MAX_BYTES))?;
        let text = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned();
        (!text.trim().is_empty()).then_some(text)
    }

    fn note_unfamiliar(&self, file: &str, what_is_missing: String) {
        let kind = ProblemKind::Unfamiliar;
        let problem = self.dir.problem(self.store, file, kind, what_is_missing);
        self.problems.note(problem);
    }

    fn tick(&self, file: &str) -> Option<Tick> {
        let tick = Tick::parse(&self.text(file)?);
        if tick.is_none() {
            self.note_unfamiliar(
                file,
                "it does not start with a time in epoch seconds".into(),
            );
        }
        tick
    }

    /// A JSON record that must have the member `needed`. The oldest `gateway.pid` is a bare number.
    fn record(&self, file: &str, needed: &str) -> Value {
        let Some(text) = self.text(file) else {
            return Value::Null;
        };
        let record = crate::syntax::json::value_or_null(&text);
        if record.get(needed).is_none() && !record.is_i64() {
            self.note_unfamiliar(file, format!("it is not a JSON record with \"{needed}\""));
        }
        record
    }
}

fn process_in(record: &Value) -> Option<Process> {
    Some(Process {
        pid: record["pid"].as_i64().or(record.as_i64())?,
        started: record["start_time"].as_i64(),
    })
}

/// Whether a gateway's record was written by a process that sees other files than we do.
fn is_from_elsewhere(dir: &ProfileDir, record: &Value) -> bool {
    if let Some(container) = &dir.container {
        return matches!(*container.sighting(), Sighting::Unknown(_));
    }
    if let Some(home) = record["hermes_home"].as_str() {
        return Path::new(home).canonicalize().ok() != dir.dir.canonicalize().ok();
    }
    // Older releases do not name their home, but the official image keeps its program in a folder of its own.
    record["argv"][0]
        .as_str()
        .is_some_and(|program| program.starts_with("/opt/hermes/") && !Path::new(program).exists())
}
