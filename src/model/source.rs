//! The three states of a store. Unreadable is never treated as empty.

use crate::model::error::Error;
use crate::model::ids::ProfileName;
use serde::Serialize;

/// One of the things that a home keeps, each in a file or a folder of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StoreKind {
    Config,
    Env,
    /// The files that are read with the config: webhook subscriptions and `gateway.json`.
    Settings,
    Access,
    Channels,
    /// The marks that show which release owns the home.
    Release,
    Jobs,
    Executions,
    Deliveries,
    /// `state.db`: sessions, messages, routing and replies.
    State,
    /// `sessions/sessions.json`, which stands in for the routing table where there is none.
    RoutingMirror,
    Notepad,
    /// The scheduler's last tick.
    Heartbeat,
    /// The other status files of a gateway and its scheduler.
    Vitals,
    Restarts,
    EmergencyStop,
    Outputs,
    Logs,
    Scripts,
    Skills,
    Snapshots,
    /// The folder that holds the profiles.
    Profiles,
    /// Steward's own archive and ledger.
    Archive,
}

/// A store that could not be read in full. `path` is relative to the root home.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: StoreKind,
    pub path: String,
    pub message: String,
    #[serde(skip)]
    pub kind: ProblemKind,
}

/// Only a malformed file is a fault to Hermes too. The other kinds are limits of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    /// Its content is broken.
    Malformed,
    /// It could not be opened or listed, or it stayed locked.
    Inaccessible,
    /// It is larger than Steward will read.
    OverLimit,
    /// It is sound, but in a shape that Steward does not know, as a newer Hermes may write it.
    Unfamiliar,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.path, self.message)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Source<T> {
    Present(T),
    #[default]
    Absent,
    Unreadable(Problem),
}

impl<T> Source<T> {
    pub fn present(&self) -> Option<&T> {
        match self {
            Self::Present(value) => Some(value),
            _ => None,
        }
    }

    pub fn into_present(self) -> Option<T> {
        self.known().ok().flatten()
    }

    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Unreadable(problem) => Some(problem),
            _ => None,
        }
    }

    /// `Ok(None)` only when the store is truly absent.
    pub fn known(self) -> Result<Option<T>, Problem> {
        match self {
            Self::Present(value) => Ok(Some(value)),
            Self::Absent => Ok(None),
            Self::Unreadable(problem) => Err(problem),
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Source<U>) -> Source<U> {
        match self {
            Self::Present(value) => next(value),
            Self::Absent => Source::Absent,
            Self::Unreadable(problem) => Source::Unreadable(problem),
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::needs_operator(problem.to_string())
    }
}
