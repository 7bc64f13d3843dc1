//! What an operator asks for. A change carries the value that the operator saw.
//!
//! These types are stored in the ledger, so a field may be added with a default but never renamed.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::settings::name_of_setting;
use super::{BaseEdit, BaseEntry, Sealed};
use crate::home::io::files;
use crate::model::FireId;
use crate::model::digest::of_json;
use crate::model::job::name_of;
use crate::model::{
    Field, Fields, FireKey, JobId, JobRef, Note, Patch, ProfileName, RowId, Stamp, Time,
};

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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        original: Option<Original>,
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
    /// Sends a chat's reply again with the bot of `profile`. The database of `holder` has it under `id`.
    ResendReply {
        profile: ProfileName,
        holder: ProfileName,
        id: String,
        to: Option<String>,
    },
    /// Stops this one run. There is no fire if the job was not running.
    Stop {
        job: JobRef,
        fire: Option<FireId>,
    },
    /// Leaves a job only the toolsets that it has used.
    Narrow {
        job: JobRef,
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

    pub fn edit(job: JobRef, seen: Patch, patch: Patch, enable: Option<bool>) -> Self {
        Self::Edit {
            job,
            seen,
            patch,
            enable,
            bare_duration: None,
        }
    }

    pub fn profile(&self) -> &ProfileName {
        self.heading().profile
    }

    /// Names the change, so that staging it again replaces it.
    pub fn id(&self) -> RowId {
        let heading = self.heading();
        format!("{}/{}/{}", heading.family, heading.profile, heading.subject).into()
    }

    pub(super) fn heading(&self) -> Heading<'_> {
        use Phase::{Config, Deletes, Jobs, Notes, Ownership};
        match self {
            Self::Pause { job, .. } | Self::Resume { job } => Heading::of_job("switch", job, Jobs),
            Self::Trigger { job } => Heading::of_job("trigger", job, Jobs),
            Self::Edit { job, .. } => Heading::of_job("edit", job, Jobs),
            Self::Stop { job, .. } => Heading::of_job("stop", job, Jobs),
            Self::Narrow { job } => Heading::of_job("narrow", job, Jobs),
            Self::Delete { job } => Heading::of_job("delete", job, Deletes),
            Self::Move { job, .. } => Heading::of_job("move", job, Deletes),
            Self::Resend { job, fire, .. } => Heading::of_job("resend", job, Jobs).about(fire),
            Self::ResendReply { profile, id, .. } => {
                Heading::new("resend", profile, Jobs, &format!("reply {id:.8}")).about(id)
            }
            Self::Restore { job, capture } => Heading::of_job("trash", job, Jobs).about(capture),
            Self::Purge { job, capture } => Heading::of_job("trash", job, Deletes).about(capture),
            Self::Revive { kept, .. } => Heading {
                key: RowKey::Text(kept.name.clone()),
                ..Heading::of_job("revive", &kept.job, Jobs)
            },
            Self::Note { job, key, .. } => Heading {
                key: RowKey::Note(job, key),
                ..Heading::of_job("note", job, Notes).about(format!("{:?}/{key}", &*job.id))
            },
            Self::Add {
                profile, fields, ..
            } => {
                let fields = json!(fields);
                Heading::new("add", profile, Jobs, &name_of(&fields)).about(of_json(fields))
            }
            Self::EmergencyStop {
                profile, engaged, ..
            } => {
                // A stop is engaged before any job is written, and lifted after.
                let phase = if *engaged { Config } else { Deletes };
                Heading::new("emergency-stop", profile, phase, "emergency stop")
            }
            Self::Configure {
                profile, values, ..
            } => {
                let keys = values.keys().map(|path| name_of_setting(path)).join(", ");
                Heading::new("configure", profile, Config, &keys).about(of_json(json!(values)))
            }
            Self::RevertConfig { profile, unit, .. } => {
                Heading::new("config", profile, Config, unit).about(unit)
            }
            Self::Provision { profile } => Heading::new("provision", profile, Ownership, profile),
            Self::Adopt { profile, key, .. } | Self::Resolve { profile, key } => {
                Heading::new("own", profile, Ownership, key).about(key)
            }
            Self::Undo {
                profile,
                key,
                inverse,
                ..
            } => {
                let heading = match inverse {
                    Some(inverse) => inverse.heading(),
                    // Last, so that ownership is given back only after the writes that it covered.
                    None => Heading::new("undo", profile, Deletes, key),
                };
                Heading {
                    family: "undo",
                    profile,
                    ..heading.about(of_json(json!(self)))
                }
            }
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
            Self::Edit {
                seen,
                patch,
                enable,
                ..
            },
            Some(Self::Edit {
                seen: first_seen,
                patch: first,
                enable: first_enable,
                ..
            }),
        ) = (&mut self, earlier)
        {
            seen.extend(first_seen.clone());
            *enable = enable.or(*first_enable);
            for (field, value) in first {
                patch.entry(*field).or_insert_with(|| value.clone());
            }
        }
        self
    }
}

/// The job that a new one is a copy of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Original {
    pub job: JobRef,
    /// The members of its definition that Steward does not manage.
    pub other_fields: serde_json::Map<String, Value>,
}

/// Rows are carried out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Recovery,
    Ownership,
    Moves,
    Config,
    Jobs,
    Notes,
    Deletes,
}

/// What can be said of a change without reading the home.
pub(super) struct Heading<'a> {
    /// The family, profile and subject make up the change's id.
    family: &'static str,
    pub profile: &'a ProfileName,
    subject: String,
    pub job_id: Option<&'a JobId>,
    pub phase: Phase,
    pub key: RowKey<'a>,
}

/// What the change's row is called. The planner looks a job's name up.
pub(super) enum RowKey<'a> {
    Job(&'a JobRef),
    Note(&'a JobRef, &'a str),
    Text(String),
}

impl<'a> Heading<'a> {
    fn new(family: &'static str, profile: &'a ProfileName, phase: Phase, key: &str) -> Self {
        Self {
            family,
            profile,
            subject: String::new(),
            job_id: None,
            phase,
            key: RowKey::Text(key.into()),
        }
    }

    fn of_job(family: &'static str, job: &'a JobRef, phase: Phase) -> Self {
        Self {
            job_id: Some(&job.id),
            key: RowKey::Job(job),
            ..Self::new(family, &job.profile, phase, "").about(&job.id)
        }
    }

    fn about(mut self, subject: impl ToString) -> Self {
        self.subject = subject.to_string();
        self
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
    pub fn restore(&self) -> Change {
        Change::Restore {
            job: self.job.clone(),
            capture: self.capture.clone(),
        }
    }

    pub fn purge(&self) -> Change {
        Change::Purge {
            job: self.job.clone(),
            capture: self.capture.clone(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.outputs.iter().map(|file| file.bytes).sum()
    }
}
