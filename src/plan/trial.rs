//! What a trial is asked to run, and what its row then holds. It is never staged, and shares no plan with a write.

use serde::Serialize;
use serde_json::{Map, Value};

use super::powers::Powers;
use crate::model::{Fields, JobId, JobRef, MINUTE, Patch, ProfileName};
use crate::text::plural;

pub const USUAL_TIME_LIMIT: i64 = 10 * MINUTE;

/// A job as the operator would like to see it run.
#[derive(Clone, Debug)]
pub struct Draft {
    pub profile: ProfileName,
    pub basis: Basis,
    pub patch: Patch,
    pub without_tools: bool,
    /// In seconds.
    pub time_limit: i64,
}

#[derive(Clone, Debug)]
pub enum Basis {
    New,
    /// The patch changes this job, and the run sees its notes and outputs.
    Job(JobId),
    /// The patch is a whole new job, which keeps the unmanaged fields of this one.
    CopyOf(JobRef),
}

/// All that the run depends on. It is part of the plan's hash.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrialRun {
    pub id: Option<JobId>,
    pub fields: Fields,
    pub other_fields: Map<String, Value>,
    /// The fields that Hermes has not yet checked.
    pub changed: Patch,
    pub powers: Powers,
    pub time_limit: i64,
}

impl TrialRun {
    pub fn limit_words(&self) -> String {
        match self.time_limit % MINUTE {
            0 => plural((self.time_limit / MINUTE) as usize, "minute"),
            _ => plural(self.time_limit as usize, "second"),
        }
    }
}
