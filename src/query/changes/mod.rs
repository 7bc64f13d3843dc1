//! Who changed what, worked out from the home's traces and from Steward's own memory.

mod effect;
mod gather;
mod merge;
mod shown;

pub use effect::effect;
pub use gather::{all, of_job, of_notes, shifts, with_notes};
pub use shown::{shown_fields, side_text};
