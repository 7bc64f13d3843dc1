//! Whether a gateway, a scheduler or the owner of a fire is alive. No lock file is ever touched.

use super::sqlite::host_zone;
use super::{ProfileDir, Store};
use crate::model::fire::{Owner, Process, Run};
use crate::model::loose::{self, members, text};
use crate::model::profile::Vitals;
use crate::model::time::{MINUTE, Stamp, Time};
use serde_json::Value;

pub const FILES: [&str; 7] = [
    "cron/ticker_heartbeat",
    "cron/ticker_last_success",
    "cron/ticker_last_error",
    "gateway.pid",
    "gateway_state.json",
    "state/gateway.heartbeat",
    "orchestrator.lock",
];

pub fn read(dir: &ProfileDir) -> Vitals {
    let [heartbeat, success, error, pid_file, state, beat, daemon] = FILES.map(|file| {
        dir.bytes(file, 1 << 20)
            .present()
            .map(|bytes| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned())
    });
    let epoch = |file: Option<String>| {
        file?.lines().next()?.trim().parse::<f64>().ok().filter(|at| at.is_finite()).map(Time::from_epoch)
    };
    let [pid_file, state, beat, daemon] =
        [pid_file, state, beat, daemon].map(|file| crate::syntax::json::value_or_null(file.as_deref()));
    let process = |record: &Value| {
        Some(Process { pid: record["pid"].as_i64().or(record.as_i64())?, started: record["start_time"].as_i64() })
    };
    let stopped = matches!(state["gateway_state"].as_str(), Some("stopped" | "startup_failed"));
    let recorded = [process(&pid_file), process(&state).filter(|_| !stopped), process(&daemon)];
    let alive = recorded.into_iter().flatten().find(|process| is_alive(*process));
    Vitals {
        gateway_pid: alive.or(recorded.into_iter().flatten().next()).or(process(&beat)).map(|process| process.pid),
        gateway_process_alive: alive.is_some(),
        gateway_state: text(&state["gateway_state"]),
        gateway_heartbeat: beat["updated_at"].as_str().and_then(Stamp::parse).map(|stamp| stamp.at(host_zone())),
        served_profiles: loose::texts(&state["served_profiles"]),
        platform_states: members(&state["platforms"])
            .filter_map(|(name, platform)| Some((name.clone(), text(&platform["state"])?)))
            .collect(),
        last_tick: epoch(heartbeat),
        last_good_tick: epoch(success),
        tick_error: error.and_then(|file| Some(file.split_once('\n')?.1.trim().to_owned())),
    }
}

/// The pid exists and, where its start time was recorded, has not been reused.
pub fn is_alive(process: Process) -> bool {
    let Some(pid) = i32::try_from(process.pid).ok().filter(|pid| *pid > 0) else { return false };
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => {
            // The command's name may hold spaces, so fields are counted from its closing bracket.
            let fields: Vec<_> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
            let started = fields.get(19).and_then(|ticks| ticks.parse().ok());
            fields.first() != Some(&"Z") && process.started.is_none_or(|recorded| Some(recorded) == started)
        }
        Err(_) => nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None) != Err(nix::Error::ESRCH),
    }
}

impl Store {
    /// Who holds an open fire; `None` for a closed one.
    pub fn owner_of(&self, run: &Run, now: Time) -> Option<Owner> {
        /// With a scheduler whose pid we cannot see, a run is believed for this long.
        const BENEFIT_OF_DOUBT: i64 = 10 * MINUTE;
        let (process, vitals) = (run.rare().process?, self.vitals());
        let out_of_sight = !vitals.gateway_process_alive && (vitals.ticking(now) || vitals.gateway_alive(now));
        let believed = vitals.gateway_pid == Some(process.pid) && vitals.gateway_alive(now)
            || now.since(run.claimed) < BENEFIT_OF_DOUBT;
        Some(match is_alive(process) {
            true => Owner::Alive,
            false if out_of_sight && believed => Owner::Unseen,
            false => Owner::Gone,
        })
    }

    /// Whether a run of the job may be under way. A fresh claim counts even if its owner cannot be found.
    pub fn may_be_running(&self, job: &crate::model::job::Job, now: Time) -> bool {
        const CLAIM_LIFE: i64 = 5 * MINUTE;
        let fresh = |at: Time| now.since(at).abs() < CLAIM_LIFE;
        let mut runs = self.runs().of(job.id.as_deref().unwrap_or_default()).iter();
        job.claimed_at.is_some_and(fresh)
            || runs.any(|run| self.owner_of(run, now).is_some_and(|owner| owner != Owner::Gone || fresh(run.claimed)))
    }
}
