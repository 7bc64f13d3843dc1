//! Gives each time that a job was due an outcome and a cause. A miss is never invented: where the evidence
//! allows another story, the slot is unknown.

use super::evidence::{Due, Evidence, LEAST_GRACE, recorded_slot};
use super::{by_clock, by_interval};
use crate::home::link::LONGEST_WAIT;
use crate::model::{DAY, HOUR, MINUTE, Schedule, Slot, SlotCause, SlotOutcome, Time};

/// Visits the slots, oldest first. A job can have millions, so they are never gathered.
pub fn account(evidence: &Evidence<'_>, visit: &mut dyn FnMut(Slot)) {
    let grace = evidence.grace();
    let mut dues = match &evidence.job.schedule {
        Schedule::Cron { .. } => by_clock::dues(evidence, grace),
        Schedule::Interval { minutes } => {
            by_interval::dues(evidence, ((minutes * 60.0) as i64).max(MINUTE), grace)
        }
        Schedule::Once { at } => one_shot(evidence, at.at(&evidence.zone)),
        Schedule::Unusable { .. } => recorded_only(evidence),
    };
    dues.retain(|due| due.at > evidence.from);

    let is_regular = regular_gaps(evidence, &dues, grace);
    let mut gap = 0;
    for due in &dues {
        if let Some(position) = due.taken_by {
            visit(taken(evidence, due.at, position, grace));
            gap += 1;
            continue;
        }
        let (outcome, cause) = match untaken(evidence, due, grace) {
            Some(UNEXPLAINED_MISS) if is_regular[gap] => {
                (SlotOutcome::Unknown, Some(SlotCause::OtherSchedule))
            }
            Some(judged) => judged,
            None => continue,
        };
        visit(Slot {
            due: due.at,
            outcome,
            fire: None,
            cause,
        });
    }
}

const UNEXPLAINED_MISS: (SlotOutcome, Option<SlotCause>) = (SlotOutcome::Missed, None);

/// For each gap between two fires, whether it is one of several in a row that have unexplained misses. A scheduler
/// does not skip slots between every two runs, so that pattern is a job that has been made more frequent.
fn regular_gaps(evidence: &Evidence<'_>, dues: &[Due], grace: i64) -> Vec<bool> {
    const GAPS_IN_A_ROW: usize = 3;
    let is_unexplained = |due: &Due| untaken(evidence, due, grace) == Some(UNEXPLAINED_MISS);
    let gaps = dues.split(|due| due.taken_by.is_some());
    let mut are_regular: Vec<bool> = gaps.map(|gap| gap.iter().any(is_unexplained)).collect();
    for row in are_regular.split_mut(|has_misses| !has_misses) {
        if row.len() < GAPS_IN_A_ROW {
            row.fill(false);
        }
    }
    are_regular
}

fn recorded_only(evidence: &Evidence<'_>) -> Vec<Due> {
    let firings = evidence.firings.iter().enumerate();
    firings
        .filter_map(|(position, firing)| Some(Due::taken(recorded_slot(firing)?, position)))
        .collect()
}

fn one_shot(evidence: &Evidence<'_>, at: Time) -> Vec<Due> {
    let mut dues = recorded_only(evidence);
    let is_recorded = dues.iter().any(|due| due.at.since(at).abs() < MINUTE);
    if at > evidence.now || is_recorded {
        return dues;
    }
    match evidence
        .firings
        .iter()
        .position(|firing| firing.claimed >= at.plus(-MINUTE))
    {
        Some(position) => dues.push(Due::taken(at, position)),
        // It was run by hand before its time, which used it up.
        None if evidence.job.is_completed() => {}
        None => dues.push(Due::untaken(at, true)),
    }
    dues
}

fn taken(evidence: &Evidence<'_>, due: Time, position: usize, grace: i64) -> Slot {
    let firing = &evidence.firings[position];
    if firing.waited > LONGEST_WAIT {
        return Slot {
            due,
            outcome: SlotOutcome::Late,
            fire: Some(firing.clone()),
            cause: Some(SlotCause::NoFreeWorker(firing.waited)),
        };
    }
    // The job's own record usually tells only when its last run ended, which says nothing of when it began.
    let start_is_known = firing.key.is_some() || firing.recorded_due.is_some();
    let is_late = start_is_known && firing.claimed.since(due) > grace;
    let cause = if is_late {
        (evidence.holds)(due).or_else(|| obstacle(evidence, due))
    } else {
        (evidence.is_by_hand(position) || firing.claimed.since(due) < -MINUTE)
            .then_some(SlotCause::TriggerTookIt)
    };
    // From 0.21.5, a job that is resumed runs at once for the slot that passed while it was paused.
    let outcome = if is_late && cause != Some(SlotCause::Paused) {
        SlotOutcome::Late
    } else {
        SlotOutcome::Ran
    };
    Slot {
        due,
        outcome,
        fire: Some(firing.clone()),
        cause,
    }
}

/// `None` for a time that is no slot at all.
fn untaken(
    evidence: &Evidence<'_>,
    due: &Due,
    grace: i64,
) -> Option<(SlotOutcome, Option<SlotCause>)> {
    let job = evidence.job;
    let at = due.at;
    let unknown = |cause| Some((SlotOutcome::Unknown, Some(cause)));
    let clocks_change_within = |seconds: i64| {
        at.plus(-seconds).offset_in(&evidence.zone) != at.plus(seconds).offset_in(&evidence.zone)
    };
    let is_by_clock = matches!(job.schedule, Schedule::Cron { .. });
    // An hour that is skipped or repeated gives times that Hermes never fires.
    if is_by_clock && clocks_change_within(HOUR) {
        return None;
    }
    if let Some(hold) = (evidence.holds)(at) {
        return Some((SlotOutcome::Held, Some(hold)));
    }
    let age = evidence.now.since(at);
    // The stored next run has not moved on, so nothing can have fired since.
    if let Some(stored) = job.coming_run().filter(|stored| *stored <= at.plus(1)) {
        let is_kept = evidence.catches_up && !job.schedule.is_once() && at.since(stored) == 0;
        let outcome = if is_kept || age <= grace {
            SlotOutcome::Waiting
        } else {
            SlotOutcome::Missed
        };
        return Some((outcome, obstacle(evidence, at)));
    }
    if age <= LEAST_GRACE {
        return Some((SlotOutcome::Waiting, None));
    }
    let is_first = evidence
        .firings
        .first()
        .is_none_or(|first| first.claimed > at);
    let has_every_run = job.completed <= evidence.firings.len() as u64;
    let is_believed =
        due.is_vouched_for || is_first && has_every_run && evidence.outage_at(at).is_some();
    if at < evidence.complete_since || is_first && !is_believed {
        return unknown(SlotCause::EvidenceGone);
    }
    if !is_believed || (evidence.had_other_schedule)(at) {
        return unknown(SlotCause::OtherSchedule);
    }
    let cause = obstacle(evidence, at);
    // Releases that record no slots also fire up to an hour off on the day of a change.
    let records_slots = || {
        evidence
            .firings
            .iter()
            .any(|firing| firing.recorded_due.is_some())
    };
    if cause.is_none() && is_by_clock && clocks_change_within(DAY) && !records_slots() {
        return unknown(SlotCause::ClockChange);
    }
    Some((SlotOutcome::Missed, cause))
}

/// What kept the job from firing at a time, where the home shows it.
fn obstacle(evidence: &Evidence<'_>, at: Time) -> Option<SlotCause> {
    if let Some(outage) = evidence.outage_at(at) {
        return Some(SlotCause::SchedulerDown(outage));
    }
    let previous = evidence.firings[..evidence
        .firings
        .partition_point(|firing| firing.claimed < at)]
        .last()?;
    if previous.recorded_due == Some(at) {
        Some(SlotCause::TakenAsDone(previous.claimed))
    } else {
        previous
            .ended
            .is_none_or(|ended| ended >= at)
            .then_some(SlotCause::PreviousRunOpen(previous.claimed))
    }
}
