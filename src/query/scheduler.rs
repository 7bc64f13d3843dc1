//! Whether a profile's jobs are being fired. Findings, metrics, the Profiles screen and a plan's warnings all
//! ask here, so that they cannot disagree.

use crate::home::{Reader, Store};
use crate::model::vitals::EmergencyStop;
use crate::model::{Clock, Flavor, ProfileName, StoreKind, Time, Vitals};
use crate::syntax::loose;
use crate::text::tone::Tone;

#[derive(Clone, Debug, PartialEq)]
pub enum SchedulerState {
    Ticking,
    /// The named provider fires the jobs, and leaves no heartbeat.
    Outside(String),
    /// It is alive, but its ticks fail. The time is that of the last good one.
    Failing(Option<Time>),
    /// The recorded process no longer exists.
    Gone(i64),
    /// Its last tick, at this time, is too long ago.
    Stalled(Time),
    NeverStarted,
    /// There is no heartbeat to judge by, as with Hermes 0.13.
    Unrecorded,
    /// The heartbeat cannot be read.
    Unknown,
}

/// Why a profile's jobs are deliberately not fired.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    /// The stop, and the profile whose folder holds it.
    EmergencyStop(ProfileName, EmergencyStop),
    Parked,
    /// The root's gateway leaves it out, and it has no gateway of its own.
    Unserved,
    /// Its gateway takes no new work, as before a restart or an update.
    Draining,
}

/// The profile whose gateway serves this one.
pub fn gateway_of<'a>(reader: &'a Reader, store: &'a Store) -> &'a Store {
    let root = reader.root();
    let is_listed = root
        .vitals()
        .served_profiles
        .iter()
        .any(|name| **name == *store.dir.name);
    let is_shared = store.dir.flavor == Flavor::Orchestrator
        || is_listed
        || root.release().one_gateway
            && !is_standalone(store)
            && !store.vitals().gateway_is_recorded;
    if is_shared && !store.vitals().gateway_process_alive {
        root
    } else {
        store
    }
}

/// Hermes neither lists nor serves a folder whose name is no profile's, unless it is started in that folder.
pub fn is_passed_over_for_its_name(store: &Store, now: Time) -> bool {
    const LONGEST: usize = 64;
    let name = &store.dir.name;
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_valid = name.len() <= LONGEST
        && name.starts_with(is_plain)
        && name
            .chars()
            .all(|letter| is_plain(letter) || "-_".contains(letter));
    !is_valid
        && store.dir.flavor == Flavor::Hermes
        && !store.vitals().ticked_lately(now)
        && !store.vitals().gateway_alive(now)
}

fn is_standalone(store: &Store) -> bool {
    loose::switch(store.settings().get("gateway.standalone")) == Some(true)
}

pub fn state(reader: &Reader, store: &Store, now: Time) -> SchedulerState {
    if let Some(provider) = store.settings().outside_scheduler() {
        return SchedulerState::Outside(provider);
    }
    let own = store.vitals();
    let gateway = gateway_of(reader, store).vitals();
    match (own.last_tick, vanished_process(own, gateway)) {
        (Some(tick), _) if !own.ticked_lately(now) => SchedulerState::Stalled(tick),
        (None, _) if store.has_problem(StoreKind::Heartbeat) => SchedulerState::Unknown,
        (_, Some(pid)) => SchedulerState::Gone(pid),
        (Some(_), None) => {
            let is_failing = match own.last_good_tick {
                Some(good) => now.since(good) > Vitals::STALE || own.runs_stale_code(),
                None => own.tick_error.is_some(),
            };
            if is_failing {
                SchedulerState::Failing(own.last_good_tick)
            } else {
                SchedulerState::Ticking
            }
        }
        (None, None) => {
            let has_fired = store.jobs().jobs.iter().any(|job| job.last_run.is_some());
            let may_tick = gateway.gateway_alive(now)
                || own
                    .last_good_tick
                    .is_some_and(|good| now.since(good) <= Vitals::STALE)
                || has_fired && !store.release().writes_heartbeat;
            if may_tick || store.dir.flavor == Flavor::Orchestrator {
                SchedulerState::Unrecorded
            } else {
                SchedulerState::NeverStarted
            }
        }
    }
}

/// The pid of the process that ticks this profile, if it is known to have ended.
fn vanished_process(own: &Vitals, gateway: &Vitals) -> Option<i64> {
    if let Some(pid) = own.ticker_pid
        && Some(pid) != gateway.gateway_pid
    {
        return (!own.ticker_process_alive && !gateway.gateway_is_elsewhere).then_some(pid);
    }
    if own.ticker_pid.is_some()
        && !gateway.gateway_process_alive
        && !gateway.gateway_is_elsewhere
        && !own.ticker_process_alive
    {
        return own.ticker_pid;
    }
    // The desktop app ticks too, so ticks that go on long after a gateway's last sign of life are not that gateway's.
    let last_sign = gateway.gateway_heartbeat.max(gateway.gateway_state_written);
    let another_ticks = own.ticker_pid.is_none()
        && own
            .last_tick
            .zip(last_sign)
            .is_some_and(|(tick, sign)| tick.since(sign) > Vitals::STALE);
    if gateway.gateway_is_gone() && !another_ticks {
        gateway.gateway_pid
    } else {
        None
    }
}

pub fn hold(reader: &Reader, store: &Store, now: Time) -> Option<Hold> {
    if store.dir.flavor != Flavor::Hermes {
        return None;
    }
    for holder in [store, reader.root()] {
        if let Some(stop) = &holder.emergency_stop().0 {
            return Some(Hold::EmergencyStop(holder.dir.name.clone(), stop.clone()));
        }
    }
    let gateway = gateway_of(reader, store).vitals();
    let is_draining = gateway.gateway_is_draining
        && (gateway.gateway_alive(now) || gateway.ticked_lately(now) && !gateway.gateway_is_gone());
    left_out(reader, store, now).or(is_draining.then_some(Hold::Draining))
}

/// Why no gateway serves the profile. Unlike the other holds, that also keeps its delivery queue from being sent.
pub fn left_out(reader: &Reader, store: &Store, now: Time) -> Option<Hold> {
    let vitals = store.vitals();
    if store.dir.flavor != Flavor::Hermes || store.dir.name.is_root() || vitals.gateway_alive(now) {
        return None;
    }
    if is_passed_over_for_its_name(store, now) {
        return Some(Hold::Unserved);
    }
    if vitals.parked {
        return Some(Hold::Parked);
    }
    let root = reader.root().vitals();
    let is_left_out = root.gateway_alive(now)
        && !root.served_profiles.is_empty()
        && root
            .served_profiles
            .iter()
            .all(|name| **name != *store.dir.name);
    let is_unserved = (is_standalone(store) || is_left_out)
        && !vitals.gateway_is_recorded
        && !vitals.ticked_lately(now);
    (is_unserved && store.release().one_gateway).then_some(Hold::Unserved)
}

impl SchedulerState {
    /// Whether a scheduler is alive; `None` where the home does not say.
    pub fn is_up(&self) -> Option<bool> {
        match self {
            Self::Ticking | Self::Failing(_) => Some(true),
            Self::Gone(_) | Self::Stalled(_) | Self::NeverStarted => Some(false),
            Self::Outside(_) | Self::Unrecorded | Self::Unknown => None,
        }
    }

    /// What is wrong, if anything is known to be.
    pub fn trouble(&self, clock: &Clock) -> Option<String> {
        Some(match self {
            Self::Failing(Some(good)) => {
                format!(
                    "the scheduler is alive, but no tick has succeeded for {}",
                    clock.distance(*good)
                )
            }
            Self::Failing(None) => "the scheduler is alive, but no tick has succeeded".into(),
            Self::Gone(pid) => format!("the gateway that runs the scheduler (pid {pid}) is gone"),
            Self::Stalled(tick) => {
                format!("the scheduler has not ticked for {}", clock.distance(*tick))
            }
            Self::NeverStarted => "no scheduler has ever ticked here".into(),
            Self::Ticking | Self::Outside(_) | Self::Unrecorded | Self::Unknown => return None,
        })
    }
}

impl Hold {
    pub fn describe(&self, clock: &Clock) -> String {
        match self {
            Self::EmergencyStop(holder, stop) => {
                let place = if holder.is_root() {
                    "the root".into()
                } else {
                    format!("the profile {holder}")
                };
                let since = stop
                    .engaged_at
                    .map(|at| format!(" since {}", clock.short(at)))
                    .unwrap_or_default();
                let reason = match &stop.reason {
                    Some(reason) => format!(" ({reason})"),
                    None => String::new(),
                };
                format!("Hermes is paused by an emergency stop in {place}{since}{reason}")
            }
            Self::Parked => "the profile is parked, so the gateway leaves it out".into(),
            Self::Unserved => "no gateway serves this profile".into(),
            Self::Draining => "the gateway is draining, so it ticks but starts no job".into(),
        }
    }
}

/// Why a job of this profile that is due will not be fired.
pub fn obstacle(reader: &Reader, store: &Store, clock: &Clock) -> Option<String> {
    match hold(reader, store, clock.now) {
        Some(hold) => Some(hold.describe(clock)),
        None => state(reader, store, clock.now).trouble(clock),
    }
}

/// The state in a word or two, and how grave it is.
pub fn words(reader: &Reader, store: &Store, clock: &Clock) -> (Tone, String) {
    match (
        hold(reader, store, clock.now),
        state(reader, store, clock.now),
    ) {
        (Some(Hold::Parked), _) => (Tone::Bad, "PARKED".into()),
        (Some(Hold::Unserved), _) => (Tone::Bad, "NOT SERVED".into()),
        (_, SchedulerState::Stalled(tick)) => {
            (Tone::Bad, format!("STALLED {}", clock.distance(tick)))
        }
        (_, SchedulerState::Gone(_)) => (Tone::Bad, "DOWN".into()),
        (Some(Hold::EmergencyStop(..)), _) => (Tone::Bad, "PAUSED".into()),
        (Some(Hold::Draining), _) => (Tone::Bad, "DRAINING".into()),
        (None, SchedulerState::Outside(provider)) => (Tone::Good, format!("outside ({provider})")),
        (None, SchedulerState::Failing(_)) => (Tone::Bad, "FAILING".into()),
        (None, SchedulerState::NeverStarted | SchedulerState::Unrecorded) => {
            (Tone::Dim, "no heartbeat".into())
        }
        (None, SchedulerState::Unknown) => (Tone::Bad, "UNKNOWN".into()),
        (None, SchedulerState::Ticking) => (Tone::Good, "ticking".into()),
    }
}
