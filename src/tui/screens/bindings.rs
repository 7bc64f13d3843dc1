//! Chats, the lookup of the selected one, and the sessions that it has had.

use super::*;
use crate::lists::bindings::{ChatBinding, chat_label};
use crate::lists::chats::ChatRow;
use crate::lists::{self, facts};
use crate::model::{Binding, ProfileName};
use crate::query::{bindings, chats};

struct Chats;
struct ChatSessions;

pub fn chats(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Chats.showing(lists::chats::items(context.reader, &context.clock))
}

pub fn sessions(context: &Context<'_>, holder: &ProfileName, key: &str) -> Box<dyn OpenScreen> {
    ChatSessions.showing(lists::bindings::items_at(bindings::of_chat(
        context.reader,
        holder,
        key,
    )))
}

/// Who serves the chat and why, what it is owed, and the jobs that deliver to it.
fn look_up(context: &Context<'_>, binding: &Binding, links: &mut Links) -> facts::Facts {
    let Some(chat) = chats::chat(context.reader, binding, context.clock.now) else {
        return Vec::new();
    };
    links.follow(Place::Obligations.filtered(&chat.surface.chat_id));
    links.follow(
        chat.jobs
            .iter()
            .find_map(|job| Some(Place::job(&JobRef::new(&job.profile, job.id.as_ref()?)))),
    );
    facts::of_chat(&chat, &context.clock)
}

fn heading(it: &Binding, Detail { doc, links, .. }: &mut Detail<'_>) {
    doc.rule(&it.name.iter().chain([&chat_label(it)]).join("  "));
    let transcript = it.session().map(|session| Place::Transcript(session, None));
    links.open("transcript", transcript.clone());
    links.go(KeyAction::Session, "", transcript);
}

/// The binding's own record.
fn record(context: &Context<'_>, it: &Binding, Detail { doc, links, .. }: &mut Detail<'_>) {
    let clock = &context.clock;
    let state = if it.current { "current" } else { "ended" };
    let session = it
        .session_id
        .as_ref()
        .map(|id| format!("{id} ({state}, in {})", it.profile));
    let ended = it.ended_at.map(|at| {
        let reason = it.end_reason.as_deref().unwrap_or("no reason given");
        format!("{}, {reason}", clock.both(at))
    });
    let worker = it.worker_harness.as_ref().map(|harness| {
        let place = it.worker_locator.as_deref().unwrap_or("an unknown place");
        format!("{harness}, at {place}")
    });
    let last_active = if it.current {
        it.last_activity_at
    } else {
        None
    };
    doc.labelled([
        ("session", session),
        ("trigger", Some(it.trigger.to_string())),
        ("handoff", it.handoff.as_ref().map(ToString::to_string)),
        ("started", it.started_at.map(|at| clock.both(at))),
        ("last active", last_active.map(|at| clock.both(at))),
        ("ended", ended),
        ("user", it.user_id.clone()),
        ("key", it.session_key.clone()),
        ("slot", it.slot.clone()),
        ("worker", worker),
    ]);
    links.copyable("session id", it.session_id.as_ref());
    links.copyable("chat id", it.chat_id.as_ref());
    links.copyable("session key", it.session_key.as_ref());
    context.offer_raw(links, "binding", serde_json::json!(it));
}

impl Screen for Chats {
    type Item = ChatRow;

    fn detail(&self, context: &Context<'_>, item: &ChatRow, detail: &mut Detail<'_>) {
        let it = &item.binding;
        heading(it, detail);
        let Detail { doc, links, .. } = detail;
        findings::offer_text_to_send(item.text_to_send(context.reader), links);
        let sessions = it
            .session_key
            .clone()
            .map(|key| Place::ChatSessions(it.store.clone(), key));
        links.go(KeyAction::Binding, "its sessions", sessions);
        for finding in &item.condition.findings {
            let tone = if finding.needs_attention() {
                finding.tone()
            } else {
                Tone::Plain
            };
            doc.text(tone, &finding.message);
            doc.labelled([("next step", Some(finding.hint.clone()))]);
        }
        // A message that did not arrive is the likeliest reason for silence, so it goes above the rest.
        let (owed, routing): (facts::Facts, facts::Facts) = look_up(context, it, links)
            .into_iter()
            .partition(|(label, _)| item.is_owed() && label == "undelivered");
        doc.facts(&owed);
        doc.facts(&item.facts(context.reader, &context.clock));
        doc.facts(&routing);
        record(context, it, detail);
    }

    fn around(
        &self,
        context: &Context<'_>,
        unmatched: Option<&str>,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let Some(filter) = unmatched else { return };
        let chats = chats::chats_without_sessions(context.reader, filter.trim_matches('"'));
        for chat in chats.iter().take(3) {
            doc.rule(&format!("{}  has had no session", chat_label(chat)));
            doc.facts(&look_up(context, chat, links));
        }
    }
}

impl Screen for ChatSessions {
    type Item = ChatBinding;

    fn detail(&self, context: &Context<'_>, item: &ChatBinding, detail: &mut Detail<'_>) {
        heading(&item.binding, detail);
        let used = crate::query::chat_state::usage(context.reader, &item.binding);
        detail.doc.labelled([("used", used.map(|it| it.words()))]);
        record(context, &item.binding, detail);
    }
}
