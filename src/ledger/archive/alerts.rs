//! What the operator has been told, and what still waits to be sent. A field may be added with a default.

use super::database::Attempt;
use super::{Archive, Audience, Transaction};
use crate::health::finding::Severity;
use crate::model::error::Result;
use crate::model::ids::{JobId, ProfileName};
use crate::model::time::Time;
use rusqlite::Connection;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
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
    /// The agent changed a job.
    Changed,
}

/// One entry of a message. Its text is masked.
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
    /// `profile/job`, or the profile alone.
    #[serde(default)]
    pub about: String,
    /// What else the same cause touches, named in the same way.
    #[serde(default)]
    pub also: Vec<String>,
    /// It is the same for errors that differ only in numbers, times or ids.
    #[serde(default)]
    pub error_digest: Option<String>,
}

/// The last that was said of a trouble.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertState {
    /// Its id is the one under which the trouble was first told, which can be that of another with the same cause.
    pub last: AlertEvent,
    pub is_flapping: bool,
    /// Since when a flapping trouble has been away.
    pub away_since: Option<Time>,
    #[serde(default)]
    pub cause: Option<String>,
}

/// By the troubles' keys.
pub type AlertStates = BTreeMap<String, AlertState>;

#[derive(Serialize, Deserialize)]
struct Addressed {
    audience: Option<String>,
    #[serde(flatten)]
    event: AlertEvent,
}

fn bodies<K: rusqlite::types::FromSql, T: DeserializeOwned>(
    db: &Connection,
    sql: &str,
) -> Attempt<Vec<(K, T)>> {
    let mut query = db.prepare_cached(sql)?;
    let rows = query.query_and_then([], |row| {
        Ok((
            row.get("key")?,
            serde_json::from_str(&row.get::<_, String>("body")?)?,
        ))
    })?;
    rows.collect()
}

/// An audience's states, each under its stored key, which is `AUDIENCE:KEY`.
fn stored_states(db: &Connection, audience: &Audience) -> Attempt<Vec<(String, AlertState)>> {
    let mut states: Vec<(String, AlertState)> = bodies(db, "SELECT key, body FROM told")?;
    states.retain(|(key, state)| {
        audience.includes(
            key.rsplit_once(':').map(|(named, _)| named),
            &state.last.profile,
        )
    });
    Ok(states)
}

fn states(db: &Connection, audience: &Audience) -> Attempt<AlertStates> {
    let own_key = |stored: &str| stored.rsplit(':').next().unwrap_or_default().to_owned();
    let stored = stored_states(db, audience)?.into_iter();
    Ok(stored.map(|(key, state)| (own_key(&key), state)).collect())
}

fn outbox(db: &Connection, audience: &Audience) -> Attempt<Vec<(i64, AlertEvent)>> {
    let mut all: Vec<(i64, Addressed)> =
        bodies(db, "SELECT id AS key, body FROM outbox ORDER BY id")?;
    all.retain(|(_, it)| audience.includes(it.audience.as_deref(), &it.event.profile));
    Ok(all
        .into_iter()
        .map(|(number, it)| (number, it.event))
        .collect())
}

impl Transaction<'_> {
    pub fn alert_states(&self, audience: &Audience) -> Result<AlertStates> {
        self.attempt(|db| states(db, audience))
    }

    pub fn put_alert_states(&self, audience: &Audience, states: &AlertStates) -> Result<()> {
        for (key, _) in self.attempt(|db| stored_states(db, audience))? {
            self.run("DELETE FROM told WHERE key = ?", [key])?;
        }
        for (key, state) in states {
            let row = [
                format!("{}:{key}", audience.name()),
                json!(state).to_string(),
            ];
            self.run("INSERT INTO told VALUES (?, ?)", row)?;
        }
        Ok(())
    }

    pub fn enqueue(&self, audience: &Audience, events: Vec<AlertEvent>) -> Result<()> {
        for event in events {
            let audience = Some(audience.name().into());
            let body = json!(Addressed { audience, event }).to_string();
            self.run("INSERT INTO outbox (body) VALUES (?)", [body])?;
        }
        Ok(())
    }

    /// Takes an audience's events out of the outbox, up to the one with this number.
    pub fn dequeue(&self, audience: &Audience, last: i64) -> Result<()> {
        for (number, _) in self.attempt(|db| outbox(db, audience))? {
            if number <= last {
                self.run("DELETE FROM outbox WHERE id = ?", [number])?;
            }
        }
        Ok(())
    }
}

impl Archive {
    pub fn alert_states(&self, audience: &Audience) -> Result<AlertStates> {
        self.read(|db| states(db, audience))
    }

    /// The events that have not been sent, oldest first, each with its number.
    pub fn outbox(&self, audience: &Audience) -> Result<Vec<(i64, AlertEvent)>> {
        self.read(|db| outbox(db, audience))
    }

    /// `None` while another recorder is sending to the same audience.
    pub fn lock_outbox(&self, audience: &Audience) -> Result<Option<File>> {
        let path = self
            .path()
            .with_extension(format!("{}sending", audience.name()));
        let file = File::create(path).map_err(|error| self.fault(error))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }
}
