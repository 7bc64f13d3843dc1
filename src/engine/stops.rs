//! Sees stopped runs to their end. That takes Hermes up to a minute, so it happens after the apply, with no lock held.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Engine;
use super::report::{Event, Report};
use crate::home::Store;
use crate::ledger::Writer;
use crate::model::{FireId, JobId, ProfileName, Result};
use crate::plan::kinds::stop::ending;
use crate::plan::row::RowOutcome;
use crate::plan::{Outcome, Plan, Row, Write};

/// Hermes looks at a run's claim once a minute, and needs a few seconds more to end it.
const PATIENCE: Duration = Duration::from_secs(150);
const PAUSE: Duration = Duration::from_millis(250);

impl Engine {
    fn ending_of(&self, profile: &ProfileName, job: &JobId, fire: &FireId) -> Option<RowOutcome> {
        let store = Store::new(self.home.profile(profile).ok()?);
        ending(&store, job, fire).ok()?
    }

    /// Gives each pending row of the journal its outcome, if its run has ended by now.
    pub(super) fn settle_stops(&self, writer: &Writer<'_>) -> Result<()> {
        writer
            .settle(&|row| self.ending_of(&row.profile, row.job_id.as_ref()?, row.stops.as_ref()?))
    }

    /// Waits for the runs that a plan has stopped, and brings its report up to date. A row whose run outlasts the
    /// wait stays pending, and the next apply settles it.
    pub fn await_stops(
        &self,
        plan: &Plan,
        report: &mut Report,
        tell: &dyn Fn(Event),
        cancelled: &AtomicBool,
    ) {
        let is_pending = |row: &&Row| {
            let outcome = report.outcomes.get(&row.id);
            outcome.is_some_and(|it| it.outcome == Outcome::Pending)
        };
        let mut waiting: Vec<&Row> = plan.work().filter(is_pending).collect();
        for row in &waiting {
            tell(Event::Working {
                row: row.id.clone(),
                doing: "waiting for Hermes".into(),
            });
        }
        let deadline = Instant::now() + PATIENCE;
        while !waiting.is_empty() && Instant::now() < deadline && !cancelled.load(Ordering::Relaxed)
        {
            std::thread::sleep(PAUSE);
            waiting.retain(|row| {
                let Some(stop) = row.write().and_then(Write::as_stop) else {
                    return false;
                };
                let Some(outcome) = self.ending_of(&row.profile, &stop.id, &stop.fire) else {
                    return true;
                };
                let reader = self.reader();
                let writer = self.ledger.writer(reader.redactor());
                if let Err(error) = writer.and_then(|writer| self.settle_stops(&writer)) {
                    report.stopped.get_or_insert(error);
                }
                report.outcomes.insert(row.id.clone(), outcome.clone());
                tell(Event::Finished {
                    row: row.id.clone(),
                    outcome,
                });
                false
            });
        }
    }
}
