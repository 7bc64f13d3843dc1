//! What Steward's archive keeps of a fire, so that it outlives Hermes's own records.

use crate::model::fire::{ArchivedFire, Run, RunDetails};
use crate::model::ids::JobId;

/// A finished fire, as a run whose details hold what was judged of it then.
#[derive(Clone, Debug)]
pub struct ArchivedRun {
    pub job: JobId,
    pub run: Run,
}

/// The home's runs with what was kept of each, and the kept ones that the home no longer has. Oldest first.
pub fn merged(in_home: &[Run], kept: Vec<Run>) -> Vec<Run> {
    let mut by_id: std::collections::HashMap<_, _> =
        kept.into_iter().map(|run| (run.id.clone(), run)).collect();
    let mut runs = in_home.to_vec();
    for run in &mut runs {
        if let Some(judged) = by_id.remove(&run.id).and_then(|kept| kept.details?.kept) {
            run.details
                .get_or_insert_with(Box::<RunDetails>::default)
                .kept = Some(Box::new(ArchivedFire {
                is_pruned: false,
                ..*judged
            }));
        }
    }
    runs.extend(by_id.into_values());
    runs.sort_by_key(|run| run.claimed);
    runs
}
