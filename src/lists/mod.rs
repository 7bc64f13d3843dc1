//! One definition of each list: its items, columns, filter fields and JSON.
//!
//! A command and a screen show the same definition, through `cli/listing.rs` and `tui/screens/listing.rs`.

pub mod agenda;
pub mod bindings;
pub mod chats;
pub mod costs;
pub mod facts;
pub mod findings;
pub mod fires;
pub mod fleet;
pub mod history;
pub mod jobs;
pub mod matches;
pub mod notes;
pub mod obligations;
mod parts;
pub mod plan_rows;
pub mod profiles;
pub mod sessions;
pub mod slots;
pub mod tool_facts;
pub mod trash;

// Each list takes these with `use super::*`, since the methods of `Listed` name them.
use serde::Serialize;
use serde_json::json;

use crate::home::Reader;
use crate::model::{JobRef, Part, RowTexts, StoreKind, Time, key_of};
use crate::text::tone::Tone;

pub use parts::about;
pub use parts::column::{Cell, Heading, Role, ShownOn, elastic, rigid};
pub use parts::filter::{Facet, Filter};
pub use parts::items::Items;
pub use parts::listed::{Column, Listed, Printed, Scene, column, strings};
pub use parts::selection::Selection;
