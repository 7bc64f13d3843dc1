//! Other machines, reached through the user's own OpenSSH. All of Steward runs on the far side.

pub mod binaries;
pub mod fleet;
pub mod install;
pub mod script;
pub mod ssh;
pub mod survey;
pub mod target;
