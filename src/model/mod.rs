//! Plain data that every other module shares. Nothing here touches a disk or a process.

pub mod binding;
pub mod cron;
pub mod digest;
pub mod error;
pub mod fields;
pub mod fire;
pub mod ids;
pub mod job;
pub mod loose;
pub mod note;
pub mod obligation;
pub mod profile;
pub mod query;
pub mod schedule;
pub mod secret;
pub mod session;
pub mod source;
pub mod text;
pub mod time;
