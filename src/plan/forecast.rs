//! What a write will do to a job's cost and timing, for the review.

use super::Abilities;
use crate::home::Reader;
use crate::model::session::dollars;
use crate::model::{Clock, DAY, Fields, Job, MINUTE, Schedule, Time};
use crate::query::{agenda, costs};

pub fn monthly_cost(reader: &Reader, job: &Job, after: &Fields, now: Time) -> Option<String> {
    let zone = agenda::zone_of(reader, job);
    let runs = |schedule: &Schedule| {
        schedule
            .runs_after(now, &zone)
            .take_while(|at| *at <= now.plus(30 * DAY))
            .count()
    };
    let before = runs(&job.schedule);
    let after = runs(&after.schedule().ok()?);
    if before == after || job.no_agent || job.last_run.is_none() {
        return None;
    }
    let own = job.reference()?;
    Some(match costs::per_run(reader, &own) {
        Some(each) => format!(
            "its monthly cost goes from about {} to about {} ({before} runs to {after}, at {} a run lately)",
            dollars(each * before as f64),
            dollars(each * after as f64),
            dollars(each)
        ),
        None => {
            format!("it goes from {before} runs a month to {after}; what that costs is unknown")
        }
    })
}

/// Hermes counts an interval from the moment of resuming, so jobs that were apart fall into step.
pub fn lost_stagger(job: &Job, abilities: &Abilities, clock: &Clock) -> Option<String> {
    if job.enabled || !matches!(job.schedule, Schedule::Interval { .. }) {
        return None;
    }
    let stored = job.next_run?;
    let anew = job.schedule.runs_after(clock.now, &clock.zone).next()?;
    let fires_at_once = abilities.resume_keeps_missed_run && stored <= clock.now;
    (!fires_at_once && anew.since(stored).abs() > MINUTE).then(|| {
        format!("its interval starts again, so it loses its stagger: the next run is at about {}, not {}", clock.short(anew), clock.short(stored))
    })
}
