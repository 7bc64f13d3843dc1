//! Silences findings and dismisses messages. That changes only Steward's own archive, so it takes no plan.

use crate::engine::Engine;
use crate::health::finding::{Code, Finding};
use crate::home::Reader;
use crate::ledger::archive::FindingRecords;
use crate::model::error::Result;
use crate::model::fire::{DeliveryOutcome, Run, Status};
use crate::model::obligation::Obligation;
use crate::model::time::Time;
use std::sync::Arc;
use std::time::Duration;

impl Engine {
    /// Silences the troubles with these keys until their findings clear, or for `seconds`.
    pub fn acknowledge(&self, keys: &[String], seconds: Option<i64>) -> Result<()> {
        self.require_writable()?;
        let transaction = self
            .archive
            .begin(Duration::from_secs(10), || self.clock().now)?;
        for key in keys {
            transaction.acknowledge(key, seconds.map(|seconds| transaction.now.plus(seconds)))?;
        }
        transaction.commit()
    }

    /// Stops counting these messages as owed, or with `false` counts them again.
    pub fn dismiss(&self, obligations: &[Arc<Obligation>], is_dismissed: bool) -> Result<()> {
        self.require_writable()?;
        let transaction = self
            .archive
            .begin(Duration::from_secs(10), || self.clock().now)?;
        for obligation in obligations {
            transaction.set_dismissed(obligation, is_dismissed)?;
        }
        transaction.commit()
    }

    pub fn unacknowledge(&self, ids: &[String]) -> Result<()> {
        self.require_writable()?;
        let transaction = self
            .archive
            .begin(Duration::from_secs(10), || self.clock().now)?;
        for id in ids {
            transaction.unacknowledge(id)?;
        }
        transaction.commit()
    }
}

/// Sets when each finding opened, and whether it is silenced. Silencing a cause silences its consequences.
pub(super) fn apply_standing(
    findings: &mut [Finding],
    standing: &FindingRecords,
    reader: &Reader,
    now: Time,
) {
    let mut is_cause_silenced = false;
    for finding in findings {
        let ids = finding.ids();
        finding.opened_at = ids.iter().find_map(|id| standing.opened.get(id).copied());
        let holds = |(at, until): &&(Time, Option<Time>)| match until {
            Some(until) => *until > now,
            None => !has_cleared_since(finding, *at, reader),
        };
        let silenced_until = |trouble: &String| {
            let keys = ids
                .iter()
                .flat_map(|id| [format!("{id}/{trouble}"), id.clone()]);
            let (_, until) = keys
                .filter_map(|key| standing.acknowledged.get(&key))
                .find(holds)?;
            Some(*until)
        };
        let ends: Option<Vec<_>> = finding.troubles.iter().map(silenced_until).collect();
        if let Some(ends) = ends {
            finding.acknowledged = true;
            finding.acknowledged_until = ends.into_iter().flatten().min();
        }
        if finding.caused_by.is_none() {
            is_cause_silenced = finding.acknowledged;
        }
        finding.acknowledged |= is_cause_silenced;
    }
}

/// With nothing recording, a finding can clear and open again unseen. The old acknowledgement must not hide that.
fn has_cleared_since(finding: &Finding, at: Time, reader: &Reader) -> bool {
    let Some(store) = reader.store(&finding.profile) else {
        return false;
    };
    let runs = finding
        .job_id
        .as_ref()
        .map_or(&[][..], |id| store.executions().of(id));
    // The last run is the one that the finding is about.
    let between = |is_good: fn(&Run) -> bool| {
        runs.iter()
            .rev()
            .skip(1)
            .any(|run| run.claimed > at && is_good(run))
    };
    match finding.code {
        Code::SchedulerStalled => store.vitals().last_good_tick.is_some_and(|tick| tick > at),
        Code::JobFailing | Code::FireAbandoned | Code::FireStuck => {
            between(|run| run.status == Status::Completed)
        }
        Code::FireMissed | Code::JobOverdue => runs
            .iter()
            .any(|run| run.claimed > at && run.status == Status::Completed),
        Code::DeliveryFailed => {
            between(|run| run.delivery_outcome == Some(DeliveryOutcome::Delivered))
        }
        _ => false,
    }
}
