//! The messages and outputs that a search found, newest first.

use super::parts::about;
use super::*;
use crate::query::search::Match;

pub fn items(matches: Vec<Match>) -> Items<Match> {
    Items::of(matches, |it| match it {
        Match::Message(hit) => key_of((&hit.store, hit.message_id)),
        Match::Output(hit) => key_of(&hit.output_file),
    })
}

fn profile(it: &Match) -> &str {
    match it {
        Match::Message(hit) => &hit.profile,
        Match::Output(hit) => &hit.profile,
    }
}

fn kind(it: &Match) -> String {
    match it {
        Match::Message(hit) => hit.role.clone(),
        Match::Output(hit) => format!("output {}", hit.job_name.as_deref().unwrap_or(&hit.job_id)),
    }
}

fn source(it: &Match) -> String {
    match it {
        Match::Message(hit) => format!("{} #{}", hit.session_id, hit.message_id),
        Match::Output(hit) => hit.output_file.clone(),
    }
}

fn snippet(it: &Match) -> &str {
    match it {
        Match::Message(hit) => &hit.snippet,
        Match::Output(hit) => &hit.snippet,
    }
}

impl Listed for Match {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("WHEN", 0).falling(), |it, scene| {
            Cell::time(it.at(), &scene.clock)
        }),
        column(Heading::profile(2), |it, _| Cell::dim(profile(it))),
        column(elastic("IN", 1, 22), |it, _| Cell::dim(kind(it))),
        column(rigid("SOURCE", 0).only(ShownOn::Command), |it, _| {
            Cell::dim(source(it))
        }),
        column(elastic("TEXT", 0, 30), |it, _| Cell::plain(snippet(it))),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::Since];
    const EMPTY: &'static str = "No message holds that text, and no output.";

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        about::profile_values(profile(self), facet)
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        about::profile_texts(profile(self))
            .with(Part::Text, [snippet(self), &kind(self)])
            .with(Part::Id, [source(self)])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        self.at()
    }
}

impl Printed for Match {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        self
    }
}
