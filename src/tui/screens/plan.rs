//! The plan: declared rows beside staged ones.

use super::plan_rows::{explain, way_out};
use super::*;
use crate::lists;
use crate::lists::plan_rows::row_tone;
use crate::model::Error;
use crate::plan::{Plan, Step};

struct Rows {
    plan: Option<Result<Arc<Plan>, Error>>,
}

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let rows = context
        .shared
        .plan
        .iter()
        .flatten()
        .flat_map(|plan| plan.rows.clone())
        .collect();
    Rows {
        plan: context.shared.plan.clone(),
    }
    .showing(lists::plan_rows::items(rows))
}

impl Screen for Rows {
    type Item = Row;

    fn detail(&self, context: &Context<'_>, it: &Row, Detail { doc, links, .. }: &mut Detail<'_>) {
        let id = it.job_id.as_deref().unwrap_or_default();
        doc.rule(&format!("{} {}  {id}", it.action.plain(), it.label()));
        let failed = context
            .shared
            .outcomes
            .get(&it.id)
            .filter(|last| last.outcome != crate::plan::row::Outcome::Applied);
        if let Some(last) = &failed {
            let reason = last.reason.as_deref().unwrap_or_default();
            let text = format!("Last apply, {}: {reason}", last.outcome.word());
            doc.text(Tone::Bad, &text);
        }
        explain(doc, it, &context.clock);
        let is_blocked = it.step == Step::Blocked;
        let tone = if is_blocked { row_tone(it) } else { Tone::Dim };
        doc.text(tone, &it.detail);
        way_out(it, links);
        if !it.keep_live.is_empty() {
            links.advertise(KeyAction::Copy, "keep live value: copy lines");
            links.copyable("setup lines", Some(it.keep_live.join("\n")));
        }
        if !it.included || matches!(it.step, Step::Write(_) | Step::Base) {
            let hint = if it.included { "leave out" } else { "include" };
            links.offer(KeyAction::Mark, hint, Response::Toggle(it.id.clone()));
        }
        if let Some(change) = it.change() {
            links.unstage(vec![change.id()]);
        }
        if let Some(Change::Note { job, key, .. }) = it.change() {
            let editor = notepad::editor(context, job, Some(key));
            links.offer(KeyAction::Edit, "edit", editor);
        }
        let job = it.job_id.as_ref().map(|id| JobRef::new(&it.profile, id));
        if let Some(job) = job.filter(|job| context.reader.job(job).is_some()) {
            links.open("job", Place::job(&job));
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
            Some(Ok(_)) => (Tone::Dim, Row::EMPTY.into()),
        }
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        if let Some(Ok(plan)) = &self.plan
            && !plan.rows.is_empty()
        {
            banner.marked(
                (Tone::Strong, &format!("Plan {}: ", plan.short_hash())),
                (Tone::Plain, &plan.summary_in_full()),
            );
        }
    }
}
