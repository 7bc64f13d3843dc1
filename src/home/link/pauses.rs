//! The pauses of a job that only the log tells of, as those made with Hermes's command line.

use std::sync::Arc;

use super::log_zone::log_zone;
use super::obligations::with_root;
use crate::home::stores::resumes::{self, Resume};
use crate::home::{Reader, Store};
use crate::model::history::PAUSED;
use crate::model::{
    Act, Author, ChangeKind, Job, JobRef, MINUTE, Run, Shows, Sides, Subject, Time, Trace,
};

/// The traces of the pauses that ended while the job was in `store`. The log has only a name, and `names` are those
/// that the job has had.
pub fn traces(
    reader: &Reader,
    store: &Store,
    job: (&JobRef, &Job),
    names: &[&str],
    now: Time,
) -> Vec<Trace> {
    let (reference, job) = job;
    let runs = store.executions().of(&reference.id);
    let late = runs
        .iter()
        .filter_map(|run| run.due.filter(|due| run.claimed.since(*due) > MINUTE));
    let noted = job.late_run();
    let overdue = job.coming_run().filter(|due| now.since(*due) > MINUTE);
    let kept_due: Vec<Time> = late
        .chain(noted.map(|(due, _)| due))
        .chain(overdue)
        .collect();
    // Such a resume makes the job run late, so the log is read for no other job, unless Hermes skips late runs.
    let skips = !store.settings().catches_up();
    if kept_due.is_empty() && !skips {
        return Vec::new();
    }
    let is_own = |resume: &Resume, is_own_log: bool| {
        let mut namesakes = store
            .jobs()
            .jobs
            .iter()
            .filter(|other| other.name == resume.job_name);
        names.contains(&&*resume.job_name)
            && (kept_due.contains(&resume.due)
                || skips && is_own_log && namesakes.all(|other| other.id == job.id))
    };
    let mut traces = Vec::new();
    for holder in with_root(reader, store) {
        for resume in holder
            .links
            .resumes
            .get_or_init(|| resumes::all(&holder.dir))
        {
            if is_own(resume, holder.dir.name == store.dir.name) {
                let at = log_zone(reader).instant(resume.wall);
                traces.extend(of_pause(reference, job, runs, resume.due, at));
            }
        }
    }
    traces.retain(|trace| trace.at <= now);
    traces
}

/// The job was not paused at its last scheduled run, was paused when it was next due, and was then resumed.
fn of_pause(
    reference: &JobRef,
    job: &Job,
    runs: &[Arc<Run>],
    due: Time,
    resumed: Time,
) -> Vec<Trace> {
    let trace = |at, source: &str, shows| Trace {
        subject: Subject::Job(reference.clone()),
        at,
        source: source.into(),
        shows,
    };
    let paused = |is_paused: bool| Shows::Some([(PAUSED.into(), is_paused.into())].into());
    let resume = Act {
        kind: ChangeKind::Resumed,
        author: Author::Unknown,
        began: resumed,
        fields: [(PAUSED.into(), Sides::to(false))].into(),
    };
    let mut traces = vec![
        trace(due.min(resumed), "Hermes's log", paused(true)),
        trace(resumed, "Hermes's log", Shows::Act(resume)),
    ];
    let last_run = runs
        .iter()
        .rfind(|run| run.source.is_none() && run.claimed < due);
    let was_active = last_run.map(|run| run.claimed).or(job.created_at);
    traces.extend(was_active.map(|at| trace(at, "the job's runs", paused(false))));
    traces
}
