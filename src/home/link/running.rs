//! Whether a job's run is still under way.

use std::sync::Arc;

use crate::home::Store;
use crate::model::{Claimant, Job, JobId, MINUTE, Run, Status, Time};

/// What has become of the process that holds an open fire; `None` for a closed one.
pub fn claimant_of(store: &Store, run: &Run, now: Time) -> Option<Claimant> {
    /// With a scheduler whose pid we cannot see, a run is believed for this long.
    const BENEFIT_OF_DOUBT: i64 = 10 * MINUTE;
    let process = run.process()?;
    if store.dir.is_alive(process) {
        return Some(Claimant::Alive);
    }
    let vitals = store.vitals();
    let is_in_sight = vitals.gateway_process_alive || vitals.gateway_is_gone();
    let runs_out_of_sight =
        !is_in_sight && (vitals.ticked_lately(now) || vitals.gateway_alive(now));
    let is_believed = vitals.gateway_pid == Some(process.pid) && vitals.gateway_alive(now)
        || now.since(run.claimed) < BENEFIT_OF_DOUBT;
    Some(if runs_out_of_sight && is_believed {
        Claimant::Unseen
    } else {
        Claimant::Gone
    })
}

/// Whether a run of the job may be under way. A fresh claim counts even if its process cannot be found.
pub fn may_be_running(store: &Store, job: &Job, now: Time) -> bool {
    const CLAIM_LIFE: i64 = 5 * MINUTE;
    let is_fresh = |at: Time| now.since(at).abs() < CLAIM_LIFE;
    let may_be_open = |run: &Arc<Run>| match claimant_of(store, run, now) {
        Some(Claimant::Alive | Claimant::Unseen) => true,
        Some(Claimant::Gone) => is_fresh(run.claimed),
        None => false,
    };
    job.claimed_at.is_some_and(is_fresh) || store.executions().of_job(job).iter().any(may_be_open)
}

/// A fire that waits longer than this for a worker is late, whatever its schedule.
pub const LONGEST_WAIT: i64 = 10 * MINUTE;

/// For how many seconds a fire waited, or has been waiting, for a free worker.
pub fn wait_for_worker(store: &Store, run: &Run, now: Time) -> i64 {
    match run.started {
        Some(started) => started.since(run.claimed),
        None if is_waiting(store, run, now) => now.since(run.claimed),
        None => 0,
    }
}

/// It is claimed, and other fires of its process hold the workers.
pub fn is_waiting(store: &Store, run: &Run, now: Time) -> bool {
    run.status == Status::Claimed
        && run.started.is_none()
        && claimant_of(store, run, now) != Some(Claimant::Gone)
        && !jobs_ahead_of(store, run).is_empty()
}

/// The jobs whose fires held a worker until this one got it, or hold one still.
pub fn jobs_ahead_of<'a>(store: &'a Store, run: &Run) -> Vec<&'a JobId> {
    let is_ahead = |other: &Arc<Run>| {
        let is_in_the_way = match run.started {
            Some(started) => {
                other
                    .started
                    .is_some_and(|began| began < started.plus(-MINUTE))
                    && other
                        .finished
                        .is_none_or(|ended| ended > started.plus(-MINUTE))
            }
            None => other.status == Status::Running,
        };
        other.id != run.id && other.pid == run.pid && is_in_the_way
    };
    let by_job = store.executions().by_job.iter();
    let mut jobs: Vec<_> = by_job
        .filter(|(_, runs)| runs.iter().any(is_ahead))
        .map(|(job, _)| job)
        .collect();
    jobs.sort();
    jobs
}
