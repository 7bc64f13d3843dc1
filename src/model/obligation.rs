//! A message that was owed to a chat, and what became of it.

use std::sync::Arc;

use serde::Serialize;

use super::{FireId, MINUTE, ProfileName, Surface, Time};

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
pub enum Sender {
    /// A reply in a chat.
    Turn,
    Fire,
    Webhook,
    /// An orchestrator row that does not say.
    Unstated,
}

/// Where its content is kept, for reading on selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceTable {
    Obligations,
    Deliveries,
}

#[derive(Clone, Debug, Serialize)]
pub struct Obligation {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: ProfileName,
    #[serde(skip)]
    pub table: SourceTable,
    pub id: String,
    pub state: String,
    #[serde(flatten)]
    pub surface: Surface,
    pub session_key: Option<String>,
    pub author: Sender,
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

    /// Steward handed it to the queue.
    pub fn is_resend(&self) -> bool {
        crate::model::resend::is_queue_id(&self.id)
    }

    /// Hermes wrote it after a passing fault, to send a fire's message again by itself.
    pub fn is_retry(&self) -> bool {
        let key = self.session_key.as_deref().unwrap_or_default();
        self.table == SourceTable::Obligations && key.starts_with("cron:")
    }

    pub fn is_undelivered(&self, now: Time) -> bool {
        match self.progress() {
            Progress::Lost => true,
            Progress::Waiting => now.since(self.created_at) > LONG_PENDING,
            Progress::Delivered | Progress::Unknown => false,
        }
    }
}

/// Whether a fire's message has since reached every chat that it failed to, through a retry of Hermes's or a
/// resend. A resend to some other chat stands in for them all, because the operator chose it instead.
pub fn was_redelivered(error: Option<&str>, of_the_fire: &[&Arc<Obligation>]) -> bool {
    let (again, first): (Vec<&Arc<Obligation>>, Vec<_>) = of_the_fire
        .iter()
        .partition(|it| it.is_retry() || it.is_resend());
    let arrived: Vec<_> = again
        .iter()
        .filter(|it| it.progress() == Progress::Delivered)
        .collect();
    if arrived.is_empty() {
        return false;
    }
    let errors = first
        .iter()
        .filter_map(|it| it.last_error.as_deref())
        .chain(error);
    let blamed: Vec<Surface> = errors
        .flat_map(|error| Surface::blamed_in(error, &[]))
        .collect();
    let is_substitute =
        |chat: &Surface| !blamed.is_empty() && !blamed.iter().any(|lost| lost.is_in_chat(chat));
    let mut owed = blamed.iter().chain(again.iter().map(|it| &it.surface));
    arrived
        .iter()
        .any(|it| it.is_resend() && is_substitute(&it.surface))
        || owed.all(|chat| arrived.iter().any(|it| chat.is_in_chat(&it.surface)))
}
