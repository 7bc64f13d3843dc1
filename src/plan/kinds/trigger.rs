//! Makes a job due at the next tick.

use super::*;
use crate::plan::job_fields::is_final;
use crate::plan::live::{live_fields, live_job, readable_jobs};
use crate::plan::order::Expected;
use crate::plan::write::Trigger;
use crate::query::scheduler::{self, Hold};

impl Planner<'_> {
    pub(super) fn trigger(&self, row: Row, id: &JobId) -> Row {
        let write = Write::Trigger(Trigger { id: id.clone() });
        row.writes(Action::Trigger, write, "make it due at the next tick")
    }
}

impl Kind for Trigger {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        let job = live_job(store, &self.id)?;
        Ok(Observed::JobAndSwitch(live_fields(job), job.enabled))
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        let job = live_job(store, &self.id)?;
        if planner.abilities()?.completed_is_final && job.is_completed() {
            return Err(is_final(job));
        }
        if !job.enabled {
            row.warn("triggering also resumes it");
        }
        let inputs = planner.inputs;
        if scheduler::hold(inputs.reader, store, inputs.clock.now) == Some(Hold::Draining) {
            row.warn("the gateway is draining, so it will not fire until that ends");
        } else if let Some(obstacle) = scheduler::obstacle(inputs.reader, store, inputs.clock) {
            row.warn(format!(
                "nothing will tick, so it will not fire yet: {obstacle}"
            ));
        }
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let job = live_job(checked.store, &self.id)?;
        let order = Order::Trigger {
            id: self.id.clone(),
            expected: Expected::of(job, true),
        };
        let inverse = (!job.enabled).then(|| Change::pause(checked.job(&self.id)));
        Ok(Prepared::new(order, inverse))
    }

    fn has_landed(&self, store: &Store, intent: &Intent) -> Result<bool> {
        let job = readable_jobs(store)?.get(&self.id);
        let is_recent = |at: Option<Time>| {
            at.is_some_and(|at| (intent.began.plus(-1)..=Time::now().plus(1)).contains(&at))
        };
        // A live scheduler can fire the job, and move its next run on, before we look.
        let last_run = store.executions().of(&self.id).last();
        let fired = is_recent(last_run.map(|run| run.claimed));
        Ok(fired
            || job.is_some_and(|job| {
                job.enabled && is_recent(job.next_run)
                    || is_recent(job.last_run)
                    || is_recent(job.claimed_at)
            }))
    }
}
