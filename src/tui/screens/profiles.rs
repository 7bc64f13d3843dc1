//! Profiles, with whether each one's gateway and scheduler are alive.

use crate::health::facts;
use crate::health::facts::PROFILE_HEADERS as HEADERS;
use crate::home::{Store, link};
use crate::model::digest::key_of;
use crate::model::profile::Flavor;
use crate::plan::change::Change;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Response, TableRow};
use crate::tui::place::{LogsOf, Place};
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};

const COLUMNS: [Column; 7] = [
    elastic(HEADERS[0], 0, 10),
    rigid(HEADERS[1], 1),
    rigid(HEADERS[2], 1),
    rigid(HEADERS[3], 2),
    elastic(HEADERS[4], 3, 12),
    elastic(HEADERS[5], 4, 10),
    elastic(HEADERS[6], 5, 12),
];

/// Positions among the reader's stores.
struct Profiles(Vec<usize>);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let stores = &context.reader.stores;
    Box::new(Profiles(
        (0..stores.len())
            .filter(|at| context.reader.in_scope(&stores[*at].dir.name))
            .collect(),
    ))
}

/// The words for trouble begin with capitals.
fn is_trouble(words: &str) -> bool {
    words.starts_with(char::is_uppercase)
}

fn cells(context: &Context<'_>, store: &Store) -> [String; 7] {
    facts::profile_row(context.reader, store, &context.clock)
}

impl List for Profiles {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn key(&self, context: &Context<'_>, at: usize) -> u64 {
        key_of(&context.reader.stores[self.0[at]].dir.name)
    }

    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.0, filter, |at, query| {
            let store = &context.reader.stores[*at];
            let troubled = || {
                cells(context, store)[1..3]
                    .iter()
                    .any(|words| is_trouble(words))
                    || !store.problems().is_empty()
            };
            query.matches(&[&store.dir.name], &[]) && (!problems_only || troubled())
        })
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let toned = |(column, text): (usize, String)| match column {
            1 | 2 if is_trouble(&text) => context.cell(Tone::Bad, text),
            1 | 2 => context.cell(
                if text.starts_with("no") {
                    Tone::Dim
                } else {
                    Tone::Good
                },
                text,
            ),
            _ => context.plain(text),
        };
        picked(&self.0, positions)
            .map(|at| {
                row(cells(context, &context.reader.stores[*at])
                    .into_iter()
                    .enumerate()
                    .map(toned)
                    .collect::<Vec<_>>())
            })
            .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let store = &context.reader.stores[self.0[at]];
        let name = &store.dir.name;
        let described = facts::of_profile(context.reader, store, &context.clock);
        doc.rule(name);
        for problem in store.problems().iter() {
            doc.text(Tone::Bad, &format!("cannot read {problem}"));
        }
        doc.facts(&described);
        links.go(
            KeyAction::Open,
            "other files",
            Some(Place::Files(name.clone())),
        );
        links.go(
            KeyAction::Logs,
            "log",
            Some(Place::Logs(LogsOf::Profile(name.clone()))),
        );
        if store.dir.flavor == Flavor::Hermes {
            let engaged = store.emergency_stop().0.is_none();
            let change = Change::EmergencyStop {
                profile: name.clone(),
                engaged,
                reason: None,
            };
            links.offer(
                KeyAction::Pause,
                if engaged {
                    "emergency stop"
                } else {
                    "lift the stop"
                },
                Response::Stage(vec![change]),
            );
        }
        links.go(KeyAction::Job, "jobs", Some(Place::Jobs.filtered(&**name)));
        links.go(
            KeyAction::Binding,
            "bindings",
            Some(Place::Bindings.filtered(&**name)),
        );
        context.offer_raw(links, name, serde_json::json!(link::profile(store)));
        links.copyable("name", Some(name));
        links.copyable("folder", Some(store.dir.dir.display()));
        links.copyable(
            "persona hash",
            link::profile(store)
                .persona
                .as_ref()
                .map(|persona| &persona.sha256),
        );
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "That profile is gone.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::CONFIG, crate::home::ENV]
    }
}
