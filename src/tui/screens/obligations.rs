//! Delivery obligations, in every state.

use super::ways::find_fire;
use super::*;
use crate::home::link;
use crate::lists;
use crate::lists::obligations::Letter;
use crate::model::{FireKey, HOUR, Link, Obligation, Sender, SessionKey};
use crate::query::obligations;

struct Obligations;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Obligations.showing(lists::obligations::items(context.reader, false))
}

/// The fire that this belongs to or was written during, by its job and id.
fn fire_of(context: &Context<'_>, it: &Obligation) -> Option<(JobRef, FireKey, Link)> {
    let store = context.reader.store(&it.profile)?;
    let key = it.session_key.as_deref().and_then(SessionKey::parse);
    let is_chat_reply = it.author == Sender::Turn && key.is_some();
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
        if is_chat_reply && run.obligation_id.is_none() && !sends_there(job) {
            return None;
        }
        let job = JobRef::new(&it.profile, job);
        let link = find_fire(context, &job, &run.id)?
            .obligations
            .iter()
            .find(|(_, own)| own.id == it.id)?
            .0;
        Some((job, FireKey::from(&*run.id), link))
    })
}

impl Screen for Obligations {
    type Item = Letter;

    fn detail(
        &self,
        context: &Context<'_>,
        letter: &Letter,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let Letter {
            obligation: it,
            content: text,
            ..
        } = letter;
        let clock = &context.clock;
        let session = obligations::writers(context.reader, std::slice::from_ref(it))
            .pop()
            .flatten();
        let fire = fire_of(context, it);
        let (tone, word) = letter.state(&context.scene());
        doc.rule(&format!("{} to {}", letter.sender(), it.surface));
        doc.marked(
            (tone, &format!("{word} ")),
            (Tone::Plain, it.last_error.as_deref().unwrap_or_default()),
        );
        match text.as_str() {
            "" => doc.text(Tone::Dim, "Its text is no longer kept."),
            text => doc.text(Tone::Plain, text),
        }
        let relation = |link: &Link| match link {
            Link::Exact => "its own delivery",
            Link::Inferred => "its delivery, inferred from chat and time",
            Link::Nearby => "only nearby, not its delivery",
        };
        let updated = it.updated_at.filter(|at| at.since(it.created_at) != 0);
        let writer = session.as_ref().map(|session| {
            format!(
                "{} in {} (inferred from chat and time)",
                session.id, it.profile
            )
        });
        let run = fire.as_ref().map(|(job, id, link)| {
            format!("{id} of {}: {}", context.job_label(job), relation(link))
        });
        let retries = (it.attempts > 0).then(|| it.attempts.to_string());
        doc.labelled([
            ("id", Some(it.id.clone())),
            ("created", Some(clock.both(it.created_at))),
            ("updated", updated.map(|at| clock.both(at))),
            ("retries", retries),
            ("session", writer),
            ("fire", run),
        ]);
        let transcript = session.map(|session| Place::Transcript(session, None));
        let story = fire.clone().map(|(job, id, _)| Place::Fire(job, id));
        let own_story = if it.author == Sender::Fire {
            story.clone()
        } else {
            None
        };
        links.open("open", own_story.or(transcript.clone()).or(story.clone()));
        links.follow(transcript);
        links.follow(Place::Bindings.filtered(&it.surface.chat_id));
        links.follow(story);
        if let Some((job, ..)) = &fire {
            ways_to_job(context, job, links);
        }
        links.copyable("id", Some(&it.id));
        links.copyable("text", Some(text).filter(|text| !text.is_empty()));
        links.copyable("chat id", Some(&it.surface.chat_id));
        context.offer_raw(links, "obligation", serde_json::json!(it));
    }
}
