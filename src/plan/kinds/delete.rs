//! Deletes a job, once it has been copied to Trash.

use super::*;
use crate::home::stores::outputs;
use crate::plan::live::{has_job, live_fields, live_job, live_notes, refuse_while_running};
use crate::plan::row::Loss;
use crate::plan::write::Delete;

impl Planner<'_> {
    pub(super) fn delete(&self, mut row: Row, store: &Store, id: &JobId) -> Result<Row> {
        if !has_job(store, id)? {
            return Ok(row.converged("it is already gone"));
        }
        if !row.is_undo() {
            self.warn_if_owned(&mut row, id);
        }
        let write = Write::Delete(Delete { id: id.clone() });
        Ok(row.writes(Action::Delete, write, "copy it to Trash, then delete it"))
    }

    pub(super) fn warn_if_owned(&self, row: &mut Row, id: &JobId) {
        if let Some((key, _)) = self.base.owner_of(&row.profile, id) {
            row.warn(format!(
                "the setup owns it as \"{key}\", and will report it as gone"
            ));
        }
    }

    pub(super) fn guard_removal(&self, row: &mut Row, store: &Store, id: &JobId) -> Result<()> {
        let job = live_job(store, id)?;
        refuse_while_running(store, job, self.inputs.clock.now)?;
        if id.as_folder().is_none() {
            return Err(Refusal::Unsafe(
                "its id is not a plain name, so Hermes cannot remove it; edit cron/jobs.json by \
                 hand"
                    .into(),
            ));
        }
        let files = outputs::all_files(&store.dir, id).map_err(|error| {
            Refusal::Unsafe(format!("its outputs cannot be copied to Trash: {error}"))
        })?;
        row.loss = Some(Loss {
            id: id.clone(),
            last_run: job.last_run,
            outputs: files.len(),
            bytes: files.iter().map(|(_, file)| file.len()).sum(),
            notes: live_notes(store, id)?.len(),
        });
        for other in &store.jobs().jobs {
            if other.context_from.iter().any(|source| **id == **source) {
                row.warn(format!("{} reads the output of {}", other.name, job.name));
            }
        }
        Ok(())
    }
}

impl Kind for Delete {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock, Safeguard::SelectiveRemoval])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        Ok(Observed::Job(live_fields(live_job(store, &self.id)?)))
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        planner.guard_removal(row, store, &self.id)?;
        let job = live_job(store, &self.id)?;
        let clock = planner.inputs.clock;
        if let Some(at) = job.coming_run() {
            let next = if at > clock.now {
                format!("fires {}", clock.relative(at))
            } else {
                "is due".into()
            };
            row.warn(format!("{} is still enabled and {next}", job.name));
        }
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let trashed = (checked.capture_job)(&self.id)?;
        let inverse = trashed.restore();
        Ok(Prepared::removing(trashed, inverse))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(!has_job(store, &self.id)?)
    }

    fn spare_capture(&self, intent: &Intent, landed: bool) -> Option<String> {
        if landed { None } else { intent.capture.clone() }
    }
}

impl Prepared {
    pub(super) fn removing(trashed: Trashed, inverse: Change) -> Self {
        let notes = trashed.notes.iter().cloned();
        let order = Order::Delete {
            id: trashed.job.id.clone(),
            record: trashed.record.clone(),
            notes: notes.map(|note| (note.key, note.value)).collect(),
            outputs: trashed.outputs.clone(),
        };
        Self {
            leaving: Some(trashed),
            ..Self::new(order, Some(inverse))
        }
    }
}
