//! What the slots need to know of a fire.

use crate::home::Store;
use crate::home::link::{self, LinkedFire};
use crate::model::{Firing, HOUR, Job, MINUTE, Run, Status, Time};

pub(super) fn firing(store: &Store, fire: &LinkedFire, now: Time) -> Firing {
    let key = Some(fire.key().into());
    let Some(run) = &fire.run else {
        let ended = fire
            .output
            .as_ref()
            .map_or(fire.at, |(_, written)| *written);
        return Firing {
            key,
            claimed: fire.at,
            ended: Some(ended),
            ..Firing::default()
        };
    };
    Firing {
        id: (!run.rebuilt).then(|| run.id.clone()),
        key,
        claimed: run.claimed,
        ended: (!run.status.is_open()).then(|| run.ended().unwrap_or(run.claimed)),
        recorded_due: run.due,
        offset: Some(run.claimed_offset),
        has_failed: run.status == Status::Failed,
        quota_returns_at: quota_returns_at(run),
        waited: link::wait_for_worker(store, run, now),
    }
}

/// Hermes notes on a job when a late run was due, which that run's row may not say.
pub(super) fn note_late_run(job: &Job, firings: &mut [Firing]) {
    let Some((due, began)) = job.late_run() else {
        return;
    };
    let is_that_run = |firing: &&mut Firing| match firing.key {
        Some(_) => firing.claimed.since(began).abs() <= MINUTE,
        None => (0..HOUR).contains(&firing.claimed.since(began)),
    };
    if let Some(firing) = firings.iter_mut().find(is_that_run) {
        firing.recorded_due.get_or_insert(due);
        if firing.key.is_none() {
            firing.claimed = began;
        }
    }
}

/// A hold that has ended is known only from the error that began it, which says how long to wait.
fn quota_returns_at(run: &Run) -> Option<Time> {
    let error = run.error.as_ref().filter(|error| error.contains("quota"))?;
    let seconds = error.split_once("retry after ")?.1.split_once('s')?.0;
    Some(run.finished?.plus(seconds.parse().ok()?))
}
