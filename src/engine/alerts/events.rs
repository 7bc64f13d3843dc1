//! Decides what is worth telling: nothing twice, a cause without its consequences, and no flood from a job that flaps.

use crate::health::finding::Finding;
use crate::ledger::archive::{AlertEvent, AlertState, EventKind, Transaction};
use crate::model::error::Result;
use crate::model::time::{DAY, HOUR, Time};
use crate::text::Redactor;
use std::collections::BTreeMap;

/// A finding that reopens within this time is flapping. It counts as cleared once it has been gone this long.
const CALM: i64 = 6 * HOUR;
const MESSAGE_CELLS: usize = 300;

pub fn queue(
    transaction: &Transaction<'_>,
    findings: &[Finding],
    was_judged: &dyn Fn(&str) -> bool,
    redactor: &Redactor,
) -> Result<()> {
    let before = transaction.told()?;
    let mut told = before.clone();
    let mut events = opened(&mut told, findings, transaction.now, redactor);
    events.extend(cleared(&mut told, findings, was_judged, transaction.now));
    if told == before {
        Ok(())
    } else {
        transaction.tell(&told, &events)
    }
}

fn opened(
    told: &mut BTreeMap<String, AlertState>,
    findings: &[Finding],
    now: Time,
    redactor: &Redactor,
) -> Vec<AlertEvent> {
    let leading = || {
        findings
            .iter()
            .filter(|finding| finding.needs_attention() && finding.caused_by.is_none())
    };
    let is_open = |told: &AlertState| told.last.event != EventKind::Cleared;
    // One reminder covers all that is open, so that there is one a day however many there are.
    let is_reminder_due = leading().any(|it| {
        told.get(&it.id)
            .is_some_and(|told| is_open(told) && now.since(told.last.at) >= DAY)
    });
    let mut events = Vec::new();
    for finding in leading() {
        let (event, is_flapping) = match told.get(&finding.id) {
            None => (EventKind::Opened, false),
            Some(told) if !is_open(told) && now.since(told.last.at) < CALM => {
                (EventKind::Flapping, true)
            }
            Some(told) if !is_open(told) => (EventKind::Opened, false),
            Some(told) if is_reminder_due && told.last.at != now => {
                (EventKind::Reminder, told.is_flapping)
            }
            Some(_) => continue,
        };
        let last = AlertEvent {
            event,
            at: now,
            id: finding.id.clone(),
            profile: finding.profile.clone(),
            job_id: finding.job_id.clone(),
            code: finding.code.word(),
            severity: finding.severity,
            message: redactor
                .show(&finding.message)
                .inert()
                .truncated(MESSAGE_CELLS)
                .to_string(),
            hint: redactor.show(&finding.hint).inert().to_string(),
        };
        events.push(last.clone());
        told.insert(
            finding.id.clone(),
            AlertState {
                last,
                is_flapping,
                away_since: None,
            },
        );
    }
    events
}

/// A finding that has been silenced, or that now follows from another, is still there and has not cleared.
fn cleared(
    told: &mut BTreeMap<String, AlertState>,
    findings: &[Finding],
    was_judged: &dyn Fn(&str) -> bool,
    now: Time,
) -> Vec<AlertEvent> {
    told.retain(|_, told| told.last.event != EventKind::Cleared || now.since(told.last.at) < CALM);
    let mut events = Vec::new();
    for (id, told) in told
        .iter_mut()
        .filter(|(_, told)| told.last.event != EventKind::Cleared && was_judged(&told.last.profile))
    {
        if findings.iter().any(|finding| finding.id == *id) {
            told.away_since = None;
        } else if !told.is_flapping || now.since(*told.away_since.get_or_insert(now)) >= CALM {
            told.last = AlertEvent {
                event: EventKind::Cleared,
                at: now,
                ..told.last.clone()
            };
            events.push(told.last.clone());
        }
    }
    events
}
