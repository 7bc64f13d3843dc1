//! Cuts a job's past into the stretches in which it had one schedule in one zone.

use jiff::tz::TimeZone;

use super::evidence::{Certainty, Era, recorded_slot};
use crate::model::{Firing, MINUTE, Schedule, Shift, Time};

/// A move between profiles whose zones differ.
pub struct ZoneChange {
    pub at: Time,
    pub before: TimeZone,
}

/// Oldest first. `present` is the job's schedule and zone as if they had always held, and the rest is oldest first.
pub fn of(
    present: &Era,
    shifts: &[(Time, Shift)],
    moves: &[ZoneChange],
    firings: &[Firing],
) -> Vec<Era> {
    let mut eras = by_schedule(present, shifts, firings);
    for change in moves.iter().rev() {
        cut_at_move(&mut eras, change);
    }
    carry_stored_runs(&mut eras, moves);
    eras
}

/// Goes back from the present, since each change says what was before it.
fn by_schedule(present: &Era, shifts: &[(Time, Shift)], firings: &[Firing]) -> Vec<Era> {
    let mut eras = Vec::new();
    let mut era = present.clone();
    let mut known = shifts.iter().rev().filter_map(|(at, shift)| match shift {
        Shift::Rescheduled { since, before } => Some(((*since, *at), before.clone())),
        Shift::Paused | Shift::Resumed => None,
    });
    while let Some(((since, at), before)) = known.next().or_else(|| interval_before(&era, firings))
    {
        let before = before.map(|before| with_zone_of(&before, &era.schedule));
        let mut span = (since.min(era.ends), at.min(era.ends));
        if let Some(before) = &before {
            span = narrowed(span, before, &era, firings);
        }
        let (since, at) = span;
        let last_in_span = firings
            .iter()
            .rfind(|firing| since < firing.claimed && firing.claimed <= at);
        eras.push(Era {
            begins: at,
            counts_from: last_in_span.map_or(Some(at), |firing| firing.ended),
            certainty: match era.certainty {
                Certainty::Unknown => Certainty::Unknown,
                _ => Certainty::Known,
            },
            ..era.clone()
        });
        if since < at {
            eras.push(Era {
                begins: since,
                ends: at,
                certainty: Certainty::Changing,
                ..era.clone()
            });
        }
        era.ends = since;
        era.certainty = if before.is_some() {
            Certainty::Assumed
        } else {
            Certainty::Unknown
        };
        era.schedule = before.unwrap_or(era.schedule);
    }
    eras.push(era);
    eras.reverse();
    eras
}

/// The span in which a schedule changed, and what it was before, if that is known.
type Change = ((Time, Time), Option<Schedule>);

/// The last change of an interval that only its fires show, as for a script, whose outputs name no schedule. A slot
/// lies one interval after the end of the run before it, so two fires in a row that agree on another prove it.
fn interval_before(era: &Era, firings: &[Firing]) -> Option<Change> {
    const TOLERANCE: i64 = 10;
    let Schedule::Interval { minutes } = era.schedule else {
        return None;
    };
    let whole_minutes = |seconds: i64| {
        let whole = (seconds + MINUTE / 2) / MINUTE;
        (whole > 0 && (seconds - whole * MINUTE).abs() <= TOLERANCE).then_some(whole as f64)
    };
    let other_interval = |previous: &Firing, firing: &Firing| {
        if previous.has_failed {
            return None;
        }
        let slot = recorded_slot(firing)?;
        // An outside scheduler may count from slot to slot.
        let from_slot =
            recorded_slot(previous).and_then(|earlier| whole_minutes(slot.since(earlier)));
        whole_minutes(slot.since(previous.ended?))
            .filter(|other| *other != minutes && from_slot != Some(minutes))
    };
    let earlier = &firings[..firings.partition_point(|firing| firing.claimed < era.ends)];
    earlier
        .windows(3)
        .enumerate()
        .rev()
        .find_map(|(position, three)| {
            let minutes = other_interval(&three[1], &three[2])?;
            if other_interval(&three[0], &three[1]) != Some(minutes) {
                return None;
            }
            let next = firings[position + 3..]
                .iter()
                .find(|firing| recorded_slot(firing).is_some())?;
            Some((
                (three[2].claimed, next.claimed),
                Some(Schedule::Interval { minutes }),
            ))
        })
}

/// A schedule's text does not hold the zone that an orchestrator's job can have of its own.
fn with_zone_of(schedule: &Schedule, other: &Schedule) -> Schedule {
    match (schedule, other) {
        (Schedule::Cron { expr, .. }, Schedule::Cron { zone, .. }) => Schedule::Cron {
            expr: expr.clone(),
            zone: zone.clone(),
        },
        _ => schedule.clone(),
    }
}

/// Shortens the span in which a schedule changed, by the fires in it that only one of the two schedules gives.
fn narrowed(
    (mut since, at): (Time, Time),
    before: &Schedule,
    after: &Era,
    firings: &[Firing],
) -> (Time, Time) {
    for (position, firing) in firings.iter().enumerate() {
        let Some(slot) = recorded_slot(firing).filter(|slot| since < *slot && firing.claimed <= at)
        else {
            continue;
        };
        let previous_end = firings[..position]
            .last()
            .and_then(|previous| previous.ended);
        let gives = |schedule: &Schedule| {
            let counted_from = match schedule {
                Schedule::Interval { .. } => previous_end,
                _ => Some(slot.plus(-1)),
            };
            let next = counted_from.and_then(|from| schedule.runs_after(from, &after.zone).next());
            next.is_some_and(|next| next.since(slot).abs() < MINUTE)
        };
        match (gives(before), gives(&after.schedule)) {
            (true, false) => since = firing.claimed,
            (false, true) => return (since, firing.claimed),
            _ => {}
        }
    }
    (since, at)
}

/// Gives everything before a move the zone that the job left. An interval is the same in every zone, and is not cut.
fn cut_at_move(eras: &mut Vec<Era>, change: &ZoneChange) {
    let position = eras.partition_point(|era| era.ends <= change.at);
    let mut earlier = position;
    if let Some(era) = eras.get_mut(position)
        && era.begins < change.at
        && matches!(era.schedule, Schedule::Cron { zone: None, .. })
    {
        let before = Era {
            ends: change.at,
            ..era.clone()
        };
        era.begins = change.at;
        if era.certainty == Certainty::Assumed {
            era.certainty = Certainty::Known;
        }
        eras.insert(position, before);
        earlier += 1;
    }
    for era in &mut eras[..earlier] {
        era.zone = change.before.clone();
    }
}

/// A move keeps the stored next run, so the new zone counts only after that.
fn carry_stored_runs(eras: &mut [Era], moves: &[ZoneChange]) {
    for position in 1..eras.len() {
        let begins = eras[position].begins;
        let left = &eras[position - 1];
        if moves.iter().any(|change| change.at == begins) {
            let still_stored = left.carried.filter(|at| *at > begins);
            let next = || left.schedule.runs_after(begins, &left.zone).next();
            eras[position].carried = still_stored.or_else(next);
        }
    }
}
