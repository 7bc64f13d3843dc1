//! The commands, grouped by subject.

pub mod check;
pub mod declared;
pub mod export;
pub mod fleet;
pub mod history;
pub mod interface;
pub mod jobs;
pub mod lists;
pub mod notepad;
pub mod reference;
pub mod talk;
