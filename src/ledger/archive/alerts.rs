//! What the operator has been told, and what still waits to be sent. A field may be added with a default.

use crate::health::finding::Severity;
use crate::ledger::archive::database::{Archive, Transaction};
use crate::model::error::Result;
use crate::model::ids::{JobId, ProfileName};
use crate::model::time::Time;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Opened,
    /// It opened again soon after it had cleared.
    Flapping,
    Reminder,
    Cleared,
}

/// One line of a message. Its text is masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertEvent {
    pub event: EventKind,
    pub at: Time,
    pub id: String,
    pub profile: ProfileName,
    pub job_id: Option<JobId>,
    pub code: String,
    pub severity: Severity,
    pub message: String,
    pub hint: String,
}

/// The last that was said of a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertState {
    pub last: AlertEvent,
    pub is_flapping: bool,
    /// Since when a flapping finding has been away.
    pub away_since: Option<Time>,
}

impl Transaction<'_> {
    pub fn told(&self) -> Result<BTreeMap<String, AlertState>> {
        self.attempt(|db| {
            let mut query = db.prepare_cached("SELECT key, body FROM told")?;
            query
                .query_and_then([], |row| {
                    Ok((
                        row.get(0)?,
                        serde_json::from_str(&row.get::<_, String>(1)?)?,
                    ))
                })?
                .collect()
        })
    }

    /// Together, so that an event is neither lost nor made twice.
    pub fn tell(&self, told: &BTreeMap<String, AlertState>, events: &[AlertEvent]) -> Result<()> {
        self.run("DELETE FROM told", [])?;
        for (id, state) in told {
            self.run(
                "INSERT INTO told VALUES (?, ?)",
                [id, &serde_json::json!(state).to_string()],
            )?;
        }
        for event in events {
            self.run(
                "INSERT INTO outbox (body) VALUES (?)",
                [serde_json::json!(event).to_string()],
            )?;
        }
        Ok(())
    }

    pub fn sent(&self, last: i64) -> Result<()> {
        self.run("DELETE FROM outbox WHERE id <= ?", [last])
            .map(drop)
    }
}

impl Archive {
    /// The events that have not been sent, oldest first, each with its number.
    pub fn outbox(&self) -> Result<Vec<(i64, AlertEvent)>> {
        self.read(|db| {
            let mut query = db.prepare_cached("SELECT id, body FROM outbox ORDER BY id")?;
            query
                .query_and_then([], |row| {
                    Ok((
                        row.get(0)?,
                        serde_json::from_str(&row.get::<_, String>(1)?)?,
                    ))
                })?
                .collect()
        })
    }

    /// `None` while another recorder is sending.
    pub fn lock_outbox(&self) -> Result<Option<File>> {
        let file = File::create(self.path().with_extension("sending"))
            .map_err(|error| self.fault(error))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }
}
