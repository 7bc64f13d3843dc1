//! A job under examination, and the form of a check's answer.

use std::sync::Arc;

use crate::health::errors;
use crate::home::{Reader, Store};
use crate::model::fire::Run;
use crate::model::job::{Flaw, Job};
use crate::model::slot::Shift;
use crate::model::time::{Clock, Time};
use crate::query::changes;
use crate::query::fires;
use crate::text::shell_word;

pub struct Examined<'a> {
    pub reader: &'a Reader,
    pub store: &'a Store,
    pub clock: &'a Clock,
    pub job: &'a Job,
}

/// What a check has seen of a job. The last three are as in a finding.
#[derive(Default)]
pub struct Seen {
    /// It is worded to follow the job's name.
    pub message: String,
    pub hint: String,
    pub error: Option<String>,
    pub since: Option<Time>,
    pub cause: Option<String>,
}

pub type Observation = Option<Seen>;

pub fn seen(message: impl Into<String>, hint: impl Into<String>) -> Observation {
    Some(Seen {
        message: message.into(),
        hint: hint.into(),
        ..Seen::default()
    })
}

impl Examined<'_> {
    /// When the job was last resumed, if anything shows that.
    pub fn resumed_at(&self) -> Option<Time> {
        let job = self.job.reference()?;
        let shifts = self.store.shifts_of(&job.id, || {
            changes::shifts(self.reader, &job, self.clock.now)
        });
        let (at, _) = shifts
            .into_iter()
            .rfind(|(_, shift)| *shift == Shift::Resumed)?;
        Some(at)
    }

    /// Its last fire that has ended, as that is typed, or else the job itself.
    pub fn last_fire(&self) -> String {
        let job = self.job.id.as_deref().unwrap_or(&self.job.name);
        self.last_kept_fire()
            .unwrap_or_else(|| shell_word(job).into())
    }

    pub fn last_kept_fire(&self) -> Option<String> {
        let latest = self
            .job
            .reference()
            .map(|job| fires::latest(self.reader, &job, 2))
            .unwrap_or_default();
        let ended = latest
            .iter()
            .find(|fire| fire.run.as_ref().is_none_or(|run| !run.status.is_open()));
        ended.map(|fire| shell_word(fire.short_key()).into())
    }

    pub fn has(&self, flaw: Flaw) -> bool {
        self.job.flaws.contains(&flaw)
    }

    /// Oldest first.
    pub fn runs(&self) -> &[Arc<Run>] {
        self.store.executions().of_job(self.job)
    }

    /// A stored error, short enough for a message.
    pub fn quote(&self, error: &str) -> String {
        self.reader
            .redactor()
            .show(errors::without_repeats(error))
            .truncated(300)
            .to_string()
    }
}
