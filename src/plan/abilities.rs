//! What a door can express. Planning needs this before any door is opened.

use crate::model::fields::Field;
use crate::model::fields::Patch;
use crate::plan::write::Write;
use serde::{Deserialize, Serialize};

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
    pub prompt_scan: bool,
    pub notepad: bool,
    pub own_context: bool,
    pub settings: bool,
    pub keeps_comments: bool,
    /// Whether `cron.model` has any effect.
    pub cron_model: bool,
}

impl Abilities {
    pub fn of_files(orchestrator: bool) -> Self {
        Self {
            name: if orchestrator { "an orchestrator folder" } else { "files" }.into(),
            fields: Field::ALL.iter().map(|(_, key)| (*key).into()).collect(),
            // There is no Hermes to ask; it scans each prompt again when the job fires.
            prompt_scan: true,
            notepad: !orchestrator,
            own_context: true,
            settings: !orchestrator,
            keeps_comments: true,
            cron_model: true,
        }
    }

    pub fn no_notepad(&self) -> Option<String> {
        (!self.notepad).then(|| format!("{} has no notepad (Hermes has one from 0.20.1)", self.name))
    }

    pub fn refusal(&self, write: &Write) -> Option<String> {
        match write {
            Write::Create { fields, .. } => self.field_refusal(fields.as_patch()),
            Write::Update { patch, .. } => self.field_refusal(patch),
            Write::Note { .. } => self.no_notepad(),
            Write::Config { .. } if !self.settings => {
                Some(format!("inference and settings cannot be applied to {}; edit its config.yaml", self.name))
            }
            _ => None,
        }
    }

    fn field_refusal(&self, patch: &Patch) -> Option<String> {
        let mut set = patch.iter().filter(|(_, value)| !value.is_null()).map(|(field, _)| field.key());
        let reads_itself = patch
            .get(&Field::ContextFrom)
            .and_then(|sources| sources.as_array())
            .is_some_and(|sources| sources.contains(&"self".into()));
        if let Some(key) = set.find(|key| !self.fields.iter().any(|known| known == key)) {
            Some(format!("{} has no job field {key}; remove it, or upgrade Hermes", self.name))
        } else if reads_itself && !self.own_context {
            Some(format!("{} does not know \"self\" in context_from; remove it, or upgrade Hermes", self.name))
        } else {
            (patch.contains_key(&Field::Prompt) && !self.prompt_scan)
                .then(|| format!("{} has no prompt scan, so no prompt is written through it", self.name))
        }
    }
}
