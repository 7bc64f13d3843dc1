//! Works out what Hermes does not record: which session, output and obligation belong to a fire, which chat a
//! job sends to, and which profile a row belongs to.

mod activity;
mod answer;
mod by_time;
pub(super) mod cache;
mod chains;
mod command_line;
mod file_edits;
mod filling;
mod fires;
mod job_skills;
mod jobs_diff;
mod last_outputs;
mod linked_fire;
mod local_runs;
mod log_zone;
mod logged;
mod memo;
mod moved_outputs;
mod names;
mod obligations;
mod past_targets;
mod pauses;
pub mod platforms;
mod profile;
mod running;
mod snapshots;
mod surroundings;
pub mod targets;
mod tool_calls;
pub mod traces;

pub use activity::{activity_of, blocked_calls, calls_of, open_fire, read_blocked_calls, stop_of};
pub use answer::whole_answer;
pub use cache::Surroundings;
pub use chains::{chain_of, last_activity, read_sessions};
pub use filling::fill;
pub use fires::{jobs_with_fires, link_fires, sessions_in_root};
pub use last_outputs::last_outputs;
pub use linked_fire::LinkedFire;
pub use log_zone::log_zone;
pub use memo::Memo;
pub use names::traced_names;
pub use obligations::{obligations_in, obligations_of_fire, recorded, resends_of_reply};
pub use profile::{multiplexes, profile, routes};
pub use running::{
    LONGEST_WAIT, claimant_of, is_waiting, jobs_ahead_of, may_be_running, wait_for_worker,
};
pub use surroundings::{check_unread_tables, surroundings};
pub use targets::{failure_targets, resolve, targets};
