//! The copies of a profile's jobs in its state snapshots, each with its time.

use jiff::tz::TimeZone;

use crate::home::stores::jobs::JobsFile;
use crate::home::stores::snapshots;
use crate::home::{JOBS, Store};
use crate::model::{Stamp, StoreKind, Time};

/// Oldest first.
pub fn snapshots_of(store: &Store) -> &[(Time, String, JobsFile)] {
    store.links.snapshots.get_or_init(|| {
        let names = store
            .dir
            .list(StoreKind::Snapshots, snapshots::FOLDER)
            .into_present()
            .unwrap_or_default();
        let dated = |(path, file): (String, JobsFile)| {
            let folder = path.strip_suffix(JOBS)?.trim_end_matches('/');
            let stamp = Stamp::from_digits(folder.rsplit('/').next()?)?;
            Some((stamp.at(&TimeZone::UTC), folder.to_owned(), file))
        };
        let mut found: Vec<_> = snapshots::newest_first(&store.dir, &names)
            .filter_map(dated)
            .collect();
        found.reverse();
        found
    })
}
