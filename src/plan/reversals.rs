//! Rows that take something back: from Trash, from a captured config, or from an earlier apply.

use crate::home::Store;
use crate::model::fields::Fields;
use crate::model::job::Job;
use crate::model::time::host_zone;
use crate::plan::base::{BaseEdit, BaseEntry};
use crate::plan::change::{Change, Trashed};
use crate::plan::live::{live_fields, live_notes, readable_jobs};
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Action, Diff, Loss, Row, Step};
use crate::plan::settings;
use crate::plan::settings::{ConfigValues, Sealed};
use crate::plan::write::Write;
use crate::text::plural;

pub(super) fn purge(row: Row, trashed: &Trashed) -> Row {
    let loss = Loss {
        id: trashed.job.id.clone(),
        last_run: None,
        outputs: trashed.outputs.len(),
        bytes: trashed.bytes(),
        notes: trashed.notes.len(),
    };
    Row {
        loss: Some(loss),
        ..row
    }
    .writes(
        Action::Purge,
        Write::Purge {
            capture: trashed.capture.clone(),
        },
        "erase it from Trash, for good",
    )
}

impl Planner<'_> {
    pub(super) fn trashed(&self, capture: &str) -> Result<&Trashed, Refusal> {
        self.inputs
            .trash
            .iter()
            .find(|trashed| trashed.capture == capture)
            .ok_or_else(|| Refusal::Missing("it is no longer in Trash".into()))
    }

    pub(super) fn restore(
        &self,
        row: Row,
        store: &Store,
        trashed: &Trashed,
    ) -> Result<Row, Refusal> {
        let id = &trashed.job.id;
        if readable_jobs(store)?.get(id).is_some() {
            return Err(Refusal::Invalid(format!(
                "a live job already has the id {id}; delete it first"
            )));
        }
        let live = live_notes(store, id)?;
        if trashed.notes.iter().any(|note| !note.is_among(&live))
            && let Ok(abilities) = self.inputs.abilities
            && let Some(why) = abilities.no_notepad()
        {
            return Err(Refusal::Unsupported(format!("it has notes, and {why}")));
        }
        let detail = format!(
            "bring it back paused, with {} and {}",
            plural(trashed.notes.len(), "note"),
            plural(trashed.outputs.len(), "output")
        );
        Ok(row.writes(
            Action::Restore,
            Write::Restore {
                id: id.clone(),
                capture: trashed.capture.clone(),
            },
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
    ) -> Result<Row, Refusal> {
        if readable_jobs(store)?.get(&kept.job.id).is_some() {
            return Ok(row.converged("it is there already"));
        }
        let mut kept = kept.clone();
        if self
            .inputs
            .abilities
            .as_ref()
            .is_ok_and(|abilities| !abilities.notepad)
        {
            kept.notes.clear();
        }
        let fields = live_fields(&Job::from_record(
            &kept.job.profile,
            &kept.record,
            host_zone(),
        ));
        row.diffs = Diff::of_patch(&Fields::default(), fields.as_patch());
        let detail = format!(
            "bring it back paused, with {}, from {source}",
            plural(kept.notes.len(), "note")
        );
        Ok(row.writes(
            Action::Restore,
            Write::Revive {
                kept: Box::new(kept),
            },
            detail,
        ))
    }

    pub(super) fn revert_config(
        &self,
        row: Row,
        store: &Store,
        capture: &str,
        seen: &Sealed,
    ) -> Result<Row, Refusal> {
        let captured = (self.inputs.captured_config)(capture, store)
            .map_err(|error| Refusal::Missing(error.message))?;
        put_back(row, store, ConfigValues::at(&captured, seen.keys()), seen)
    }

    pub(super) fn undo(
        &self,
        row: Row,
        inverse: Option<&Change>,
        base: &[(BaseEdit, Option<BaseEntry>)],
    ) -> Result<Row, Refusal> {
        let intact = base
            .iter()
            .filter(|(edit, left)| self.base.get(&row.profile, &edit.slot) == left.as_ref());
        let edits: Vec<_> = intact.map(|(edit, _)| edit.clone()).collect();
        let row = match inverse {
            Some(inverse) => self.row_for(row, inverse)?,
            None if edits.is_empty() => {
                row.converged("its ownership has changed since, and is left alone")
            }
            None => row,
        };
        Ok(match row.step {
            Step::Write(_) => Row { base: edits, ..row },
            Step::Converged if !edits.is_empty() => {
                row.rebases(Action::Undo, edits, "put its ownership back as it was")
            }
            _ => row,
        })
    }
}

/// Gives settings their earlier values, unless they have changed again since they were `seen`.
pub(super) fn put_back(
    mut row: Row,
    store: &Store,
    values: ConfigValues,
    seen: &Sealed,
) -> Result<Row, Refusal> {
    let live = ConfigValues::live(store, seen.keys())?;
    let wanted = values.sealed();
    let changed = live.iter().filter(|(path, value)| wanted[*path] != **value);
    row.diffs = changed
        .map(|(path, value)| Diff::new(path, settings::show(value), settings::show(&wanted[path])))
        .collect();
    Ok(if live == wanted {
        row.converged("it already has its earlier values")
    } else if live != *seen {
        for diff in &mut row.diffs {
            diff.base = Some(settings::show(&seen[&diff.field]));
        }
        row.blocked(
            Action::Conflict,
            "it changed again after that; edit config.yaml by hand",
        )
    } else if let Some(path) = crate::plan::units::exposed_credential(store, &values.0, Some(seen))
    {
        row.blocked(
            Action::Conflict,
            format!("the hand-set {path} would go to another endpoint; remove it first"),
        )
    } else {
        let unit = row.key.clone();
        row.writes(
            Action::Act,
            Write::Config { unit, values },
            "put its earlier values back",
        )
    })
}
