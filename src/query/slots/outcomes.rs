//! Gives each time that a job was due an outcome and a cause. A miss is never invented: where the evidence
//! allows another story, the slot is unknown.

use super::evidence::{Certainty, Due, Evidence, Fit, LEAST_GRACE, recorded_slot};
use super::{by_clock, by_interval};
use crate::home::link::LONGEST_WAIT;
use crate::model::{DAY, HOUR, MINUTE, Schedule, Slot, SlotCause, SlotOutcome, Time};

/// The era's times, oldest first, each with the fire that took it.
pub fn dues(evidence: &Evidence<'_>) -> Vec<Due> {
    let era = evidence.era;
    let grace = evidence.grace();
    let mut dues = match &era.schedule {
        Schedule::Cron { .. } => by_clock::dues(evidence, grace),
        Schedule::Interval { minutes } => {
            by_interval::dues(evidence, ((minutes * 60.0) as i64).max(MINUTE), grace)
        }
        Schedule::Once { at } => one_shot(evidence, at.at(&era.zone)),
        Schedule::Unusable { .. } => recorded_only(evidence),
    };
    drop_times_of_another_schedule(evidence, &mut dues);
    dues.retain(|due| due.at > evidence.from.max(era.begins) && due.at <= era.ends);
    dues
}

/// Between two fires that each kept to another schedule, and before the first, this one's times were no slots.
fn drop_times_of_another_schedule(evidence: &Evidence<'_>, dues: &mut Vec<Due>) {
    if evidence.era.certainty == Certainty::Unknown {
        return dues.retain(|due| due.taken_by.is_some());
    }
    let taken = dues.iter().filter(|due| due.taken_by.is_some());
    let fires: Vec<Due> = taken.copied().collect();
    let is_other = |due: &Due| {
        let next = fires.partition_point(|fire| fire.at < due.at);
        let is_stray = |fire: &Due| fire.fit == Fit::Stray;
        fires.get(next).is_some_and(is_stray) && fires[..next].last().is_none_or(is_stray)
    };
    dues.retain(|due| due.taken_by.is_some() || due.is_vouched_for || !is_other(due));
}

/// Visits the slots, oldest first. A job can have millions, so they are never gathered.
pub fn judge(evidence: &Evidence<'_>, dues: &[Due], visit: &mut dyn FnMut(Slot)) {
    let grace = evidence.grace();
    let is_regular = regular_gaps(evidence, dues, grace);
    let mut gap = 0;
    for due in dues {
        if let Some(position) = due.taken_by {
            visit(taken(evidence, due, position, grace));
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
    evidence
        .own_firings()
        .filter_map(|(position, firing)| Some(Due::taken(recorded_slot(firing)?, position)))
        .collect()
}

fn one_shot(evidence: &Evidence<'_>, at: Time) -> Vec<Due> {
    let mut dues = recorded_only(evidence);
    let is_recorded = dues.iter().any(|due| due.at.since(at).abs() < MINUTE);
    if at > evidence.until() || is_recorded {
        return dues;
    }
    match evidence
        .firings
        .iter()
        .position(|firing| firing.claimed >= at.plus(-MINUTE))
    {
        Some(position) => dues.push(Due::taken(at, position)),
        // It was run by hand before its time, which used it up.
        None if evidence.is_over() => {}
        None if !evidence.era.is_present() && evidence.own_firings().next().is_some() => {}
        None => dues.push(Due::untaken(at, true)),
    }
    dues
}

fn taken(
    evidence: &Evidence<'_>,
    &Due { at: due, fit, .. }: &Due,
    position: usize,
    grace: i64,
) -> Slot {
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
    } else if let Fit::Explained(cause) = fit {
        Some(cause)
    } else {
        (evidence.is_by_hand(position) || firing.claimed.since(due) < -MINUTE)
            .then_some(SlotCause::TriggerTookIt)
    };
    // From 0.21.5, a job that is resumed runs at once for the slot that passed while it was paused.
    let outcome = match (is_late, cause) {
        (true, Some(SlotCause::Paused)) => SlotOutcome::Held,
        (true, _) => SlotOutcome::Late,
        (false, _) => SlotOutcome::Ran,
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
    let Evidence { job, era, .. } = evidence;
    let at = due.at;
    let unknown = |cause| Some((SlotOutcome::Unknown, Some(cause)));
    let clocks_change_within = |seconds: i64| {
        at.plus(-seconds).offset_in(&era.zone) != at.plus(seconds).offset_in(&era.zone)
    };
    let is_by_clock = matches!(era.schedule, Schedule::Cron { .. });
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
        let is_kept = evidence.catches_up && !era.schedule.is_once() && at.since(stored) == 0;
        let outcome = if is_kept || age <= grace {
            SlotOutcome::Waiting
        } else {
            SlotOutcome::Missed
        };
        return Some((outcome, obstacle(evidence, at)));
    }
    if age <= LEAST_GRACE && era.is_present() {
        return Some((SlotOutcome::Waiting, None));
    }
    let is_first = evidence
        .firings
        .first()
        .is_none_or(|first| first.claimed > at);
    let has_every_run = job.completed <= evidence.firings.len() as u64;
    let is_believed =
        due.is_vouched_for || is_first && has_every_run && evidence.outage_at(at).is_some();
    if !(evidence.is_complete_at)(at) || is_first && !is_believed {
        return unknown(SlotCause::EvidenceGone);
    }
    if !is_believed || era.certainty == Certainty::Changing {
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
