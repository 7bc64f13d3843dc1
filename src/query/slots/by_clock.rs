//! The slots of a job with a cron expression: the expression gives the times, and fires are matched to them.

use itertools::Itertools;

use super::evidence::{Certainty, Due, EARLY, Evidence, Fit, recorded_slot};
use crate::model::{HOUR, SlotCause, Time};

/// Oldest first.
pub fn dues(evidence: &Evidence<'_>, grace: i64) -> Vec<Due> {
    let Evidence {
        job, era, firings, ..
    } = evidence;
    // Matching starts with the fire before the first wanted slot, which vouches for those after it.
    let before = firings
        .iter()
        .rfind(|firing| firing.claimed < evidence.from);
    let start = before.map_or(evidence.from, |firing| {
        recorded_slot(firing)
            .unwrap_or(firing.claimed.plus(-grace))
            .plus(-1)
    });
    let start = start.max(era.begins);
    let end = match firings.last() {
        Some(last) if evidence.is_over() => last.claimed.plus(EARLY),
        None if evidence.is_over() => return Vec::new(),
        _ => evidence.until(),
    };
    let times = era
        .schedule
        .runs_after(start.max(job.created_at.unwrap_or(start)), &era.zone);
    let mut dues: Vec<Due> = times
        .take_while(|at| *at <= end)
        .map(|at| Due::untaken(at, false))
        .collect();
    if let Some(carried) = era.carried.filter(|at| start < *at && *at <= end)
        && let Err(position) = dues.binary_search_by_key(&carried, |due| due.at)
    {
        let fit = Fit::Explained(SlotCause::KeptFromMove);
        dues.insert(
            position,
            Due {
                fit,
                ..Due::untaken(carried, false)
            },
        );
    }

    let mut off_schedule = match_by_record(evidence, &mut dues, start);
    off_schedule.retain(|due| !takes_slot_by_old_offset(evidence, &mut dues, due));
    let unmatched = match_by_time(evidence, &mut dues, grace);
    // The job waited for the run that it had brought along. Hermes drops that one where the new zone's clock is behind.
    dues.retain(|due| {
        due.taken_by.is_some() || Some(due.at) > era.carried || Some(due.at) == job.next_run
    });
    let strays = off_schedule.iter().filter(|due| due.fit == Fit::Stray);
    let strays: Vec<Time> = strays.map(|due| due.at).sorted().collect();
    vouch_and_catch_up(evidence, &mut dues, &strays, &unmatched);
    dues.extend(off_schedule);
    dues.sort_by_key(|due| due.at);
    dues
}

/// Returns the recorded slots that the expression does not give.
fn match_by_record(evidence: &Evidence<'_>, dues: &mut [Due], start: Time) -> Vec<Due> {
    let mut off_schedule = Vec::new();
    for (position, firing) in evidence.own_firings() {
        let Some(at) = recorded_slot(firing).filter(|at| *at > start) else {
            continue;
        };
        match dues.binary_search_by_key(&at, |due| due.at) {
            Ok(found) => {
                dues[found].taken_by.get_or_insert(position);
            }
            Err(_) => off_schedule.push(Due {
                fit: evidence.fit_of_other(at, position),
                ..Due::taken(at, position)
            }),
        }
    }
    off_schedule
}

/// With no timezone set, Hermes works out the next run with the offset of the last. After a change of the clocks that
/// run is off by the change, and it stands for the time that the expression gives.
fn takes_slot_by_old_offset(evidence: &Evidence<'_>, dues: &mut [Due], recorded: &Due) -> bool {
    const LARGEST_CHANGE: i64 = 2 * HOUR;
    let clocks_moved = |position: usize| {
        let previous = evidence.firings[..position].last();
        let at_creation = || Some(evidence.job.created_at?.offset_in(&evidence.era.zone));
        let before = previous.map_or_else(at_creation, |previous| previous.offset)?;
        Some(i64::from(evidence.firings[position].offset? - before))
    };
    let Some(moved) = recorded.taken_by.and_then(clocks_moved) else {
        return false;
    };
    let Ok(meant) = dues.binary_search_by_key(&recorded.at.plus(-moved), |due| due.at) else {
        return false;
    };
    // The slots must stay in order, which they do unless the expression gives another time in between.
    let next = dues.partition_point(|due| due.at < recorded.at);
    if moved.abs() > LARGEST_CHANGE
        || dues[meant].taken_by.is_some()
        || ![meant, meant + 1].contains(&next)
    {
        return false;
    }
    dues[meant] = Due {
        fit: Fit::Explained(SlotCause::OldOffset),
        ..*recorded
    };
    true
}

/// Gives each fire that names no slot the one just before it, or one that fell within its run. Returns the rest.
fn match_by_time(evidence: &Evidence<'_>, dues: &mut [Due], grace: i64) -> Vec<usize> {
    let mut unmatched = Vec::new();
    for (position, firing) in evidence.own_firings() {
        if recorded_slot(firing).is_some() {
            continue;
        }
        let next = dues.partition_point(|due| due.at <= firing.claimed.plus(EARLY));
        let is_free = |at: &usize| dues.get(*at).is_some_and(|due| due.taken_by.is_none());
        let just_before = next
            .checked_sub(1)
            .filter(|at| is_free(at) && firing.claimed.since(dues[*at].at) <= grace);
        let within_run = Some(next)
            .filter(|at| is_free(at) && dues[*at].at <= firing.ended.unwrap_or(evidence.now));
        match just_before.or(within_run) {
            Some(at) => dues[at].taken_by = Some(position),
            None => unmatched.push(position),
        }
    }
    unmatched
}

/// Goes through the slots in order. A fire that kept to the schedule vouches for the slots after it, until one
/// that did not. A fire that has no slot yet takes the first of those that it follows, as Hermes's catch-up does.
fn vouch_and_catch_up(
    evidence: &Evidence<'_>,
    dues: &mut [Due],
    strays: &[Time],
    unmatched: &[usize],
) {
    let first_stray_after = |at: Time| {
        let next = strays.partition_point(|stray| *stray <= at);
        strays.get(next).copied().unwrap_or(Time::MAX)
    };
    let era = evidence.era;
    let mut vouched_until =
        (era.certainty == Certainty::Known).then(|| first_stray_after(era.begins));
    let mut caught_up_by = None;
    for due in dues {
        if due.taken_by.is_some() {
            vouched_until = Some(first_stray_after(due.at));
            continue;
        }
        due.is_vouched_for = vouched_until.is_some_and(|until| due.at < until);
        let next_fire = evidence
            .firings
            .partition_point(|firing| firing.claimed < due.at);
        let is_free =
            caught_up_by != Some(next_fire) && unmatched.binary_search(&next_fire).is_ok();
        if due.is_vouched_for && is_free && evidence.may_be_caught_up(due.at, next_fire) {
            *due = Due::taken(due.at, next_fire);
            caught_up_by = Some(next_fire);
            // With no outage to explain it, the fire may as well have kept to another schedule.
            if evidence.outage_at(due.at).is_none() {
                vouched_until = Some(evidence.firings[next_fire].claimed);
            }
        }
    }
}
