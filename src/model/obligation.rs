//! A message that was owed to a chat, and what became of it.

use super::ids::ProfileName;
use super::job::Surface;
use super::time::{MINUTE, Time};
use serde::Serialize;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub fire_id: Option<String>,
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
