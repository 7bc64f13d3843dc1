//! The deleted jobs that can be restored.

use crate::health::facts::facts;
use crate::model::digest::key_of;
use crate::model::error::Result;
use crate::plan::change::{Change, Trashed};
use crate::text::size;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Response, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};

const COLUMNS: [Column; 6] = [
    rigid("DELETED", 0),
    elastic("PROFILE", 1, 8),
    elastic("JOB", 0, 14),
    rigid("ID", 2),
    rigid("OUTPUTS", 3),
    rigid("NOTES", 3),
];

/// The items, or nothing and why.
fn split<T>(read: Result<Vec<T>>, when_empty: &str) -> (Vec<T>, (Tone, String)) {
    read.map_or_else(
        |error| (Vec::new(), (Tone::Bad, error.sentence())),
        |items| (items, (Tone::Dim, when_empty.into())),
    )
}

struct Trash {
    jobs: Vec<Trashed>,
    empty: (Tone, String),
    damaged: Vec<String>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let trash = context.engine.trash(context.reader);
    let damaged = trash
        .as_ref()
        .map(|(_, damaged)| damaged.clone())
        .unwrap_or_default();
    let (jobs, empty) = split(trash.map(|(jobs, _)| jobs), "Trash is empty.");
    Box::new(Trash {
        jobs,
        empty,
        damaged,
    })
}

impl List for Trash {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.jobs.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of(&self.jobs[at].capture)
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.jobs, filter, |it, query| {
            !problems_only && query.matches(&[&it.name], &[&it.job.id, &it.job.profile])
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |it: &Trashed| {
            let outputs = format!("{} ({})", it.outputs.len(), size(it.bytes()));
            row([
                context.plain(context.clock.short(it.deleted_at)),
                context.profile(&it.job.profile),
                context.plain(&it.name),
                context.dim(&*it.job.id),
                context.plain(outputs),
                context.plain(it.notes.len().to_string()),
            ])
            .with_time(0, it.deleted_at)
            .with_number(4, Some(it.outputs.len() as f64))
            .with_number(5, Some(it.notes.len() as f64))
        };
        picked(&self.jobs, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let it = &self.jobs[at];
        doc.rule(&format!("{}  {}", it.name, it.job.id));
        doc.text(
            Tone::Plain,
            "Restoring brings it back paused, with its own id, notes and outputs.",
        );
        doc.facts(&facts([
            (
                "deleted",
                Some(format!(
                    "{} by {}",
                    context.clock.both(it.deleted_at),
                    it.deleted_by
                )),
            ),
            (
                "schedule",
                Some(
                    crate::model::schedule::Schedule::from_stored(&it.record["schedule"])
                        .in_words(),
                ),
            ),
            ("prompt", crate::syntax::loose::text(&it.record["prompt"])),
            (
                "notes",
                Some(
                    it.notes
                        .iter()
                        .map(|note| note.key.as_str())
                        .collect::<Vec<_>>()
                        .join(", "),
                ),
            ),
        ]));
        let job = it.job.clone();
        let capture = it.capture.clone();
        links.offer(
            KeyAction::Resolve,
            "restore",
            Response::Stage(vec![Change::Restore {
                job: job.clone(),
                capture: capture.clone(),
            }]),
        );
        links.offer(
            KeyAction::Delete,
            "erase",
            Response::Stage(vec![Change::Purge {
                job: job.clone(),
                capture,
            }]),
        );
        let all = self.jobs.iter().map(|it| Change::Purge {
            job: it.job.clone(),
            capture: it.capture.clone(),
        });
        links.offer(
            KeyAction::Edit,
            "empty Trash",
            Response::Stage(all.collect()),
        );
        links.go(KeyAction::Fire, "fires", Some(Place::Fires(Some(job))));
        let mut record = it.record.clone();
        crate::text::inline::mask_named(&mut record);
        context.offer_raw(links, &it.name, record);
        links.copyable("id", Some(&it.job.id));
    }

    fn empty(&self) -> (Tone, String) {
        self.empty.clone()
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        for why in &self.damaged {
            banner.text(Tone::Bad, &format!("! {why}"));
        }
    }
}
