//! How the runs in Steward's archive are joined with those that Hermes still has.

use std::collections::HashMap;

use super::Run;

/// The home's runs with what the archive has of each, and the archived ones that the home has lost. Oldest first.
pub fn merged(in_home: &[Run], archived: Vec<Run>) -> Vec<Run> {
    if archived.is_empty() {
        return in_home.to_vec();
    }
    let mut by_id: HashMap<_, _> = archived
        .into_iter()
        .map(|run| (run.id.clone(), run))
        .collect();
    let mut runs = in_home.to_vec();
    for run in &mut runs {
        run.archived = by_id.remove(&run.id).and_then(|archived| archived.archived);
        if let Some(archived) = &mut run.archived {
            archived.is_pruned = false;
        }
    }
    runs.extend(by_id.into_values());
    runs.sort_by_key(|run| run.claimed);
    runs
}
