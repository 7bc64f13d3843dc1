//! `state-snapshots/`: copies of a profile's stores that Hermes takes before an update, or on request.

use super::jobs::JobsFile;
use crate::home::{JOBS, ProfileDir};
use crate::model::StoreKind;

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
