//! All sessions.

use crate::health::{facets, facts};
use crate::home::link;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::session::Session;
use crate::text::quantity;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::TableRow;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::sessions::link::sessions::SessionStub;

const SESSION_COLUMNS: [Column; 7] = [
    rigid("STARTED", 0),
    elastic("PROFILE", 1, 8),
    rigid("SOURCE", 2),
    elastic("ID", 0, 24),
    rigid("MSGS", 3),
    rigid("TOKENS", 5),
    elastic("TITLE", 4, 12),
];

struct Sessions(Vec<SessionStub>);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    Box::new(Sessions(link::session_list(context.reader)))
}

fn read(context: &Context<'_>, stubs: &[SessionStub]) -> Vec<Session> {
    // A row that has just gone keeps its place until the next refresh.
    link::read_stubs(context.reader, stubs, |sessions, row| {
        Ok(Some(sessions.at_row(row)?.unwrap_or_default()))
    })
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
                    (
                        "title",
                        "title IS NOT NULL AND instr(lower(title), lower(?1))",
                    ),
                    (
                        "handoff_state",
                        "handoff_state = 'failed' AND instr(id, ?1)",
                    ),
                ];
                let asked = conditions.into_iter().filter(|(column, _)| {
                    sessions.table.has(column) && problems_only == (*column == "handoff_state")
                });
                asked
                    .map(|(_, condition)| sessions.rows_where(condition, [filter]))
                    .collect::<rusqlite::Result<Vec<_>>>()
            });
            wanted.extend(
                rows.into_iter()
                    .flatten()
                    .flatten()
                    .map(|row| (index as u32, row)),
            );
        }
        passing(&self.0, "", |stub, _| {
            wanted.contains(&(stub.store, stub.row))
        })
    }

    fn facets(&self) -> &'static [Facet] {
        facets::SESSIONS
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        read(
            context,
            &picked(&self.0, positions).copied().collect::<Vec<_>>(),
        )
        .iter()
        .map(facets::of_session)
        .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |it: Session| {
            row([
                context.plain(
                    it.started_at
                        .map(|at| context.clock.short(at))
                        .unwrap_or_default(),
                ),
                context.profile(&it.profile),
                context.dim(it.source.unwrap_or_default()),
                context.plain(it.id),
                context.plain(it.usage.messages.to_string()),
                context.plain(quantity(it.usage.tokens)),
                context.dim(it.title.unwrap_or_default()),
            ])
            .with_time(0, it.started_at)
            .with_number(4, Some(it.usage.messages as f64))
            .with_number(5, Some(it.usage.tokens as f64))
        };
        read(
            context,
            &picked(&self.0, positions).copied().collect::<Vec<_>>(),
        )
        .into_iter()
        .map(to_row)
        .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        for it in read(context, &self.0[at..=at]) {
            doc.rule(&it.id);
            doc.facts(&facts::of_session(&it, &context.clock));
            links.go(
                KeyAction::Open,
                "transcript",
                Some(Place::Transcript(it.reference(), None)),
            );
            links.go(
                KeyAction::Session,
                "",
                Some(Place::Transcript(it.reference(), None)),
            );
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
