//! A message that was owed to a chat, and what became of it.

use crate::model::ids::{FireId, ProfileName};
use crate::model::job::Surface;
use crate::model::time::{MINUTE, Time};
use serde::Serialize;
use std::sync::Arc;

/// A send takes seconds, so one still open after this long has been dropped.
const LONG_PENDING: i64 = 10 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Delivered,
    Waiting,
    Lost,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    /// A reply in a chat.
    Turn,
    Fire,
    Webhook,
    /// An orchestrator row that does not say.
    Unstated,
}

/// Where its content is kept, for reading on selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    Obligations,
    Deliveries,
}

#[derive(Clone, Debug, Serialize)]
pub struct Obligation {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: ProfileName,
    #[serde(skip)]
    pub table: Table,
    pub id: String,
    pub state: String,
    #[serde(flatten)]
    pub surface: Surface,
    pub session_key: Option<String>,
    pub author: Author,
    pub fire_id: Option<FireId>,
    pub attempts: i64,
    pub created_at: Time,
    pub updated_at: Option<Time>,
    pub last_error: Option<String>,
}

impl Obligation {
    pub fn progress(&self) -> Progress {
        match self.state.as_str() {
            "delivered" | "sent" => Progress::Delivered,
            "pending" | "attempting" | "delivering" => Progress::Waiting,
            "failed" | "abandoned" | "dropped" => Progress::Lost,
            _ => Progress::Unknown,
        }
    }

    pub fn is_undelivered(&self, now: Time) -> bool {
        match self.progress() {
            Progress::Lost => true,
            Progress::Waiting => now.since(self.created_at) > LONG_PENDING,
            Progress::Delivered | Progress::Unknown => false,
        }
    }
}

/// Whether a later gateway has sent a fire's message to every chat that its delivery error blames.
pub fn was_redelivered(error: Option<&str>, of_the_fire: &[&Arc<Obligation>]) -> bool {
    let retries: Vec<_> = of_the_fire
        .iter()
        .filter(|it| {
            it.table == Table::Obligations
                && it
                    .session_key
                    .as_ref()
                    .is_some_and(|key| key.starts_with("cron:"))
        })
        .collect();
    if retries.is_empty()
        || retries
            .iter()
            .any(|retry| retry.progress() != Progress::Delivered)
    {
        return false;
    }
    let errors = of_the_fire
        .iter()
        .filter(|it| it.table == Table::Deliveries)
        .filter_map(|it| it.last_error.as_deref());
    let mut blamed = errors
        .chain(error)
        .flat_map(|error| Surface::blamed_in(error, &[]));
    blamed.all(|chat| {
        retries.iter().any(|retry| {
            retry.surface.platform == chat.platform
                && chat.chat_id.starts_with(&retry.surface.chat_id)
        })
    })
}
