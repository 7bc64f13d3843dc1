//! Sessions, their messages and what they cost.

use serde::{Deserialize, Serialize};

use super::{JobId, ProfileName, SessionId, SessionRef, Time};
use crate::text::quantity;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: ProfileName,
    pub id: SessionId,
    pub source: Option<String>,
    pub title: Option<String>,
    pub model: Option<String>,
    pub session_key: Option<String>,
    pub parent_session_id: Option<SessionId>,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub end_reason: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub handoff: Option<Handoff>,
    pub usage: Usage,
}

impl Session {
    /// It was ended on purpose, so its chat's next message starts another. Hermes reopens one that ended by accident.
    pub fn was_reset(&self) -> bool {
        const REASONS: [&str; 7] = [
            "session_reset",
            "session_switch",
            "new_session",
            "idle",
            "daily",
            "suspended",
            "resume_pending_expired",
        ];
        REASONS.contains(&self.end_reason.as_deref().unwrap_or_default())
    }

    pub fn reference(&self) -> SessionRef {
        SessionRef::new(&self.store, &self.id)
    }
}

/// The job and the stamp in `cron_<job>_<YYYYMMDD>_<HHMMSS>`. Job ids may hold underscores.
pub fn split_cron_id(session_id: &str) -> Option<(&str, &str)> {
    let rest = session_id.strip_prefix("cron_")?;
    let (job, stamp) = rest.split_at_checked(rest.len().checked_sub("_YYYYMMDD_HHMMSS".len())?)?;
    let shaped = stamp.bytes().enumerate().all(|(at, byte)| {
        if at % 9 == 0 {
            byte == b'_'
        } else {
            byte.is_ascii_digit()
        }
    });
    shaped.then(|| (job, &stamp[1..]))
}

pub fn job_of(session_id: &str) -> Option<JobId> {
    split_cron_id(session_id).map(|(job, _)| job.into())
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Handoff {
    pub state: String,
    pub to: Option<String>,
    pub error: Option<String>,
}

impl std::fmt::Display for Handoff {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.state)?;
        if let Some(to) = &self.to {
            write!(out, ", to {to}")?;
        }
        if let Some(error) = &self.error {
            write!(out, ": {error}")?;
        }
        Ok(())
    }
}

/// Totals over sessions. A session with no price adds to `unpriced`, never a zero to the cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub messages: u64,
    /// Input and output, without the input that the provider's cache served or stored.
    pub tokens: u64,
    /// Input that was read from the provider's cache, or written to it.
    pub cached_tokens: u64,
    /// The sum over the priced sessions.
    pub cost_usd: Option<f64>,
    pub estimated: bool,
    pub unpriced: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.messages = self.messages.saturating_add(other.messages);
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cost_usd = [self.cost_usd, other.cost_usd]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b);
        self.estimated |= other.estimated;
        self.unpriced += other.unpriced;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        let mut total = Self::default();
        for usage in usages {
            total += usage;
        }
        total
    }
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 {
        format!("${amount:.4}")
    } else {
        format!("${amount:.2}")
    }
}

impl Usage {
    /// For a table: `+` marks a sum that leaves out what has no price.
    pub fn cost_cell(&self) -> String {
        match (self.cost_usd, self.unpriced) {
            (Some(cost), 0) => dollars(cost),
            (Some(cost), _) => dollars(cost) + "+",
            (None, 0) => "-".into(),
            (None, _) => "unknown".into(),
        }
    }
    pub fn cost_words(&self) -> String {
        let Some(cost) = self.cost_usd else {
            return "cost unknown".into();
        };
        let amount = dollars(cost);
        match (self.unpriced, self.estimated) {
            (0, false) => amount,
            (0, true) => format!("about {amount}"),
            (unpriced, _) => format!("at least {amount} ({unpriced} unpriced)"),
        }
    }

    pub fn words(&self) -> String {
        format!("{}, {}", self.token_words(), self.cost_words())
    }

    pub fn token_words(&self) -> String {
        let tokens = quantity(self.tokens);
        match self.cached_tokens {
            0 => format!("{tokens} tokens"),
            cached => format!("{tokens} tokens and {} cached", quantity(cached)),
        }
    }
}

/// Usage for each model, where more than one may have done the work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByModel(pub Vec<(Option<String>, Usage)>);

impl ByModel {
    pub fn add(&mut self, model: Option<&str>, usage: Usage) {
        let mut parts = self.0.iter_mut();
        match parts.find(|(known, _)| known.as_deref() == model) {
            Some((_, sum)) => *sum += usage,
            None => {
                // Nearly every fire has one model, and very many fires are held at once.
                self.0.reserve_exact(1);
                self.0.push((model.map(Into::into), usage));
            }
        }
    }

    pub fn total(&self) -> Usage {
        self.0.iter().map(|(_, usage)| *usage).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Active,
    Compacted,
    Rewound,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub id: i64,
    pub session_id: SessionId,
    pub role: String,
    pub text: String,
    pub active: bool,
    pub standing: Standing,
    pub timestamp: Option<Time>,
    pub tool_calls: Vec<ToolCall>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
}

impl Message {
    pub fn mask(&mut self, redactor: &crate::text::Redactor) {
        for text in std::iter::once(&mut self.text)
            .chain(self.tool_calls.iter_mut().map(|call| &mut call.arguments))
        {
            if let std::borrow::Cow::Owned(masked) = redactor.mask(text) {
                *text = masked;
            }
        }
    }
}

/// A whole compression chain, oldest first. A session that has lost its row has only an id.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    pub chain: Vec<Session>,
    pub messages: Vec<Message>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_id_with_underscores_is_not_confused_with_its_prefix() {
        assert_eq!(
            split_cron_id("cron_a_b_20260101_070000"),
            Some(("a_b", "20260101_070000"))
        );
        assert_eq!(split_cron_id("cron_a_温温温温温温"), None);
        assert_eq!(split_cron_id("20260101_070000_ab12cd"), None);
    }

    #[test]
    fn unknown_cost_is_never_zero_dollars() {
        let mut usage = Usage {
            tokens: 10,
            unpriced: 1,
            ..Usage::default()
        };
        assert_eq!(usage.cost_words(), "cost unknown");
        usage += Usage {
            cost_usd: Some(0.5),
            ..Usage::default()
        };
        assert_eq!(usage.cost_words(), "at least $0.50 (1 unpriced)");
    }
}
