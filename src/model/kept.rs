//! How the runs in Steward's archive are joined with those that Hermes still has.

use std::collections::HashMap;
use std::sync::Arc;

use super::{ArchivedFire, Run};

/// The home's runs with what the archive has of each, and the archived ones that the home has lost. Oldest first.
pub fn merged(
    in_home: &[Arc<Run>],
    archived: Vec<(Run, ArchivedFire)>,
) -> Vec<(Arc<Run>, Option<Arc<ArchivedFire>>)> {
    let mut runs: Vec<_> = in_home.iter().map(|run| (run.clone(), None)).collect();
    if archived.is_empty() {
        return runs;
    }
    let ids = in_home.iter().map(|run| &run.id);
    let positions: HashMap<_, usize> = ids.zip(0..).collect();
    for (run, mut record) in archived {
        let position = positions.get(&run.id);
        record.is_pruned = position.is_none();
        match position {
            Some(&at) => runs[at].1 = Some(Arc::new(record)),
            None => runs.push((Arc::new(run), Some(Arc::new(record)))),
        }
    }
    runs.sort_by_key(|(run, _)| run.claimed);
    runs
}
