//! Why a row cannot be planned. Each message names the way out.

use crate::model::{Error, Problem};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// A store that the row rests on cannot be read.
    #[error("{0}. Mend it first")]
    Unreadable(Problem),
    /// The job, profile or Trash entry that it names does not exist.
    #[error("{0}")]
    Missing(String),
    /// What was asked for is wrong in itself.
    #[error("{0}")]
    Invalid(String),
    /// This Hermes, or this kind of home, cannot do it.
    #[error("{0}")]
    Unsupported(String),
    /// It could be done, but would put something at risk.
    #[error("{0}")]
    Unsafe(String),
    /// No door can be opened.
    #[error("{0}")]
    NoDoor(Error),
}

impl Refusal {
    pub fn invalid(why: impl ToString) -> Self {
        Self::Invalid(why.to_string())
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Unreadable(problem)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NoDoor(error) => error,
            Refusal::Invalid(_) | Refusal::Missing(_) => Self::usage(refusal.to_string()),
            Refusal::Unreadable(_) | Refusal::Unsupported(_) | Refusal::Unsafe(_) => {
                Self::needs_operator(refusal.to_string())
            }
        }
    }
}
