//! Accounts for every time that a job was due.
//!
//! `accounts` gathers the evidence from a home, `by_clock` and `by_interval` match fires to the times that a
//! schedule gives, and `outcomes` judges each of those times.

mod accounts;
mod by_clock;
mod by_interval;
mod evidence;
mod outcomes;

pub use accounts::Accounts;
