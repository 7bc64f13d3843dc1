//! Writes are made as the home's owner. Root becomes that user for them; anyone else may only read.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{Gid, Uid, User, geteuid};

use crate::model::Error;
use crate::model::error::Context;

#[derive(Clone, Debug)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
    /// We are root, and the home is someone else's.
    pub is_other: bool,
    pub home_dir: Option<PathBuf>,
}

impl Owner {
    pub fn of(home: &Path) -> Result<Self, Error> {
        let found = home.metadata().cannot("tell who owns", home)?;
        let me = geteuid();
        let uid = Uid::from_raw(found.uid());
        let account = || User::from_uid(uid).ok().flatten();
        if me != uid && !me.is_root() {
            let name = account().map_or(format!("uid {uid}"), |user| user.name);
            return Err(Error::needs_operator(format!(
                "this home belongs to {name}; run Steward as that user to change it"
            )));
        }
        let home_dir = if me == uid {
            std::env::home_dir()
        } else {
            account().map(|user| user.dir)
        };
        Ok(Self {
            uid: found.uid(),
            gid: found.gid(),
            is_other: me != uid,
            home_dir,
        })
    }

    /// For writes that the container's engine makes as the owner, which anyone who may use that engine can ask for.
    pub fn ourselves() -> Self {
        Self {
            uid: geteuid().as_raw(),
            gid: nix::unistd::getegid().as_raw(),
            is_other: false,
            home_dir: None,
        }
    }

    /// Runs `write` with this thread's file access switched to the owner, so that root neither
    /// leaves its own files in the home nor follows the owner's links out of it.
    #[cfg(target_os = "linux")]
    pub fn act<T>(&self, write: impl FnOnce() -> T) -> std::io::Result<T> {
        use nix::unistd::{setfsgid, setfsuid};
        if !self.is_other {
            return Ok(write());
        }
        let gid = setfsgid(Gid::from_raw(self.gid));
        let uid = setfsuid(Uid::from_raw(self.uid));
        // The call reports only the previous id, so a second call shows whether the first worked.
        let result = (setfsuid(Uid::from_raw(self.uid)).as_raw() == self.uid).then(write);
        setfsuid(uid);
        setfsgid(gid);
        result.ok_or_else(|| {
            std::io::Error::other("cannot act as the home's owner; run Steward as that user")
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn act<T>(&self, write: impl FnOnce() -> T) -> std::io::Result<T> {
        let _ = Gid::from_raw(self.gid);
        (!self.is_other)
            .then(write)
            .ok_or_else(|| std::io::Error::other("run Steward as the home's owner"))
    }
}
