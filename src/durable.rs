//! Writes that are whole and on disk when they return.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

pub const PRIVATE: u32 = 0o600;

pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Replaces a file atomically. An existing one keeps its mode and owner, and a link stays a link.
pub fn replace(path: &Path, bytes: &[u8], mode_if_new: u32) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new()
        .prefix(".steward-")
        .suffix(".tmp")
        .tempfile_in(folder)?;
    draft.write_all(bytes)?;
    let existing = path.metadata().ok();
    if let Some(existing) = &existing {
        // Only root may give a file away; for anyone else it is already theirs.
        let _ =
            std::os::unix::fs::fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
    }
    draft.as_file().set_permissions(Permissions::from_mode(
        existing.map_or(mode_if_new, |existing| existing.mode() & 0o7777),
    ))?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    sync_dir(folder)
}
