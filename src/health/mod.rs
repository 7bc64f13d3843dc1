//! Judgements about what was read: findings, verdicts, the agenda, costs and routing. A false alarm is a fault.

pub mod agenda;
pub mod board;
pub mod changes;
mod checks;
pub mod costs;
pub mod facets;
pub mod facts;
pub mod finding;
pub mod lookup;
pub mod outages;
pub mod reach;
pub mod record;
pub mod routes;
pub mod scheduler;
pub mod slots;
pub mod story;
pub mod summary;
pub mod verdict;

pub use checks::findings;
