//! The message that the notify command gets on its stdin.

use crate::config::NotifyFormat;
use crate::health::finding::Severity;
use crate::ledger::archive::{AlertEvent, EventKind};
use crate::model::ids::ProfileName;
use crate::model::time::Time;
use crate::text::{Redactor, Shown};
use serde_json::json;

/// A chat message must stay short. The JSON form has every event.
const MOST_LINES: usize = 12;

pub fn message(
    place: &str,
    events: &[AlertEvent],
    format: NotifyFormat,
    redactor: &Redactor,
) -> Shown {
    let of_kind = |kinds: &'static [EventKind]| {
        events
            .iter()
            .filter(|it| kinds.contains(&it.event))
            .collect::<Vec<_>>()
    };
    let opened = of_kind(&[EventKind::Opened, EventKind::Flapping]);
    let reminders = of_kind(&[EventKind::Reminder]);
    let cleared = of_kind(&[EventKind::Cleared]);
    let groups = [
        (&opened, "new"),
        (&reminders, "still open"),
        (&cleared, "cleared"),
    ];
    let counts: Vec<String> = groups
        .iter()
        .filter(|(events, _)| !events.is_empty())
        .map(|(events, what)| format!("{} {what}", events.len()))
        .collect();
    let mut text = format!("Steward, {place}: {}\n", counts.join(", "));
    text.extend(events.iter().take(MOST_LINES).map(line));
    if events.len() > MOST_LINES {
        text += &format!(
            "And {} more; `steward check` lists all that are open.\n",
            events.len() - MOST_LINES
        );
    }
    // `hermes send` attaches the file that follows this word, and a job's error can hold anything.
    let attachment = regex::Regex::new("(?i)(media):").expect("the pattern is a constant");
    let text = attachment.replace_all(&text, "$1 :").into_owned();
    match format {
        NotifyFormat::Text => redactor.show(text).inert_lines(" "),
        NotifyFormat::Json => {
            let document = json!({"version": 1, "place": place, "text": text, "opened": opened, "reminders": reminders, "cleared": cleared});
            redactor.show_json(document.to_string()) + "\n"
        }
    }
}

fn line(event: &AlertEvent) -> String {
    let AlertEvent {
        profile,
        code,
        message,
        ..
    } = event;
    let severity = event.severity.word().to_uppercase();
    match event.event {
        EventKind::Opened => format!("{severity} {profile}: {message} [{code}]\n"),
        EventKind::Flapping => format!(
            "{severity} again, so no more is sent until it settles. {profile}: {message} [{code}]\n"
        ),
        EventKind::Reminder => format!("STILL OPEN {profile}: {message} [{code}]\n"),
        EventKind::Cleared => format!("CLEARED {profile}: {message} [{code}]\n"),
    }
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
    };
    message(place, &[event], format, &Redactor::default())
}
