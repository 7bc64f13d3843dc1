//! Which home each folder in the state directory belongs to, and handing a folder from one path to another.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::durable;
use crate::home::io::files;
use crate::ledger::Ledger;
use crate::model::error::{Context, Result};
use crate::model::time::Time;

/// The file that holds the home's path, of which the folder's name is only a digest.
const LABEL: &str = "home";

impl Ledger {
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn exists(&self) -> bool {
        self.dir.is_dir()
    }

    /// The ledger of every home that has labelled its folder.
    pub fn all(state_dir: &Path) -> Vec<Self> {
        let homes = state_dir.join("homes");
        let labelled = |name: String| {
            let dir = homes.join(name);
            let home = OsString::from_vec(std::fs::read(dir.join(LABEL)).ok()?);
            // A folder that was set aside still has its label.
            Some(Self::new(state_dir, home.as_ref())).filter(|ledger| ledger.dir == dir)
        };
        let names = files::names_in(&homes).unwrap_or_default();
        names.into_iter().filter_map(labelled).collect()
    }

    pub fn label(&self) -> Result<()> {
        let path = self.dir.join(LABEL);
        let home = self.home.as_os_str().as_bytes();
        if std::fs::read(&path).is_ok_and(|written| written == home) {
            return Ok(());
        }
        durable::replace(&path, home, durable::PRIVATE).cannot("write", &path)
    }

    /// Makes the other's folder this one's. Returns where this one's own folder was set aside, if it had one.
    pub fn take_folder_of(&self, other: &Self) -> Result<Option<PathBuf>> {
        let stamp = Time::now().format(&jiff::tz::TimeZone::UTC, "%Y%m%dT%H%M%S-%6f");
        let aside = self
            .exists()
            .then(|| self.dir.with_extension(format!("before-{stamp}")));
        if let Some(aside) = &aside {
            std::fs::rename(&self.dir, aside).cannot("move", &self.dir)?;
        }
        std::fs::rename(&other.dir, &self.dir).cannot("move", &other.dir)?;
        if let Some(homes) = self.dir.parent() {
            durable::sync_dir(homes).cannot("sync", homes)?;
        }
        self.label()?;
        Ok(aside)
    }
}
