//! Checks what a job gets from the jobs that it reads. Hermes runs it all the same when that is nothing, or no answer.

use itertools::Itertools;

use super::examined::{Examined, Observation, seen};
use crate::model::{DAY, Job};

/// An answer is long past after this, and after two of its job's periods.
const LEAST_AGE: i64 = 7 * DAY;

pub fn stale(it: &Examined<'_>) -> Observation {
    if it.job.no_agent {
        return None;
    }
    let is_other = |source: &&String| {
        !source.eq_ignore_ascii_case("self") && it.job.id.as_deref() != Some(source.as_str())
    };
    let sources = it.job.context_from.iter().filter(is_other);
    let (faults, hints): (Vec<_>, Vec<_>) = sources.filter_map(|source| fault(it, source)).unzip();
    if faults.is_empty() {
        return None;
    }
    seen(faults.join("; it "), hints.iter().unique().join(" "))
}

fn fault(it: &Examined<'_>, source: &str) -> Option<(String, String)> {
    let jobs = it.store.jobs();
    if !source
        .bytes()
        .all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    {
        let named = jobs.jobs.iter().find(|job| job.name == source);
        let hint = match named.and_then(|job| job.id.as_ref()) {
            Some(id) => format!("Edit what it reads, and give the id {id}."),
            None => "Edit what it reads, and give a job's id.".into(),
        };
        let fault = format!("reads \"{source}\", which is not a job's id, so it gets nothing");
        return Some((fault, hint));
    }
    let Some(job) = jobs.get(source) else {
        return Some((
            format!("reads {source}, which is not a job of its profile, so it gets nothing new"),
            "Restore that job, or edit what this one reads.".into(),
        ));
    };
    let name = &job.name;
    if job.last_run_failed() {
        return Some((
            format!(
                "reads {name}, whose last run failed, so it gets that error in place of an answer"
            ),
            format!("Mend {name}, or pause this job meanwhile."),
        ));
    }
    let last_run = job.last_run?;
    let age = it.clock.now.since(last_run);
    (age > LEAST_AGE && age > 2 * period(it, job)).then(|| {
        let ago = it.clock.relative(last_run);
        (
            format!("reads {name}, which last ran {ago}, and gets that answer with no date on it"),
            format!("Let {name} run again, or edit what this job reads."),
        )
    })
}

/// The longest of the next few gaps between a job's runs, in seconds.
fn period(it: &Examined<'_>, job: &Job) -> i64 {
    let runs = job
        .schedule
        .runs_after(job.last_run.unwrap_or(it.clock.now), it.store.zone());
    let gaps = job.last_run.into_iter().chain(runs).take(4).tuple_windows();
    gaps.map(|(one, next)| next.since(one)).max().unwrap_or(0)
}
