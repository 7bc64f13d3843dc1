//! `steward restore`.

use super::*;
use crate::home::{Reader, link, missing};
use crate::model::{ChangeKind, JobRef, StoreKind};
use crate::plan::Trashed;
use crate::query::changes;
use crate::text::shell_word;
use crate::text::suggestion;

/// Bring jobs back, paused and with their ids: from Trash, or else from the archive or a snapshot
#[derive(Args)]
pub struct Arguments {
    /// Ids or names
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    bring_back(context, &arguments.jobs, &arguments.consent)
}

pub(super) fn bring_back(
    context: &mut Context<'_>,
    jobs: &[String],
    consent: &ConsentFlags,
) -> Result<Exit> {
    let trash = context.trash()?;
    let changes = jobs
        .iter()
        .map(|typed| restoring(context, &trash, typed))
        .collect::<Result<_>>()?;
    context.write(&Request::of(changes), consent)
}

fn restoring(context: &Context<'_>, trash: &[Trashed], typed: &str) -> Result<Change> {
    let tests: [&dyn Fn(&Trashed) -> bool; 2] =
        [&|it| it.job.id == *typed || it.capture == typed, &|it| {
            it.name.to_lowercase() == typed.to_lowercase()
        }];
    let in_trash = tests
        .iter()
        .map(|test| trash.iter().filter(|it| test(it)).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    if let Some(found) = in_trash {
        let named = found.iter().map(|it| (it.job.clone(), it.name.clone()));
        only(typed, named.collect(), "in Trash")?;
        return Ok(found[0].restore());
    }
    let reader = &context.reader;
    let history = changes::all(reader, context.engine.clock().now);
    let removed = history
        .iter()
        .filter(|change| change.kind == ChangeKind::Removed && change.is_about(typed));
    let mut gone: Vec<_> = removed
        .filter_map(|change| Some((change.subject.job()?.clone(), change.label())))
        .collect();
    for store in reader.in_scope_stores() {
        let vanished = link::surroundings(reader, store)
            .vanished_jobs
            .iter()
            .filter(|it| it.id == *typed || it.name == typed);
        gone.extend(vanished.map(|it| (JobRef::new(&store.dir.name, &it.id), it.name.clone())));
    }
    gone.extend(recorded_but_unseen(reader, typed));
    gone.retain(|(job, _)| reader.job(job).is_none());
    if gone.is_empty() {
        if let Ok(live) = reader.find_job(typed) {
            return Err(Error::failed(format!(
                "Trash has no job \"{typed}\"; it is live, in {}",
                live.profile
            ))
            .hint(format!(
                "To take back a change to it, find that in `steward changes {}`.",
                shell_word(typed)
            )));
        }
        let guess = suggestion(typed, trash.iter().map(|it| it.name.as_str()));
        let hint = "`steward trash` lists what it has, and `steward changes` the jobs that were removed in other ways.";
        return Err(Error::failed(format!("Trash has no job \"{typed}\"{guess}")).hint(hint));
    }
    context
        .engine
        .bring_back(reader, &only(typed, gone, "that are gone")?)
}

/// The jobs with this id or name whose `jobs.json` is missing, or whose profile is gone.
fn recorded_but_unseen(reader: &Reader, typed: &str) -> Vec<(JobRef, String)> {
    let mut found = Vec::new();
    for profile in reader.recall(|memory| memory.profiles()) {
        let is_unseen =
            |store| reader.in_scope(&profile) && missing::lacks(reader, store, &[StoreKind::Jobs]);
        let (live, _) = reader.recall(|memory| memory.last_jobs(&profile));
        let store = reader.store(&profile);
        for (id, name) in reader.recall(|memory| memory.names(&profile)) {
            let fits = id == *typed || name.to_lowercase() == typed.to_lowercase();
            if fits && store.is_none_or(|store| is_unseen(store) && live.contains(&id)) {
                found.push((JobRef::new(&profile, &id), name));
            }
        }
    }
    found
}

/// `found` is not empty.
fn only(typed: &str, found: Vec<(JobRef, String)>, where_found: &str) -> Result<JobRef> {
    if found.iter().all(|(job, _)| *job == found[0].0) {
        return Ok(found[0].0.clone());
    }
    let listed: String = found
        .iter()
        .map(|(job, name)| format!("\n  {}/{}  {name}", job.profile, job.id))
        .collect();
    Err(Error::usage(format!(
        "\"{typed}\" fits several jobs {where_found}:{listed}"
    ))
    .hint("Name one by its id, with -p PROFILE if the ids are the same."))
}
