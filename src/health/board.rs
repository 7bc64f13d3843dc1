//! The list of jobs as both front ends show it: problems first.

use crate::health::finding::Finding;
use crate::health::record::{condition, failing_since};
use crate::home::Reader;
use crate::model::job::Job;
use crate::model::time::{Clock, Time};
use std::collections::HashMap;

/// Valid for as long as the reader has not been polled.
pub struct Entry {
    store: usize,
    position: usize,
    pub condition: String,
    pub failing_since: Option<Time>,
    /// The leading one first.
    pub findings: Vec<Finding>,
}

impl Entry {
    pub fn job<'a>(&self, reader: &'a Reader) -> &'a Job {
        &reader.stores[self.store].jobs().jobs[self.position]
    }
}

pub fn board(reader: &Reader, findings: &[Finding], clock: &Clock) -> Vec<Entry> {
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
    for (index, store) in reader
        .stores
        .iter()
        .enumerate()
        .filter(|(_, store)| reader.in_scope(&store.dir.name))
    {
        for (position, job) in store.jobs().jobs.iter().enumerate() {
            let mut findings = by_job.remove(&(&job.profile, position)).unwrap_or_default();
            findings.shrink_to_fit();
            findings.sort_by_key(|finding| (finding.severity, finding.code));
            entries.push(Entry {
                store: index,
                position,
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
            entry.store,
            job.name.to_lowercase(),
        )
    });
    entries
}
