//! All sessions, and the messages that a search found.

use super::listing::{List, passing, picked, row};
use super::{Context, Detail, key_of};
use crate::health::facts::{self, facts};
use crate::home::search::Hit;
use crate::home::sessions::SessionStub;
use crate::model::session::Session;
use crate::model::text::quantity;
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::Action;
use crate::tui::page::{Column, Found, Row, elastic, rigid};
use crate::tui::place::Place;
use crate::tui::tasks::HITS_EACH;
use std::sync::Arc;

const SESSION_COLUMNS: [Column; 7] = [
    rigid("STARTED", 0),
    elastic("PROFILE", 1, 8),
    rigid("SOURCE", 2),
    elastic("ID", 0, 24),
    rigid("MSGS", 3),
    rigid("TOKENS", 5),
    elastic("TITLE", 4, 12),
];
const HIT_COLUMNS: [Column; 4] = [rigid("WHEN", 0), elastic("PROFILE", 1, 8), rigid("ROLE", 2), elastic("TEXT", 0, 30)];

struct Sessions(Vec<SessionStub>);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    Box::new(Sessions(context.reader.session_list()))
}

fn read(context: &Context<'_>, stubs: &[SessionStub]) -> Vec<Session> {
    // A row that has just gone keeps its place until the next refresh.
    context.reader.read_stubs(stubs, |sessions, row| Ok(Some(sessions.at_row(row)?.unwrap_or_default())))
}

impl List for Sessions {
    fn columns(&self) -> &'static [Column] {
        &SESSION_COLUMNS
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        (self.0[at].row as u64) << 16 | u64::from(self.0[at].store)
    }

    /// By id or title, which the database is asked for; a failed handoff is a session's only problem.
    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        let mut wanted = std::collections::HashSet::new();
        for (index, store) in context.reader.stores_holding_scope() {
            let rows = store.sessions(|sessions| {
                let conditions = [
                    ("id", "instr(lower(id), lower(?1))"),
                    ("title", "title IS NOT NULL AND instr(lower(title), lower(?1))"),
                    ("handoff_state", "handoff_state = 'failed' AND instr(id, ?1)"),
                ];
                let asked = conditions
                    .into_iter()
                    .filter(|(column, _)| sessions.table.has(column) && problems_only == (*column == "handoff_state"));
                asked
                    .map(|(_, condition)| {
                        sessions.db.rows(&format!("SELECT rowid FROM sessions WHERE {condition}"), [filter], |row| {
                            row.int(0).unwrap_or(0)
                        })
                    })
                    .collect::<rusqlite::Result<Vec<_>>>()
            });
            wanted.extend(rows.into_iter().flatten().flatten().map(|row| (index as u32, row)));
        }
        passing(&self.0, "", |stub, _| wanted.contains(&(stub.store, stub.row)))
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<Row> {
        let to_row = |it: Session| {
            row([
                context.plain(it.started_at.map(|at| context.clock.short(at)).unwrap_or_default()),
                context.profile(&it.profile),
                context.dim(it.source.unwrap_or_default()),
                context.plain(it.id),
                context.plain(it.usage.messages.to_string()),
                context.plain(quantity(it.usage.tokens)),
                context.dim(it.title.unwrap_or_default()),
            ])
        };
        read(context, &picked(&self.0, positions).copied().collect::<Vec<_>>()).into_iter().map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links }: &mut Detail<'_>) {
        for it in read(context, &self.0[at..=at]) {
            doc.rule(&it.id);
            doc.facts(&facts::of_session(&it, &context.clock));
            links.go(Action::Open, "transcript", Some(Place::Transcript(it.reference(), None)));
            links.go(Action::Session, "", Some(Place::Transcript(it.reference(), None)));
            links.copyable("id", Some(&it.id));
            context.offer_raw(links, "session", serde_json::json!(it));
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "No sessions yet.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::STATE]
    }
}

struct Hits {
    hits: Arc<Vec<Hit>>,
    empty: String,
}

pub fn hits(context: &Context<'_>) -> Box<dyn List> {
    Box::new(match &context.shared.search {
        Some(Found::Hits(hits)) => Hits { hits: hits.clone(), empty: "No message holds that text.".into() },
        Some(Found::Searching(progress)) => {
            Hits { hits: Arc::default(), empty: format!("Searching… {progress}  esc cancels.") }
        }
        None => Hits { hits: Arc::default(), empty: "The search was cancelled.".into() },
    })
}

impl List for Hits {
    fn columns(&self) -> &'static [Column] {
        &HIT_COLUMNS
    }

    fn len(&self) -> usize {
        self.hits.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of((&self.hits[at].store, self.hits[at].message_id))
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.hits, filter, |hit, query| {
            !problems_only && query.matches(&[], &[&hit.snippet, &hit.session_id, &hit.profile, &hit.role])
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<Row> {
        let when = |hit: &Hit| hit.timestamp.map(|at| context.clock.short(at)).unwrap_or_default();
        picked(&self.hits, positions)
            .map(|hit| {
                row([
                    context.plain(when(hit)),
                    context.profile(&hit.profile),
                    context.dim(&hit.role),
                    context.plain(&hit.snippet),
                ])
            })
            .collect()
    }

    fn detail(&self, _: &Context<'_>, at: usize, Detail { doc, links }: &mut Detail<'_>) {
        let hit = &self.hits[at];
        doc.rule(&format!("message {} in {}", hit.message_id, hit.profile));
        doc.text(Tone::Plain, &hit.snippet);
        doc.facts(&facts([
            ("session", Some(hit.session_id.clone())),
            ("standing", (!hit.active).then(|| "compacted or rewound".into())),
        ]));
        links.go(Action::Open, "open the hit", Some(Place::Transcript(hit.session(), Some(hit.message_id))));
        links.go(Action::Session, "", Some(Place::Transcript(hit.session(), None)));
        links.copyable("session id", Some(&hit.session_id));
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, self.empty.clone())
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        (self.hits.len() >= HITS_EACH)
            .then(|| banner.text(Tone::Dim, "These are the newest hits; `steward search --all` lists every one."));
    }
}
