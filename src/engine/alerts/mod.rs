//! Tells the operator, through a command of their own, of findings that opened and cleared.

mod command;
mod events;
mod message;

pub use command::{Notifier, beat, run_with_input};
pub(super) use events::queue;
pub use message::sample;
