//! The command line. Its names are a promise: add to them, never rename them.

use crate::demo::Size;
use crate::model::profile::Flavor;
use crate::model::time::Stamp;
use crate::model::time::Time;
use crate::plan::abilities::DoorKind;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Browse a Hermes Agent home, and change it through a confirmed plan.
///
/// With no command, opens the interface. Exit codes: 0 done, 1 failed, 2 usage, 3 needs the operator.
#[derive(Debug, Parser)]
#[command(name = "steward", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub interface: OptionalSetup,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Options on every command")]
pub struct Global {
    /// The home; else HERMES_HOME, else ~/.hermes. A profile's folder opens its root, scoped to it
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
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
    #[arg(long, global = true, env = "STEWARD_HERMES", value_name = "PATH", hide_env_values = true)]
    pub hermes: Option<PathBuf>,
    /// Where Steward keeps its ledger; else the user's state directory
    #[arg(long, global = true, env = "STEWARD_STATE_DIR", value_name = "DIR", hide_env_values = true)]
    pub state_dir: Option<PathBuf>,
    /// Judge a copied home as of this ISO time
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    pub now: Option<Time>,
    /// The kind of home; else it is detected
    #[arg(long, global = true)]
    pub flavor: Option<Flavor>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Open the interface on a throwaway home
    Demo {
        /// How much is in it
        #[arg(long, default_value = "small")]
        size: Size,
        /// Write the home here and exit
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// List profiles; with -p, show one in full
    Profiles {
        /// Also name each profile's other files
        #[arg(long)]
        files: bool,
    },
    /// List jobs, problems first, or show one with its track record and cost
    Jobs {
        /// An id or a name
        job: Option<String>,
    },
    /// List what fires next, repeats included
    Agenda {
        /// How far to look ahead
        #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=8_784))]
        hours: u32,
    },
    /// Say what is wrong; exits 3 on any error or warning
    Check {
        /// How to print the findings
        #[arg(long, default_value = "table")]
        format: CheckFormat,
    },
    /// List fires, newest first, with their sessions, outputs and verdicts
    Fires {
        /// An id or a name; else all jobs
        job: Option<String>,
        #[command(flatten)]
        window: Window,
    },
    /// List sessions, newest first
    Sessions(Window),
    /// List bindings, chats first; a query also looks the chat up
    Bindings {
        /// A chat's id or name, or a session id
        #[arg(allow_negative_numbers = true)]
        query: Option<String>,
        #[command(flatten)]
        window: Window,
    },
    /// List delivery obligations, newest first
    Obligations(Window),
    /// Print a session's messages
    Transcript {
        /// A session id, or the start of one
        session: String,
        /// Print its whole compression chain
        #[arg(long)]
        chain: bool,
        #[command(flatten)]
        reveal: Reveal,
    },
    /// Find messages in every profile
    Search {
        /// Plain text, matched without regard to case
        text: String,
        /// Read every message instead of asking Hermes's index
        #[arg(long)]
        scan: bool,
        #[command(flatten)]
        window: Window,
        #[command(flatten)]
        reveal: Reveal,
    },
    /// Print an event for each change to sessions, messages, fires and obligations
    Watch {
        /// Begin with everything that is already there
        #[arg(long)]
        from_start: bool,
        /// Stop when caught up
        #[arg(long)]
        once: bool,
        /// Resume from this file, and keep it up to date
        #[arg(long, value_name = "FILE")]
        cursor_file: Option<PathBuf>,
        #[command(flatten)]
        reveal: Reveal,
    },
    /// Read or change a job's notepad
    Notepad(Notepad),
    /// Pause, resume, trigger, delete, add or edit jobs
    #[command(subcommand)]
    Job(Box<JobCommand>),
    /// Show what applying a setup would do
    Plan {
        #[command(flatten)]
        setup: SetupFile,
        /// Exit 3 if there is anything to do
        #[arg(long)]
        exit_code: bool,
    },
    /// Make the home match a setup
    Apply {
        #[command(flatten)]
        setup: SetupFile,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Let setups create jobs in the profiles in scope
    Provision {
        #[command(flatten)]
        setup: OptionalSetup,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Make live jobs owned by a setup's keys
    Adopt {
        /// A key, or KEY=ID to pick the job
        #[arg(value_name = "KEY", required_unless_present = "all")]
        keys: Vec<String>,
        /// Adopt every clear match in --setup
        #[arg(long, conflicts_with = "keys")]
        all: bool,
        #[command(flatten)]
        setup: OptionalSetup,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Take the live value as the base, or release a key
    Resolve {
        /// A job's key or a unit's name
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<String>,
        #[command(flatten)]
        setup: OptionalSetup,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Print a setup that describes the live jobs and models
    Init {
        /// The setup's syntax
        #[arg(long, default_value = "json")]
        format: SetupFormat,
    },
    /// Print the JSON Schema of a setup
    Schema,
    /// List who applied what and when, newest first
    History(Window),
    /// List deleted jobs, or erase them
    Trash {
        /// `empty` erases them for good
        action: Option<TrashAction>,
        /// The same as `trash empty`
        #[arg(long, conflicts_with = "action")]
        empty: bool,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Bring one job back from Trash, paused
    Restore {
        /// An id or a name
        job: String,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Plan the inverse of an apply
    Undo {
        /// As `steward history` lists it; else the latest
        generation: Option<i64>,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Save the home as an orchestrator folder
    Export {
        /// A new or empty folder
        dir: PathBuf,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Check several hosts over OpenSSH, worst first
    Fleet(FleetArgs),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(Debug, Subcommand)]
pub enum JobCommand {
    /// Stop jobs from firing
    Pause(JobNames),
    /// Let jobs fire again
    Resume(JobNames),
    /// Make jobs due at the next tick
    Trigger(JobNames),
    /// Copy jobs to Trash, then delete them
    Delete(JobNames),
    /// Create a job, in the root profile unless -p names another
    Add {
        #[command(flatten)]
        fields: JobFields,
        /// Create it paused
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        consent: ConsentFlags,
    },
    /// Change a job's fields; an empty value clears one
    Edit {
        /// An id or a name
        job: String,
        #[command(flatten)]
        fields: JobFields,
        #[command(flatten)]
        consent: ConsentFlags,
    },
}

#[derive(Debug, Args)]
pub struct JobNames {
    /// Ids or names
    #[arg(value_name = "JOB", required = true)]
    pub jobs: Vec<String>,
    #[command(flatten)]
    pub consent: ConsentFlags,
}

#[derive(Debug, Args)]
pub struct JobFields {
    /// What to call it
    #[arg(long)]
    pub name: Option<String>,
    /// "every 30m", "0 9 * * 1", "every monday 9am", "in 2h" or an ISO time
    #[arg(long)]
    pub schedule: Option<String>,
    /// What the agent is asked
    #[arg(long, allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// local, origin, all, PLATFORM or PLATFORM:CHAT[:THREAD], separated by commas
    #[arg(long)]
    pub deliver: Option<String>,
    /// Skills to load, separated by commas
    #[arg(long, alias = "skill")]
    pub skills: Option<String>,
    /// Toolsets to enable, separated by commas
    #[arg(long)]
    pub toolsets: Option<String>,
    /// Pin this model
    #[arg(long)]
    pub model: Option<String>,
    /// Pin this provider
    #[arg(long)]
    pub provider: Option<String>,
    /// A file in the profile's scripts/
    #[arg(long)]
    pub script: Option<String>,
    /// Run only the script (--no-agent=false turns that off)
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub no_agent: Option<String>,
    /// An absolute folder to run in
    #[arg(long)]
    pub workdir: Option<String>,
    /// How many runs in all
    #[arg(long)]
    pub repeat: Option<String>,
    /// Jobs whose last output it reads, separated by commas
    #[arg(long, value_name = "JOBS")]
    pub context_from: Option<String>,
}

#[derive(Debug, Args)]
pub struct Notepad {
    /// An id or a name
    pub job: String,
    /// What to do
    #[arg(default_value = "list")]
    pub action: NoteAction,
    /// The entry's key; put -- before one that starts with a dash
    #[arg(allow_negative_numbers = true)]
    pub key: Option<String>,
    /// The value to set
    #[arg(allow_negative_numbers = true)]
    pub value: Option<String>,
    /// Read the value from this file (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with = "value")]
    pub value_file: Option<PathBuf>,
    #[command(flatten)]
    pub reveal: Reveal,
    #[command(flatten)]
    pub consent: ConsentFlags,
}

#[derive(Debug, Args)]
pub struct FleetArgs {
    /// Hosts as ssh knows them
    #[arg(value_name = "HOST", required = true)]
    pub hosts: Vec<String>,
    /// An ssh config other than the user's own
    #[arg(long, value_name = "FILE")]
    pub ssh_config: Option<PathBuf>,
    /// How many hosts to ask at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub parallel: u16,
    /// How long each host may take
    #[arg(long, default_value_t = 20, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Steward's name or path on the hosts
    #[arg(long, default_value = "steward", value_name = "PATH")]
    pub steward: String,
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
}

#[derive(Debug, Args)]
pub struct SetupFile {
    /// A setup in JSON or YAML
    #[arg(value_name = "SETUP")]
    pub file: PathBuf,
    /// A value for one of the setup's parameters
    #[arg(long, value_name = "K=V", value_parser = pair)]
    pub param: Vec<(String, String)>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum NoteAction {
    List,
    Get,
    Set,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum CheckFormat {
    Table,
    Json,
    Prometheus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SetupFormat {
    Json,
    Yaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum TrashAction {
    List,
    Empty,
}

fn time(text: &str) -> Result<Time, &'static str> {
    Stamp::parse(text)
        .map(|stamp| stamp.at(crate::model::time::host_zone()))
        .ok_or("write an ISO time such as 2026-06-15T12:00:00Z")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write NAME=VALUE")
}
