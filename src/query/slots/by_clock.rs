//! The slots of a job with a cron expression: the expression gives the times, and fires are matched to them.

use super::evidence::{Due, EARLY, Evidence, recorded_slot};
use crate::model::Time;

/// Oldest first.
pub fn dues(evidence: &Evidence<'_>, grace: i64) -> Vec<Due> {
    let Evidence { job, firings, .. } = evidence;
    // Matching starts with the fire before the first wanted slot, which vouches for those after it.
    let before = firings
        .iter()
        .rfind(|firing| firing.claimed < evidence.from);
    let start = before.map_or(evidence.from, |firing| {
        recorded_slot(firing)
            .unwrap_or(firing.claimed.plus(-grace))
            .plus(-1)
    });
    let end = match firings.last() {
        Some(last) if job.is_completed() => last.claimed.plus(EARLY),
        None if job.is_completed() => return Vec::new(),
        _ => evidence.now,
    };
    let times = job
        .schedule
        .runs_after(start.max(job.created_at.unwrap_or(start)), &evidence.zone);
    let mut dues: Vec<Due> = times
        .take_while(|at| *at <= end)
        .map(|at| Due::untaken(at, false))
        .collect();

    let off_schedule = match_by_record(evidence, &mut dues, start);
    let unmatched = match_by_time(evidence, &mut dues, grace);
    vouch_and_catch_up(evidence, &mut dues, &off_schedule, &unmatched);
    dues.extend(off_schedule);
    dues.sort_by_key(|due| due.at);
    dues
}

/// Returns the recorded slots that the present expression does not give.
fn match_by_record(evidence: &Evidence<'_>, dues: &mut [Due], start: Time) -> Vec<Due> {
    let mut off_schedule = Vec::new();
    for (position, firing) in evidence.firings.iter().enumerate() {
        let Some(at) = recorded_slot(firing).filter(|at| *at > start) else {
            continue;
        };
        match dues.binary_search_by_key(&at, |due| due.at) {
            Ok(found) => dues[found] = Due::taken(at, dues[found].taken_by.unwrap_or(position)),
            Err(_) => off_schedule.push(Due::taken(at, position)),
        }
    }
    off_schedule
}

/// Gives each fire that names no slot the one just before it, or one that fell within its run. Returns the rest.
fn match_by_time(evidence: &Evidence<'_>, dues: &mut [Due], grace: i64) -> Vec<usize> {
    let mut unmatched = Vec::new();
    for (position, firing) in evidence.firings.iter().enumerate() {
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
            Some(at) => dues[at] = Due::taken(dues[at].at, position),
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
    off_schedule: &[Due],
    unmatched: &[usize],
) {
    let mut vouched_until: Option<Time> = None;
    let mut caught_up_by = None;
    for due in dues {
        if due.taken_by.is_some() {
            let next_stray = off_schedule.partition_point(|stray| stray.at <= due.at);
            let stray = off_schedule.get(next_stray);
            vouched_until = Some(stray.map_or(Time::MAX, |stray| stray.at));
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
