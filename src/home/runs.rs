//! The fire ledger, `cron/executions.db`.

use super::sqlite::{Cells, Db, host_zone};
use crate::model::fire::{Incident, Process, Rare, Run, Status};
use crate::model::ids::JobId;
use crate::model::loose;
use crate::model::time::{Stamp, Time};
use rusqlite::Result;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Runs {
    /// Oldest first.
    pub by_job: HashMap<JobId, Arc<[Run]>>,
    pub incidents: HashMap<JobId, Vec<Incident>>,
}

impl Runs {
    pub fn of(&self, job: &str) -> &[Run] {
        self.by_job.get(job).map_or(&[], |runs| runs)
    }

    pub fn read(db: &Db) -> Result<Self> {
        let (mut runs, mut by_job) = (Self::default(), HashMap::<JobId, Vec<Run>>::new());
        if let Some(table) = db.small_table("executions")? {
            let columns = "job_id id status claimed_at finished_at source error pid process_started_at started_at \
                           delivery_outcome session_id obligation_id residue_json";
            db.each(&table.select(columns), [], |row| {
                let (job, run) = (row.str(0), run(row));
                match by_job.get_mut(&*job) {
                    Some(known) => known.push(run),
                    None => drop(by_job.insert((*job).into(), vec![run])),
                }
            })?;
        }
        // Offsets vary, so the stored text does not sort.
        by_job.values_mut().for_each(|runs| runs.sort_by_key(|run| run.claimed));
        runs.by_job = by_job.into_iter().map(|(job, runs)| (job, runs.into())).collect();
        if let Some(table) = db.small_table("cron_incidents")? {
            db.each(&table.select("job_id id state failure_type first_seen_at last_seen_at error"), [], |row| {
                runs.incidents.entry((*row.str(0)).into()).or_default().push(Incident {
                    id: row.str(1).into(),
                    state: row.str(2).into(),
                    failure_type: row.text(3),
                    first_seen: row.time(4),
                    last_seen: row.time(5),
                    error: row.text(6),
                });
            })?;
        }
        Ok(runs)
    }
}

fn stamp(row: Cells<'_, '_>, at: usize) -> Option<(Time, i32)> {
    let Some(stamp) = Stamp::parse(&row.str(at)) else { return row.time(at).map(|time| (time, 0)) };
    let time = stamp.at(host_zone());
    Some((time, stamp.wall.since(time) as i32))
}

fn run(row: Cells<'_, '_>) -> Run {
    let status = Status::parse(&row.str(2));
    let finished = stamp(row, 4);
    let (claimed, offset) = stamp(row, 3).or_else(|| stamp(row, 9)).or(finished).unwrap_or_default();
    Run {
        id: row.str(1).into(),
        rare: Some(rare(row, &status)).filter(|rare| *rare != Rare::default()).map(Box::new),
        status,
        claimed,
        finished: finished.map(|(time, _)| time),
        offsets: [offset, finished.map_or(offset, |(_, offset)| offset)],
    }
}

fn rare(row: Cells<'_, '_>, status: &Status) -> Rare {
    let residue = row.json(13);
    let chain = Some(loose::texts(&residue["steward_session_chain"])).filter(|chain| !chain.is_empty());
    Rare {
        source: Some(row.str(5)).filter(|source| source != "builtin").map(Into::into),
        error: row.text(6),
        delivery_outcome: row.text(10).or_else(|| loose::text(&residue["delivery_outcome"])),
        process: status.is_open().then(|| Process { pid: row.int(7).unwrap_or(0), started: row.int(8) }),
        chain: chain.unwrap_or_else(|| row.text(11).into_iter().collect()),
        obligation_id: row.text(12),
        rebuilt: residue["steward_rebuilt"] == true,
    }
}
