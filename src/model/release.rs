//! Everything that differs between Hermes releases, and the signs by which a home shows its release.
//!
//! A home does not record which release owns it, and Hermes's own version number can be `0.0.0`. So each
//! release lists what it leaves in a home, and the newest release with a sign present is taken. To add a
//! release, add a constant that states only what changed, and put it at the head of [`NEWEST_FIRST`].

use super::{HOUR, MINUTE};
use crate::syntax::yaml::Dialect;

/// Something in a home that no earlier release leaves there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Telltale {
    /// `_config_version` in `config.yaml` is at least this.
    ConfigVersion(u32),
    /// The scheduler's heartbeat names its process.
    HeartbeatWithPid,
    ExecutionsColumn(&'static str),
    File(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub name: &'static str,
    pub marks: &'static [Telltale],
    pub yaml: Dialect,
    pub writes_heartbeat: bool,
    /// A job that has used up its runs stays in `jobs.json`, so one that is missing was removed.
    pub keeps_finished_jobs: bool,
    /// A completed job cannot be resumed or triggered. A one-shot can be re-armed with a new time.
    pub completed_is_final: bool,
    /// An unpinned job is skipped once the default model has changed.
    pub guards_model_drift: bool,
    /// The root's gateway serves every profile, whatever `multiplex_profiles` says.
    pub one_gateway: bool,
    /// Routes match an id that is written as a number, and can ask for a `user_id` and a `bot_profile`.
    pub extended_routes: bool,
    /// Resuming a job whose stored next run has passed fires it at once.
    pub resume_keeps_missed_run: bool,
    /// Loading `jobs.json` flattens a map of jobs and drops entries that are not jobs.
    pub repairs_jobs_file: bool,
    /// `enabled_toolsets: []` means no tools, and not the profile's default set.
    pub empty_toolsets: bool,
    /// Its toolsets are those of 0.22, and a job can be allowed to schedule others. Releases between 0.19 and 0.22
    /// were not compared, so where this begins is a guess.
    pub later_toolsets: bool,
    /// A bare platform is its home channel, which the config can hold too, and not the job's origin. Slack's
    /// threads and people have rules of their own.
    pub targets_follow_home: bool,
    /// A job that came from an HTTP request, which nothing can be sent back to, counts as having no origin.
    pub ignores_api_origin: bool,
    pub has_bot_chat: bool,
    /// A job is blocked before it runs if a platform or a skill of its is not set up.
    pub has_preflight: bool,
    /// A reply that failed is tried again within minutes, and not only when the gateway next starts.
    pub retries_replies: bool,
    /// A chat's session ends by itself as `session_reset` says.
    pub expires_sessions: bool,
    /// How many seconds overdue a job may be before it counts as such, however long its period is.
    pub overdue_after: i64,
}

/// Also stands for any home that shows no sign of its release.
const OLDEST: Release = Release {
    name: "0.19 or earlier",
    marks: &[],
    yaml: Dialect::PyYaml,
    writes_heartbeat: false,
    keeps_finished_jobs: false,
    completed_is_final: false,
    guards_model_drift: true,
    one_gateway: false,
    extended_routes: false,
    resume_keeps_missed_run: false,
    repairs_jobs_file: false,
    empty_toolsets: false,
    later_toolsets: false,
    targets_follow_home: false,
    ignores_api_origin: false,
    has_bot_chat: false,
    has_preflight: false,
    retries_replies: false,
    expires_sessions: true,
    overdue_after: 2 * HOUR,
};

const V0_19: Release = Release {
    name: "0.19",
    marks: &[
        Telltale::File("cron/ticker_heartbeat"),
        Telltale::File("state/gateway.heartbeat"),
        Telltale::ExecutionsColumn("id"),
    ],
    writes_heartbeat: true,
    ..OLDEST
};

const V0_20: Release = Release {
    name: "0.20",
    marks: &[
        Telltale::ConfigVersion(37),
        Telltale::File("cron/usage_audit.jsonl"),
    ],
    keeps_finished_jobs: true,
    targets_follow_home: true,
    has_preflight: true,
    ..V0_19
};

const V0_21: Release = Release {
    name: "0.21",
    marks: &[Telltale::ConfigVersion(39)],
    completed_is_final: true,
    repairs_jobs_file: true,
    has_bot_chat: true,
    overdue_after: 15 * MINUTE,
    ..V0_20
};

const V0_21_5: Release = Release {
    name: "0.21.5",
    marks: &[
        Telltale::ConfigVersion(42),
        Telltale::ExecutionsColumn("scheduled_instant"),
    ],
    guards_model_drift: false,
    one_gateway: true,
    extended_routes: true,
    resume_keeps_missed_run: true,
    retries_replies: true,
    later_toolsets: true,
    ignores_api_origin: true,
    ..V0_21
};

const V0_22: Release = Release {
    name: "0.22",
    marks: &[
        Telltale::ConfigVersion(50),
        Telltale::HeartbeatWithPid,
        Telltale::ExecutionsColumn("progress_at"),
        Telltale::File("tools/facts.json"),
    ],
    yaml: Dialect::Ruamel,
    empty_toolsets: true,
    expires_sessions: false,
    ..V0_21_5
};

pub const NEWEST_FIRST: [Release; 5] = [V0_22, V0_21_5, V0_21, V0_20, V0_19];

impl Default for Release {
    fn default() -> Self {
        OLDEST
    }
}
