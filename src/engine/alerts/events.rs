//! Decides what is worth telling: each trouble once, a cause without its consequences, and no flood from one that flaps.

use super::Reading;
use super::message::shortened;
use crate::health::finding::{Code, Finding};
use crate::ledger::archive::{AlertEvent, AlertState, AlertStates, EventKind};
use crate::model::time::{DAY, HOUR, Time};
use std::collections::HashMap;

/// A trouble that returns within this time is flapping. It counts as cleared once it has been gone this long.
const CALM: i64 = 6 * HOUR;
const MESSAGE_BYTES: usize = 700;
const HINT_BYTES: usize = 500;

/// An event, with the cause by which it may be merged with others.
type Caused = (AlertEvent, Option<String>);

/// Brings the states up to date, and returns what must be told of that.
pub fn decide(
    states: &mut AlertStates,
    reading: &Reading<'_>,
    is_held_back: &dyn Fn(&Finding) -> bool,
) -> Vec<AlertEvent> {
    let now = reading.now;
    for state in states.values_mut() {
        // A clock that was ahead must not put off a reminder or a recovery.
        state.last.at = state.last.at.min(now);
        state.away_since = state.away_since.map(|since| since.min(now));
    }
    states.retain(|_, state| is_open(state) || now.since(state.last.at) < CALM);
    for finding in reading.findings {
        adopt_former_states(states, finding);
    }

    let is_audible = |finding: &&Finding| {
        finding.needs_attention() && finding.caused_by.is_none() && !is_held_back(finding)
    };
    let audible: Vec<&Finding> = reading.findings.iter().filter(is_audible).collect();
    let opened = opened(states, &audible, reading);
    let cleared = cleared(states, reading);
    let reminders = reminders(states, &audible, reading);
    [opened, cleared, reminders]
        .into_iter()
        .flat_map(merged)
        .collect()
}

fn is_open(state: &AlertState) -> bool {
    state.last.event != EventKind::Cleared
}

fn open_state<'a>(states: &'a AlertStates, finding: &Finding) -> Option<&'a AlertState> {
    finding
        .keys()
        .iter()
        .filter_map(|key| states.get(key))
        .find(|state| is_open(state))
}

/// Takes over what was told of a finding before its job moved, or by an earlier release, whose key was the id alone.
fn adopt_former_states(states: &mut AlertStates, finding: &Finding) {
    for id in finding.ids() {
        let mut adopted = Vec::new();
        if let Some(of_whole) = states.remove(&id) {
            adopted.extend(
                finding
                    .keys()
                    .into_iter()
                    .map(|key| (key, of_whole.clone())),
            );
        }
        let of_troubles = states.extract_if(format!("{id}/").., |key, _| id_in(key) == id);
        adopted.extend(of_troubles.map(|(key, state)| (key.replacen(&id, &finding.id, 1), state)));
        for (key, mut state) in adopted {
            state.last.profile = finding.profile.clone();
            states.insert(key, state);
        }
    }
}

fn event_of(finding: &Finding, event: EventKind, reading: &Reading<'_>) -> AlertEvent {
    let redactor = reading.reader.redactor();
    let about = match finding.job() {
        Some(job) => format!(
            "{}/{}",
            job.profile,
            reading.reader.name_of(&job).unwrap_or(&job.id)
        ),
        None => finding.profile.to_string(),
    };
    AlertEvent {
        event,
        at: reading.now,
        id: finding.id.clone(),
        profile: finding.profile.clone(),
        job_id: finding.job_id.clone(),
        code: finding.code.word(),
        severity: finding.severity,
        message: shortened(&redactor.show(&finding.message).inert(), MESSAGE_BYTES),
        hint: shortened(&redactor.show(&finding.hint).inert(), HINT_BYTES),
        about: shortened(&redactor.show(about).inert(), 120),
        also: Vec::new(),
        error_digest: finding
            .troubles
            .first()
            .filter(|digest| !digest.is_empty() && finding.lost.is_empty())
            .cloned(),
    }
}

fn opened(states: &mut AlertStates, audible: &[&Finding], reading: &Reading<'_>) -> Vec<Caused> {
    // The causes that the operator knows of, each with the id under which they heard of it.
    let known: HashMap<&String, String> = reading
        .findings
        .iter()
        .filter_map(|finding| {
            let state = open_state(states, finding).filter(|state| state.cause == finding.cause)?;
            Some((finding.cause.as_ref()?, state.last.id.clone()))
        })
        .collect();
    let mut first_of_cause = HashMap::new();
    let mut events = Vec::new();
    for finding in audible {
        let mut keys = finding.keys();
        keys.retain(|key| !states.get(key).is_some_and(is_open));
        if keys.is_empty() {
            continue;
        }
        let is_flapping = keys.iter().all(|key| states.contains_key(key));
        let kind = if is_flapping {
            EventKind::Flapping
        } else {
            EventKind::Opened
        };
        let mut last = event_of(finding, kind, reading);
        // A job that has been told of with another error has news of its own.
        let has_been_told = states
            .iter()
            .any(|(key, state)| id_in(key) == finding.id && is_open(state));
        match finding
            .cause
            .as_ref()
            .map(|cause| (cause, known.get(cause)))
        {
            Some((_, Some(id))) if !has_been_told => last.id = id.clone(),
            Some((cause, _)) => {
                last.id = first_of_cause.entry(cause).or_insert(last.id).clone();
                events.push((last.clone(), finding.cause.clone()));
            }
            None => events.push((last.clone(), None)),
        }
        let state = AlertState {
            last,
            is_flapping,
            away_since: None,
            cause: finding.cause.clone(),
        };
        states.extend(keys.into_iter().map(|key| (key, state.clone())));
    }
    events
}

fn id_in(key: &str) -> &str {
    key.split('/').next().unwrap_or_default()
}

/// A trouble that has been silenced, that now follows from another, or that cannot be seen has not cleared.
fn cleared(states: &mut AlertStates, reading: &Reading<'_>) -> Vec<Caused> {
    let now = reading.now;
    let present: HashMap<&str, &Finding> = reading
        .findings
        .iter()
        .map(|finding| (&*finding.id, finding))
        .collect();
    let still_told: Vec<(&Finding, String)> = reading
        .findings
        .iter()
        .filter_map(|finding| Some((finding, open_state(states, finding)?.last.id.clone())))
        .collect();
    let mut events: Vec<Caused> = Vec::new();
    for (key, state) in states.iter_mut().filter(|(_, state)| is_open(state)) {
        let id = id_in(key);
        let is_replaced = || still_told.iter().any(|(finding, _)| finding.id == id);
        let is_gone = match present.get(id) {
            Some(finding) => !finding.keys().contains(key) && is_replaced(),
            None => reading
                .sight
                .would_show(id, &state.last.profile, &state.last.code),
        };
        if !is_gone {
            state.away_since = None;
            continue;
        }
        if state.is_flapping && now.since(*state.away_since.get_or_insert(now)) < CALM {
            continue;
        }
        state.last.event = EventKind::Cleared;
        state.last.at = now;
        // What was told as one ends with its last part.
        let goes_on = is_replaced()
            || still_told
                .iter()
                .any(|(_, told_as)| *told_as == state.last.id);
        if !goes_on {
            events.push((state.last.clone(), Some(state.last.id.clone())));
        }
    }
    events
}

/// One reminder covers all that is open, so that there is one a day however many there are.
fn reminders(states: &mut AlertStates, audible: &[&Finding], reading: &Reading<'_>) -> Vec<Caused> {
    let told_at = |finding: &Finding| open_state(states, finding).map(|state| state.last.at);
    let mut open: Vec<(&Finding, Time)> = audible
        .iter()
        .filter_map(|finding| Some((*finding, told_at(finding)?)))
        .collect();
    // A profile is mostly deleted on purpose.
    open.retain(|(finding, at)| finding.code != Code::ProfileGone && *at != reading.now);
    if open.iter().all(|(_, at)| reading.now.since(*at) < DAY) {
        return Vec::new();
    }
    let mut events = Vec::new();
    for (finding, _) in open {
        for key in finding.keys() {
            if let Some(state) = states.get_mut(&key) {
                let id = state.last.id.clone();
                state.last = AlertEvent {
                    id,
                    ..event_of(finding, EventKind::Reminder, reading)
                };
                events.push((state.last.clone(), Some(state.last.id.clone())));
            }
        }
    }
    events
}

/// One event for each cause, which names whatever else that touches.
fn merged(events: Vec<Caused>) -> Vec<AlertEvent> {
    let mut kept: Vec<Caused> = Vec::new();
    for (event, cause) in events {
        match kept
            .iter_mut()
            .find(|(_, known)| cause.is_some() && *known == cause)
        {
            Some((first, _)) if first.about == event.about || first.also.contains(&event.about) => {
            }
            Some((first, _)) => first.also.push(event.about),
            None => kept.push((event, cause)),
        }
    }
    kept.into_iter().map(|(event, _)| event).collect()
}
