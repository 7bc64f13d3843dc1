//! The messages and outputs that a search found.

use super::ways::{find_fire, place_of_fire};
use super::*;
use crate::lists;
use crate::query::search::Match;
use crate::tui::Found;
use crate::tui::tasks::HITS_EACH;

struct Hits {
    count: usize,
    empty: String,
}

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let (hits, empty) = match &context.shared.search {
        Some(Found::Hits(hits)) => (hits.clone(), Match::EMPTY.into()),
        Some(Found::Searching(progress)) => (
            Arc::default(),
            format!("Searching… {progress}  esc cancels."),
        ),
        None => (Arc::default(), "The search was cancelled.".into()),
    };
    Hits {
        count: hits.len(),
        empty,
    }
    .showing(lists::matches::items(hits.to_vec()))
}

impl Screen for Hits {
    type Item = Match;

    fn detail(
        &self,
        context: &Context<'_>,
        it: &Match,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        match it {
            Match::Message(hit) => {
                doc.rule(&format!("message {} in {}", hit.message_id, hit.profile));
                doc.text(Tone::Plain, &hit.snippet);
                doc.labelled([
                    ("session", Some(hit.session_id.to_string())),
                    (
                        "standing",
                        (!hit.active).then(|| "compacted or rewound".into()),
                    ),
                ]);
                let at = |message| Place::Transcript(hit.session(), message);
                links.open("open the hit", at(Some(hit.message_id)));
                links.go(KeyAction::Session, "", at(None));
                links.copyable("session id", Some(&hit.session_id));
            }
            Match::Output(hit) => {
                let job = JobRef::new(&hit.profile, &hit.job_id);
                doc.rule(&format!("an output of {}", context.job_label(&job)));
                doc.text(Tone::Plain, &hit.snippet);
                links.open("open the hit", Place::Output(hit.output_file.clone()));
                let name = hit.output_file.rsplit('/').next();
                let fire = name.and_then(|name| find_fire(context, &job, name));
                let story = fire.as_ref().map(place_of_fire);
                links.go(KeyAction::Fire, "its fire", story);
                ways_to_job(context, &job, links);
                links.copyable("path", Some(&hit.output_file));
            }
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, self.empty.clone())
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        if self.count >= HITS_EACH {
            banner.text(
                Tone::Dim,
                "These are the newest hits; `steward search --all` lists every one.",
            );
        }
    }
}
