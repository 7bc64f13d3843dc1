//! Works out what Hermes does not record: which session, output and obligation belong to a fire, which chat a
//! job sends to, and which profile a row belongs to.

pub mod bindings;
mod by_time;
pub(super) mod cache;
mod command_line;
mod filling;
mod fires;
mod last_outputs;
pub mod log_lines;
mod log_links;
mod log_zone;
mod obligations;
mod profile;
mod running;
pub mod search;
pub mod sessions;
pub mod stubs;
mod surroundings;
pub mod targets;
mod tool_calls;
pub mod traces;
pub mod usage;

pub use bindings::{binding_list, bindings_at, filter_bindings};
pub use cache::{CostSpike, Surroundings};
pub use filling::fires;
pub use fires::{
    fire_list, fires_of, last_activity, list_with_pruned, newest_fires, remembered_fires,
    remembered_list,
};
pub use last_outputs::last_outputs;
pub use log_zone::log_zone;
pub use obligations::{
    obligation_list, obligation_sessions, obligation_texts, obligations_in, obligations_of_fire,
    open_obligations_in,
};
pub use profile::{multiplexes, profile, routes};
pub use running::{claimant_of, may_be_running};
pub use search::{search, search_outputs};
pub use sessions::{find_sessions, read_stubs, session_list, transcript};
pub use surroundings::{check_unread_tables, surroundings};
pub use targets::{failure_targets, resolve, targets};
