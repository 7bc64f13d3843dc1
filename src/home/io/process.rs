//! Whether a process that Hermes recorded is alive. No lock file is ever opened, because taking even a
//! shared lock on one can make a starting gateway fail.

use crate::model::fire::Process;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The pid exists and, where its start time was recorded, has not been reused.
pub fn is_alive(process: Process) -> bool {
    const START_TIME_AFTER_NAME: usize = 19;
    let Ok(pid @ 1..) = i32::try_from(process.pid) else {
        return false;
    };
    let Ok(stat) = std::fs::read_to_string(format!("/proc/{pid}/stat")) else {
        return nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None)
            != Err(nix::Error::ESRCH);
    };
    // The command's name may hold spaces, so fields are counted from its closing bracket.
    let fields: Vec<_> = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let is_zombie = fields.first() == Some(&"Z");
    let started = fields
        .get(START_TIME_AFTER_NAME)
        .and_then(|ticks| ticks.parse().ok());
    !is_zombie
        && process
            .started
            .is_none_or(|recorded| Some(recorded) == started)
}

/// Whether the kernel lists a lock on the file. A host's list includes the locks of its containers.
pub fn is_locked(path: &Path) -> bool {
    let Ok(file) = path.metadata() else {
        return false;
    };
    let device_and_inode = format!(":{} ", file.ino());
    let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
    locks
        .lines()
        .any(|lock| lock.contains("FLOCK") && lock.contains(&device_and_inode))
}
