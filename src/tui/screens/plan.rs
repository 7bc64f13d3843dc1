//! The plan: declared rows beside staged ones.

use crate::model::error::Error;
use crate::model::ids::JobRef;
use crate::model::time::Clock;
use crate::plan::Plan;
use crate::plan::change::Change;
use crate::plan::row::Action as RowAction;
use crate::plan::row::Origin;
use crate::plan::row::Row as PlanRow;
use crate::plan::row::Step;
use crate::plan::write::Observed;
use crate::text::table::Column;
use crate::text::table::elastic;
use crate::text::table::rigid;
use crate::tui::doc::Doc;
use crate::tui::doc::Tone;
use crate::tui::keymap::Action;
use crate::tui::page::Does;
use crate::tui::page::Links;
use crate::tui::page::Row;
use crate::tui::place::Place;
use crate::tui::screens::Context;
use crate::tui::screens::Detail;
use crate::tui::screens::jobs;
use crate::tui::screens::key_of;
use crate::tui::screens::listing::List;
use crate::tui::screens::listing::passing;
use crate::tui::screens::listing::picked;
use crate::tui::screens::listing::row;
use crate::tui::screens::notepad;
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
    rows: Vec<PlanRow>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let mut rows: Vec<_> = context.shared.plan.iter().flatten().flat_map(|plan| plan.rows.clone()).collect();
    rows.sort_by_key(|row| row.step == Step::Converged);
    Box::new(Rows { plan: context.shared.plan.clone(), rows })
}

pub fn tone(row: &PlanRow) -> Tone {
    match (&row.step, row.action) {
        _ if !row.included => Tone::Dim,
        (Step::Converged, _) => Tone::Dim,
        (Step::Blocked, RowAction::Refused) => Tone::Bad,
        (Step::Blocked, _) => Tone::Warn,
        _ if row.loss.is_some() => Tone::Bad,
        _ => Tone::Accent,
    }
}

/// A row's diffs, next runs, losses and warnings.
pub fn explain(doc: &mut Doc<'_>, row: &PlanRow, clock: &Clock) {
    let names =
        if row.origin == Origin::Declared { ["base", "declared", "live"] } else { ["you saw", "yours", "live"] };
    row.diffs.iter().for_each(|diff| doc.diff(diff, names));
    row.next_runs(clock).iter().for_each(|runs| doc.hanging(&[(Tone::Dim, "next runs: ")], &[(Tone::Plain, runs)]));
    row.loss.iter().for_each(|loss| doc.text(Tone::Plain, &loss.words(clock)));
    row.warnings.iter().for_each(|warning| doc.hanging(&[(Tone::Warn, "! ")], &[(Tone::Plain, warning)]));
}

/// Offers the change that unblocks the row, where there is one.
pub fn way_out(row: &PlanRow, links: &mut Links) {
    let (profile, key) = (row.profile.clone(), row.key.clone());
    let (hint, change) = match (row.action, row.change()) {
        (RowAction::Unowned, _) => ("adopt", Change::Adopt { profile, key, id: row.job_id.clone() }),
        (RowAction::PlanOnly, _) => ("provision", Change::Provision { profile }),
        (RowAction::Conflict | RowAction::Deleted | RowAction::StillLive, None) => {
            ("resolve", Change::Resolve { profile, key })
        }
        (RowAction::Conflict, Some(Change::Note { job, key, value, .. })) => (
            "write over it",
            Change::Note { job: job.clone(), key: key.clone(), seen: row.before.note(), value: value.clone() },
        ),
        (RowAction::Conflict, Some(Change::Edit { job, patch, enable, .. })) => {
            let Observed::Job(live) = &row.before else { return };
            (
                "write over it",
                Change::Edit {
                    job: job.clone(),
                    seen: live.under(patch),
                    patch: patch.clone(),
                    enable: *enable,
                    bare_duration: None,
                },
            )
        }
        _ => return,
    };
    links.offer(Action::Resolve, hint, Does::Stage(vec![change]));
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
                    &[&row.profile, &row.action.plain(), row.job_id.as_deref().unwrap_or_default()],
                )
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<Row> {
        let to_row = |it: &PlanRow| {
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
                context.cell(tone(it), included),
                context.cell(tone(it), it.action.plain()),
                context.profile(&it.profile),
                context.plain(&it.key),
                context.dim(from),
                context.dim(&it.detail),
            ])
        };
        picked(&self.rows, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links }: &mut Detail<'_>) {
        let it = &self.rows[at];
        doc.rule(&format!("{} {}  {}", it.action.plain(), it.label(), it.job_id.as_deref().unwrap_or_default()));
        let failed =
            context.shared.outcomes.get(&it.id).filter(|last| last.outcome != crate::plan::row::Outcome::Applied);
        failed.iter().for_each(|last| {
            doc.text(
                Tone::Bad,
                &format!("Last apply, {}: {}", last.outcome.word(), last.reason.as_deref().unwrap_or_default()),
            )
        });
        explain(doc, it, &context.clock);
        doc.text(if it.step == Step::Blocked { tone(it) } else { Tone::Dim }, &it.detail);
        way_out(it, links);
        if !it.included || matches!(it.step, Step::Write(_) | Step::Base) {
            links.offer(Action::Mark, if it.included { "leave out" } else { "include" }, Does::Toggle(it.id.clone()));
        }
        it.change()
            .into_iter()
            .for_each(|change| links.offer(Action::Unstage, "unstage", Does::Unstage(vec![change.id()])));
        if let Some(Change::Note { job, key, .. }) = it.change() {
            links.offer(Action::Edit, "edit", notepad::editor(context, job, Some(key)));
        }
        if let Some(job) =
            it.job_id.as_ref().map(|id| JobRef::new(&it.profile, id)).filter(|job| context.reader.job(job).is_some())
        {
            links.go(Action::Open, "job", Some(Place::Jobs.at_row(jobs::key(&job))));
            jobs::related(context, &job, links);
        }
        links.copyable("plan hash", self.plan.iter().flatten().next().map(|plan| &plan.hash));
        it.diffs.iter().for_each(|diff| links.copyable("live value", diff.before.as_ref()));
    }

    fn empty(&self) -> (Tone, String) {
        match &self.plan {
            None => (Tone::Dim, "Planning…".into()),
            Some(Err(error)) => (Tone::Bad, error.sentence()),
            Some(Ok(_)) => {
                (Tone::Dim, "Nothing is staged. Stage a change on a job or a note, or start with --setup FILE.".into())
            }
        }
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        for plan in self.plan.iter().flatten().filter(|plan| !plan.rows.is_empty()) {
            banner.hanging(
                &[(Tone::Strong, &format!("Plan {}: ", plan.short_hash()))],
                &[(Tone::Plain, &plan.summary())],
            );
        }
    }
}
