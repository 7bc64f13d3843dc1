//! Sessions, newest first.

use super::parts::about;
use super::*;
use crate::model::Session;
use crate::query::sessions;

/// The commonest of Hermes's reasons. Any other counts as a state where a session has it.
const END_REASONS: &str = "compression cron_complete session_reset session_switch new_session agent_close cli_close \
    user_exit branched idle daily suspended";

pub fn items(reader: &Reader) -> Items<Session> {
    Items::paged(
        sessions::all(reader),
        |place| key_of((place.store, place.row.row)),
        |scene, page| {
            sessions::read_rows(scene.reader, &page, |sessions, row| sessions.at_row(row))
        },
    )
}

impl Listed for Session {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("STARTED", 0).falling(), |it, scene| {
            Cell::time(it.started_at, &scene.clock)
        }),
        column(Heading::profile(1), |it, _| Cell::dim(&it.profile)),
        column(rigid("SOURCE", 2), |it, _| {
            Cell::optional(Tone::Dim, it.source.as_ref())
        }),
        column(elastic("ID", 0, 24), |it, _| Cell::plain(&it.id)),
        column(rigid("ENDED", 6).only(ShownOn::Command), |it, _| {
            let why = if it.ended_at.is_some() {
                it.end_reason.as_deref()
            } else {
                Some("open")
            };
            Cell::optional(Tone::Dim, why).sorted_by(it.ended_at)
        }),
        column(rigid("MSGS", 3).falling(), |it, _| {
            Cell::count(Tone::Plain, it.usage.messages as usize)
        }),
        column(rigid("TOKENS", 5).falling(), |it, _| {
            Cell::tokens(Tone::Plain, it.usage.tokens)
        }),
        column(elastic("TITLE", 4, 12), |it, _| {
            Cell::optional(Tone::Dim, it.title.as_ref())
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Model, Facet::Profile, Facet::State, Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::State];
    const EMPTY: &'static str = "No sessions.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings(END_REASONS.split(' ').chain(["open", "ended"]))
    }

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        let state = if self.ended_at.is_some() {
            "ended"
        } else {
            "open"
        };
        match facet {
            Facet::Model => strings(&self.model),
            Facet::State => strings(self.end_reason.as_deref().into_iter().chain([state])),
            _ => about::profile_values(&self.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        about::profile_texts(&self.profile)
            .with(Part::Id, [&self.id])
            .with(Part::Text, &self.title)
            .with(Part::Target, &self.source)
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        self.started_at
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.handoff
            .as_ref()
            .is_some_and(|handoff| handoff.state == "failed")
    }
}

impl Printed for Session {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        self
    }
}
