//! What fires next. The stored `next_run_at` rules; the runs after it are estimates.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use jiff::tz::{Offset, TimeZone};

use crate::home::{JobPlace, Reader};
use crate::model::{Job, MINUTE, Time};

#[derive(Clone, Copy, Debug)]
pub struct ComingRun {
    pub job: JobPlace,
    pub at: Time,
    /// Worked out by us, not stored by Hermes.
    pub estimated: bool,
    /// How many other jobs fire in the same minute.
    pub collisions: usize,
}

/// The zone that the job's schedule is read in. With none configured it is the host's, and on
/// a copy from another host the offset of the stored next run is the better guide.
pub fn zone_of(reader: &Reader, job: &Job) -> TimeZone {
    let Some(store) = reader.store(&job.profile) else {
        return TimeZone::UTC;
    };
    if store.settings().own_zone.is_none()
        && let (Some(next), Some(written)) = (job.next_run, job.next_run_offset)
        && next.offset_in(store.zone()) != written
        && let Ok(offset) = Offset::from_seconds(written)
    {
        return TimeZone::fixed(offset);
    }
    store.zone().clone()
}

/// A job's coming runs, each with whether it is an estimate. An overdue job fires once, not once a missed slot.
pub fn runs_of(
    reader: &Reader,
    job: &Job,
    now: Time,
) -> impl Iterator<Item = (Time, bool)> + use<> {
    let zone = zone_of(reader, job);
    let stored = job.next_run.map(|at| (at, false));
    let schedule = job.schedule.clone();
    let from = job.next_run.unwrap_or(now).max(now);
    let repeats = !schedule.is_once() || stored.is_none() && job.last_run.is_none();
    let later = schedule
        .runs_after(from, &zone)
        .take(if repeats { usize::MAX } else { 0 })
        .map(|at| (at, true));
    let left = job.repeat_limit.map_or(usize::MAX, |limit| {
        limit.saturating_sub(job.completed).max(1) as usize
    });
    stored
        .into_iter()
        .chain(later)
        .take(if job.is_active() { left } else { 0 })
}

/// Every run in scope up to `until`, soonest first. It is worked out as it is read.
pub fn upcoming(reader: &Reader, now: Time, until: Time) -> impl Iterator<Item = ComingRun> {
    let jobs: Vec<&Job> = reader.jobs().collect();
    let places: Vec<JobPlace> = jobs.iter().map(|job| reader.place_of(job)).collect();
    let mut series: Vec<_> = jobs.iter().map(|job| runs_of(reader, job, now)).collect();
    let firsts = series
        .iter_mut()
        .enumerate()
        .filter_map(|(index, runs)| Some(Reverse((runs.next()?, index))));
    let mut queue: BinaryHeap<_> = firsts.collect();
    let minutes = std::iter::from_fn(move || {
        let minute = queue
            .peek()
            .map(|Reverse(((at, _), _))| *at)
            .filter(|at| *at <= until)?
            .floor(MINUTE);
        let mut runs = Vec::new();
        while let Some(&Reverse(((at, estimated), index))) = queue
            .peek()
            .filter(|Reverse(((at, _), _))| at.floor(MINUTE) == minute)
        {
            queue.pop();
            queue.extend(series[index].next().map(|run| Reverse((run, index))));
            runs.push((
                index,
                ComingRun {
                    job: places[index],
                    at,
                    estimated,
                    collisions: 0,
                },
            ));
        }
        let others = runs.iter().map(|(index, _)| *index).unique().count() - 1;
        Some(runs.into_iter().map(move |(_, run)| ComingRun {
            collisions: others,
            ..run
        }))
    });
    minutes.flatten()
}
