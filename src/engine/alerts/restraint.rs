//! Holds back a finding that asks nothing of the operator: what is about to mend by itself, what they did themselves,
//! and the aftermath of a trouble that they know of. `check` shows all of these at once.

use super::Reading;
use crate::engine::Engine;
use crate::health::finding::{Code, Finding};
use crate::home::moves::Moves;
use crate::model::time::{DAY, MINUTE, Time};
use crate::plan::row::{Action, Outcome};
use std::cell::OnceCell;
use std::collections::HashMap;

/// How long a gateway may take to restart, and then to catch up.
const SETTLING: i64 = 3 * MINUTE;

pub struct Restraint<'a> {
    engine: &'a Engine,
    reading: &'a Reading<'a>,
    last_open: OnceCell<HashMap<String, Time>>,
}

impl<'a> Restraint<'a> {
    pub fn new(engine: &'a Engine, reading: &'a Reading<'a>) -> Self {
        Self {
            engine,
            reading,
            last_open: OnceCell::new(),
        }
    }

    pub fn holds_back(&self, finding: &Finding) -> bool {
        if self.is_half_written(finding) {
            return true;
        }
        let Some(since) = finding.since else {
            return false;
        };
        let now = self.reading.now;
        let last_of =
            |code, subject| self.last_open(&Finding::id_of(&finding.profile, code, "", subject));
        let last_stop = || last_of(Code::SchedulerPaused, "");
        let last_halt = || {
            last_stop()
                .max(last_of(Code::SchedulerStalled, ""))
                .max(last_of(Code::ContainerStopped, "container"))
        };
        let is_catching_up =
            || last_halt().is_some_and(|end| end >= since && now.since(end) < SETTLING);
        match finding.code {
            Code::SchedulerStalled | Code::ContainerStopped | Code::ChannelDown => {
                now.since(since).abs() < SETTLING
            }
            // A stop that is still on after a day may have been forgotten.
            Code::SchedulerPaused => now.since(since) < DAY && self.is_own_stop(since),
            Code::JobOverdue => is_catching_up(),
            Code::FireLate => last_halt() >= Some(since),
            Code::FireMissed => {
                last_stop() >= Some(since) || is_catching_up() || self.is_running(finding)
            }
            Code::ObligationUndelivered => self.last_failed_delivery(finding) >= Some(since),
            _ => false,
        }
    }

    /// Between the steps of a move or a restore, a job can look lost or doubled.
    fn is_half_written(&self, finding: &Finding) -> bool {
        let is_about_where_a_job_is = matches!(
            finding.code,
            Code::JobsLost | Code::JobDuplicated | Code::RecordsMisplaced
        );
        let mut jobs = finding.lost.iter().chain(&finding.job_id);
        is_about_where_a_job_is
            && jobs.any(|id| self.reading.being_written.iter().any(|job| job.id == *id))
    }

    fn last_open(&self, id: &str) -> Option<Time> {
        // An archive that cannot be read holds nothing back.
        let read = || {
            self.engine
                .archive
                .last_open(self.reading.now)
                .unwrap_or_default()
        };
        self.last_open.get_or_init(read).get(id).copied()
    }

    fn last_failed_delivery(&self, finding: &Finding) -> Option<Time> {
        let job = finding.job()?;
        let moves = Moves::of(self.reading.reader);
        let in_place = |place| self.last_open(&Finding::id_of_job(place, Code::DeliveryFailed));
        in_place(&job).max(in_place(moves.present(&job)))
    }

    /// A run that ends well makes up for the slots before it.
    fn is_running(&self, finding: &Finding) -> bool {
        let store = self.reading.reader.store(&finding.profile);
        let last = store
            .zip(finding.job_id.as_ref())
            .and_then(|(store, id)| store.executions().of(id).last());
        last.is_some_and(|run| run.status.is_open() && Some(run.claimed) > finding.since)
    }

    fn is_own_stop(&self, engaged_at: Time) -> bool {
        let is_near = |at: Time| at.since(engaged_at).abs() <= MINUTE;
        let intents = self.engine.fresh_intents();
        let applies = self.engine.ledger.history(usize::MAX).unwrap_or_default();
        let mut applied = applies
            .iter()
            .flat_map(|apply| &apply.rows)
            .filter(|row| row.outcome == Outcome::Applied);
        intents
            .iter()
            .any(|intent| intent.action == Action::EmergencyStop)
            || applied.any(|row| row.action == Action::EmergencyStop && row.at.is_some_and(is_near))
    }
}
