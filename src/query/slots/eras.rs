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
    for (at, shift) in shifts.iter().rev() {
        let Shift::Rescheduled { since, before } = shift else {
            continue;
        };
        let before = before
            .as_ref()
            .map(|before| with_zone_of(before, &era.schedule));
        let mut span = ((*since).min(era.ends), (*at).min(era.ends));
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
