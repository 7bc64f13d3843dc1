//! One run of a job, with everything linked to it and the evidence for each link.

use super::activity::{Delegates, Stopped, UnderWay, is_lost_claim};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use super::receipt::Receipt;
use super::{
    ByModel, FireId, FireKey, JobRef, Obligation, ProfileName, SessionId, Surface, Time, Usage,
    Verdict,
};

/// A fire's status in `executions`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Claimed,
    Running,
    Completed,
    Failed,
    #[default]
    Unknown,
    /// A word that Steward does not know. The run and the fire keep it, in `unfamiliar_status`.
    Unfamiliar,
}

impl Status {
    pub fn parse(word: &str) -> Self {
        word.parse().unwrap_or(Self::Unfamiliar)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Unfamiliar => Self::Unknown.into(),
            known => known.into(),
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Claimed | Self::Running)
    }
}

/// What Hermes recorded of a fire's delivery. For a failed run it is about the notice of the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryOutcome {
    Delivered,
    Queued,
    Failed,
    NotConfigured,
    /// Nothing was sent: the answer was silent, or the job keeps its output local.
    Suppressed,
    /// No notice was sent, because the same failure had been reported already.
    SuppressedAcked,
    Unfamiliar,
}

impl DeliveryOutcome {
    pub fn parse(word: &str) -> Option<Self> {
        (!word.is_empty()).then(|| word.parse().unwrap_or(Self::Unfamiliar))
    }

    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::NotConfigured)
    }
}

/// The process that claimed a fire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub pid: i64,
    /// On Linux, clock ticks since boot. Elsewhere, hundredths of a second since 1970.
    pub started: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claimant {
    Alive,
    Gone,
    /// Its pid cannot be checked from here, as outside its container.
    Unseen,
}

/// A row of Hermes's `executions` table.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub id: FireId,
    pub status: Status,
    pub claimed: Time,
    /// When a worker took it up.
    pub started: Option<Time>,
    pub finished: Option<Time>,
    /// The process that claimed it.
    pub pid: Option<i64>,
    /// The slot that it was fired for. A run that was started by hand has none, nor has any before Hermes 0.21.5.
    pub due: Option<Time>,
    /// The offsets from UTC on its two stamps, in seconds: the home's zone at the time.
    pub claimed_offset: i32,
    pub finished_offset: i32,
    pub delivery_outcome: Option<DeliveryOutcome>,
    /// What started it, unless that was the built-in scheduler.
    pub source: Option<String>,
    pub unfamiliar_status: Option<Box<str>>,
    pub error: Option<String>,
    /// Few runs have these two, and very many runs are held at once.
    pub holder: Option<Box<Holder>>,
    pub named: Option<Box<NamedLinks>>,
    /// The row was made, by an export or by the archive, for a fire that had no id.
    pub rebuilt: bool,
}

/// The process that holds an open fire.
#[derive(Clone, Debug)]
pub struct Holder {
    pub process: Process,
    /// When it last reported progress.
    pub progress_at: Option<Time>,
}

/// What an orchestrator's row says that its fire is linked to.
#[derive(Clone, Debug)]
pub struct NamedLinks {
    pub sessions: Vec<SessionId>,
    pub obligation: Option<String>,
}

/// What Steward's archive has of a fire.
#[derive(Clone, Debug, PartialEq)]
pub struct ArchivedFire {
    pub verdict: Verdict,
    pub usage: Usage,
    pub model: Option<String>,
    /// Empty when `model` did all the work.
    pub by_model: ByModel,
    /// Why it was not delivered.
    pub delivery_error: Option<String>,
    /// Hermes no longer has its row.
    pub is_pruned: bool,
}

impl Run {
    pub fn process(&self) -> Option<Process> {
        Some(self.holder.as_ref()?.process)
    }

    pub fn named_sessions(&self) -> &[SessionId] {
        self.named.as_ref().map_or(&[], |named| &named.sessions)
    }

    pub fn named_obligation(&self) -> Option<&str> {
        self.named.as_ref()?.obligation.as_deref()
    }

    /// Hermes ended it because its claim was gone, and does not count it among its job's failures.
    pub fn lost_its_claim(&self) -> bool {
        self.status == Status::Failed && is_lost_claim(self.error.as_deref())
    }

    /// When it ended. An abandoned run's `finished` is only when Hermes noticed.
    pub fn ended(&self) -> Option<Time> {
        if self.status == Status::Unknown {
            None
        } else {
            self.finished
        }
    }

    /// Its status as Hermes wrote it.
    pub fn status_word(&self) -> &str {
        self.unfamiliar_status
            .as_deref()
            .unwrap_or(self.status.word())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SessionLink {
    /// The store names it.
    Exact,
    /// Its id names the job and it started within the fire.
    Window,
    /// Another fire with the same wall-clock second opened it.
    Shared,
    /// The fire was rebuilt from it.
    Rebuilt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    Exact,
    Inferred,
    Nearby,
}

#[derive(Clone, Debug)]
pub struct Output {
    /// Relative to the root home.
    pub path: String,
    pub written: Time,
    pub kind: OutputKind,
    pub hollow: Option<Hollow>,
}

/// Why a run that Hermes recorded as ok did not do its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hollow {
    ScriptFailed,
    SkillSkipped,
    EmptyAnswer,
    OnlyAnError,
    ToolCallAsText,
}

impl Hollow {
    pub fn words(self) -> &'static str {
        match self {
            Self::ScriptFailed => "its script failed",
            Self::SkillSkipped => "one of its skills was skipped",
            Self::EmptyAnswer => "its answer is empty",
            Self::OnlyAnError => "its answer is only an error",
            Self::ToolCallAsText => "the model wrote a tool call as text, so that tool did not run",
        }
    }
}

/// What an output file says about its run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum OutputKind {
    Answer,
    Silent(&'static str),
    Failed(String),
    /// Hermes refused to start the run, for this reason.
    Blocked(String),
    #[default]
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Incident {
    pub id: String,
    pub state: String,
    pub failure_type: Option<String>,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    /// When Hermes last told a chat of it.
    pub alerted_at: Option<Time>,
    pub error: Option<String>,
}

/// What Hermes's log says of a fire's sends.
#[derive(Clone, Debug, Default)]
pub struct Logged {
    pub receipts: Vec<Receipt>,
    /// The log has every send that went well, so a chat that it does not name got nothing.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub struct Fire {
    pub job: JobRef,
    /// `None` when the job has left `jobs.json`, unless the archive has its name.
    pub job_name: Option<String>,
    /// `None` when rebuilt from a session or an output.
    pub id: Option<FireId>,
    pub key: FireKey,
    pub status: Status,
    pub unfamiliar_status: Option<Box<str>>,
    pub source: Option<String>,
    pub claimed_at: Time,
    pub finished_at: Option<Time>,
    pub error: Option<String>,
    pub claimant: Option<Claimant>,
    /// The profile whose database holds the chain.
    pub store: ProfileName,
    pub chain: Vec<SessionId>,
    pub session_link: Option<SessionLink>,
    pub session_started: Option<Time>,
    pub usage: Usage,
    /// The model of its last session.
    pub model: Option<String>,
    pub archived: Option<Arc<ArchivedFire>>,
    pub output: Option<Output>,
    pub obligations: Vec<(Link, Arc<Obligation>)>,
    pub delivery_outcome: Option<DeliveryOutcome>,
    /// The job's `last_delivery_error`, when this is the run that it describes.
    pub delivery_error: Option<String>,
    /// Where the job delivered at the time, if that is known.
    pub targets: Option<Vec<Surface>>,
    /// The same, or else a guess from the job as it was next seen.
    pub likely_targets: Option<Vec<Surface>>,
    /// The job kept its output local at the time.
    pub was_local: bool,
    pub logged: Logged,
    pub incident: Option<Incident>,
    /// The targets that gave no receipt, when this is the run that the job's record describes.
    pub unverified_targets: Vec<String>,
    /// The profile's executions cannot be read, so nothing vouches for how the fire went.
    pub executions_unknown: bool,
    pub delegates: Delegates,
    /// How many of its calls Hermes blocked. That takes its messages, so it is read only once it is needed.
    pub blocked_calls: OnceLock<Option<usize>>,
    pub under_way: Option<UnderWay>,
    /// Its claim was withdrawn through Steward.
    pub stop: Option<Stopped>,
}

impl Fire {
    pub fn label(&self) -> &str {
        self.job_name.as_deref().unwrap_or(&self.job.id)
    }

    /// Its status as Hermes wrote it.
    pub fn status_word(&self) -> &str {
        self.unfamiliar_status
            .as_deref()
            .unwrap_or(self.status.word())
    }

    /// Hermes refused to start it.
    pub fn was_blocked(&self) -> bool {
        let kind = self.output.as_ref().map(|output| &output.kind);
        self.error.as_deref().is_some_and(has_block_mark)
            || matches!(kind, Some(OutputKind::Blocked(_)))
    }

    pub fn duration(&self) -> Option<i64> {
        // An abandoned fire's end is only when Hermes noticed.
        if self.status == Status::Unknown {
            return None;
        }
        Some(self.finished_at?.since(self.claimed_at).max(0))
    }

    /// The obligations that count as its delivery.
    pub fn deliveries(&self) -> impl Iterator<Item = &Obligation> {
        self.obligations
            .iter()
            .filter(|(link, _)| *link != Link::Nearby)
            .map(|(_, obligation)| &**obligation)
    }
}

/// Hermes starts the error of a run that it refused to start with `[blocked_config…]`.
pub fn has_block_mark(error: &str) -> bool {
    error.starts_with("[blocked_config")
}

pub fn without_block_mark(error: &str) -> &str {
    match error.split_once("] ") {
        Some((_, reason)) if has_block_mark(error) => reason,
        _ => error,
    }
}
