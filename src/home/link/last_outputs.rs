//! Reads the newest output of each job, for what `jobs.json` and `executions` do not say.

use super::cache::{LastOutputs, RemovedOneShot};
use crate::home::Store;
use crate::home::stores::outputs;
use crate::model::JobId;

pub fn last_outputs(store: &Store) -> &LastOutputs {
    store.links.last_outputs.get_or_init(|| {
        let mut found = LastOutputs::default();
        for id in store.outputs().keys().cloned() {
            match store.jobs().get(&id) {
                Some(job)
                    if job.is_active()
                        && !job.no_agent
                        && job.last_run.is_some()
                        && !job.last_run_failed() =>
                {
                    let hollow = newest(store, &id).and_then(|text| outputs::hollow(&text));
                    found.hollow.extend(hollow.map(|hollow| (id, hollow)));
                }
                Some(_) => {}
                None => found.removed_one_shots.extend(removed_one_shot(store, id)),
            }
        }
        found
    })
}

fn newest(store: &Store, job: &JobId) -> Option<String> {
    let last = store.outputs_of(job).last()?;
    outputs::text(&outputs::folder(&store.dir, job)?.join(&*last.name)).ok()
}

fn removed_one_shot(store: &Store, id: JobId) -> Option<RemovedOneShot> {
    let notice = newest(store, &id)?;
    let (name, due) = outputs::removed_one_shot(&notice)?;
    Some(RemovedOneShot {
        id,
        name: name.into(),
        due: due.at(store.zone()),
    })
}
