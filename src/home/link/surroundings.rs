//! Checks a profile's jobs against the files around them: scripts, skills, snapshots, outputs and owners.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::home::io::{files, filesystem, sqlite};
use crate::home::link::cache::{Surroundings, VanishedJob};
use crate::home::link::job_skills;
use crate::home::stores::sessions::Sessions;
use crate::home::stores::{messages, outputs, routing, snapshots};
use crate::home::{CONFIG, Database, ENV, EXECUTIONS, JOBS, NOTEPAD, Reader, STATE, Store};
use crate::model::ids::JobId;
use crate::model::job::Job;
use crate::model::profile::Flavor;
use crate::model::source::{ProblemKind, StoreKind};
use crate::model::time::Stamp;

pub fn surroundings<'a>(reader: &Reader, store: &'a Store) -> &'a Surroundings {
    store.links.surroundings.get_or_init(|| {
        let owner = owner_of(&reader.home.root).unwrap_or_default();
        let snapshots = store
            .report(store.dir.list(StoreKind::Snapshots, snapshots::FOLDER))
            .unwrap_or_default();
        // The absolute paths of a home in a container, or of a copy, are not this machine's.
        let paths_are_ours =
            !reader.root().vitals().gateway_is_elsewhere && !store.vitals().gateway_is_elsewhere;
        let skills = job_skills::faults(store);
        Surroundings {
            missing_scripts: missing_scripts(store, paths_are_ours),
            missing_workdirs: if paths_are_ours {
                missing_workdirs(store)
            } else {
                BTreeSet::new()
            },
            missing_skills: skills.missing,
            unready_skills: skills.unready,
            snapshot: newest_snapshot(store, &snapshots),
            fuller_prompts: fuller_prompts(store, &snapshots),
            vanished_jobs: vanished_jobs(reader, store),
            foreign_files: foreign_files(store, owner),
            owner,
            risky_filesystem: risky_filesystem(store),
            cron_unwritable: filesystem::unwritable(&store.dir.path("cron")),
            is_disk_full: filesystem::unwritable(&store.dir.dir)
                == Some(filesystem::Unwritable::DiskFull),
            not_in_snapshot: snapshots::left_out_of_newest(&store.dir, &snapshots),
            is_leftover: is_leftover(store),
        }
    })
}

/// Notes a fault in the shape of the tables that findings do not read.
pub fn check_unread_tables(store: &Store) {
    store.links.unread_tables_checked.get_or_init(|| {
        store.report(store.dir.db(Database::State, |db| {
            if Sessions::open(db, &store.dir.name)?.is_some() {
                db.require_table(
                    "messages",
                    &["schema_version", "system_prompts", "sessions"],
                )?;
            }
            messages::table(db)?;
            routing::check_shape(db)
        }));
    });
}

fn owner_of(path: &Path) -> Option<u32> {
    Some(path.metadata().ok()?.uid())
}

fn foreign_files(store: &Store, owner: u32) -> Vec<(&'static str, u32)> {
    const WRITTEN_BY_HERMES: [&str; 13] = [
        "cron",
        JOBS,
        CONFIG,
        ENV,
        STATE,
        "state.db-wal",
        "state.db-shm",
        EXECUTIONS,
        "cron/executions.db-wal",
        "cron/executions.db-shm",
        NOTEPAD,
        "cron/.jobs.lock",
        "cron/.tick.lock",
    ];
    let owners = WRITTEN_BY_HERMES
        .into_iter()
        .filter_map(|file| Some((file, owner_of(&store.dir.path(file))?)));
    owners.filter(|(_, uid)| *uid != owner).collect()
}

/// Hermes runs a script only if it is a file inside the profile's `scripts/`, with every link resolved.
fn missing_scripts(store: &Store, paths_are_ours: bool) -> BTreeSet<String> {
    let folder = store.dir.path("scripts");
    let named: BTreeSet<&String> = store
        .jobs()
        .jobs
        .iter()
        .flat_map(|job| &job.scripts)
        .collect();
    let mut missing = BTreeSet::new();
    for script in named {
        let Some(path) = store.dir.on_host(Path::new(script)) else {
            // The profile's folder is mounted, so what is not is outside it.
            missing.extend(script.starts_with('/').then(|| script.clone()));
            continue;
        };
        // A link's target is a path of the container's.
        if store.dir.container.is_some() && folder.join(&path).is_symlink() {
            continue;
        }
        if path.is_absolute() && !paths_are_ours {
            continue;
        }
        match folder.join(path).canonicalize() {
            Ok(found)
                if found.is_file()
                    && folder
                        .canonicalize()
                        .is_ok_and(|folder| found.starts_with(folder)) => {}
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                store.note(store.dir.problem(
                    StoreKind::Scripts,
                    "scripts",
                    ProblemKind::Inaccessible,
                    error,
                ));
            }
            _ => {
                missing.insert(script.clone());
            }
        }
    }
    missing
}

fn missing_workdirs(store: &Store) -> BTreeSet<String> {
    if let Some(container) = &store.dir.container {
        let named = store
            .jobs()
            .jobs
            .iter()
            .filter_map(|job| job.workdir.clone())
            .filter(|path| path.starts_with('/'));
        let mut missing: BTreeSet<String> = named.collect();
        missing.retain(|path| matches!(container.real_folder(path), Ok(None)));
        return missing;
    }
    let is_missing = |workdir: &&String| match store
        .dir
        .dir
        .join(files::expand_tilde(Path::new(workdir)))
        .metadata()
    {
        Ok(found) => !found.is_dir(),
        // We may be another user than Hermes, and a folder that we may not look at can still be there.
        Err(error) => error.kind() != std::io::ErrorKind::PermissionDenied,
    };
    store
        .jobs()
        .jobs
        .iter()
        .filter_map(|job| job.workdir.as_ref())
        .filter(is_missing)
        .cloned()
        .collect()
}

fn newest_snapshot(store: &Store, names: &[String]) -> Option<(String, Vec<Job>)> {
    if store.problem_with(StoreKind::Jobs).is_some() {
        return None;
    }
    let (path, file) = snapshots::newest_first(&store.dir, names).next()?;
    let mut jobs = file.jobs;
    jobs.retain(|job| {
        job.id
            .as_ref()
            .is_some_and(|id| store.jobs().get(id).is_none())
    });
    Some((path, jobs))
}

fn fuller_prompts(store: &Store, names: &[String]) -> BTreeMap<JobId, String> {
    const OUTPUTS_SEARCHED: usize = 10;
    let bare: Vec<&Job> = store
        .jobs()
        .jobs
        .iter()
        .filter(|job| job.prompt_is_bare && !job.no_agent)
        .collect();
    if bare.is_empty() {
        return BTreeMap::new();
    }
    let snapshots: Vec<_> = snapshots::newest_first(&store.dir, names).collect();
    let mut found = BTreeMap::new();
    for job in bare {
        let Some(id) = &job.id else { continue };
        let prompt = job.prompt();
        let in_snapshot = snapshots.iter().find_map(|(path, file)| {
            let then = file.get(id)?;
            (!then.prompt_is_bare && then.prompt().len() > prompt.len()).then(|| path.clone())
        });
        // An output's prompt ends with the job's own, unless the job has none and skills or a script fill it.
        let in_output = || {
            if prompt.is_empty() && !(job.skills.is_empty() && job.scripts.is_empty()) {
                return None;
            }
            let written = store.outputs_of(id);
            written
                .iter()
                .rev()
                .take(OUTPUTS_SEARCHED)
                .find_map(|output| {
                    let path = format!("{}/{id}/{}", outputs::FOLDER, output.name);
                    let text = outputs::text(&store.dir.path(&path)).ok()?;
                    let then = outputs::prompt(&text)?;
                    let was_bare_then = [Some(&*job.name), outputs::job_name(&text)]
                        .into_iter()
                        .flatten()
                        .any(|name| then.ends_with(name));
                    (!was_bare_then).then_some(path)
                })
        };
        if let Some(path) = in_snapshot.or_else(in_output) {
            found.insert(id.clone(), path);
        }
    }
    found
}

fn vanished_jobs(reader: &Reader, store: &Store) -> Vec<VanishedJob> {
    let folders = store.outputs();
    if store.problem_with(StoreKind::Jobs).is_some() {
        return Vec::new();
    }
    let is_live = |id: &str| {
        store.jobs().get(id).is_some()
            || reader
                .stores
                .iter()
                .any(|other| other.jobs().get(id).is_some())
    };
    let vanished = |id: JobId| {
        let written = store.outputs_of(&id);
        let last = written.last()?;
        let text = outputs::header(&store.dir, &id, &last.name)?;
        // A script-only job's output does not give its schedule.
        let is_recurring = outputs::schedule(&text)
            .map_or(written.len() > 1, |schedule| !schedule.starts_with("once"));
        Some(VanishedJob {
            name: outputs::job_name(&text)?.into(),
            is_recurring,
            last_run: Stamp {
                wall: last.wall,
                offset: None,
            }
            .at(store.zone()),
            id,
        })
    };
    folders
        .keys()
        .filter(|id| !is_live(id))
        .cloned()
        .filter_map(vanished)
        .collect()
}

fn risky_filesystem(store: &Store) -> Option<&'static str> {
    let kind = filesystem::shared_type(&store.dir.dir)?;
    sqlite::uses_log(&files::open(&store.dir.path(STATE)).ok()?).then_some(kind)
}

fn is_leftover(store: &Store) -> bool {
    const OF_A_PROFILE: [&str; 6] = [CONFIG, ENV, "SOUL.md", "profile.yaml", "auth.json", STATE];
    let is_absent = |file: &&str| {
        store
            .dir
            .path(file)
            .symlink_metadata()
            .is_err_and(|error| files::is_missing(&error))
    };
    store.dir.flavor == Flavor::Hermes
        && !store.dir.name.is_root()
        && OF_A_PROFILE.iter().all(is_absent)
}
