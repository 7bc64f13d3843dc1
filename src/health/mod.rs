//! Judgements about what was read: findings, verdicts and track records. A false alarm is a fault.

pub mod board;
mod checks;
mod errors;
pub mod finding;
pub mod preflight;
pub mod reach;
pub mod record;
pub mod sight;
pub mod story;
pub mod summary;
pub mod verdict;

pub use checks::findings;
