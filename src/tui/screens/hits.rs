//! The messages and outputs that a search found.

use crate::health::facts::facts;
use crate::model::digest::key_of;
use crate::model::ids::JobRef;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Found, Match, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::{find_fire, place_of_fire, ways_to_job};
use crate::tui::tasks::HITS_EACH;
use std::sync::Arc;

const COLUMNS: [Column; 4] = [
    rigid("WHEN", 0),
    elastic("PROFILE", 2, 8),
    elastic("IN", 1, 22),
    elastic("TEXT", 0, 30),
];

struct Hits {
    hits: Arc<Vec<Match>>,
    empty: String,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let (hits, empty) = match &context.shared.search {
        Some(Found::Hits(hits)) => (
            hits.clone(),
            "No message holds that text, and no output.".into(),
        ),
        Some(Found::Searching(progress)) => (
            Arc::default(),
            format!("Searching… {progress}  esc cancels."),
        ),
        None => (Arc::default(), "The search was cancelled.".into()),
    };
    Box::new(Hits { hits, empty })
}

/// Its profile, where it is, and the words around the match.
fn texts(found: &Match) -> (&str, String, &str) {
    match found {
        Match::Message(hit) => (&hit.profile, hit.role.clone(), &hit.snippet),
        Match::Output(hit) => (
            &hit.profile,
            format!("output {}", hit.job_name.as_deref().unwrap_or(&hit.job_id)),
            &hit.snippet,
        ),
    }
}

impl List for Hits {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.hits.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        match &self.hits[at] {
            Match::Message(hit) => key_of((&hit.store, hit.message_id)),
            Match::Output(hit) => key_of(&hit.output_file),
        }
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.hits, filter, |found, query| {
            let (profile, place, snippet) = texts(found);
            let id: &str = match found {
                Match::Message(hit) => &hit.session_id,
                Match::Output(hit) => &hit.job_id,
            };
            !problems_only && query.matches(&[], &[snippet, id, profile, &place])
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |found: &Match| {
            let (profile, place, snippet) = texts(found);
            let when = found
                .at()
                .map(|at| context.clock.short(at))
                .unwrap_or_default();
            row([
                context.plain(when),
                context.profile(profile),
                context.dim(place),
                context.plain(snippet),
            ])
            .with_time(0, found.at())
        };
        picked(&self.hits, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        match &self.hits[at] {
            Match::Message(hit) => {
                doc.rule(&format!("message {} in {}", hit.message_id, hit.profile));
                doc.text(Tone::Plain, &hit.snippet);
                doc.facts(&facts([
                    ("session", Some(hit.session_id.to_string())),
                    (
                        "standing",
                        (!hit.active).then(|| "compacted or rewound".into()),
                    ),
                ]));
                links.go(
                    KeyAction::Open,
                    "open the hit",
                    Some(Place::Transcript(hit.session(), Some(hit.message_id))),
                );
                links.go(
                    KeyAction::Session,
                    "",
                    Some(Place::Transcript(hit.session(), None)),
                );
                links.copyable("session id", Some(&hit.session_id));
            }
            Match::Output(hit) => {
                let job = JobRef::new(&hit.profile, &hit.job_id);
                doc.rule(&format!("an output of {}", context.job_label(&job)));
                doc.text(Tone::Plain, &hit.snippet);
                links.go(
                    KeyAction::Open,
                    "open the hit",
                    Some(Place::Output(hit.output_file.clone())),
                );
                let fire = hit
                    .output_file
                    .rsplit('/')
                    .next()
                    .and_then(|name| find_fire(context, &job, name));
                links.go(
                    KeyAction::Fire,
                    "its fire",
                    fire.as_ref().map(place_of_fire),
                );
                ways_to_job(context, &job, links);
                links.copyable("path", Some(&hit.output_file));
            }
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, self.empty.clone())
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        if self.hits.len() >= HITS_EACH {
            banner.text(
                Tone::Dim,
                "These are the newest hits; `steward search --all` lists every one.",
            );
        }
    }
}
