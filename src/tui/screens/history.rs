//! One history: Steward's applies, and the changes that others made.

use crate::health::facts::facts;
use crate::health::{changes, facets};
use crate::ledger::journal::{Applied, Journalled};
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::history::{Author, ChangeKind, PastChange};
use crate::model::ids::JobRef;
use crate::model::time::Time;
use crate::plan::change::Change;
use crate::plan::row::{Diff, Outcome};
use crate::text::plural;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Remedy, Response, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::ways_to_job;
use std::collections::BTreeSet;

const COLUMNS: [Column; 6] = [
    rigid("", 0),
    rigid("WHEN", 0),
    rigid("BY", 0),
    elastic("PROFILE", 2, 8),
    elastic("JOB", 1, 14),
    elastic("WHAT", 0, 20),
];

enum Event {
    Apply(Applied),
    Change(PastChange),
}

impl Event {
    fn at(&self) -> Time {
        match self {
            Self::Apply(apply) => apply.at,
            Self::Change(change) => change.at,
        }
    }
}

struct History {
    /// Newest first.
    events: Vec<Event>,
    job: Option<JobRef>,
    /// Why the journal cannot be read.
    fault: Option<String>,
    in_trash: usize,
}

pub fn list(context: &Context<'_>, job: Option<&JobRef>) -> Box<dyn List> {
    let reader = context.reader;
    let now = context.clock.now;
    let (applies, fault) = match context.engine.history(reader) {
        Ok(applies) => (applies, None),
        Err(error) => (Vec::new(), Some(error.sentence())),
    };
    let mut events: Vec<Event> = match job {
        Some(job) => changes::with_notes(reader, job, now)
            .into_iter()
            .map(Event::Change)
            .collect(),
        None => {
            let by_others = changes::all(reader, now)
                .into_iter()
                .filter(|change| !matches!(change.author, Author::Steward(..)));
            applies
                .into_iter()
                .map(Event::Apply)
                .chain(by_others.map(Event::Change))
                .collect()
        }
    };
    events.sort_by_key(|event| std::cmp::Reverse(event.at()));
    let in_trash = context
        .engine
        .ledger
        .trashed_jobs()
        .map_or(0, |jobs| jobs.len());
    Box::new(History {
        events,
        job: job.cloned(),
        fault,
        in_trash,
    })
}

/// Someone else made it since the operator last opened History.
fn is_new(context: &Context<'_>, event: &Event) -> bool {
    match (event, context.last_looked) {
        (Event::Change(change), Some(looked)) => {
            change.at > looked && !matches!(change.author, Author::Steward(..))
        }
        _ => false,
    }
}

fn apply_cells(context: &Context<'_>, apply: &Applied) -> [Line; 4] {
    let only = |values: BTreeSet<&str>, kind: &str| match values.first() {
        Some(value) if values.len() == 1 => (*value).to_owned(),
        _ => plural(values.len(), kind),
    };
    let mut what = context.dim(
        apply
            .generation
            .map_or(String::new(), |number| format!("#{number} ")),
    );
    if apply.failures() > 0 {
        what.extend(context.cell(Tone::Bad, format!("{} FAILED ", apply.failures())));
    }
    what.extend(context.plain(apply.summary()));
    [
        context.cell(Tone::Good, "steward"),
        context.profile(&only(
            apply.rows.iter().map(|row| &*row.profile).collect(),
            "profile",
        )),
        context.plain(only(
            apply.rows.iter().map(|row| &*row.key).collect(),
            "row",
        )),
        what,
    ]
}

fn change_cells(context: &Context<'_>, change: &PastChange) -> [Line; 4] {
    let tone = match change.author {
        Author::Agent(..) => Tone::Accent,
        Author::Steward(..) => Tone::Good,
        Author::Unknown => Tone::Dim,
    };
    [
        context.cell(tone, change.author.word()),
        context.profile(change.subject.profile()),
        context.plain(change.label()),
        context.plain(change.summary()),
    ]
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
    if let Some(effect) = changes::effect(context.reader, change, context.clock.now) {
        doc.text(Tone::Warn, &effect);
    }
    if !matches!(change.kind, ChangeKind::Paused | ChangeKind::Resumed) {
        for diff in Diff::of_change(change) {
            doc.diff(&diff, ["", "", ""]);
        }
    }
    doc.facts(&facts([
        ("evidence", Some(change.evidence.clone())),
        ("id", Some(change.id.clone())),
    ]));
    if let Author::Agent(session, message) = &change.author {
        let conversation = Place::Transcript(session.clone(), Some(*message));
        links.go(
            KeyAction::Session,
            "conversation",
            Some(conversation.clone()),
        );
        links.go(KeyAction::Open, "", Some(conversation));
    }
    links.offer(
        KeyAction::Unstage,
        "revert",
        Response::Remedy(Remedy::Revert(Box::new(change.clone()))),
    );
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
        let what = format!(
            "{} {}/{}",
            row.action.plain().to_lowercase(),
            row.profile,
            row.key
        );
        doc.hanging(
            &[(tone, &format!("{} ", row.outcome.word()))],
            &[
                (Tone::Strong, &what),
                (
                    Tone::Plain,
                    &format!(": {}", row.reason.as_ref().unwrap_or(&row.detail)),
                ),
            ],
        );
        for diff in &row.diffs {
            doc.diff(&diff.for_reading(row.action), ["base", "wanted", "live"]);
        }
    }
    doc.facts(&facts([
        ("by", Some(apply.by.clone())),
        ("plan", Some(apply.hash.clone())),
    ]));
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
        _ => links.go(KeyAction::Resolve, "restore one", Some(Place::Trash)),
    }
}

impl List for History {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.events.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        match &self.events[at] {
            Event::Apply(apply) => key_of(apply.at),
            Event::Change(change) => key_of(&change.id),
        }
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.events, filter, |event, query| match event {
            Event::Apply(apply) => {
                let fits = |row: &Journalled| {
                    query.matches(
                        &[&row.key],
                        &[
                            "steward",
                            &apply.by,
                            &apply.hash,
                            row.job_id.as_deref().unwrap_or_default(),
                        ],
                    )
                };
                (!problems_only || apply.failures() > 0) && apply.rows.iter().any(fits)
            }
            Event::Change(change) => {
                let job = change.subject.job_id().map_or("", |id| id);
                !problems_only
                    && query.matches(
                        &[&change.label()],
                        &[
                            change.author.word(),
                            &change.summary(),
                            &change.id,
                            change.subject.profile(),
                            job,
                        ],
                    )
            }
        })
    }

    fn facets(&self) -> &'static [Facet] {
        facets::CHANGES
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        let of = |event: &Event| match event {
            Event::Apply(apply) => apply.facets(),
            Event::Change(change) => facets::of_change(context.reader, change),
        };
        picked(&self.events, positions).map(of).collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |event: &Event| {
            let [by, profile, job, what] = match event {
                Event::Apply(apply) => apply_cells(context, apply),
                Event::Change(change) => change_cells(context, change),
            };
            let new = context.cell(Tone::Warn, if is_new(context, event) { "new" } else { "" });
            row([
                new,
                context.plain(context.clock.short(event.at())),
                by,
                profile,
                job,
                what,
            ])
            .with_time(1, event.at())
        };
        picked(&self.events, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, detail: &mut Detail<'_>) {
        match &self.events[at] {
            Event::Apply(apply) => describe_apply(context, apply, detail),
            Event::Change(change) => describe_change(context, change, detail),
        }
    }

    fn empty(&self) -> (Tone, String) {
        match &self.fault {
            Some(fault) => (Tone::Bad, fault.clone()),
            None => (
                Tone::Dim,
                "No change has left a trace, and nothing has been applied.".into(),
            ),
        }
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::JOBS, crate::home::STATE, "archive.db"]
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        if let Some(fault) = self.fault.as_ref().filter(|_| !self.events.is_empty()) {
            banner.text(Tone::Bad, &format!("! {fault}"));
        }
        let new = self
            .events
            .iter()
            .filter(|event| is_new(context, event))
            .count();
        if let Some(looked) = context.last_looked.filter(|_| new > 0) {
            banner.text(
                Tone::Warn,
                &format!(
                    "{} since you last looked, {}.",
                    plural(new, "change"),
                    context.clock.relative(looked)
                ),
            );
        }
        if self.job.is_none() && self.in_trash > 0 {
            banner.hanging(
                &[(Tone::Strong, "Trash: ")],
                &[(Tone::Plain, &plural(self.in_trash, "job"))],
            );
        }
    }

    fn around(&self, _: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        detail
            .links
            .go(KeyAction::Trash, "Trash", Some(Place::Trash));
        detail.links.go(KeyAction::Open, "", Some(Place::Trash));
    }
}
