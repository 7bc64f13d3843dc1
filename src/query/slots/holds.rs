//! Whether a job was kept from firing at a time: by a pause, an emergency stop, a quota, or a profile not served.

use crate::home::Store;
use crate::model::{Firing, Job, Shift, SlotCause, Time};
use crate::query::scheduler::Hold;

/// A hold that does not say when it began is taken to have begun after the job's last fire.
pub(super) fn hold_at(
    store: &Store,
    hold: Option<&Hold>,
    job: &Job,
    at: Time,
    firings: &[Firing],
) -> Option<SlotCause> {
    let last_fire = firings.last().map(|last| last.claimed).unwrap_or_default();
    let began_by = |began: Option<Time>| at > began.unwrap_or(last_fire);
    if (!job.enabled || job.paused_at.is_some()) && began_by(job.paused_at) {
        return Some(SlotCause::Paused);
    }
    match hold {
        Some(Hold::EmergencyStop(_, stop)) if began_by(stop.engaged_at) => {
            return Some(SlotCause::EmergencyStop);
        }
        Some(Hold::Parked | Hold::Unserved) if began_by(store.vitals().last_tick) => {
            return Some(SlotCause::NotServed);
        }
        _ => {}
    }
    let noted = job
        .setbacks
        .as_ref()
        .and_then(|setbacks| setbacks.quota_hold_until);
    let present = if began_by(None) { noted } else { None };
    let until = present.or_else(|| firing_before(firings, at)?.quota_returns_at)?;
    (at < until).then_some(SlotCause::QuotaHold(until))
}

fn firing_before(firings: &[Firing], at: Time) -> Option<&Firing> {
    firings[..firings.partition_point(|firing| firing.claimed < at)].last()
}

/// A pause whose end left no trace was over by the next run.
pub(super) fn past_pause_at(
    at: Time,
    shifts: &[(Time, Shift)],
    firings: &[Firing],
) -> Option<SlotCause> {
    let (when, shift) = shifts
        .iter()
        .rfind(|(when, shift)| *when <= at && matches!(shift, Shift::Paused | Shift::Resumed))?;
    let has_run_since = firing_before(firings, at).is_some_and(|firing| firing.claimed > *when);
    (*shift == Shift::Paused && !has_run_since).then_some(SlotCause::Paused)
}
