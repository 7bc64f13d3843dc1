//! The slots of a job with an interval. Hermes counts each from the end of the run before, so they drift.

use super::evidence::{Certainty, Due, EARLY, Evidence, Fit, recorded_slot};
use crate::model::{MINUTE, Time};

/// Oldest first.
pub fn dues(evidence: &Evidence<'_>, period: i64, grace: i64) -> Vec<Due> {
    let Evidence {
        job, era, firings, ..
    } = evidence;
    let series = |first: Time, before: Time| {
        let times = std::iter::successors(Some(first), move |at| Some(at.plus(period)));
        times
            .take_while(move |at| *at < before)
            .filter(|at| *at > evidence.from)
    };
    let mut dues = before_the_first_fire(evidence, period);
    // The last fire came when the era's interval says that it should have.
    let mut is_vouched_for = era.certainty == Certainty::Known;
    // An era that began long before the fires in hand says nothing of when the first of them was due.
    let has_first_fire =
        era.begins > evidence.from || evidence.own_firings().count() < firings.len();
    let mut expected = match era.counts_from {
        Some(from) if has_first_fire => Some(from.plus(period)),
        _ => None,
    };
    for (position, firing) in evidence.own_firings() {
        let is_as_expected = |at: Time| {
            expected.is_some_and(|expected| (-MINUTE..=grace).contains(&at.since(expected)))
        };
        let slot = match (recorded_slot(firing), expected) {
            (Some(recorded), _) => Some(recorded),
            (None, None) => Some(firing.claimed),
            (None, Some(at)) if is_as_expected(firing.claimed) => Some(at.min(firing.claimed)),
            (None, Some(at)) if at < firing.claimed => {
                let is_believed = is_vouched_for || evidence.outage_at(at).is_some();
                (is_believed && evidence.may_be_caught_up(at, position)).then_some(at)
            }
            // It came early, so someone started it.
            (None, Some(_)) => None,
        };
        if let Some(expected) = expected {
            let left_out = series(expected, slot.unwrap_or(firing.claimed).plus(-grace));
            dues.extend(left_out.map(|at| Due::untaken(at, false)));
        }
        if let Some(slot) = slot {
            let is_caught_up = firing.claimed.since(slot) > grace;
            let is_explained = firing.recorded_due.is_some() || evidence.outage_at(slot).is_some();
            let fit = if expected.is_none() || is_as_expected(slot) {
                Fit::Given
            } else {
                evidence.fit_of_other(slot, position)
            };
            is_vouched_for = is_as_expected(slot) && (is_explained || !is_caught_up);
            dues.push(Due {
                fit,
                ..Due::taken(slot, position)
            });
            let skipped = series(slot.plus(period), firing.claimed);
            dues.extend(skipped.map(|at| Due::untaken(at, is_as_expected(slot) || is_explained)));
        }
        expected = firing.ended.map(|ended| ended.plus(period));
    }
    let is_running = firings.last().is_some_and(|last| last.ended.is_none());
    if is_running || evidence.is_over() {
        return dues;
    }
    let end = evidence.until().plus(1);
    let is_held = |at: &Time| (evidence.holds)(*at).is_some();
    let rest: Vec<Time> = if era.is_present() {
        // A resume can store another next run than the one that the last fire gave.
        let held: Vec<Time> = expected
            .into_iter()
            .flat_map(|first| series(first, end))
            .take_while(is_held)
            .collect();
        let free_from = held.last().map(|last| last.plus(period / 2));
        let stored = job
            .next_run
            .into_iter()
            .flat_map(|first| series(first, end));
        held.into_iter()
            .chain(stored.filter(|at| Some(*at) > free_from))
            .collect()
    } else {
        // The next run that was stored then is gone, so only the times that something is known to have stopped count.
        let first = match (expected, job.created_at) {
            (None, Some(created)) if firings.is_empty() => Some(created.plus(period)),
            _ => expected,
        };
        let times = first.into_iter().flat_map(|first| series(first, end));
        times
            .filter(|at| is_held(at) || evidence.outage_at(*at).is_some())
            .collect()
    };
    dues.extend(rest.into_iter().map(|at| Due::untaken(at, true)));
    dues
}

/// Nothing shows when these were due, so they are counted back from the oldest fire that is known.
fn before_the_first_fire(evidence: &Evidence<'_>, period: i64) -> Vec<Due> {
    if evidence.era.begins != Time::MIN {
        return Vec::new();
    }
    let Some(first) = evidence.firings.first() else {
        return Vec::new();
    };
    // A job is first due one interval after it was made.
    let first_possible = evidence
        .job
        .created_at
        .map_or(Time::MIN, |created| created.plus(period - EARLY));
    let known = recorded_slot(first).unwrap_or(first.claimed);
    let earlier = std::iter::successors(Some(known.plus(-period)), |at| Some(at.plus(-period)));
    let possible = earlier.take_while(|at| *at > evidence.from && *at >= first_possible);
    let mut dues: Vec<Due> = possible.map(|at| Due::untaken(at, false)).collect();
    dues.reverse();
    dues
}
