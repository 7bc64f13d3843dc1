//! The facts about a profile's folder that findings need and that no store holds.

use super::files::names_in;
use super::jobs::JobsFile;
use super::{CONFIG, ENV, EXECUTIONS, JOBS, NOTEPAD, Reader, STATE, Store};
use crate::model::job::Job;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Default)]
pub struct Surroundings {
    pub missing_scripts: BTreeSet<String>,
    /// The newest snapshot of `jobs.json`: its path in the profile, and those of its jobs that are no longer live.
    pub snapshot: Option<(String, Vec<Job>)>,
    /// Files whose owner is not the home's, each with that owner.
    pub foreign_files: Vec<(&'static str, u32)>,
    pub owner: u32,
    /// The filesystem's type, when `state.db` uses WAL on one that cannot share memory.
    pub risky_filesystem: Option<String>,
}

impl Reader {
    pub fn surroundings<'a>(&self, store: &'a Store) -> &'a Surroundings {
        store.surroundings.get_or_init(|| {
            let owner_of = |path: &Path| path.metadata().ok().map(|found| found.uid());
            let owner = owner_of(&self.home.root).unwrap_or_default();
            let stores = [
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
            let foreign =
                |file: &'static str| Some((file, owner_of(&store.dir.path(file)).filter(|uid| *uid != owner)?));
            let mut missing_scripts: BTreeSet<_> =
                store.jobs().jobs.iter().flat_map(|job| job.scripts.iter().cloned()).collect();
            missing_scripts.retain(|script| !store.dir.path("scripts").join(script).is_file());
            Surroundings {
                missing_scripts,
                snapshot: newest_snapshot(store),
                foreign_files: stores.into_iter().filter_map(foreign).collect(),
                owner,
                risky_filesystem: risky_filesystem(store),
            }
        })
    }

    /// Reads all that findings need.
    pub fn read_for_findings(&self) {
        self.each_in_scope(|store| {
            self.surroundings(store);
            let _ = (store.settings(), store.runs(), store.open_obligations(), store.note_counts(), store.vitals());
        });
    }
}

fn newest_snapshot(store: &Store) -> Option<(String, Vec<Job>)> {
    let live = store.jobs_source().problem().is_none().then(|| store.jobs())?;
    names_in(&store.dir.path("state-snapshots")).iter().rev().find_map(|name| {
        let path = format!("state-snapshots/{name}/{JOBS}");
        let mut jobs = JobsFile::read(&store.dir, &path).into_present()?.jobs;
        jobs.retain(|job| job.id.as_ref().is_some_and(|id| live.get(id).is_none()));
        Some((path, jobs))
    })
}

fn risky_filesystem(store: &Store) -> Option<String> {
    static MOUNTS: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::fs::read_to_string("/proc/self/mounts").unwrap_or_default());
    let kind = shared_filesystem(&MOUNTS, &store.dir.dir.canonicalize().ok()?)?;
    let mut header = [0; 19];
    std::io::Read::read_exact(&mut super::files::open(&store.dir.path(STATE)).ok()?, &mut header).ok()?;
    (header[18] == 2).then(|| kind.into())
}

/// The type of the mount that holds `path`, if it is a network or VM-shared one.
fn shared_filesystem<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    const SHARED: [&str; 13] = [
        "nfs",
        "nfs4",
        "cifs",
        "smb3",
        "smbfs",
        "9p",
        "virtiofs",
        "vboxsf",
        "sshfs",
        "drvfs",
        "grpcfuse",
        "fakeowner",
        "glusterfs",
    ];
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        path.starts_with(&point).then_some((point.len(), kind))
    });
    holding
        .max_by_key(|(length, _)| *length)
        .map(|(_, kind)| kind)
        .filter(|kind| SHARED.contains(&kind.trim_start_matches("fuse.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_mount_decides_the_filesystem() {
        let mounts =
            "/dev/a / ext4 rw 0 0\nnas:/x /srv/my\\040nas nfs4 rw 0 0\n/dev/b /srv/my\\040nas/local xfs rw 0 0\n";
        assert_eq!(shared_filesystem(mounts, Path::new("/srv/my nas/home")), Some("nfs4"));
        assert_eq!(shared_filesystem(mounts, Path::new("/srv/my nas/local/home")), None);
        assert_eq!(shared_filesystem(mounts, Path::new("/srv/my nasty")), None);
    }
}
