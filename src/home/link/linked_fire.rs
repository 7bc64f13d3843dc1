//! A fire with its session and its output, before any file of it is read.

use std::sync::Arc;

use crate::model::{ArchivedFire, FirstSession, JobRef, ProfileName, Run, SessionLink, Time};

#[derive(Clone, Debug)]
pub struct LinkedFire {
    pub job: JobRef,
    pub at: Time,
    /// When the job next fired.
    pub next_at: Time,
    /// `None` when the fire is rebuilt from a session or an output.
    pub run: Option<Arc<Run>>,
    pub archived: Option<Arc<ArchivedFire>>,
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

    /// What an operator types for it. The start of an id of Hermes's is enough.
    pub fn short_key(&self) -> &str {
        const LENGTH: usize = 8;
        let key = self.key();
        let is_random = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_random { &key[..LENGTH] } else { key }
    }
}
