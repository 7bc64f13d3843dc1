//! A conversation through its whole compression chain, each tool call with its result.

use std::collections::{HashMap, HashSet};

use super::ways::{find_fire, place_of_fire, ways_to_parts};
use super::*;
use crate::lists::facts;
use crate::model::session::job_of;
use crate::model::{Message, SessionRef, Standing, ToolCall};
use crate::query::sessions;
use crate::syntax::loose;
use crate::text::pad;

const RESULT_LINES: usize = 6;
const TEXT_LINES: usize = 40;

/// A call's arguments without their JSON, where there is only one.
fn arguments(call: &ToolCall) -> String {
    let parsed = crate::syntax::json::value_or_null(&call.arguments);
    let only = parsed
        .as_object()
        .filter(|map| map.len() == 1)
        .and_then(|map| map.iter().next());
    only.filter(|(name, _)| !crate::text::secret::is_secret_name(name))
        .map_or(call.arguments.clone(), |(_, value)| loose::show(value))
}

/// Writes a text of at most `limit` lines, and says how many are folded away.
fn folded(doc: &mut Doc<'_>, lead: &[(Tone, &str)], tone: Tone, text: &str, limit: usize) {
    let start = doc.lines.len();
    // More than this cannot be among the first lines, so it is not laid out.
    let enough = limit.saturating_mul(doc.width * 4).saturating_add(4_096);
    let shown = doc.redactor.show_start(text, enough);
    let is_cut = text.len() > enough.saturating_add(4_096);
    doc.prose(lead, tone, shown.trim_end());
    if let Some(hidden) = (doc.lines.len() - start)
        .checked_sub(limit)
        .filter(|hidden| *hidden > 1)
    {
        doc.lines.truncate(start + limit);
        let more = if is_cut { "+" } else { "" };
        let text = format!("  … {hidden}{more} more lines folded");
        doc.text(Tone::Accent, &text);
    }
}

/// Writes the messages, and returns the line on which each starts.
pub fn turns(
    context: &Context<'_>,
    messages: &[Message],
    unfolded: bool,
    doc: &mut Doc<'_>,
) -> HashMap<i64, usize> {
    let limit = |lines: usize| if unfolded { usize::MAX } else { lines };
    let mut starts = HashMap::new();
    let mut paired = HashSet::new();
    let marked = |message: &Message, text: &str| match message.standing {
        Standing::Active => text.to_owned(),
        standing => format!("[{standing}] {text}"),
    };
    let mut last_day = None;
    for (at, message) in messages.iter().enumerate() {
        if paired.contains(&message.id) {
            continue;
        }
        let day = message
            .timestamp
            .map(|at| at.format(&context.clock.zone, "%A %d %B %Y"));
        if let Some(day) = day
            && last_day
                .replace(day.clone())
                .is_some_and(|last| last != day)
        {
            doc.rule(&day);
        }
        starts.insert(message.id, doc.lines.len());
        let tone = if message.active {
            Tone::Plain
        } else {
            Tone::Dim
        };
        let time = message.timestamp.map(|at| context.clock.time_of_day(at));
        let time = pad(&time.unwrap_or_default(), 9);
        if !message.text.trim().is_empty() {
            let (who, lines) = match &message.tool_name {
                Some(tool) if message.role == "tool" => (tool, RESULT_LINES),
                _ => (&message.role, TEXT_LINES),
            };
            let who_tone = if message.role == "user" {
                Tone::Accent
            } else {
                Tone::Strong
            };
            let who = pad(&format!("{who} "), 10);
            let lead = [(Tone::Dim, &*time), (who_tone, &who)];
            let text = marked(message, &message.text);
            folded(doc, &lead, tone, &text, limit(lines));
        }
        for call in &message.tool_calls {
            let tool = pad(&format!("{} ", call.name), 10);
            let lead = [(Tone::Dim, &*time), (Tone::Good, &tool)];
            let text = marked(message, &arguments(call));
            folded(doc, &lead, tone, &text, limit(RESULT_LINES));
            // Some providers reuse call ids, so a result is looked for only up to the next turn.
            let mut results = messages[at + 1..]
                .iter()
                .take_while(|later| later.role == "tool")
                .filter(|later| !paired.contains(&later.id));
            let Some(result) = results.find(|later| {
                call.id.is_none() || later.tool_call_id.is_none() || later.tool_call_id == call.id
            }) else {
                continue;
            };
            paired.insert(result.id);
            starts.insert(result.id, doc.lines.len());
            let branch = format!("{:>18} ", "└");
            let lead = [(Tone::Dim, &*branch)];
            let text = marked(result, &result.text);
            folded(doc, &lead, Tone::Dim, &text, limit(RESULT_LINES));
        }
    }
    starts
}

pub fn page(
    context: &Context<'_>,
    ask: &Ask,
    session: &SessionRef,
    message: Option<i64>,
    Detail { doc, links, .. }: &mut Detail<'_>,
    page: &mut Page,
) {
    links.copyable("session id", Some(&session.id));
    let transcript = match sessions::transcript(context.reader, session, true) {
        Ok(transcript) => transcript,
        Err(why) => {
            return doc.text(
                Tone::Warn,
                &format!("The transcript cannot be shown: {why}."),
            );
        }
    };
    // A search must see what is folded.
    let unfolded = ask.unfolded != message.is_some() || !ask.filter.is_empty();
    let mut rest = &transcript.messages[..];
    for (index, link) in transcript.chain.iter().enumerate() {
        doc.rule(&match (transcript.chain.len(), index) {
            (1, _) => link.id.to_string(),
            (all, 0) => format!("1 of {all}"),
            (all, _) => format!("{} of {all}, after compression", index + 1),
        });
        doc.facts(&facts::of_session(link, &context.clock));
        doc.blank();
        let own;
        let of_link = rest.iter().take_while(|it| it.session_id == link.id);
        (own, rest) = rest.split_at(of_link.count());
        let starts = turns(context, own, unfolded, doc);
        if own.is_empty() {
            doc.text(Tone::Dim, "No messages.");
        }
        page.start = page
            .start
            .or(message.and_then(|id| starts.get(&id).copied()));
    }
    let (Some(first), Some(last)) = (transcript.chain.first(), transcript.chain.last()) else {
        return;
    };
    // A null end proves nothing, so only a session that has spoken lately is followed from its end.
    let spoke = transcript
        .messages
        .last()
        .and_then(|message| message.timestamp)
        .or(last.started_at);
    page.live = last.ended_at.is_none()
        && spoke.is_some_and(|at| context.clock.now.since(at) < crate::model::time::HOUR);
    links.advertise(KeyAction::Fold, if unfolded { "fold" } else { "unfold" });
    let bindings = context
        .reader
        .store(&session.store)
        .map_or(&[][..], |store| &store.routing().bindings);
    let own = bindings
        .iter()
        .find(|it| it.session_id.as_ref() == Some(&first.id));
    let bound = || own?.job_id.clone();
    if let Some(job) = job_of(&first.id)
        .or_else(bound)
        .map(|id| JobRef::new(&first.profile, &id))
    {
        let fire = find_fire(context, &job, &first.id);
        links.follow(fire.as_ref().map(place_of_fire));
        links.go(KeyAction::Session, "", ask.place.clone());
        if let Some(fire) = &fire {
            ways_to_parts(fire, links);
        }
        ways_to_job(context, &job, links);
    }
    links.follow(
        last.session_key
            .as_ref()
            .map(|key| Place::Bindings.filtered(key)),
    );
    let chat = bindings
        .iter()
        .find(|binding| binding.session_key.is_some() && binding.session_key == last.session_key);
    links.follow(
        chat.and_then(|chat| chat.chat_id.as_ref())
            .map(|chat| Place::Obligations.filtered(chat)),
    );
    let answer = transcript
        .messages
        .iter()
        .rfind(|message| message.role == "assistant" && !message.text.is_empty());
    links.copyable("last answer", answer.map(|message| &message.text));
    context.offer_raw(links, "session", serde_json::json!(transcript.chain));
}
