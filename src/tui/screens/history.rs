//! One history: Steward's applies, and the changes that others made.

use super::*;
use crate::ledger::journal::Applied;
use crate::lists;
use crate::lists::history::Occurrence;
use crate::model::{Author, ChangeKind, PastChange, Subject};
use crate::plan::{Diff, Outcome};
use crate::query::changes;
use crate::text::plural;
use crate::tui::Remedy;

struct History {
    /// How many changes others have made since the operator last looked, and whether it has any rows.
    new: usize,
    has_rows: bool,
    job: Option<JobRef>,
    /// Why the journal cannot be read.
    fault: Option<String>,
    in_trash: usize,
}

pub fn list(context: &Context<'_>, job: Option<&JobRef>) -> Box<dyn OpenScreen> {
    let reader = context.reader;
    let now = context.clock.now;
    let (applies, fault) = match context.engine.history(reader) {
        Ok(applies) => (applies, None),
        Err(error) => (Vec::new(), Some(error.sentence())),
    };
    let mut events: Vec<Occurrence> = match job {
        Some(job) => changes::with_notes(reader, job, now)
            .into_iter()
            .map(Occurrence::Change)
            .collect(),
        None => {
            let mut changes = changes::all(reader, now);
            changes.retain(|change| !matches!(change.author, Author::Steward(..)));
            let by_others = changes.into_iter().map(Occurrence::Change);
            let applies = applies.into_iter().map(Occurrence::Apply);
            applies.chain(by_others).collect()
        }
    };
    events.sort_by_key(|event| std::cmp::Reverse(event.at()));
    let in_trash = context
        .engine
        .ledger
        .trashed_jobs()
        .map_or(0, |jobs| jobs.len());
    let new = events.iter().filter(|event| is_new(context, event)).count();
    History {
        new,
        has_rows: !events.is_empty(),
        job: job.cloned(),
        fault,
        in_trash,
    }
    .showing(lists::history::items(events))
}

/// Someone else made it since the operator last opened History.
fn is_new(context: &Context<'_>, event: &Occurrence) -> bool {
    match (event, context.last_looked) {
        (Occurrence::Change(change), Some(looked)) => {
            change.at > looked && !matches!(change.author, Author::Steward(..))
        }
        _ => false,
    }
}

fn describe_change(
    context: &Context<'_>,
    change: &PastChange,
    Detail { doc, links, .. }: &mut Detail<'_>,
) {
    doc.rule(&format!(
        "{}: {}, {}",
        change.label(),
        change.sentence(),
        change.when(&context.clock)
    ));
    if let Some(effect) = changes::effect(context.reader, change) {
        doc.text(Tone::Warn, &effect);
    }
    if !matches!(change.kind, ChangeKind::Paused | ChangeKind::Resumed) {
        for diff in Diff::of_change(change) {
            doc.diff(&diff, ["", "", ""]);
        }
    }
    doc.labelled([
        ("evidence", Some(change.evidence.clone())),
        ("id", Some(change.id.clone())),
    ]);
    if let Author::Agent(session, message) = &change.author {
        let conversation = Place::Transcript(session.clone(), Some(*message));
        links.go(KeyAction::Session, "conversation", conversation.clone());
        links.open("", conversation);
    }
    links.offer(
        KeyAction::Unstage,
        "revert",
        Response::Remedy(Remedy::Revert(Box::new(change.clone()))),
    );
    if let Subject::Notes(job) = &change.subject {
        let remedy = Remedy::RestoreNotes(job.clone(), Box::new(change.clone()));
        links.offer(
            KeyAction::Resolve,
            "whole notepad as before",
            Response::Remedy(remedy),
        );
    }
    links.copyable("change id", Some(&change.id));
    if let Some(job) = change.subject.job() {
        ways_to_job(context, job, links);
    }
}

fn describe_apply(
    context: &Context<'_>,
    apply: &Applied,
    Detail { doc, links, .. }: &mut Detail<'_>,
) {
    doc.rule(&format!(
        "{}, via {}",
        context.clock.full(apply.at),
        apply.door
    ));
    for row in &apply.rows {
        let tone = if row.outcome == Outcome::Applied {
            Tone::Good
        } else {
            Tone::Bad
        };
        let action = row.action.plain().to_lowercase();
        let what = format!("{action} {}/{}", row.profile, row.key);
        let outcome = format!("{} ", row.outcome.word());
        let why = format!(": {}", row.reason.as_ref().unwrap_or(&row.detail));
        let body = [(Tone::Strong, &*what), (Tone::Plain, &why)];
        doc.hanging(&[(tone, &outcome)], &body);
        for diff in &row.diffs {
            doc.diff(&diff.for_reading(row.action), ["base", "wanted", "live"]);
        }
    }
    doc.labelled([
        ("by", Some(apply.by.clone())),
        ("plan", Some(apply.hash.clone())),
    ]);
    let undo = apply.undo();
    // One deleted job can be brought back from here without a visit to Trash.
    let restores: Vec<Change> = undo
        .iter()
        .filter_map(|change| match change {
            Change::Undo {
                inverse: Some(inverse),
                ..
            } if matches!(**inverse, Change::Restore { .. }) => Some((**inverse).clone()),
            _ => None,
        })
        .collect();
    let response = if undo.is_empty() {
        Response::Explain("Nothing in this apply can be taken back.".into())
    } else {
        Response::Stage(undo)
    };
    links.offer(KeyAction::Unstage, "undo", response);
    links.copyable("plan hash", Some(&apply.hash));
    match restores.len() {
        0 => {}
        1 => links.offer(KeyAction::Resolve, "restore", Response::Stage(restores)),
        _ => links.go(KeyAction::Resolve, "restore one", Place::Trash),
    }
}

impl Screen for History {
    type Item = Occurrence;

    fn own_cell(&self, context: &Context<'_>, it: &Occurrence, role: Role) -> Option<Line> {
        (role == Role::Remark && is_new(context, it)).then(|| context.cell(Tone::Warn, "new"))
    }

    fn detail(&self, context: &Context<'_>, it: &Occurrence, detail: &mut Detail<'_>) {
        match it {
            Occurrence::Apply(apply) => describe_apply(context, apply, detail),
            Occurrence::Change(change) => describe_change(context, change, detail),
        }
    }

    fn empty(&self) -> (Tone, String) {
        match &self.fault {
            Some(fault) => (Tone::Bad, fault.clone()),
            None => (Tone::Dim, Occurrence::EMPTY.into()),
        }
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        if let Some(fault) = &self.fault
            && self.has_rows
        {
            banner.text(Tone::Bad, &format!("! {fault}"));
        }
        if let Some(looked) = context.last_looked
            && self.new > 0
        {
            let changes = plural(self.new, "change");
            let ago = context.clock.relative(looked);
            let text = format!("{changes} since you last looked, {ago}.");
            banner.text(Tone::Warn, &text);
        }
        if self.job.is_none() && self.in_trash > 0 {
            banner.marked(
                (Tone::Strong, "Trash: "),
                (Tone::Plain, &plural(self.in_trash, "job")),
            );
        }
    }

    fn around(&self, _: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        detail.links.go(KeyAction::Trash, "Trash", Place::Trash);
        detail.links.open("", Place::Trash);
    }
}
