//! The record of what was applied. Stored in the ledger: a field may be added with a default, never renamed.

use serde::{Deserialize, Serialize};

use crate::model::FireId;
use crate::model::Usage;
use crate::model::ids::{JobId, ProfileName};
use crate::model::time::Time;
use crate::plan::change::Change;
use crate::plan::row::{Action, Diff, Outcome};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Applied {
    /// `None` for a trial, and when every row failed, so that nothing changed.
    #[serde(skip)]
    pub generation: Option<i64>,
    pub at: Time,
    pub by: String,
    pub door: String,
    pub hash: String,
    #[serde(skip)]
    pub rows: Vec<Journalled>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journalled {
    pub profile: ProfileName,
    pub key: String,
    pub job_id: Option<JobId>,
    pub action: Action,
    pub detail: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// With secrets masked.
    pub diffs: Vec<Diff>,
    pub undo: Option<Change>,
    /// The fire whose claim it withdrew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stops: Option<FireId>,
    /// When the row ended. The first release did not record it.
    #[serde(default)]
    pub at: Option<Time>,
    /// What a trial used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl Applied {
    /// The changes that take it back, last row first.
    pub fn undo(&self) -> Vec<Change> {
        self.rows
            .iter()
            .rev()
            .filter_map(|row| row.undo.clone())
            .collect()
    }

    pub fn summary(&self) -> String {
        let changed = self.rows.iter().filter(|row| {
            row.action != Action::Stamp || self.rows.iter().all(|row| row.action == Action::Stamp)
        });
        let mut said: Vec<_> = changed
            .take(3)
            .map(|row| format!("{} {}", row.action.plain().to_lowercase(), row.key))
            .collect();
        if self.rows.len() > said.len() {
            said.push(format!("{} more", self.rows.len() - said.len()));
        }
        said.join(", ")
    }

    pub fn failures(&self) -> usize {
        self.rows
            .iter()
            .filter(|row| !row.outcome.has_landed())
            .count()
    }
}
