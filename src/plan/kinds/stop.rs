//! Stops one run by withdrawing its claim. Hermes ends a run that has lost its claim, so no process is killed.

use super::*;
use crate::home::link;
use crate::model::activity::is_lost_claim;
use crate::model::{Claimant, FireId, Run, Status, StoreKind};
use crate::plan::Outcome;
use crate::plan::live::{live_job, readable_jobs, refuse_hazardous_file, require_readable};
use crate::plan::write::Stop;
use crate::query::fires;

fn holder(job: &Job) -> Option<String> {
    job.record()["fire_claim"]["by"].as_str().map(Into::into)
}

fn can_stop(abilities: &Abilities) -> Result<()> {
    if !abilities.stops_runs {
        return Err(Refusal::Unsupported(format!(
            "{} cannot stop a run; that takes a Hermes that watches a run's claim, as 0.21.5 does. \
             Restart the gateway to end it",
            abilities.name
        )));
    }
    abilities.require(&[Safeguard::JobsLock])
}

impl Planner<'_> {
    pub(super) fn stop(
        &self,
        row: Row,
        store: &Store,
        id: &JobId,
        fire: Option<&FireId>,
    ) -> Result<Row> {
        let reader = self.inputs.reader;
        let now = self.inputs.clock.now;
        can_stop(self.abilities()?)?;
        require_readable(store, StoreKind::Executions)?;
        let fire = fire.ok_or_else(|| Refusal::invalid("it is not running"))?;
        let runs = store.executions().of(id);
        let Some(run) = runs
            .iter()
            .find(|run| run.id == *fire && run.status.is_open())
        else {
            return Ok(row.converged("that run has ended"));
        };
        let own = JobRef::new(&store.dir.name, id);
        if let Some(stop) = link::stop_of(reader, &own, fire) {
            return Ok(row.converged(format!("{} has withdrawn its claim already", stop.by)));
        }
        if link::claimant_of(store, run, now) == Some(Claimant::Gone) {
            return Err(Refusal::invalid(
                "its process is gone, so there is nothing to stop; restart the gateway, which closes the fire",
            ));
        }
        let job = live_job(store, id)?;
        let (Status::Running, Some(claim)) = (run.status, holder(job)) else {
            return Err(Refusal::invalid(
                "its fire has no claim to withdraw, as while it waits for a worker; try again once it runs",
            ));
        };
        // A claim names no fire. It is that of the one which began last.
        if runs
            .iter()
            .any(|later| later.claimed > run.claimed && later.status == Status::Running)
        {
            return Err(Refusal::invalid(
                "a later run holds the job's claim now; stop that one, or let this one end",
            ));
        }
        let linked = fires::named(reader, &own, fire);
        let under_way = linked.and_then(|linked| link::fill(reader, &linked, now)?.under_way);
        let doing = under_way.map(|it| format!(", running {}", it.words()));
        let began = self.inputs.clock.short(run.claimed);
        let detail = format!("stop its run of {began}{}", doing.unwrap_or_default());
        let write = Write::Stop(Stop {
            id: id.clone(),
            fire: fire.clone(),
            claim,
            once: job.schedule.is_once(),
        });
        Ok(row.writes(Action::StopRun, write, detail))
    }
}

fn run_of<'a>(store: &'a Store, job: &JobId, fire: &FireId) -> Result<Option<&'a Run>> {
    require_readable(store, StoreKind::Executions)?;
    let mut runs = store.executions().of(job).iter();
    Ok(runs.find(|run| run.id == *fire).map(|run| &**run))
}

/// How a stop has gone, once the claim is withdrawn. `None` while the fire is open.
pub fn ending(store: &Store, job: &JobId, fire: &FireId) -> Result<Option<RowOutcome>> {
    Ok(match run_of(store, job, fire)? {
        Some(run) if run.status.is_open() => None,
        Some(run) if is_lost_claim(run.error.as_deref()) => {
            Some(RowOutcome::new(Outcome::Applied, "the run has ended"))
        }
        Some(run) => Some(RowOutcome::new(
            Outcome::NotApplied,
            format!("the run ended by itself first, as {}", run.status_word()),
        )),
        None => Some(RowOutcome::new(
            Outcome::Unknown,
            "Hermes no longer keeps that fire",
        )),
    })
}

impl Stop {
    fn is_claimed(&self, store: &Store) -> Result<bool> {
        let job = readable_jobs(store)?.get(&self.id);
        Ok(job.and_then(holder).as_ref() == Some(&self.claim))
    }
}

impl Kind for Stop {
    /// It changes nothing that an edit compares, so the job can be paused or mended in the same plan.
    fn target(&self) -> Target<'_> {
        Target::Other(json!(["stop", self.id]))
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        can_stop(abilities)
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        refuse_hazardous_file(store)?;
        let is_open = ending(store, &self.id, &self.fire)?.is_none();
        Ok(Observed::Exists(is_open && self.is_claimed(store)?))
    }

    fn guard(&self, _: &Planner, row: &mut Row, _: &Store) -> Result<()> {
        row.warn("Hermes takes up to about a minute to notice, and its tools go on until then");
        row.warn("an answer that it finishes meanwhile is discarded");
        if self.once {
            row.warn("Hermes removes a one-shot that was stopped, so it is copied to Trash first");
        }
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let order = Order::Stop {
            id: self.id.clone(),
            claim: self.claim.clone(),
        };
        let capture = || (checked.capture_job)(&self.id);
        Ok(Prepared {
            doomed: self.once.then(capture).transpose()?,
            ..Prepared::new(order, None)
        })
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(match ending(store, &self.id, &self.fire)? {
            Some(ended) => ended.outcome == Outcome::Applied,
            None => !self.is_claimed(store)?,
        })
    }

    fn read_back(&self, store: &Store, _: &Intent, _: Option<&JobId>) -> ReadBack {
        if let Some(ended) = ending(store, &self.id, &self.fire)? {
            return Ok(Some(ended));
        }
        let why = "its claim is withdrawn, and Hermes has yet to end the run";
        Ok((!self.is_claimed(store)?).then(|| RowOutcome::new(Outcome::Pending, why)))
    }

    fn spare_capture(&self, intent: &Intent, landed: bool) -> Option<String> {
        if landed { None } else { intent.capture.clone() }
    }
}
