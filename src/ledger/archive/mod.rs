//! What `record` and the interface have seen of a home, kept after Hermes has overwritten or pruned it.
//!
//! It lies beside the ledger and follows its rules: it is private, text that holds a secret goes to a file of its
//! own, a newer format is refused, a damaged file is never replaced, and reading it creates nothing.

mod alerts;
mod database;
mod findings;
mod recall;
mod writing;

pub use alerts::{Event, EventKind, Told};
pub use database::{Archive, Entry, Kind, Mark};
pub use findings::Standing;
