//! One module for each of Hermes's files, which knows its format and the shape that Steward needs it to have.
//!
//! A store that is small enough to keep in memory implements [`CachedStore`] and has a line in
//! `profile_stores.rs`. The others (sessions, messages, replies, outputs, snapshots) are read a piece at a time.

pub mod access;
pub mod calls;
pub mod chains;
pub mod channels;
pub mod chats;
pub mod context_limits;
pub mod conversations;
pub mod deliveries;
pub mod emergency_stop;
pub mod executions;
pub mod gateway_lives;
pub mod jobs;
pub mod logged_sends;
pub mod logs;
pub mod messages;
pub mod notepad;
pub mod outputs;
pub mod release;
pub mod replies;
pub mod resumes;
pub mod routing;
pub mod search;
pub mod sessions;
pub mod settings;
pub mod skill_needs;
pub mod skills;
pub mod snapshots;
mod spending;
mod tool_markup;
pub mod tool_use;
pub mod vitals;

// Each store takes these with `use super::*`.
use rusqlite::Result;
use serde_json::Value;

use super::ProfileDir;
use super::io::problems::Problems;
use super::io::tables::{Cells, Db, columns};
use crate::model::{Source, StoreKind, Time};

/// A store that is read whole, and kept until one of its files changes. Its default value stands in while it
/// is absent or unreadable.
pub trait CachedStore: Default {
    /// The files and folders that it is read from, relative to the profile.
    const FILES: &'static [&'static str];
    /// What its problems are reported as, besides the kind that it is cached under.
    const PARTS: &'static [StoreKind] = &[];

    /// A fault that leaves the rest of the store usable is noted in `problems` instead of being returned.
    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self>;
}
