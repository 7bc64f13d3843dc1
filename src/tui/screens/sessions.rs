//! All sessions.

use super::*;
use crate::lists::{self, facts};
use crate::model::Session;

struct Sessions;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Sessions.showing(lists::sessions::items(context.reader))
}

impl Screen for Sessions {
    type Item = Session;

    fn detail(
        &self,
        context: &Context<'_>,
        it: &Session,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        doc.rule(&it.id);
        doc.facts(&facts::of_session(it, &context.clock));
        links.open("transcript", Place::Transcript(it.reference(), None));
        links.go(
            KeyAction::Session,
            "",
            Place::Transcript(it.reference(), None),
        );
        links.copyable("id", Some(&it.id));
        context.offer_raw(links, "session", serde_json::json!(it));
    }
}
