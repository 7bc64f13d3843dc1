//! Reads a home. Nothing in this module creates, changes or write-locks a file in it.
//!
//! `io` opens files and databases, `stores` knows the format of each of Hermes's files, and `link` works out
//! how their records belong together. A [`Reader`] holds what has been read until its files change.

mod discovery;
pub mod io;
pub mod link;
pub mod memory;
pub mod missing;
pub mod moves;
mod profile_stores;
mod reader;
pub mod stores;

pub use discovery::{DEMO_MARKER, Home};
pub use io::dir::{Database, ProfileDir};
pub use profile_stores::Store;
pub use reader::{Changes, JobPlace, Reader};

pub const CONFIG: &str = "config.yaml";
pub const ENV: &str = ".env";
pub const JOBS: &str = "cron/jobs.json";
pub const STATE: &str = "state.db";
pub const EXECUTIONS: &str = "cron/executions.db";
pub const DELIVERIES: &str = "cron/deliveries.db";
pub const NOTEPAD: &str = "cron/notepad.db";
pub const HEARTBEAT: &str = "cron/ticker_heartbeat";
pub const EMERGENCY_STOP: &str = "ESTOP";
pub const SUBSCRIPTIONS: &str = "webhook_subscriptions.json";
pub const ACCESS: &str = "access.yaml";
