//! Judgements about what was read: findings, verdicts, the agenda, costs and routing. A false alarm is a fault.

pub mod agenda;
pub mod board;
pub mod facts;
pub mod finding;
mod job_findings;
pub mod lookup;
mod profile_findings;
pub mod record;
pub mod verdict;

use crate::home::Reader;
use crate::model::ids::JobRef;
use crate::model::time::Clock;
use finding::Finding;

/// Every finding in scope: the worst cause first, each followed by what it explains.
/// `trashed` jobs were deleted on purpose, so they are not lost.
pub fn findings(reader: &Reader, clock: &Clock, trashed: &[JobRef]) -> Vec<Finding> {
    reader.read_for_findings();
    let mut all = profile_findings::across_profiles(reader, clock);
    for store in reader.in_scope_stores() {
        let of_jobs = job_findings::of_store(reader, store, clock);
        all.extend(profile_findings::of_store(reader, store, clock, &of_jobs, trashed));
        all.extend(of_jobs);
    }
    finding::group_by_cause(all)
}
