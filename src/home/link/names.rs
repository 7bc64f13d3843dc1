//! The name of a job that is gone, from whatever still shows it.

use std::collections::BTreeMap;

use super::fires::jobs_with_fires;
use super::last_outputs::last_outputs;
use super::traces;
use crate::home::stores::outputs;
use crate::home::{Reader, Store};
use crate::model::{Field, JobId, JobRef, Time};

impl Reader {
    /// A job's name, also after the job has gone.
    pub fn name_of(&self, job: &JobRef) -> Option<&str> {
        if let Some(live) = self.job(job) {
            return Some(&live.name);
        }
        let store = self.store(&job.profile)?;
        let recorded = self.recorded_names(store).get(&job.id);
        let name = recorded.or_else(|| traced_names(self, store).get(&job.id))?;
        Some(name)
    }
}

/// For each job that is gone and has left fires, the last name that a tool call, a snapshot, an output or an apply shows.
pub fn traced_names<'a>(reader: &Reader, store: &'a Store) -> &'a BTreeMap<JobId, String> {
    store.links.traced_names.get_or_init(|| {
        let recorded = reader.recorded_names(store);
        let mut gone = jobs_with_fires(reader, store);
        gone.extend(reader.recall(|memory| memory.jobs(&store.dir.name)));
        gone.retain(|id| store.jobs().get(id).is_none() && !recorded.contains_key(id));
        let named = |id: JobId| {
            let name = last_name(reader, store, &JobRef::new(&store.dir.name, &id))?;
            Some((id, name))
        };
        gone.into_iter().filter_map(named).collect()
    })
}

fn last_name(reader: &Reader, store: &Store, job: &JobRef) -> Option<String> {
    let mut removed = last_outputs(store).removed_one_shots.iter();
    if let Some(notice) = removed.find(|notice| notice.id == job.id) {
        return Some(notice.name.clone());
    }
    let mut names: Vec<(Time, String)> = Vec::new();
    let remembered = reader.recall(|memory| memory.traces(Some(job)));
    for trace in traces::tool_calls_about(reader, store).chain(&remembered) {
        if trace.is_of_job(job)
            && let Some(name) = trace.shows.text(Field::Name)
        {
            names.push((trace.at, name.into()));
        }
    }
    for (at, _, file) in traces::snapshots_of(store) {
        names.extend(file.get(&job.id).map(|job| (*at, job.name.clone())));
    }
    if let Some(last) = store.outputs_of(&job.id).last()
        && let Some(header) = outputs::header(&store.dir, &job.id, &last.name)
        && let Some(name) = outputs::job_name(&header)
    {
        names.push((last.wall.read_in(store.zone()), name.into()));
    }
    names.into_iter().max().map(|(_, name)| name)
}
