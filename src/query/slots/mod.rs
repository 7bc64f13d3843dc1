//! Accounts for every time that a job was due.
//!
//! `accounts` gathers the evidence from a home, with `firings` for its fires and `holds` for what kept a job from
//! firing. `eras` cuts a job's past at each change of its schedule or zone.
//! Within an era, `by_clock` and `by_interval` match fires to the times that its schedule gives, and `outcomes` judges
//! each of those times. An era sees no later fire, so what happens to a job later does not change its slots.

mod accounts;
mod by_clock;
mod by_interval;
mod eras;
mod evidence;
mod firings;
mod holds;
mod outcomes;

pub use accounts::Accounts;
