//! One row of a plan: what was seen, and what would be done about it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::trial::TrialRun;
use super::{BaseEdit, Change, NewIds, Observed, Phase, Refusal, Write};
use crate::model::fields::NO_TOOLSETS;
use crate::model::{
    ChangeKind, Clock, Field, Fields, JobId, PastChange, Patch, ProfileName, RowId, Sides, Time,
};
use crate::query::changes::{shown_fields, side_text};
use crate::syntax::loose;
use crate::text::secret::MASK;
use crate::text::{Redactor, plural, size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Stamp,
    Act,
    Conflict,
    Create,
    PlanOnly,
    Unowned,
    HarnessError,
    Forget,
    Deleted,
    #[serde(rename = "remove:forget")]
    RemoveForget,
    #[serde(rename = "remove:pause")]
    RemovePause,
    #[serde(rename = "remove:delete")]
    RemoveDelete,
    StillLive,
    Moved,
    Refused,
    Pause,
    Resume,
    Trigger,
    Delete,
    NoteSet,
    NoteDelete,
    Restore,
    Purge,
    Provision,
    Adopt,
    Resolve,
    Recover,
    Undo,
    EmergencyStop,
    LiftStop,
    Resend,
    Try,
    #[serde(rename = "stop")]
    StopRun,
}

impl Action {
    /// As in JSON.
    pub fn word(self) -> String {
        loose::show(&json!(self))
    }

    /// As on screen.
    pub fn plain(self) -> String {
        match self {
            Self::Stamp => "unchanged",
            Self::Act => "change",
            Self::Conflict => "CONFLICT",
            Self::PlanOnly => "would create",
            Self::Unowned => "not owned",
            Self::HarnessError => "HERMES ERROR",
            Self::Deleted => "GONE",
            Self::RemoveForget => "forget",
            Self::RemovePause => "pause, forget",
            Self::RemoveDelete | Self::Delete => "DELETE",
            Self::Purge => "ERASE",
            Self::StillLive => "still live",
            Self::Moved => "move",
            Self::Refused => "REFUSED",
            Self::NoteSet => "set note",
            Self::EmergencyStop => "STOP",
            Self::LiftStop => "lift stop",
            Self::StopRun => "STOP RUN",
            Self::NoteDelete => "delete note",
            other => return other.word(),
        }
        .into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Step {
    /// Writes the home, and then the row's base edits.
    Write(Write),
    /// Runs a draft under a throwaway home.
    Try(Box<TrialRun>),
    /// Changes only our own ledger.
    Base,
    Converged,
    Blocked,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Staged(Box<Change>),
    Declared,
    Trial,
    /// Closes an intent. `landed` says whether its write was found in the home.
    Recovery {
        intent: i64,
        landed: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub field: String,
    /// Only in a conflict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Option<String>>,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Diff {
    pub fn new(field: &str, before: Option<String>, after: Option<String>) -> Self {
        Self {
            field: field.into(),
            base: None,
            before,
            after,
        }
    }

    /// A resolve's diff runs from the base to the live value. A person is shown the reverse, which the next apply writes.
    pub fn for_reading(&self, action: Action) -> Self {
        if action == Action::Resolve {
            Self::new(&self.field, self.after.clone(), self.before.clone())
        } else {
            self.clone()
        }
    }

    pub fn shown(value: &Value) -> Option<String> {
        match value {
            Value::Null => None,
            Value::Array(items) if items.is_empty() => Some(NO_TOOLSETS.into()),
            Value::Array(_) => Some(loose::texts(value).join(", ")),
            other => Some(loose::show(other)),
        }
    }

    /// A past change's fields. What is created has no side before, and what is removed none after.
    pub fn of_change(change: &PastChange) -> Vec<Self> {
        let diff = |(field, sides): (&String, &Sides)| {
            let before =
                (change.kind != ChangeKind::Created).then(|| side_text(sides.before.as_ref()));
            Self::new(
                field,
                before,
                (change.kind != ChangeKind::Removed).then(|| side_text(sides.after.as_ref())),
            )
        };
        shown_fields(change).iter().map(diff).collect()
    }

    pub fn of_patch(live: &Fields, patch: &Patch) -> Vec<Self> {
        let diff = |(field, after): (&Field, &Value)| {
            let before = live.get(*field);
            (before != after)
                .then(|| Self::new(field.key(), Self::shown(before), Self::shown(after)))
        };
        patch.iter().filter_map(diff).collect()
    }
}

/// What a delete takes away, as shown when consent is asked.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    pub id: JobId,
    pub last_run: Option<Time>,
    pub outputs: usize,
    pub bytes: u64,
    pub notes: usize,
}

impl Loss {
    pub fn words(&self, clock: &Clock) -> String {
        let ran = self.last_run.map_or(String::new(), |at| {
            format!("last ran {}; ", clock.relative(at))
        });
        format!(
            "{ran}{} ({}) and {} go with it",
            plural(self.outputs, "output"),
            size(self.bytes),
            plural(self.notes, "note")
        )
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub origin: Origin,
    pub phase: Phase,
    pub profile: ProfileName,
    pub key: String,
    /// The live job that it concerns.
    pub job_id: Option<JobId>,
    pub action: Action,
    pub detail: String,
    pub warnings: Vec<String>,
    pub diffs: Vec<Diff>,
    pub loss: Option<Loss>,
    /// Where the live value differs from the setup's: the lines to put into the setup to keep it.
    pub keep_live: Vec<String>,
    /// The first runs of a schedule that the row sets.
    pub preview: Vec<Time>,
    pub before: Observed,
    pub step: Step,
    pub base: Vec<BaseEdit>,
    /// Rows that must take effect first.
    pub needs: Vec<RowId>,
    pub included: bool,
}

impl Row {
    pub fn new(id: RowId, origin: Origin, phase: Phase, profile: &ProfileName, key: &str) -> Self {
        Self {
            id,
            origin,
            phase,
            profile: profile.clone(),
            key: key.into(),
            job_id: None,
            action: Action::Stamp,
            detail: String::new(),
            warnings: Vec::new(),
            diffs: Vec::new(),
            keep_live: Vec::new(),
            loss: None,
            preview: Vec::new(),
            before: Observed::Nothing,
            step: Step::Converged,
            base: Vec::new(),
            needs: Vec::new(),
            included: true,
        }
    }

    fn with_step(mut self, step: Step, action: Action, detail: impl Into<String>) -> Self {
        self.step = step;
        self.action = action;
        self.detail = detail.into();
        self
    }

    pub fn writes(self, action: Action, write: Write, detail: impl Into<String>) -> Self {
        self.with_step(Step::Write(write), action, detail)
    }

    pub fn rebases(self, action: Action, base: Vec<BaseEdit>, detail: impl Into<String>) -> Self {
        Self {
            base,
            ..self.with_step(Step::Base, action, detail)
        }
    }

    pub fn converged(self, detail: impl Into<String>) -> Self {
        self.with_step(Step::Converged, Action::Stamp, detail)
    }

    /// `detail` must name the way out.
    pub fn blocked(self, action: Action, detail: impl Into<String>) -> Self {
        Self {
            base: Vec::new(),
            loss: None,
            ..self.with_step(Step::Blocked, action, detail)
        }
    }

    pub fn refused(self, why: Refusal) -> Self {
        self.blocked(Action::Refused, why.to_string())
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Puts the ids of the jobs created so far in place of their stand-ins.
    pub fn bind(&mut self, ids: &NewIds) {
        for edit in &mut self.base {
            edit.bind(ids);
        }
        if let Some(bound) = self.write().and_then(|write| write.kind().bound(ids)) {
            self.step = Step::Write(bound);
        }
    }

    /// The fields that change in a part which is masked, so that the diff alone would not show it.
    pub fn hidden_changes(&self, redactor: &Redactor) -> Vec<String> {
        let is_hidden = |diff: &&Diff| match (&diff.before, &diff.after) {
            // A setting's diff is masked already.
            (Some(before), Some(after)) => {
                before == after && before.contains(MASK) || redactor.hides_change(before, after)
            }
            _ => false,
        };
        self.diffs
            .iter()
            .filter(is_hidden)
            .map(|diff| diff.field.clone())
            .collect()
    }

    pub fn write(&self) -> Option<&Write> {
        match &self.step {
            Step::Write(write) => Some(write),
            _ => None,
        }
    }

    pub fn change(&self) -> Option<&Change> {
        match &self.origin {
            Origin::Staged(change) => Some(change),
            _ => None,
        }
    }

    /// Why a row cannot be applied, as it follows "is".
    pub fn standing(&self) -> &'static str {
        if self.action == Action::Conflict {
            "in conflict"
        } else {
            "blocked"
        }
    }

    pub fn is_undo(&self) -> bool {
        matches!(self.change(), Some(Change::Undo { .. }))
    }

    pub fn next_runs(&self, clock: &Clock) -> Option<String> {
        (!self.preview.is_empty()).then(|| clock.series(&self.preview))
    }

    pub fn label(&self) -> String {
        format!("{}/{}", self.profile, self.key)
    }

    /// What the plan's hash covers. Run counts and wording stay out, so that a tick does not change it.
    pub fn hashed(&self) -> Value {
        let slots: Vec<_> = self
            .base
            .iter()
            .map(|edit| (&edit.slot, edit.entry.is_some()))
            .collect();
        json!([
            self.id,
            self.action,
            self.job_id,
            self.before,
            self.step,
            slots,
            self.included
        ])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(strum::VariantArray)]
pub enum Outcome {
    Applied,
    /// The write is made, and Hermes has yet to act on it.
    Pending,
    /// The store holds something else.
    NotApplied,
    Refused,
    /// A row that it needs failed, or apply was stopped.
    Skipped,
    Unknown,
}

impl Outcome {
    /// Whether the home was changed.
    pub fn has_landed(self) -> bool {
        matches!(self, Self::Applied | Self::Pending)
    }

    pub fn word(self) -> String {
        loose::show(&json!(self))
    }
}

#[derive(Clone, Debug)]
pub struct RowOutcome {
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub job_id: Option<JobId>,
}

impl RowOutcome {
    pub const APPLIED: Self = Self {
        outcome: Outcome::Applied,
        reason: None,
        job_id: None,
    };

    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: Some(reason.into()),
            job_id: None,
        }
    }

    pub fn of_job(mut self, id: Option<&JobId>) -> Self {
        self.job_id = id.cloned();
        self
    }
}
