//! What Steward itself remembers of a home. It is kept elsewhere, and a reader is only handed a way to ask.

use crate::model::ids::JobRef;
use crate::model::slot::Shift;
use crate::model::time::Time;
use std::collections::HashMap;

/// Each job's pauses, resumptions and new schedules, oldest first. Hermes keeps no trace of a pause that has ended.
pub type Shifts = HashMap<JobRef, Vec<(Time, Shift)>>;

pub trait Memory: Send + Sync {
    /// Changes whenever what is remembered does.
    fn sign(&self) -> u64;
    fn shifts(&self) -> Shifts;
}
