//! The plan: declared rows beside staged ones.

use crate::model::digest::key_of;
use crate::model::error::Error;
use crate::model::ids::JobRef;
use crate::plan::Plan;
use crate::plan::change::Change;
use crate::plan::row::{Origin, Row, Step};
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Response, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::notepad;
use crate::tui::screens::plan_rows::{explain, row_tone, way_out};
use crate::tui::screens::ways::{job_key, ways_to_job};
use std::sync::Arc;

const COLUMNS: [Column; 6] = [
    rigid("IN", 0),
    rigid("ACTION", 0),
    elastic("PROFILE", 2, 8),
    elastic("WHAT", 0, 16),
    rigid("FROM", 3),
    elastic("DETAIL", 1, 18),
];

struct Rows {
    plan: Option<Result<Arc<Plan>, Error>>,
    /// In the order of apply, with the unchanged ones last.
    rows: Vec<Row>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let mut rows: Vec<_> = context
        .shared
        .plan
        .iter()
        .flatten()
        .flat_map(|plan| plan.rows.clone())
        .collect();
    rows.sort_by_key(|row| row.step == Step::Converged);
    Box::new(Rows {
        plan: context.shared.plan.clone(),
        rows,
    })
}

impl List for Rows {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.rows.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of(&self.rows[at].id)
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.rows, filter, |row, query| {
            (!problems_only || row.step == Step::Blocked)
                && query.matches(
                    &[&row.key],
                    &[
                        &row.profile,
                        &row.action.plain(),
                        row.job_id.as_deref().unwrap_or_default(),
                    ],
                )
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |it: &Row| {
            let included = match (&it.step, it.included) {
                (_, false) => "[ ]",
                (Step::Blocked, _) => " ! ",
                (Step::Converged, _) => " = ",
                _ => "[x]",
            };
            let from = match it.origin {
                Origin::Staged(_) => "staged",
                Origin::Declared => "setup",
                Origin::Recovery { .. } => "crash",
            };
            row([
                context.cell(row_tone(it), included),
                context.cell(row_tone(it), it.action.plain()),
                context.profile(&it.profile),
                context.plain(&it.key),
                context.dim(from),
                context.dim(&it.detail),
            ])
        };
        picked(&self.rows, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let it = &self.rows[at];
        doc.rule(&format!(
            "{} {}  {}",
            it.action.plain(),
            it.label(),
            it.job_id.as_deref().unwrap_or_default()
        ));
        let failed = context
            .shared
            .outcomes
            .get(&it.id)
            .filter(|last| last.outcome != crate::plan::row::Outcome::Applied);
        if let Some(last) = &failed {
            doc.text(
                Tone::Bad,
                &format!(
                    "Last apply, {}: {}",
                    last.outcome.word(),
                    last.reason.as_deref().unwrap_or_default()
                ),
            );
        }
        explain(doc, it, &context.clock);
        doc.text(
            if it.step == Step::Blocked {
                row_tone(it)
            } else {
                Tone::Dim
            },
            &it.detail,
        );
        way_out(it, links);
        if !it.keep_live.is_empty() {
            links.offer(
                KeyAction::Copy,
                "keep live value: copy lines",
                Response::Go(Place::Plan.into()),
            );
            links.copyable("setup lines", Some(it.keep_live.join("\n")));
        }
        if !it.included || matches!(it.step, Step::Write(_) | Step::Base) {
            links.offer(
                KeyAction::Mark,
                if it.included { "leave out" } else { "include" },
                Response::Toggle(it.id.clone()),
            );
        }
        if let Some(change) = it.change() {
            links.offer(
                KeyAction::Unstage,
                "unstage",
                Response::Unstage(vec![change.id()]),
            );
        }
        if let Some(Change::Note { job, key, .. }) = it.change() {
            links.offer(
                KeyAction::Edit,
                "edit",
                notepad::editor(context, job, Some(key)),
            );
        }
        if let Some(job) = it
            .job_id
            .as_ref()
            .map(|id| JobRef::new(&it.profile, id))
            .filter(|job| context.reader.job(job).is_some())
        {
            links.go(
                KeyAction::Open,
                "job",
                Some(Place::Jobs.at_row(job_key(&job))),
            );
            ways_to_job(context, &job, links);
        }
        links.copyable(
            "plan hash",
            self.plan.iter().flatten().next().map(|plan| &plan.hash),
        );
        for diff in &it.diffs {
            links.copyable("live value", diff.before.as_ref());
        }
    }

    fn empty(&self) -> (Tone, String) {
        match &self.plan {
            None => (Tone::Dim, "Planning…".into()),
            Some(Err(error)) => (Tone::Bad, error.sentence()),
            Some(Ok(_)) => (
                Tone::Dim,
                "Nothing is staged. Stage a change on a job or a note, or start with --setup FILE."
                    .into(),
            ),
        }
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        for plan in self
            .plan
            .iter()
            .flatten()
            .filter(|plan| !plan.rows.is_empty())
        {
            banner.hanging(
                &[(Tone::Strong, &format!("Plan {}: ", plan.short_hash()))],
                &[(Tone::Plain, &plan.summary_in_full())],
            );
        }
    }
}
