//! Records the home while the interface is open, and notices each new error.

use crate::engine::Engine;
use crate::engine::record::Recording;
use crate::health::finding::{Finding, Severity};
use crate::home::{Changes, Reader};
use crate::ledger::archive::{Archive, Retention};
use crate::tui::page::News;
use std::collections::HashSet;
use std::num::NonZeroU16;
use std::time::{Duration, Instant};

const SHORTEST_GAP: Duration = Duration::from_secs(5);
/// Keys wait for a pass, so a long backlog is recorded over many.
const JOBS_EACH_PASS: usize = 10;

pub struct BackgroundRecorder {
    recording: Recording,
    last_pass: Option<Instant>,
    /// The home or the minute has changed since the last pass.
    pub is_behind: bool,
    has_backlog: bool,
    /// `None` before the first pass, whose errors are not news.
    errors: Option<HashSet<String>>,
    last_failure: Option<String>,
}

/// What a pass saw of the home.
pub struct PassResult {
    pub changes: Changes,
    pub findings: Vec<Finding>,
    /// What the operator must hear of.
    pub news: Option<News>,
}

impl BackgroundRecorder {
    pub fn new(keep_days: Option<NonZeroU16>) -> Self {
        let recording = Recording {
            // Only `steward record` lowers it, so that opening the interface never erases anything early.
            retention: keep_days.map_or(Retention::Unchanged, Retention::AtLeast),
            patience: Duration::from_millis(50),
            most_jobs: JOBS_EACH_PASS,
            alerts: None,
        };
        Self {
            recording,
            last_pass: None,
            is_behind: true,
            has_backlog: false,
            errors: None,
            last_failure: None,
        }
    }

    pub fn is_due(&self) -> bool {
        self.has_backlog
            || self.is_behind && self.last_pass.is_none_or(|at| at.elapsed() >= SHORTEST_GAP)
    }

    pub fn pass(&mut self, engine: &Engine, reader: &mut Reader) -> PassResult {
        let mut changes = None;
        let may_write = engine.require_writable().is_ok();
        let recorded = may_write.then(|| {
            engine.record(reader, &self.recording, &mut |polled| {
                changes = Some(polled)
            })
        });
        let changes = changes.unwrap_or_else(|| reader.poll());
        self.last_pass = Some(Instant::now());
        self.is_behind = false;
        self.has_backlog = false;
        let mut failure = None;
        let findings = match recorded {
            Some(Ok(pass)) => {
                self.has_backlog = pass.has_more;
                pass.findings
            }
            // Another recorder is at work, which is as good.
            Some(Err(error)) if Archive::was_busy(&error) => engine.findings(reader),
            Some(Err(error)) => {
                failure = Some(error.sentence());
                engine.findings(reader)
            }
            None => engine.findings(reader),
        };
        let new_failure = if failure == self.last_failure {
            None
        } else {
            failure.clone()
        };
        self.last_failure = failure;
        let news = self
            .new_error(&findings)
            .map(News::Error)
            .or(new_failure.map(News::NotRecording));
        PassResult {
            changes,
            findings,
            news,
        }
    }

    fn new_error(&mut self, findings: &[Finding]) -> Option<String> {
        let errors = || {
            findings
                .iter()
                .filter(|it| it.severity == Severity::Error && !it.acknowledged)
        };
        let known = self
            .errors
            .replace(errors().flat_map(Finding::keys).collect())?;
        errors()
            .find(|it| it.keys().iter().any(|key| !known.contains(key)))
            .map(|it| format!("{}: {}", it.profile, it.message))
    }
}
