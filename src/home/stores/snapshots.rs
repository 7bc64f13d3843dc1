//! `state-snapshots/`: copies of a profile's stores that Hermes takes before an update, or on request.

use super::jobs::JobsFile;
use crate::home::{JOBS, ProfileDir};
use crate::model::StoreKind;
use crate::syntax::{json::value_or_null, loose};

pub const FOLDER: &str = "state-snapshots";

/// The `jobs.json` of each snapshot in `names` that has a readable one, with its path in the profile.
pub fn newest_first(
    dir: &ProfileDir,
    names: &[String],
) -> impl Iterator<Item = (String, JobsFile)> {
    // Names start with the time, and a folder that ends in `.partial` is still being written.
    names
        .iter()
        .rev()
        .filter(|name| !name.ends_with(".partial"))
        .filter_map(|name| {
            let path = format!("{FOLDER}/{name}/{JOBS}");
            let file = JobsFile::read_file(dir, StoreKind::Snapshots, &path).into_present()?;
            Some((path, file))
        })
}

/// A file that a snapshot lacks.
pub struct LeftOut {
    pub snapshot: String,
    pub file: String,
    /// Otherwise it could not be copied.
    pub was_too_large: bool,
}

/// What the manifest of the newest snapshot says was left out of it.
pub fn left_out_of_newest(dir: &ProfileDir, names: &[String]) -> Vec<LeftOut> {
    const MOST_BYTES: u64 = 1 << 20;
    let Some(name) = names.iter().rfind(|name| !name.ends_with(".partial")) else {
        return Vec::new();
    };
    let snapshot = format!("{FOLDER}/{name}");
    let bytes = dir.bytes(
        StoreKind::Snapshots,
        &format!("{snapshot}/manifest.json"),
        MOST_BYTES,
    );
    let manifest = value_or_null(&String::from_utf8_lossy(
        &bytes.into_present().unwrap_or_default(),
    ));
    let mut left_out = Vec::new();
    for (list, was_too_large) in [("oversized_skipped", true), ("failed_dbs", false)] {
        for file in loose::texts(&manifest[list]) {
            left_out.push(LeftOut {
                snapshot: snapshot.clone(),
                file,
                was_too_large,
            });
        }
    }
    left_out
}
