//! The only code that writes to a home. A door's answer is a claim; the engine reads back.

mod bridge;
pub mod files;
pub mod hermes;
pub mod install;
mod order;
pub mod owner;
mod records;

pub use order::Order;

use crate::home::Store;
use crate::model::ids::JobId;

pub trait Door {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault>;
}

#[derive(Debug, Default, serde::Deserialize)]
pub struct Receipt {
    /// The id of a created job.
    pub id: Option<JobId>,
    pub note: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// The write was declined, with the reason.
    Refused(String),
    /// Something broke, perhaps half-way.
    Failed(String),
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Refused(why) | Self::Failed(why)) = self;
        out.write_str(why)
    }
}
