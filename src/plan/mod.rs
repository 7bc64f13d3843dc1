//! Turns staged changes and a setup into one ordered, hashed list of rows. It writes nothing.

pub mod abilities;
pub mod base;
pub mod change;
mod collisions;
mod declared;
mod forecast;
mod guards;
pub mod intent;
pub mod job_fields;
mod job_warnings;
pub mod kinds;
pub mod live;
pub mod models;
pub mod notepad;
pub mod order;
mod ownership;
mod planner;
pub mod powers;
mod recovery;
pub mod refusal;
pub mod row;
pub mod settings;
mod staged;
pub mod trial;
mod trial_row;
pub mod typed;
mod units;
pub mod write;

pub use abilities::{Abilities, DoorKind};
pub use base::{BaseEdit, BaseEntry, BaseKey, NewIds};
pub use change::{Change, Phase, Trashed};
pub use intent::Intent;
pub use order::Order;
pub use planner::{Inputs, Planner, plan};
pub use refusal::{Refusal, Result};
pub use row::{Action, Diff, Origin, Outcome, Row, Step};
pub use settings::{ConfigValues, Sealed};
pub use typed::Typed;
pub use write::{Observed, Write};

use crate::model::RowId;
use crate::text::plural;

#[derive(Clone, Debug)]
pub struct Plan {
    pub rows: Vec<Row>,
    /// How many live jobs the setup does not own.
    pub unowned: usize,
    /// SHA-256 of the home, the door, the base, the setup and the rows with their before-values.
    pub hash: String,
}

/// A plan that the operator agreed to. Apply takes nothing else.
pub struct Confirmed(Plan);

impl Confirmed {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Consent<'a> {
    /// `y`, or `--yes`.
    Yes,
    /// What was typed at the prompt for a plan that destroys something.
    Typed(&'a str),
    Hash {
        hash: &'a str,
        reviewed: bool,
    },
}

impl Plan {
    /// The shortest start of a hash that may stand for it.
    pub const SHORT_HASH: usize = 6;

    pub fn short_hash(&self) -> &str {
        &self.hash[..Self::SHORT_HASH]
    }

    pub fn has_hash(&self, given: &str) -> bool {
        Self::stands_for(given, &self.hash)
    }

    pub fn stands_for(given: &str, hash: &str) -> bool {
        given.len() >= Self::SHORT_HASH && hash.starts_with(&given.to_lowercase())
    }

    /// The rows that apply would carry out.
    pub fn work(&self) -> impl Iterator<Item = &Row> {
        self.rows
            .iter()
            .filter(|row| row.included && matches!(row.step, Step::Write(_) | Step::Base))
    }

    /// The row that tries a job. It is alone in its plan, and is no work for an apply.
    pub fn trial(&self) -> Option<(&Row, &trial::TrialRun)> {
        self.rows.iter().find_map(|row| match &row.step {
            Step::Try(run) => Some((row, &**run)),
            _ => None,
        })
    }

    pub fn losses(&self) -> impl Iterator<Item = (&Row, &row::Loss)> {
        self.work()
            .filter_map(|row| Some((row, row.loss.as_ref()?)))
    }

    /// What must be typed, when the plan deletes anything or stops a run.
    pub fn consent_phrase(&self) -> Option<String> {
        let (moved, deleted) = self.moved_and_deleted();
        let counts = [("delete", deleted), ("move", moved), ("stop", self.stops())]
            .into_iter()
            .filter(|(_, count)| *count > 0);
        let parts: Vec<String> = counts
            .map(|(verb, count)| format!("{verb} {count}"))
            .collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    fn stops(&self) -> usize {
        self.work()
            .filter(|row| row.action == Action::StopRun)
            .count()
    }

    fn moved_and_deleted(&self) -> (usize, usize) {
        let moved = self
            .losses()
            .filter(|(row, _)| matches!(row.write(), Some(Write::Move(_))))
            .count();
        (moved, self.losses().count() - moved)
    }

    pub fn confirm(&self, consent: Consent<'_>) -> Option<Confirmed> {
        let agreed = match (consent, self.consent_phrase()) {
            (Consent::Hash { hash, reviewed }, phrase) => {
                self.has_hash(hash) && (reviewed || phrase.is_none())
            }
            (Consent::Typed(typed), Some(phrase)) => {
                // Earlier releases asked for "delete" for a move too.
                let as_released = format!("delete {}", self.losses().count());
                typed.trim() == phrase || typed.trim() == as_released && self.stops() == 0
            }
            (Consent::Yes, None) => true,
            _ => false,
        };
        agreed.then(|| Confirmed(self.clone()))
    }

    /// One line on what would happen.
    pub fn summary(&self) -> String {
        let standing = |step: Step| {
            let rows = self.rows.iter();
            rows.filter(|row| row.included && row.step == step).count()
        };
        let (moved, deleted) = self.moved_and_deleted();
        let in_conflict = self
            .rows
            .iter()
            .filter(|row| row.included && row.action == Action::Conflict)
            .count();
        let recorded = self
            .work()
            .filter(|row| row.action == Action::Stamp)
            .count();
        let left_out = self.rows.iter().filter(|row| !row.included).count();
        let parts = [
            (
                self.work().count() - deleted - moved - recorded,
                "to change",
            ),
            (moved, "to move"),
            (recorded, "to record"),
            (self.trial().iter().count(), "to try"),
            (deleted, "to DELETE"),
            (in_conflict, "in conflict"),
            (standing(Step::Blocked) - in_conflict, "blocked"),
            (left_out, "left out"),
            (standing(Step::Converged), "unchanged"),
        ];
        let said: Vec<_> = parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        if said.is_empty() {
            "nothing to do".into()
        } else {
            said.join(", ")
        }
    }

    /// The same for a person, with the jobs that the setup leaves alone.
    pub fn summary_in_full(&self) -> String {
        match self.unowned {
            0 => self.summary(),
            count => format!(
                "{}; the setup does not own {}",
                self.summary(),
                plural(count, "job")
            ),
        }
    }

    /// What differs in a newer plan, row by row.
    pub fn moved_in(&self, newer: &Self) -> Vec<String> {
        let gone = self.rows.iter().filter(|row| newer.row(&row.id).is_none());
        let gone = gone.map(|row| format!("{}: no longer in the plan", row.label()));
        let changed = newer.rows.iter().filter_map(|row| {
            let news = match self.row(&row.id) {
                None => format!("new, {}", row.detail),
                Some(old) if old.hashed() == row.hashed() => return None,
                Some(_) => format!("changed, now {} ({})", row.action.word(), row.detail),
            };
            Some(format!("{}: {news}", row.label()))
        });
        gone.chain(changed).collect()
    }

    fn row(&self, id: &RowId) -> Option<&Row> {
        self.rows.iter().find(|row| row.id == *id)
    }
}

#[cfg(test)]
mod tests;
