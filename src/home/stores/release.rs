//! Tells which release of Hermes owns a profile, from the marks that `model::release` lists.

use std::cell::LazyCell;
use std::path::Path;

use super::vitals::Tick;
use super::*;
use crate::home::io::files::{self, MAX_TEXT_BYTES};
use crate::home::io::sqlite;
use crate::home::{CONFIG, EXECUTIONS, HEARTBEAT};
use crate::model::release::NEWEST_FIRST;
use crate::model::{Flavor, Release, Telltale};

impl CachedStore for Release {
    // An upgrade shows in the config's version or in the first heartbeat, whichever is written sooner.
    const FILES: &'static [&'static str] = &[CONFIG, HEARTBEAT];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        Source::Present(detect(dir))
    }
}

/// One install serves the whole home, so a mark in the root counts for every profile.
pub fn detect(dir: &ProfileDir) -> Release {
    if dir.flavor != Flavor::Hermes {
        return Release::default();
    }
    let own = newest_shown_in(&dir.dir);
    let roots = if dir.name.is_root() {
        None
    } else {
        newest_shown_in(&dir.root)
    };
    own.into_iter()
        .chain(roots)
        .min()
        .map_or(Release::default(), |position| NEWEST_FIRST[position])
}

/// The position in [`NEWEST_FIRST`] of the newest release that has left a mark in the folder.
fn newest_shown_in(folder: &Path) -> Option<usize> {
    let config_version = LazyCell::new(|| config_version(folder));
    let execution_columns = LazyCell::new(|| {
        // Every profile asks the root's.
        sqlite::read(&folder.join(EXECUTIONS), sqlite::Asked::Often, |db| {
            db.column_names("executions")
        })
        .ok()
        .flatten()
        .unwrap_or_default()
    });
    let is_present = |mark: &Telltale| match *mark {
        Telltale::ConfigVersion(first) => *config_version >= Some(first),
        Telltale::HeartbeatWithPid => {
            let text = files::read_start(&folder.join(HEARTBEAT), 256).unwrap_or_default();
            Tick::parse(&text).is_some_and(|tick| tick.pid.is_some())
        }
        Telltale::ExecutionsColumn(column) => execution_columns.iter().any(|name| name == column),
        Telltale::File(file) => folder.join(file).exists(),
    };
    NEWEST_FIRST
        .iter()
        .position(|release| release.marks.iter().any(is_present))
}

/// Read by line, because how the whole file parses depends on the answer.
fn config_version(folder: &Path) -> Option<u32> {
    let text = files::read_start(&folder.join(CONFIG), MAX_TEXT_BYTES).ok()?;
    let value = text.lines().find_map(|line| {
        line.trim_start_matches('\u{feff}')
            .strip_prefix("_config_version:")
    })?;
    value.split_whitespace().next()?.parse().ok()
}
