//! Messages that did not arrive, chat by chat, with what happens to them next.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::health::errors;
use crate::health::finding::{Code, Finding, Severity};
use crate::home::{Reader, link};
use crate::model::{Clock, DAY, Obligation, ProfileName, Progress, SourceTable};
use crate::query::obligations;
use crate::text::{plural, shell_word};

pub fn findings(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut by_chat = BTreeMap::<(&ProfileName, String), Vec<&Arc<Obligation>>>::new();
    for obligation in obligations::owed(reader, clock.now) {
        by_chat
            .entry((&obligation.profile, obligation.surface.to_string()))
            .or_default()
            .push(obligation);
    }
    let of_chat = |mut owed: Vec<&Arc<Obligation>>| {
        owed.sort_by_key(|it| it.created_at);
        undelivered(reader, &owed, clock)
    };
    let open = by_chat.into_values().filter_map(of_chat);
    open.chain(resent(reader, clock)).collect()
}

/// `owed` is one chat's, oldest first.
fn undelivered(reader: &Reader, owed: &[&Arc<Obligation>], clock: &Clock) -> Option<Finding> {
    let newest = owed.last()?;
    let store = reader.store(&newest.profile)?;
    let chat = &newest.surface;
    let error = newest
        .last_error
        .as_ref()
        .map(|error| format!(": {}", errors::without_repeats(error)))
        .unwrap_or_default();
    let resend = match link::resends_of_reply(reader, newest).last() {
        None => "",
        Some(last) if last.may_still_be_sent(clock.now) => "; it is being resent",
        Some(last) if last.progress() == Progress::Unknown => "; a resend may have arrived",
        Some(_) => "; a resend failed too",
    };
    let count = plural(owed.len(), "message");
    let age = clock.relative(newest.created_at);
    let message = format!(
        "{count} to {chat} did not arrive; the last, from {age}, is marked {}{error}{resend}",
        newest.state
    );
    let (next, hint) = what_to_do(reader, owed, clock)?;
    let job_id = obligations::job_of(reader, newest).map(|job| job.id);
    // A resend that failed is part of its fire's trouble, so it is no newer than that fire and has no error of its own.
    let first_send = owed.iter().rfind(|it| !it.is_resend());
    let fired_at = || {
        let mut runs = store.executions().of(job_id.as_ref()?).iter();
        let run = runs.find(|run| Some(&run.id) == newest.fire_id.as_ref())?;
        Some(run.claimed)
    };
    let error = first_send
        .and_then(|it| it.last_error.as_deref())
        .map(errors::without_repeats);
    let mut finding = Finding {
        since: first_send.map(|it| it.created_at).or_else(fired_at),
        job_id,
        obligation: Some(next.clone()),
        ..Finding::new(&newest.profile, Code::ObligationUndelivered, message, hint)
            .about(chat)
            .quoting(error.as_deref())
    };
    // Few messages are worth sending a week late.
    if clock.now.since(newest.created_at) > 7 * DAY {
        finding.severity = Severity::Info;
    }
    Some(finding)
}

/// The message to act on, and the next step. One that Hermes has not given up on would arrive twice if it were resent.
fn what_to_do<'a>(
    reader: &Reader,
    owed: &[&'a Arc<Obligation>],
    clock: &Clock,
) -> Option<(&'a Arc<Obligation>, String)> {
    let retry = |it: &Obligation| obligations::retry(reader, it, clock.now);
    let (coming, given_up): (Vec<&Arc<Obligation>>, Vec<_>) =
        owed.iter().partition(|it| retry(it).is_some());
    let next = *given_up.last().or(coming.last())?;
    let id = shell_word(next.handle());
    if let Some(retry) = retry(next) {
        let wait = if next.table == SourceTable::Deliveries {
            "It waits in Hermes's queue, and the next gateway that runs sends it.".into()
        } else {
            let when = retry.phrase(clock);
            format!("Mend the channel, and do not send it yourself: Hermes tries again {when}.")
        };
        let hint = format!("{wait} `steward obligations --where {id}` shows how it stands.");
        return Some((next, hint));
    }
    let which = match owed.len() {
        1 => "it".into(),
        _ => format!("the one from {}", clock.short(next.created_at)),
    };
    let step = if next.is_reply() || obligations::job_of(reader, next).is_some() {
        format!("Mend the channel, then `steward resend {id}` sends it.")
    } else {
        format!("Its fire is no longer known, so send it by hand; `steward ack {id}` dismisses it.")
    };
    let others = match coming.len() {
        0 => String::new(),
        count => format!(" Hermes still tries {count} itself."),
    };
    Some((
        next,
        format!("Hermes has given up on {which}. {step}{others}"),
    ))
}

/// For a day, a reply's finding says how it ended.
fn resent<'a>(reader: &'a Reader, clock: &'a Clock) -> impl Iterator<Item = Finding> {
    obligations::in_scope(reader).filter_map(move |reply| {
        let copy = obligations::arrived_copy(reader, reply)?;
        let at = copy.updated_at.unwrap_or(copy.created_at);
        let message = format!(
            "the reply from {} was resent {}, and arrived in {}",
            clock.short(reply.created_at),
            clock.relative(at),
            copy.surface
        );
        let hint = "Nothing is left to do. This note goes after a day.";
        (clock.now.since(at) < DAY).then(|| Finding {
            severity: Severity::Info,
            obligation: Some(reply.clone()),
            ..Finding::new(&reply.profile, Code::ObligationUndelivered, message, hint)
                .about(&reply.id)
        })
    })
}
