//! A session together with those that continue it after compression.

use super::activity::Delegates;
use std::sync::OnceLock;

use super::{ByModel, ProfileName, Session, SessionId, Time};

/// The session that a fire opened, as far as indexes tell of it.
#[derive(Debug, Default)]
pub struct FirstSession {
    /// The profile whose database holds it.
    pub store: ProfileName,
    pub id: SessionId,
    pub started: Time,
    /// Its rows are wide, so they are read only once they are needed.
    pub chain: OnceLock<Option<Box<Chain>>>,
}

/// As much of a chain of sessions as a fire needs.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// The owner that its first session names, which only the root's database can.
    pub named_owner: Option<ProfileName>,
    pub first: SessionId,
    pub continuations: Vec<SessionId>,
    pub started: Time,
    pub ended: Option<Time>,
    pub session_key: Option<String>,
    /// The model of its last session.
    pub model: Option<String>,
    /// What its sessions used, with their delegates and their auxiliary calls.
    pub usage: ByModel,
    /// A delegate has not ended, so the usage may still grow.
    pub has_open_delegate: bool,
    pub delegates: Delegates,
}

impl Chain {
    pub fn last(&self) -> &SessionId {
        self.continuations.last().unwrap_or(&self.first)
    }

    pub fn ids(&self) -> impl Iterator<Item = &SessionId> {
        std::iter::once(&self.first).chain(&self.continuations)
    }

    pub fn continue_with(&mut self, session: Session) {
        self.continuations.push(session.id);
        self.ended = session.ended_at;
        self.session_key = self.session_key.take().or(session.session_key);
        self.model = session.model;
    }
}
