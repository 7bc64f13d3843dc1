//! Rows for the changes that an operator asked for. Each kind of write fills in its own.

use super::change::RowKey;
use super::{Action, BaseEdit, BaseEntry, Change, Origin, Planner, Result, Row, Step};
use crate::model::JobRef;

impl Planner<'_> {
    pub(super) fn stage(&mut self, change: &Change, already_made: bool) {
        let row = self.blank_row(change);
        let mut row = if already_made {
            row.converged("an interrupted apply already did this")
        } else {
            self.row_for(row.clone(), change)
                .unwrap_or_else(|why| row.refused(why))
        };
        if let Change::Add {
            bare_duration: Some(typed),
            ..
        }
        | Change::Edit {
            bare_duration: Some(typed),
            ..
        } = change
        {
            row.warn(format!(
                "\"{typed}\" runs once here, but Hermes's own commands now read it as an \
                 interval; write \"every {typed}\" to repeat, or \"in {typed}\""
            ));
        }
        if matches!(change, Change::Adopt { .. } | Change::Resolve { .. }) && row.step == Step::Base
        {
            // What follows from a new base is reviewed in the next plan.
            self.withhold(&row.profile, &row.base);
        }
        self.push(row);
    }

    /// The row with its key, job and place in the order, which hold even if it is refused.
    fn blank_row(&self, change: &Change) -> Row {
        let heading = change.heading();
        let key = match heading.key {
            RowKey::Job(job) => self.name_of(job),
            RowKey::Note(job, key) => format!("{}/{key}", self.name_of(job)),
            RowKey::Text(text) => text,
        };
        let origin = Origin::Staged(Box::new(change.clone()));
        let mut row = Row::new(change.id(), origin, heading.phase, heading.profile, &key);
        row.job_id = heading.job_id.cloned();
        row
    }

    fn name_of(&self, job: &JobRef) -> String {
        if let Some(live) = self.inputs.reader.job(job) {
            return live.name.clone();
        }
        let trashed = self.inputs.trash.iter().find(|trashed| trashed.job == *job);
        trashed.map_or(job.id.to_string(), |trashed| trashed.name.clone())
    }

    pub(super) fn undo(
        &self,
        row: Row,
        inverse: Option<&Change>,
        base: &[(BaseEdit, Option<BaseEntry>)],
    ) -> Result<Row> {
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
