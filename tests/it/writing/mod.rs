//! Writing: both doors, setups, undo and faults.

mod actions;
pub mod bench;
mod config;
mod consent;
mod contract;
mod convergence;
mod crashes;
mod faults;
mod history;
mod notes;
mod setups;
mod sharing;
mod work;
