//! Finds the jobs that have fires which the archive lacks.

use std::collections::BTreeSet;

use crate::home::Store;
use crate::ledger::archive::{Milestone, Transaction};
use crate::model::error::Result;
use crate::model::ids::{JobId, JobRef};
use crate::model::source::StoreKind;
use crate::model::time::Time;

/// The jobs that have fired since their fires were last settled, each with that time. Fires up to `horizon` are too old.
pub(super) fn unsettled_jobs(
    transaction: &Transaction<'_>,
    store: &Store,
    horizon: Time,
) -> Result<Vec<(JobId, Time)>> {
    if store.problem_with(StoreKind::Executions).is_some() || store.has_problem(StoreKind::State) {
        return Ok(Vec::new());
    }
    record_gap(transaction, store)?;
    let runs = &store.executions().by_job;
    let settled = transaction.settled(&store.dir.name)?;
    let last_fire = |id: &JobId| match runs.get(id) {
        Some(runs) => runs
            .iter()
            .rfind(|run| !run.status.is_open())
            .map(|run| run.claimed),
        None => store.jobs().get(id)?.last_run,
    };
    let jobs: BTreeSet<&JobId> = runs
        .keys()
        .chain(store.jobs().jobs.iter().filter_map(|job| job.id.as_ref()))
        .collect();
    let mut unsettled = Vec::new();
    for id in jobs {
        let mut settled = settled.get(id).copied().unwrap_or_default();
        // A clock that was behind has put runs among those that were settled already.
        if let Some(missing) = first_unrecorded(transaction, store, id, horizon)? {
            settled = settled.min(Time::from_micros(missing.micros() - 1));
        }
        if last_fire(id) > Some(settled) {
            unsettled.push((id.clone(), settled));
        }
    }
    Ok(unsettled)
}

/// When the job's first finished run after `horizon` was claimed that the archive does not have.
fn first_unrecorded(
    transaction: &Transaction<'_>,
    store: &Store,
    id: &JobId,
    horizon: Time,
) -> Result<Option<Time>> {
    let runs = store.executions().of(id);
    let Some(first) = runs.first() else {
        return Ok(None);
    };
    let recorded = transaction.claims(&JobRef::new(&store.dir.name, id), first.claimed)?;
    let finished = runs.iter().filter(|run| !run.status.is_open());
    Ok(finished
        .map(|run| run.claimed)
        .find(|claimed| *claimed > horizon && !recorded.contains(claimed)))
}

/// If even Hermes's oldest run is new to the archive, Hermes may have pruned others since the last pass.
fn record_gap(transaction: &Transaction<'_>, store: &Store) -> Result<()> {
    let profile = &store.dir.name;
    let last_read = transaction.advance(Milestone::FiresRead(profile))?;
    let firsts = store.executions().by_job.iter();
    let oldest = firsts
        .filter_map(|(id, runs)| Some((runs.first()?.claimed, id)))
        .min();
    if let (Some(last_read), Some((oldest, id))) = (last_read, oldest)
        && oldest > last_read
        && !transaction
            .claims(&JobRef::new(profile, id), oldest)?
            .contains(&oldest)
    {
        transaction.gap(profile, last_read, oldest)?;
    }
    Ok(())
}
