//! Writing: both doors, setups, undo and faults.

mod abilities;
mod actions;
pub mod bench;
mod blocked;
mod config;
mod consent;
mod contract;
mod convergence;
mod crashes;
mod equal_records;
mod faults;
mod history;
mod installer;
mod notes;
mod safeguards;
mod scheduler;
mod schedules;
mod setups;
mod sharing;
mod work;
