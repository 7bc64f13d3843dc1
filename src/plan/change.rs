//! What an operator asks for. A change carries the value that the operator saw.
//!
//! These types are stored in the ledger, so a field may be added with a default but never renamed.

use crate::home::io::files;
use crate::model::fields::{Field, Fields, Patch};
use crate::model::ids::{FireKey, JobId, JobRef, ProfileName, RowId};
use crate::model::note::Note;
use crate::model::time::{Stamp, Time};
use crate::plan::base::{BaseEdit, BaseEntry};
use crate::plan::settings::Sealed;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Change {
    Pause {
        job: JobRef,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Resume {
        job: JobRef,
    },
    Trigger {
        job: JobRef,
    },
    Delete {
        job: JobRef,
    },
    Move {
        job: JobRef,
        to: ProfileName,
    },
    Add {
        profile: ProfileName,
        fields: Fields,
        paused: bool,
        /// The schedule as it was typed, if that was a duration alone, such as `30m`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bare_duration: Option<String>,
    },
    Edit {
        job: JobRef,
        seen: Patch,
        patch: Patch,
        enable: Option<bool>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bare_duration: Option<String>,
    },
    /// Sets an entry, or deletes it when `value` is `None`.
    Note {
        job: JobRef,
        key: String,
        seen: Option<String>,
        value: Option<String>,
    },
    Restore {
        job: JobRef,
        capture: String,
    },
    Purge {
        job: JobRef,
        capture: String,
    },
    EmergencyStop {
        profile: ProfileName,
        engaged: bool,
        reason: Option<String>,
    },
    /// Brings back a job that is not in Trash. `kept` has no capture and no outputs.
    Revive {
        kept: Box<Trashed>,
        source: String,
    },
    /// Sets keys of `config.yaml`, none of them a secret, if they still hold what was `seen`.
    Configure {
        profile: ProfileName,
        seen: Sealed,
        values: Sealed,
    },
    /// Sends a fire's answer again, to the job's own targets unless `to` names others.
    Resend {
        job: JobRef,
        fire: FireKey,
        to: Option<String>,
    },
    Provision {
        profile: ProfileName,
    },
    Adopt {
        profile: ProfileName,
        key: String,
        id: Option<JobId>,
    },
    Resolve {
        profile: ProfileName,
        key: String,
    },
    /// Puts the keys in `seen` back as a captured `config.yaml` had them.
    RevertConfig {
        profile: ProfileName,
        unit: String,
        capture: String,
        seen: Sealed,
    },
    /// Takes back one applied row: its write, and each base edit whose slot still holds what the row left.
    Undo {
        profile: ProfileName,
        key: String,
        inverse: Option<Box<Change>>,
        base: Vec<(BaseEdit, Option<BaseEntry>)>,
    },
}

impl Change {
    pub fn pause(job: JobRef) -> Self {
        Self::Pause { job, reason: None }
    }
    pub fn profile(&self) -> &ProfileName {
        match self {
            Self::Pause { job, .. }
            | Self::Resume { job }
            | Self::Trigger { job }
            | Self::Move { job, .. }
            | Self::Delete { job } => &job.profile,
            Self::Edit { job, .. }
            | Self::Note { job, .. }
            | Self::Restore { job, .. }
            | Self::Resend { job, .. }
            | Self::Purge { job, .. } => &job.profile,
            Self::Add { profile, .. }
            | Self::Provision { profile }
            | Self::EmergencyStop { profile, .. }
            | Self::Adopt { profile, .. }
            | Self::Resolve { profile, .. } => profile,
            Self::Configure { profile, .. }
            | Self::RevertConfig { profile, .. }
            | Self::Undo { profile, .. } => profile,
            Self::Revive { kept, .. } => &kept.job.profile,
        }
    }

    /// The time of the one run that it schedules, if it schedules one.
    pub fn one_shot(&self) -> Option<&str> {
        let fields = match self {
            Self::Add { fields, .. } => fields.as_patch(),
            Self::Edit { patch, .. } => patch,
            _ => return None,
        };
        fields
            .get(&Field::Schedule)?
            .as_str()
            .filter(|schedule| Stamp::parse(schedule).is_some())
    }

    /// An edit takes in the one already staged for its job, which it is about to replace.
    pub fn on_top_of(mut self, staged: &[Self]) -> Self {
        let earlier = staged.iter().find(|other| other.id() == self.id());
        if let (
            Self::Edit { seen, patch, .. },
            Some(Self::Edit {
                seen: first_seen,
                patch: first,
                ..
            }),
        ) = (&mut self, earlier)
        {
            seen.extend(first_seen.clone());
            for (field, value) in first {
                patch.entry(*field).or_insert_with(|| value.clone());
            }
        }
        self
    }

    /// Names the change, so that staging it again replaces it.
    pub fn id(&self) -> RowId {
        let (kind, what) = match self {
            Self::Pause { job, .. } | Self::Resume { job } => ("switch", job.id.to_string()),
            Self::Trigger { job } => ("trigger", job.id.to_string()),
            Self::Delete { job } => ("delete", job.id.to_string()),
            Self::Move { job, .. } => ("move", job.id.to_string()),
            Self::Edit { job, .. } => ("edit", job.id.to_string()),
            Self::Add { fields, .. } => (
                "add",
                crate::model::digest::of_json(serde_json::json!(fields)),
            ),
            Self::Note { job, key, .. } => ("note", format!("{:?}/{key}", &*job.id)),
            Self::Restore { capture, .. } | Self::Purge { capture, .. } => {
                ("trash", capture.clone())
            }
            Self::EmergencyStop { .. } => ("emergency-stop", String::new()),
            Self::Revive { kept, .. } => ("revive", kept.job.id.to_string()),
            Self::Configure { values, .. } => (
                "configure",
                crate::model::digest::of_json(serde_json::json!(values)),
            ),
            Self::Resend { fire, .. } => ("resend", fire.to_string()),
            Self::Provision { .. } => ("provision", String::new()),
            Self::Adopt { key, .. } | Self::Resolve { key, .. } => ("own", key.clone()),
            Self::RevertConfig { unit, .. } => ("config", unit.clone()),
            Self::Undo { .. } => (
                "undo",
                crate::model::digest::of_json(serde_json::json!(self)),
            ),
        };
        format!("{kind}/{}/{what}", self.profile()).into()
    }
}

/// A deleted job. Its output files lie in the capture of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trashed {
    pub capture: String,
    pub job: JobRef,
    pub name: String,
    pub deleted_at: Time,
    pub deleted_by: String,
    pub record: Value,
    pub notes: Vec<Note>,
    pub outputs: Vec<CapturedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CapturedFile {
    /// Relative to the job's output folder.
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
    pub mode: u32,
    pub modified: Time,
}

impl CapturedFile {
    /// Whether an output folder holds this file with the same content.
    pub fn is_in(&self, folder: &Path) -> bool {
        files::copy_with_digest(&folder.join(&self.path), &mut std::io::sink())
            .is_ok_and(|(digest, _)| digest == self.sha256)
    }

    /// Whether a listing of an output folder has exactly these files, going by their names and sizes.
    pub fn are_all(captured: &[Self], listed: &[(PathBuf, std::fs::Metadata)]) -> bool {
        let listed = listed
            .iter()
            .map(|(path, file)| (path.to_str(), file.len()));
        listed.eq(captured.iter().map(|file| (Some(&*file.path), file.bytes)))
    }
}

impl Trashed {
    pub fn bytes(&self) -> u64 {
        self.outputs.iter().map(|file| file.bytes).sum()
    }
}
