//! Bindings, and the lookup of the selected chat.

use super::*;
use crate::lists::bindings::{ChatBinding, chat_label};
use crate::lists::{self, facts};
use crate::model::Binding;
use crate::query::chats;

struct Bindings;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Bindings.showing(lists::bindings::items(context.reader))
}

/// Who serves the chat and why, what it is owed, and the jobs that deliver to it.
fn look_up(context: &Context<'_>, binding: &Binding, Detail { doc, links, .. }: &mut Detail<'_>) {
    let Some(chat) = chats::chat(context.reader, binding, context.clock.now) else {
        return;
    };
    doc.facts(&facts::of_chat(&chat, &context.clock));
    links.follow(Place::Obligations.filtered(&chat.surface.chat_id));
    links.follow(
        chat.jobs
            .iter()
            .find_map(|job| Some(Place::job(&JobRef::new(&job.profile, job.id.as_ref()?)))),
    );
    links.go(
        KeyAction::Binding,
        "its sessions",
        Place::Bindings.filtered(&chat.surface.chat_id),
    );
}

impl Screen for Bindings {
    type Item = ChatBinding;

    fn detail(&self, context: &Context<'_>, item: &ChatBinding, detail: &mut Detail<'_>) {
        let it = &item.binding;
        let clock = &context.clock;
        detail
            .doc
            .rule(&it.name.iter().chain([&chat_label(it)]).join("  "));
        detail.doc.labelled([(
            "session",
            it.session_id
                .as_ref()
                .map(|id| format!("{id} ({}, in {})", item.state(), it.profile)),
        )]);
        let transcript = it.session().map(|session| Place::Transcript(session, None));
        detail.links.open("transcript", transcript.clone());
        detail.links.go(KeyAction::Session, "", transcript);
        look_up(context, it, detail);
        let Detail { doc, links, .. } = detail;
        let job = it.job_id.as_ref().map(|id| JobRef::new(&it.profile, id));
        let trigger = match &job {
            Some(job) => format!("the cron job {}", context.job_label(job)),
            None => it.trigger.to_string(),
        };
        doc.labelled([
            ("trigger", Some(trigger)),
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
                    let reason = it.end_reason.as_deref().unwrap_or("no reason given");
                    format!("{}, {reason}", clock.both(at))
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
        ]);
        if let Some(job) = job {
            let first = it
                .session_id
                .as_deref()
                .filter(|id| id.starts_with("cron_"));
            links.follow(first.map(|id| Place::Fire(job.clone(), id.into())));
            ways_to_job(context, &job, links);
        }
        links.copyable("session id", it.session_id.as_ref());
        links.copyable("chat id", it.chat_id.as_ref());
        links.copyable("session key", it.session_key.as_ref());
        context.offer_raw(links, "binding", serde_json::json!(it));
    }

    fn around(&self, context: &Context<'_>, unmatched: Option<&str>, detail: &mut Detail<'_>) {
        let Some(filter) = unmatched else { return };
        let chats = chats::chats_without_sessions(context.reader, filter.trim_matches('"'));
        for chat in chats.iter().take(3) {
            detail
                .doc
                .rule(&format!("{}  has had no session", chat_label(chat)));
            look_up(context, chat, detail);
        }
    }
}
