//! Delivery obligations in every state, newest first.

use std::sync::{Arc, OnceLock};

use super::parts::about;
use super::*;
use crate::home::link;
use crate::model::retry::Retry;
use crate::model::{HOUR, Obligation, Progress, Sender, SessionId, SessionRef};
use crate::query::obligations;
use crate::text::one_line;

pub struct Letter {
    pub obligation: Arc<Obligation>,
    page: Arc<Page>,
    position: usize,
}

/// Most filters need neither texts nor sessions. Once one of a page's is needed, all of them are read together.
#[derive(Default)]
struct Page {
    obligations: Vec<Arc<Obligation>>,
    texts: OnceLock<Vec<String>>,
    sessions: OnceLock<Vec<Option<SessionRef>>>,
}

pub fn obligation_key(obligation: &Obligation) -> u64 {
    key_of((&obligation.store, &obligation.id))
}

pub fn items(all: Vec<Arc<Obligation>>) -> Items<Letter> {
    Items::paged(
        all,
        |it| obligation_key(it),
        |_, obligations| {
            let page = Arc::new(Page {
                obligations,
                ..Page::default()
            });
            let letter = |position: usize| {
                Some(Letter {
                    obligation: page.obligations[position].clone(),
                    page: page.clone(),
                    position,
                })
            };
            (0..page.obligations.len()).map(letter).collect()
        },
    )
}

impl Letter {
    /// Masked, and empty where it is no longer kept.
    pub fn content(&self, reader: &Reader) -> String {
        let read = || obligations::texts(reader, &self.page.obligations);
        let text = &self.page.texts.get_or_init(read)[self.position];
        reader.redactor().mask(text).into()
    }

    /// The session that wrote it.
    pub fn session(&self, reader: &Reader) -> Option<&SessionRef> {
        let read = || obligations::writers(reader, &self.page.obligations);
        self.page.sessions.get_or_init(read)[self.position].as_ref()
    }

    /// In capitals while it is owed.
    pub fn state(&self, scene: &Scene<'_>) -> (Tone, String) {
        let state = &self.obligation.state;
        if self.resent_at(scene).is_some() {
            return (Tone::Good, "resent".into());
        }
        if self.dismissed_at(scene).is_some() {
            return (Tone::Dim, "dismissed".into());
        }
        if self.is_owed(scene) {
            return match link::resends_of_reply(scene.reader, &self.obligation).last() {
                None => (Tone::Bad, state.to_uppercase()),
                Some(_) if self.retry(scene).is_some() => (Tone::Accent, "RESENDING".into()),
                Some(last) if last.progress() == Progress::Unknown => {
                    (Tone::Warn, "RESEND IN DOUBT".into())
                }
                Some(_) => (Tone::Bad, "RESEND FAILED".into()),
            };
        }
        match self.obligation.progress() {
            Progress::Lost if self.obligation.resend_of.is_some() => (Tone::Dim, state.clone()),
            Progress::Delivered if state == "failed" => (Tone::Warn, "arrived, flawed".into()),
            Progress::Delivered => (Tone::Good, state.clone()),
            Progress::Lost => (Tone::Dim, format!("{state}, sent later")),
            Progress::Waiting | Progress::Unknown => (Tone::Accent, state.clone()),
        }
    }

    pub fn is_owed(&self, scene: &Scene<'_>) -> bool {
        obligations::is_owed(scene.reader, &self.obligation, scene.clock.now)
    }

    pub fn retry(&self, scene: &Scene<'_>) -> Option<Retry> {
        obligations::retry(scene.reader, &self.obligation, scene.clock.now)
    }

    pub fn resent_at(&self, scene: &Scene<'_>) -> Option<Time> {
        let copy = obligations::arrived_copy(scene.reader, &self.obligation)?;
        Some(copy.updated_at.unwrap_or(copy.created_at))
    }

    /// A dismissal means nothing once the message has arrived.
    pub fn dismissed_at(&self, scene: &Scene<'_>) -> Option<Time> {
        let is_missing = obligations::is_missing(scene.reader, &self.obligation, scene.clock.now);
        is_missing.then(|| obligations::dismissed_at(scene.reader, &self.obligation))?
    }

    fn states(&self, scene: &Scene<'_>) -> Vec<String> {
        let is_owed = self.is_owed(scene);
        let words = [
            (&*self.obligation.state, true),
            ("undelivered", is_owed),
            ("owed", is_owed),
            ("resent", self.resent_at(scene).is_some()),
            ("dismissed", self.dismissed_at(scene).is_some()),
            ("archived", self.obligation.archived),
        ];
        strings(
            words
                .into_iter()
                .filter_map(|(word, holds)| holds.then_some(word)),
        )
    }

    pub fn sender(&self) -> &'static str {
        match self.obligation.author {
            _ if self.obligation.resend_of.is_some() => "resend",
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
            Cell::id(it.obligation.handle())
        }),
        column(rigid("RETRY", 0), |it, scene| match it.retry(scene) {
            Some(retry) => Cell::new(Tone::Accent, retry.brief(&scene.clock)),
            None => Cell::optional(Tone::Warn, it.is_owed(scene).then_some("never")),
        }),
        column(elastic("ERROR OR TEXT", 3, 16), |it, scene| {
            Cell::dim(match &it.obligation.last_error {
                Some(error) => one_line(&scene.redactor.mask(error)),
                None => one_line(&it.content(scene.reader)),
            })
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::State, Facet::Deliver, Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::State, StoreKind::Deliveries];
    const EMPTY: &'static str =
        "No obligations. Hermes keeps them for chat replies, from 0.19 on, for a week.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings("pending attempting delivering delivered sent failed abandoned dropped unknown undelivered owed resent dismissed archived".split(' '))
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        let it = &self.obligation;
        match facet {
            Facet::State => self.states(scene),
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

    /// One that was just resent stays, so that its row can say so.
    fn is_problem(&self, scene: &Scene<'_>) -> bool {
        let is_fresh = |at| scene.clock.now.since(at) < HOUR;
        self.is_owed(scene) || self.resent_at(scene).is_some_and(is_fresh)
    }
}

impl Printed for Letter {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        #[derive(Serialize)]
        struct WithOutlook<'a> {
            #[serde(flatten)]
            obligation: &'a Obligation,
            session_id: Option<&'a SessionId>,
            content: String,
            owed: bool,
            will_retry: bool,
            retry_on: Option<&'static str>,
            retry_at: Option<Time>,
            resent_at: Option<Time>,
            dismissed_at: Option<Time>,
        }
        let retry = self.retry(scene);
        WithOutlook {
            obligation: &self.obligation,
            session_id: self.session(scene.reader).map(|session| &session.id),
            content: self.content(scene.reader),
            owed: self.is_owed(scene),
            will_retry: retry.is_some(),
            retry_on: retry.map(Retry::word),
            retry_at: retry.and_then(Retry::at),
            resent_at: self.resent_at(scene),
            dismissed_at: self.dismissed_at(scene),
        }
    }
}
