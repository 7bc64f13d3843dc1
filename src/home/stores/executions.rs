//! `cron/executions.db`: a row for each fire, and Hermes's incidents.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::*;
use crate::home::io::tables::Cell;
use crate::home::{Database, EXECUTIONS};
use crate::model::fire::{Holder, NamedLinks};
use crate::model::{
    DeliveryOutcome, Incident, Job, JobId, Process, Run, SessionId, Stamp, Status, host_zone,
};
use crate::syntax::loose;

columns! {
    pub enum Column in "executions" {
        needs {
            Id = "id", JobId = "job_id", Status = "status", Source = "source", Error = "error",
            ClaimedAt = "claimed_at", StartedAt = "started_at", FinishedAt = "finished_at",
            Pid = "pid", ProcessStartedAt = "process_started_at",
        }
        may_lack {
            DeliveryOutcome = "delivery_outcome" unless "scheduled_instant",
            ScheduledInstant = "scheduled_instant" unless "progress_at",
            ProgressAt = "progress_at",
            // An orchestrator's own links.
            SessionId = "session_id", ObligationId = "obligation_id", Residue = "residue_json",
        }
    }
}

columns! {
    enum IncidentColumn in "cron_incidents" {
        needs {
            Id = "id", JobId = "job_id", State = "state", Error = "error",
            FirstSeenAt = "first_seen_at", LastSeenAt = "last_seen_at",
        }
        may_lack { FailureType = "failure_type", AlertedAt = "alerted_at" }
    }
}

#[derive(Debug, Default)]
pub struct Executions {
    /// Oldest first.
    pub by_job: HashMap<JobId, Vec<Arc<Run>>>,
    pub incidents: HashMap<JobId, Vec<Incident>>,
    /// The first value that Steward does not know the meaning of. The other rows are still understood.
    pub unfamiliar_value: Option<String>,
}

impl CachedStore for Executions {
    const FILES: &'static [&'static str] = &[EXECUTIONS, "cron/executions.db-wal"];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        dir.db(Database::Executions, |db| {
            db.require_table("executions", &["cron_incidents"])?;
            let mut executions = Self {
                incidents: incidents(db)?,
                ..Self::default()
            };
            executions.read_runs(db)?;
            Ok(executions)
        })
    }
}

impl Executions {
    pub fn of(&self, job: &str) -> &[Arc<Run>] {
        self.by_job.get(job).map_or(&[], |runs| runs)
    }

    pub fn of_job(&self, job: &Job) -> &[Arc<Run>] {
        job.id.as_ref().map_or(&[], |id| self.of(id))
    }

    pub fn job_of(&self, fire: &str) -> Option<&JobId> {
        let (job, _) = self
            .by_job
            .iter()
            .find(|(_, runs)| runs.iter().any(|run| &*run.id == fire))?;
        Some(job)
    }

    fn read_runs(&mut self, db: &Db) -> Result<()> {
        let Some(table) = db.small_table::<Column>()? else {
            return Ok(());
        };

        db.each(&table.select_all(), [], |row| {
            let run = Arc::new(run(row));
            if self.unfamiliar_value.is_none() {
                self.unfamiliar_value = unfamiliar_value(&run);
            }
            let job = row.get(Column::JobId).str();
            match self.by_job.get_mut(&*job) {
                Some(known) => known.push(run),
                None => {
                    self.by_job.insert((*job).into(), vec![run]);
                }
            }
        })?;
        for runs in self.by_job.values_mut() {
            // Offsets vary, so the stored text does not sort.
            runs.sort_by_key(|run| run.claimed);
        }
        Ok(())
    }
}

fn unfamiliar_value(run: &Run) -> Option<String> {
    if let Some(word) = &run.unfamiliar_status {
        return Some(format!("the status \"{word}\""));
    }
    if run.delivery_outcome == Some(DeliveryOutcome::Unfamiliar) {
        return Some("a delivery_outcome of a new kind".into());
    }
    (run.claimed == Time::default()).then(|| "a claimed_at that is not a time".into())
}

fn incidents(db: &Db) -> Result<HashMap<JobId, Vec<Incident>>> {
    let rows = db.all_rows::<IncidentColumn, _>(|row| {
        let incident = Incident {
            id: row.get(IncidentColumn::Id).str().into(),
            state: row.get(IncidentColumn::State).str().into(),
            failure_type: row.get(IncidentColumn::FailureType).text(),
            first_seen: row.get(IncidentColumn::FirstSeenAt).time(),
            last_seen: row.get(IncidentColumn::LastSeenAt).time(),
            alerted_at: row.get(IncidentColumn::AlertedAt).time(),
            error: row.get(IncidentColumn::Error).text(),
        };
        (row.get(IncidentColumn::JobId).str().into(), incident)
    })?;
    Ok(rows.into_iter().into_group_map())
}

/// A stamp's instant, and the offset from UTC that it was written with.
fn time_and_offset(cell: Cell<'_>) -> Option<(Time, i32)> {
    let Some(stamp) = Stamp::parse(&cell.str()) else {
        return cell.time().map(|time| (time, 0));
    };
    let time = stamp.at(host_zone());
    Some((time, stamp.wall.since(time) as i32))
}

fn run(row: Cells<'_, '_>) -> Run {
    let status = Status::parse(&row.get(Column::Status).str());
    let finished = time_and_offset(row.get(Column::FinishedAt));
    let claimed = time_and_offset(row.get(Column::ClaimedAt))
        .or_else(|| time_and_offset(row.get(Column::StartedAt)));
    let (claimed, offset) = claimed.or(finished).unwrap_or_default();
    let residue = row.get(Column::Residue).json();
    let outcome = row.get(Column::DeliveryOutcome).str();
    let outcome = residue["delivery_outcome"]
        .as_str()
        .filter(|kept| outcome.is_empty() && !kept.is_empty())
        .unwrap_or(&outcome);
    let source = row.get(Column::Source).str();
    Run {
        id: row.get(Column::Id).str().into(),
        status,
        claimed,
        started: time_and_offset(row.get(Column::StartedAt)).map(|(time, _)| time),
        finished: finished.map(|(time, _)| time),
        pid: row.get(Column::Pid).int(),
        due: row.get(Column::ScheduledInstant).time(),
        claimed_offset: offset,
        finished_offset: finished.map_or(offset, |(_, offset)| offset),
        delivery_outcome: DeliveryOutcome::parse(outcome),
        source: (source != "builtin").then(|| source.into()),
        unfamiliar_status: (status == Status::Unfamiliar)
            .then(|| row.get(Column::Status).str().into()),
        error: row.get(Column::Error).text(),
        holder: status.is_open().then(|| Box::new(holder(row))),
        named: named_links(row, &residue).map(Box::new),
        rebuilt: residue["steward_rebuilt"] == true,
    }
}

fn holder(row: Cells<'_, '_>) -> Holder {
    Holder {
        process: Process {
            pid: row.get(Column::Pid).int().unwrap_or(0),
            started: row.get(Column::ProcessStartedAt).int(),
        },
        progress_at: row.get(Column::ProgressAt).time(),
    }
}

fn named_links(row: Cells<'_, '_>, residue: &Value) -> Option<NamedLinks> {
    let chain = loose::texts(&residue["steward_session_chain"]);
    let mut sessions: Vec<SessionId> = chain.into_iter().map(Into::into).collect();
    if sessions.is_empty() {
        sessions.extend(row.get(Column::SessionId).id::<SessionId>());
    }
    let obligation = row.get(Column::ObligationId).text();
    let names_any = !sessions.is_empty() || obligation.is_some();
    names_any.then_some(NamedLinks {
        sessions,
        obligation,
    })
}
