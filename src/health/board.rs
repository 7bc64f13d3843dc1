//! Each job with its findings and its condition, problems first.

use std::collections::HashMap;

use super::summary::Trouble;
use crate::health::finding::Finding;
use crate::health::record::{condition, failing_since};
use crate::home::{JobPlace, Reader};
use crate::model::job::Job;
use crate::model::time::{Clock, Time};

/// Valid for as long as the reader has not been polled.
#[derive(Clone)]
pub struct JobHealth {
    pub place: JobPlace,
    pub condition: String,
    pub failing_since: Option<Time>,
    /// The leading one first.
    pub findings: Vec<Finding>,
}

impl JobHealth {
    pub fn job<'a>(&self, reader: &'a Reader) -> &'a Job {
        reader.job_at(self.place)
    }

    pub fn is_in(&self, trouble: Trouble) -> bool {
        self.findings
            .iter()
            .any(|finding| trouble.is_shown_by(finding))
    }
}

pub fn board(reader: &Reader, findings: &[Finding], clock: &Clock) -> Vec<JobHealth> {
    let mut by_job = HashMap::<_, Vec<Finding>>::new();
    for (position, finding) in findings
        .iter()
        .filter_map(|finding| Some((finding.job_position?, finding)))
    {
        by_job
            .entry((&finding.profile, position))
            .or_default()
            .push(finding.clone());
    }
    let mut entries = Vec::new();
    for store in reader.in_scope_stores() {
        for (position, job) in store.jobs().jobs.iter().enumerate() {
            let mut findings = by_job.remove(&(&job.profile, position)).unwrap_or_default();

            findings.sort_by_key(|finding| (finding.severity, finding.code));
            entries.push(JobHealth {
                place: reader.place_of(job),
                condition: condition(store, job, findings.first(), clock),
                failing_since: failing_since(job, store.executions().of_job(job)),
                findings,
            });
        }
    }
    entries.sort_by_cached_key(|entry| {
        let job = entry.job(reader);
        let worst = entry
            .findings
            .first()
            .map(|finding| (finding.severity, finding.code));
        (
            worst.is_none(),
            worst,
            !job.enabled,
            entry.place.store,
            job.name.to_lowercase(),
        )
    });
    entries
}
