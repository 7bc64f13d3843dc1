//! The only code that writes to a home. A door's answer is a claim; the engine reads back.

mod bridge;
pub mod files;
pub mod hermes;
mod jobs_file;
pub use jobs_file::{edit_jobs, find_record};
pub mod install;
mod order;
pub mod owner;
mod records;

pub use order::{Door, Expected, Fault, Order, Receipt};
mod inside;
