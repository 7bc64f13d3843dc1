//! What each job is still going to cost this month: the runs that its schedule gives, at the price of its recent ones.

use super::{agenda, fires};
use crate::home::Reader;
use crate::home::link::{self, LinkedFire};
use crate::model::{Clock, DAY, Job, JobRef, Schedule, Time, Usage};

/// A job that has not run for a week is priced by this many of its last runs.
const OLDER_SAMPLES: usize = 3;

pub struct Outlook {
    pub job: JobRef,
    /// The fires whose mean cost its coming runs are taken to have.
    pub samples: Vec<LinkedFire>,
    runs: u64,
}

impl Outlook {
    /// The share of the coming cost that rests on what one sample used.
    pub fn expected_from(&self, used: Usage) -> Usage {
        let weight = self.runs as f64 / self.samples.len() as f64;
        Usage {
            cost_usd: used.cost_usd.map(|cost| cost * weight),
            unpriced: used.unpriced,
            ..Usage::default()
        }
    }
}

/// For each job in scope that uses a model, has run before, and is due again this month.
pub fn of_month(reader: &Reader, clock: &Clock) -> Vec<Outlook> {
    let month_end = clock.month().1;
    let of_job = |job: &Job| {
        let own = job.reference()?;
        let samples = samples(reader, &own, clock.now);
        let runs = runs_before(reader, job, &samples, clock.now, month_end);
        (runs > 0 && !samples.is_empty()).then_some(Outlook {
            job: own,
            samples,
            runs,
        })
    };
    let jobs = reader.jobs().filter(|job| job.is_active() && !job.no_agent);
    let outlooks: Vec<Outlook> = jobs.filter_map(of_job).collect();
    link::read_sessions(reader, outlooks.iter().flat_map(|it| &it.samples));
    outlooks
}

/// A fire that is still running has spent only a part of its cost, so it is no sample.
fn samples(reader: &Reader, job: &JobRef, now: Time) -> Vec<LinkedFire> {
    let is_sample = |fire: &LinkedFire| {
        let is_open = fire.run.as_ref().is_some_and(|run| run.status.is_open());
        fire.at <= now.plus(1) && !is_open
    };
    let week_ago = now.plus(-7 * DAY);
    let mut fires = fires::of_job(reader, job, week_ago);
    fires.retain(is_sample);
    if fires.is_empty() {
        fires = fires::with_earlier(reader, job, week_ago, OLDER_SAMPLES);
        fires.retain(is_sample);
    }
    fires
}

/// How many of the runs in [`agenda::runs_of`] come before `end`. They are counted, since there can be very many.
fn runs_before(reader: &Reader, job: &Job, samples: &[LinkedFire], now: Time, end: Time) -> u64 {
    let next = agenda::runs_of(reader, job, now).next();
    let Some((first, _)) = next.filter(|(first, _)| *first < end) else {
        return 0;
    };
    // Hermes counts an interval from the end of a run.
    let schedule = match &job.schedule {
        Schedule::Interval { minutes } => Schedule::Interval {
            minutes: minutes + mean_seconds(samples) / 60.0,
        },
        other => other.clone(),
    };
    let later = schedule.repeats_between(first.max(now), end, &agenda::zone_of(reader, job));
    let left = job
        .repeat_limit
        .map(|limit| limit.saturating_sub(job.completed));
    (1 + later).min(left.unwrap_or(u64::MAX).max(1))
}

fn mean_seconds(fires: &[LinkedFire]) -> f64 {
    let runs = fires.iter().filter_map(|fire| fire.run.as_deref());
    let lengths = runs.filter_map(|run| Some(run.ended()?.since(run.claimed).max(0) as f64));
    lengths.sum::<f64>() / fires.len().max(1) as f64
}
