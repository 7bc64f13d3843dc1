//! What a door can express. Planning needs this before any door is opened.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::powers::Toolbox;
use super::{Refusal, Result};
use crate::model::{Field, Flavor, Patch, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DoorKind {
    /// Hermes's own functions, under its own interpreter
    Hermes,
    /// The files themselves, for a home with no gateway running
    Files,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    /// As in "writes via Hermes 0.19.0".
    pub name: String,
    /// The job fields that it takes, by Hermes's keys.
    pub fields: Vec<String>,
    pub missing_safeguards: Vec<Safeguard>,
    pub scans_prompts: bool,
    pub notepad: bool,
    pub emergency_stop: bool,
    pub delivery_queue: bool,
    /// Whether a run ends when its claim is withdrawn.
    pub stops_runs: bool,
    pub settings: bool,
    /// `None` if it cannot try a job.
    pub toolbox: Option<Toolbox>,
    pub keeps_comments: bool,
    /// Whether `cron.model` has any effect.
    pub cron_model: bool,
    /// Whether `self` may stand in `context_from`.
    pub own_context: bool,
    // The next three are explained in `model::release`.
    pub empty_toolsets: bool,
    pub resume_keeps_missed_run: bool,
    pub completed_is_final: bool,
}

/// A part of Hermes that keeps a write safe. A write that needs a missing one is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Safeguard {
    JobsLock,
    PromptScan,
    ScriptPathCheck,
    LifecycleGuard,
    SelectiveRemoval,
}

impl Safeguard {
    fn name(self) -> &'static str {
        match self {
            Self::JobsLock => "jobs lock (_jobs_lock)",
            Self::PromptScan => "prompt scan (_scan_cron_prompt)",
            Self::ScriptPathCheck => "script path check (_validate_cron_script_path)",
            Self::LifecycleGuard => "lifecycle guard (check_gateway_lifecycle)",
            Self::SelectiveRemoval => "way to remove a job and spare its newest outputs",
        }
    }
}

impl Abilities {
    /// The file door has no Hermes to ask, so it goes by the release that the home's files show.
    pub fn of_files(flavor: Flavor, release: &Release) -> Self {
        let is_hermes = flavor == Flavor::Hermes;
        Self {
            name: if is_hermes {
                "files"
            } else {
                "an orchestrator folder"
            }
            .into(),
            fields: Field::ALL.iter().map(|(_, key)| (*key).into()).collect(),
            missing_safeguards: Vec::new(),
            scans_prompts: false,
            notepad: is_hermes,
            emergency_stop: is_hermes,
            delivery_queue: false,
            stops_runs: false,
            settings: is_hermes,
            toolbox: None,
            keeps_comments: true,
            cron_model: true,
            own_context: true,
            empty_toolsets: release.empty_toolsets || !is_hermes,
            resume_keeps_missed_run: release.resume_keeps_missed_run,
            completed_is_final: release.completed_is_final,
        }
    }

    pub fn no_notepad(&self) -> Option<String> {
        (!self.notepad)
            .then(|| format!("{} has no notepad (Hermes has one from 0.20.1)", self.name))
    }

    pub fn require(&self, needed: &[Safeguard]) -> Result<()> {
        let mut missing = self.missing_safeguards.iter();
        match missing.find(|safeguard| needed.contains(safeguard)) {
            Some(safeguard) => Err(Refusal::Unsafe(format!(
                "{} has no {}, which this write relies on; upgrade Hermes or Steward, or stop the \
                 gateway and use --door files",
                self.name,
                safeguard.name()
            ))),
            None => Ok(()),
        }
    }

    pub fn allow_settings(&self) -> Result<()> {
        if self.settings {
            return Ok(());
        }
        Err(Refusal::Unsupported(format!(
            "inference and settings cannot be applied to {}; edit its config.yaml",
            self.name
        )))
    }

    /// Whether the door can send these fields of a job, and check them as Hermes would.
    pub fn allow_fields(&self, patch: &Patch) -> Result<()> {
        let sets = |field: &Field| patch.get(field).is_some_and(|value| !value.is_null());
        let mut needed = vec![Safeguard::JobsLock];
        if sets(&Field::Prompt) {
            needed.extend([Safeguard::PromptScan, Safeguard::LifecycleGuard]);
        }
        if sets(&Field::Script) {
            needed.extend([Safeguard::ScriptPathCheck, Safeguard::LifecycleGuard]);
        }
        if sets(&Field::MonitorScript) {
            needed.push(Safeguard::ScriptPathCheck);
        }
        self.require(&needed)?;

        let mut keys = patch.keys().copied().filter(sets).map(Field::key);
        let reads_itself = patch
            .get(&Field::ContextFrom)
            .and_then(|sources| sources.as_array())
            .is_some_and(|sources| sources.contains(&"self".into()));
        let name = &self.name;
        let why = if let Some(key) = keys.find(|key| !self.fields.iter().any(|known| known == key))
        {
            format!("{name} has no job field {key}; remove it, or upgrade Hermes")
        } else if reads_itself && !self.own_context {
            format!("{name} does not know \"self\" in context_from; remove it, or upgrade Hermes")
        } else if patch.get(&Field::EnabledToolsets) == Some(&json!([])) && !self.empty_toolsets {
            format!(
                "{name} reads an empty list of toolsets as the default set, which has the \
                 terminal; name the toolsets, or upgrade Hermes"
            )
        } else {
            return Ok(());
        };
        Err(Refusal::Unsupported(why))
    }
}
