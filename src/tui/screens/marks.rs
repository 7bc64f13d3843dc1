//! Marking many rows, and changing the marked jobs all at once.

use super::context::Context;
use super::forms;
use crate::model::{Job, JobRef};
use crate::plan::Change;
use crate::tui::page::Marked;
use crate::tui::{KeyAction, Links, Response};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What each row of a list marks, as the list is shown.
pub struct Markable {
    by_row: Vec<Option<Marked>>,
    /// Kept, because every page offers it and it can hold thousands.
    all: Arc<[Marked]>,
}

impl Markable {
    pub fn new(by_row: Vec<Option<Marked>>) -> Self {
        let all = by_row.iter().flatten().cloned().collect();
        Self { by_row, all }
    }

    /// Marking what is all marked already unmarks it.
    pub fn offer(&self, selected: usize, marks: &BTreeSet<Marked>, links: &mut Links) {
        let shown = &self.by_row;
        let is_marked = |index: &usize| {
            shown[*index]
                .as_ref()
                .is_some_and(|mark| marks.contains(mark))
        };
        let marking =
            |rows: &[Option<Marked>]| Response::Mark(rows.iter().flatten().cloned().collect());
        let nearest = (0..shown.len())
            .filter(|index| *index != selected)
            .filter(is_marked)
            .min_by_key(|index| index.abs_diff(selected));
        let anchor = nearest.unwrap_or(selected);
        links.offer(
            KeyAction::MarkAll,
            if marks.is_empty() { "mark all" } else { "" },
            Response::Mark(self.all.clone()),
        );
        links.offer(
            KeyAction::Mark,
            if marks.is_empty() { "" } else { "mark" },
            marking(&shown[selected..=selected]),
        );
        links.offer(
            KeyAction::MarkRange,
            if marks.is_empty() { "" } else { "mark to here" },
            marking(&shown[anchor.min(selected)..=anchor.max(selected)]),
        );
    }
}

/// The changes to the marked jobs, which take the place of those to the selected one.
pub fn offer_changes(context: &Context<'_>, links: &mut Links) {
    let marked: Vec<(&JobRef, &Job)> = context
        .marks
        .iter()
        .filter_map(Marked::job)
        .filter_map(|own| Some((own, context.reader.job(own)?)))
        .collect();
    if marked.is_empty() {
        return;
    }
    let each = |wanted: fn(&Job) -> bool, change: fn(JobRef) -> Change| {
        let jobs = marked.iter().filter(|(_, job)| wanted(job));
        Response::Stage(jobs.map(|(own, _)| change((*own).clone())).collect())
    };
    // Only those that are on are paused, so that undoing it brings back just those.
    if marked.iter().any(|(_, job)| job.enabled) {
        links.offer(
            KeyAction::Pause,
            "pause",
            each(|job| job.enabled, Change::pause),
        );
    } else {
        links.offer(
            KeyAction::Pause,
            "resume",
            each(|_| true, |job| Change::Resume { job }),
        );
    }
    let form = match marked[..] {
        [(_, job)] => forms::edit(context, job),
        _ => forms::edit_several(context, &marked),
    };
    links.offer(KeyAction::Edit, "edit", form);
    links.offer(
        KeyAction::Trigger,
        "trigger",
        each(|_| true, |job| Change::Trigger { job }),
    );
    links.offer(
        KeyAction::Delete,
        "delete",
        each(|_| true, |job| Change::Delete { job }),
    );
    links.offer(
        KeyAction::Move,
        "move",
        Response::Move(marked.iter().map(|(own, _)| (*own).clone()).collect()),
    );
}
