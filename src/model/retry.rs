//! Whether and when Hermes tries again to send a message that has not arrived.

use std::sync::LazyLock;

use regex::Regex;

use super::obligation::{Obligation, SourceTable};
use super::time::{Clock, MINUTE, Time};

/// The seconds that a running gateway waits before its first and second retry. It saves the third for a start.
const BACKOFF: [i64; 2] = [30, 120];
const USUAL_RATE_LIMIT: f64 = 60.0;
/// A retry that is this late has no timer behind it.
const OVERDUE: i64 = 2 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It is being sent, or is next in the gateway's queue.
    Now,
    At(Time),
    OnReconnect,
    OnStart,
}

impl Retry {
    /// `has_timers` says that a gateway is running, and is of a release that retries as it runs.
    pub fn of(it: &Obligation, has_timers: bool, is_running: bool, now: Time) -> Option<Self> {
        if !it.may_still_be_sent(now) {
            return None;
        }
        let last_try = it.updated_at.unwrap_or(it.created_at);
        if it.table == SourceTable::Deliveries || it.state != "failed" {
            let is_moving = it.table == SourceTable::Deliveries || now.since(last_try) < OVERDUE;
            return Some(if is_running && is_moving {
                Self::Now
            } else {
                Self::OnStart
            });
        }
        let error = it.last_error.as_deref().unwrap_or_default();
        let error = error.trim().to_lowercase();
        if has_timers && error == "send_path_degraded" {
            return Some(Self::OnReconnect);
        }
        let backoff = || {
            let wait = BACKOFF.get(usize::try_from(it.attempts).ok()?)?;
            (!is_chat_gone(&error)).then_some(*wait)
        };
        let due = rate_limit(&error)
            .or_else(backoff)
            .map(|wait| last_try.plus(wait));
        Some(match due {
            Some(due) if has_timers && due > it.last_chance() => return None,
            Some(due) if has_timers && now.since(due) < OVERDUE => Self::At(due),
            _ => Self::OnStart,
        })
    }

    /// For JSON.
    pub fn word(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::At(_) => "timer",
            Self::OnReconnect => "reconnect",
            Self::OnStart => "start",
        }
    }

    pub fn at(self) -> Option<Time> {
        match self {
            Self::At(at) => Some(at),
            _ => None,
        }
    }

    /// For a column.
    pub fn brief(self, clock: &Clock) -> String {
        match self {
            Self::Now => "now".into(),
            Self::At(at) => format!("at {}", clock.time_of_day(at)),
            Self::OnReconnect => "on reconnect".into(),
            Self::OnStart => "on restart".into(),
        }
    }

    /// Completes "Hermes tries again".
    pub fn phrase(self, clock: &Clock) -> String {
        match self {
            Self::Now | Self::At(_) => self.brief(clock),
            Self::OnReconnect => "when the platform reconnects".into(),
            Self::OnStart => "when the gateway next starts".into(),
        }
    }
}

/// The seconds that the platform asked to wait, if the error is a rate limit.
fn rate_limit(error: &str) -> Option<i64> {
    static IN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"flood control exceeded.*?retry in\s+([0-9]+(?:\.[0-9]+)?)")
            .expect("the pattern is valid")
    });
    let asked = match error.strip_prefix("flood_control:") {
        Some(seconds) => seconds,
        None if error.contains("flood") => IN_WORDS.captures(error)?.get(1)?.as_str(),
        None => return None,
    };
    let seconds = asked.trim().parse().ok().filter(|it: &f64| *it > 0.0);
    Some(seconds.unwrap_or(USUAL_RATE_LIMIT).ceil() as i64)
}

/// Hermes takes the whole chat for lost, unless the error also speaks of the message or of one thread.
fn is_chat_gone(error: &str) -> bool {
    let has_any = |phrases: &str| phrases.split('|').any(|phrase| error.contains(phrase));
    let is_about_the_text = has_any(
        "message_too_long|too long|can't parse entities|cant parse entities|can't find end|unsupported start tag",
    ) || has_any("entity") && has_any("parse")
        || has_any("bad request") && has_any("entit");
    let is_barred = has_any(
        "forbidden|bot was blocked|blocked by the user|user is deactivated|not enough rights|have no rights|not a member",
    );
    let is_about_a_part = has_any(
        "message to edit not found|message to reply not found|thread not found|topic_deleted|message_id_invalid",
    );
    !is_about_the_text && (is_barred || has_any("chat not found") && !is_about_a_part)
}
