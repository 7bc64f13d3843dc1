//! Finds the job or the key that an argument names.

use super::context::Context;
use crate::engine::Request;
use crate::home::{Reader, Store, link};
use crate::model::{Error, Job, JobRef, ProfileName, Result};
use crate::query::fires;

pub fn addressable(job: &Job) -> Result<JobRef> {
    job.reference().ok_or_else(|| {
        Error::needs_operator(format!("the job \"{}\" has no id", job.name))
            .hint("Give it an \"id\" in cron/jobs.json.")
    })
}

/// A live job, or the id of one that is gone and has left fires or notes.
pub fn job_or_remains(reader: &Reader, typed: &str) -> Result<JobRef> {
    match reader.find_job(typed) {
        Err(error) if error.kind != crate::model::error::Kind::Usage => {
            for store in reader.in_scope_stores() {
                let mut removed = link::last_outputs(store).removed_one_shots.iter();
                if let Some(found) = removed.find(|it| it.id == *typed || it.name == typed) {
                    return Ok(JobRef::new(&store.dir.name, &found.id));
                }
            }
            let recorded = reader.in_scope_stores().find_map(|store| {
                let (id, _) = reader
                    .recorded_names(store)
                    .iter()
                    .chain(link::traced_names(reader, store))
                    .find(|(id, name)| **id == *typed || *name == typed)?;
                Some(JobRef::new(&store.dir.name, id))
            });
            if let Some(job) = recorded {
                return Ok(job);
            }
            let remains = |job: &JobRef| {
                !fires::latest(reader, job, 1).is_empty()
                    || reader
                        .store(&job.profile)
                        .is_some_and(|store| store.note_counts().by_job.contains_key(typed))
            };
            let in_store = |store: &Store| JobRef::new(&store.dir.name, &typed.into());
            let mut places = reader.in_scope_stores().map(in_store);
            places.find(remains).ok_or(error)
        }
        found => addressable(found?),
    }
}

pub fn optional_job(reader: &Reader, typed: Option<&str>) -> Result<Option<JobRef>> {
    typed.map(|typed| job_or_remains(reader, typed)).transpose()
}

/// The profile that a key means: the one in `profile/key`, in scope, or that alone `fits` it.
pub fn locate<'a>(
    context: &Context<'_>,
    typed: &'a str,
    fits: impl Fn(&Store, &str) -> bool,
) -> Result<(ProfileName, &'a str)> {
    let qualified = typed
        .split_once('/')
        .and_then(|(profile, key)| Some((context.reader.store(profile)?.dir.name.clone(), key)));
    if let Some(found) = qualified.or(context
        .reader
        .home
        .scope
        .clone()
        .map(|scope| (scope, typed)))
    {
        return Ok(found);
    }
    let profiles: Vec<_> = context
        .reader
        .stores
        .iter()
        .filter(|store| fits(store, typed))
        .map(|store| &*store.dir.name)
        .collect();
    match profiles[..] {
        [] => Ok((ProfileName::root(), typed)),
        [profile] => Ok((profile.into(), typed)),
        _ => Err(Error::usage(format!(
            "\"{typed}\" fits in several profiles: {}",
            profiles.join(", ")
        ))
        .hint("Name one with -p PROFILE.")),
    }
}

pub fn declares(request: &Request, store: &Store, key: &str) -> Option<bool> {
    let package = request.setup.as_ref()?.profiles.get(&store.dir.name);
    Some(
        package.is_some_and(|package| {
            package.jobs.contains_key(key) || package.units.contains_key(key)
        }),
    )
}
