//! Notices that a home has moved to another path, and hands it the history that it had there.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::engine::Engine;
use crate::home::io::files::expand_tilde;
use crate::home::io::files::resolve;
use crate::home::{Home, Reader};
use crate::ledger::Ledger;
use crate::ledger::archive::{Archive, Transaction};
use crate::model::error::{Context, Error, Result};
use crate::model::ids::JobId;
use crate::model::time::Time;

impl Engine {
    /// The paths that hold no home any more, and whose history has one of this home's jobs.
    pub fn former_paths(&self) -> Vec<PathBuf> {
        let mut gone = Ledger::all(&self.state_dir);
        gone.retain(|ledger| ledger.home() != self.home.root && !is_a_home(ledger.home()));
        if gone.is_empty() {
            return Vec::new();
        }
        let reader = Reader::new(&self.home);
        gone.iter()
            .filter(|ledger| shares_a_job(ledger, &reader))
            .map(|ledger| ledger.home().to_owned())
            .collect()
    }

    /// Takes over the ledger, archive and drafts of a former path. Returns where this path's own were set aside.
    pub fn take_over(&self, path: &Path) -> Result<Option<PathBuf>> {
        self.require_writable()?;
        let former = self.former_ledger(path)?;
        let _former_lock = former.lock()?;
        let _own_lock = self
            .ledger
            .exists()
            .then(|| self.ledger.lock())
            .transpose()?;
        let former_archive = Archive::beside(&former);
        let _passes = [hold(&former_archive)?, hold(&self.archive)?];
        let own = self.ledger.state()?;
        if !own.trash.is_empty() || !own.intents.is_empty() {
            return Err(Error::needs_operator(
                "at this path Steward has jobs in Trash or an unfinished apply, which a take-over \
                 would hide",
            )
            .hint(
                "Restore or empty what `steward trash` lists, \
                 and finish what `steward plan` shows.",
            ));
        }
        let secrets = self.ledger.remembered_secrets()?;
        former.remember_secrets(&secrets, &[])?;
        self.ledger.take_folder_of(&former)
    }

    fn former_ledger(&self, path: &Path) -> Result<Ledger> {
        // The old path may be a link to the new one by now, so it is first tried as it was typed.
        let typed = std::path::absolute(expand_tilde(path)).cannot("find", path)?;
        let resolved = resolve(&typed).cannot("find", path)?;
        let found = [typed.components().collect(), resolved]
            .into_iter()
            .map(|path: PathBuf| Ledger::new(&self.state_dir, &path))
            .find(Ledger::exists);
        match found {
            None => Err(Error::failed(format!(
                "{} holds no history of {}",
                self.state_dir.display(),
                typed.display()
            ))
            .hint("Name the path that the home had before it moved.")),
            Some(former) if is_a_home(former.home()) => Err(Error::needs_operator(format!(
                "{} is still a Hermes home, and keeps its history",
                former.home().display()
            ))
            .hint("If that copy is no longer in use, rename it first.")),
            Some(former) => Ok(former),
        }
    }
}

/// A link to a home is not one, because a ledger goes by the real path.
fn is_a_home(path: &Path) -> bool {
    Home::discover(Some(path), None, None).is_ok_and(|home| home.root == path)
}

/// Hermes draws a job's id at random, so one in common is enough.
fn shares_a_job(ledger: &Ledger, reader: &Reader) -> bool {
    let archive = Archive::beside(ledger);
    let applies = ledger.history(usize::MAX).unwrap_or_default();
    let rows = applies.into_iter().flat_map(|apply| apply.rows);
    let written: Vec<JobId> = rows.filter_map(|row| row.job_id).collect();
    reader.stores.iter().any(|store| {
        let recorded = archive.jobs(&store.dir.name).unwrap_or_default();
        let mut known = recorded.iter().chain(&written);
        known.any(|id| store.jobs().get(id).is_some())
    })
}

/// Keeps recorders out of an archive for as long as the result lives.
fn hold(archive: &Archive) -> Result<Option<Transaction<'_>>> {
    let begin = || archive.begin(Duration::from_secs(60), Time::now);
    archive.path().exists().then(begin).transpose()
}
