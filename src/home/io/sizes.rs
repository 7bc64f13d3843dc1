//! What takes up the room in a profile's folder.

use std::cmp::Reverse;
use std::os::unix::fs::MetadataExt;

use serde::Serialize;

use super::dir::ProfileDir;
use super::files;

#[derive(Clone, Debug, Serialize)]
pub struct SizeOnDisk {
    /// A folder's ends in a slash.
    pub path: String,
    pub bytes: u64,
    /// Not all of the folder was counted.
    pub is_partial: bool,
}

/// Each file and folder at the top of a profile, the largest first. Other profiles and Hermes's code are left out.
pub fn largest_first(profile: &ProfileDir) -> Vec<SizeOnDisk> {
    let mut names = files::names_in(&profile.dir).unwrap_or_default();
    names.retain(|name| !["profiles", "hermes-agent"].contains(&name.as_str()));
    let mut sizes: Vec<SizeOnDisk> = names.iter().map(|name| size_of(profile, name)).collect();
    sizes.sort_by_key(|size| Reverse(size.bytes));
    sizes
}

pub fn size_of(profile: &ProfileDir, path: &str) -> SizeOnDisk {
    const MOST_ENTRIES: usize = 100_000;
    let mut size = SizeOnDisk {
        path: path.into(),
        bytes: 0,
        is_partial: false,
    };
    let mut entries = walkdir::WalkDir::new(profile.path(path))
        .follow_root_links(false)
        .into_iter();
    for entry in entries.by_ref().take(MOST_ENTRIES) {
        match entry.and_then(|entry| Ok((entry.depth(), entry.metadata()?))) {
            Ok((0, found)) if found.is_dir() && !path.ends_with('/') => size.path.push('/'),
            Ok((_, found)) if found.is_dir() => {}
            Ok((_, found)) => size.bytes += found.size(),
            Err(_) => size.is_partial = true,
        }
    }
    size.is_partial |= entries.next().is_some();
    size
}

impl SizeOnDisk {
    pub fn words(&self) -> String {
        format!(
            "{}{}",
            crate::text::size(self.bytes),
            if self.is_partial { "+" } else { "" }
        )
    }

    /// Hermes's own way to make it smaller.
    pub fn pruning(&self, profile: &ProfileDir) -> Option<String> {
        let hermes = if profile.name.is_root() {
            "hermes".into()
        } else {
            format!("hermes -p {}", crate::text::shell_word(&profile.name))
        };
        Some(match self.path.as_str() {
            "state.db" | "state.db-wal" | "sessions/" => {
                format!("`{hermes} sessions prune`, then `{hermes} sessions optimize`")
            }
            "checkpoints/" => format!("`{hermes} checkpoints prune`"),
            "state-snapshots/" => format!("`/snapshot prune 3` in `{hermes}`"),
            _ => return None,
        })
    }
}
