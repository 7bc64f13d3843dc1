//! Finds the job or the key that an argument names.

use crate::cli::context::Context;
use crate::engine::Request;
use crate::home::link::stubs::FireStub;
use crate::home::{Reader, Store, link};
use crate::model::error::{Error, Result};
use crate::model::ids::{JobRef, ProfileName};
use crate::model::job::Job;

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
                    .find(|(id, name)| **id == *typed || *name == typed)?;
                Some(JobRef::new(&store.dir.name, id))
            });
            if let Some(job) = recorded {
                return Ok(job);
            }
            let remains = |job: &JobRef| {
                !link::fires_of(reader, job).is_empty()
                    || reader
                        .store(&job.profile)
                        .is_some_and(|store| store.note_counts().by_job.contains_key(typed))
            };
            reader
                .in_scope_stores()
                .map(|store| JobRef::new(&store.dir.name, &typed.into()))
                .find(remains)
                .ok_or(error)
        }
        found => addressable(found?),
    }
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

/// The fire with this id, or with an id that starts so. One that was rebuilt goes by its session's id.
pub fn find_fire(reader: &Reader, typed: &str) -> Result<FireStub> {
    const SHORTEST_START: usize = 6;
    let fits =
        |name: &str| name == typed || typed.len() >= SHORTEST_START && name.starts_with(typed);
    // Rows are looked through first, which spares linking every fire of the home.
    let mut found = Vec::new();
    for store in reader.in_scope_stores() {
        for (id, runs) in &store.executions().by_job {
            if runs.iter().any(|run| fits(&run.id)) {
                found.extend(link::fires_of(reader, &JobRef::new(&store.dir.name, id)));
            }
        }
    }
    if found.is_empty() {
        found = link::fire_list(reader);
    }
    found.retain(|stub| fits(stub.key()) || stub.session_id() == Some(typed));
    if found.iter().any(|stub| stub.key() == typed) {
        found.retain(|stub| stub.key() == typed);
    }
    match &found[..] {
        [fire] => Ok(fire.clone()),
        [] => Err(Error::failed(format!("there is no fire \"{typed}\""))
            .hint("`steward fires` lists their ids.")),
        several => Err(
            Error::usage(format!("\"{typed}\" fits {} fires", several.len()))
                .hint("Give the whole id, with -p PROFILE if need be."),
        ),
    }
}
