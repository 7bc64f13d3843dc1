//! One apply at a time for each home. The lock names its holder and dies with it.

use crate::durable;
use crate::ledger::Ledger;
use crate::model::error::{Error, Result};
use crate::model::time::Time;
use std::fs::{File, TryLockError};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::{Duration, Instant};

/// Long enough for the bridge of a killed Steward to finish its last write and let go.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Lock(pub File);

/// `user@host`, with whoever ran `sudo`.
pub fn whoami() -> String {
    let uid = nix::unistd::geteuid();
    let user = nix::unistd::User::from_uid(uid)
        .ok()
        .flatten()
        .map_or(uid.to_string(), |user| user.name);
    let through = std::env::var("SUDO_USER")
        .map(|name| format!(" (sudo by {name})"))
        .unwrap_or_default();
    format!("{user}@{}{through}", hostname())
}

pub fn hostname() -> String {
    let name = nix::unistd::gethostname().unwrap_or_default();
    name.to_string_lossy().into()
}

impl Ledger {
    pub fn lock(&self) -> Result<Lock> {
        let path = self.dir.join("lock");
        let open = || {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .mode(durable::PRIVATE)
                .open(&path)
        };
        let file = durable::private_dir(&self.dir)
            .and_then(|()| open())
            .map_err(|error| self.fault(error))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => {
                    let holder = std::fs::read_to_string(&path).unwrap_or_default();
                    return Err(Error::failed(format!(
                        "another Steward is applying to this home: {holder}"
                    ))
                    .hint("Nothing was written. Wait for it, then plan again."));
                }
                Err(TryLockError::Error(error)) => return Err(self.fault(error)),
            }
        }
        let holder = format!(
            "{}, pid {}, since {}",
            whoami(),
            std::process::id(),
            Time::now().floor(1).timestamp()
        );
        file.set_len(0)
            .and_then(|()| file.write_all_at(holder.as_bytes(), 0))
            .map_err(|error| self.fault(error))?;
        Ok(Lock(file))
    }
}
