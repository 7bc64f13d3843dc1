//! All that is known of one job's past, in the form that the accounting of its slots needs.

use jiff::tz::TimeZone;

use crate::model::{Firing, HOUR, Job, MINUTE, Outage, Schedule, SlotCause, Time};

/// How far a fire's claim may lie before the slot that it took: stamps are cut, and clocks are set.
pub const EARLY: i64 = 5;
/// Hermes's grace for a one-shot, and the least that it gives any job.
pub const LEAST_GRACE: i64 = 2 * MINUTE;

pub const LONGEST_GRACE: i64 = 2 * HOUR;

/// Hermes repeats a run that could not reach the model this long after it, up to three times.
const RETRY_DELAYS: [i64; 3] = [5 * MINUTE, 15 * MINUTE, 30 * MINUTE];

/// A stretch of a job's life with one schedule in one zone.
#[derive(Clone)]
pub struct Era {
    /// Its slots are those after `begins`, up to and including `ends`.
    pub begins: Time,
    pub ends: Time,
    pub schedule: Schedule,
    pub zone: TimeZone,
    pub certainty: Certainty,
    /// What an interval's first run is counted from, where that is known.
    pub counts_from: Option<Time>,
    /// The next run that the job brought along from another zone.
    pub carried: Option<Time>,
}

/// How sure it is that an era's schedule held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    /// Nothing shows when it began, so only fires that kept to it vouch for it.
    Assumed,
    /// It began with a change that is known.
    Known,
    /// It replaced another at some time within the era.
    Changing,
    /// The job had another, and nothing shows which. The later one stands in, only to give fires their slots.
    Unknown,
}

impl Era {
    /// All of time, with the schedule that the job has now.
    pub fn unchanged(job: &Job, zone: TimeZone) -> Self {
        Self {
            begins: Time::MIN,
            ends: Time::MAX,
            schedule: job.schedule.clone(),
            zone,
            certainty: Certainty::Assumed,
            counts_from: None,
            carried: None,
        }
    }

    pub fn is_present(&self) -> bool {
        self.ends == Time::MAX
    }
}

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// Its schedule may be a later one than the era's.
    pub job: &'a Job,
    pub era: &'a Era,
    /// Only the slots after this are wanted.
    pub from: Time,
    pub now: Time,
    /// Oldest first, and none of a later era.
    pub firings: &'a [Firing],
    /// Whether every fire of that time is known. Otherwise a slot with no fire proves nothing.
    pub is_complete_at: &'a dyn Fn(Time) -> bool,
    pub outage_at: &'a dyn Fn(Time) -> Option<Outage>,
    /// The times in which the job was left out on purpose.
    pub holds: &'a dyn Fn(Time) -> Option<SlotCause>,
    /// Hermes fires an overdue job once, however late it is.
    pub catches_up: bool,
}

/// A time that the schedule gives, or that a fire records.
#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub at: Time,
    /// The position of the firing that took it.
    pub taken_by: Option<usize>,
    /// The era's schedule is believed to have held, as when the fire before it kept to that.
    pub is_vouched_for: bool,
    pub fit: Fit,
}

/// How a slot stands to the era's schedule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Given,
    /// Hermes left the schedule for a reason of its own.
    Explained(SlotCause),
    /// It seems to be of another schedule.
    Stray,
}

impl Due {
    pub fn taken(at: Time, firing: usize) -> Self {
        Self {
            taken_by: Some(firing),
            ..Self::untaken(at, true)
        }
    }

    pub fn untaken(at: Time, is_vouched_for: bool) -> Self {
        Self {
            at,
            taken_by: None,
            is_vouched_for,
            fit: Fit::Given,
        }
    }
}

impl Evidence<'_> {
    /// How late a fire may be and still be on time: half the period, within Hermes's bounds.
    pub fn grace(&self) -> i64 {
        let mut runs = self.era.schedule.runs_after(self.now, &self.era.zone);
        let period = runs
            .next()
            .zip(runs.next())
            .map_or(0, |(first, second)| second.since(first));
        (period / 2).clamp(LEAST_GRACE, LONGEST_GRACE)
    }

    pub fn outage_at(&self, at: Time) -> Option<Outage> {
        (self.outage_at)(at)
    }

    /// The last time at which a slot can lie.
    pub fn until(&self) -> Time {
        self.now.min(self.era.ends)
    }

    /// The job has used up its runs, so the era has no slot after its last fire.
    pub fn is_over(&self) -> bool {
        self.era.is_present() && self.job.is_completed()
    }

    /// The era's own fires, with their positions.
    pub fn own_firings(&self) -> impl Iterator<Item = (usize, &Firing)> {
        let firings = self.firings.iter().enumerate();
        firings.filter(|(_, firing)| place_in_time(firing) > self.era.begins)
    }

    /// How a recorded slot that the schedule does not give came about.
    pub fn fit_of_other(&self, slot: Time, position: usize) -> Fit {
        let is_repeated_then = |failed: &&Firing| {
            let is_near = |at: Time| slot.since(at).abs() <= 2 * MINUTE;
            let retries = RETRY_DELAYS
                .iter()
                .filter_map(|delay| Some(failed.ended?.plus(*delay)));
            failed.has_failed && retries.chain(failed.quota_returns_at).any(is_near)
        };
        match self.firings[..position].last().filter(is_repeated_then) {
            Some(failed) => Fit::Explained(SlotCause::Rerun(failed.claimed)),
            None => Fit::Stray,
        }
    }

    /// Whether Hermes was recording each fire's slot by then, so that a fire without one was started by hand.
    pub fn is_by_hand(&self, position: usize) -> bool {
        let records_slots = self.firings[..position]
            .iter()
            .any(|earlier| earlier.recorded_due.is_some());
        records_slots
            && self.firings[position].recorded_due.is_none()
            && self.firings[position].id.is_some()
    }

    /// Whether a slot with no fire of its own may be given to a later fire that names none.
    pub fn may_be_caught_up(&self, at: Time, position: usize) -> bool {
        let was_expected = (self.is_complete_at)(at)
            && (self.holds)(at).is_none()
            && matches!(self.era.certainty, Certainty::Assumed | Certainty::Known);
        was_expected
            && self.catches_up
            && (!self.is_by_hand(position) || self.outage_at(at).is_some())
    }
}

/// The slot that Hermes recorded, unless that lies after the fire, which is a fault of Hermes's.
pub fn recorded_slot(firing: &Firing) -> Option<Time> {
    firing
        .recorded_due
        .filter(|due| *due <= firing.claimed.plus(MINUTE))
}

/// The time by which a fire belongs to an era.
pub fn place_in_time(firing: &Firing) -> Time {
    recorded_slot(firing).unwrap_or(firing.claimed)
}
