//! A message that was owed to a chat, and what became of it.

use std::collections::HashMap;
use std::sync::Arc;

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

impl Progress {
    /// The queue calls a row failed for any error, also one that says that the text arrived.
    pub(crate) fn of_failed_row(error: Option<&str>) -> Self {
        let receipts = Receipt::in_error(error.unwrap_or_default());
        let is_cut_short = |it: &Receipt| it.fate == Fate::Flawed(Blemish::CutShort);
        match receipts.iter().map(|receipt| receipt.fate).min() {
            None | Some(Fate::Refused) => Self::Lost,
            Some(Fate::InDoubt) => Self::Unknown,
            _ if receipts.iter().any(is_cut_short) => Self::Unknown,
            Some(Fate::Arrived | Fate::Flawed(_)) => Self::Delivered,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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
    /// The profile whose bot was to send it, where Hermes records that.
    #[serde(skip)]
    pub bot: Option<ProfileName>,
    #[serde(skip)]
    pub table: SourceTable,
    pub id: String,
    pub state: String,
    #[serde(flatten)]
    pub surface: Surface,
    pub session_key: Option<String>,
    pub author: Sender,
    pub fire_id: Option<FireId>,
    /// The id of the reply that this is a later copy of.
    pub resend_of: Option<String>,
    pub attempts: i64,
    pub created_at: Time,
    pub updated_at: Option<Time>,
    pub last_error: Option<String>,
    /// Hermes has dropped it, and only Steward's archive has it.
    pub archived: bool,
}

/// What Steward's archive has of obligations.
#[derive(Clone, Default)]
pub struct RecordedObligations {
    /// Undelivered ones, oldest first.
    pub kept: Vec<Arc<Obligation>>,
    /// When each was dismissed, by its store and id.
    pub dismissed: HashMap<(ProfileName, String), Time>,
}

impl Obligation {
    pub fn progress(&self) -> Progress {
        match self.state.as_str() {
            "delivered" | "sent" => Progress::Delivered,
            "pending" | "attempting" | "delivering" => Progress::Waiting,
            "failed" if self.author == Sender::Fire && !self.is_retry() => {
                Progress::of_failed_row(self.last_error.as_deref())
            }
            "failed" | "abandoned" | "dropped" => Progress::Lost,
            _ => Progress::Unknown,
        }
    }

    /// Hermes has not given up on it, so a copy that is sent in another way would be a second one.
    pub fn may_still_be_sent(&self, now: Time) -> bool {
        let is_recent = now <= self.last_chance();
        match (self.table, self.state.as_str()) {
            _ if self.archived => false,
            // A send that began just in time may still be under way.
            (SourceTable::Obligations, "attempting") => {
                is_recent
                    || self
                        .updated_at
                        .is_some_and(|at| now.since(at) < LONG_PENDING)
            }
            (SourceTable::Deliveries, _) => self.progress() == Progress::Waiting,
            (SourceTable::Obligations, "failed") => is_recent && self.attempts < RETRIES,
            (SourceTable::Obligations, _) => is_recent && self.progress() == Progress::Waiting,
        }
    }

    /// Hermes starts no retry after this.
    pub fn last_chance(&self) -> Time {
        self.created_at.plus(DAY)
    }

    /// A message in its own right, and not a fire's answer or a copy.
    pub fn is_reply(&self) -> bool {
        self.table == SourceTable::Obligations
            && self.author != Sender::Fire
            && self.resend_of.is_none()
    }

    /// The profile in whose queue a copy gets the same bot.
    pub fn sending_profile(&self) -> &ProfileName {
        self.bot.as_ref().unwrap_or(&self.profile)
    }

    /// The id that commands take for it. Those of resends all start alike, so each goes by what it is a copy of.
    pub fn handle(&self) -> &str {
        match (&self.resend_of, &self.fire_id) {
            (Some(reply), _) => reply,
            (None, Some(fire)) if self.is_resend() => fire,
            _ => &self.id,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_row_is_delivered_only_if_all_of_its_text_arrived() {
        let no_attachment = "media send failed: too large (target telegram:1)";
        let refused = "delivery to telegram:2 failed: 403";
        let cut_short = "live adapter send to telegram:2 sent 1 of 3 chunks, then failed";
        let in_doubt = "telegram:2 is slow (it may still be in flight)";
        assert_eq!(Progress::of_failed_row(None), Progress::Lost);
        for (clauses, expected) in [
            (&[no_attachment][..], Progress::Delivered),
            (&[no_attachment, refused], Progress::Lost),
            (&[no_attachment, cut_short], Progress::Unknown),
            (&[no_attachment, in_doubt], Progress::Unknown),
        ] {
            let error = clauses.join("; ");
            assert_eq!(Progress::of_failed_row(Some(&error)), expected, "{error}");
        }
    }
}
