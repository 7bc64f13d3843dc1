//! All that is known of one job's past, in the form that the accounting of its slots needs.

use jiff::tz::TimeZone;

use crate::model::{Firing, HOUR, Job, MINUTE, Outage, SlotCause, Time};

/// How far a fire's claim may lie before the slot that it took: stamps are cut, and clocks are set.
pub const EARLY: i64 = 5;
/// Hermes's grace for a one-shot, and the least that it gives any job.
pub const LEAST_GRACE: i64 = 2 * MINUTE;

pub const LONGEST_GRACE: i64 = 2 * HOUR;

pub struct Evidence<'a> {
    pub job: &'a Job,
    pub zone: TimeZone,
    /// Only the slots after this are wanted.
    pub from: Time,
    pub now: Time,
    /// Oldest first.
    pub firings: Vec<Firing>,
    /// Before this, a slot with no fire proves nothing, because the fire may have been pruned.
    pub complete_since: Time,
    pub outages: &'a [Outage],
    /// The times in which the job was left out on purpose.
    pub holds: &'a dyn Fn(Time) -> Option<SlotCause>,
    /// Whether anything says that the job had another schedule at a time.
    pub had_other_schedule: &'a dyn Fn(Time) -> bool,
    /// Hermes fires an overdue job once, however late it is.
    pub catches_up: bool,
}

/// A time that the schedule gives.
#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub at: Time,
    /// The position of the firing that took it.
    pub taken_by: Option<usize>,
    /// The fire before it kept to the present schedule, so that schedule is believed to have held.
    pub is_vouched_for: bool,
}

impl Due {
    pub fn taken(at: Time, firing: usize) -> Self {
        Self {
            at,
            taken_by: Some(firing),
            is_vouched_for: true,
        }
    }

    pub fn untaken(at: Time, is_vouched_for: bool) -> Self {
        Self {
            at,
            taken_by: None,
            is_vouched_for,
        }
    }
}

impl Evidence<'_> {
    /// How late a fire may be and still be on time: half the period, within Hermes's bounds.
    pub fn grace(&self) -> i64 {
        let mut runs = self.job.schedule.runs_after(self.now, &self.zone);
        let period = runs
            .next()
            .zip(runs.next())
            .map_or(0, |(first, second)| second.since(first));
        (period / 2).clamp(LEAST_GRACE, LONGEST_GRACE)
    }

    pub fn outage_at(&self, at: Time) -> Option<Outage> {
        self.outages
            .iter()
            .copied()
            .find(|outage| outage.covers(at))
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
        let was_expected = at >= self.complete_since
            && (self.holds)(at).is_none()
            && !(self.had_other_schedule)(at);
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
