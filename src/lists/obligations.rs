//! Delivery obligations in every state, newest first.

use std::sync::Arc;

use super::parts::about;
use super::*;
use crate::model::{Obligation, Progress, Sender, SessionId, SessionRef};
use crate::query::obligations;
use crate::text::one_line;

#[derive(Serialize)]
pub struct Letter {
    #[serde(flatten)]
    pub obligation: Arc<Obligation>,
    /// The session that wrote it, where that was asked for.
    session_id: Option<SessionId>,
    /// Masked, and empty where it is no longer kept.
    pub content: String,
}

pub fn obligation_key(obligation: &Obligation) -> u64 {
    key_of((&obligation.store, &obligation.id))
}

/// Only JSON has the sessions, and they are slow to find.
pub fn items(reader: &Reader, with_sessions: bool) -> Items<Letter> {
    Items::paged(
        obligations::all(reader),
        |it| obligation_key(it),
        move |scene: &Scene<'_>, page| {
            let texts = obligations::texts(scene.reader, &page);
            let sessions = if with_sessions {
                obligations::writers(scene.reader, &page)
            } else {
                vec![None; page.len()]
            };
            let letter = |((obligation, text), session): ((_, String), Option<SessionRef>)| {
                Some(Letter {
                    obligation,
                    session_id: session.map(|session| session.id),
                    content: scene.redactor.mask(&text).into(),
                })
            };
            page.into_iter()
                .zip(texts)
                .zip(sessions)
                .map(letter)
                .collect()
        },
    )
}

impl Letter {
    /// In capitals while it is owed.
    pub fn state(&self, scene: &Scene<'_>) -> (Tone, String) {
        let state = &self.obligation.state;
        if self.is_problem(scene) {
            return (Tone::Bad, state.to_uppercase());
        }
        match self.obligation.progress() {
            Progress::Delivered if state == "failed" => (Tone::Warn, "arrived, flawed".into()),
            Progress::Delivered => (Tone::Good, state.clone()),
            Progress::Lost => (Tone::Dim, format!("{state}, sent later")),
            Progress::Waiting | Progress::Unknown => (Tone::Accent, state.clone()),
        }
    }

    pub fn sender(&self) -> &'static str {
        match self.obligation.author {
            Sender::Turn => "reply",
            Sender::Fire => "fire",
            Sender::Webhook => "webhook",
            Sender::Unstated => "unknown",
        }
    }
}

impl Listed for Letter {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("STATE", 0), |it, scene| {
            let (tone, words) = it.state(scene);
            Cell::new(tone, words).sorted_as(Some(&it.obligation.state))
        }),
        column(rigid("CREATED", 1).falling(), |it, scene| {
            Cell::time(it.obligation.created_at, &scene.clock)
        }),
        column(Heading::profile(2), |it, _| {
            Cell::dim(&it.obligation.profile)
        }),
        column(elastic("CHAT", 0, 16), |it, _| {
            Cell::plain(&it.obligation.surface).sorted_as(Some(&it.obligation.surface.chat_id))
        }),
        column(rigid("FROM", 4).only(ShownOn::Screen), |it, _| {
            Cell::dim(it.sender())
        }),
        column(rigid("ID", 0).only(ShownOn::Command), |it, _| {
            Cell::dim(&it.obligation.id)
        }),
        column(elastic("ERROR OR TEXT", 3, 16), |it, scene| {
            let text = it.obligation.last_error.as_ref().unwrap_or(&it.content);
            Cell::dim(one_line(&scene.redactor.mask(text)))
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::State, Facet::Deliver, Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::State, StoreKind::Deliveries];
    const EMPTY: &'static str =
        "No obligations. Hermes keeps them for chat replies, from 0.19 on, for a week.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings("pending attempting delivering delivered sent failed abandoned dropped unknown undelivered owed".split(' '))
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        let it = &self.obligation;
        match facet {
            Facet::State if self.is_problem(scene) => strings([&it.state, "undelivered", "owed"]),
            Facet::State => strings([&it.state]),
            Facet::Deliver => strings([&it.surface]),
            _ => about::profile_values(&it.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        let it = &self.obligation;
        about::profile_texts(&it.profile)
            .with(Part::Target, [&it.surface])
            .with(Part::Id, [&it.id, &it.surface.chat_id])
            .with(Part::Error, &it.last_error)
            .with(Part::State, [&it.state])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.obligation.created_at)
    }

    fn is_problem(&self, scene: &Scene<'_>) -> bool {
        obligations::is_owed(scene.reader, &self.obligation, scene.clock.now)
    }
}

impl Printed for Letter {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        self
    }
}
