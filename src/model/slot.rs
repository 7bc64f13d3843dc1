//! A time at which a job was due, and what became of it.

use serde::Serialize;

use super::{Clock, FireId, FireKey, Schedule, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub due: Time,
    pub outcome: SlotOutcome,
    /// The fire that took it.
    pub fire: Option<Firing>,
    pub cause: Option<SlotCause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum SlotOutcome {
    Ran,
    /// A fire took it beyond its grace.
    Late,
    /// No fire took it, and none will.
    Missed,
    /// It is due and can still fire.
    Waiting,
    /// It was left out on purpose.
    Held,
    /// The evidence is gone, or the schedule was another then.
    Unknown,
}

impl SlotOutcome {
    /// Capitals need attention.
    pub fn word(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Late => "LATE",
            Self::Missed => "MISSED",
            Self::Waiting => "waiting",
            Self::Held => "held",
            Self::Unknown => "unknown",
        }
    }
}

/// As much of a fire as it takes to tell which slot it took.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Firing {
    pub id: Option<FireId>,
    /// `None` for a run that only the job's own record tells of.
    pub key: Option<FireKey>,
    pub claimed: Time,
    /// `None` while it runs. One whose true end is not known ends when it began.
    pub ended: Option<Time>,
    /// The slot that Hermes recorded for it.
    pub recorded_due: Option<Time>,
    /// The offset from UTC that Hermes stamped it with, in seconds.
    pub offset: Option<i32>,
    pub has_failed: bool,
    /// It found the provider's quota spent until then.
    pub quota_returns_at: Option<Time>,
    /// The seconds between its claim and a free worker.
    pub waited: i64,
}

/// A time in which no scheduler ran. It starts at the scheduler's last sign of life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outage {
    pub from: Time,
    /// `None` while it lasts.
    pub until: Option<Time>,
}

impl Outage {
    pub fn covers(&self, at: Time) -> bool {
        self.from < at && self.until.is_none_or(|until| at <= until)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlotCause {
    SchedulerDown(Outage),
    /// The run that began at this time had not ended.
    PreviousRunOpen(Time),
    /// The fire of this time was recorded under the slot, so Hermes took the slot as done.
    TakenAsDone(Time),
    /// Its fire waited for this many seconds.
    NoFreeWorker(i64),
    RemovedUnrun,
    TriggerTookIt,
    Paused,
    EmergencyStop,
    NotServed,
    QuotaHold(Time),
    EvidenceGone,
    OtherSchedule,
    ClockChange,
    /// Hermes worked the time out with the offset from before a change of the clocks.
    OldOffset,
    /// Hermes set the time itself, to repeat the failed run that began at this time.
    Rerun(Time),
    /// The job kept this time from the profile that it had left.
    KeptFromMove,
}

impl SlotCause {
    pub fn words(&self, clock: &Clock) -> String {
        match self {
            Self::SchedulerDown(Outage {
                from,
                until: Some(until),
            }) => {
                let [from, until] = [from, until].map(|at| clock.recent(*at));
                format!("the scheduler was down from {from} to {until}")
            }
            Self::SchedulerDown(Outage { from, until: None }) => {
                format!("the scheduler has been down since {}", clock.recent(*from))
            }
            Self::PreviousRunOpen(began) => format!(
                "the previous run, of {}, was still open",
                clock.recent(*began)
            ),
            Self::TakenAsDone(began) => {
                format!(
                    "the fire of {} is recorded under this time, so Hermes took it as done",
                    clock.recent(*began)
                )
            }
            Self::NoFreeWorker(waited) => {
                format!("it waited {} for a free worker", super::time::span(*waited))
            }
            Self::RemovedUnrun => "Hermes removed the job without running it".into(),
            Self::TriggerTookIt => "a run that was started by hand took its place".into(),
            Self::Paused => "the job was paused".into(),
            Self::EmergencyStop => "an emergency stop was engaged".into(),
            Self::NotServed => "the profile was parked, or no gateway served it".into(),
            Self::QuotaHold(until) => format!(
                "the provider's quota was spent until {}",
                clock.recent(*until)
            ),
            Self::EvidenceGone => "the home keeps no record of that time".into(),
            Self::OtherSchedule => "the job seems to have had another schedule then".into(),
            Self::ClockChange => "the clocks changed near that time".into(),
            Self::OldOffset => {
                "with no timezone set, Hermes kept to the clock from before it changed".into()
            }
            Self::Rerun(began) => format!(
                "Hermes tried again after the failed run of {}",
                clock.recent(*began)
            ),
            Self::KeptFromMove => "the job kept this time from before its move".into(),
        }
    }
}

/// A change to when a job fires.
#[derive(Clone, Debug, PartialEq)]
pub enum Shift {
    Paused,
    Resumed,
    Rescheduled {
        /// The old schedule is known to have held until then.
        since: Time,
        /// `None` where nothing shows it.
        before: Option<Schedule>,
    },
}
