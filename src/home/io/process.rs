//! Whether a process that Hermes recorded is alive. No lock file is ever opened, because taking even a
//! shared lock on one can make a starting gateway fail.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::model::Process;

/// What the system says of a pid.
#[derive(Debug, PartialEq, Eq)]
enum ProcessState {
    Zombie,
    /// In the unit that Hermes records on this system.
    StartedAt(i64),
}

/// The pid exists and, where its start time was recorded and can be seen, has not been reused.
pub fn is_alive(process: Process) -> bool {
    #[cfg(target_os = "linux")]
    let (look, drift) = (look_in_proc, 0);
    #[cfg(not(target_os = "linux"))]
    let (look, drift) = (look_portably, PORTABLE_DRIFT);

    let Ok(pid @ 1..) = i32::try_from(process.pid) else {
        return false;
    };
    match look(pid) {
        Some(ProcessState::Zombie) => false,
        Some(ProcessState::StartedAt(started)) => process
            .started
            .is_none_or(|recorded| recorded.abs_diff(started) <= drift),
        None => {
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None) != Err(nix::Error::ESRCH)
        }
    }
}

/// On Linux Hermes records clock ticks since boot, which portable libraries do not give.
#[cfg(target_os = "linux")]
fn look_in_proc(pid: i32) -> Option<ProcessState> {
    seen_in(&std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?)
}

fn seen_in(stat: &str) -> Option<ProcessState> {
    const START_TIME_AFTER_NAME: usize = 19;
    // The command's name may hold spaces, so fields are counted from its closing bracket.
    let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
    if fields.first() == Some(&"Z") {
        return Some(ProcessState::Zombie);
    }
    fields
        .get(START_TIME_AFTER_NAME)?
        .parse()
        .ok()
        .map(ProcessState::StartedAt)
}

/// Judges a container's process by its line from that container's `/proc`.
pub fn is_alive_by_stat(process: Process, stat: &str) -> bool {
    matches!(seen_in(stat), Some(ProcessState::StartedAt(started)) if process.started.is_none_or(|recorded| recorded == started))
}

/// Hermes lets two readings differ by two seconds, and ours is cut to a whole second.
#[cfg(any(test, not(target_os = "linux")))]
const PORTABLE_DRIFT: u64 = 300;

/// Elsewhere Hermes records hundredths of a second since 1970.
#[cfg(any(test, not(target_os = "linux")))]
fn look_portably(pid: i32) -> Option<ProcessState> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
    let pid = Pid::from_u32(pid.try_into().ok()?);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        true,
        ProcessRefreshKind::nothing(),
    );
    let process = system.process(pid)?;
    if process.status() == ProcessStatus::Zombie {
        return Some(ProcessState::Zombie);
    }
    // The start of another user's process may be hidden, and then reads as zero.
    let seconds = i64::try_from(process.start_time())
        .ok()
        .filter(|seconds| *seconds > 0)?;
    Some(ProcessState::StartedAt(seconds * 100))
}

/// Whether the kernel lists a lock on the file. A host's list includes the locks of its containers.
/// Only Linux has such a list; elsewhere a container's processes are in a virtual machine anyway.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    #[test]
    fn without_proc_a_start_is_in_hundredths_of_a_second_since_1970() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let pid = child.id() as i32;
        let recorded = Time::now().micros() / 10_000;
        let seen = look_portably(pid);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(
            matches!(seen, Some(ProcessState::StartedAt(at)) if at.abs_diff(recorded) <= PORTABLE_DRIFT),
            "{seen:?} is not near {recorded}"
        );
        assert_eq!(look_portably(pid), None);
    }
}
