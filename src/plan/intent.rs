//! The record of a write that is about to be made, from which a crash is recovered.

use serde::{Deserialize, Serialize};

use super::{Action, BaseEdit, Change, Diff, Write};
use crate::model::{JobId, JobRef, ProfileName, Time};

/// Made durable before each write, and closed with its outcome. Stored in the ledger.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    #[serde(skip)]
    pub id: i64,
    pub began: Time,
    pub profile: ProfileName,
    pub key: String,
    pub action: Action,
    pub write: Write,
    pub base: Vec<BaseEdit>,
    pub diffs: Vec<Diff>,
    /// What the operator asked for, so that asking again does not do it twice.
    pub change: Option<Change>,
    pub inverse: Option<Change>,
    /// For a create, the ids that existed before it.
    pub known_ids: Vec<JobId>,
    /// The capture made for a delete.
    pub capture: Option<String>,
}

impl Intent {
    /// The profile in which the write is read back.
    pub fn lands_in(&self) -> &ProfileName {
        self.write.kind().destination().unwrap_or(&self.profile)
    }

    /// The change that takes the write back, given the id that a create received.
    pub fn inverse(&self, created: Option<&JobId>) -> Option<Change> {
        match (&self.write, created) {
            (Write::Create(_), Some(id)) => Some(Change::Delete {
                job: JobRef::new(&self.profile, id),
            }),
            _ => self.inverse.clone(),
        }
    }
}
