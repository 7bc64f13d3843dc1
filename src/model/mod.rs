//! Plain data that every other module shares. Nothing here touches a disk or a process.

pub mod binding;

pub mod digest;
pub mod error;
pub mod fields;
pub mod fire;
pub mod ids;
pub mod job;

pub mod note;
pub mod obligation;
pub mod profile;
pub mod release;
pub mod schedule;

pub mod chain;
pub mod history;
pub mod kept;
pub mod log;
pub mod order;
pub mod resend;
pub mod sealed;
pub mod session;
pub mod slot;
pub mod source;
pub mod time;
pub mod verdict;
pub mod vitals;
pub mod words;
