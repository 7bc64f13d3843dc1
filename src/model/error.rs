//! The one error type: what failed, and what to do next.

use std::io;
use std::path::Path;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Failed,
    Usage,
    NeedsOperator,
    /// The reader of our output went away, which is not a fault.
    ClosedPipe,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// The error of the library or the system that led to this one. The message already says it.
    #[source]
    pub cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Any error that can be kept as a cause.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            cause: None,
        }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn needs_operator(message: impl Into<String>) -> Self {
        Self::new(Kind::NeedsOperator, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Keeps the cause, and adds it to the message after a colon.
    pub fn because(mut self, cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        self.message = format!("{}: {cause}", self.message);
        self.cause = Some(cause.into());
        self
    }

    /// A failure to print, which is harmless when the pipe was closed.
    pub fn printing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(Kind::ClosedPipe, "the output was closed"),
            _ => Self::failed("cannot write the output").because(error),
        }
    }

    /// The message and its hint on one line.
    pub fn sentence(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}. {hint}", self.message.trim_end_matches('.')),
            None => self.message.clone(),
        }
    }
}

pub trait Context<T> {
    /// Names the step and the file: `cannot <verb> <path>: <cause>`.
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<Cause>> Context<T> for Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            Error::failed(format!("cannot {verb} {}", path.display())).because(cause)
        })
    }
}
