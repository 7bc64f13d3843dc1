//! Notices that a file has changed, from its size and times alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::model::Time;

/// A cheap sign that a file has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sign {
    pub inode: u64,
    pub length: u64,
    pub modified: (i64, i64),
    access: (u32, u32),
}

impl Sign {
    pub fn written(self) -> crate::model::Time {
        crate::model::Time::from_epoch(self.modified.0 as f64 + self.modified.1 as f64 / 1e9)
    }

    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        let modified = (found.mtime(), found.mtime_nsec());
        Some(Self {
            inode: found.ino(),
            length: found.len(),
            modified,
            access: (found.uid(), found.mode()),
        })
    }

    fn age(self) -> f64 {
        Time::now().epoch() - self.modified.0 as f64 - self.modified.1 as f64 / 1e9
    }

    /// Whether the last write is long enough ago that another would change the sign.
    pub fn has_settled(self) -> bool {
        self.age() >= 2.0
    }

    /// One number for several files.
    ///
    /// A SQLite commit becomes visible a moment after its write-ahead log is written, so a reader that looks
    /// at once can miss it. The number therefore changes twice more as a fresh log ages, which causes two
    /// more reads: one soon, and a later one in case the disk is slow.
    pub fn of_all(dir: &Path, files: &[&str]) -> u64 {
        const REREAD_AFTER_SECONDS: [f64; 2] = [0.1, 5.0];
        let mut hasher = DefaultHasher::new();
        for file in files {
            let sign = Self::of(&dir.join(file));
            sign.hash(&mut hasher);
            if let Some(log) = sign
                && file.ends_with("-wal")
            {
                REREAD_AFTER_SECONDS
                    .map(|seconds| log.age() > seconds)
                    .hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
