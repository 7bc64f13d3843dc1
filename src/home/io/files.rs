//! Bounded reads of plain files and folders.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use crate::text::size;

/// For `jobs.json` and the other JSON stores. Three hundred jobs with long prompts take 3 MB.
pub const MAX_JSON_BYTES: u64 = 32 << 20;
/// For `config.yaml`, `.env`, personas and setups.
pub const MAX_TEXT_BYTES: u64 = 8 << 20;

pub fn is_missing(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

/// Opens a regular file. A pipe in a store's place would otherwise block for ever.
pub fn open(path: &Path) -> io::Result<std::fs::File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    std::fs::File::open(path)
}

pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let length = file.metadata()?.len();
    if length > limit {
        let message = format!(
            "it has {}, and Steward's limit is {} MiB",
            size(length),
            limit >> 20
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The first `limit` bytes of a file, as text.
pub fn read_start(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(4_096);
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The last `limit` bytes of a file, as text. Its first line may be cut.
pub fn read_end(path: &Path, limit: u64) -> io::Result<String> {
    let mut file = open(path)?;
    file.seek(io::SeekFrom::Start(
        file.metadata()?.len().saturating_sub(limit),
    ))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The names in a folder, sorted.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    names.sort_unstable();
    Ok(names)
}

/// Whether there is anything at the path but an empty folder.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
        && !std::fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

pub fn expand_tilde(path: &Path) -> std::path::PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Copies a file in small pieces, and returns the SHA-256 and length of what was read. A link is not followed.
pub fn copy_with_digest(from: &Path, to: &mut dyn io::Write) -> io::Result<(String, u64)> {
    use sha2::{Digest, Sha256};
    use std::os::unix::fs::OpenOptionsExt;
    let mut source = std::fs::File::options()
        .read(true)
        .custom_flags(nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK)
        .open(from)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    let mut length = 0;
    loop {
        let count = source.read(&mut buffer)?;
        if count == 0 {
            return Ok((hex::encode(hasher.finalize()), length));
        }
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
        length += count as u64;
    }
}

/// The absolute path with the links in its existing part resolved.
pub fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let found = path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(
            existing
                .canonicalize()
                .ok()?
                .components()
                .chain(rest.components())
                .collect(),
        )
    });
    Ok(found.unwrap_or(path))
}
