//! A message that was owed to a chat, and what became of it.

use serde::Serialize;

use super::receipt::{Blemish, Fate, Receipt};
use super::{DAY, FireId, MINUTE, ProfileName, Surface, Time};

/// A send takes seconds, so one still open after this long has been dropped.
const LONG_PENDING: i64 = 10 * MINUTE;
/// Hermes tries an obligation this often, and for a day.
const RETRIES: i64 = 3;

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
            "failed" if self.table == SourceTable::Deliveries => self.progress_by_error(),
            "failed" | "abandoned" | "dropped" => Progress::Lost,
            _ => Progress::Unknown,
        }
    }

    /// The queue calls a row failed for any error, also one that says that the text arrived.
    fn progress_by_error(&self) -> Progress {
        let receipts = Receipt::in_error(self.last_error.as_deref().unwrap_or_default());
        let is_cut_short = |it: &Receipt| it.fate == Fate::Flawed(Blemish::CutShort);
        match receipts.iter().map(|receipt| receipt.fate).min() {
            None | Some(Fate::Refused) => Progress::Lost,
            Some(Fate::InDoubt) => Progress::Unknown,
            _ if receipts.iter().any(is_cut_short) => Progress::Unknown,
            Some(Fate::Arrived | Fate::Flawed(_)) => Progress::Delivered,
        }
    }

    /// Hermes has not given up on it, so a copy that is sent in another way would be a second one.
    pub fn may_still_be_sent(&self, now: Time) -> bool {
        let is_recent = now.since(self.created_at) < DAY;
        match (self.table, self.state.as_str()) {
            (SourceTable::Deliveries, _) => self.progress() == Progress::Waiting,
            (SourceTable::Obligations, "failed") => is_recent && self.attempts < RETRIES,
            (SourceTable::Obligations, _) => is_recent && self.progress() == Progress::Waiting,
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
