//! A fire with its session and its output, before any file of it is read.

use std::sync::Arc;

use super::chains::{chain_of, read_chains};
use crate::home::reader::Reader;
use crate::model::{
    ArchivedFire, Chain, FirstSession, JobRef, ProfileName, Run, SessionLink, Time, Usage,
};

#[derive(Clone, Debug)]
pub struct LinkedFire {
    pub job: JobRef,
    pub at: Time,
    /// When the job next fired.
    pub next_at: Time,
    /// `None` when the fire is rebuilt from a session or an output.
    pub run: Option<Arc<Run>>,
    pub session: Option<Arc<FirstSession>>,
    pub session_link: Option<SessionLink>,
    /// Another fire opened its session, and is the one that is charged for it.
    pub shares_session: bool,
    /// The file's name, and when it was written.
    pub output: Option<(Arc<str>, Time)>,
    /// The profile that holds the job's outputs, which move with the job.
    pub output_keeper: ProfileName,
    /// The job's own `last_*` fields describe this fire.
    pub is_last_run: bool,
}

impl LinkedFire {
    /// The first session of its chain.
    pub fn session_id(&self) -> Option<&str> {
        self.session.as_ref().map(|session| &*session.id)
    }

    pub fn chain(&self, reader: &Reader) -> Option<&Chain> {
        chain_of(reader, self.session.as_ref()?)
    }

    pub fn output_name(&self) -> Option<&str> {
        self.output.as_ref().map(|(name, _)| &**name)
    }

    /// Names it among its job's fires, also when it has no id.
    pub fn key(&self) -> &str {
        let id = self.run.as_ref().map(|run| &*run.id);
        id.or(self.session_id())
            .or(self.output_name())
            .unwrap_or_default()
    }

    pub fn archived(&self) -> Option<&ArchivedFire> {
        self.run.as_ref()?.archived.as_deref()
    }

    /// What its sessions used. Where Hermes has pruned some of them, the archive knows more.
    pub fn usage(&self, reader: &Reader) -> Usage {
        let in_home = self
            .chain(reader)
            .map(|chain| chain.usage)
            .unwrap_or_default();
        match self.archived() {
            Some(archived) if archived.usage.tokens > in_home.tokens => archived.usage,
            _ => in_home,
        }
    }

    /// What it adds to a sum of fires, in which each session counts once.
    pub fn spent(&self, reader: &Reader) -> Usage {
        if self.shares_session {
            Usage::default()
        } else {
            self.usage(reader)
        }
    }

    pub fn model(&self, reader: &Reader) -> Option<&str> {
        let in_home = self.chain(reader).and_then(|chain| chain.model.as_deref());
        in_home.or_else(|| self.archived()?.model.as_deref())
    }
}

/// Reads these fires' sessions together, which is much quicker than when each fire is asked for its own.
pub fn read_sessions<'a>(reader: &Reader, fires: impl IntoIterator<Item = &'a LinkedFire>) {
    read_chains(
        reader,
        fires.into_iter().filter_map(|fire| fire.session.as_deref()),
    );
}
