//! Bindings, and the lookup of the selected chat.

use crate::health::facts::facts;
use crate::health::{facets, facts, lookup};
use crate::home::link;
use crate::home::link::bindings::BindingList;
use crate::model::binding::Binding;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::ids::{FireKey, JobRef};
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::TableRow;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, row};
use crate::tui::screens::ways::{job_key, ways_to_job};
use std::collections::HashMap;

const COLUMNS: [Column; 8] = [
    rigid("STATE", 0),
    elastic("PROFILE", 1, 8),
    elastic("CHAT", 0, 20),
    elastic("NAME", 2, 10),
    rigid("SINCE", 4),
    rigid("TRIGGER", 5),
    rigid("HANDOFF", 6),
    elastic("SESSION", 3, 15),
];

struct Bindings(BindingList);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    Box::new(Bindings(link::binding_list(context.reader)))
}

/// The chats that are current, which head the list.
pub fn first_rows(context: &Context<'_>, count: usize) -> (&'static [Column], Vec<TableRow>) {
    let mut current = link::bindings::listed_bindings(context.reader);
    current.retain(|it| context.reader.in_scope(&it.profile) && it.current && it.job_id.is_none());
    current.sort_by_key(|it| std::cmp::Reverse(it.last_activity_at.max(it.started_at)));
    (
        &COLUMNS,
        current
            .iter()
            .take(count)
            .map(|it| binding_row(context, it))
            .collect(),
    )
}

fn binding_row(context: &Context<'_>, it: &Binding) -> TableRow {
    row([
        if it.current {
            context.cell(Tone::Good, "current")
        } else {
            context.dim("ended")
        },
        context.profile(&it.profile),
        context.plain(chat_label(it)),
        context.plain(it.name.as_deref().unwrap_or_default()),
        context.plain(
            it.started_at
                .map(|at| context.clock.distance(at))
                .unwrap_or_default(),
        ),
        context.dim(it.trigger.word()),
        context.dim(it.handoff.as_ref().map_or("", |handoff| &handoff.state)),
        context.dim(it.session_id.as_deref().unwrap_or("-")),
    ])
    .with_time(4, it.started_at)
}

fn chat_label(binding: &Binding) -> String {
    let job = binding.job_id.as_ref().map(|id| format!("cron:{id}"));
    binding
        .surface()
        .map(|chat| chat.to_string())
        .or(job)
        .unwrap_or(binding.platform.clone())
}

/// Who serves the chat and why, what it is owed, and the jobs that deliver to it.
fn look_up(context: &Context<'_>, binding: &Binding, Detail { doc, links, .. }: &mut Detail<'_>) {
    let Some(chat) = lookup::chat(context.reader, binding, context.clock.now) else {
        return;
    };
    doc.facts(&facts::of_chat(&chat, &context.clock));
    links.go(
        KeyAction::Obligations,
        "obligations",
        Some(Place::Obligations.filtered(&chat.surface.chat_id)),
    );
    links.go(
        KeyAction::Job,
        "job",
        chat.jobs.iter().find_map(|job| {
            Some(Place::Jobs.at_row(job_key(&JobRef::new(&job.profile, job.id.as_ref()?))))
        }),
    );
    links.go(
        KeyAction::Binding,
        "its sessions",
        Some(Place::Bindings.filtered(&chat.surface.chat_id)),
    );
}

impl List for Bindings {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        self.0.key(at)
    }

    /// A chat is a problem while it is owed a message.
    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        let positions = link::filter_bindings(context.reader, &self.0, filter);
        if !problems_only {
            return positions;
        }
        let owed = context
            .reader
            .stores
            .iter()
            .flat_map(|store| &link::open_obligations_in(context.reader, store).all)
            .filter(|it| it.is_undelivered(context.clock.now));
        let owed: std::collections::HashSet<_> = owed.map(|it| it.surface.to_string()).collect();
        let listed: usize = context
            .reader
            .stores
            .iter()
            .map(|store| store.routing().bindings.len())
            .sum();
        let current = link::bindings_at(
            context.reader,
            &self.0,
            &positions[..positions.partition_point(|at| (*at as usize) < listed)],
        );
        current
            .into_iter()
            .filter(|(_, binding)| binding.current && owed.contains(&chat_label(binding)))
            .map(|(at, _)| at)
            .collect()
    }

    fn facets(&self) -> &'static [Facet] {
        facets::CHATS
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        let found: HashMap<_, _> = link::bindings_at(context.reader, &self.0, positions)
            .into_iter()
            .collect();
        positions
            .iter()
            .map(|at| found.get(at).map(facets::of_binding).unwrap_or_default())
            .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let found: HashMap<_, _> = link::bindings_at(context.reader, &self.0, positions)
            .into_iter()
            .collect();
        let to_row = |it| binding_row(context, it);
        positions
            .iter()
            .map(|at| found.get(at).map(to_row).unwrap_or_default())
            .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, detail: &mut Detail<'_>) {
        let Some((_, it)) = link::bindings_at(context.reader, &self.0, &[at as u32]).pop() else {
            return;
        };
        let clock = &context.clock;
        detail.doc.rule(
            &[it.name.clone(), Some(chat_label(&it))]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("  "),
        );
        detail.doc.facts(&facts([(
            "session",
            it.session_id.as_ref().map(|id| {
                format!(
                    "{id} ({}, in {})",
                    if it.current { "current" } else { "ended" },
                    it.profile
                )
            }),
        )]));
        let transcript = it.session().map(|session| Place::Transcript(session, None));
        detail
            .links
            .go(KeyAction::Open, "transcript", transcript.clone());
        detail.links.go(KeyAction::Session, "", transcript);
        look_up(context, &it, detail);
        let Detail { doc, links, .. } = detail;
        doc.facts(&facts([
            (
                "trigger",
                Some(it.job_id.as_ref().map_or(it.trigger.word().into(), |id| {
                    format!(
                        "the cron job {}",
                        context.job_label(&JobRef::new(&it.profile, id))
                    )
                })),
            ),
            ("handoff", it.handoff.as_ref().map(ToString::to_string)),
            ("started", it.started_at.map(|at| clock.both(at))),
            (
                "last active",
                if it.current {
                    it.last_activity_at.map(|at| clock.both(at))
                } else {
                    None
                },
            ),
            (
                "ended",
                it.ended_at.map(|at| {
                    format!(
                        "{}, {}",
                        clock.both(at),
                        it.end_reason.as_deref().unwrap_or("no reason given")
                    )
                }),
            ),
            ("user", it.user_id.clone()),
            ("key", it.session_key.clone()),
            ("slot", it.slot.clone()),
            (
                "worker",
                it.worker_harness.as_ref().map(|harness| {
                    format!(
                        "{harness}, at {}",
                        it.worker_locator.as_deref().unwrap_or("an unknown place")
                    )
                }),
            ),
        ]));
        if let Some(job) = it.job_id.as_ref().map(|id| JobRef::new(&it.profile, id)) {
            links.go(
                KeyAction::Fire,
                "fire",
                it.session_id
                    .as_ref()
                    .filter(|id| id.starts_with("cron_"))
                    .map(|id| Place::Fire(job.clone(), FireKey::from(&**id))),
            );
            ways_to_job(context, &job, links);
        }
        links.copyable("session id", it.session_id.as_ref());
        links.copyable("chat id", it.chat_id.as_ref());
        links.copyable("session key", it.session_key.as_ref());
        context.offer_raw(links, "binding", serde_json::json!(it));
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "No chat has had a session yet.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::STATE, "sessions.json"]
    }

    fn around(&self, context: &Context<'_>, unmatched: Option<&str>, detail: &mut Detail<'_>) {
        for chat in unmatched
            .map(|filter| lookup::chats_without_sessions(context.reader, filter))
            .unwrap_or_default()
            .iter()
            .take(3)
        {
            detail
                .doc
                .rule(&format!("{}  has had no session", chat_label(chat)));
            look_up(context, chat, detail);
        }
    }
}
