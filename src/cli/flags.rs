//! The options that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::model::{Flavor, Stamp, Time};
use crate::plan::DoorKind;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Options on every command")]
pub struct Global {
    /// The home; else HERMES_HOME, else ~/.hermes. A profile's folder opens its root, scoped to it
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// The Docker or Podman container that Hermes runs in; its home is found from its mounts
    #[arg(
        long,
        global = true,
        env = "STEWARD_CONTAINER",
        value_name = "NAME",
        hide_env_values = true
    )]
    pub container: Option<String>,
    /// Only this profile; else all of them
    #[arg(short, long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Print one JSON document; progress and prompts go to stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// Refuse every write
    #[arg(long, global = true)]
    pub read_only: bool,
    /// How to write; files for the demo and orchestrator folders, else hermes
    #[arg(long, global = true)]
    pub door: Option<DoorKind>,
    /// The hermes launcher or its interpreter; else it is discovered
    #[arg(
        long,
        global = true,
        env = "STEWARD_HERMES",
        value_name = "PATH",
        hide_env_values = true
    )]
    pub hermes: Option<PathBuf>,
    /// Where Steward keeps its ledger; else the user's state directory
    #[arg(
        long,
        global = true,
        env = "STEWARD_STATE_DIR",
        value_name = "DIR",
        hide_env_values = true
    )]
    pub state_dir: Option<PathBuf>,
    /// Judge a copied home as of this ISO time
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    pub now: Option<Time>,
    /// The kind of home; else it is detected
    #[arg(long, global = true)]
    pub flavor: Option<Flavor>,
}

#[derive(Clone, Copy, Debug, Args)]
pub struct Window {
    /// Show at most this many
    #[arg(long, default_value_t = 50, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: usize,
    /// Show every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Window {
    pub fn limit(self) -> usize {
        if self.all { usize::MAX } else { self.limit }
    }
}

/// For a list that is printed whole unless the operator says otherwise.
#[derive(Clone, Copy, Debug, Args)]
pub struct Limit {
    /// Show at most this many
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    limit: Option<usize>,
}

impl Limit {
    pub fn get(self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub struct Reveal {
    /// Show text that looks like a credential (the home's own secrets stay masked)
    #[arg(long)]
    pub reveal: bool,
}

#[derive(Clone, Debug, Default, Args)]
pub struct ConsentFlags {
    /// Apply without asking; never enough for a delete
    #[arg(short, long)]
    pub yes: bool,
    /// Apply only if the plan has this hash
    #[arg(long, value_name = "HASH")]
    pub plan_hash: Option<String>,
    /// With --plan-hash: the plan's deletes have been reviewed
    #[arg(long)]
    pub reviewed: bool,
    /// Show text that looks like a credential (the home's own secrets stay masked)
    #[arg(long)]
    pub reveal: bool,
}

/// A setup that must be named, with `--setup` or by its path alone.
#[derive(Debug, Args)]
pub struct SetupFile {
    /// The same as --setup
    #[arg(value_name = "SETUP", conflicts_with = "setup", hide = true)]
    file: Option<PathBuf>,
    #[command(flatten)]
    named: OptionalSetup,
}

#[derive(Clone, Debug, Args)]
pub struct OptionalSetup {
    /// A setup in JSON or YAML
    #[arg(long, value_name = "FILE")]
    pub setup: Option<PathBuf>,
    /// A value for one of the setup's parameters
    #[arg(long, value_name = "K=V", value_parser = pair)]
    pub param: Vec<(String, String)>,
}

impl From<SetupFile> for OptionalSetup {
    fn from(SetupFile { file, named }: SetupFile) -> Self {
        Self {
            setup: file.or(named.setup),
            ..named
        }
    }
}

fn time(text: &str) -> Result<Time, &'static str> {
    Stamp::parse(text)
        .map(|stamp| stamp.at(crate::model::time::host_zone()))
        .ok_or("write an ISO time such as 2026-06-15T12:00:00Z")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("write NAME=VALUE")
}

pub fn seconds(text: &str) -> Result<i64, &'static str> {
    crate::model::time::parse_span(text).ok_or("write a length of time such as 90m, 12h, 3d or 2w")
}

/// The whole days that hold a length of time, up to the ten years that `--days` takes.
pub fn days_holding(seconds: i64) -> u16 {
    ((seconds - 1) / crate::model::DAY + 1).clamp(1, 3_660) as u16
}
