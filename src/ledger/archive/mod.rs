//! What `record` and the interface have seen of a home, kept after Hermes has overwritten or pruned it.
//!
//! It lies beside the ledger and follows its rules: it is private, text that holds a secret goes to a file of its
//! own, a newer format is refused, a damaged file is never replaced, and reading it creates nothing.

mod alerts;
mod audience;
mod clock;
mod config_paths;
mod database;
mod findings;
mod fires;
mod presence;
mod recall;
mod recount;
mod retention;
mod sealing;
mod writing;

pub use alerts::{AlertEvent, AlertState, AlertStates, EventKind};
pub use audience::Audience;
pub use database::{Archive, Milestone, Transaction, VersionKind};
pub use findings::FindingRecords;
pub use fires::FinishedFire;
pub use retention::Retention;
