//! One file for each kind of write: its row, its checks, its order and how it is read back.

mod config;
mod create;
mod delete;
mod emergency_stop;
mod moves;
mod narrow;
mod new_profile;
mod note;
mod resend;
mod resend_reply;
pub mod stop;
mod trash;
mod trigger;
mod update;

// Each kind takes these with `use super::*`, since the methods of `Kind` name them.

use serde_json::{Value, json};

use super::abilities::Safeguard;
use super::row::RowOutcome;
use super::{
    Abilities, Action, Change, Diff, Intent, NewIds, Observed, Order, Planner, Refusal, Result,
    Row, Trashed, Write,
};
use crate::home::Store;
use crate::model::{Error, Fields, Job, JobId, JobRef, ProfileName, Time};

/// The methods are in the order of their use. Every kind must answer those that have no body.
pub trait Kind {
    fn target(&self) -> Target<'_>;

    fn allowed_by(&self, abilities: &Abilities) -> Result<()>;

    /// All that the decision to write rests on, and nothing that a tick changes.
    fn observe(&self, store: &Store) -> Result<Observed>;

    /// Its own warnings and refusals, which follow those of `plan/guards.rs`.
    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()>;

    /// The same write with real ids in place of stand-ins, if it can hold any.
    fn bound(&self, _ids: &NewIds) -> Option<Write> {
        None
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error>;

    /// The profile in which it is read back, if that is not its row's.
    fn destination(&self) -> Option<&ProfileName> {
        None
    }

    /// Whether a gateway has still to finish it.
    fn is_pending(&self, _store: &Store) -> bool {
        false
    }

    /// Whether the store shows the write. Recovery asks this too.
    fn has_landed(&self, store: &Store, intent: &Intent) -> Result<bool>;

    /// The outcome that the store shows, if any. `made` is the id that the door says it created.
    fn read_back(&self, store: &Store, intent: &Intent, _made: Option<&JobId>) -> ReadBack {
        let landed = self.has_landed(store, intent)?;
        Ok(landed.then_some(RowOutcome::APPLIED))
    }

    /// The capture that may leave Trash afterwards, provided that the home holds all of it.
    fn spare_capture(&self, _intent: &Intent, _landed: bool) -> Option<String> {
        None
    }
}

type ReadBack = Result<Option<RowOutcome>>;

/// Two writes with the same target cannot share a plan.
#[derive(PartialEq, Eq, Hash)]
pub enum Target<'a> {
    /// A record in `cron/jobs.json`.
    Job(&'a JobId),
    /// The same, by its stand-in.
    NewJob(&'a JobId),
    Other(Value),
}

/// A row whose store still holds what was reviewed, and the means to copy what it would lose.
pub struct Checked<'a> {
    pub row: &'a Row,
    pub store: &'a Store,
    pub trash: &'a [Trashed],
    pub capture_job: &'a dyn Fn(&JobId) -> Result<Trashed, Error>,
    pub capture_config: &'a dyn Fn() -> Result<String, Error>,
}

impl Checked<'_> {
    fn job(&self, id: &JobId) -> JobRef {
        JobRef::new(&self.row.profile, id)
    }
}

pub struct Prepared {
    pub order: Order,
    /// The change that takes the write back.
    pub inverse: Option<Change>,
    /// A job that the order removes, as it was just captured.
    pub leaving: Option<Trashed>,
    /// A job whose outputs and notes are put back before the order is sent.
    pub returning: Option<Trashed>,
    /// A job that Hermes itself will remove because of the order, as it was just captured.
    pub doomed: Option<Trashed>,
}

impl Prepared {
    /// What goes into Trash.
    pub fn captured(&self) -> Option<&Trashed> {
        self.leaving.as_ref().or(self.doomed.as_ref())
    }

    fn new(order: Order, inverse: Option<Change>) -> Self {
        Self {
            order,
            inverse,
            leaving: None,
            returning: None,
            doomed: None,
        }
    }
}

impl Write {
    pub fn kind(&self) -> &dyn Kind {
        match self {
            Self::Create(kind) => kind,
            Self::Update(kind) => kind,
            Self::Trigger(kind) => kind,
            Self::Delete(kind) => kind,
            Self::Move(kind) => kind,
            Self::Restore(kind) => kind,
            Self::Revive(kind) => kind,
            Self::Note(kind) => kind,
            Self::Config(kind) => kind,
            Self::EmergencyStop(kind) => kind,
            Self::Resend(kind) => kind,
            Self::Stop(kind) => kind,
            Self::Purge(kind) => kind,
        }
    }

    /// The job whose record it writes, if that has an id already.
    pub fn job(&self) -> Option<&JobId> {
        match self.kind().target() {
            Target::Job(id) => Some(id),
            Target::NewJob(_) | Target::Other(_) => None,
        }
    }

    pub fn as_stop(&self) -> Option<&super::write::Stop> {
        match self {
            Self::Stop(stop) => Some(stop),
            _ => None,
        }
    }

    pub fn needs_door(&self) -> bool {
        !matches!(self, Self::Purge(_))
    }
}

impl Planner<'_> {
    pub(super) fn row_for(&self, row: Row, change: &Change) -> Result<Row> {
        let store = self.store(change.profile())?;
        match change {
            Change::Pause { job, reason } => self.switch(row, store, &job.id, false, reason),
            Change::Resume { job } => self.switch(row, store, &job.id, true, &None),
            Change::Edit {
                job,
                seen,
                patch,
                enable,
                ..
            } => self.edit(row, store, &job.id, seen, patch, *enable),
            Change::Trigger { job } => Ok(self.trigger(row, &job.id)),
            Change::Add {
                fields,
                paused,
                original,
                ..
            } => self.add(row, store, fields, *paused, original.as_ref()),
            Change::Delete { job } => self.delete(row, store, &job.id),
            Change::Move { job, to } => self.move_job(row, store, &job.id, to),
            Change::Restore { capture, .. } => self.restore(row, store, capture),
            Change::Revive { kept, source } => self.revive(row, store, kept, source),
            Change::Purge { capture, .. } => self.purge(row, capture),
            Change::Note {
                job,
                key,
                seen,
                value,
            } => self.note(row, store, &job.id, key, seen, value),
            Change::Configure { seen, values, .. } => self.configure(row, store, values, seen),
            Change::RevertConfig { capture, seen, .. } => {
                self.revert_config(row, store, capture, seen)
            }
            Change::EmergencyStop {
                engaged, reason, ..
            } => Ok(self.emergency_stop(row, store, *engaged, reason)),
            Change::Resend { job, fire, to } => self.resend(row, store, job, fire, to.as_deref()),
            Change::ResendReply { holder, id, to, .. } => {
                self.resend_reply(row, store, (holder, id), to.as_deref())
            }
            Change::Stop { job, fire } => self.stop(row, store, &job.id, fire.as_ref()),
            Change::Narrow { job } => self.narrow(row, store, &job.id),
            Change::Provision { .. } => Ok(self.provision(row)),
            Change::Adopt { id, .. } => self.adopt(row, store, id.as_ref()),
            Change::Resolve { .. } => self.resolve(row, store),
            Change::Undo { inverse, base, .. } => self.undo(row, inverse.as_deref(), base),
        }
    }
}
