//! What kind of filesystem a folder is on, and whether its owner can write to it.

use nix::sys::statvfs::{FsFlags, statvfs};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwritable {
    DiskFull,
    MountedReadOnly,
    NoPermission,
}

/// Why the folder's owner could not write a file in it. Nothing is written to find out.
pub fn unwritable(folder: &Path) -> Option<Unwritable> {
    const OWNER_MAY_WRITE: u32 = 0o200;
    let disk = statvfs(folder).ok()?;
    let found = folder.metadata().ok()?;
    let is_roots = found.uid() == 0;
    let free_blocks = if is_roots {
        disk.blocks_free()
    } else {
        disk.blocks_available()
    };
    if disk.flags().contains(FsFlags::ST_RDONLY) {
        Some(Unwritable::MountedReadOnly)
    } else if disk.blocks() > 0 && free_blocks == 0 {
        Some(Unwritable::DiskFull)
    } else if found.mode() & OWNER_MAY_WRITE == 0 && !is_roots {
        Some(Unwritable::NoPermission)
    } else {
        None
    }
}

const SHARED: [&str; 16] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afpfs",
    "webdav",
    "macfuse",
    "9p",
    "virtiofs",
    "vboxsf",
    "sshfs",
    "drvfs",
    "grpcfuse",
    "fakeowner",
    "glusterfs",
];

/// The type of the filesystem that holds `path`, if it is a network one or is shared with a virtual machine.
#[cfg(target_os = "linux")]
pub fn shared_type(path: &Path) -> Option<&'static str> {
    use std::sync::LazyLock;
    // Only this list tells one FUSE filesystem from another, and reading it touches no other mount.
    static MOUNTS: LazyLock<String> =
        LazyLock::new(|| std::fs::read_to_string("/proc/self/mounts").unwrap_or_default());
    shared_filesystem(&MOUNTS, &path.canonicalize().ok()?)
}

/// The same where the system names a filesystem's type itself.
#[cfg(not(target_os = "linux"))]
pub fn shared_type(path: &Path) -> Option<&'static str> {
    let found = nix::sys::statfs::statfs(path).ok()?;
    SHARED
        .into_iter()
        .find(|kind| *kind == found.filesystem_type_name())
}

#[cfg(any(test, target_os = "linux"))]
fn shared_filesystem<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let point = fields.next()?.replace("\\040", " ");
        let kind = fields.next()?;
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
        let mounts = "/dev/a / ext4 rw 0 0\nnas:/x /srv/my\\040nas nfs4 rw 0 0\n/dev/b \
                      /srv/my\\040nas/local xfs rw 0 0\n";
        assert_eq!(
            shared_filesystem(mounts, Path::new("/srv/my nas/home")),
            Some("nfs4")
        );
        assert_eq!(
            shared_filesystem(mounts, Path::new("/srv/my nas/local/home")),
            None
        );
        assert_eq!(shared_filesystem(mounts, Path::new("/srv/my nasty")), None);
    }
}
