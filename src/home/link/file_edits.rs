//! The changes that the agent made by patching `jobs.json`. The result of a patch is a diff, which often does not
//! name its job. Then the job is the one that other traces show to have changed just so.

use std::cell::LazyCell;
use std::path::Path;

use super::jobs_diff::{self, Edit};
use super::snapshots::snapshots_of;
use crate::home::moves::Moves;
use crate::home::stores::calls::Exchange;
use crate::home::{JOBS, Reader, Store};
use crate::model::history::{definition, is_same};
use crate::model::{Act, Author, Field, Job, JobRef, SessionRef, Shows, Subject, Time, Trace};
use crate::syntax::json::value_or_null;

/// `patches` are in `holder`'s database, oldest first, and `traces` are those of its other tool calls.
pub fn add_traces(reader: &Reader, holder: &Store, patches: &[&Exchange], traces: &mut Vec<Trace>) {
    let remembered = LazyCell::new(|| reader.recall(|memory| memory.traces(None)));
    // The newest first, because a later patch shows what an earlier one left.
    for patch in patches.iter().rev() {
        let result = value_or_null(&patch.result);
        if result["success"] != true {
            continue;
        }
        let Some(diff) = result["diff"].as_str() else {
            continue;
        };
        let edits = jobs_diff::edits(diff);
        let mut found = Vec::new();
        for edit in &edits {
            let Some(store) = patched_profile(reader, &edit.path) else {
                continue;
            };
            let job = match &edit.id {
                Some(id) => Some(JobRef::new(&store.dir.name, &id.as_str().into())),
                None => {
                    let alike: Vec<&Edit> = edits
                        .iter()
                        .filter(|other| other.id.is_none() && other.fields == edit.fields)
                        .collect();
                    let known: Vec<&Trace> = traces.iter().chain(remembered.iter()).collect();
                    let fitting = jobs_that_fit(reader, store, &alike, patch, &known);
                    // One patch can make the same edit to several jobs. More that fit leave it open which they were.
                    let position = alike.iter().position(|other| std::ptr::eq(*other, edit));
                    match position {
                        Some(at) if fitting.len() == alike.len() => Some(fitting[at].clone()),
                        _ => None,
                    }
                }
            };
            found.extend(job.map(|job| trace_of(holder, patch, job, edit)));
        }
        traces.extend(found);
    }
}

fn trace_of(holder: &Store, patch: &Exchange, job: JobRef, edit: &Edit) -> Trace {
    let session = SessionRef::new(&holder.dir.name, &patch.session);
    Trace {
        subject: Subject::Job(job),
        at: patch.answered_at,
        source: "the agent's patch of jobs.json".into(),
        shows: Shows::Act(Act {
            kind: edit.kind,
            author: Author::Agent(session, patch.message),
            began: patch.called_at,
            fields: edit.fields.clone(),
        }),
    }
}

/// The profile whose jobs a path names. The home may have been elsewhere then, as in a container, but a file in a
/// snapshot or in some other folder is only a copy.
fn patched_profile<'a>(reader: &'a Reader, path: &str) -> Option<&'a Store> {
    let folder = path.strip_suffix(JOBS)?.trim_end_matches('/');
    let (root, profile) = match folder.rsplit_once("/profiles/") {
        Some((root, name)) if !name.contains('/') => (root, name),
        _ => (folder, "default"),
    };
    let is_this_home = Path::new(root).file_name() == reader.home.root.file_name();
    if is_this_home || root.ends_with(".hermes") || root == "/opt/data" {
        reader.store(profile)
    } else {
        None
    }
}

/// The live jobs that were in the profile then, and that changed as these edits, which are alike, say.
fn jobs_that_fit(
    reader: &Reader,
    store: &Store,
    edits: &[&Edit],
    patch: &Exchange,
    known: &[&Trace],
) -> Vec<JobRef> {
    let moves = Moves::of(reader);
    let mut fitting = Vec::new();
    for job in reader.stores.iter().flat_map(|store| &store.jobs().jobs) {
        let Some(present) = job.reference() else {
            continue;
        };
        let then = moves.place_at(&present, patch.called_at);
        if then.profile != store.dir.name || job.created_at > Some(patch.answered_at) {
            continue;
        }
        let in_snapshots = snapshots_of(store)
            .iter()
            .filter_map(|(at, _, file)| Some((*at, file.get(&then.id)?)));
        let records = in_snapshots.chain([(Time::MAX, job)]);
        let mut sightings: Vec<(Time, Shows)> = records
            .map(|(at, job)| (at, Shows::All(definition(job))))
            .collect();
        let own = known
            .iter()
            .filter(|trace| trace.is_of_job(then) || trace.is_of_job(&present));
        sightings.extend(own.map(|trace| (trace.at, trace.shows.clone())));
        sightings.sort_by_key(|(at, _)| *at);
        let (earlier, later) =
            sightings.split_at(sightings.partition_point(|(at, _)| *at < patch.called_at));
        if edits.iter().any(|edit| fits(edit, job, earlier, later)) {
            fitting.push(then.clone());
        }
    }
    fitting
}

/// The job is next seen with the edit's new values, and was last seen with its old ones. If it was not seen before,
/// the lines around the edit must be its own.
fn fits(edit: &Edit, job: &Job, earlier: &[(Time, Shows)], later: &[(Time, Shows)]) -> bool {
    let mut is_next_seen_so = false;
    let mut was_last_seen_so = false;
    for (field, sides) in &edit.fields {
        let last = earlier
            .iter()
            .rev()
            .find_map(|(_, shows)| shows.value(field));
        let next = later.iter().find_map(|(_, shows)| match shows {
            Shows::Act(act) => act.fields.get(field).map(|sides| sides.before.as_ref()),
            _ => shows.value(field).map(Some),
        });
        let agrees =
            |seen: Option<_>, side: &Option<_>| Some(is_same(field, seen?, side.as_ref()?));
        let before = agrees(last, &sides.before);
        let after = agrees(next.flatten(), &sides.after);
        if before == Some(false) || after == Some(false) {
            return false;
        }
        was_last_seen_so |= before.is_some();
        is_next_seen_so |= after.is_some();
    }
    is_next_seen_so && (was_last_seen_so || has_context(edit, job))
}

/// Only the members that no run changes are compared.
fn has_context(edit: &Edit, job: &Job) -> bool {
    let record = job.record();
    let is_lasting = |key: &str| {
        ["created_at", "schedule_display"].contains(&key)
            || Field::ALL.iter().any(|(_, known)| *known == key)
    };
    let mut lasting = edit.context.iter().filter(|(key, _)| is_lasting(key));
    lasting.all(|(key, value)| record[key] == *value)
}
