//! Brings a deleted job back, from Trash or from an older record, or erases it from Trash.

use super::*;
use crate::model::host_zone;
use crate::plan::live::{has_job, live_fields, live_notes};
use crate::plan::row::Loss;
use crate::plan::write::{Purge, Restore, Revive};
use crate::text::plural;

fn find<'a>(trash: &'a [Trashed], capture: &str) -> Result<&'a Trashed> {
    let found = trash.iter().find(|trashed| trashed.capture == capture);
    found.ok_or_else(|| Refusal::Missing("it is no longer in Trash".into()))
}

fn bring_back_paused(trashed: &Trashed, store: &Store, reason: &str) -> Prepared {
    let mut record = trashed.record.clone();
    // A one-shot that was stopped was copied in mid-run. That run is spent, so it comes back ready to be re-armed.
    if record["schedule"]["kind"] == "once" && record["fire_claim"].is_object() {
        for key in ["fire_claim", "run_claim", "next_run_at"] {
            record[key] = Value::Null;
        }
        record["state"] = "completed".into();
    }
    let was_paused = record["state"] == "paused" && record["enabled"] == false;
    if record["state"] != "completed" && !was_paused {
        record["state"] = "paused".into();
        record["paused_at"] = Time::now().iso(store.zone()).into();
        record["paused_reason"] = reason.into();
    }
    record["enabled"] = false.into();
    let job = trashed.job.clone();
    Prepared {
        returning: Some(trashed.clone()),
        ..Prepared::new(Order::Append { record }, Some(Change::Delete { job }))
    }
}

impl Planner<'_> {
    pub(super) fn restore(&self, row: Row, store: &Store, capture: &str) -> Result<Row> {
        let trashed = find(self.inputs.trash, capture)?;
        let id = trashed.job.id.clone();
        if has_job(store, &id)? {
            return Err(Refusal::Invalid(format!(
                "a live job already has the id {id}; delete it first"
            )));
        }
        let live = live_notes(store, &id)?;
        if trashed.notes.iter().any(|note| !note.is_among(&live)) {
            self.require_notepad("it has notes, and ")?;
        }
        let detail = format!(
            "bring it back paused, with {} and {}",
            plural(trashed.notes.len(), "note"),
            plural(trashed.outputs.len(), "output")
        );
        let capture = capture.into();
        Ok(row.writes(
            Action::Restore,
            Write::Restore(Restore { id, capture }),
            detail,
        ))
    }

    /// Notes come back only where Hermes has a notepad, since no copy of them is lost by leaving them out.
    pub(super) fn revive(
        &self,
        mut row: Row,
        store: &Store,
        kept: &Trashed,
        source: &str,
    ) -> Result<Row> {
        if has_job(store, &kept.job.id)? {
            return Ok(row.converged("it is there already"));
        }
        let mut kept = Box::new(kept.clone());
        if self.abilities().is_ok_and(|abilities| !abilities.notepad) {
            kept.notes.clear();
        }
        let job = Job::from_record(&kept.job.profile, &kept.record, host_zone());
        row.diffs = Diff::of_patch(&Fields::default(), live_fields(&job).as_patch());
        let notes = plural(kept.notes.len(), "note");
        let detail = format!("bring it back paused, with {notes}, from {source}");
        Ok(row.writes(Action::Restore, Write::Revive(Revive { kept }), detail))
    }

    pub(super) fn purge(&self, mut row: Row, capture: &str) -> Result<Row> {
        let trashed = find(self.inputs.trash, capture)?;
        row.loss = Some(Loss {
            id: trashed.job.id.clone(),
            last_run: None,
            outputs: trashed.outputs.len(),
            bytes: trashed.bytes(),
            notes: trashed.notes.len(),
        });
        let capture = capture.into();
        let write = Write::Purge(Purge { capture });
        Ok(row.writes(Action::Purge, write, "erase it from Trash, for good"))
    }
}

impl Kind for Restore {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        has_job(store, &self.id).map(Observed::Exists)
    }

    fn guard(&self, _: &Planner, _: &mut Row, _: &Store) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let trashed = find(checked.trash, &self.capture)?;
        Ok(bring_back_paused(
            trashed,
            checked.store,
            "restored from Trash",
        ))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        has_job(store, &self.id)
    }

    fn spare_capture(&self, _: &Intent, landed: bool) -> Option<String> {
        landed.then(|| self.capture.clone())
    }
}

impl Kind for Revive {
    fn target(&self) -> Target<'_> {
        Target::Job(&self.kept.job.id)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        has_job(store, &self.kept.job.id).map(Observed::Exists)
    }

    fn guard(&self, _: &Planner, _: &mut Row, _: &Store) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let reason = "restored by Steward";
        Ok(bring_back_paused(&self.kept, checked.store, reason))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        has_job(store, &self.kept.job.id)
    }
}

/// A purge touches only the ledger, which erases the capture as it commits the row.
impl Kind for Purge {
    fn target(&self) -> Target<'_> {
        Target::Other(json!(["capture", self.capture]))
    }

    fn allowed_by(&self, _: &Abilities) -> Result<()> {
        Ok(())
    }

    fn observe(&self, _: &Store) -> Result<Observed> {
        Ok(Observed::Nothing)
    }

    fn guard(&self, _: &Planner, _: &mut Row, _: &Store) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, _: &Checked) -> Result<Prepared, Error> {
        Err(Error::failed("erasing from Trash takes no door"))
    }

    fn has_landed(&self, _: &Store, _: &Intent) -> Result<bool> {
        Ok(false)
    }
}
