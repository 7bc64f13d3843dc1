//! The messages that Hermes owes or has sent, and what happens next to each.

use super::ways::{find_fire, offer_resend};
use super::*;
use crate::home::link;
use crate::lists;
use crate::lists::obligations::Letter;
use crate::model::{FireKey, HOUR, Link, Obligation, Progress, Sender, SessionKey, SourceTable};
use crate::query::obligations;

struct Obligations;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Obligations.showing(lists::obligations::items(obligations::all(context.reader)))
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
        if is_chat_reply && run.named_obligation().is_none() && !sends_there(job) {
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

/// What happens next to a message that did not arrive, or what has been done about it.
fn outlook(context: &Context<'_>, letter: &Letter) -> Option<(Tone, String)> {
    let scene = context.scene();
    let clock = &context.clock;
    let it = &letter.obligation;
    if let Some(at) = letter.resent_at(&scene) {
        let chat = &obligations::arrived_copy(context.reader, it)?.surface;
        let when = clock.relative(at);
        return Some((
            Tone::Good,
            format!("It was resent {when}, and arrived in {chat}."),
        ));
    }
    if let Some(retry) = letter.retry(&scene) {
        let mut words = format!("Hermes tries again {}.", retry.phrase(clock));
        if it.table == SourceTable::Obligations && it.may_still_be_sent(clock.now) {
            words += &format!(" It gives up by {}.", clock.short(it.last_chance()));
        }
        return Some((Tone::Accent, words));
    }
    if let Some(at) = letter.dismissed_at(&scene) {
        return Some((
            Tone::Dim,
            format!("It was dismissed {}.", clock.relative(at)),
        ));
    }
    if let Some(last) = link::resends_of_reply(context.reader, it).last() {
        let error = last
            .last_error
            .as_deref()
            .unwrap_or("no error was recorded");
        return Some((
            Tone::Warn,
            format!("The last resend is marked {}: {error}", last.state),
        ));
    }
    if it.archived && it.progress() == Progress::Unknown {
        let words = "Hermes was still trying when it was last recorded, so it may have arrived.";
        return Some((Tone::Warn, words.into()));
    }
    let given_up = (
        Tone::Warn,
        "Hermes has given up, and will not try again.".into(),
    );
    letter.is_owed(&scene).then_some(given_up)
}

impl Screen for Obligations {
    type Item = Letter;

    fn detail(
        &self,
        context: &Context<'_>,
        letter: &Letter,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let it = &letter.obligation;
        let text = &letter.content(context.reader);
        let clock = &context.clock;
        let session = letter.session(context.reader).cloned();
        let fire = fire_of(context, it);
        let (tone, word) = letter.state(&context.scene());
        doc.rule(&format!("{} to {}", letter.sender(), it.surface));
        doc.marked(
            (tone, &format!("{word} ")),
            (Tone::Plain, it.last_error.as_deref().unwrap_or_default()),
        );
        if let Some((tone, words)) = outlook(context, letter) {
            doc.text(tone, &words);
        }
        offer_resend(context, it, links);
        let is_owed = letter.is_owed(&context.scene());
        if is_owed || letter.dismissed_at(&context.scene()).is_some() {
            let hint = if is_owed { "dismiss" } else { "bring back" };
            links.offer(
                KeyAction::Acknowledge,
                hint,
                Response::Dismiss(it.clone(), is_owed),
            );
        }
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
            ("id", Some(it.handle().to_owned())),
            ("created", Some(clock.both(it.created_at))),
            ("updated", updated.map(|at| clock.both(at))),
            ("retries", retries),
            (
                "kept",
                it.archived
                    .then(|| "only in Steward's archive, masked".into()),
            ),
            ("session", writer),
            ("fire", run),
        ]);
        let transcript = session.map(|session| {
            let message = obligations::message_of(context.reader, it, &session, text);
            Place::Transcript(session, message)
        });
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
        links.copyable("id", Some(it.handle()));
        links.copyable("text", Some(text).filter(|text| !text.is_empty()));
        links.copyable("chat id", Some(&it.surface.chat_id));
        context.offer_raw(links, "obligation", serde_json::json!(it));
    }
}
