//! Answers a reader's questions from the ledger.

use crate::home::io::change::Sign;
use crate::home::memory::{Memory, Shifts};
use crate::ledger::Ledger;
use crate::model::ids::JobRef;
use crate::model::slot::Shift;
use crate::plan::row::{Diff, Outcome};

pub struct Remembered {
    pub ledger: Ledger,
}

impl Memory for Remembered {
    fn sign(&self) -> u64 {
        Sign::of_all(&self.ledger.path(), &[""])
    }

    fn shifts(&self) -> Shifts {
        let mut shifts = Shifts::new();
        for apply in self
            .ledger
            .history(usize::MAX)
            .unwrap_or_default()
            .iter()
            .rev()
        {
            for row in apply
                .rows
                .iter()
                .filter(|row| row.outcome == Outcome::Applied)
            {
                let Some(id) = &row.job_id else { continue };
                let made = row
                    .diffs
                    .iter()
                    .filter_map(shift)
                    .map(|shift| (apply.at, shift));
                shifts
                    .entry(JobRef::new(&row.profile, id))
                    .or_default()
                    .extend(made);
            }
        }
        shifts
    }
}

fn shift(diff: &Diff) -> Option<Shift> {
    match (diff.field.as_str(), diff.after.as_deref()?) {
        ("state", "paused") | ("enabled", "false") => Some(Shift::Paused),
        ("state", "scheduled") | ("enabled", "true") => Some(Shift::Resumed),
        ("schedule", _) => Some(Shift::Rescheduled),
        _ => None,
    }
}
