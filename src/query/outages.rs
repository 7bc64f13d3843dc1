//! When a profile's scheduler was down, as far as the home shows it.

use std::sync::Arc;

use super::scheduler::{self, SchedulerState};
use crate::home::{Reader, Store};
use crate::model::{Outage, Run, Status, Time, Vitals};

/// Oldest first.
pub fn outages(reader: &Reader, store: &Store, now: Time) -> Vec<Outage> {
    let gateway = scheduler::gateway_of(reader, store);
    let mut found = Vec::new();
    for restart in gateway
        .restarts()
        .0
        .iter()
        .filter(|restart| restart.started <= now)
    {
        let from = last_scheduled_work(reader, gateway, restart.started).max(restart.last_seen);
        // A quick restart loses no tick that Hermes would not make up.
        if restart.started.since(from) > Vitals::STALE {
            found.push(Outage {
                from,
                until: Some(restart.started),
            });
        }
    }
    let down_since = match scheduler::state(reader, store, now) {
        SchedulerState::Stalled(tick) => Some(tick),
        SchedulerState::Gone(_) => store
            .vitals()
            .last_tick
            .or(gateway.vitals().gateway_heartbeat),
        _ => None,
    };
    found.extend(down_since.map(|from| Outage { from, until: None }));
    let mut recorded = reader.recall(|memory| memory.outages(&store.dir.name));
    recorded.retain(|outage| {
        outage
            .until
            .is_some_and(|until| !found.iter().any(|known| known.covers(until)))
    });
    found.extend(recorded);
    found.sort_by_key(|outage| outage.from);
    found
}

/// When the gateway last began or ended a fire before `limit`. A killed gateway's own heartbeat can lag behind that.
fn last_scheduled_work(reader: &Reader, gateway: &Store, limit: Time) -> Time {
    let is_served =
        |store: &&Store| scheduler::gateway_of(reader, store).dir.name == gateway.dir.name;
    let jobs = reader
        .stores
        .iter()
        .filter(is_served)
        .flat_map(|store| store.executions().by_job.values());
    let last_of_job = |runs: &Vec<Arc<Run>>| {
        let earlier = &runs[..runs.partition_point(|run| run.claimed < limit)];
        let run = earlier.iter().rfind(|run| run.source.is_none())?;
        let finished = run
            .finished
            .filter(|finished| *finished < limit && run.status != Status::Unknown);
        Some(finished.unwrap_or(run.claimed))
    };
    jobs.filter_map(last_of_job).max().unwrap_or_default()
}
