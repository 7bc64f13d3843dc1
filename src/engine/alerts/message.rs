//! The message that the notify command gets on its stdin.

use crate::config::NotifyFormat;
use crate::health::finding::Severity;
use crate::ledger::archive::{AlertEvent, EventKind};
use crate::model::ids::ProfileName;
use crate::model::time::Time;
use crate::text::{Redactor, Shown};
use regex::Regex;
use serde_json::json;
use std::sync::LazyLock;

/// ntfy refuses a message of 4,096 bytes. The rest is room for the last line.
const MOST_BYTES: usize = 3_900;
const NAMES_BYTES: usize = 1_200;
const CLEARED_BYTES: usize = 200;

pub struct Message {
    pub body: Shown,
    /// How many of the events it covers, from the first on. The others wait for the next message.
    pub events: usize,
}

pub fn message(
    place: &str,
    events: &[AlertEvent],
    format: NotifyFormat,
    redactor: &Redactor,
) -> Message {
    let is_news =
        |event: &AlertEvent| !matches!(event.event, EventKind::Reminder | EventKind::Cleared);
    let text_of = |listed: usize, covered: usize| {
        redactor
            .show(text(place, &events[..covered], listed))
            .inert_lines(" ")
    };
    let fitting =
        (2..=events.len()).take_while(|count| text_of(*count, *count).len() <= MOST_BYTES);
    let listed = fitting.last().unwrap_or(events.len().min(1));
    match format {
        NotifyFormat::Text => {
            // What has been told before need only be counted.
            let covered = listed
                + events[listed..]
                    .iter()
                    .take_while(|event| !is_news(event))
                    .count();
            let mut body = text_of(listed, covered);
            if covered < events.len() {
                body = body + "More follows in the next message.\n";
            }
            Message {
                body,
                events: covered,
            }
        }
        NotifyFormat::Json => {
            let document = json!({
                "version": 1,
                "place": place,
                "text": text_of(listed, events.len()),
                "opened": of_kinds(events, NEW),
                "reminders": of_kinds(events, &[EventKind::Reminder]),
                "cleared": of_kinds(events, &[EventKind::Cleared]),
                "changes": of_kinds(events, &[EventKind::Changed]),
            });
            Message {
                body: redactor.show_json(document.to_string()) + "\n",
                events: events.len(),
            }
        }
    }
}

const NEW: &[EventKind] = &[EventKind::Opened, EventKind::Flapping];

fn of_kinds<'a>(events: &'a [AlertEvent], kinds: &[EventKind]) -> Vec<&'a AlertEvent> {
    events
        .iter()
        .filter(|it| kinds.contains(&it.event))
        .collect()
}

/// Counts all of the events, and spells out the first `listed`.
fn text(place: &str, events: &[AlertEvent], listed: usize) -> String {
    let groups = [
        (NEW, "new"),
        (&[EventKind::Reminder], "still open"),
        (&[EventKind::Cleared], "cleared"),
        (&[EventKind::Changed], "changed by the agent"),
    ];
    let counts: Vec<String> = groups
        .iter()
        .map(|(kinds, what)| (of_kinds(events, kinds).len(), what))
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let mut text = format!(
        "Steward, {}: {}\n",
        shortened(place, 200),
        counts.join(", ")
    );
    text.extend(with_each_error_once(&events[..listed]).iter().map(entry));
    if events.len() > listed {
        text += &format!(
            "And {} more; `steward check` lists all that are open.\n",
            events.len() - listed
        );
    }
    // `hermes send` attaches the file that follows this word, and a job's error can hold anything.
    static ATTACHMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i)(media):").expect("the pattern is a constant"));
    ATTACHMENT.replace_all(&text, "$1 :").into_owned()
}

/// Jobs that met the same error in one pass are named under the first of them, as far as their names fit there.
fn with_each_error_once(events: &[AlertEvent]) -> Vec<AlertEvent> {
    let mut kept: Vec<AlertEvent> = Vec::new();
    for event in events {
        let takes_it = |first: &&mut AlertEvent| {
            let is_same = (first.event, first.at, &first.code, &first.error_digest)
                == (event.event, event.at, &event.code, &event.error_digest);
            let has_room = || first.also.join(", ").len() + event.about.len() < NAMES_BYTES - 2;
            is_same
                && event.error_digest.is_some()
                && event.also.is_empty()
                && first.about != event.about
                && has_room()
        };
        match kept.iter_mut().find(takes_it) {
            Some(first) => first.also.push(event.about.clone()),
            None => kept.push(event.clone()),
        }
    }
    kept
}

fn entry(event: &AlertEvent) -> String {
    let AlertEvent {
        profile,
        code,
        message,
        ..
    } = event;
    let severity = event.severity.word().to_uppercase();
    let (lead, message) = match event.event {
        EventKind::Opened => (severity, message.clone()),
        EventKind::Flapping => (
            format!("{severity} again, so no more is sent until it settles."),
            message.clone(),
        ),
        EventKind::Reminder => ("STILL OPEN".into(), message.clone()),
        EventKind::Cleared => ("CLEARED".into(), shortened(message, CLEARED_BYTES)),
        EventKind::Changed => ("CHANGED".into(), message.clone()),
    };
    // An earlier release may have left a longer text in the outbox.
    let mut entry = format!(
        "{lead} {profile}: {} [{code}]\n",
        shortened(&message, 1_000)
    );
    if !event.also.is_empty() {
        entry += &format!(
            "  Also: {}\n",
            shortened(&event.also.join(", "), NAMES_BYTES)
        );
    }
    if event.event != EventKind::Cleared {
        entry += &format!("  Next: {}\n", shortened(&event.hint, 600));
    }
    entry
}

/// Cuts text that is masked already to a number of bytes.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(bytes - '…'.len_utf8())]
    )
}

/// What `record --test` sends.
pub fn sample(place: &str, format: NotifyFormat, now: Time) -> Shown {
    let event = AlertEvent {
        event: EventKind::Opened,
        at: now,
        id: "test".into(),
        profile: ProfileName::root(),
        job_id: None,
        code: "test".into(),
        severity: Severity::Warning,
        message: "this is a test of Steward's alerts, and nothing is wrong".into(),
        hint: "Nothing needs doing.".into(),
        about: "default".into(),
        also: Vec::new(),
        error_digest: None,
    };
    message(place, &[event], format, &Redactor::default()).body
}
