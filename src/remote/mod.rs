//! Other machines, reached through the user's own OpenSSH.

pub mod fleet;
pub mod ssh;
