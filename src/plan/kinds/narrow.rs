//! Narrows a job to the toolsets that it has used. The write is an ordinary edit.

use itertools::Itertools;

use super::*;
use crate::model::{Field, Patch};
use crate::plan::live::{live_fields, live_job};
use crate::query::tools;
use crate::text::plural;

impl Planner<'_> {
    pub(super) fn narrow(&self, row: Row, store: &Store, id: &JobId) -> Result<Row> {
        let job = live_job(store, id)?;
        let tools = tools::of_job(self.inputs.reader, store, job, self.inputs.clock.now);
        let narrowed = tools.narrowed(store, job).map_err(Refusal::Invalid)?;
        let runs = plural(tools.runs, "run");
        let lost = &tools.may_use.clone().unwrap_or_default() - &narrowed.toolsets;
        if lost.is_empty() {
            return Ok(row.converged(format!(
                "it needs every toolset that it has, going by {runs}"
            )));
        }
        let list = tools.rules.list_for(&narrowed.toolsets);
        let patch = Patch::from([(Field::EnabledToolsets, json!(list))]);
        let seen = live_fields(job).under(&patch);
        let mut row = self.edit(row, store, id, &seen, &patch, None)?;
        row.detail = format!("narrow it to what it has used over {runs}");
        row.warn(format!(
            "it loses {}",
            tools.rules.in_order(&lost).iter().join(", ")
        ));
        if narrowed.keeps_terminal_for_notes {
            row.warn("it keeps the terminal, which it needs to write its notes");
        }
        if narrowed.toolsets.contains("code_execution") {
            row.warn("the tools that its code called are not recorded, and may be among those");
        }
        Ok(row)
    }
}
