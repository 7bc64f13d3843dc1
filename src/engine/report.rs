//! What an apply tells its caller: events while it runs, and a report at the end.

use crate::model::error::Error;
use crate::model::ids::RowId;
use crate::plan::row::{Outcome, RowOutcome};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Event {
    /// A row is under way, with what it is doing.
    Working {
        row: RowId,
        doing: String,
    },
    Finished {
        row: RowId,
        outcome: RowOutcome,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// By row id, for each row that apply was to carry out.
    pub outcomes: BTreeMap<RowId, RowOutcome>,
    /// Why apply ended before its last row.
    pub stopped: Option<Error>,
}

impl Report {
    pub fn count(&self, outcome: Outcome) -> usize {
        let rows = self.outcomes.values();
        rows.filter(|row| row.outcome == outcome).count()
    }

    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        for outcome in [
            Outcome::Applied,
            Outcome::Pending,
            Outcome::NotApplied,
            Outcome::Refused,
            Outcome::Skipped,
            Outcome::Unknown,
        ] {
            if self.count(outcome) > 0 {
                parts.push(format!("{} {}", self.count(outcome), outcome.word()));
            }
        }
        parts.join(", ")
    }
}
