//! A sample home at any size, and the stand-in scheduler that keeps the small one alive.

mod bulk;
mod diary;
mod scheduler;
mod scribe;
mod script;
mod small;

use std::path::Path;

use crate::home::DEMO_MARKER;
use crate::model::error::Context;
use crate::model::{Error, Result, Time};

pub use scheduler::Scheduler;
pub use small::rehearse;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// Three profiles with a story on every screen
    #[default]
    Small,
    /// 3 profiles, 2,000 fires, 5,000 sessions
    Usual,
    /// 10 profiles, 10,000 fires, 50,000 sessions, a million messages
    Large,
    /// 30 profiles, 100,000 fires, 500,000 sessions, three million messages
    Huge,
}

/// Writes a home whose history ends at `now`. `progress` is told of each profile, and returns false to cancel.
pub fn write(
    dir: &Path,
    size: Size,
    now: Time,
    progress: &dyn Fn(usize, usize) -> bool,
) -> Result<()> {
    if crate::home::io::files::is_taken(dir) {
        return Err(Error::failed(format!(
            "{} exists and is not an empty folder",
            dir.display()
        ))
        .hint("Name a new or empty folder."));
    }
    std::fs::create_dir_all(dir)
        .and_then(|()| std::fs::write(dir.join(DEMO_MARKER), "Written by `steward demo`.\n"))
        .cannot("write", dir)?;
    let totals = match size {
        Size::Small => return small::write(dir, now).cannot("write the demo in", dir),
        Size::Usual => bulk::Totals {
            profiles: 3,
            jobs: 30,
            fires: 2_000,
            sessions: 5_000,
            messages: 100_000,
        },
        Size::Large => bulk::Totals {
            profiles: 10,
            jobs: 300,
            fires: 10_000,
            sessions: 50_000,
            messages: 1_000_000,
        },
        Size::Huge => bulk::Totals {
            profiles: 30,
            jobs: 3_000,
            fires: 100_000,
            sessions: 500_000,
            messages: 3_000_000,
        },
    };
    bulk::write(dir, &totals, now, progress).cannot("write the demo in", dir)
}
