//! Delivery obligations, in every state.

use crate::health::facets;
use crate::health::facts::facts;
use crate::home::link;
use crate::model::binding::SessionKey;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::fire::Link;
use crate::model::ids::{FireKey, JobRef};
use crate::model::obligation::{Obligation, Progress, Sender};
use crate::model::time::HOUR;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::TableRow;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::{obligation_key, ways_to_job};
use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::Arc;

const COLUMNS: [Column; 6] = [
    rigid("STATE", 0),
    rigid("CREATED", 1),
    elastic("PROFILE", 2, 8),
    elastic("CHAT", 0, 16),
    rigid("FROM", 4),
    elastic("ERROR OR TEXT", 3, 16),
];

struct Obligations {
    all: Vec<Arc<Obligation>>,
    /// Made at the first filter, since beside a live gateway the list is built again with every reply.
    labels: OnceCell<Vec<Box<str>>>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    Box::new(Obligations {
        all: link::obligation_list(context.reader),
        labels: OnceCell::new(),
    })
}

/// What the filter's text is looked for in, lowercased.
fn labels(context: &Context<'_>, all: &[Arc<Obligation>]) -> Vec<Box<str>> {
    let mut text = String::new();
    let label = |it: &Arc<Obligation>| {
        text.clear();
        _ = write!(
            text,
            "{} {} {} {} ",
            it.state, it.profile, it.surface, it.id
        );
        if let Some(error) = &it.last_error {
            text += &context.reader.redactor().mask(error);
        }
        text.to_lowercase().into()
    };
    all.iter().map(label).collect()
}

fn state(context: &Context<'_>, it: &Obligation) -> (Tone, String) {
    match it.progress() {
        _ if it.is_undelivered(context.clock.now) => (Tone::Bad, it.state.to_uppercase()),
        Progress::Delivered => (Tone::Good, it.state.clone()),
        _ => (Tone::Accent, it.state.clone()),
    }
}

fn author(it: &Obligation) -> &'static str {
    match it.author {
        Sender::Turn => "reply",
        Sender::Fire => "fire",
        Sender::Webhook => "webhook",
        Sender::Unstated => "unknown",
    }
}

/// The fire that this belongs to or was written during, by its job and id.
fn fire_of(context: &Context<'_>, it: &Obligation) -> Option<(JobRef, FireKey, Link)> {
    let store = context.reader.store(&it.profile)?;
    let is_chat_reply = it.author == Sender::Turn
        && it
            .session_key
            .as_deref()
            .and_then(SessionKey::parse)
            .is_some();
    let sends_there = |job: &str| {
        store.jobs().get(job).is_some_and(|job| {
            link::targets(context.reader, job)
                .chats
                .contains(&it.surface)
        })
    };
    store.executions().by_job.iter().find_map(|(job, runs)| {
        let by_then =
            runs[..runs.partition_point(|run| run.claimed <= it.created_at.plus(1))].last();
        let during = by_then
            .filter(|run| it.created_at <= run.finished.unwrap_or(run.claimed.plus(HOUR)).plus(2));
        let run = it
            .fire_id
            .as_ref()
            .map_or(during, |id| runs.iter().rfind(|run| *run.id == **id))?;
        // Many jobs run at any moment, and linking one is too slow to try them all.
        if is_chat_reply && run.details.is_none() && !sends_there(job) {
            return None;
        }
        let job = JobRef::new(&it.profile, job);
        let link = crate::tui::screens::ways::find_fire(context, &job, &run.id)?
            .obligations
            .iter()
            .find(|(_, own)| own.id == it.id)?
            .0;
        Some((job, FireKey::from(&*run.id), link))
    })
}

impl List for Obligations {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.all.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        obligation_key(&self.all[at])
    }

    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        let labels = self.labels.get_or_init(|| labels(context, &self.all));
        let mut positions = passing(labels, filter, |label, query| {
            query.matches_lowered("", label)
        });
        positions.retain(|at| {
            !problems_only || self.all[*at as usize].is_undelivered(context.clock.now)
        });
        positions
    }

    fn facets(&self) -> &'static [Facet] {
        facets::CHATS
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        picked(&self.all, positions)
            .map(|it| facets::of_obligation(context.reader, it, context.clock.now))
            .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let page: Vec<_> = picked(&self.all, positions).cloned().collect();
        let to_row = |(it, text): (&Arc<Obligation>, String)| {
            let (tone, word) = state(context, it);
            row([
                context.cell(tone, word),
                context.plain(context.clock.short(it.created_at)),
                context.profile(&it.profile),
                context.plain(it.surface.to_string()),
                context.dim(author(it)),
                context.dim(it.last_error.as_ref().unwrap_or(&text)),
            ])
            .with_time(1, it.created_at)
        };
        page.iter()
            .zip(link::obligation_texts(context.reader, &page))
            .map(to_row)
            .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let it = &self.all[at];
        let one = &self.all[at..=at];
        let clock = &context.clock;
        let text = link::obligation_texts(context.reader, one).concat();
        let session = link::obligation_sessions(context.reader, one)
            .pop()
            .flatten();
        let fire = fire_of(context, it);
        let (tone, word) = state(context, it);
        doc.rule(&format!("{} to {}", author(it), it.surface));
        doc.prose(
            &[(tone, &format!("{word} "))],
            Tone::Plain,
            it.last_error.as_deref().unwrap_or_default(),
        );
        doc.prose(
            &[],
            if text.is_empty() {
                Tone::Dim
            } else {
                Tone::Plain
            },
            if text.is_empty() {
                "Its text is no longer kept."
            } else {
                &text
            },
        );
        let relation = |link: &Link| match link {
            Link::Exact => "its own delivery",
            Link::Inferred => "its delivery, inferred from chat and time",
            Link::Nearby => "only nearby, not its delivery",
        };
        doc.facts(&facts([
            ("id", Some(it.id.clone())),
            ("created", Some(clock.both(it.created_at))),
            (
                "updated",
                it.updated_at
                    .filter(|at| at.since(it.created_at) != 0)
                    .map(|at| clock.both(at)),
            ),
            (
                "retries",
                (it.attempts > 0).then(|| it.attempts.to_string()),
            ),
            (
                "session",
                session.as_ref().map(|session| {
                    format!(
                        "{} in {} (inferred from chat and time)",
                        session.id, it.profile
                    )
                }),
            ),
            (
                "fire",
                fire.as_ref().map(|(job, id, link)| {
                    format!("{id} of {}: {}", context.job_label(job), relation(link))
                }),
            ),
        ]));
        let transcript = session.map(|session| Place::Transcript(session, None));
        let story = fire.clone().map(|(job, id, _)| Place::Fire(job, id));
        let own_story = if it.author == Sender::Fire {
            story.clone()
        } else {
            None
        };
        links.go(
            KeyAction::Open,
            "open",
            own_story.or(transcript.clone()).or(story.clone()),
        );
        links.go(KeyAction::Session, "session", transcript);
        links.go(
            KeyAction::Binding,
            "binding",
            Some(Place::Bindings.filtered(&it.surface.chat_id)),
        );
        links.go(KeyAction::Fire, "fire", story);
        if let Some((job, ..)) = &fire {
            ways_to_job(context, job, links);
        }
        links.copyable("id", Some(&it.id));
        links.copyable("text", Some(&text).filter(|text| !text.is_empty()));
        links.copyable("chat id", Some(&it.surface.chat_id));
        context.offer_raw(links, "obligation", serde_json::json!(it));
    }

    fn empty(&self) -> (Tone, String) {
        (
            Tone::Dim,
            "No obligations. Hermes keeps them for chat replies, from 0.19 on, for a week.".into(),
        )
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::STATE, crate::home::DELIVERIES]
    }
}
