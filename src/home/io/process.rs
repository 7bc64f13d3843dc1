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
    let read = |list| std::fs::read_to_string(list).unwrap_or_default();
    let locks = read("/proc/locks");
    let devices = devices_locking(&locks, file.ino());
    // The list names a filesystem as its mount does, which on btrfs is not as its files do.
    let is_its_device = |device| {
        path.canonicalize()
            .is_ok_and(|path| device_of(&read("/proc/self/mountinfo"), &path) == Some(device))
    };
    devices.into_iter().any(is_its_device)
}

/// A device's major and minor number.
type Device = (u32, u32);

fn device(text: &str, radix: u32) -> Option<Device> {
    let (major, minor) = text.split_once(':')?;
    Some((
        u32::from_str_radix(major, radix).ok()?,
        u32::from_str_radix(minor, radix).ok()?,
    ))
}

/// The devices on which a file with this inode is locked.
fn devices_locking(locks: &str, inode: u64) -> Vec<Device> {
    let end = format!(":{inode}");
    let words = locks
        .lines()
        .filter(|lock| lock.contains("FLOCK"))
        .flat_map(str::split_whitespace);
    words
        .filter_map(|word| device(word.strip_suffix(&end)?, 16))
        .collect()
}

/// The device of the innermost mount that holds the path.
fn device_of(mounts: &str, path: &Path) -> Option<Device> {
    let holding = mounts.lines().filter_map(|line| {
        let [_, _, number, _, point, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let point = point.replace("\\040", " ");
        path.starts_with(&point)
            .then_some((point.len(), device(number, 10)?))
    });
    holding
        .max_by_key(|(length, _)| *length)
        .map(|(_, device)| device)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_on_another_devices_inode_is_not_this_files() {
        let locks = "1: FLOCK  ADVISORY  WRITE 71 fe:01:42 0 EOF\n2: POSIX  ADVISORY  READ 72 00:1f:42 0 EOF\n";
        let mounts = "20 1 254:1 / / rw - ext4 /dev/a rw\n21 20 0:31 / /srv/my\\040data rw - btrfs /dev/b rw\n";
        assert_eq!(devices_locking(locks, 42), [(254, 1)]);
        assert_eq!(devices_locking(locks, 2), []);
        assert_eq!(device_of(mounts, Path::new("/srv/lock")), Some((254, 1)));
        assert_eq!(
            device_of(mounts, Path::new("/srv/my data/lock")),
            Some((0, 31))
        );
    }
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
