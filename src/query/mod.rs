//! One function for each question about a home, answered from the home and the archive together.
//!
//! Checks, lists, plans and the recorder all ask here, so that they cannot disagree.

pub mod agenda;
pub mod bindings;
pub mod changes;
pub mod channels;
pub mod chat_costs;
pub mod chat_state;
pub mod chats;
pub mod costs;
pub mod fires;
mod log_links;
pub mod logs;
pub mod note_history;
pub mod obligations;
pub mod outages;
mod outlook;
pub mod routes;
pub mod scheduler;
pub mod search;
pub mod sessions;
pub mod slots;
pub mod tools;
