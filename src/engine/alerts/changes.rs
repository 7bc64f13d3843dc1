//! The events for the changes that the agent makes to jobs.

use super::message::shortened;
use crate::health::finding::Severity;
use crate::home::Reader;
use crate::home::link::traces;
use crate::ledger::archive::{AlertEvent, Audience, EventKind, Transaction};
use crate::model::error::Result;
use crate::model::history::{Author, PastChange, Shows, Subject};
use crate::model::ids::JobRef;
use crate::model::time::DAY;
use crate::query::changes;

/// An older change is history, however late it is found.
const NEWS_FOR: i64 = 7 * DAY;

/// The changes that have not been told yet. Those that the first such pass finds are no news.
pub fn by_the_agent(
    transaction: &Transaction<'_>,
    audience: &Audience,
    reader: &Reader,
) -> Result<Vec<AlertEvent>> {
    let marks = format!("changes-told/{}", audience.name());
    let is_first_pass = transaction.set_once(&marks)?;
    let calls = reader
        .in_scope_stores()
        .flat_map(|store| traces::tool_calls_about(reader, store));
    let mut events = Vec::new();
    for call in calls.filter(|call| transaction.now.since(call.at) < NEWS_FOR) {
        let (Subject::Job(job), Shows::Act(act)) = (&call.subject, &call.shows) else {
            continue;
        };
        let Author::Agent(session, message) = &act.author else {
            continue;
        };
        let is_new =
            transaction.set_once(&format!("{marks}/{}/{message}/{}", session.id, job.id))?;
        if is_new && !is_first_pass {
            let history = changes::of_job(reader, job, transaction.now);
            let made = history.iter().filter(|change| change.author == act.author);
            events.extend(made.rev().map(|change| event_of(change, job, reader)));
        }
    }
    Ok(events)
}

fn event_of(change: &PastChange, job: &JobRef, reader: &Reader) -> AlertEvent {
    let shown = |text: String| shortened(&reader.redactor().show(text).inert(), 300);
    AlertEvent {
        event: EventKind::Changed,
        at: change.at,
        id: change.id.clone(),
        profile: job.profile.clone(),
        job_id: Some(job.id.clone()),
        code: "job-changed".into(),
        severity: Severity::Info,
        message: shown(format!("{}: {}", change.label(), change.sentence())),
        hint: shown(format!(
            "`steward changes {}` shows it, and `steward revert {}` takes it back.",
            job.id, change.id
        )),
        about: shown(format!("{}/{}", job.profile, change.label())),
        also: Vec::new(),
        error_digest: None,
    }
}
