//! The only code that writes to a home. A door's answer is a claim; the engine reads back.

mod bridge;
pub mod files;
pub mod hermes;
mod inside;
pub mod install;
mod jobs_file;
pub mod owner;
mod records;
pub mod trial;

use crate::home::Store;
use crate::model::{JobId, Problem};
use crate::plan::{Order, Refusal};

pub use jobs_file::{edit_jobs, find_record};

pub trait Door {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault>;
}

#[derive(Debug, Default, serde::Deserialize)]
pub struct Receipt {
    /// The id of a created job.
    pub id: Option<JobId>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// What the order expected to replace has changed in this way, so nothing was written.
    #[error("conflict: {0} after the plan was checked; nothing was written")]
    Conflict(String),
    /// A later step of the write met a conflict, after the earlier steps had been made.
    #[error("{0}")]
    Overtaken(String),
    /// The write was declined, with the reason.
    #[error("{0}")]
    Refused(String),
    /// Something broke, perhaps half-way.
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    pub fn refused(why: impl ToString) -> Self {
        Self::Refused(why.to_string())
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::refused(problem)
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}
