//! How a fire went, in one word. `health::verdict` decides it.

use serde::{Deserialize, Serialize};

use crate::text::tone::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Delivered,
    /// The job sends its output nowhere.
    Local,
    Silent,
    NotRecorded,
    Queued,
    Running,
    /// An operator stopped it.
    Stopped,
    NotDelivered,
    Abandoned,
    Failed,
    /// The record of it cannot be read or understood.
    Unknown,
}

impl Verdict {
    /// As in JSON.
    pub fn name(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Local => "ok, local",
            Self::Silent => "silent",
            Self::NotRecorded => "finished",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::NotDelivered => "UNDELIVERED",
            Self::Abandoned => "ABANDONED",
            Self::Failed => "FAILED",
            Self::Unknown => "unknown",
        }
    }

    /// One character for it, in a row of runs.
    pub fn sign(self) -> (Tone, &'static str) {
        match self {
            Self::Failed | Self::Abandoned => (Tone::Bad, "✗"),
            Self::NotDelivered => (Tone::Warn, "◐"),
            Self::Running | Self::Queued => (Tone::Accent, "▸"),
            Self::Unknown => (Tone::Warn, "?"),
            Self::Stopped => (Tone::Plain, "="),
            Self::Delivered | Self::Local | Self::Silent | Self::NotRecorded => (Tone::Good, "●"),
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Silent => Tone::Plain,
            Self::NotDelivered => Tone::Bad,
            other => other.sign().0,
        }
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Self::NotDelivered | Self::Abandoned | Self::Failed)
    }
}
