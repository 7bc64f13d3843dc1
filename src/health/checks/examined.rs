//! A job under examination, and the form of a check's answer.

use crate::home::{Reader, Store};
use crate::model::fire::Run;
use crate::model::job::{Flaw, Job};
use crate::model::time::Clock;

pub struct Examined<'a> {
    pub reader: &'a Reader,
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub job: &'a Job,
}

/// What was seen of the job, worded to follow its name, and what to do about it.
pub type Observation = Option<(String, String)>;

pub fn seen(message: impl Into<String>, hint: impl Into<String>) -> Observation {
    Some((message.into(), hint.into()))
}

impl Examined<'_> {
    pub fn has(&self, flaw: Flaw) -> bool {
        self.job.flaws.contains(&flaw)
    }

    /// Oldest first.
    pub fn runs(&self) -> &[Run] {
        self.store.executions().of_job(self.job)
    }

    /// A stored error, short enough for a message.
    pub fn quote(&self, error: &str) -> String {
        self.reader
            .redactor()
            .show(error)
            .truncated(300)
            .to_string()
    }
}
