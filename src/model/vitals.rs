//! What a profile's files say of its gateway and its scheduler.

use std::collections::BTreeMap;

use super::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vitals {
    pub gateway_pid: Option<i64>,
    /// The recorded process exists here, or some process holds the gateway's lock.
    pub gateway_process_alive: bool,
    /// The gateway knows the home by another path, as in a container or on the machine that this is a copy
    /// from. Its pid means nothing here, and neither do the absolute paths in its jobs.
    pub gateway_is_elsewhere: bool,
    /// A record of the running gateway exists. A clean stop removes it, and a crash leaves it.
    pub gateway_is_recorded: bool,
    /// It recorded that it stopped, or that it failed to start.
    pub gateway_has_stopped: bool,
    /// It takes no new work. Its scheduler goes on ticking, and fires nothing.
    pub gateway_is_draining: bool,
    pub gateway_heartbeat: Option<Time>,
    pub gateway_state_written: Option<Time>,
    pub served_profiles: Vec<String>,
    pub platform_states: BTreeMap<String, String>,
    /// The gateway has recorded that it cannot use `state.db`.
    pub session_store_is_down: bool,
    pub last_tick: Option<Time>,
    /// The process that wrote the last tick, where the heartbeat names it.
    pub ticker_pid: Option<i64>,
    pub ticker_process_alive: bool,
    pub last_good_tick: Option<Time>,
    pub tick_error: Option<String>,
    /// The profile is parked, so the gateway leaves it out.
    pub parked: bool,
}

impl Vitals {
    /// Hermes beats every 30 or 60 seconds, and calls this long stale.
    pub const STALE: i64 = 200;

    /// A gateway was recorded on this machine, and its process no longer exists.
    pub fn gateway_is_gone(&self) -> bool {
        self.gateway_is_recorded && !self.gateway_process_alive && !self.gateway_is_elsewhere
    }

    /// The gateway has given a sign of life lately, whatever became of its process since.
    pub fn gateway_beat_lately(&self, now: Time) -> bool {
        let own_tick = if self.ticker_pid.is_some() && self.ticker_pid == self.gateway_pid {
            self.last_tick
        } else {
            None
        };
        let last_beat = self.gateway_heartbeat.max(own_tick);
        !self.gateway_has_stopped && last_beat.is_some_and(|at| now.since(at).abs() <= Self::STALE)
    }

    pub fn gateway_alive(&self, now: Time) -> bool {
        self.gateway_process_alive || !self.gateway_is_gone() && self.gateway_beat_lately(now)
    }

    /// The gateway has noticed that Hermes was updated under it, and skips its ticks until it is restarted.
    pub fn runs_stale_code(&self) -> bool {
        self.tick_error
            .as_ref()
            .is_some_and(|error| error.starts_with("CronTickYielded"))
    }

    pub fn ticked_lately(&self, now: Time) -> bool {
        self.last_tick
            .is_some_and(|at| now.since(at) <= Self::STALE)
    }
}

/// What `hermes pause` leaves. While it is there, the scheduler ticks but starts no job.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct EmergencyStop {
    pub engaged_at: Option<Time>,
    pub reason: Option<String>,
}
