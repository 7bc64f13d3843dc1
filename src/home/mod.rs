//! Reads a home. Nothing in this module creates, changes or write-locks a file in it.

pub mod bindings;
mod discovery;
pub mod files;
pub mod fires;
pub mod jobs;
mod linking;
pub mod messages;
pub mod notes;
pub mod obligations;
pub mod outputs;
pub mod overview;
mod profile;
mod reader;
mod routing;
pub mod runs;
pub mod search;
pub mod sessions;
pub mod settings;
pub mod sqlite;
pub mod stubs;
pub mod targets;
pub mod vitals;

pub use discovery::{DEMO_MARKER, Home};
pub use files::ProfileDir;
pub use reader::{Reader, Store};

pub const CONFIG: &str = "config.yaml";
pub const ENV: &str = ".env";
pub const JOBS: &str = "cron/jobs.json";
pub const STATE: &str = "state.db";
pub const EXECUTIONS: &str = "cron/executions.db";
pub const DELIVERIES: &str = "cron/deliveries.db";
pub const NOTEPAD: &str = "cron/notepad.db";
pub const SUBSCRIPTIONS: &str = "webhook_subscriptions.json";
pub const ACCESS: &str = "access.yaml";
