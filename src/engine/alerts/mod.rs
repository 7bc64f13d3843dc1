//! Tells the operator, through a command of their own, of troubles that opened and cleared.

mod changes;
mod command;
mod events;
mod message;
mod restraint;
mod standby;

pub use command::{Notifier, beat, run_with_input};
pub use message::sample;
pub use standby::Standby;

use super::Engine;
use crate::health::finding::Finding;
use crate::health::sight::Sight;
use crate::home::Reader;
use crate::ledger::archive::{AlertEvent, AlertStates, Audience, Transaction};
use crate::model::error::Result;
use crate::model::ids::JobRef;
use crate::model::time::Time;

/// What a recorder sends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alerts {
    Troubles,
    TroublesAndChanges,
}

/// What one pass has seen.
pub(super) struct Reading<'a> {
    pub reader: &'a Reader,
    pub findings: &'a [Finding],
    pub sight: &'a Sight<'a>,
    /// The jobs that an apply is changing just now.
    pub being_written: &'a [JobRef],
    pub now: Time,
}

impl Engine {
    pub(super) fn audience(&self) -> Audience {
        Audience(self.home.scope.clone())
    }

    /// Puts what must be told into the outbox. That and the states change together, so no event is lost or made twice.
    pub(super) fn queue_alerts(
        &self,
        transaction: &Transaction<'_>,
        reading: &Reading<'_>,
        alerts: Alerts,
    ) -> Result<()> {
        let audience = self.audience();
        Standby::hand_back(self, transaction)?;
        let before = transaction.alert_states(&audience)?;
        let mut states = before.clone();
        let mut events = self.decide(&mut states, reading);
        if states != before {
            transaction.put_alert_states(&audience, &states)?;
        }
        if alerts == Alerts::TroublesAndChanges {
            events.extend(changes::by_the_agent(
                transaction,
                &audience,
                reading.reader,
            )?);
        }
        transaction.enqueue(&audience, events)
    }

    fn decide(&self, states: &mut AlertStates, reading: &Reading<'_>) -> Vec<AlertEvent> {
        let restraint = restraint::Restraint::new(self, reading);
        events::decide(states, reading, &|finding| restraint.holds_back(finding))
    }
}
