//! How a fire went, in one word. `health::verdict` decides it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Delivered,
    /// The job sends its output nowhere.
    Local,
    Silent,
    NotRecorded,
    Queued,
    Running,
    NotDelivered,
    Abandoned,
    Failed,
    /// The record of it cannot be read or understood.
    Unknown,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Local => "ok, local",
            Self::Silent => "silent",
            Self::NotRecorded => "finished",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::NotDelivered => "NOT DELIVERED",
            Self::Abandoned => "ABANDONED",
            Self::Failed => "FAILED",
            Self::Unknown => "unknown",
        }
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Self::NotDelivered | Self::Abandoned | Self::Failed)
    }
}
