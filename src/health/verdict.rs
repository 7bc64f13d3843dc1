//! One verdict for a fire, over its steps. With no evidence, delivery is "not recorded".

use std::sync::Arc;

use serde::Serialize;

use crate::model::fire::{
    Claimant, DeliveryOutcome, Fire, Link, OutputKind, Status, without_block_mark,
};
use crate::model::first_send::FirstSend;
use crate::model::job::Surface;
use crate::model::obligation::{Obligation, Progress, SourceTable};
use crate::model::receipt::{Blemish, Fate};
use crate::model::time::MINUTE;
use crate::text::one_line;

pub use crate::model::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Delivered,
    Failed,
    Queued,
    Silent,
    #[serde(rename = "not recorded")]
    NotRecorded,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub sentence: String,
    pub delivery: Delivery,
    /// What the delivery rests on.
    pub evidence: String,
    /// The chats that a failed delivery is known not to have reached.
    pub unreached: Vec<Surface>,
}

fn list_or(chats: &[Surface], otherwise: &str) -> String {
    if chats.is_empty() {
        return otherwise.into();
    }
    Surface::list(chats)
}

/// The fire's chats, as far as they are known. Those of today's job may be others.
fn targets(fire: &Fire, sent: &FirstSend) -> String {
    let mut chats = sent.chats(|_| true);
    for chat in fire.targets.iter().flatten() {
        if !chats.iter().any(|named| named.may_be(chat)) {
            chats.push(chat.clone());
        }
    }
    list_or(&chats, "its target")
}

/// The first of the fire's own delivery records that has got this far.
fn record_with(fire: &Fire, progress: Progress) -> Option<&(Link, Arc<Obligation>)> {
    fire.obligations
        .iter()
        .find(|(link, it)| *link != Link::Nearby && !it.is_resend() && it.progress() == progress)
}

fn describe_record(chats: &str, (link, record): &(Link, Arc<Obligation>)) -> String {
    let error = record
        .last_error
        .as_ref()
        .map(|error| format!(": {}", one_line(error)))
        .unwrap_or_default();
    let source = if *link == Link::Exact {
        "its delivery record"
    } else {
        "a record matched by chat and time (inferred)"
    };
    format!("{chats}{error}; {source} says {}", record.state)
}

/// A row in the queue stands for all of the fire's chats, and any other record for one.
fn chats_of_record(fire: &Fire, sent: &FirstSend, record: &Obligation) -> String {
    let is_only_name = fire.targets.is_none()
        && sent.chats(|_| true).is_empty()
        && record.surface != Surface::default();
    if record.table == SourceTable::Obligations || is_only_name {
        return record.surface.to_string();
    }
    targets(fire, sent)
}

/// The chats that a failed delivery is known not to have reached.
fn unreached(fire: &Fire, sent: &FirstSend) -> Vec<Surface> {
    let known = fire.targets.as_deref().unwrap_or_default();
    let mut chats = sent.chats(|fate| fate == Fate::Refused);
    for chat in known {
        let is_refused =
            sent.fate_of(chat) == Some(Fate::Refused) || known.len() == 1 && chats.is_empty();
        if is_refused && !chats.iter().any(|named| named.may_be(chat)) {
            chats.push(chat.clone());
        }
    }
    chats.retain(|chat| !resends(fire, Progress::Delivered).any(|it| it.surface.may_be(chat)));
    chats
}

fn resends(fire: &Fire, progress: Progress) -> impl Iterator<Item = &Obligation> {
    fire.deliveries()
        .filter(move |record| record.is_resend() && record.progress() == progress)
}

fn resent_to(fire: &Fire, progress: Progress) -> Option<String> {
    let chats: Vec<Surface> = resends(fire, progress)
        .map(|record| record.surface.clone())
        .collect();
    (!chats.is_empty()).then(|| Surface::list(&chats))
}

fn evidence_of_failure(fire: &Fire, sent: &FirstSend) -> Option<String> {
    let chats = || match &fire.targets {
        Some(all) if all.len() > 1 => {
            let some = format!("at least one of its {} targets", all.len());
            list_or(&unreached(fire, sent), &some)
        }
        _ => list_or(&unreached(fire, sent), "its target"),
    };
    if let Some(record) = record_with(fire, Progress::Lost) {
        return Some(describe_record(&chats(), record));
    }
    let is_refused = sent.has(Fate::Refused);
    let source = match (&fire.delivery_error, fire.delivery_outcome) {
        _ if !is_refused && (sent.is_no_failure() || sent.has(Fate::Arrived)) => return None,
        (Some(error), _) => {
            let error = one_line(error);
            return Some(format!(
                "{}: {error}; from the job's last delivery error",
                chats()
            ));
        }
        (None, Some(DeliveryOutcome::Failed)) => "Hermes recorded the delivery as failed",
        (None, Some(DeliveryOutcome::NotConfigured)) => {
            "Hermes recorded the platform as not configured"
        }
        (None, _) if is_refused => "Hermes logged that the send failed",
        (None, _) => return None,
    };
    Some(format!("{}; {source}", chats()))
}

/// A message that was sent again, by Steward or by Hermes.
fn sent_again(fire: &Fire, sent: &FirstSend) -> Option<(Delivery, String)> {
    let is_made_up_for = sent.was_made_up_for(fire.deliveries());
    if is_made_up_for && let Some(chats) = resent_to(fire, Progress::Delivered) {
        let how = "it was resent through Steward, and the queue says that it arrived";
        return Some((Delivery::Delivered, format!("{chats}; {how}")));
    }
    if let Some(chats) = resent_to(fire, Progress::Waiting) {
        let how = "it was resent through Steward, and is in the queue";
        return Some((Delivery::Queued, format!("{chats}; {how}")));
    }
    let how = "the first send failed, and its obligation says that it was sent again";
    is_made_up_for.then(|| {
        (
            Delivery::Delivered,
            format!("{}; {how}", targets(fire, sent)),
        )
    })
}

/// A message that no chat refused, but that Hermes did not record as plainly delivered.
fn sent_with_trouble(fire: &Fire, sent: &FirstSend) -> Option<(Delivery, String)> {
    let chats = |fate| list_or(&sent.chats(|own| own == fate), &targets(fire, sent));
    let is_unexplained = fire.delivery_outcome == Some(DeliveryOutcome::Failed)
        && record_with(fire, Progress::Delivered).is_none();
    let why_not_recorded = match sent.blemish() {
        _ if sent.has(Fate::InDoubt) => format!(
            "Hermes did not see the send to {} end, and it may have arrived",
            chats(Fate::InDoubt)
        ),
        Some(blemish @ Blemish::CutShort) => {
            format!("only a part of it reached {}", chats(Fate::Flawed(blemish)))
        }
        Some(blemish) => {
            let evidence = format!(
                "{}; Hermes recorded an error, since it arrived {}",
                targets(fire, sent),
                blemish.words()
            );
            return Some((Delivery::Delivered, evidence));
        }
        None if !fire.unverified_targets.is_empty() => format!(
            "the send to {} was accepted without a receipt",
            fire.unverified_targets.join(", ")
        ),
        None if is_unexplained => format!(
            "it reached {}, but with an error that Hermes no longer keeps",
            chats(Fate::Arrived)
        ),
        None => return None,
    };
    Some((Delivery::NotRecorded, why_not_recorded))
}

/// What became of the fire's message, and what that rests on. The strongest evidence comes first.
fn delivery(fire: &Fire, sent: &FirstSend) -> (Delivery, String) {
    let by_record = |record: &(Link, Arc<Obligation>)| {
        describe_record(&chats_of_record(fire, sent, &record.1), record)
    };
    let to_targets = |source: &str| format!("{}; {source}", targets(fire, sent));
    let retry_waits = fire.obligations.iter().any(|(link, record)| {
        *link == Link::Exact
            && record.table == SourceTable::Obligations
            && record.progress() == Progress::Waiting
    });
    let was_alerted = fire.status == Status::Unknown
        && fire.incident.as_ref().is_some_and(|incident| {
            incident.alerted_at >= Some(fire.claimed_at)
                && incident.alerted_at <= fire.finished_at.map(|end| end.plus(MINUTE))
        });

    if let Some(again) = sent_again(fire, sent) {
        again
    } else if !retry_waits && let Some(evidence) = evidence_of_failure(fire, sent) {
        (Delivery::Failed, evidence)
    } else if let Some(record) = record_with(fire, Progress::Waiting) {
        (Delivery::Queued, by_record(record))
    } else if let Some(troubled) = sent_with_trouble(fire, sent) {
        troubled
    } else if let Some(record) = record_with(fire, Progress::Delivered)
        && !(fire.was_local && record.1.surface == Surface::default())
    {
        (Delivery::Delivered, by_record(record))
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Delivered) {
        let evidence = to_targets("Hermes recorded it as delivered");
        (Delivery::Delivered, evidence)
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Queued)
        && record_with(fire, Progress::Unknown).is_none()
    {
        (Delivery::Queued, to_targets("Hermes recorded it as queued"))
    } else if was_alerted {
        let evidence = to_targets("its incident says that an alert was sent");
        (Delivery::Delivered, evidence)
    } else {
        without_a_send(fire, sent)
    }
}

/// A fire of which no send is recorded.
fn without_a_send(fire: &Fire, sent: &FirstSend) -> (Delivery, String) {
    let kind = fire.output.as_ref().map(|output| &output.kind);
    let (delivery, why) = match (kind, fire.delivery_outcome) {
        (Some(OutputKind::Silent(why)), _) => (Delivery::Silent, *why),
        _ if fire.was_local => (Delivery::NotRecorded, "the job kept its output local"),
        (_, Some(DeliveryOutcome::SuppressedAcked)) => (
            Delivery::Silent,
            "Hermes had reported the same failure before",
        ),
        (_, Some(DeliveryOutcome::Suppressed)) if fire.status != Status::Completed => {
            (Delivery::Silent, "Hermes sent no notice of the failure")
        }
        (_, Some(DeliveryOutcome::Suppressed)) => {
            (Delivery::Silent, "Hermes recorded it as suppressed")
        }
        _ if fire.deliveries().next().is_some() => (
            Delivery::NotRecorded,
            "its delivery record does not know the outcome",
        ),
        _ => {
            let why = format!("this Hermes keeps no receipt for {}", targets(fire, sent));
            return (Delivery::NotRecorded, why);
        }
    };
    (delivery, why.into())
}

/// A claim can be lost in other ways, so a fire counts as stopped only if Steward has a record of that.
fn judge_stop(fire: &Fire) -> Option<String> {
    let was_archived_so = fire
        .archived
        .as_ref()
        .is_some_and(|kept| kept.verdict == Verdict::Stopped);
    let by = match &fire.stop {
        _ if fire.status != Status::Failed => return None,
        Some(stop) => &stop.by,
        None if was_archived_so => "an operator",
        None => return None,
    };
    Some(format!("It was stopped by {by}, and nothing was sent."))
}

/// What can be added about a fire that is still running.
fn progress(fire: &Fire) -> String {
    let doing = fire
        .under_way
        .iter()
        .map(|it| format!(" It has run {}.", it.words()));
    let stopping = fire.stop.iter().map(|stop| {
        format!(
            " {} is stopping it, which takes Hermes up to about a minute.",
            stop.by
        )
    });
    doing.chain(stopping).collect()
}

/// The verdict of a fire that did not finish well, or whose end is not known.
fn judge_run(fire: &Fire) -> Option<(Verdict, String)> {
    if fire.executions_unknown {
        return Some((
            Verdict::Unknown,
            "How it went is unknown, because cron/executions.db cannot be read.".into(),
        ));
    }
    if let Some(stopped) = judge_stop(fire) {
        return Some((Verdict::Stopped, stopped));
    }
    let has_unfamiliar_outcome = fire.delivery_outcome == Some(DeliveryOutcome::Unfamiliar);
    let (verdict, sentence) = match &fire.status {
        Status::Unfamiliar => {
            let word = fire.status_word();
            return Some((
                Verdict::Unknown,
                format!("Hermes calls it \"{word}\", which Steward does not know."),
            ));
        }
        Status::Claimed | Status::Running => match fire.claimant {
            Some(Claimant::Gone) => (
                Verdict::Abandoned,
                "It is still marked as running, but its process is gone.",
            ),
            Some(Claimant::Unseen) => (
                Verdict::Running,
                "It is probably still running; its process cannot be seen from here.",
            ),
            Some(Claimant::Alive) | None => (Verdict::Running, "It is still running."),
        },
        Status::Failed => {
            let error = fire.error.as_ref().or(fire
                .incident
                .as_ref()
                .and_then(|incident| incident.error.as_ref()));
            let lead = if fire.was_blocked() {
                "Hermes blocked it before it ran"
            } else {
                "It failed"
            };
            let error = error.map_or("no error was recorded.".into(), |error| {
                one_line(without_block_mark(error))
            });
            return Some((Verdict::Failed, format!("{lead}: {error}")));
        }
        Status::Unknown if fire.id.is_some() => (
            Verdict::Abandoned,
            "Its process died before it finished; what it did is not known.",
        ),
        Status::Unknown | Status::Completed if has_unfamiliar_outcome => (
            Verdict::Unknown,
            "It finished, with a delivery outcome that Steward does not know.",
        ),
        Status::Unknown | Status::Completed => return None,
    };
    Some((verdict, sentence.into()))
}

/// The archive's verdict, where the home has since lost what that rested on.
fn as_recorded(fire: &Fire, sent: &FirstSend, by_the_home: Verdict) -> Option<Judgement> {
    let kept = fire
        .archived
        .as_ref()
        .filter(|kept| kept.verdict != by_the_home)?;
    // The job's next run overwrites the error that tells a failure from a message that arrived with a flaw.
    let is_bare_failure = by_the_home == Verdict::NotDelivered && !sent.has(Fate::Refused);
    let has_lost_evidence = by_the_home == Verdict::NotRecorded && !sent.is_no_failure()
        || is_bare_failure
        || kept.is_pruned && fire.deliveries().next().is_none();
    if !has_lost_evidence {
        return None;
    }
    let (delivery, sentence) = match kept.verdict {
        Verdict::Delivered => (Delivery::Delivered, "It finished and was delivered".into()),
        Verdict::Local => (
            Delivery::NotRecorded,
            "It finished; the job kept its output local".into(),
        ),
        Verdict::Silent => (
            Delivery::Silent,
            "It finished and deliberately sent nothing".into(),
        ),
        Verdict::NotDelivered => (
            Delivery::Failed,
            format!(
                "It finished, but its answer did not reach {}",
                kept.delivery_error.as_deref().unwrap_or("its target")
            ),
        ),
        Verdict::NotRecorded if kept.is_pruned || is_bare_failure => (
            Delivery::NotRecorded,
            "It finished; delivery was not recorded".into(),
        ),
        _ => return None,
    };
    let evidence = "as Steward's archive recorded it";
    Some(Judgement {
        verdict: kept.verdict,
        sentence: format!("{sentence}, {evidence}."),
        delivery,
        evidence: evidence.into(),
        unreached: Vec::new(),
    })
}

pub fn judge(fire: &Fire) -> Judgement {
    let sent = FirstSend::of(fire);
    let (delivery, evidence) = delivery(fire, &sent);
    let (verdict, mut sentence) = judge_run(fire).unwrap_or_else(|| match delivery {
        Delivery::Failed => (
            Verdict::NotDelivered,
            format!("It finished, but its answer did not reach {evidence}."),
        ),
        Delivery::Delivered | Delivery::Queued | Delivery::Silent | Delivery::NotRecorded
            if fire.status == Status::Unknown =>
        {
            (
                Verdict::NotRecorded,
                "It opened a session; how it ended is not recorded.".into(),
            )
        }
        Delivery::Delivered => (
            Verdict::Delivered,
            format!("It finished and was delivered to {evidence}."),
        ),
        Delivery::Queued => (
            Verdict::Queued,
            format!("It finished and waits to be sent to {evidence}."),
        ),
        Delivery::Silent => (
            Verdict::Silent,
            format!("It finished and deliberately sent nothing: {evidence}."),
        ),
        Delivery::NotRecorded if fire.was_local => (
            Verdict::Local,
            "It finished; the job kept its output local.".into(),
        ),
        Delivery::NotRecorded => (
            Verdict::NotRecorded,
            format!("It finished; delivery is not recorded, because {evidence}."),
        ),
    });
    let (delivery, evidence) = match verdict {
        Verdict::Stopped => (Delivery::Silent, "it was stopped".into()),
        Verdict::Running if delivery == Delivery::NotRecorded => {
            (delivery, "the run has not ended".into())
        }
        _ => (delivery, evidence),
    };
    if verdict == Verdict::Running {
        sentence += &progress(fire);
    }
    if let Some(judged) = as_recorded(fire, &sent, verdict) {
        return judged;
    }
    if let Some(hollow) = fire.output.as_ref().and_then(|output| output.hollow)
        && fire.status == Status::Completed
    {
        sentence += &format!(" The run is hollow: {}.", hollow.words());
    }
    let unreached = if delivery == Delivery::Failed {
        unreached(fire, &sent)
    } else {
        Vec::new()
    };
    Judgement {
        verdict,
        sentence,
        delivery,
        evidence,
        unreached,
    }
}
